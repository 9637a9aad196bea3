// A program with Emscripten's own pthreads. Each thread reports its values, and then stays in the module.
#include <emscripten.h>
#include <emscripten/threading.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

_Thread_local int counter = 7;
static atomic_int reported;

EM_JS(int, thread_id, (void), { return require("worker_threads").threadId + 1; });

static void report(const char *name, int *address, int value) {
    printf("{\"tid\":%d,\"name\":\"%s\",\"address\":%lu,\"value\":\"%d\"}\n", thread_id(), name, (unsigned long)address, value);
}

static void stay(void) {
    for (reported++;;) {}
}

static void *work(void *argument) {
    int n = (int)argument;
    counter += 100 * n;
    report("counter", &counter, counter);
    report("errno", &errno, n == 1 ? ERANGE : 40 + n);
    errno = 40 + n;
    if (n == 1) (void)strtol("99999999999999999999", NULL, 10);
    stay();
    return NULL;
}

int main(void) {
    pthread_t thread;
    for (int n = 1; n <= 3; n++) pthread_create(&thread, NULL, work, (void *)n);
    while (reported < 3) emscripten_thread_sleep(10);
    puts("ready");
    pthread_join(thread, NULL);
}
