#include "report.h"

__thread int nullptr = 101, static_cast = 102;
struct node { char bytes[3]; } c_node;

// Assembly often gives its symbols no size.
extern __thread int bare_tls;
extern long bare_data;
void bare_function(void (*)(void));
__asm__(".pushsection .tdata, \"awT\"\n.balign 4\n.globl bare_tls\nbare_tls: .long 103\nbare_tls_next: .long 104\n"
        ".data\n.balign 8\n.globl bare_data\nbare_data: .quad 105\nbare_data_next: .quad 106\n"
        ".text\n.balign 4\n.globl bare_function\nbare_function: .cfi_startproc\n"
#ifdef __aarch64__
        "stp x29, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n.cfi_offset 29, -16\n.cfi_offset 30, -8\nblr x0\nbrk 0\n"
#else
        "push %rbp\n.cfi_def_cfa_offset 16\ncall *%rdi\nud2\n"
#endif
        ".cfi_endproc\n.popsection");

static void rest(void) {
    report_ready();
    for (;;) pause();
}

void in_c(void) {
    static __thread int thread_arena = 107; // glibc has one too
    report("held", &thread_arena, thread_arena);
    report("held", &nullptr, nullptr), report("held", &static_cast, static_cast), report("held", &bare_tls, bare_tls);
    REPORT(bare_tls), REPORT(bare_data);
    bare_function(rest);
}
