/* Built without debug information. */
static __thread int depth = 43;

int *bare_depth(void) { return &depth; }
