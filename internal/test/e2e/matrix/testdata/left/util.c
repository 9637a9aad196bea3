/* Symbols have only a file's base name, which this one shares. */
#include "mark.h"

static __thread int count;
static __thread int twin; /* also in C++ files */

static void tick(void) {
    static __thread int ticks;
    SET_AS("'left/util.c'::tick::ticks", ticks);
}

void use_left(void) {
    SET_AS("'left/util.c'::count", count), SHOW_AS("?count", count);
    SET_AS("'left/util.c'::twin", twin), SHOW_AS("?twin", twin);
    tick();
}
