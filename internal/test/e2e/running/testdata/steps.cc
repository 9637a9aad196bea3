// One thread's control flow. Tests find lines by the names in their comments.
#include <setjmp.h>
#define OPAQUE __attribute__((noinline))

struct kk { kk() = default; int x = 1, y = 2, z = 3; ~kk() {} };
namespace a { static thread_local kk v1; }
volatile long sink;
jmp_buf back;
extern "C" long in_library(long n), without_lines();

OPAQUE long twice(long n) {
    sink = n; // twice
    return 2 * sink; // reading sink keeps the lines in order
}
OPAQUE double twice(double x) { sink = 1; return 2 * x; }
template <class T> OPAQUE T same(T x) { sink = 2; return x; }

static inline __attribute__((always_inline)) void inlined(long n) {
    sink = n; // inlined
    sink = sink + 1;
}

OPAQUE long depth(long n) {
    if (n == 0) return sink = 0;
    long below = depth(n - 1); // recurse
    sink = below; // recursed
    return below + 1;
}

OPAQUE void thrower() { if (sink != -1) throw 7; }
OPAQUE void jumper() { if (sink != -1) longjmp(back, 1); }

OPAQUE void escapes() {
    try {
        thrower(); // throw
        sink = -2;
    } catch (int) { // catch
        sink = 3;
    }
    if (setjmp(back) == 0) { // setjmp
        jumper(); // longjmp
        sink = -3;
    }
}

int main(int argc, char **) {
    sink = a::v1.x; // first
    sink = twice(argc + 20L); // call
    sink = without_lines(); // no lines
    // no code
    inlined(argc); // inline
    for (int i = 0; i < 1000000; i++) sink = i; // loop
    sink = in_library(argc); // library
    sink = depth(argc + 2); // depth
    sink = twice(argc + 0.25) + same(argc) + same<char>(argc);
    inlined(argc + 5);
    escapes();
    return 3;
}
