// Scenes with threads and processes. The first argument chooses one.
#include "report.h"
#include <dlfcn.h>
#include <string.h>
#include <sys/wait.h>

enum { THREADS = 32, ROUNDS = 3 };
__thread long counter = 10, shard, spare[8];
long total, *exposed;
volatile int released;
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t barrier;
long (*plugin)(long);

void hit(long round) { __atomic_add_fetch(&total, 1, __ATOMIC_RELAXED); }

void *crowd_member(void *number) {
    shard = (long)number;
    pthread_barrier_wait(&barrier);
    for (long round = 0; round < ROUNDS; round++) hit(round);
    return NULL;
}

void crowd(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, crowd_member, (void *)i);
    for (long i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

void bump(long by) {
    long before = counter;
    counter = before + by;
    REPORT(counter);
}

void *bumper(void *unused) { bump(7); return NULL; }
void *intruder(void *unused) { counter = 1; *exposed = 99; return NULL; }
void *plugin_user(void *unused) { plugin(2); return NULL; }
void *crasher(void *unused) { return *(void *volatile *)unused; }

void *quitter(void *unused) {
    pthread_exit(NULL); // quit
}

void *holder(void *unused) {
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(&barrier);
    usleep(100000);
    pthread_mutex_unlock(&lock);
    usleep(100000);
    released = 1;
    return NULL;
}

void in_thread(void *(*body)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
    pthread_join(thread, NULL);
}

void contend(void) {
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, holder, NULL);
    pthread_barrier_wait(&barrier); // contend
    pthread_mutex_lock(&lock);
    while (!released) {}
    in_thread(quitter); // contended
}

int main(int argc, char **argv) {
    const char *scene = argv[1];
    int status = 0;
    if (!strcmp(scene, "serve")) {
        while (report_step()) crowd();
        return total % (THREADS * ROUNDS) != 0;
    } else if (!strcmp(scene, "crowd")) {
        crowd();
    } else if (!strcmp(scene, "watch")) {
        in_thread(bumper);
        bump(1);
        exposed = &counter;
        in_thread(intruder);
        total = 1;
    } else if (!strcmp(scene, "plugin")) {
        for (int i = 0; i < 2; i++) {
            void *library = dlopen(argv[2], RTLD_NOW);
            plugin = dlsym(library, "in_library");
            in_thread(plugin_user);
            plugin(1);
            dlclose(library);
        }
    } else if (!strcmp(scene, "fork")) {
        if (fork() == 0) { hit(1); _exit(0); }
        wait(&status);
        hit(status);
        execl(argv[0], argv[0], "crash", NULL);
    } else if (!strcmp(scene, "crash")) {
        hit(2);
        in_thread(crasher);
    } else if (!strcmp(scene, "contend")) {
        contend();
        pause();
    }
    return status;
}
