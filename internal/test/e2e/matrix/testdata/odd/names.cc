// Thread-locals whose names are hard to spell, and types that share a name.
#include "report.h"

struct { int a; } nameless;
struct { long b; } also_nameless;
enum { unnamed_enumerator } unnamed_enum;
auto lambda = [] {};
namespace { struct Hidden {}; }
template <class T> struct Box { static inline thread_local int held; };
template <auto V> struct Tag { static inline thread_local int held; };
struct Operators {
  int *operator<(int) { static thread_local int held; return &held; }
  int *operator>>(int) { static thread_local int held; return &held; }
  int *operator()() { static thread_local int held; return &held; }
  operator long *() { static thread_local long held; return &held; }
};
thread_local int é, with$dollar;
int target;
struct Pair { int a; long b; };
thread_local auto [bound, also_bound] = Pair{1, 2};
static thread_local union { float in_union = 1.5; int also_in_union; };

struct node { char bytes[8]; } global_node;
namespace net {
struct node { char bytes[16]; } own_node;
extern "C" void in_c();
void in_namespace() { in_c(); }
}
void in_second_block(bool first) {
  if (first) {
    static thread_local int twice = 1;
    target = twice;
  } else {
    static thread_local int twice = 2;
    target = twice;
    net::in_namespace();
  }
}
void with_local_type() {
  struct node { char bytes[32]; } local = {};
  in_second_block(false);
}

int main() {
  struct Local {};
  Operators operators;
  int next = bound + in_union;
  for (int *held : (int *[]){
           &Box<decltype(nameless)>::held, &Box<decltype(also_nameless)>::held, &Box<decltype(unnamed_enum)>::held,
           &Box<decltype(lambda)>::held, &Box<Hidden>::held, &Box<Local>::held, &Box<Box<decltype(nameless)> *>::held,
           &Box<int (*)(char)>::held, &Box<int[3]>::held, &Box<int Operators::*>::held, &Box<decltype(nullptr)>::held,
           &Tag<-1>::held, &Tag<'\''>::held, &Tag<'>'>::held, &Tag<true>::held, &Tag<&target>::held, &Tag<unnamed_enumerator>::held,
           operators < 0, operators >> 0, operators(), (int *)(long *)operators, &é, &with$dollar}) {
    *held = ++next;
    report("held", held, next);
  }
  with_local_type();
}
