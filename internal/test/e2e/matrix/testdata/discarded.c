/* The linker drops what is unused, and leaves its DWARF pointing at offset or address 0. */
#include "report.h"

__thread long kept = 11;
__thread long dropped = 22;
long dropped_global = 33;

int main(void) {
    REPORT(kept);
    report_done();
}
