#include "shared.h"

struct Opaque {
  char bytes[24];
} opaque;

namespace {
struct Hidden {
  char other[4];
};
thread_local Hidden hidden;
}  // namespace

static thread_local int twin;
outer::Point other_point;
outer::Pool<int, 3> other_pool;
outer::Pool<outer::Point, 2> point_pool;
Color other_color = blue;
Wide other_wide = Wide::top;

__attribute__((noinline)) int discarded(int n) { return printf("%d", n) * n; }

__attribute__((noinline)) int other(int seed) {
  int total = seed;
  for (int i = 0; i < seed; i++) total += printf("%.0s", hidden.other) + inline_counter();
  printf("%.0s", (char *)&twin);
  return total + outer::Pool<int, 3>::used;
}
