/* Many idle threads that have used a plugin. */
#include "report.h"
#include <dlfcn.h>

__thread long own;
static void (*use_plugin)(long);

static void *run(void *unused) {
    use_plugin(1);
    report_park();
    return unused;
}

int main(int argc, char **argv) {
    int count = argc > 2 ? atoi(argv[2]) : 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 18);
    use_plugin = dlsym(dlopen(argv[1], RTLD_NOW), "use_plugin");
    use_plugin(1);
    for (pthread_t thread; count > report_parked_threads;) {
        int parked = report_parked_threads;
        if (pthread_create(&thread, &attributes, run, 0) != 0) abort();
        report_await_parked(parked + 1);
    }
    report_done();
}
