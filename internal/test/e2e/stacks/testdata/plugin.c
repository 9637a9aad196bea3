#include "report.h"

/* It is too large for the static TLS area, so its block comes from malloc. */
__thread struct { long first, rest[1000]; } loaded;

void in_plugin(long n) {
    loaded.first = n;
    REPORT(loaded.first);
}
