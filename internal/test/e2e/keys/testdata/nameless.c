#include "report.h"

__thread char buffer[1000];

int main(void) {
    report("buffer", buffer, 0);
    report_done();
}
