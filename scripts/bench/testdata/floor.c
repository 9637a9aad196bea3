/* The least that a pause of every thread can cost: seize, interrupt, wait, read the thread pointer, detach.
 * It copies no memory, and it takes the threads for asleep and unchanging. It prints how many pointers it read. */
#define _GNU_SOURCE
#include <dirent.h>
#include <elf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define MAX_THREADS 100000

static void request(int what, pid_t tid, void *addr, void *data) {
    if (ptrace(what, tid, addr, data) != 0) err(2, "ptrace request %#x for thread %d", what, tid);
}

static unsigned long pointer_of(pid_t tid) {
#ifdef __aarch64__
    unsigned long pointer;
    request(PTRACE_GETREGSET, tid, (void *)NT_ARM_TLS, &(struct iovec){&pointer, sizeof pointer});
    return pointer;
#else
    long pointer = ptrace(PTRACE_PEEKUSER, tid, &((struct user *)0)->regs.fs_base, NULL);
    if (pointer == -1) err(2, "reading the pointer of thread %d", tid);
    return pointer;
#endif
}

int main(int argc, char **argv) {
    static pid_t tids[MAX_THREADS];
    int count = 0, pointers = 0;
    char path[64];
    if (argc != 2) errx(2, "usage: floor PID");
    snprintf(path, sizeof path, "/proc/%s/task", argv[1]);
    DIR *tasks = opendir(path);
    if (!tasks) err(2, "%s", path);
    for (struct dirent *task; count < MAX_THREADS && (task = readdir(tasks));)
        if (task->d_name[0] != '.') tids[count++] = atoi(task->d_name);

    for (int i = 0; i < count; i++) request(PTRACE_SEIZE, tids[i], NULL, NULL);
    for (int i = 0; i < count; i++) request(PTRACE_INTERRUPT, tids[i], NULL, NULL);
    for (int i = 0; i < count; i++)
        if (waitpid(tids[i], NULL, __WALL) != tids[i]) err(2, "waiting for thread %d", tids[i]);
    for (int i = 0; i < count; i++) pointers += pointer_of(tids[i]) != 0;
    for (int i = 0; i < count; i++) request(PTRACE_DETACH, tids[i], NULL, NULL);
    printf("%d\n", pointers);
}
