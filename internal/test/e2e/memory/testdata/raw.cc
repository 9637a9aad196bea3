// Objects on the heap of any malloc. It needs no C++ library, so that it builds for musl too.
#include "report.h"

struct item {
    virtual long get() { return value; }
    long value = 1;
    item* next = nullptr;
};

void* operator new(size_t, void* place) { return place; }

item* first;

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
