/* Lets a C or C++ fixture tell a test the truth about itself.
 *
 *     static void work(long n) { hits = 100 + n; REPORT(hits); }
 *     int main(void) { work(0); report_spawn("worker-1", work, 1); report_done(); }
 *
 * Nothing here allocates, uses a thread-local or changes errno.
 */
#ifndef LAB_REPORT_H
#define LAB_REPORT_H

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Counts parked threads. It is weak so that every file of a program shares it. */
__attribute__((weak)) int report_parked_threads;

/* Prints with a single write, so that the lines of two threads never mix. */
__attribute__((format(printf, 1, 2))) static inline void report_printf(const char *format, ...) {
    int saved = errno;
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof text || write(1, text, length) != length) abort();
    errno = saved;
}

static inline long report_tid(void) { return syscall(SYS_gettid); }

/* Says that this thread's variable `name` is at `address` and holds `value`. */
static inline void report_text(const char *name, const volatile void *address, const char *value) {
    report_printf("%ld\t%s\t0x%lx\t%s\n", report_tid(), name, (unsigned long)address, value);
}

static inline void report(const char *name, const volatile void *address, long long value) {
    report_printf("%ld\t%s\t0x%lx\t%lld\n", report_tid(), name, (unsigned long)address, value);
}

/* Reports an integer variable under the name that it is written with. */
#define REPORT(...) report(#__VA_ARGS__, &(__VA_ARGS__), (long long)(__VA_ARGS__))

/* Puts this thread to sleep for good. */
__attribute__((noreturn)) static inline void report_park(void) {
    report_printf("parked %ld\n", report_tid());
    __atomic_add_fetch(&report_parked_threads, 1, __ATOMIC_SEQ_CST);
    for (;;) pause();
}

/* Waits until `count` threads in all have parked. */
static inline void report_await_parked(int count) {
    while (__atomic_load_n(&report_parked_threads, __ATOMIC_SEQ_CST) < count) usleep(500);
}

struct report_job {
    const char *name;
    void (*body)(long);
    long argument;
};

static inline void *report_thread(void *job_pointer) {
    struct report_job *job = (struct report_job *)job_pointer;
    prctl(PR_SET_NAME, job->name, 0, 0, 0);
    job->body(job->argument);
    report_park();
}

/* Runs body(argument) in a new thread and returns once that thread has parked,
 * which it does when body returns or calls report_park. */
static inline pthread_t report_spawn(const char *name, void (*body)(long), long argument) {
    struct report_job job = {name, body, argument};
    int parked = __atomic_load_n(&report_parked_threads, __ATOMIC_SEQ_CST);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20); /* keeps cores small */
    if (pthread_create(&thread, &attributes, report_thread, &job) != 0) abort();
    report_await_parked(parked + 1);
    return thread;
}

/* Under Yama only an ancestor may attach, and tlv is a fixture's sibling. */
static inline void report_allow_tracing(void) {
    int saved = errno;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    errno = saved;
}

/* Lets the test go on while this thread keeps running. */
static inline void report_ready(void) {
    report_allow_tracing();
    report_printf("ready\n");
}

/* Reads the test's next line, without its newline. Returns 0 once the test has gone. */
static inline int report_read(char *line, size_t size) {
    size_t length = 0;
    char c;
    while (read(0, &c, 1) == 1) {
        if (c == '\n') {
            line[length] = 0;
            return 1;
        }
        if (length + 1 < size) line[length++] = c;
    }
    return 0;
}

/* Lets the test go on, and sleeps until it sends a line. Returns 0 once the test has gone. */
static inline int report_step(void) {
    char line[1];
    report_allow_tracing();
    report_printf("parked %ld\nready\n", report_tid());
    return report_read(line, sizeof line);
}

/* Lets the test go on, and sleeps until it has gone. */
static inline void report_done(void) {
    while (report_step()) {}
}

#endif
