#include "report.h"

static inline int *counter(void) {
    static __thread int folded = 50;
    return &folded;
}

static inline int *slot(void) {
    static __thread int unused = 60;
    return &unused;
}

__attribute__((noinline)) int user(int by) {
    static int folded = 2;
    float unused;
    *counter() += by, *slot() += 1;
    return folded;
}

static float depth = 5;
int *bare_depth(void);

__attribute__((weak)) __thread char overridden[4];

int main(int argc, char **argv) {
    user(argc + depth);
    report("counter::folded", counter(), *counter());
    report("slot::unused", slot(), *slot());
    report("depth", bare_depth(), *bare_depth());
    report("overridden[0]", overridden, overridden[0]);
    report_done();
}
