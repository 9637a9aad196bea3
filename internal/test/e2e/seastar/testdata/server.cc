// The troubles on real Seastar, and the ways to wait that the imitation lacks.
#include <seastar/core/app-template.hh>
#include <seastar/core/circular_buffer_fixed_capacity.hh>
#include <seastar/core/coroutine.hh>
#include <seastar/core/file.hh>
#include <seastar/core/gate.hh>
#include <seastar/core/internal/stall_detector.hh>
#include <seastar/core/io_queue.hh>
#include <seastar/core/reactor.hh>
#include <seastar/core/seastar.hh>
#include <seastar/core/shared_future.hh>
#include <seastar/core/sharded.hh>
#include <seastar/core/sleep.hh>
#include <seastar/core/thread.hh>
#include <seastar/core/weak_ptr.hh>
#include <seastar/core/when_all.hh>
#include <seastar/coroutine/all.hh>
#include <seastar/coroutine/parallel_for_each.hh>

#include "troubles.h"

namespace db {

// Each of these waits for one of the promises, in another way.
promise<> joined, gathered, looped, shared, remote;
future<> join() { co_await when_all(joined.get_future(), make_ready_future<>()); }
future<> gather() { co_await coroutine::all([] { return gathered.get_future(); }); }
future<> loop() {
    std::vector<int> once(1);
    co_await coroutine::parallel_for_each(once, [](int) { return looped.get_future(); });
}
future<> share() { co_await shared_future<>(shared.get_future()).get_future(); }
future<> ask_other_shard() { co_await smp::submit_to(0, [] { return remote.get_future(); }); }

std::atomic<bool> stuck;

struct bad_query final : task {
    scheduling_group statement;
    file table;
    task* waiting_task() noexcept override { return nullptr; }
    void run_and_dispose() noexcept override {
        pile_up(statement);
        for (int i = 0; i < 3; i++) (void)table.dma_read<char>(0, 4096);
        report("shard", &engine(), this_shard_id());
        stuck = true;
        for (;;) pause();
    }
};

}  // namespace db

static future<> stall_shard_1() {
    auto statement = co_await create_scheduling_group("statement", 1000);
    static db::bad_query* query;
    co_await smp::submit_to(1, [statement] {
        (void)db::ask_other_shard();
        return open_file_dma("/proc/self/exe", open_flags::ro).then([statement](file table) {
            query = new db::bad_query;
            query->statement = statement;
            query->table = table;
            (new timer<>([] { schedule(query); }))->arm(50ms);
        });
    });
    while (!db::stuck) co_await sleep(10ms);
    for (int i = 0; i < 41; i++) (void)smp::submit_to(1, [] {});
    co_await sleep(300ms);
}

static future<> serve() {
    co_await db::instances.start();
    trouble_shard_0();
    for (auto start : {db::join, db::gather, db::loop, db::share}) (void)start();
    co_await stall_shard_1();
    report("shard", &engine(), this_shard_id());
    report_ready();
    co_await sleep(1h);
}

int main(int argc, char** argv) { return app_template().run(argc, argv, serve); }
