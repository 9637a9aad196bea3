/* gcc makes one of these a jump to the other, since they are too large to copy. */
#include <stdio.h>

extern void (*volatile wait_here)(void);
volatile int sink;

#define BODY(n)                                              \
    for (int i = 0; i < n; i++) {                            \
        sink += 7 * i;                                       \
        if (sink == -1) printf("one %d %ld\n", i, n);        \
        if (sink == -2) printf("two %d %ld\n", i, n);        \
        if (sink == -3) printf("three %d %ld\n", i, n);      \
    }                                                        \
    wait_here();                                             \
    return 5 * n + sink

int alpha(long apples) { BODY(apples); }
int beta(long pears) { BODY(pears); }

int call_beta(long n) { return beta(n) + 1; }
