/* What the fixtures share: each is a table of scenarios, chosen by the first argument. */
#define _GNU_SOURCE
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "report.h"

#define CHECK(condition) \
    do { if (!(condition)) { report_printf("failed: %s\n", #condition); _exit(99); } } while (0)
#define REPORT_CODE(name) report(#name, (void *)name, 0)
#define ADD(counter, n) __atomic_add_fetch(&(counter), n, __ATOMIC_SEQ_CST)

struct scenario {
    const char *name;
    void (*run)(long argument);
};

static int play(const struct scenario *scenario, char **argv) {
    while (strcmp(scenario->name, argv[1]) != 0) scenario++;
    scenario->run(argv[2] ? atol(argv[2]) : 0);
    return 0;
}

static pthread_t spawn(void *(*body)(void *), long argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 18);
    CHECK(pthread_create(&thread, &attributes, body, (void *)argument) == 0);
    return thread;
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(signal, &action, NULL);
}

static void await_success(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Sleeps in proportion to this thread's work since last time, so a slow machine is not swamped. */
static void rest(long *used) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    long total = now.tv_sec * 1000000 + now.tv_nsec / 1000, pause = 50 * (total - *used);
    usleep(pause < 500000 ? pause : 500000);
    *used = total;
}

/* A stream of numbered real-time signals, which a child process sends whatever befalls this one. */
enum { STREAM_LIMIT = 1 << 20, STREAM_BACKLOG = 32 };
static struct stream { volatile long sent, received, stop; pid_t sender; } *stream;
static char stream_seen[STREAM_LIMIT];

static void stream_receive(int signal, siginfo_t *info, void *context) {
    CHECK(info->si_code == SI_QUEUE && info->si_pid == stream->sender);
    CHECK(ADD(stream_seen[info->si_value.sival_int], 1) == 1);
    ADD(stream->received, 1);
}

static void stream_start(void) {
    pid_t receiver = getpid();
    stream = mmap(NULL, sizeof *stream, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    handle(SIGRTMIN, stream_receive);
    if (fork() != 0) return;
    stream->sender = getpid();
    for (long used = 0; !stream->stop && stream->sent < STREAM_LIMIT && getppid() == receiver;) {
        for (int i = 0; i < 4 && stream->sent - stream->received < STREAM_BACKLOG; i++)
            if (sigqueue(receiver, SIGRTMIN, (union sigval){.sival_int = stream->sent}) == 0) stream->sent++;
        rest(&used);
    }
    _exit(0);
}

static void stream_finish(void) {
    while (stream->sent == 0) usleep(1000);
    stream->stop = 1;
    await_success(stream->sender);
    for (int i = 0; i < 10000 && stream->received != stream->sent; i++) usleep(1000);
    CHECK(stream->received == stream->sent);
    REPORT(stream->sent);
}
