// Each thread-local has a type of its own, Own<N>, and starts as N. So its value tells whether its type is right.
template <int N> struct Own { int id; };
__attribute__((noinline)) inline void keep(void *address) { asm volatile("" : : "r"(address) : "memory"); }

#define DECLARE(name, n) static thread_local Own<n> name = {n}; name.id++; keep(&name)
#define JOIN(a, b) a##b
#define NUMBERED(n) JOIN(v, n)
// NAMED has a name that no other has, and SAME one that many have.
#define NAMED(n) DECLARE(NUMBERED(__LINE__), n)
#define SAME(n) DECLARE(same, n)
#define BOTH(n) NAMED(n); SAME(1000 + n)

inline void add(int *to, int n) { *to += n; }
__attribute__((noinline)) inline void add_slowly(int *to, int n) { *to += n; }
