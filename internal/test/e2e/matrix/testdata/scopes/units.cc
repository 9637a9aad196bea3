#include "own.h"

#define USE(unit) \
  int count##unit(int), *give##unit(void), *peek##unit(void), advance##unit(int), hide##unit(int), index##unit(int); \
  void pass##unit(), help##unit(int), store##unit(int **), clone##unit(int); \
  sum += count##unit(n) + advance##unit(n) + hide##unit(n) + index##unit(n) + ++*give##unit() + ++*peek##unit(); \
  pass##unit(), help##unit(n), store##unit(&pointer), clone##unit(n), keep(&pointer)

int main(int n, char **) {
  int sum = 0, *pointer;
  for (int i = 0; i < n; i++) {
    USE(100);
    USE(200);
    USE(300);
  }
  return sum;
}
