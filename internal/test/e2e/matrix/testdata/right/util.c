/* Symbols have only a file's base name, which this one shares. */
#include "mark.h"

static __thread unsigned count;

static void tick(void) {
    static __thread unsigned ticks;
    SET_AS("'right/util.c'::tick::ticks", ticks);
}

void use_right(void) {
    SET_AS("'right/util.c'::count", count), SHOW_AS("?count", count);
    tick();
}
