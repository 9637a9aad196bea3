// A small server with known troubles, for real Seastar and for its imitation. On shard 0, a request
// waits for a semaphore that nobody signals, and sessions leak. Shard 1 is stuck, with work piling up.
#include "report.h"

using namespace seastar;
using namespace std::chrono_literals;

// Reports the line of a wait, for `fiber` to agree with.
#define AT(name) report(name, nullptr, __LINE__)

namespace db {

struct database {
    long reads = 100 + this_shard_id();
    named_semaphore disk{0, {"disk"}};
    future<> stop() { return make_ready_future<>(); }
};
sharded<database> instances;

struct session {
    virtual ~session() {}
    session* previous;
    char buffer[80];
};
session* sessions;

future<int> read_disk(int block) {
    long offset = block * 512L;
    AT("read_disk"); co_await instances.local().disk.wait(2);
    co_return offset + block;
}

future<int> handle_request(sstring key) {
    AT("handle_request"); int row = co_await read_disk(7);
    co_return row + key[0];
}

[[gnu::noinline]] future<int> count_rows(int factor) {
    AT("count_rows"); return handle_request("user:celebrity").then([factor](int row) { return row * factor + factor / row; });
}

[[gnu::noinline]] void compact() {
    volatile int generation = 12;
    AT("compact"); generation = count_rows(3).get();
}

struct write final : task {
    using task::task;
    void run_and_dispose() noexcept override {}
    task* waiting_task() noexcept override { return nullptr; }
};

future<> retry(future<> turn) { co_await std::move(turn); }

void pile_up(scheduling_group statement) {
    for (int i = 0; i < 500; i++) schedule(new write(statement));
    for (int i = 0; i < 100; i++) {
        promise<> turn;
        (void)retry(turn.get_future());
        turn.set_value();
    }
}

void flush() {}

// A continuation whose own result is dropped, and that keeps a promise which it has captured, as with_timeout's does.
promise<int> relayed;
future<> await_relay() {
    auto onward = std::make_unique<promise<int>>();
    auto result = onward->get_future();
    (void)relayed.get_future().then([onward = std::move(onward)](int n) { onward->set_value(n); return n; });
    co_await std::move(result);
}

}  // namespace db

struct row : weakly_referencable<row> { int key = 7; };

// One value for each printer.
struct samples {
    promise<int> unkept, kept;
    future<int> pending = unkept.get_future(), ready = make_ready_future<int>(42);
    future<> done = make_ready_future<>();
    future<int> failed = make_exception_future<int>(std::runtime_error("disk on fire"));
    semaphore idle{5};
    gate open;
    chunked_fifo<int, 4> fifo, no_fifo;
    circular_buffer_fixed_capacity<int, 4> fixed;
    foreign_ptr<std::unique_ptr<row>> foreign = make_foreign(std::make_unique<row>());
    weak_ptr<row> weak = foreign->weak_from_this(), no_weak;
    temporary_buffer<char> buffer{"GET /", 5}, no_buffer;
    noncopyable_function<void()> function = db::flush, no_function;
    timer<> heartbeat{[] {}};
    timer<lowres_clock> deadline{db::flush};

    samples() {
        kept.set_value(9);
        open.enter();
        open.enter();
        for (int i = 0; i < 12; i++) fifo.push_back(i);
        for (int i = 0; i < 2; i++) fifo.pop_front();
        for (int i : {2, 3}) fixed.push_back(i);
        fixed.push_front(1);
        heartbeat.arm_periodic(100ms);
        deadline.arm(1h);
    }
}* sample;

static void trouble_shard_0() {
    sample = new samples;
    (void)async(db::compact);
    (void)db::instances.local().disk.wait(1);
    (void)db::await_relay();
    for (int i = 0; i < 20000; i++) {
        auto leaked = new db::session;
        leaked->previous = std::exchange(db::sessions, leaked);
    }
    report("session", db::sessions, sizeof(db::session));
}
