// The standard library's and Boost's containers: sound, damaged, and not yet constructed.
#include <array>
#include <atomic>
#include <bitset>
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/slist.hpp>
#include <chrono>
#include <cstring>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <stack>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>
#if __cplusplus >= 202002
#include <span>
#endif

#include "expect.h"

namespace bi = boost::intrusive;

struct Point { int x, y; };
struct alignas(64) Aligned { int n; };
struct Empty {};
struct Closer { long handle = 7; void operator()(Point *) const {} };
struct Throws { Throws() { throw 1; } Throws(const Throws &) {} ~Throws() {} };
struct Shape { virtual ~Shape() {} int id = 1; };
struct Circle : Shape { int radius = 5; };

struct Urgent;
struct Task : Point, bi::list_base_hook<>, bi::list_base_hook<bi::tag<Urgent>>, bi::slist_base_hook<> {
    int id;
    bi::list_member_hook<> first, second;
    bi::slist_member_hook<> single;
};

thread_local std::string small, large;
thread_local std::wstring wide = L"wïde and long enough";
thread_local std::u16string utf16 = u"a😀";
thread_local std::u32string utf32 = U"😀";
thread_local std::basic_string<decltype(u8'a')> utf8 = u8"é";
thread_local std::string_view view;

static void strings(long n) {
    small = {'t', char('0' + n)};
    large = std::string(40, 'x') + '\0' + small;
    view = std::string_view(large).substr(41);
    expect("small", "`t%ld`", n);
    expect("large", "`%s\\u0000t%ld`", large.c_str(), n);
    expect("view", "`t%ld`", n);
    expect("wide", "`wïde and long enough`");
    expect("utf16", "`a😀`");
    expect("utf32", "`😀`");
    expect("utf8", "`é`");
    expect("small == \"t1\"", n == 1 ? "true" : "false");
    expect("large[38:40]", "`xx`");
    SAME(large.size());
    SAME(small[1]);
    SAME_POINTER((void *)&large[3]);
}

thread_local std::array<short, 3> array;
thread_local std::array<int, 0> no_array;
thread_local std::vector<int> numbers, no_numbers;
thread_local std::vector<std::string> words;
thread_local std::vector<bool> flags;
thread_local std::bitset<70> bits;
#if __cplusplus >= 202002
thread_local std::span<int> span;
thread_local std::span<short, 3> fixed_span{array};
#endif
thread_local std::deque<int> deque, no_deque;
thread_local std::list<int> list, no_list;
thread_local std::list<Aligned> aligned;
thread_local std::forward_list<int> forward;
thread_local struct Path : std::vector<int> { int cost = 1; } path;
thread_local std::queue<int> queue;
thread_local std::stack<int> stack;
thread_local std::priority_queue<int> priorities;

static void sequences(int n) {
    array = {1, 2, short(n)};
    for (int i = 0; i < 300; i++) numbers.push_back(i * 10 + n);
    for (int i = 0; i < 3000; i++) deque.push_back(i), deque.push_front(n - i);
    words = {small, "a string that is on the heap"};
    flags.resize(70);
    flags[65 + n] = bits[65 + n] = true;
#if __cplusplus >= 202002
    span = {&numbers[1], 2};
    expect("span", "[%d,%d]", 10 + n, 20 + n);
    expect("fixed_span", "[1,2,%d]", n);
#endif
    list = {n, 5, 6};
    aligned = {{n}, {9}};
    forward = {n, 8, 9};
    path.push_back(n + 3);
    queue.push(n), queue.push(4), stack.push(n), stack.push(4), priorities.push(n), priorities.push(4);
    for (const char *name : {"no_array", "no_numbers", "no_deque", "no_list"}) expect(name, "[]");
    expect("array", "[1,2,%d]", n);
    for (const char *name : {"flags[64:68]", "bits[64:68]"}) expect(name, n ? "[false,false,true,false]" : "[false,true,false,false]");
    expect("numbers[1:3]", "[%d,%d]", 10 + n, 20 + n);
    for (const char *name : {"queue", "stack"}) expect(name, "[%d,4]", n);
    expect("priorities", "[4,%d]", n);
    expect("words", "[`t%d`,`a string that is on the heap`]", n);
    expect("deque[2998:3002]", "[%d,%d,0,1]", n - 1, n);
    expect("list", "[%d,5,6]", n);
    expect("aligned", "[{`n`:%d},{`n`:9}]", n);
    expect("forward", "[%d,8,9]", n);
    expect("forward.size()", "3");
    expect("forward[1:3]", "[8,9]");
    expect("forward.empty()", "false");
    expect_error("forward[1:4]", "out of range");
    SAME(path[0] + path.size() + path.cost);
    expect("list[2]", "6");
    expect_error("numbers[300]", "out of range");
    SAME(numbers[3]);
    SAME(numbers.size());
    SAME(flags.size());
    SAME(bits.size());
    SAME(deque.size());
    SAME(deque.front() + deque[1500] * deque.back());
    SAME(words[1].size());
    SAME(sizeof(std::vector<int>));
    SAME((*(std::vector<int> *)&numbers)[2]);
    SAME_POINTER(&numbers[7]);
}

