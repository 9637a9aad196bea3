/* Waits before the C library has set up any thread-local storage. */
#include <sys/syscall.h>

__thread long early = 5;

static inline __attribute__((always_inline)) void call(long number, long first, long second, long third) {
#ifdef __x86_64__
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second, x2 __asm__("x2") = third;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
#endif
}

void entry(void) {
    const long set_ptracer = 0x59616d61, anyone = -1;
    char byte;
    call(SYS_prctl, set_ptracer, anyone, 0);
    call(SYS_write, 1, (long)"ready\n", 6);
    call(SYS_read, 0, (long)&byte, 1);
    call(SYS_exit, 0, 0, 0);
}

int main(void) { return early; }
