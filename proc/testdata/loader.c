/* Loads each plugin in turn, in place of the last. */
#include "report.h"
#include <dlfcn.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);
        ((int (*)(void))dlsym(plugin, "touch"))();
        report_step();
        dlclose(plugin);
    }
}
