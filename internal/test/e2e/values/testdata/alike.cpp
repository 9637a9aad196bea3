// Values that differ, but that a careless text would show alike. Each thread holds another one.
#include <atomic>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "report.h"

struct Idle {};
struct Closed {};
struct Shape { virtual ~Shape() {} };
struct Circle : Shape { int radius = 1; } circle;
struct Sphere : Shape { int radius = 1; } sphere;
struct Ball : Shape { int radius = 1; } ball;
struct Holder { Shape &shape; };
struct stats { int n = 101; };
struct Derived : stats { int n = 102, stats = 103; } derived;
std::map<std::string, int> names{{"\xff", 104}, {"\\xff", 105}};

thread_local std::optional<std::optional<std::optional<int>>> nested;
thread_local std::variant<int, long, int> number;
thread_local std::variant<Idle, Closed, std::optional<Idle>> state;
thread_local std::variant<int, std::string, bool> plain;
thread_local std::u16string surrogate;
thread_local Shape *shape;
thread_local Holder *holder;
thread_local char marks[4];
thread_local double ratio;
thread_local std::optional<int> limit;

static void work(long n) {
    shape = n == 0 ? &circle : n == 1 ? (Shape *)&sphere : &ball;
    holder = new Holder{*shape};
    marks[2] = 70 + n;
    surrogate = {char16_t(0xd800 + n)};
    ratio = n == 0 ? 5 : n == 1 ? INFINITY : -INFINITY;
    if (n == 0) number.emplace<0>(1), state = Idle{}, plain = 1, limit = 9;
    if (n == 1) number.emplace<1>(1), state = Closed{}, plain = std::string("1"), nested.emplace();
    if (n == 2) number.emplace<2>(1), state.emplace<2>(Idle{}), plain = true, nested.emplace().emplace(), limit = 10;
    report("n", 0, n);
}

int main() {
    work(0);
    report_spawn("second", work, 1);
    report_spawn("third", work, 2);
    report_done();
}
