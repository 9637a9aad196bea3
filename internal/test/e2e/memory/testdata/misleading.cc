// Data that looks like malloc's records, and damage that looks like none.
#include <string.h>

#include <vector>

#include "report.h"

struct member {
    virtual void run() {}
};
struct element {
    virtual void run() {}
    long unused[2] = {}, id = 0;
};
// 33 is the header of a chunk of 32 bytes, and 64 is nearly that of a larger one.
struct outer {
    virtual void run() {}
    long header = 33;
    member inner;
    long next[4] = {33, 33, 33, 33};
};
struct plain {
    long used = 0, capacity = 64;
    member inner;
    long next[8] = {64, 64, 64, 64, 64, 64, 64, 64};
};

void* volatile kept;

static void overflow(long) {
    long* volatile block = (long*)malloc(24);
    for (int i = 0; i < 10; i++) kept = malloc(24);
    block[3] = 16 | 1;  // the size of a fencepost
    report_park();
}

int main() {
    kept = new outer;
    kept = new plain;
    auto elements = new std::vector<element>(3000);
    long id = 0;
    for (auto& e : *elements) e.id = id++;
    report_spawn("overflow", overflow, 0);

    void* volatile blocks[4];
    for (auto& block : blocks) block = memset(malloc(300), 1, 300);
    report("lost", blocks[0], 0);
    report("live", blocks[3], 0);
    for (int i = 0; i < 3; i++) free(blocks[i]);
    *(volatile long*)blocks[1] = 0;  // cuts the list of the thread's cache short
    report_ready();
    report_park();
}
