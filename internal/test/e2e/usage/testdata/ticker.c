// A thread calls tick without end. Main answers each line after 150 more calls, so an answer
// shows that the process is neither dead nor held.
#include <string.h>

#include "report.h"

struct box { int n; } box;
char text[60000];
static volatile long ticks;

void tick(void) { ticks++; }

static void *ticker(void *unused) {
    for (;; usleep(200)) tick();
}

int main(void) {
    pthread_t thread;
    memset(text, 'x', sizeof text - 1);
    pthread_create(&thread, NULL, ticker, NULL);
    report_ready();
    for (char line[8]; report_read(line, sizeof line); report_printf("running\n"))
        for (long goal = ticks + 150; ticks < goal;) usleep(1000);
}
