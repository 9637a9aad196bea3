/* Each thread rests at the end of another kind of stack. */
#include <signal.h>
#include <string.h>
#include <time.h>

#include "frames.h"

struct pair { long first, second; };

__thread long hits;
static long twin = 1;
long depth = -1; /* hidden by a parameter of recurse */
static volatile long seed = 7, sink;

void in_other_unit(void (*callback)(void));

OPAQUE void leaf(long hits) {
    static __thread long calls;
    static long total;
    calls = hits + 1, total = hits + 2;
    REPORT(calls), REPORT(total);
    FRAME("leaf"), rest();
    KEEP(hits), KEEP(&calls), KEEP(&total);
}

INLINED void inner(long from, long to, const long *through) {
    long sum = from + to + *through;
    INLINED_FRAME("inner"), leaf(sum);
    KEEP(sum), KEEP(from), KEEP(to), KEEP(*through);
}

OPAQUE void blocks(long n) {
    const int answer = 42;
    long shade = n + 1, pointee = n * 3;
    struct pair halves = {n * 5, seed * 11};
    long dropped = seed;
    sink = dropped;
    {
        long shade = n + 2;
        FRAME("blocks"), inner(n, 100, &pointee);
        KEEP(shade);
    }
    long later = seed;
    KEEP(shade), KEEP(halves.first), KEEP(halves.second), KEEP(answer), KEEP(n), KEEP(twin++), KEEP(later);
}

OPAQUE void sized(long n) {
    int grid[n - 5][n - 4];
    for (int i = 0; i < 6; i++) grid[i / 3][i % 3] = i;
    KEEP(grid);
    FRAME("sized"), blocks(n);
    KEEP(grid), KEEP(n);
}

OPAQUE void plain(long unused) {
    hits = 500;
    REPORT(hits);
    FRAME("plain"), sized(seed);
    KEEP(0);
}

/* Only the caller knows `passed` once rest has been called. */
OPAQUE void forgetful(long passed) { sink = passed, rest(); KEEP(0); }
OPAQUE void jumps(long passed) { forgetful(passed + 1); }
OPAQUE void passes(long unused) { NAMED("passes"), forgetful(1234); KEEP(0); }
OPAQUE void passes_by_jump(long unused) { NAMED("jumps"), jumps(1234); KEEP(0); }

OPAQUE void handler(int signal) { FRAME("handler"), rest(); KEEP(signal); }

/* The fault is inside the vDSO, which stores the resolution of a clock with no system call. */
OPAQUE void signaled(long unused) {
    signal(SIGSEGV, handler);
    FRAME("signaled"), clock_getres(CLOCK_MONOTONIC, (struct timespec *)(seed + 1));
    KEEP(0);
}

OPAQUE void recurse(long depth) {
    if (depth > 0) recurse(depth - 1); else rest();
    KEEP(depth);
}

OPAQUE void deep(long depth) { NAMED("deep"), recurse(depth); KEEP(0); }
OPAQUE void equal(long depth) { NAMED("equal"), recurse(depth); KEEP(0); }

OPAQUE void smashed(long unused) {
    NAMED("smashed");
    void *volatile *record = __builtin_frame_address(0);
    record[0] = record[1] = (void *)0x414141414140;
    rest();
    KEEP(0);
}

OPAQUE void on_overflow(int signal) { rest(); KEEP(signal); }

/* Its frame is larger than the stack, so it faults before it has stored its argument. */
OPAQUE void overflows(long unstored) {
    char room[1 << 21];
    KEEP(room), KEEP(unstored);
}

OPAQUE void early(long unused) {
    static char spare[1 << 16];
    NAMED("early");
    sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_overflow, .sa_flags = SA_ONSTACK}, NULL);
    overflows(5);
    KEEP(0);
}

OPAQUE void elsewhere(long unused) { NAMED("elsewhere"), in_other_unit(rest); KEEP(0); }

int main(void) {
    static const struct report_job jobs[] = {
        {"plain", plain}, {"passes", passes}, {"jumps", passes_by_jump}, {"signaled", signaled},
        {"deep", deep, 300}, {"equal-1", equal, 2}, {"equal-2", equal, 2}, {"smashed", smashed},
        {"elsewhere", elsewhere}, {"early", early},
    };
    for (unsigned i = 0; i < sizeof jobs / sizeof *jobs; i++) report_spawn(jobs[i].name, jobs[i].body, jobs[i].argument);
    report_done();
}
