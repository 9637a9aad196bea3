/* A library to load, whose variable starts as INITIAL. */
#include "report.h"

__thread long hits = INITIAL;
__thread long contested = -3;  /* the program's comes first */
__thread char padding[1 << 14]; /* keeps the block out of the static surplus */

void use(long value) {
    hits = contested = value;
    REPORT(hits);
    report("'libplugin.so'::contested", &contested, contested);
}
