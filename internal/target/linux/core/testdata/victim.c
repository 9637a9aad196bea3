/* Three threads with a thread-local each, and memory of every kind that a core treats apart.
 * With the argument "crash" a worker faults at once; with "giant" there are huge reservations.
 * A line of input makes the main thread fault. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "report.h"

__thread long hits;
static int crash_last;

static void work(long n) {
    hits = 100 + n;
    REPORT(hits);
    report("pointer", __builtin_thread_pointer(), 0);
    if (n == 2 && crash_last) *(volatile int *)0x1230 = 1;
}

static long *reserve(size_t size, int protection, int flags, int file) {
    long *memory = mmap(0, size, protection, flags | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
    if (memory == MAP_FAILED) abort();
    return memory;
}

static void store(const char *name, long *address, long value) { report(name, address, *address = value); }

static void map_giants(void) {
    const size_t gib = 1ul << 30;
    const int both = PROT_READ | PROT_WRITE;
    report("reserved", reserve(16384 * gib, PROT_NONE, MAP_PRIVATE, -1), 0);
    report("untouched", reserve(64 * gib, both, MAP_PRIVATE, -1), 0);
    long *excluded = reserve(16384 * gib, both, MAP_PRIVATE, -1);
    madvise(excluded, 16384 * gib, MADV_DONTDUMP);
    store("excluded", excluded, 5);
    long *sparse = reserve(2 * gib, both, MAP_PRIVATE, -1);
    store("sparse", sparse + gib / sizeof(long), 6);
    report("hole", sparse, 0);
}

int main(int argc, char **argv) {
    const long page = sysconf(_SC_PAGESIZE);
    crash_last = argc > 1 && !strcmp(argv[1], "crash");
    const int giant = argc > 1 && !strcmp(argv[1], "giant");
    if (giant) map_giants();

    long *secret = reserve(page, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
    madvise(secret, page, MADV_DONTDUMP);
    store("secret", secret, 7);
    store("shared", reserve(page, PROT_READ | PROT_WRITE, MAP_SHARED, -1), 8);

    /* With "giant", the second page lies beyond the end of a deleted file and cannot be read.
     * gcore and qemu-user would give up on such a mapping. */
    int file = open("scratch", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, giant ? page : 2 * page) != 0 || unlink("scratch") != 0) abort();
    long *deleted = reserve(2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE, file);
    store("deleted", deleted, 9);
    report("beyond", (char *)deleted + page, 0);

    work(0);
    report_spawn("worker-1", work, 1);
    report_spawn("worker-2", work, 2);
    if (report_step()) *(volatile int *)0x1230 = 1;
}
