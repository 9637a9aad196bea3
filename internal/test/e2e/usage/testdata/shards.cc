// Four shards that stand still, and a thread that is no shard.
#include <optional>

#include "report.h"

struct kk {
    kk() = default;
    int x = 1, y = 2, z = 3;
    ~kk() {}
};

namespace a {
static thread_local kk v1;
thread_local kk v2;
}  // namespace a

struct reactor {
    int id;
    long queued;
};

__thread reactor* engine;
thread_local std::optional<reactor> stalled;
__thread long counter;
__thread double load = 0.5;
__thread int level = 3;
__thread char banner[32];
// The C library has private statics of these names.
__thread int buffer = 11;
namespace app {
__thread int current = 12;
}
long total = 77;
template <typename T>
struct Pool {
    static inline thread_local int used = 13;
};
template struct Pool<int>;

static reactor reactors[4];

static void shard(long id) {
    engine = &(reactors[id] = {int(id), id == 2 ? 900 : id});
    if (id > 0) a::v1.x = 10 * id;
    a::v2.y = a::v1.x;
    if (id == 2) stalled = *engine;
    counter = 100 + id;
    level = id == 3 ? 9 : 3;
    snprintf(banner, sizeof banner, "\033[2Jshard\n%ld", id);
    REPORT(a::v1.x);
    REPORT(a::v2.y);
    REPORT(counter);
    REPORT(buffer);
    report("current", &app::current, app::current);
    REPORT(total);
}

int main() {
    shard(0);
    report_spawn("reactor-1", shard, 1);
    report_spawn("reactor-2", shard, 2);
    report_spawn("reactor-3", shard, 3);
    report_spawn("odd\033[31m", [](long) {}, 0);
    while (report_step()) REPORT(counter);
}
