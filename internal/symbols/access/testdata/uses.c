/* Each function touches the variables that its name ends with, and no others. */
#include <stdlib.h>

__thread long exported = 1;
extern __thread int imported;
static __thread int first, second, third;
static __thread double real;
static __thread char small;
static __thread struct { long head, tail; } record;
static __thread int table[1500];
static __thread int beyond;
__attribute__((noinline)) void sink(void *p) { __asm__ volatile("" : : "r"(p) : "memory"); }

long read_exported(void) { return exported; }
int read_imported(void) { return imported; }
int bump_first(void) { return ++first; }
int bump_second(void) { return ++second; }
int bump_beyond(void) { return ++beyond; }
int bump_first_third(void) { return ++first + ++third; }
double scale_real(double by) { return real *= by; }
char flip_small(void) { return small ^= 1; }
long bump_record(void) { return ++record.tail; }
int bump_table(long i) { return ++table[i]; }
int *address_third(void) { return &third; }
void pass_second(void) { sink(&second); }
void nothing(int *p) { *p += 100; sink(p); }

int loop_second_third(int n) {
    if (++second > 100) abort();
    for (int i = 0; i < n; i++) {
        sink(NULL);
        third += i;
    }
    return third;
}

int main(void) { return 0; }
