#include "report.h"

#define NOINLINE __attribute__((noinline))

static void park() { report_park(); }
void (*volatile wait_here)() = park;
volatile int sink;

NOINLINE int alpha(int apples) { wait_here(); return sink + apples; }
NOINLINE int beta(int pears) { wait_here(); return sink + pears; }
NOINLINE static int first(int ones) { wait_here(); return sink * ones; }
NOINLINE static int second(int twos) { wait_here(); return sink * twos; }
NOINLINE long *of_long(long *p) { return p + sink; }
NOINLINE double *of_double(double *p) { return p + sink; }
extern "C" NOINLINE int near(int here) { wait_here(); return sink - here; }
extern "C" int far(int), call_far_static(int);
NOINLINE static int near_static(int mine) { wait_here(); return sink ^ mine; }

struct Shape { virtual int sides() { return 0; } };
struct Square : Shape { int edge = 3; int sides() override { wait_here(); return edge; } };
struct Rhombus : Shape { int angle = 60; int sides() override { wait_here(); return angle; } };
struct Tool { virtual int teeth() { return 1; } };
struct Saw : Tool { int count = 80; int teeth() override { wait_here(); return count; } };

Shape *volatile square, *volatile rhombus;
Tool *volatile saw;
int (*volatile pointer)(int) = beta;
int (*volatile statics[])(int) = {first, second, near_static};
long *(*volatile long_pointer)(long *) = of_long;
double *(*volatile double_pointer)(double *) = of_double;

#define RUN(name, call) report_spawn(name, [](long n) { report(name, nullptr, n); sink = call + __LINE__; }, __LINE__)

int main() {
    square = new Square;
    rhombus = new Rhombus;
    saw = new Saw;
    RUN("alpha", alpha(n));
    RUN("beta", beta(n));
    RUN("first", first(n));
    RUN("second", second(n));
    RUN("near", near(n));
    RUN("far", far(n));
    RUN("near_static", near_static(n));
    RUN("far_static", call_far_static(n));
    RUN("indirect", statics[1](n));
    RUN("Square::sides", square->sides());
    RUN("Rhombus::sides", rhombus->sides());
    report_done();
}
