/* Main arenas that are not one run of chunks, and memory that is reserved but never touched. */
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "report.h"

static void fill(int count) {
    for (int i = 0; i < count; i++) memset(malloc(50000), 1, 50000);
    void *last = malloc(100);
    report("live", last, malloc_usable_size(last));
}

static void many_heaps(long n) { fill(1500); }

/* Before Linux 6.7, a page in the middle of a reservation is found only by asking about every page up to it. */
static int can_scan_page_tables(void) {
    struct utsname system;
    int major, minor;
    if (uname(&system) != 0 || sscanf(system.release, "%d.%d", &major, &minor) != 2) abort();
    return major * 100 + minor >= 607;
}

static long resident_pages(char *start, size_t size) {
    static unsigned char pages[1 << 16];
    long count = 0;
    if (mincore(start, size, pages) != 0) abort();
    for (size_t i = 0; i < size / getpagesize(); i++) count += pages[i] & 1;
    return count;
}

int main(int argc, char **argv) {
    const size_t size = 64 << 20;
    char *untouched = NULL;
    fill(10);
    if (!strcmp(argv[1], "sbrk")) memset(sbrk(10000), 0xff, 10000);
    /* With a mapping in its way, sbrk fails. */
    if (!strcmp(argv[1], "blocked")) mmap(sbrk(0), 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    if (!strcmp(argv[1], "heaps")) report_spawn("worker", many_heaps, 0);
    if (!strcmp(argv[1], "large")) fill(3000);
    if (!strcmp(argv[1], "reserved")) {
        untouched = mmap(NULL, 1ul << 44, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        char *touched = untouched + (can_scan_page_tables() ? 1ul << 43 : 1ul << 30);
        *(volatile long *)touched = 0x7e57ab1e0000 + argc;
        report("touched", touched, 0);
    }
    fill(60);
    struct mallinfo2 info = mallinfo2();
    report("unused", NULL, info.fordblks);
    do {
        if (untouched) report("resident", NULL, resident_pages(untouched, size));
    } while (report_step());
}
