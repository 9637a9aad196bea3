// Objects on the heap of any malloc. It needs no C++ library, so that it builds for musl too.
#include "report.h"

struct item {
    virtual long get() { return value; }
    long value = 1;
    item* next = nullptr;
};

void* operator new(size_t, void* place) { return place; }

item* first;

#ifdef IN_GAP
// The kernel may put any mapping between a module's segments, where those are aligned to more than a page.
#include <sys/mman.h>
static void* from_gap(size_t size) {
    static char* next;
    if (!next) {
        next = (char*)(((unsigned long)&first - 0x100000) & -0x10000);
        if (mmap(next, 0x10000, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != next) abort();
    }
    return (next += size) - size;
}
#define malloc from_gap
#endif

int main() {
    for (int i = 0; i < 500; i++) {
        item* made = new (malloc(sizeof(item))) item;
        made->next = first;
        first = made;
    }
    report("last", first, 0);
    report("holder", &first->next, (long)first->next);
    report_done();
}