thread_local std::map<std::string, int> ages;
thread_local std::map<int, int> squares, no_map;
thread_local std::multimap<int, int> repeats;
thread_local std::set<int> set;
thread_local std::multiset<int> multiset;
thread_local std::unordered_map<std::string, int> hashed;
thread_local std::unordered_multimap<int, int> hashed_repeats;
thread_local std::unordered_set<int> hashed_set;
thread_local std::unordered_multiset<int> hashed_multiset;

static void associations(int n) {
    ages = {{"bob", 40}, {"ann", n}};
    for (int i = 0; i < 500; i++) squares[i * 7 % 500] = i * i + n, hashed_set.insert(i % 5 * 100);
    repeats = {{1, n}, {1, 3}};
    set = {9, n, 4};
    hashed_multiset = {n, n};
    multiset = {n, n};
    hashed = {{"key", n}, {"other", 2}};
    hashed_repeats = {{1, n}, {1, n}};
    expect("ages", "{`ann`:%d,`bob`:40}", n);
    expect("no_map", "{}");
    expect("repeats", "[[1,%d],[1,3]]", n);
    expect("hashed_repeats", "[[1,%d],[1,%d]]", n, n);
    expect("set", "[%d,4,9]", n);
    for (const char *name : {"multiset", "hashed_multiset"}) expect(name, "[%d,%d]", n, n);
    std::string order;
    for (int item : hashed_set) order += item ? std::string{',', char('0' + item / 100), '0', '0'} : ",0";
    expect("hashed_set", "[%s]", order.c_str() + 1);
    expect_error("ages[\"eve\"]", "no such key");
    SAME(ages["ann"]);
    SAME(squares[499]);
    SAME(squares.size());
    SAME(hashed["key"]);
    SAME(hashed.size());
}

thread_local std::pair<int, std::string> pair;
thread_local std::tuple<int, Empty, std::string, std::tuple<char, long>> tuple;
thread_local std::optional<Point> some, none;
thread_local std::optional<Point *> some_pointer;
thread_local std::variant<int, std::string, Throws> number_case, text_case, valueless;
thread_local std::atomic<long> counter;
thread_local std::atomic<bool> ready;
thread_local std::atomic<double> ratio;
thread_local std::atomic<Point> place;
thread_local std::atomic<Point *> latest;
thread_local Point point;
thread_local std::reference_wrapper<Point> reference = point;
thread_local std::chrono::milliseconds timeout;
thread_local std::unique_ptr<Point> unique, no_unique;
thread_local std::unique_ptr<Point, Closer> closing;
thread_local std::unique_ptr<int[]> unique_array;
thread_local std::unique_ptr<Shape> shape;
thread_local std::shared_ptr<Point> shared;
thread_local std::weak_ptr<Point> weak, expired;

