// Threads that count. Each line on standard input starts one more, and reports how often the
// main thread has been stopped: a stop makes epoll_wait fail with EINTR.
#include <sys/epoll.h>

#include "report.h"

__thread volatile long ticks;
static int stops;

static void *count(void *name) {
    prctl(PR_SET_NAME, name, 0, 0, 0);
    for (long step = name == (void *)"fast" ? 1000 : 1;; usleep(1000)) ticks += step;
}

static void start(const char *name) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, count, (void *)name) != 0) abort();
}

int main(void) {
    struct epoll_event event = {.events = EPOLLIN};
    int poller = epoll_create(1);
    epoll_ctl(poller, EPOLL_CTL_ADD, 0, &event);
    start("slow");
    start("fast");
    for (char line[1];; start("late")) {
        REPORT(stops);
        report_allow_tracing();
        report_printf("parked %ld\nready\n", report_tid());
        while (epoll_wait(poller, &event, 1, -1) < 0) stops++;
        if (!report_read(line, sizeof line)) return 0;
    }
}
