/* Each macro changes one kind of content, and no size or address. */
#include "report.h"
#include <string.h>
#include <sys/mman.h>

#ifndef IMAGE
#define IMAGE 1
#endif
#ifndef TABLE
#define TABLE first, second
#endif
#ifndef TEXT
#define TEXT "one"
#endif
#ifndef CODE
#define CODE 1001
#endif

static int first(void) { return CODE; }
static int second(void) { return 2002; }
static int third(void) { return 3003; }

__thread long own = IMAGE;
__thread const char *relocated = TEXT;
__thread int (*imported)(const char *) = puts;
int (*const table[])(void) = {TABLE, third};

/* Overwrites a function that is never called, as a hot patch does. */
static void patch(void) {
    char *code = (char *)third, *page = (char *)((long)code & -getpagesize());
    if (mprotect(page, code + 4 - page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) abort();
    memset(code, 0x1f, 4);
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "patch")) patch();
    REPORT(own);
    report_done();
}
