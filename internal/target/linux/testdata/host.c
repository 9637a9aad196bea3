/* Carries out the test's commands in the main thread and in one more, "other". */
#define _GNU_SOURCE
#include "report.h"
#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>

__thread long own = -1;

static void *library;
static void (*job)(long);
static long next_value = 1;
static sem_t go, done;

static void use_own(long value) {
    own = value;
    REPORT(own);
}

static void *other(void *unused) {
    for (use_own(next_value++);; job(next_value++)) {
        sem_post(&done);
        while (sem_wait(&go) != 0) {}
    }
    return unused;
}

static void *finish(void *unused) {
    own = -2;
    return unused;
}

static int cloned(void *unused) {
    for (;;) syscall(SYS_ppoll, 0, 0, 0, 0, 0);
    return unused != 0;
}

/* Leaves a finished, unjoined thread on a stack of the caller's. */
static void leave_unjoined(void) {
    static char stack[1 << 18] __attribute__((aligned(4096)));
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    if (pthread_create(&thread, &attributes, finish, 0) != 0) abort();
    for (clockid_t clock; pthread_getcpuclockid(thread, &clock) == 0;) usleep(500);
}

static void raw_clone(void) {
    static char stack[1 << 16] __attribute__((aligned(16)));
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    report("clone", 0, clone(cloned, stack + sizeof stack, flags, 0));
}

static void make_cycle(void) {
    struct link_map *first = dlopen(0, RTLD_NOW), *last = first;
    while (last->l_next) last = last->l_next;
    last->l_next = first->l_next;
}

static void obey(const char *command, char *argument) {
    if (!strcmp(command, "open") && !(library = dlopen(argument, RTLD_NOW))) abort();
    if (!strcmp(command, "isolate") && !(library = dlmopen(LM_ID_NEWLM, argument, RTLD_NOW))) abort();
    if (!strcmp(command, "close")) dlclose(library);
    if (!strcmp(command, "main")) ((void (*)(long))dlsym(library, argument))(next_value++);
    if (!strcmp(command, "other")) {
        job = dlsym(library, argument);
        sem_post(&go);
        sem_wait(&done);
    }
    if (!strcmp(command, "unjoined")) leave_unjoined();
    if (!strcmp(command, "clone")) raw_clone();
    if (!strcmp(command, "cycle")) make_cycle();
    if (!strcmp(command, "exec")) execl(argument, argument, (char *)0);
}

int main(void) {
    char line[4096];
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    use_own(next_value++);
    sem_init(&go, 0, 0);
    sem_init(&done, 0, 0);
    pthread_create(&thread, &attributes, other, 0);
    sem_wait(&done);
    for (report_ready(); report_read(line, sizeof line); report_ready()) {
        char *command = strtok(line, " ");
        obey(command, strtok(0, ""));
    }
}
