// Has the same private names as two.cc. Where the types differ, the sizes do not.
#include "shared.h"

static thread_local int twin;
static thread_local int alike;
static thread_local int survivor;
static thread_local int thread_or_not;
namespace {
thread_local int veiled;
}

static void helper() {
    static thread_local int calls;
    SET_AS("'one.cc'::helper::calls", calls);
}

int ordinary = -1;
static int ordinary_twin = -2;
namespace config {
long limit = -3;
}

void use_one() {
    SET_AS("'one.cc'::twin", twin), SHOW_AS("?twin", twin);
    SET_AS("'one.cc'::alike", alike), SET_AS("'one.cc'::veiled", veiled);
    SET_AS("'one.cc'::thread_or_not", thread_or_not);
    SET_AS("'one.cc'::survivor", survivor);
    helper();
    SHOW(ordinary), SHOW(config::limit), SHOW_AS("'one.cc'::ordinary_twin", ordinary_twin);
    SHOW(Pool<int>::used), SHOW(everywhere), SHOW(seastar::local_engine->_id);
    SHOW_AS("internal::group_ptr::sg", *internal::group_ptr());
}
