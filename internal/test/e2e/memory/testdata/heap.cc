// A heap with known contents. Each worker fills an arena of its own, frees some of it, and reports
// addresses as "live", "freed" and so on, with the usable size as the value.
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include <memory>
#include <vector>

#include "report.h"

namespace db {
struct base {
    virtual ~base() {}
    long id = 0;
};
struct reader : base {
    void* peer = nullptr;
    char buffer[56] = {};
};
struct writer : base {
    char buffer[2000] = {};
};
struct sink {
    virtual void flush() {}
    long pending = 0;
};
struct both : base, sink {};
struct shared : base {};
struct element : base {};
struct gone : base {
    char buffer[200] = {};
};
}  // namespace db

constexpr int workers = 2, readers = 3000, writers = 50;
__thread db::reader* active;
db::reader* global_holder;
void* volatile kept;
const char* constant = "a constant in the program";

template <typename T>
static T* keep(T* block) {
    kept = block;
    return block;
}

static void block(const char* name, void* address) { report(name, address, malloc_usable_size(address)); }

__attribute__((noinline)) static void serve(long n) {
    db::reader* volatile held[2] = {nullptr, active};
    report("on_stack", &held[1], n);
    report_park();
}

static void work(long n) {
    static __thread db::reader* all[readers];
    for (auto& reader : all) reader = new db::reader;
    for (int i = 0; i < writers; i++) keep(new db::writer);
    keep(new db::both);
    keep(new std::shared_ptr<db::shared>(std::make_shared<db::shared>()));
    keep(new std::vector<db::element>(10));
    active = all[0];
    all[3]->peer = active;
    all[6]->peer = active->buffer + 8;
    all[1]->peer = active;
    snprintf(all[9]->buffer, sizeof all[9]->buffer, "request %ld of %d", n, workers);
    block("live", active);
    report("holder", &all[3]->peer, 0);
    report("inner_holder", &all[6]->peer, 0);
    report("freed_holder", &all[1]->peer, 0);
    report("text", all[9]->buffer, 0);
    report("active", &active, 0);
    db::writer* large = keep(new db::writer);
    keep(malloc(3000));

    // Memory that is used again still holds the vtable pointers of its former objects.
    db::gone* former[40];
    for (auto& object : former) object = keep(new db::gone);
    keep(malloc(3000));
    for (auto object : former) free(object);
    keep(malloc(6000));

    // The first go to the thread's cache, and the rest to a fast bin.
    block("freed", all[1]);
    block("freed", all[readers - 2]);
    block("freed", large);
    for (int i = 1; i < readers; i += 3) free(all[i]);
    free(large);
    memset(all, 0, sizeof all);
    serve(n);
}

int main() {
    for (long n = 1; n <= workers; n++) report_spawn("worker", work, n);
    global_holder = new db::reader;
    report("global_holder", &global_holder, 0);
    block("live", global_holder);
    block("mapped", keep(malloc(1 << 20)));
    block("mapped", keep(aligned_alloc(4096, 3 << 20)));
    report("constant", constant, 0);
    report("anonymous", mmap(nullptr, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0);
#ifdef __GLIBC__
    struct mallinfo2 info = mallinfo2();
    report("in_use", nullptr, info.uordblks);
    report("unused", nullptr, info.fordblks);
    report("mmapped", nullptr, info.hblkhd);
#endif
    // Each line is an address and a word to write there.
    report_ready();
    for (char line[64]; report_read(line, sizeof line); report_ready()) {
        unsigned long address, word;
        if (sscanf(line, "%lx %lx", &address, &word) == 2) *(volatile unsigned long*)address = word;
    }
    report_park();
}
