// Types that hide the type of their contents, paths, and counts of owners.
#include <any>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "expect.h"

struct Point { int x, y; };
struct Large { long a, b, c, d, e; };
struct Adder { int step; int operator()(int n) const { return n + step; } };
// It is small, but libstdc++ keeps it on the heap.
struct Copied {
    long step;
    explicit Copied(long step) : step(step) {}
    Copied(const Copied &other) noexcept : step(other.step) {}
    int operator()(int n) const { return n - step; }
};
int twice(int n) { return 2 * n; }

std::any nothing, number = 5, point = Point{1, 2}, large = Large{1, 2, 3, 4, 5}, text = std::string("hi");
std::function<int(int)> unset, plain = twice, adder = Adder{3}, copied = Copied(4), small_lambda, large_lambda;
std::filesystem::path path = "/var/log/server/today.log", no_path;
std::shared_ptr<Point> no_owner, owner = std::make_shared<Point>(), second = owner, *to_owner = &owner;
std::weak_ptr<Point> weak = owner, expired = std::make_shared<Point>();

int main(int argc, char **) {
    int id = 6 + argc;
    Large wide{5, 4, 3, 2, argc};
    small_lambda = [id](int n) { return n + id; };
    large_lambda = [wide](int n) { return n + int(wide.a); };
    expect("nothing", "null");
    expect("nothing.has_value()", "false");
    expect("number.has_value()", "true");
    expect("number + 1", "6");
    expect("point", "{`x`:1,`y`:2}");
    expect("large.e", "5");
    expect("text", "`hi`");
    expect("unset", "null");
    expect("plain", "`%p`", twice);
    expect("adder", "{`step`:3}");
    expect("copied", "{`step`:4}");
    expect("small_lambda", "{`id`:7}");
    expect("large_lambda.wide.b", "4");
    expect("path", "`%s`", path.c_str());
    expect("no_path", "``");
    expect("path == \"/var/log/server/today.log\"", "true");
    SAME(no_owner.use_count());
    SAME(owner.use_count());
    SAME(to_owner->use_count());
    SAME(weak.use_count());
    SAME(expired.use_count());
    expect_error("path.use_count()", "shared_ptr and weak_ptr");
    report_done();
}
