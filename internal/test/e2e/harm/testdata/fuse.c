/* Maps a file that one of its own threads serves through FUSE, in a mount namespace of its own.
 * The file is the library that its argument names, and then words of 42. It loads the library,
 * and in a mapping of the words reads the first page and writes the second. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "report.h"

#define SIZE (4 << 20)
long *served;
static int device;
static long data[2 * SIZE / 8];

static void reply(struct fuse_in_header *in, int error, void *body, size_t size) {
    struct fuse_out_header out = {sizeof out + size, -error, in->unique};
    writev(device, (struct iovec[]){{&out, sizeof out}, {body, size}}, 2);
}

static void *serve(void *unused) {
    static long request[1 << 15];
    struct fuse_in_header *in = (void *)request;
    struct fuse_attr file = {.ino = 2, .size = sizeof data, .mode = S_IFREG | 0644, .nlink = 1};
    struct fuse_read_in *range = (void *)(in + 1);
    for (;;) {
        if (read(device, request, sizeof request) < 0) continue;
        if (in->opcode == FUSE_INIT)
            reply(in, 0, &(struct fuse_init_out){.major = 7, .minor = 31}, sizeof(struct fuse_init_out));
        else if (in->opcode == FUSE_LOOKUP)
            reply(in, 0, &(struct fuse_entry_out){.nodeid = 2, .attr = file}, sizeof(struct fuse_entry_out));
        else if (in->opcode == FUSE_GETATTR)
            reply(in, 0, &(struct fuse_attr_out){.attr = file}, sizeof(struct fuse_attr_out));
        else if (in->opcode == FUSE_READ)
            reply(in, 0, (char *)data + range->offset, range->size);
        else if (in->opcode == FUSE_OPEN)
            reply(in, 0, &(struct fuse_open_out){.open_flags = FOPEN_NOFLUSH}, sizeof(struct fuse_open_out));
        else
            reply(in, ENOSYS, 0, 0);
    }
}

int main(int argc, char **argv) {
    char options[99];
    pthread_t server;
    for (int i = 0; i < sizeof data / 8; i++) data[i] = 42;
    read(open(argv[1], O_RDONLY), data, SIZE);
    device = open("/dev/fuse", O_RDWR);
    sprintf(options, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
    if (mkdir("mount", 0700) || mount("self", "mount", "fuse", 0, options)) return perror("mounting FUSE"), 1;
    pthread_create(&server, 0, serve, 0);
    int file = open("mount/file", O_RDONLY);
    served = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, SIZE);
    if (!dlopen("mount/file", RTLD_NOW)) return puts(dlerror()), 1;
    close(file);
    served[512] = served[0] + 1;
    report_done();
}
