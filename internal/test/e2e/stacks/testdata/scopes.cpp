#include "frames.h"

long level = 1, id = 2, used = 3;

namespace ns {
long level = 10;

struct Base { long inherited = 20; };

struct Shard : Base {
    long id = 30;
    static thread_local long used;

    OPAQUE void run(const long &limit) {
        used = 40;
        FRAME("ns::Shard::run"), rest();
        KEEP(this), KEEP(&limit);
    }
};

thread_local long Shard::used;

namespace {
template <class T> OPAQUE void start(T limit) {
    Shard shard;
    long captured = limit + 1;
    auto lambda = [&shard, limit, captured]() OPAQUE { shard.run(limit); KEEP(&captured); };
    lambda();
    KEEP(&lambda);
}
}  // namespace
}  // namespace ns

int main() {
    report_spawn("shard", ns::start<long>, 50);
    report_done();
}
