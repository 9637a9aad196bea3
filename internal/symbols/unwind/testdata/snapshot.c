/* Calls down to snapshot() by the route that argv[1] names, then prints its registers, its stack,
 * its modules, and the return address and frame address that each function saw for itself. */
#define _GNU_SOURCE
#include <alloca.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static void
#define NOTE_FRAME() printf("frame %p %p\n", __builtin_return_address(0), __builtin_dwarf_cfa())
#define NO_TAIL_CALL() __asm__ volatile("")

static unsigned long saved[33]; /* by DWARF number */
static const char *route;
static char *stack_end;
static void (*volatile bad_function)(void);
static int *volatile bad_pointer;

static void dump(const void *start, const void *end) {
    printf("memory %p ", start);
    for (const unsigned char *p = start; p < (const unsigned char *)end; p++) printf("%02x", *p);
    printf("\n");
}

static int print_module(struct dl_phdr_info *module, size_t size, void *unused) {
    printf("module %#lx %s\n", (unsigned long)module->dlpi_addr, module->dlpi_name);
    return 0;
}

FUNCTION snapshot(void) {
    NOTE_FRAME();
#ifdef __aarch64__
    __asm__ volatile("mov x19, #0; movi d8, #0; str x19, [%0, 19*8]; stp x29, x30, [%0, 29*8];"
                     "mov x9, sp; adr x10, .; stp x9, x10, [%0, 31*8]"
                     : : "r"(saved) : "x9", "x10", "x19", "d8", "memory");
    dump((void *)saved[31], stack_end);
#else
    __asm__ volatile("xor %%ebx, %%ebx; mov %%rbx, 3*8(%0); mov %%rbp, 6*8(%0); mov %%rsp, 7*8(%0);"
                     "lea 0(%%rip), %%rax; mov %%rax, 16*8(%0)"
                     : : "r"(saved) : "rax", "rbx", "memory");
    dump((void *)saved[7], stack_end);
#endif
    for (int n = 0; n < 33; n++) printf("register %d %#lx\n", n, saved[n]);
    dl_iterate_phdr(print_module, NULL);
    fflush(stdout);
    if (route) _exit(0);
}

FUNCTION handler(int signal) {
    char *trampoline = __builtin_return_address(0);
    dump(trampoline, trampoline + 9); /* on arm64 it lies in no file */
    NOTE_FRAME();
    snapshot();
    NO_TAIL_CALL();
}

/* Keeps known values in registers that calls preserve. */
FUNCTION keeper(void) {
    NOTE_FRAME();
#ifdef __aarch64__
    register long word __asm__("x19") = 0x1234567;
    register double real __asm__("d8") = 2.5;
#define KEEP() __asm__ volatile("" : "+r"(word), "+w"(real))
#else
    register long word __asm__("rbx") = 0x1234567;
#define KEEP() __asm__ volatile("" : "+r"(word))
#endif
    KEEP();
    if (!strcmp(route, "call")) snapshot();
    if (!strcmp(route, "null")) bad_function();
    *bad_pointer = 1;
    KEEP();
}

/* Its frame has no fixed size, and is aligned beyond what calls guarantee. */
FUNCTION elastic(size_t size) {
    _Alignas(64) char aligned[64];
    printf("frame %p 0\n", __builtin_return_address(0)); /* __builtin_dwarf_cfa is off in a realigned frame */
    __asm__ volatile("" : : "r"(alloca(size)), "r"(aligned) : "memory");
    keeper();
    NO_TAIL_CALL();
}

FUNCTION recurse(int depth) {
    NOTE_FRAME();
    if (depth > 0) recurse(depth - 1);
    else elastic(strlen(route) * 100);
    NO_TAIL_CALL();
}

int main(int count, char **arguments) {
    NOTE_FRAME();
    route = arguments[1];
    stack_end = (char *)arguments;
    signal(SIGSEGV, handler);
    recurse(count);
    return 1;
}
