// Three threads with values of their own. With an argument, it loads that plugin, which only
// the main thread uses; without, it ends after the last worker has reported.
#include <dlfcn.h>

#include "report.h"

template <typename T, int Room> struct stack { T items[Room]; int used; };
struct table { int keys[2]; const char* names[2]; };
struct range { int low, high; };
struct shard {
    unsigned long big = ~0ul;
    double load = 0.5;
    char name[8] = "abc";
    stack<short, 4> queue{{5, 6, 7, 99}, 3};
    table names{{1, 2}, {"one", "two"}};
    range span{3, 8};
};

thread_local shard own;
__thread shard* engine;
__thread long hits;
int wide[300];

void announce(long n) { REPORT(hits); }

static void work(long n) {
    engine = &own;
    hits = 100 + n;
    announce(n);
}

int main(int argc, char** argv) {
    if (argc > 1) ((int* (*)())dlsym(dlopen(argv[1], RTLD_NOW), "plugin_touch"))();
    work(0);
    report_spawn("worker-1", work, 1);
    report_spawn("worker-2", work, 2);
    if (argc > 1) report_done();
    return 7;
}
