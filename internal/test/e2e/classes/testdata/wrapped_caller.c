#include "report.h"

int alpha(long), beta(long), call_beta(long);

static void park(void) { report_park(); }
void (*volatile wait_here)(void) = park;

static void run(long n) {
    if (n == 0) report("alpha", NULL, 0), alpha(n);
    if (n == 1) report("beta", NULL, 0), beta(n);
    if (n == 2) report("alpha or beta", NULL, 0), call_beta(n);
    abort();
}

int main(void) {
    for (long n = 0; n < 3; n++) report_spawn("worker", run, n);
    report_done();
}
