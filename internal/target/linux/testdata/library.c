/* A library whose thread-local is called NAME. PAD bytes more keep it out of the static surplus. */
#include "report.h"

#ifndef PAD
#define PAD 1
#endif
#ifndef ALIGN
#define ALIGN 8
#endif
#define TEXT(name) #name
#define NAMED(name) TEXT(name)
#define JOIN(a, b) a##b
#define USER(name) JOIN(use_, name)

__thread long NAME __attribute__((aligned(ALIGN))) = -1;
__attribute__((used)) static __thread char pad[PAD];

void USER(NAME)(long value) {
    NAME = value;
    report(NAMED(NAME), &NAME, NAME);
}
