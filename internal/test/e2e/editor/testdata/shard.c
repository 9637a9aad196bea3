/* Without an argument, a new thread writes its `hits` and the program exits.
 * With "serve", a thread then calls tick forever, and main answers each line with a report. */
#include <dlfcn.h>
#include <string.h>

#include "report.h"

struct queue { int depth; const char *name; struct queue *next; };

__thread long hits = 5;
__thread int shard;
__thread struct queue inbox = {3, "inbox"};
static long ticks;

static inline __attribute__((always_inline)) void record(long amount) {
    hits += amount; /* mark: write */
    inbox.depth++;
}

static void work(long id) {
    long doubled = id * 2;
    shard = id;
    record(doubled); /* mark: record */
    REPORT(hits);    /* mark: report */
}

static void tick(long round) {
    ticks = round; /* mark: tick */
    usleep(1000);  /* mark: sleep */
}

static void *ticker(void *unused) {
    for (long round = 1;; round++) tick(round);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    report_spawn("worker", work, 21);
    if (strcmp(mode, "serve") == 0) {
        pthread_t thread;
        pthread_create(&thread, 0, ticker, 0);
        while (report_step()) {
            tick(0);
            hits++;
            REPORT(hits);
        }
    } else if (strcmp(mode, "load") == 0) {
        ((void (*)(void))dlsym(dlopen(argv[2], RTLD_NOW), "plugin_run"))();
    } else if (strcmp(mode, "count") == 0) {
        for (long round = 1; round <= 6; round++) tick(round);
    } else if (strcmp(mode, "abort") == 0) {
        abort();
    }
    char folder[4096];
    fprintf(stderr, "%s from %s\n", getenv("GREETING") ?: "nothing", getcwd(folder, sizeof folder));
    return 7;
}
