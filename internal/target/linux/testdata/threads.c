/* Threads that use the thread-locals of the program, of a linked library and of a plugin. */
#include "report.h"
#include <dlfcn.h>

#ifndef ALIGN
#define ALIGN 8
#endif

__thread long own __attribute__((aligned(ALIGN))) = -1;
__thread char odd[13];
const char constant[] = "a constant that cores leave out";

void use_linked(long value);
static void (*use_plugin)(long);

static void work(long n) {
    own = 100 + n;
    REPORT(own);
    use_linked(200 + n);
    if (use_plugin) use_plugin(300 + n);
    report("errno", &errno, 0);
}

static void idle(long n) { report("idle", 0, n); }

int main(int argc, char **argv) {
    report_spawn("idle", idle, 0);
#ifndef STATIC
    if (argc > 1 && !(use_plugin = dlsym(dlopen(argv[1], RTLD_NOW), "use_plugin"))) abort();
#endif
    report_text("constant", constant, constant);
    work(0);
    report_spawn("worker-1", work, 1);
    report_spawn("worker-2", work, 2);
    if (getenv("ABORT")) abort();
    report_done();
}
