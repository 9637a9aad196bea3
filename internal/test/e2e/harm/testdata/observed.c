/* Threads that notice being stopped, and threads that a debugger cannot stop or cannot know. */
#define _GNU_SOURCE
#include "report.h"
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>

__thread long own;
/* Makes musl's loader abandon its first record of the main thread. */
__thread char ballast[4096];

static int interruptions;

static void announce(long n) {
    errno = n, own = n, ballast[0] = 1;
    REPORT(own);
    report("errno", &errno, errno);
    __atomic_add_fetch(&report_parked_threads, 1, __ATOMIC_SEQ_CST);
}

/* A stop makes epoll_wait fail with EINTR. */
static void count_interruptions(long n) {
    int poller = epoll_create1(0);
    struct epoll_event event;
    announce(n);
    for (;; errno = n)
        if (epoll_wait(poller, &event, 1, -1) < 0 && errno == EINTR) __atomic_add_fetch(&interruptions, 1, __ATOMIC_SEQ_CST);
}

/* Only the C library's list leads to this thread. */
static void drop_robust_list(long n) {
    syscall(SYS_set_robust_list, NULL, 3 * sizeof(long));
    count_interruptions(n);
}

static void stick_in_kernel(long n) {
    pid_t parent = getpid();
    announce(n);
    if (vfork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
        while (getppid() == parent) pause();
        _exit(0);
    }
}

static int sleep_raw(void *unused) {
    for (;;) syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

static void *live_briefly(void *unused) {
    own = report_tid();
    usleep(own % 8 * 200);
    return NULL;
}

static void churn(long unused) {
    __atomic_add_fetch(&report_parked_threads, 1, __ATOMIC_SEQ_CST);
    for (pthread_t thread; pthread_create(&thread, NULL, live_briefly, NULL) == 0;) pthread_join(thread, NULL);
}

static void *await_cancel(void *unused) {
    own = report_tid();
    report("mortal", &own, own);
    __atomic_add_fetch(&report_parked_threads, 1, __ATOMIC_SEQ_CST);
    for (;;) pause();
}

/* The new thread gets the memory of the one before. */
static void replace_mortal(void) {
    static pthread_t mortal;
    int parked = __atomic_load_n(&report_parked_threads, __ATOMIC_SEQ_CST);
    if (mortal) pthread_cancel(mortal), pthread_join(mortal, NULL);
    if (pthread_create(&mortal, NULL, await_cancel, NULL) != 0) abort();
    report_await_parked(parked + 1);
}

int main(int argc, char **argv) {
    static char stack[64 << 10] __attribute__((aligned(16)));
    const char *mode = argv[1];
    if (!strcmp(mode, "crowd")) {
        syscall(SYS_set_robust_list, NULL, 3 * sizeof(long));
        report_spawn("poller", count_interruptions, 101);
        report_spawn("unlisted", drop_robust_list, 102);
        report_spawn("stuck", stick_in_kernel, 103);
        int raw = clone(sleep_raw, stack + sizeof stack, CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, NULL);
        if (raw < 0) abort();
        report("raw", NULL, raw);
    }
    for (int n = 0; n < 3 && !strcmp(mode, "poll"); n++) report_spawn("poller", count_interruptions, 101 + n);
    for (int n = 0; n < 4 && !strcmp(mode, "churn"); n++) report_spawn("churn", churn, 0);
    do {
        if (!strcmp(mode, "mortal")) replace_mortal();
        REPORT(interruptions);
        announce(100);
    } while (report_step());
}
