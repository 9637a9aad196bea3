// The shapes of Seastar's allocator, behind operator new. Spans are cut one after the other and never merge.
#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace seastar::memory {

constexpr size_t page_size = 4096, pages_per_shard = 2048, shard_size = page_size * pages_per_shard;

struct free_object { free_object* next; };
struct small_pool {
    free_object* _free;
    unsigned _object_size;
};
struct small_pool_array { struct { small_pool a[6]; } _u; };

struct page {
    bool free;
    uint8_t offset_in_span;
    uint16_t nr_small_alloc;
    uint32_t span_size;
    uint64_t link;
    small_pool* pool;
    free_object* freelist;
#ifndef OLDER
    void* alloc_site;  // as in a build with the heap profiler
#endif
};

struct cpu_pages {
    small_pool_array small_pools;
    char* memory;
    page* pages;
    uint32_t nr_pages, nr_free_pages;
    std::atomic<free_object*> xcpu_freelist;
    small_pool_array sampled_small_pools;
};
static thread_local cpu_pages cpu_mem;

static char* base;
static cpu_pages* shards[2];
static std::atomic<long> live[2];

static void push(free_object*& list, void* block) { list = new (block) free_object{list}; }

static page* cut_span(size_t count) {
    if (count >= cpu_mem.nr_free_pages) abort();
    page* span = cpu_mem.pages + cpu_mem.nr_pages - cpu_mem.nr_free_pages;
    cpu_mem.nr_free_pages -= count;
    span[count] = {.free = true, .span_size = cpu_mem.nr_free_pages};
    *span = {.span_size = uint32_t(count)};
    return span;
}

static char* start_of(page* span) { return cpu_mem.memory + (span - cpu_mem.pages) * page_size; }

// Shard 0 keeps its first page table, which is in no span. Shard 1 has it in a span, as after growing.
void start(unsigned shard) {
    const unsigned table_pages = 32;
    if (!base) base = static_cast<char*>(mmap(nullptr, 2 * shard_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    shards[shard] = &cpu_mem;
    cpu_mem.memory = base + shard * shard_size;
    cpu_mem.pages = reinterpret_cast<page*>(cpu_mem.memory + shard * page_size);
    cpu_mem.nr_pages = pages_per_shard;
    cpu_mem.nr_free_pages = pages_per_shard - (shard ? 1 : table_pages);
    if (shard) cut_span(table_pages);
    unsigned sizes[] = {16, 48, 96, 320, 2048, 4 * page_size};
    for (int i = 0; i < 6; i++) cpu_mem.small_pools._u.a[i]._object_size = cpu_mem.sampled_small_pools._u.a[i]._object_size = sizes[i];
}

long live_bytes(unsigned shard) { return live[shard]; }

static void* allocate(size_t size) {
    auto& counter = live[(cpu_mem.memory - base) / shard_size];
    for (small_pool& pool : cpu_mem.small_pools._u.a) {
        if (size > pool._object_size) continue;
        if (!pool._free) {
            page* span = cut_span(4);
            for (uint8_t i = 0; i < 4; i++) span[i].pool = &pool, span[i].offset_in_span = i;
            for (size_t i = 0; i < 4 * page_size / pool._object_size; i++) push(pool._free, start_of(span) + i * pool._object_size);
        }
        counter += pool._object_size;
        free_object* block = pool._free;
        pool._free = block->next;
        return block;
    }
    page* span = cut_span((size + page_size - 1) / page_size);
    counter += span->span_size * page_size;
    return start_of(span);
}

// A small block goes to its pool's list and its span's in turn, unless it is another shard's.
static void release(char* block) {
    static thread_local bool to_span;
    size_t shard = (block - base) / shard_size;
    cpu_pages& owner = *shards[shard];
    page* span = &owner.pages[(block - owner.memory) / page_size];
    span -= span->offset_in_span;
    live[shard] -= span->pool ? span->pool->_object_size : span->span_size * page_size;
    if (&owner != &cpu_mem) owner.xcpu_freelist = new (block) free_object{owner.xcpu_freelist};
    else if (!span->pool) span->free = true;
    else push((to_span = !to_span) ? span->freelist : span->pool->_free, block);
}

}  // namespace seastar::memory

using namespace seastar::memory;

void* operator new(size_t size) { return cpu_mem.memory ? allocate(size) : malloc(size); }
void operator delete(void* block) noexcept {
    if (base && block >= base && block < base + 2 * shard_size) release(static_cast<char*>(block));
    else free(block);
}
void operator delete(void* block, size_t) noexcept { operator delete(block); }
