__thread int plugin_hits = 5;

int *plugin_touch(void) { return &plugin_hits; }
