// Each thread waits in the middle of something to do with exceptions.
#include <exception>
#include <stdexcept>

#include "report.h"

// Keeps the compiler from dropping the catch block after a destructor that never returns.
static volatile bool forever = true;

static void wait_here(const char *name) {
    report(name, nullptr, 0);
    if (forever) report_park();
}

struct Waits {
    const char *name;
    __attribute__((noinline)) ~Waits() { wait_here(name); }
};

__attribute__((noinline)) static void fail(const char *text) { throw std::runtime_error(text); }

static void handling(long) {
    try {
        fail("first");
    } catch (...) {
        try {
            throw 2;
        } catch (...) {
            wait_here("handling");
        }
    }
}

static void rethrown(long) {
    try {
        std::rethrow_exception(std::make_exception_ptr(std::logic_error("kept")));
    } catch (...) {
        wait_here("rethrown");
    }
}

// The exceptions before the last leave stale pointers on the stack.
static void unwinding(long) {
    for (int i = 0; i < 3; i++) try {
        fail("over and done with");
    } catch (...) {
    }
    try {
        Waits waits{"unwinding"};
        fail("in flight");
    } catch (...) {
    }
}

static void finished(long) {
    try {
        fail("over and done with");
    } catch (...) {
    }
    wait_here("finished");
}

int main() {
    report_spawn("handling", handling, 0);
    report_spawn("rethrown", rethrown, 0);
    report_spawn("unwinding", unwinding, 0);
    report_spawn("finished", finished, 0);
    report_done();
}
