#include <list>
#include <map>
#include <memory>
#include <vector>

struct Base { int id = 1; virtual ~Base() {} };
struct Derived : Base { int id = 2, extra = 3; };

namespace app {
thread_local std::vector<int> squares;
thread_local std::list<int> chain;
thread_local std::multimap<int, int> ages;
thread_local std::unique_ptr<Base> shape;
thread_local std::vector<int> untouched;
}
thread_local int depth = 9;

static void done(int depth) { asm volatile(""); }

int main() {
    for (int i = 0; i < 2500; i++) app::squares.push_back(i * i), app::chain.push_back(i);
    app::ages = {{1, 10}, {1, 11}, {2, 20}};
    app::shape.reset(new Derived);
    done(depth - 5);
}
