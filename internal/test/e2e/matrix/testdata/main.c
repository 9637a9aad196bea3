/* Two threads use every variable, one uses a single file's, and one uses none. */
#include "mark.h"
#include "report.h"

#ifdef LARGE
/* Too much code for tlv to search it all for initializers. */
__asm__(".pushsection .text.large, \"axR\"\n.skip 5 << 20\n.popsection");
#endif

long next_value(void) {
    static long last = -100;
    return --last;
}

void mark(const char *name, const void *address, long long value) { report(name, address, value); }

#ifndef __GLIBC__
/* There is no C++ runtime for musl here, and no thread ends. */
int __cxa_thread_atexit(void (*destructor)(void *), void *object, void *module) {
    report_printf("registered %p %p %p\n", (void *)destructor, object, module);
    return 0;
}
#endif

static void use_all(long unused) {
    use_names(), use_one(), use_two(), use_plain(), use_left(), use_right();
    use_library(), use_lazy(), use_lazy_statics();
    errno = (int)-next_value();
    REPORT(errno);
}

static void use_some(long unused) { use_lazy_statics(); }

static void use_none(long unused) {}

int main(void) {
    static __thread int started;
    SET_AS("main::started", started);
    report_spawn("worker", use_all, 0);
    report_spawn("some", use_some, 0);
    report_spawn("idle", use_none, 0);
    use_all(0);
    if (getenv("ABORT")) abort();
    report_done();
}
