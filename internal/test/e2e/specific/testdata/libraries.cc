#include <boost/thread/thread.hpp>
#include <boost/thread/tss.hpp>
#include <oneapi/tbb/enumerable_thread_specific.h>
#include <vector>
#include "report.h"

struct Context { long id; };

boost::thread_specific_ptr<Context> context, unused;
boost::thread_specific_ptr<long> numbers[9];
tbb::enumerable_thread_specific<long> counts;
tbb::enumerable_thread_specific<Context, tbb::cache_aligned_allocator<Context>, tbb::ets_key_per_instance> keyed;
tbb::enumerable_thread_specific<std::vector<int>> lists;
pthread_key_t first_key;

extern thread_local Context plain;
thread_local Context plain;
Context &current() { return plain; }

struct Built { long id; Built() : id(report_tid()) {} };
Built *built() { thread_local Built b; return &b; }

static void work(long n) {
    context.reset(new Context{10 + n});
    for (int i = 0; i < 9; i++) numbers[i].reset(new long(100 * n + i));
    counts.local() = n, keyed.local().id = 20 + n, lists.local().assign(n, 7), plain.id = 30 + n;
    REPORT(context->id);
    REPORT(*numbers[0]);
    REPORT(*numbers[8].get());
    REPORT(counts.local());
    REPORT(keyed.local().id);
    REPORT(lists.local()[0]);
    REPORT(current().id);
    REPORT(built()->id);
}

// The main thread uses none of them. Until its second step, nobody has, and Boost's key reads as 0.
int main() {
    pthread_key_create(&first_key, nullptr);
    pthread_setspecific(first_key, new long[64]());
    report_step();
    for (long n = 1; n <= 9; n++) report_spawn("worker", work, n);  // enough for TBB's table to grow twice
    boost::thread::attributes small;
    small.set_stack_size(1 << 20);
    boost::thread own(small, [] { work(10); report_park(); });
    report_await_parked(10);
    report_done();
    _exit(0);
}
