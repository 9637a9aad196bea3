// A thread whose variables agree at every moment, but change between any two reads.
// `record` wanders over many pages, so no rehearsal can tell which one will be needed.
#include "report.h"

enum { PAGES = 1024, STRIDE = 4096 / sizeof(long) };

__thread volatile long turn, echo;
__thread volatile long *volatile record;
static volatile long records[PAGES * STRIDE];

static void *wander(void *unused) {
    prctl(PR_SET_NAME, "wanderer", 0, 0, 0);
    record = records;
    for (;;) {
        long next = turn + 1;
        records[next % PAGES * STRIDE] = next;
        record = &records[next % PAGES * STRIDE];
        turn = next;
        echo = next;
    }
}

int main(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, wander, NULL) != 0) abort();
    while (!records[STRIDE]) usleep(1000);
    report_done();
}
