/* Starts and ends threads, loads and unloads the two plugins that are its arguments, and sends itself
 * signals, until its input ends. Then it prints its counts, and fails if a signal was lost or doubled. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>

#include "report.h"

/* Once stage is 1, mine is 7 times the thread's id. While holding is n, plugin_n is set. */
__thread volatile long stage, mine, holding;

static atomic_long threads, loads, sent, received, sum, ending;
static char **plugins;

static void enter(void) {
    mine = 7 * report_tid();
    stage = 1;
}

static void on_signal(int number, siginfo_t *info, void *context) {
    sum += (long)info->si_value.sival_ptr;
    received++;
}

static void *live_briefly(void *unused) {
    enter();
    usleep(threads++ % 8 * 100);
    return 0;
}

static void *churn_threads(void *unused) {
    for (enter(); !ending;) {
        pthread_t brief[3];
        for (int i = 0; i < 3; i++)
            if (pthread_create(&brief[i], 0, live_briefly, 0)) abort();
        for (int i = 0; i < 3; i++) pthread_join(brief[i], 0);
    }
    return 0;
}

static void *churn_libraries(void *unused) {
    for (enter(); !ending; loads++) {
        void *plugin = dlopen(plugins[loads % 2], RTLD_NOW);
        if (!plugin) abort();
        ((void (*)(long))dlsym(plugin, "plugin_set"))(report_tid());
        holding = 1 + loads % 2;
        usleep(500);
        holding = 0;
        dlclose(plugin);
    }
    return 0;
}

/* Real-time signals queue, so each must arrive once: in turn at any thread, and at one. */
static void *churn_signals(void *other) {
    for (enter(); !ending; usleep(100)) {
        union sigval value = {.sival_ptr = (void *)(sent + 1)};
        if (!(sent % 2 ? sigqueue(getpid(), SIGRTMIN, value) : pthread_sigqueue(*(pthread_t *)other, SIGRTMIN, value))) sent++;
    }
    return 0;
}

int main(int argc, char **argv) {
    pthread_t main_thread = pthread_self(), workers[3];
    void *(*jobs[])(void *) = {churn_threads, churn_libraries, churn_signals};
    plugins = argv + 1;
    enter();
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART}, 0);
    for (int i = 0; i < 3; i++) pthread_create(&workers[i], 0, jobs[i], &main_thread);
    report_ready();
    for (char line[1]; report_read(line, sizeof line);) {}
    ending = 1;
    for (int i = 0; i < 3; i++) pthread_join(workers[i], 0);
    for (int i = 0; i < 1000 && received < sent; i++) usleep(1000);
    report_printf("%ld threads, %ld library loads, %ld signals sent and %ld received\n", threads, loads, sent, received);
    return received != sent || sum != sent * (sent + 1) / 2 || !threads || !loads || !sent;
}
