// Fills the main arena with 1 GB of objects, in no regular order. It prints the truth about them as JSON, and traps.
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

struct object {
    virtual ~object() = default;
    object *previous = nullptr;
    const char *entry = nullptr;
};
struct timer : object { long due[2] = {1, 2}; };
struct reader : object { char key[48] = "user:1234"; };
struct session : object { double scores[10] = {0.5, 0.25, 4}; };
struct buffer : object { char data[160] = "GET /index.html HTTP/1.1"; };

enum { live = 10'000'000, table_size = 4096 };
char *table;
object *doomed[live / 20];

int main() {
    setvbuf(stdout, nullptr, _IONBF, 0);
    table = (char *)malloc(table_size);
    long counts[4] = {};
    uint64_t random = 1;
    object *previous = nullptr;
    printf("truth {\"holders\":[");
    for (long i = 0; i < live; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        int kind = random >> 62;
        object *made = kind == 0 ? (object *)new timer : kind == 1 ? (object *)new reader : kind == 2 ? (object *)new session : new buffer;
        made->previous = previous;
        previous = made;
        counts[kind]++;
        if (i % 20 == 0) doomed[i / 20] = new buffer;
        if (i % 100'000 == 0) {
            made->entry = table + 8 + i / 100'000 * 8;
            printf("%s%lu", i ? "," : "", (uintptr_t)&made->entry);
        }
    }
    for (object *o : doomed) delete o;
    struct mallinfo2 heap = mallinfo2();
    printf("],\"counts\":{\"timer\":%ld,\"reader\":%ld,\"session\":%ld,\"buffer\":%ld},", counts[0], counts[1], counts[2], counts[3]);
    printf("\"low\":%lu,\"high\":%lu,", (uintptr_t)table + 8, (uintptr_t)table + table_size - 64);
    printf("\"start\":%lu,\"end\":%lu}\n", (uintptr_t)sbrk(0) - heap.arena, (uintptr_t)sbrk(0));
    raise(SIGTRAP);
}
