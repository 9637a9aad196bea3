// A program whose heap, and one thread's stack and TLS, are reached only through tagged pointers.
// Where the processor has memory tagging, the heap holds the tags too. They go unchecked, since qemu 7.2 faults on valid ones.
#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frames.h"

template <class T> static T *with_tag(T *p, unsigned long tag) { return (T *)((unsigned long)p | tag << 56); }

constexpr size_t granule = 16, heap_size = 1 << 20;
static bool has_mte;

extern "C" void *aligned_alloc(size_t alignment, size_t size) noexcept {
    static char *next;
    static unsigned long count;
    if (!next) {
        has_mte = getauxval(AT_HWCAP2) & HWCAP2_MTE;
        if (prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0) != 0) abort();
        next = (char *)mmap(0, heap_size, PROT_READ | PROT_WRITE | (has_mte ? PROT_MTE : 0), MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    size = (size + granule) & -granule;
    next += -(unsigned long)next & (alignment - 1);
    char *block = with_tag(next, 1 + count++ % 15);
    next += size;
    for (size_t i = 0; has_mte && i < size; i += granule) asm volatile("stg %0, [%0]" : : "r"(block + i) : "memory");
    return block;
}

extern "C" void *malloc(size_t size) noexcept { return aligned_alloc(granule, size); }
extern "C" void *calloc(size_t n, size_t size) noexcept { return aligned_alloc(granule, n * size); }
extern "C" void *realloc(void *old, size_t size) noexcept { return old ? memcpy(malloc(size), old, size) : malloc(size); }
extern "C" void free(void *) noexcept {}

// The C library's uses an instruction for which qemu-user 7.2 does not ignore tags.
extern "C" void *memset(void *to, int byte, size_t size) noexcept {
    while (size > 0) ((volatile char *)to)[--size] = byte;
    return to;
}

struct Shape { virtual ~Shape() {} };
struct Square : Shape { int side = 4; };

struct Holder {
    std::list<int> list{1, 2, 3}, empty;
    std::map<int, int> map{{1, 10}, {2, 20}};
    std::vector<int> vector{4, 5};
    std::string small = "short", large = "too long to be kept inside";
};

int number = 4242;
Holder holder;
thread_local long hits;

// The holder's own links to itself have no tag, and the one on the heap is also reached without its tag.
int *to_number = with_tag(&number, 0xaa);
Holder *to_holder = with_tag(&holder, 0x2a), *on_heap, *bare;
char letters[] = "some text", *text = with_tag(letters, 0x2a);
const char *constant = with_tag("only in the file", 0x2a);
void (*function)() = with_tag(rest, 0x2a);
Shape *shape;
long *to_hits;
static void (*in_plugin)(long);

OPAQUE static void inner(long n) {
    long local = n + 1;
    KEEP(&local);
    FRAME("inner"); rest();
    KEEP(&local);
}

static void *work(void *) {
    hits = 7;
    to_hits = with_tag(&hits, 0x40);
    REPORT(hits);
    if (in_plugin) in_plugin(8);
    FRAME("work"); inner(8);
    return nullptr;
}

// Unlike a processor, qemu misses a watched write whose address has a tag.
OPAQUE static void writes() { number = 1; }

int main(int argc, char **argv) {
    on_heap = new Holder;
    bare = (Holder *)((unsigned long)on_heap << 8 >> 8);
    shape = new Square;
    *(char **)shape = with_tag(*(char **)shape, 0x2a); // its vtable pointer
    report("*to_number", to_number, *to_number);
    report("on_heap->vector[1]", &on_heap->vector[1], on_heap->vector[1]);
    std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "write") return writes(), 0;
#ifdef PLUGIN
    in_plugin = (void (*)(long))dlsym(dlopen(argv[1], RTLD_NOW), "in_plugin");
#endif

    alignas(1 << 16) static char stack[1 << 18];
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, with_tag(stack, 0x2a), sizeof stack);
    if (pthread_create(&thread, &attributes, work, nullptr) != 0) abort();
    report_await_parked(1);
    if (mode == "abort") abort();
    report_done();
}
