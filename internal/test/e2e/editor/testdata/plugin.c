/* Too aligned for the static surplus, where every thread would have a copy at once. */
_Alignas(256) __thread int plugin_hits = 40;

void plugin_run(void) {
    plugin_hits++; /* mark: plugin */
}
