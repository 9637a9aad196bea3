/* Enters an empty chroot after it has started, as daemons do. */
#include "report.h"

__thread int hits;

int main(int argc, char **argv) {
    hits = 42;
    REPORT(hits);
    if (argc < 2 || chroot(argv[1]) != 0 || chdir("/") != 0) abort();
    report_done();
}
