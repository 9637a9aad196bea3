// A small thread-per-core server, in the style of Seastar, to try tlv on.
//
//     server [SHARDS [TURNS]]
//
// Each shard is a thread that owns a reactor and shares nothing, so all that is
// worth knowing about it is in thread-locals. The requests are made up. One shard,
// number 41 of 64 or number 2 of 4, owns a hot key and cannot keep up.
// With TURNS, each shard takes that many turns at once and then stands still, so that
// every run has the same numbers.

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <string>
#include <thread>

using namespace std::chrono_literals;

struct kk {
    kk() = default;
    int x = 1, y = 2, z = 3;
    ~kk() {}
};

namespace a {
static thread_local kk v1;
thread_local kk v2;
}  // namespace a

enum class operation { read, write };

struct task {
    std::uint64_t id;
    operation op;
    std::string key;
};

struct shard_stats {
    std::uint64_t polls, reads, writes, rejected;
};

class reactor;

__thread reactor* local_engine;
thread_local shard_stats stats;

class reactor {
public:
    reactor(unsigned id, bool hot) : _id(id), _hot(hot) {
        accept(hot ? queue_limit : 0);
    }

    // Takes in new requests, then does as much work as one turn allows.
    void poll() {
        ++stats.polls;
        accept(_hot ? 2 * tasks_per_poll : 1 + _id % 3);
        for (unsigned n = 0; n < tasks_per_poll && !_tasks.empty(); ++n) {
            execute(_tasks.front());
            _tasks.pop_front();
        }
    }

private:
    static constexpr unsigned tasks_per_poll = 4;
    static constexpr unsigned queue_limit = 5000;

    void accept(unsigned count) {
        for (; count > 0 && _tasks.size() < queue_limit; --count) {
            std::uint64_t id = _next_task++;
            std::string key = _hot ? "user:celebrity" : "user:" + std::to_string(_id * 100 + id % 4);
            _tasks.push_back({id, id % 3 == 0 ? operation::write : operation::read, key});
        }
        stats.rejected += count;
    }

    void execute(const task& t) {
        ++(t.op == operation::write ? stats.writes : stats.reads);
        ++_requests_by_key[t.key];
    }

    unsigned _id;
    bool _hot;
    std::uint64_t _next_task = 0;
    std::deque<task> _tasks;
    std::map<std::string, std::uint64_t> _requests_by_key;
};

static std::atomic<unsigned> shards_started;

// Shard 0 keeps the initial values; the others hold values that tell them apart.
static void mark_shard(unsigned id) {
    if (id > 0) {
        a::v1.x = 10 * id;
    }
    a::v2.y = a::v1.x + 1;
}

[[noreturn]] static void run_shard(unsigned id, unsigned shards, int turns) {
    if (id > 0) {
        pthread_setname_np(pthread_self(), ("reactor-" + std::to_string(id)).c_str());
    }
    mark_shard(id);
    reactor engine(id, id == shards * 41 / 64);
    local_engine = &engine;
    for (int turn = 0; turn < turns || turn == 0; ++turn) {
        engine.poll();
    }
    if (++shards_started == shards) {
        std::puts("ready");
        std::fflush(stdout);
    }
    while (turns > 0) {
        pause();
    }
    for (;;) {
        std::this_thread::sleep_for(50ms);
        local_engine->poll();
    }
}

int main(int argc, char** argv) {
    int shards = argc > 1 ? std::atoi(argv[1]) : 4;
    int turns = argc > 2 ? std::atoi(argv[2]) : 0;
    if (argc > 3 || shards < 1 || shards > 4096 || turns < 0) {
        std::fputs("usage: server [SHARDS [TURNS]], with 1 to 4096 shards\n", stderr);
        return 2;
    }
    // Lets tlv attach without root where Yama allows only a parent to.
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    for (int id = 1; id < shards; ++id) {
        std::thread(run_shard, id, shards, turns).detach();
    }
    run_shard(0, shards, turns);
}
