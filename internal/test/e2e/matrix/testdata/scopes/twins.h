// Several units include this. Link-time optimization then mixes their statics.
#include "own.h"

#define STATIC(name, n) static thread_local Own<UNIT + n> name = {UNIT + n}
#define EXPORT(name) JOIN_VALUES(name, UNIT)
#define JOIN_VALUES(a, b) JOIN(a, b)

STATIC(counted, 1);
int EXPORT(count)(int n) { return counted.id += n; }

STATIC(passed, 2);
void EXPORT(pass)() { keep(&passed); }

STATIC(returned, 3);
__attribute__((noinline)) int *EXPORT(give)() { return &returned.id; }

STATIC(inlined, 4);
int *EXPORT(peek)() { return &inlined.id; }

STATIC(helped, 5);
void EXPORT(help)(int n) { add(&helped.id, n); }

STATIC(stored, 6);
void EXPORT(store)(int **to) { *to = &stored.id; }

static int next(int n) { STATIC(local, 7); return local.id += n; }
int EXPORT(advance)(int n) { return next(n); }

namespace { STATIC(hidden, 8); }
int EXPORT(hide)(int n) { return hidden.id += n; }

static thread_local Own<UNIT + 9> table[8] = {{UNIT + 9}};
int EXPORT(index)(int n) { return ++table[n].id; }

STATIC(cloned, 10);
void EXPORT(clone)(int n) { add_slowly(&cloned.id, n); }
