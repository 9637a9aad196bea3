/* NAME is plugin_1 or plugin_2. The two take turns at one address and one module id. */
__thread long NAME = -NUMBER;

void plugin_set(long tid) { NAME = 10 * tid + NUMBER; }
