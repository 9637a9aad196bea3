// Types and variables that both units describe. No standard header is used, to keep builds quick.
extern "C" int printf(const char *, ...);

namespace outer {
inline namespace v2 {
struct Point {
  int x, y;
  long weight;
};
}  // namespace v2
template <class T, int N> struct Pool {
  typedef T value_type;
  static thread_local int used;
  static const int capacity = N;
  value_type items[N];
};
template <class T, int N> thread_local int Pool<T, N>::used;
}  // namespace outer

enum Color { red, green = 200, blue = -70000 };
enum class Wide : unsigned { top = 0xffffffffu };
struct Opaque;

inline int inline_counter() {
  static thread_local int in_inline;
  return ++in_inline;
}

int other(int);
