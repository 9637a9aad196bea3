// Has the same private names as one.cc.
#include "shared.h"

static thread_local unsigned twin;
static thread_local int alike;
static thread_local int survivor;  // never used, so only its DWARF survives
static int thread_or_not = -4;
namespace {
thread_local unsigned veiled;
}

static void helper() {
    static thread_local unsigned calls;
    SET_AS("'two.cc'::helper::calls", calls);
}

static unsigned ordinary_twin = -5;

void use_two() {
    static int ordinary_local = -6;
    SET_AS("'two.cc'::twin", twin), SHOW_AS("?twin", twin);
    SET_AS("'two.cc'::alike", alike), SET_AS("'two.cc'::veiled", veiled);
    (void)survivor;
    helper();
    SHOW_AS("'two.cc'::thread_or_not", thread_or_not), SHOW_AS("'two.cc'::ordinary_twin", ordinary_twin);
    SHOW_AS("use_two::ordinary_local", ordinary_local);
    SHOW(Pool<int>::used), SHOW(everywhere);
    SHOW_AS("internal::group_ptr::sg", *internal::group_ptr());
}
