/* Processes to attach to, pause and read. */
#include "fixture.h"

#include <dlfcn.h>

static __thread long mine;
static volatile int finished;

static void *sleeper(void *n) {
    if (n) {
        mine = (long)n;
        prctl(PR_SET_NAME, "a) (b", 0, 0, 0);
        REPORT(mine);
        report("pointer", __builtin_thread_pointer(), 0);
        report_park();
    }
    for (;;) pause();
}

static void three_threads(void) {
    for (long n = 1; n <= 3; n++) spawn(sleeper, n);
    report_await_parked(3);
}

static void idle(long extra) {
    three_threads();
    while (extra-- > 0) spawn(sleeper, 0);
    report_done();
}

static void private(long unused) {
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    report_done();
}

static void leaderless(long unused) {
    three_threads();
    report_ready();
    pthread_exit(NULL);
}

static void *nothing(void *unused) { return NULL; }

static void *churn(void *job) {
    for (long used = 0; !finished;) {
        if (job == (void *)0) {
            pthread_join(spawn(nothing, 0), NULL);
        } else if (job == (void *)1) {
            pid_t child = fork();
            if (child == 0) _exit(0);
            await_success(child);
        } else {
            void *library = dlopen("libm.so.6", RTLD_NOW);
            CHECK(library && dlclose(library) == 0);
        }
        rest(&used);
    }
    return NULL;
}

static void busy(long unused) {
    stream_start();
    pthread_t threads[] = {spawn(churn, 0), spawn(churn, 0), spawn(churn, 1), spawn(churn, 2)};
    report_done();
    finished = 1;
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    stream_finish();
}

/* The main thread cannot stop until its vfork child has read a line. */
static void stuck(long unused) {
    three_threads();
    pid_t child = vfork();
    if (child == 0) {
        char c;
        CHECK(write(1, "ready\n", 6) == 6 && read(0, &c, 1) == 1);
        _exit(0);
    }
    await_success(child);
    report_done();
}

static void *replace(void *delay) {
    usleep((long)delay);
    execl("/proc/self/exe", "paused", "idle", NULL);
    abort();
}

static void *quit(void *delay) {
    usleep((long)delay);
    _exit(0);
}

static void end_by(void *(*ending)(void *), long delay) {
    for (int i = 0; i < 30; i++) spawn(sleeper, 0);
    report_step();
    pthread_join(spawn(ending, delay), NULL);
}

static void execs(long delay) { end_by(replace, delay); }
static void exits(long delay) { end_by(quit, delay); }

int main(int argc, char **argv) {
    report_allow_tracing();
    return play((struct scenario[]){
        {"idle", idle}, {"leaderless", leaderless}, {"busy", busy}, {"stuck", stuck}, {"execs", execs}, {"exits", exits},
        {"private", private},
    }, argv);
}
