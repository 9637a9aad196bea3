// A shared library, or one more file of a static program.
#include "mark.h"

#ifndef PLACE
#define PLACE "'libshapes.so'"
#endif

static thread_local long twin;
thread_local int library_hits = 1;
[[gnu::visibility("hidden")]] thread_local int library_hidden;

struct Connection {
    Connection() : port(next_value()) {}
    int port;
};
thread_local Connection lazy_connection;
static thread_local long lazy_in_library = next_value();

void use_library() {
    static thread_local int calls;
    SET_AS(PLACE "::twin", twin), SHOW_AS("?twin", twin), SET_AS("use_library::calls", calls);
    SET(library_hits), SET(library_hidden), SHOW(lazy_connection.port), SHOW(lazy_in_library);
}
