/* Stacks that only saved registers lead to. */
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include "report.h"

#define NOINLINE __attribute__((noinline))

__thread long mine;
jmp_buf live, stale, empty, garbage, fiber_buffer;
sigjmp_buf with_mask;
ucontext_t home, parked, unstarted, carved, old, zeros, *interrupted;
void *untyped = live;
volatile long sink;
long *volatile null;

NOINLINE void keep(volatile long *n) { sink = *n; }

NOINLINE void handler(int number, siginfo_t *info, void *context) {
    interrupted = context;
    report_done();
}

NOINLINE long *nowhere(void) { return null; }
NOINLINE void crash(void) {
    volatile long reason = 13;
    keep(&reason);
    long *pointer = nowhere();
    *pointer = 1; /* fault */
    keep(&reason);
}

NOINLINE void guarded(long depth) {
    volatile long mark = depth + 1;
    if (!setjmp(live) /* setjmp */ && !sigsetjmp(with_mask, 1)) crash();
    keep(&mark);
}

NOINLINE void outer(void) {
    volatile long total = 77;
    guarded(41);
    keep(&total);
}

NOINLINE void brief(void) { setjmp(stale); }
NOINLINE void deep(int n) {
    volatile long pad[64] = {n};
    if (n) deep(n - 1); else brief();
    keep(pad);
}

#ifdef __GLIBC__
NOINLINE void brief_context(void) { getcontext(&old); sink++; }

NOINLINE void yield(ucontext_t *self, long n) {
    volatile long held = n * 2;
    swapcontext(self, &home); /* swap */
    keep(&held);
}
NOINLINE void fiber(int n) {
    volatile long job = n;
    yield(n == 21 ? &parked : &carved, n);
    keep(&job);
}
/* As Seastar's threads do: start by ucontext, and switch by setjmp. */
NOINLINE void jumper(int n) {
    volatile long turn = n;
    if (!_setjmp(fiber_buffer)) setcontext(&home);
    keep(&turn);
}

static void make(ucontext_t *context, void (*function)(int), int n, char *stack) {
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = 32768};
    makecontext(context, (void (*)(void))function, 1, n);
}
#endif

static void work(long n) { mine = n; REPORT(mine); }

int main(void) {
    mine = 1;
    report_spawn("worker", work, 2);
#ifdef __GLIBC__
    char stack[32768];
    ucontext_t start;
    make(&parked, fiber, 21, malloc(32768));
    swapcontext(&home, &parked);
    make(&carved, fiber, 22, stack);
    swapcontext(&home, &carved);
    make(&start, jumper, 23, malloc(32768));
    swapcontext(&home, &start);
    make(&unstarted, fiber, 24, malloc(32768));
    brief_context();
#endif
    deep(40);
    memset(garbage, 0x5a, sizeof garbage);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
    outer();
    sink++;
}
