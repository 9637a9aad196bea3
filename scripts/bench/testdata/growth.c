/* growth THREADS LIBRARIES FOLDER loads FOLDER/lib1.so and so on, each with its number in its own thread-local.
   It then has that many threads, each with its id in its counter, which the main one keeps writing.
   With -DLIBRARY this file is such a library. */
#ifdef LIBRARY

__thread int number;
void set(int n) { number = n; }

#else

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

__thread volatile long counter;

static void *idle(void *unused) {
    counter = gettid();
    for (;;) pause();
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    for (int n = 1; n <= atoi(argv[2]); n++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/lib%d.so", argv[3], n);
        void *library = dlopen(path, RTLD_NOW);
        if (!library) return 1;
        ((void (*)(int))dlsym(library, "set"))(n);
    }
    counter = gettid();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    for (int n = 1; n < atoi(argv[1]); n++) {
        pthread_t thread;
        if (pthread_create(&thread, &attributes, idle, NULL) != 0) return 1;
    }
    for (;;) {
        usleep(5000);
        counter = gettid();
    }
}

#endif
