// A variable is not constructed in a thread that has not used it if, and only if, its name has "lazy".
#include "lazy.h"

namespace ready {
thread_local int zero;
thread_local int constant = 9;
static thread_local long zero_static;
thread_local Destructible destructible;
thread_local Partly aggregate;
thread_local long target;
thread_local int serial;
static thread_local long current;
inline thread_local Destructible inline_destructible;

void function() {
    static thread_local Destructible destructible;
    SET_AS("ready::function::destructible.value", destructible.value);
}
}  // namespace ready

struct Announced {
    Announced() : value(next_value()) { ready::current = value; }
    long value;
};

namespace lazy {
thread_local int number = next_value();
thread_local int id = ++ready::serial;
thread_local Inlined inlined;
static thread_local Called called;
thread_local Called array[3];
thread_local Partly partly = {7, next_value()};
thread_local Large returned = make_large();
thread_local Announced announced;
static thread_local long &reference = ready::target;
inline thread_local int inline_number = next_value();
inline thread_local Called inline_object;

struct Owner {
    static thread_local Inlined member;
};
thread_local Inlined Owner::member;

template <class T> struct Cache {
    static thread_local T member;
};
template <class T> thread_local T Cache<T>::member;

void function() {
    static thread_local int number = next_value();
    static thread_local Called object;
    static thread_local Partly partly = {7, next_value()};
    SHOW_AS("lazy::function::number", number), SET_AS("lazy::function::object.value", object.value);
    SHOW_AS("lazy::function::partly.value", partly.value);
}
}  // namespace lazy

void use_lazy() {
    SHOW(lazy::number), SHOW(lazy::id), SHOW(lazy::inlined.value), SHOW(lazy::called.value), SHOW(lazy::array[2].value);
    SHOW(lazy::partly.value), SHOW(lazy::returned.value), SHOW(lazy::announced.value), SET(lazy::reference);
    SHOW(lazy::inline_number), SHOW(lazy::inline_object.value), SHOW(lazy::Owner::member.value);
    SHOW(lazy::Cache<Called>::member.value), SHOW(lazy::Cache<Inlined>::member.value);
    SET(ready::zero), SET(ready::constant), SET(ready::zero_static), SET(ready::destructible.value);
    SET(ready::aggregate.value), SHOW(ready::target), SHOW(ready::serial), SET(ready::inline_destructible.value);
    SHOW(ready::current);
    lazy::function(), ready::function();
}
