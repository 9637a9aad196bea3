/* Variable-length arrays behind a typedef, a qualifier and a pointer. */
#include "report.h"

static void measure(int n) {
    typedef int row[n];
    row named;
    volatile row table[2];
    row *const first = &named;
    for (int i = 0; i < n; i++) named[i] = table[0][i] = table[1][i] = i;
    report("n", &n, n);
    report_done();
}

int main(void) {
    measure(3);
}
