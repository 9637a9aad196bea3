// Times, Boost's containers, and references that form cycles.
#include <atomic>
#include <boost/container/small_vector.hpp>
#include <boost/intrusive/set.hpp>
#include <chrono>
#include <functional>

#include "expect.h"

namespace bi = boost::intrusive;
namespace chrono = std::chrono;

chrono::steady_clock::time_point started{chrono::seconds(5)}, ended{chrono::milliseconds(7500)};
chrono::time_point<chrono::steady_clock, chrono::seconds> coarse{chrono::seconds(2)};
chrono::system_clock::time_point wall{chrono::seconds(1)};
chrono::milliseconds timeout(250), scratch;
chrono::seconds patience(3);
chrono::hours forever(1'000'000'000);
chrono::duration<int, std::ratio<1, 3>> thirds(2);
chrono::duration<double> fraction(0.5);
std::atomic<chrono::milliseconds> shared_timeout(chrono::milliseconds(40));

static void times() {
    expect("started", "5000000000");
    SAME((ended - started).count());
    SAME((started - coarse).count());
    SAME((patience - timeout).count());
    SAME((timeout + thirds).count());
    SAME((patience % thirds).count());
    SAME((coarse + timeout).time_since_epoch().count());
    SAME((timeout + coarse - started).count());
    SAME((ended - timeout - started).count());
    SAME(patience / timeout);
    expect("patience > timeout", "true");
    expect("ended - started < patience", "true");
    expect("coarse < started", "true");
    expect("ended - started", "2500000000");
    expect("fraction + patience", "3.5");
    expect("patience - shared_timeout", "2960");
    expect("timeout * 2", "500");
    expect_error("started - wall", "different clocks");
    expect_error("started + ended", "does not apply");
    expect_error("timeout - started", "does not apply");
    expect_error("started + forever", "use count()");
}

using Compact = bi::set_member_hook<bi::optimize_size<true>>;
struct Second;
struct Item : bi::set_base_hook<>, bi::set_base_hook<bi::tag<Second>, bi::optimize_size<true>> {
    int key = 0;
    bi::set_member_hook<> plain;
    Compact compact;
    bool operator<(const Item &other) const { return key < other.key; }
    bool operator>(const Item &other) const { return key > other.key; }
};
Item items[40], strays[3];
bi::set<Item> by_base, no_items, broken;
bi::multiset<Item, bi::base_hook<bi::set_base_hook<bi::tag<Second>, bi::optimize_size<true>>>> by_tag;
bi::set<Item, bi::member_hook<Item, bi::set_member_hook<>, &Item::plain>, bi::compare<std::greater<Item>>> by_member;
bi::multiset<Item, bi::member_hook<Item, Compact, &Item::compact>, bi::constant_time_size<false>> uncounted;
boost::container::small_vector<int, 4> few{1, 2}, many{1, 2, 3, 4, 5, 6}, none;

template <class Set> void expect_order(const char *name, Set &set) {
    char text[64];
    int i = 0;
    for (Item &item : set) {
        snprintf(text, sizeof text, "&%s[%d]", name, i++);
        expect(text, "`%p`", &item);
    }
    snprintf(text, sizeof text, "%s.size()", name);
    expect(text, "%d", i);
}

static void containers() {
    for (int i = 0; i < 40; i++) {
        items[i].key = i * 7 % 30;
        by_base.insert(items[i]), by_tag.insert(items[i]), by_member.insert(items[i]), uncounted.insert(items[i]);
    }
    expect_order("by_base", by_base), expect_order("by_tag", by_tag), expect_order("by_member", by_member), expect_order("uncounted", uncounted);
    expect("no_items", "[]");
    expect("by_base.size_", "30");
    for (int i = 0; i < 3; i++) strays[i].key = i, broken.insert(strays[i]);
    static_cast<bi::set_base_hook<> &>(strays[2]).parent_ = nullptr;
    expect_error("broken", "links back");
    expect("few", "[1,2]");
    expect("many", "[1,2,3,4,5,6]");
    expect("none", "[]");
    expect("many.m_holder.m_size", "6");
}

struct Pong;
struct Ping { int id; Pong &pong; };
struct Pong { int id; std::reference_wrapper<Ping> ping; };
extern Pong pong;
Ping ping{1, pong};
Pong pong{2, ping};
struct Leaf { int id; } leaf{3};
struct Twice { Leaf &first, &second; } twice{leaf, leaf};

static void cycles() {
    expect("ping", "{`id`:1,`pong`:{`id`:2,`ping`:`%p`}}", &ping);
    expect("twice", "{`first`:{`id`:3},`second`:{`id`:3}}");
}

__attribute__((noinline)) void *return_address() { return __builtin_return_address(0); }
void *call_site;

int main() {
    times(), containers(), cycles();
    call_site = return_address(); // the line to list
    report_done();
}
