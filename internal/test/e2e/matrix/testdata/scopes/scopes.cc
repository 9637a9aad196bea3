// Thread-locals in the scopes that DWARF and symbols name differently.
#include <coroutine>
#include "own.h"
#include "report.h"

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

Task serve() { BOTH(1); co_return; }
Task serve(int) { BOTH(2); co_return; }
static Task hidden() { BOTH(3); co_return; }
inline Task inlined() { BOTH(4); co_return; }
template <int N> Task generic() { BOTH(N); co_return; }
namespace net { struct Server { Task run() { BOTH(7); co_return; } }; }
Task outer() { [] { BOTH(8); }(); co_return; }

auto at_top = [] { BOTH(10); };
auto also_at_top = [] { BOTH(11); };
namespace net { inline auto in_namespace = [] { BOTH(12); }; }
int initialized = [] { BOTH(13); return 0; }();
template <int N> auto in_template = [] { BOTH(N); };
void defaulted(int = [] { BOTH(16); return 0; }()) {}
struct Holder {
  int member = [] { BOTH(17); return 0; }();
  static inline auto shared = [] { BOTH(18); };
  Holder() { [] { BOTH(19); }(); }
  ~Holder() { BOTH(20); }
  void method() { [this] { BOTH(21); }(); }
  void get() { BOTH(22); }
  void get() const { BOTH(23); }
  void with(int = [] { BOTH(24); return 0; }()) {}
  operator long() { BOTH(25); return 0; }
  void moved() & { BOTH(26); }
  void moved() && { BOTH(27); }
};
template <int N> void templated() { [] { BOTH(N); }(); }
template <int N> struct Box { void method() { [] { BOTH(N); }(); } };
inline void inline_lambdas() { [] { BOTH(34); }(); [] { BOTH(35); }(); }
namespace { struct Private { void get() { BOTH(36); } void get() const { BOTH(37); } }; }

void lambdas() {
  BOTH(40);
  [] { BOTH(41); }();
  [] { BOTH(42); }();
  [](int) mutable { BOTH(43); }(0);
  [] { BOTH(44); [] { BOTH(45); }(); }();
  auto generic = [](auto own) { BOTH(sizeof own + 45); };
  generic('c');
  generic(short(0));
  []<int N>() { BOTH(N); }.operator()<48>();
  []() -> Task { BOTH(49); co_return; }();
  struct Local { static void method() { BOTH(50); } };
  Local::method();
}

void parallel() {
#pragma omp parallel num_threads(1)
  { BOTH(60); }
#pragma omp parallel num_threads(1)
  {
#pragma omp task
    { BOTH(61); }
  }
#pragma omp parallel for num_threads(1)
  for (int i = 0; i < 4; i++) { BOTH(62); }
}

void blocks(bool first) {
  if (first) { SAME(70); }
  else { SAME(71); }
}
extern "C" void plain() { [] { BOTH(72); }(); }

int main(int argc, char **) {
  serve(), serve(0), hidden(), inlined(), generic<5>(), generic<6>(), net::Server().run(), outer();
  at_top(), also_at_top(), net::in_namespace(), in_template<14>(), in_template<15>(), defaulted();
  Holder holder;
  Holder::shared(), holder.method(), holder.get(), static_cast<const Holder &>(holder).get(), holder.with();
  (void)long(holder), holder.moved(), Holder().moved();
  templated<30>(), templated<31>(), Box<32>().method(), Box<33>().method(), inline_lambdas();
  Private one;
  one.get(), static_cast<const Private &>(one).get();
  lambdas(), parallel(), blocks(argc > 1), plain();
  [] { BOTH(80); }();
#pragma omp parallel num_threads(1)
  {
    static thread_local Own<81> in_region = {81};
    REPORT(in_region.id);
    keep(&in_region);
    report_ready();
    for (;;) pause();
  }
}
