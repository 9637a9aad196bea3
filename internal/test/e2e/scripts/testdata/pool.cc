// Each worker has a pool allocator of its own, and reports what is in it.
#include <new>
#include <sys/mman.h>

#include "report.h"

enum { span_size = 4096, span_count = 16 };

struct span {
    unsigned block_size;  // 0 if the span is free
    unsigned uses;
};

struct free_block {
    free_block *next;
};

struct pool {
    char *memory;
    span spans[span_count];
    free_block *free_lists[2];  // of 64 and 128 bytes
    long used;

    void *allocate(unsigned size) {
        free_block *&head = free_lists[size / 128];
        for (int i = 0; !head; i++) {
            if (spans[i].block_size) continue;
            spans[i] = {size, 1};
            for (unsigned at = 0; at < span_size; at += size) head = new (memory + i * span_size + at) free_block{head};
        }
        void *block = head;
        head = head->next;
        used += size;
        return block;
    }
    void release(void *block, unsigned size) {
        free_lists[size / 128] = new (block) free_block{free_lists[size / 128]};
        used -= size;
    }
};

struct named {
    virtual ~named() {}
    long id = 0;
};
struct closable {
    virtual void close() {}
};
struct reader : named, closable {
    char query[24] = "select * from pools";
};
template <class T> struct writer : named {
    T buffer[8];
    reader *source;
};

thread_local pool local_pool;
thread_local long shard;
thread_local closable *current;
thread_local named *nothing;

__attribute__((noinline)) long marker(long n) { return n + __LINE__; }

static void work(long n) {
    shard = n;
    local_pool.memory = (char *)mmap(0, span_size * span_count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    reader *readers[300];
    for (int i = 0; i < 100 * n; i++) (readers[i] = new (local_pool.allocate(64)) reader)->id = i;
    writer<unsigned long> *last;
    for (int i = 0; i < 7 * n; i++) (last = new (local_pool.allocate(128)) writer<unsigned long>)->source = nullptr;
    // A freed block keeps its second vtable pointer, and its text.
    for (int i = 0; i < 10 * n; i++) local_pool.release(readers[3 * i], 64);
    current = last->source = readers[1];
    report("readers", readers[1], 90 * n);
    report("writers", &last->source, 7 * n);
    report("freed", readers[3], 0);
    report("used", local_pool.memory, local_pool.used);
    report("marker", (void *)marker, marker(0));
}

int main() {
    report_spawn("shard-1", work, 1);
    report_spawn("shard-2", work, 2);
    report_done();
}
