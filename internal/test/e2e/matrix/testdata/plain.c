/* The shapes of C, where a symbol tells little of a variable's scope. */
#include "mark.h"

__thread int c_global = 1;
__thread long c_labeled __asm__("label_of_global");
#ifdef __clang__ /* gcc's DWARF does not mention the label of a static */
static __thread int c_private __asm__("label_of_static");
#else
static __thread int c_private;
#endif
static __thread int rate_limit;

void c_first(void) {
    static __thread int rate_limit;
    SET_AS("c_first::rate_limit", rate_limit);
}

static void c_second(void) {
    static __thread unsigned rate_limit;
    SET_AS("c_second::rate_limit", rate_limit);
}

static inline void c_third(void) {
    static __thread int rate_limit = 3;
    SET_AS("c_third::rate_limit", rate_limit);
}

/* Once optimized, these two look just like thread-locals on aarch64. */
void c_decoys(void) {
    static __thread unsigned rate_limit;
    unsigned c_global = 0;
    (void)rate_limit, (void)c_global;
}

void use_plain(void) {
    SET(c_global), SET(c_labeled), SET(c_private), SET(rate_limit);
    c_first(), c_second(), c_third(), c_decoys();
}