static void holders(int n) {
    point = {n, 2};
    pair = {n, "p"};
    tuple = {n, {}, "s", {'a', 4}};
    some = point, place = point, some_pointer = latest = &point;
    number_case = n, text_case = small;
    try { valueless.emplace<Throws>(); } catch (int) {}
    counter = n, ready = true, ratio = 0.5;
    timeout = std::chrono::milliseconds(n);
    unique = std::make_unique<Point>(point);
    closing.reset(&point);
    unique_array.reset(new int[3]{1, 2, n});
    shape.reset(new Circle);
    weak = shared = std::make_shared<Point>(point);
    expired = std::make_shared<Point>();
    for (const char *name : {"some", "place", "reference", "*latest", "*unique", "*closing", "*shared", "*weak"}) expect(name, "{`x`:%d,`y`:2}", n);
    for (const char *name : {"none", "valueless", "expired"}) expect(name, "null");
    for (const char *name : {"number_case", "counter", "timeout", "tuple.0"}) expect(name, "%d", n);
    expect("pair", "{`first`:%d,`second`:`p`}", n);
    expect("tuple", "[%d,{},`s`,[97,4]]", n);
    expect("text_case", "`t%d`", n);
    expect("ready", "true");
    expect("ratio", "0.5");
    expect("no_unique", "`0x0`");
    expect("*shape", "{`id`:1,`radius`:5}");
    expect("shape->radius", "5");
    expect("none.has_value()", "false");
    expect_error("none->x", "nullopt");
    SAME(unique->x + shared->y + some->x + counter.load());
    SAME(unique_array[2]);
    SAME_POINTER(shared.get());
    SAME_POINTER(*some_pointer);
    SAME_POINTER(&**some_pointer);
}

thread_local Task tasks[2];
thread_local bi::list<Task> by_base;
thread_local bi::list<Task, bi::base_hook<bi::list_base_hook<bi::tag<Urgent>>>, bi::constant_time_size<false>> by_tag;
thread_local bi::list<Task, bi::member_hook<Task, bi::list_member_hook<>, &Task::first>, bi::constant_time_size<false>> by_first;
thread_local bi::list<Task, bi::member_hook<Task, bi::list_member_hook<>, &Task::second>> by_second;
thread_local bi::slist<Task, bi::constant_time_size<false>> single_base;
thread_local bi::slist<Task, bi::member_hook<Task, bi::slist_member_hook<>, &Task::single>, bi::linear<true>, bi::cache_last<true>> single_member;

static void intrusive(int n) {
    tasks[0].id = n, tasks[1].id = 9;
    auto fill = [n](auto &list, std::string name) {
        list.push_front(tasks[1]), list.push_front(tasks[0]);
        expect((name + ".size()").c_str(), "2");
        expect((name + "[0].id * 10 + " + name + ".back().id").c_str(), "%d", n * 10 + 9);
    };
    fill(by_base, "by_base"), fill(by_tag, "by_tag"), fill(by_first, "by_first"), fill(by_second, "by_second");
    fill(single_base, "single_base"), fill(single_member, "single_member");
}

// Damage is done to the words of an object, found by their values, so that it suits any layout.
template <class T> static void replace(T &object, unsigned long from, unsigned long to) {
    auto *words = reinterpret_cast<unsigned long *>(&object);
    for (size_t i = 0; i < sizeof object / sizeof *words; i++) {
        if (words[i] == from) words[i] = to;
    }
}

// Both libraries keep a node's address as an iterator's only word.
template <class Iterator> static unsigned long *node(Iterator at) { return *reinterpret_cast<unsigned long **>(&at); }

// libstdc++'s old ABI keeps a string's length before its characters.
#if defined(__GLIBCXX__) && !_GLIBCXX_USE_CXX11_ABI
static unsigned long &length_holder(std::string &s) { return ((unsigned long *)s.c_str())[-3]; }
#else
static std::string &length_holder(std::string &s) { return s; }
#endif
// Its lists store no size, and tlv does not use that of gcc 7's.
#if defined(__GLIBCXX__) && (!_GLIBCXX_USE_CXX11_ABI || _GLIBCXX_RELEASE < 8)
static const bool sized_lists = false;
#else
static const bool sized_lists = true;
#endif

