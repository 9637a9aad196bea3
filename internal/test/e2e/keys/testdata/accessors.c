#include <pthread.h>
#include <stdbool.h>

struct pair { long first, second; };

__thread long counter;
__thread const char *label;
static __thread int depth;
static __thread short small;
static __thread bool busy;
static __thread double load;
static __thread float share;
static __thread struct pair both;
static pthread_key_t key;
long calls;

void fill(long n) {
    if (n == 0) pthread_key_create(&key, 0);
    pthread_setspecific(key, (void *)(0x700 + n));
    counter = 100 + n, label = n ? "worker" : "main", depth = -5 - n, small = -2 - n, busy = n, load = n + 0.5, share = n + 0.25f;
    both.first = n, both.second = 40 + n;
}

long get_counter(void) { return counter; }
long *counter_address(void) { return &counter; }
const char *get_label(void) { return label; }
int get_depth(void) { return depth; }
long get_small(void) { return small; }
bool is_busy(void) { return busy; }
double get_load(void) { return load; }
float get_share(void) { return share; }
long get_second(void) { return both.second; }
void *get_keyed(void) { return pthread_getspecific(key); }
long through_another(void) { return *counter_address(); }

/* The program never calls these, so the loader has not bound the call in the first. */
long never_called(void) { return get_second(); }
long increments(void) { return ++counter; }
long counts_calls(void) { calls++; return counter; }
long doubles(void) { return 2 * counter; }
long adds_one(void) { return counter + 1; }
long global(void) { return calls; }
long constant(void) { return 7; }
long with_argument(long n) { return n ? counter : depth; }
char dereferences(void) { return *label; }
struct pair two_words(void) { return both; }
long spins(void) { for (;;) {} }
