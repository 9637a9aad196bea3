__thread long plugin_hits = 5;
volatile int constructed;

__attribute__((constructor)) static void construct(void) { constructed = 1; }

long in_library(long n) {
    plugin_hits += n; // in library
    return plugin_hits;
}
