// The basic types, and a reactor that has nothing but its task queues. With OLDER, these are in a static_vector.
#include "basics.h"
#include "report.h"

#ifdef OLDER
#include <boost/container/static_vector.hpp>
#else
#include <array>
#endif

namespace seastar {

struct task {};

struct reactor {
    struct sched_entity { virtual ~sched_entity() {} float _shares = 100; };
    struct task_queue : sched_entity {
        circular_buffer<task*> _q;
        sstring _name;
        task_queue(const char* name, unsigned length) : _name(name) {
            while (length--) _q.add(new task, length % 2);
        }
    };
    const unsigned _id;
#ifdef OLDER
    boost::container::static_vector<std::unique_ptr<task_queue>, 16> _task_queues{3};
#else
    std::array<std::unique_ptr<task_queue>, 16> _task_queues{};
#endif
};

__thread reactor* local_engine;

}  // namespace seastar

using namespace seastar;

struct alignas(64) row { int key = 7; };
struct padding { long before = 1; };
struct table : padding, enable_lw_shared_from_this<table> { int rows = 9; };
struct database { long shard; };

sstring empty_name = "", short_name("a\0b", 3), long_name = "a name that is too long to fit";
circular_buffer<int> ring, no_ring, bad_ring;
circular_buffer<circular_buffer<sstring>> rings;
BOX<row> row_box;
table one_table;
lw_shared_ptr<row> boxed{&row_box}, null_row;
lw_shared_ptr<const row> const_boxed{&row_box};
lw_shared_ptr<table> counted{&one_table};
sharded<database> db;

static void run_shard(long id) {
    local_engine = new reactor{unsigned(id)};
    local_engine->_task_queues[0].reset(new reactor::task_queue("main", id));
    local_engine->_task_queues[2].reset(new reactor::task_queue("memtable_to_cache_and_back", 5));
    REPORT(local_engine->_id);
}

int main() {
    for (int n : {3, 2, 4, 1}) ring.add(n, n < 3);
    bad_ring.add(1, false);
    bad_ring._impl.end = 1000;
    circular_buffer<sstring> inner;
    inner.add("inner", true);
    rings.add(inner, false);
    for (long shard : {0, 1}) db._instances.push_back({{nullptr, new database{shard + 100}}, 0});

    run_shard(0);
    report_spawn("syscall-0", [](long) {}, 0);
    report_spawn("reactor-1", run_shard, 1);
    report_done();
}
