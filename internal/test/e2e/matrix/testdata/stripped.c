/* Built without debug information. */
#include "report.h"

__thread char tiny;
__thread int number;
__thread double ratio;
__thread struct { int x, y, z; } triple;

static void work(long n) {
    tiny = 7 + n, number = -100 - n, ratio = 0.5 + n, triple.z = 30 + n;
    REPORT(tiny), REPORT(number);
    report_text("(double)ratio", &ratio, n ? "1.5" : "0.5");
    report("((int *)&triple)[2]", &triple.z, triple.z);
}

static void worker(long n) {
    work(n);
    close(-1);
    REPORT(errno);
}

int main(void) {
    work(0);
    report_spawn("worker", worker, 1);
    report_done();
}
