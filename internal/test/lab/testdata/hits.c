#include "report.h"

__thread long hits;

static void work(long n) {
    hits = 100 + n;
    REPORT(hits);
}

int main(void) {
    work(0);
    report_spawn("worker-1", work, 1);
    report_spawn("worker-2", work, 2);
    while (report_step()) work(hits);
    return 7;
}
