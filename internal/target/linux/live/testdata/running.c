/* Processes to run and step. Each reports its addresses, and waits for a line before its scenario. */
#include "fixture.h"

static long calls, counter, traps;
static volatile union { unsigned char bytes[256]; long words[32]; } area __attribute__((aligned(64)));

__attribute__((noinline)) void target(void) { ADD(calls, 1); }

/* add_one(counter) cannot be stepped plainly, and read_byte(fd, buffer, 1) blocks at read_call. */
void add_one(long *), add_sequence(void), add_end(void), read_call(void), store_pair(volatile void *), own_trap(void);
long read_byte(int, char *, long);
__asm__(".globl add_one, add_sequence, add_end, read_byte, read_call, store_pair, own_trap");
#ifdef __aarch64__
__asm__(".text\n"
        "add_one: add_sequence: ldaxr x1, [x0]; tbnz x1, #62, 1f; add x1, x1, #1; stlxr w2, x1, [x0]\n"
        "add_end: cbnz w2, add_sequence; 1: ret\n"
        "read_byte: mov x8, #63; read_call: svc #0; ret\n"
        "store_pair: mov x1, #7; stp x1, x1, [x0]; ret\n"
        "own_trap: brk #0; ret\n");
#else
__asm__(".text\n"
        "add_one: mov (%rdi), %rax; inc %rax; mov $8, %ecx; mov %rax, -8(%rsp); lea -8(%rsp), %rsi\n"
        "add_sequence: rep movsb; add_end: ret\n"
        "read_byte: xor %eax, %eax; read_call: syscall; ret\n"
        "store_pair: pcmpeqd %xmm0, %xmm0; movups %xmm0, (%rdi); ret\n"
        "own_trap: int3; ret\n");
#endif

static pthread_barrier_t gate;

static void *caller(void *times) {
    pthread_barrier_wait(&gate);
    for (long i = 0; i < (long)times; i++) target();
    return NULL;
}

static void crowd(long times) {
    pthread_t threads[32];
    stream_start();
    pthread_barrier_init(&gate, NULL, 32);
    for (int i = 0; i < 32; i++) threads[i] = spawn(caller, times);
    for (int i = 0; i < 32; i++) pthread_join(threads[i], NULL);
    stream_finish();
    CHECK(calls == 32 * times);
}

static void *replace(void *unused) {
    execl("/proc/self/exe", "running", "seven", NULL);
    abort();
}

/* Only the parent's three calls are hits. */
static void family(long unused) {
    target();
    pid_t child = fork();
    if (child == 0) target(), area.words[0] = 1, _exit(0);
    await_success(child);
    target();
    child = vfork();
    if (child == 0) target(), target(), _exit(0);
    await_success(child);
    target();
    pthread_join(spawn(replace, 0), NULL);
}

static void *writer(void *unused) {
    for (int i = 0; i < 32; i++) area.bytes[i] = i + 1;
    store_pair(&area.words[8]);
    return NULL;
}

static void writes(long unused) { pthread_join(spawn(writer, 0), NULL); }

static void sequences(long times) {
    for (long i = 0; i < times; i++) add_one(&counter);
    CHECK(counter == times);
}

static int channel[2];

static void *feeder(void *on_request) {
    if (on_request) report_step();
    for (int i = 0; i < 3; i++) usleep(2000), target();
    CHECK(write(channel[1], "x", 1) == 1);
    return NULL;
}

static void on_signal(int signal, siginfo_t *info, void *context) {
    ADD(traps, 1);
#ifdef __aarch64__
    if (info->si_code == TRAP_BRKPT) ((ucontext_t *)context)->uc_mcontext.pc += 4;
#endif
}

static void blocks(long on_request) {
    char c;
    handle(SIGUSR1, on_signal);
    CHECK(pipe(channel) == 0);
    spawn(feeder, on_request);
    CHECK(read_byte(channel[0], &c, 1) == 1 && c == 'x');
}

static void *crasher(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    target();
    *(volatile int *)8 = 1;
    return NULL;
}

static void signals(long unused) {
    handle(SIGTRAP, on_signal);
    signal(SIGPIPE, SIG_IGN);
    raise(SIGTRAP), raise(SIGPIPE), raise(SIGWINCH), own_trap();
    CHECK(traps == 2);
    handle(SIGSEGV, on_signal); /* in vain, since the fault is blocked */
    pthread_join(spawn(crasher, 0), NULL);
}

static void *last_thread(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    target();
    exit(7);
}

static void outlived(long unused) {
    spawn(last_thread, (long)pthread_self());
    pthread_exit(NULL);
}

static void once(long unused) { target(), area.words[0] = 1; }

int main(int argc, char **argv) {
    if (strcmp(argv[1], "seven") == 0) return target(), 7;
    REPORT_CODE(target), REPORT_CODE(add_sequence), REPORT_CODE(add_end), REPORT_CODE(read_call), REPORT_CODE(on_signal);
    REPORT(calls), REPORT(counter), report("area", &area, 0);
    report_step();
    return play((struct scenario[]){
        {"crowd", crowd}, {"family", family}, {"writes", writes}, {"sequences", sequences}, {"blocks", blocks},
        {"signals", signals}, {"outlived", outlived}, {"once", once},
    }, argv);
}
