/* Loads one plugin and reports; after a step, loads and unloads two in turn for ever. */
#include "report.h"
#include <dlfcn.h>

__thread int steady = 7;

static void *load(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    ((int (*)(void))dlsym(plugin, "touch"))();
    return plugin;
}

int main(int argc, char **argv) {
    void *plugin = load(argv[1]);
    report_step();
    report_ready();
    for (int i = 1;; i++) {
        dlclose(plugin);
        plugin = load(argv[1 + i % (argc - 1)]);
        usleep(300);
    }
}
