// clang shrinks and splits these, since nothing takes their addresses. STORAGE is empty or __thread.
#include "report.h"

static STORAGE int level = 5;
static STORAGE long large;
static STORAGE signed char letter = 'a';
static STORAGE _Bool first = 1;
static STORAGE short negative = -3;
static STORAGE struct { int a; long b; char unused; int c; } split = {1, 2, 3, 4};
static STORAGE struct { int unused, b; } half = {1, 2};
static STORAGE struct { int flag, count; } mixed = {5, 6};
static STORAGE int array[3] = {1, 2, 3};

#define SHOW(name, ...) report(name #__VA_ARGS__, 0, __VA_ARGS__)

__attribute__((noinline)) void change(int n) {
    level = 900, large = 1234567890123, letter = 'z', first = 0, negative = -70;
    split.a += n, split.b += n, split.c += n, half.b += n, mixed.flag = 50, mixed.count += n;
    array[0] += n, array[2] += n;
}

__attribute__((noinline)) void inner(int n) {
    static STORAGE int state = 3;
    static STORAGE struct { int unused; long y; } pair;
    if (n == 1) state = 44, pair.y += 7;
    SHOW("inner::", state), SHOW("inner::", pair.y);
}

int main(int argc, char **argv) {
    if (argc == 1) change(argc);
    inner(argc);
    SHOW("", level), SHOW("", large), SHOW("", +letter), SHOW("", +first), SHOW("", negative);
    SHOW("", split.a), SHOW("", split.b), SHOW("", split.c), SHOW("", half.b), SHOW("", mixed.flag), SHOW("", mixed.count);
    SHOW("", array[0]), SHOW("", array[2]);
    report_ready();
    for (;;) pause();
}
