/* Large mappings of every kind, nearly untouched. In each, word OWN is 1. In those that are shared,
 * a child that lives on has set word SHARED to 2, and one that has exited has set word LEFT to 3. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "report.h"

#define SIZE (128L << 20)
enum { OWN = 1 << 20, SHARED = 2 << 20, LEFT = 3 << 20 };

long *anonymous, *memfd, *tmpfs, *sysv, *private_memfd, *private_file, *private_zero, *reserved, *huge, *private_huge;

static long *map(size_t size, int flags, int file) {
    long *memory = mmap(0, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
    if (memory == MAP_FAILED) abort();
    return memory;
}

static int sized(int file) {
    if (ftruncate(file, SIZE)) abort();
    return file;
}

static void write_shared(long word, long value) { anonymous[word] = memfd[word] = tmpfs[word] = sysv[word] = value; }

int main(void) {
    int segment = shmget(IPC_PRIVATE, SIZE, 0600), written[2];
    char done;
    sysv = shmat(segment, 0, 0);
    shmctl(segment, IPC_RMID, 0);
    anonymous = map(SIZE, MAP_SHARED, -1);
    memfd = map(SIZE, MAP_SHARED, sized(memfd_create("shared", 0)));
    tmpfs = map(SIZE, MAP_SHARED, sized(open("/dev/shm", O_TMPFILE | O_RDWR, 0600)));
    private_memfd = map(SIZE, MAP_PRIVATE, sized(memfd_create("private", 0)));
    private_file = map(SIZE, MAP_PRIVATE, sized(open("file", O_CREAT | O_RDWR, 0600)));
    private_zero = map(SIZE, MAP_PRIVATE, open("/dev/zero", O_RDWR));
    reserved = map(16L << 40, MAP_PRIVATE, -1);
    /* These need no pool of huge pages as long as nobody touches them. */
    huge = map(SIZE, MAP_SHARED, sized(memfd_create("huge", MFD_HUGETLB)));
    private_huge = map(SIZE, MAP_PRIVATE | MAP_HUGETLB, -1);

    if (!fork()) write_shared(LEFT, 3), _exit(0);
    if (wait(0) < 0 || pipe(written)) abort();
    if (!fork()) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        write_shared(SHARED, 2);
        for (write(written[1], "", 1);;) pause();
    }
    if (read(written[0], &done, 1) != 1) abort();
    write_shared(OWN, 1);
    private_memfd[OWN] = private_file[OWN] = private_zero[OWN] = reserved[OWN] = 1;
    report_done();
}
