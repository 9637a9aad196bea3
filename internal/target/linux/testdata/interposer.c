#include "report.h"

__thread long both, unused;
long data = 1;
long sum(void);

int main(void) {
    report("sum", 0, sum());
    report_done();
}