struct Damaged {
    std::vector<int> backwards{1, 2}, ragged{1, 2}, wild{1, 2};
    std::string long_string = std::string(50, 'x'), unended = std::string(50, 'x');
    std::list<int> loop{1, 2, 3}, miscounted{1, 2, 3}, absurd{1, 2, 3};
    std::forward_list<int> forward_loop{1, 2, 3}, forward_wild{1, 2}, long_loop;
    std::set<int> tree_loop{1, 2, 3}, tree_short{1, 2, 3};
    std::unordered_set<int> hash_loop{1, 2, 3};
    std::optional<char> undecided;
    std::variant<char, bool> no_case;
};
thread_local Damaged *damaged;

static void damage() {
    Damaged &d = *(damaged = new Damaged);
    auto at = [](const void *p) { return reinterpret_cast<unsigned long>(p); };
    replace(d.backwards, at(d.backwards.data() + 2), at(d.backwards.data() - 2));
    replace(d.ragged, at(d.ragged.data() + 2), at(d.ragged.data() + 2) - 1);
    replace(d.wild, at(d.wild.data() + 2), at(d.wild.data()) + (1ul << 38));
    d.long_string.reserve(100), d.unended.reserve(100);
    replace(length_holder(d.long_string), 50, 5000);
    replace(length_holder(d.unended), 50, 40);
    replace(*reinterpret_cast<unsigned long(*)[2]>(node(std::next(d.loop.begin()))), at(node(std::prev(d.loop.end()))), at(node(d.loop.begin())));
    replace(d.miscounted, 3, 2);
    replace(d.absurd, 3, -3ul);
    *node(std::next(d.forward_loop.begin(), 2)) = at(node(std::next(d.forward_loop.begin())));
    d.long_loop.resize(10000);
    *node(std::next(d.long_loop.begin(), 9999)) = at(node(std::next(d.long_loop.begin(), 5000)));
    *node(d.forward_wild.begin()) = 0x10;
    replace(*reinterpret_cast<unsigned long(*)[4]>(node(d.tree_loop.find(2))), at(node(d.tree_loop.find(3))), at(node(d.tree_loop.find(2))));
    replace(d.tree_short, 3, 4);
    *node(d.hash_loop.begin()) = at(node(d.hash_loop.begin()));
    memset((void *)&d.undecided, 7, sizeof d.undecided);
    memset((void *)&d.no_case, 7, sizeof d.no_case);
    for (const char *name : {"backwards", "backwards.size()", "ragged", "wild.size()", "long_string", "unended", "loop",
                             "forward_loop", "forward_loop.size()", "long_loop.size()", "forward_wild", "tree_loop", "tree_short", "hash_loop",
                             "undecided", "undecided.has_value()", "no_case"}) {
        expect_error((std::string("damaged->") + name).c_str(), "unreadable");
    }
    if (sized_lists) expect_error("damaged->miscounted", "unreadable"), expect_error("damaged->absurd.size()", "unreadable");
}

struct Unused {
    std::string text;
    std::vector<int> numbers;
    std::vector<bool> flags;
    std::deque<int> deque;
    std::list<int> list;
    std::forward_list<int> forward;
    std::set<int> set;
    std::unordered_set<int> hashed;
    bi::list<Task> tasks;
    bi::slist<Task> single;
};
inline thread_local Unused unused;

static void work(long n) {
    strings(n), sequences(n), associations(n), holders(n), intrusive(n), damage();
    unused.text = "used";
}

// This thread touches no thread-local, so none is constructed.
static void idle(long) {
    expect("unused", "{`text`:``,`numbers`:[],`flags`:[],`deque`:[],`list`:[],`forward`:[],`set`:[],`hashed`:[],`tasks`:[],`single`:[]}");
    expect("unused.list", "[]");
}

// Zeros, small numbers, pointers into itself and random bits, for reading as any container.
unsigned long noise[1024];

static void make_noise() {
    srandom(1);
    for (unsigned long &word : noise) {
        unsigned long choices[] = {0, random() % 8ul, (unsigned long)&noise[random() % 1024], (unsigned long)(&word + 1), random() * 0x9e3779b97f4a7c15};
        word = choices[random() % 5];
    }
}

int main() {
    make_noise();
    work(0);
    report_spawn("worker", work, 1);
    report_spawn("idle", idle, 0);
    report_done();
    _exit(0);
}
