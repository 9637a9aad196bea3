/* Lets a fixture report its own stack. */
#include "report.h"

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif
#define INLINED static inline __attribute__((always_inline))

/* Reports the line that a function is about to make a call on, and its return address. */
#define FRAME(name) report("frame " name, __builtin_return_address(0), __LINE__)
/* The same for an inlined function, which has no return address. */
#define INLINED_FRAME(name) report("frame " name, 0, __LINE__)
/* Tells the test which thread this is. */
#define NAMED(name) report("thread " name, 0, 0)
/* Keeps a value alive up to here, and the call before it from becoming a jump. */
#define KEEP(x) ({ __asm__ volatile("" : : "r"(x) : "memory"); })

static volatile int parks = 1;

/* The compiler must believe that this returns, or it drops its callers' variables. */
OPAQUE static void rest(void) {
    if (parks) report_park();
}
