#include "report.h"

long config[4];
__thread const char *state = "idle\033[2J", *name = "worker", *brief = "a";
__thread void *owner = config, *heap;
__thread long count = 123456, blob[3];

int main(void) {
    heap = calloc(1, 1 << 20);
    report("name", &name, (long)name);
    report("owner", &owner, (long)owner);
    report("heap", &heap, (long)heap);
    report("state", &state, (long)state);
    report("brief", &brief, (long)brief);
    report_done();
}
