// The troubles on an imitation of Seastar, which needs no package and also builds for arm64.
#include "reactor.h"
#include "troubles.h"

namespace seastar::memory {
void start(unsigned shard);
long live_bytes(unsigned shard);
}  // namespace seastar::memory

namespace db {
struct bad_query final : task {
    void run_and_dispose() noexcept override {
        pile_up({1});
        local_engine->_io_queues[0]._p->_queued_requests = 3;
        report_park();
    }
};

void spin() {
    report_step();
    local_engine->_cpu_stall_detector->_last_tasks_processed_seen = local_engine->_global_tasks_processed;
    local_engine->_cpu_stall_detector->_report_at = 4;
    report_done();
    _exit(0);
}
}  // namespace db

static smp_message_queue to_0[2], to_1[2], *between_shards[] = {to_0, to_1};
static void* from_shard_0;

static void start_shard(unsigned id, std::chrono::seconds last_poll) {
    memory::start(id);
    *internal::this_shard_id_ptr() = id;
    lowres_clock::_now += last_poll;
    smp::_qs = between_shards;
    g_current_context = new jmp_buf_link;
    local_engine = new reactor;
    local_engine->_id = id;
    local_engine->_task_queues[0].reset(new reactor::task_queue("main"));
    local_engine->_task_queues[1].reset(new reactor::task_queue("statement"));
    local_engine->_io_queues[0] = local_engine->_io_queues[2049] = {nullptr, new io_queue};
    db::instances._instances.push_back({{nullptr, new db::database}, 0});
    report("shard", local_engine, id);
}

static void run_shard_1(long) {
    start_shard(1, 97s);
    operator delete(from_shard_0);
    (local_engine->_current_task = new db::bad_query)->run_and_dispose();
}

int main() {
    start_shard(0, 100s);
    trouble_shard_0();
    to_1[0]._current_queue_length = 41;
    local_engine->_sleeping = true;
    from_shard_0 = operator new(96);
    report_spawn("syscall-0", [](long) { report("no shard", nullptr, 0); }, 0);
    report_spawn("reactor-1", run_shard_1, 0);

    // A block on each kind of free list, and a large span of each state.
    void *first = operator new(96), *second = operator new(96), *large = operator new(40000), *kept = operator new(40000);
    for (void* block : {first, second, large}) operator delete(block);
    for (void* block : {first, second, from_shard_0}) report("freed", block, 96);
    report("freed", large, 40960);
    report("kept", kept, 40960);
    for (unsigned shard : {0, 1}) report("used", nullptr, memory::live_bytes(shard));
    if (!report_step()) return 0;

    // Now shard 0 runs a thread, and is then reported by its stall detector.
    local_engine->_sleeping = false;
    async(db::spin);
}
