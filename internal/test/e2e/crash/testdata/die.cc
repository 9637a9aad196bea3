// A thread named "victim" dies in the way that the argument, or else the first line of input, names.
#include <assert.h>
#include <signal.h>
#include <string.h>

#include <exception>
#include <stdexcept>

#include "report.h"

static char way[64];
static bool is(const char *name) { return strcmp(way, name) == 0; }

static void store(volatile int *where, int what) { *where = what; }

static int recurse(int depth) {
    volatile char room[200];
    room[0] = depth;
    return recurse(depth + 1) + room[0];
}

static void raise_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void give_up(int, siginfo_t *, void *) { abort(); }

static void handle(void *handler, int flags) {
    struct sigaction action = {};
    action.sa_handler = (void (*)(int))handler;
    action.sa_flags = flags;
    sigaction(SIGSEGV, &action, nullptr);
}

struct Faulty {
    ~Faulty() { store((int *)0x30, 1); }
};

static void fail() { throw std::runtime_error("disk on fire"); }

static void die() {
    if (is("reraise")) handle((void *)raise_again, 0);
    if (is("reraise-elsewhere")) {
        stack_t stack = {malloc(1 << 16), 0, 1 << 16};
        sigaltstack(&stack, nullptr);
        handle((void *)raise_again, SA_ONSTACK | SA_SIGINFO);
    }
    if (is("raise")) raise(SIGSEGV);
    if (is("reraise-now")) handle((void *)raise_again, SA_NODEFER | SA_SIGINFO);
    if (is("handler-aborts")) handle((void *)give_up, SA_SIGINFO);
    if (is("plain-handler-aborts")) handle((void *)give_up, 0);
    assert(!is("assert"));
    if (is("double-free")) {
        void *volatile block = malloc(16);
        free(block);
        free(block);
    }
    if (is("fortify")) {
        char small[4];
        __builtin___strcpy_chk(small, way, sizeof small);
    }
    if (is("overflow")) recurse(0);
    if (is("throw")) fail();
    if (is("rethrow")) std::rethrow_exception(std::make_exception_ptr(std::logic_error("kept")));
    if (is("handling")) try {
        fail();
    } catch (...) {
        store((int *)0x20, 1);
    }
    if (is("unwinding")) try {
        Faulty faulty;
        fail();
    } catch (...) {
    }
    store((int *)0x10, 7);
}

static void victim(long) { die(); }

int main(int argc, char **argv) {
    if (argc > 1) {
        strcpy(way, argv[1]);
    } else {
        report_ready();
        report_read(way, sizeof way);
    }
    report_spawn("victim", victim, 0);
}
