// Threads that wait at different depths below one function, and names to search for.
#include "report.h"

namespace lib {
inline namespace v2 {
struct widget {
    struct part { int bolts; } first;
    long weight;
};
enum class shade { light, dark };
using widget_id = unsigned;
widget spare_widget = {{4}, 9};
__thread widget_id last_widget = 5;
int polish(widget& w, shade) { return w.weight; }
int polish(int n) { return n; }
}  // namespace v2
namespace detail {
int polish_count;
}
}  // namespace lib

template <typename T>
struct box { using item = T; item held; };
box<long> long_box;

struct request { long id; };
__thread request* current;
__thread long served;

static void descend(long depth) {
    if (depth == 0) report_park();
    descend(depth - 1);
}

static void handle_request(request* req, long depth) { descend(depth); }

__attribute__((always_inline)) static inline void handle_request(int ticket) { descend(0); }

static void serve(long n) {
    request req = {100 + n};
    current = &req;
    served = n;
    REPORT(served);
    handle_request(&req, 20 * n);
}

void tick(int round) { served = 10 * round; }

int main(int argc, char**) {
    if (argc > 1) {
        for (int round = 1; round <= 4; round++) tick(round);
        return 0;
    }
    REPORT(served);
    report_spawn("GC Thread#1", serve, 1);
    report_spawn("GC Thread#2", serve, 2);
    report_spawn("it's, a=b", serve, 3);
    report_spawn("inliner", [](long) { handle_request(7); }, 0);
    report_done();
}
