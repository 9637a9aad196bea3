// Reports the layout of its own types, one fact a line.
#include "shared.h"

struct Bits {
  char lead;
  unsigned a : 3;
  int b : 13;
  unsigned long long c : 41;
  bool d : 1;
};
struct __attribute__((packed)) Packed {
  char lead : 7;
  unsigned across : 30;
  long tail;
};
struct Left {
  virtual int id() { return 1; }
  int left;
};
struct Right {
  long right;
};
struct Both : Left, Right {
  int both;
};
struct Diamond : virtual Right {
  int diamond;
};
template <class... Ts> struct Pack {
  int count;
};
struct Statics {
  static const int answer = -42;
  static constexpr double half = 0.5;
  static inline thread_local int changing = 7;
};
typedef float Vector __attribute__((vector_size(16)));
struct Shapes {
  short grid[2][3];
  const char *const names[2];
  int (*callback)(char, ...);
  int Right::*data_member;
  int (Left::*method)();
  decltype(nullptr) null;
  Vector vector;
  union {
    int number;
    wchar_t letter;
  };
  Opaque *opaque;
  char none[0];
  long flexible[];
};

namespace {
struct Hidden {
  int value;
};
thread_local Hidden hidden;
}  // namespace
namespace a {
static thread_local int v1;
thread_local int v2;
}  // namespace a
static thread_local int twin;

Bits bits;
Packed packed;
Both both;
Diamond diamond;
Pack<char, long> pack;
Statics statics;
Shapes *shapes;
outer::Point point;
outer::Pool<int, 3> pool;
Color color;
Wide wide;
int &reference = point.x;

__attribute__((noinline)) void keep(const void *p) { asm volatile("" : : "r"(p) : "memory"); }

__attribute__((noinline)) void locals(int n) {
  static thread_local int in_function;
  int on_stack = n;
  if (n) {
    static int in_block;
    keep(&in_block);
  }
  struct Local {
    static int *get() {
      static thread_local int in_local_class;
      return &in_local_class;
    }
  };
  keep([] {
    static thread_local int in_lambda;
    return &in_lambda;
  }());
  keep(Local::get()), keep(&in_function), keep(&on_stack);
}

static void report_bits(const char *variable, const char *field, const void *object, unsigned size) {
  int first = -1, count = 0;
  for (unsigned i = 0; i < 8 * size; i++)
    if (((const unsigned char *)object)[i / 8] >> i % 8 & 1 && !count++) first = i;
  printf("%s.%s bit %d width %d\n", variable, field, first, count);
}

#define SIZE(v) keep(&v), printf(#v " size %d\n", (int)sizeof(v))
#define FIELD(v, f) printf(#v "." #f " offset %d size %d\n", (int)((char *)&(v).f - (char *)&(v)), (int)sizeof((v).f))
#define BITS(v, f) v = {}, v.f = ~v.f, report_bits(#v, #f, &v, sizeof(v))

int main(int argc, char **) {
  static char room[sizeof(Shapes)] __attribute__((aligned(16)));
  shapes = (Shapes *)room;
  SIZE(bits), SIZE(packed), SIZE(both), SIZE(diamond), SIZE(pack), SIZE(statics), SIZE(point), SIZE(pool);
  SIZE(color), SIZE(wide), SIZE(*shapes), keep(&shapes), keep(&reference);
  BITS(bits, a), BITS(bits, b), BITS(bits, c), BITS(packed, lead), BITS(packed, across);
  FIELD(packed, tail), FIELD(both, left), FIELD(both, right), FIELD(both, both), FIELD(point, weight), FIELD(pool, items);
  FIELD(*shapes, grid), FIELD(*shapes, names), FIELD(*shapes, callback), FIELD(*shapes, data_member), FIELD(*shapes, method);
  FIELD(*shapes, null), FIELD(*shapes, vector), FIELD(*shapes, letter), FIELD(*shapes, opaque), FIELD(*shapes, none);
  keep(&hidden), keep(&a::v1), keep(&a::v2), keep(&twin), keep(&Statics::changing), keep(&outer::Pool<int, 3>::used);
  locals(Statics::answer + argc * Statics::half);
  return other(argc) + inline_counter() < 0;
}
