/* Starts as many sleeping threads as its argument says, each with its id in its counter. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

__thread long counter;

static void *idle(void *unused) {
    counter = gettid();
    for (;;) pause();
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    for (long n = 1; n < atol(argv[1]); n++) {
        pthread_t thread;
        if (pthread_create(&thread, &attributes, idle, NULL) != 0) return 1;
    }
    idle(0);
}
