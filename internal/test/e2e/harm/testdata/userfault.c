/* Memory that the process itself is to supply. Only the first page of each mapping is there. */
#define _GNU_SOURCE
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "report.h"

#define SIZE (4 << 20)
long *private, *shared;

static long *map(int faults, int flags, int file) {
    long *memory = mmap(0, SIZE, PROT_READ | PROT_WRITE, flags, file, 0);
    memory[0] = 42;
    struct uffdio_register range = {{(long)memory, SIZE}, UFFDIO_REGISTER_MODE_MISSING};
    if (ioctl(faults, UFFDIO_REGISTER, &range)) abort();
    return memory;
}

int main(void) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    int faults = syscall(SYS_userfaultfd, 0), file = memfd_create("shared", 0);
    if (faults < 0) faults = syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){UFFD_API}) || ftruncate(file, SIZE)) abort();
    private = map(faults, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    shared = map(faults, MAP_SHARED, file);
    report_done();
}
