/* Uses located.so in two threads. */
#include "report.h"

extern __thread int located_first;
long *set_located(long value);

static void work(long n) {
    long *second = set_located(n);
    REPORT(located_first);
    report("located_second", second, *second);
}

int main(void) {
    work(10);
    report_spawn("worker", work, 20);
    abort();
}
