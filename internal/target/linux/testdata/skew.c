/* With skew.ld, the TLS segment starts off its alignment. */
#include "report.h"

__thread long first = 7;
__thread long aligned __attribute__((aligned(256)));

int main(void) {
    REPORT(first);
    REPORT(aligned);
    report_done();
}
