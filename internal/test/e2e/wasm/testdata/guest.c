// A guest without a C library. Each thread stores values of its own, and reports them to host.mjs.
#define IMPORT(name) __attribute__((import_module("env"), import_name(name)))
#define EXPORT(name) __attribute__((export_name(name)))

IMPORT("report") void report(const char *name, const void *address, int value);
IMPORT("nap") void nap(void);
#define REPORT(variable) report(#variable, &(variable), (variable))

struct point { short x; const char *label; int y; };

_Thread_local int counter = 7;
_Thread_local struct point where = {1, 0, 2};
static _Thread_local volatile int zeroed;
_Thread_local int discarded = 5;
int total = 40;
int discarded_too = 6;

// Imitates the start of wasi-libc's record of a thread, and its ring.
struct pthread {
    struct pthread *self, *prev, *next;
    unsigned sysinfo, canary;
    int tid;
    void *volatile robust_head; // points at itself, as a record does
};
#ifdef RECORD
_Thread_local struct pthread RECORD;
#else
_Thread_local struct pthread __wasilibc_pthread_self;
#define RECORD __wasilibc_pthread_self
#endif
static struct pthread *volatile first;
static volatile int linked;

static void join_ring(int n) {
    struct pthread *self = &RECORD;
    self->self = self->prev = self->next = self;
    self->robust_head = (void *)&self->robust_head;
    self->tid = n ? n : 0x3fffffff;
    if (linked++ == 0) first = self;
    self->next = first;
    self->prev = first->prev;
    self->prev->next = self;
    first->prev = self;
}

#ifdef PLAIN
void plain_work(int n);
#else
#define plain_work(n)
#endif

EXPORT("work") void work(int n) {
    static _Thread_local int calls;
    counter += 100 * (n + 1);
    where = (struct point){10 + n, "here", -20 - n};
    zeroed = n * n + 1;
    calls += n + 3;
    total = 42;
    join_ring(n);
    REPORT(counter);
    REPORT(where.y);
    report("zeroed", (const void *)&zeroed, zeroed);
    report("work::calls", &calls, calls);
    REPORT(total);
    plain_work(n);
}

// The ways to stay in the module: in the host's code, blocked, or spinning. Each counts its rounds.
static inline __attribute__((always_inline)) void rest(void) { nap(); }
__attribute__((noinline)) static void rest_forever(volatile int *rounds) {
    for (;; ++*rounds) rest();
}
EXPORT("doze") void doze(volatile int *rounds) {
    rest_forever(rounds);
}

#ifdef __wasm_atomics__
EXPORT("block") void block(volatile int *rounds) {
    static int never;
    volatile long long nanoseconds = 20 * 1000 * 1000; // Node 20 waits forever on a constant
    for (;; ++*rounds) __builtin_wasm_memory_atomic_wait32(&never, 0, nanoseconds);
}
#endif

EXPORT("spin") void spin(volatile int *rounds) {
    for (;;) ++*rounds;
}
