// Two threads with TLS of their own, and three without:
// a raw clone, a polling thread of io_uring, and another whose creator has ended.
#define _GNU_SOURCE
#include <linux/io_uring.h>
#include <sched.h>

#include "report.h"

struct engine { int id, load; unsigned flags : 4; } engines[2] = {{0, 10, 1}, {1, 20, 2}};
long global = 7;
__thread long counter, *common = &global;
__thread struct engine *engine;

static void start_polling(void) {
    struct io_uring_params params = {.flags = IORING_SETUP_SQPOLL};
    if (syscall(SYS_io_uring_setup, 4, &params) < 0) perror("io_uring_setup"), abort();
}

static int cloned(void *unused) {
    for (;;) syscall(SYS_ppoll, 0, 0, 0, 0, 0);
}

static void work(long n) {
    static char stack[1 << 16] __attribute__((aligned(16)));
    counter = n ? 200 : 1000, engine = &engines[n];
    REPORT(counter);
    if (n) clone(cloned, stack + sizeof stack, CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, 0);
    else start_polling();
}

static void *leave_poller(void *unused) {
    counter = 30000, engine = &engines[0];
    start_polling();
    return 0;
}

// A polling thread names itself once it runs.
static void await_pollers(void) {
    char command[200];
    snprintf(command, sizeof command, "until [ $(cat /proc/%d/task/*/comm | grep -c ^iou-) = 2 ]; do sleep 0.01; done", getpid());
    if (system(command) != 0) abort();
}

int main(void) {
    pthread_t thread;
    work(0);
    report_spawn("worker", work, 1);
    pthread_create(&thread, 0, leave_poller, 0);
    pthread_join(thread, 0);
    await_pollers();
    report_done();
}
