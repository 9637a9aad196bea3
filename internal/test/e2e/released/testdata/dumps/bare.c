// The program in the stored dumps. It has no C library, so it sets up its own threads, TLS
// blocks and heap. Each thread reports its variables as report.h does, and then sleeps.
#include <asm/unistd.h>

struct node { long id; struct node *next; };

__thread long counter = 7;
__thread long untouched = 9;
__thread struct node *list;
long total;

static struct node *heap;
static volatile int parked;

#define INLINE static inline __attribute__((always_inline))

#ifdef __aarch64__
INLINE long sys(long number, long a, long b, long c, long d, long e) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c,
                  x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = 0;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}
__asm__(".text; .type spawn, %function; spawn: mov x8, 220; svc 0; cbz x0, begin; ret; .size spawn, .-spawn;"
        ".globl _start; .type _start, %function; _start: begin: .cfi_startproc; .cfi_undefined x30;"
        "mov x29, 0; bl run; .cfi_endproc; .size _start, .-_start");
#define BLOCK(pointer, size) ((pointer) + 16)
#define SET_THREAD_POINTER(pointer) __asm__ volatile("msr tpidr_el0, %0" ::"r"(pointer))
#else
INLINE long sys(long number, long a, long b, long c, long d, long e) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
    return number;
}
__asm__(".text; .type spawn, @function; spawn: mov $56, %eax; syscall; test %eax, %eax; jz begin; ret; .size spawn, .-spawn;"
        ".globl _start; .type _start, @function; _start: begin: .cfi_startproc; .cfi_undefined rip;"
        "xor %ebp, %ebp; call run; .cfi_endproc; .size _start, .-_start");
#define BLOCK(pointer, size) ((pointer) - (size))
#define SET_THREAD_POINTER(pointer) (*(char **)(pointer) = (pointer), sys(__NR_arch_prctl, 0x1002, (long)(pointer), 0, 0, 0))
#endif

long spawn(long flags, char *stack);

static char *map(long size) { return (char *)sys(__NR_mmap, 0, size, 3, 0x22, -1); }

static void put(const char *text) {
    for (; *text; text++) sys(__NR_write, 1, (long)text, 1, 0, 0);
}

static void put_number(unsigned long n, unsigned base) {
    if (n >= base) put_number(n / base, base);
    put((char[]){"0123456789abcdef"[n % base], 0});
}

static void report(const char *name, long *address) {
    put_number(sys(__NR_gettid, 0, 0, 0, 0, 0), 10), put("\t"), put(name), put("\t0x");
    put_number((long)address, 16), put("\t"), put_number(*address, 10), put("\n");
}
#define REPORT(variable) report(#variable, &(variable))

static void park(long ticket) {
    if (++parked == 3) put("ready\n");
    for (;;) sys(__NR_ppoll, 0, 0, 0, 0, 0);
}

static void work(long n) {
    long local = 500 + n;
    counter += 100 * (n + 1);
    total = 42;
    list = &heap[2 * n];
    list[0].id = 1000 + n, list[0].next = &list[1], list[1].id = 2000 + n;
    REPORT(counter), REPORT(untouched), REPORT(total), REPORT(list->id), REPORT(list->next->id), REPORT(local);
    park(local + 1);
}

// Threads start one after another, and each makes the next.
void run(void) {
    static const char *const names[] = {"bare", "worker-1", "worker 2"};
    static int started;
    int n = started++;
    while (parked < n) sys(__NR_sched_yield, 0, 0, 0, 0, 0);
    char *pointer = map(4096) + 2048;
    long *block = (long *)BLOCK(pointer, 24);
    extern long __tdata_start[];
    block[0] = __tdata_start[0], block[1] = __tdata_start[1];
    SET_THREAD_POINTER(pointer);
    sys(__NR_prctl, 15, (long)names[n], 0, 0, 0);
    if (n == 0) {
        heap = (struct node *)sys(__NR_brk, 0, 0, 0, 0, 0);
        sys(__NR_brk, (long)heap + 4096, 0, 0, 0, 0);
    }
    if (n < 2) spawn(0x50f00, map(16384) + 16384); // the flags of a thread, without CLONE_SETTLS
    work(n);
}
