/* Counts until it gets a line, and then says "alive". Its arguments say what to do with SIGTRAP first. */
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "report.h"

__thread volatile long counter;
volatile long settable;

#define STAGE(name) void name(void) { counter++; }
STAGE(a) STAGE(b) STAGE(c) STAGE(d) STAGE(e) STAGE(f) STAGE(g)

void flags(void) {
#ifdef __x86_64__
    __asm__("sub $128, %rsp; pushf; nop; nop; nop; popf; add $128, %rsp");
#endif
}

static void handler(int signal) {}

int main(int argc, char **argv) {
    sigset_t trap, all;
    sigemptyset(&trap), sigaddset(&trap, SIGTRAP), sigfillset(&all);
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "catch")) signal(SIGTRAP, handler);
        if (!strcmp(argv[i], "ignore")) signal(SIGTRAP, SIG_IGN);
        if (!strcmp(argv[i], "block")) sigprocmask(SIG_BLOCK, &trap, 0);
        if (!strcmp(argv[i], "block-all")) sigprocmask(SIG_BLOCK, &all, 0);
        if (!strcmp(argv[i], "raise")) raise(SIGTRAP);
        if (!strcmp(argv[i], "undumpable")) prctl(PR_SET_DUMPABLE, 0);
    }
    unsetenv("PATH"); /* leaves a second null before the auxiliary vector */
    REPORT(settable);
    report_ready();
    while (!strcmp(argv[argc - 1], "busy") && !settable) a();
    while (!poll(&(struct pollfd){0, POLLIN}, 1, 1)) a(), b(), c(), d(), e(), f(), g(), flags();
    report_printf("alive\n");
}
