/* Makes keys in three of glibc's blocks, and deletes and reuses some while the threads hold values. */
#include <stdint.h>
#include "report.h"

enum { KEYS = 70, WORKERS = 2 };

pthread_key_t made[KEYS];
static pthread_barrier_t turn;

void free_context(void *context) { report_printf("freeing %p\n", context); }

static void set_values(long n) {
    for (int i = 0; i < KEYS; i++)
        if (i % 3 != n && (n != 2 || i < 32)) pthread_setspecific(made[i], (void *)(0x10000 * (n + 1) + i));
}

/* In place of an address, it reports the key's destructor. */
static void report_values(void) {
    for (int i = 0; i < KEYS; i++) {
        char name[40], value[40];
        snprintf(name, sizeof name, "pthread_getspecific(%u)", made[i]);
        snprintf(value, sizeof value, "\"0x%lx\"", (unsigned long)pthread_getspecific(made[i]));
        report_text(name, i % 2 ? (void *)free_context : NULL, value);
    }
}

static void *work(void *n) {
    set_values((long)n);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    report_values();
    report_park();
}

int main(void) {
    pthread_attr_t small;
    pthread_t thread;
    for (int i = 0; i < KEYS; i++) pthread_key_create(&made[i], i % 2 ? free_context : NULL);
    pthread_barrier_init(&turn, NULL, WORKERS + 1);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    for (long n = 1; n <= WORKERS; n++) pthread_create(&thread, &small, work, (void *)n);
    set_values(0);
    pthread_barrier_wait(&turn);
    for (int i = 5; i < KEYS; i += 30) {
        pthread_key_delete(made[i]);
        pthread_key_create(&made[i], free_context);
    }
    pthread_setspecific(made[35], (void *)0x35);
    pthread_key_delete(made[7]);
    pthread_key_delete(made[40]);
    pthread_barrier_wait(&turn);
    report_values();
    report_await_parked(WORKERS);
    report_done();
}
