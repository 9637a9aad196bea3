// Has a guard of its own, and only statics, so an optimizer leaves no __tls_init but inlined copies.
#include "lazy.h"

[[gnu::noinline]] Called::Called() : value(next_value()) {}
Called::~Called() { next_value(); }
Destructible::~Destructible() { next_value(); }
[[gnu::noinline]] Large make_large() { return {{}, next_value()}; }

static thread_local Destructible ready_object;
static thread_local int ready_counter;
static thread_local long lazy_number = next_value();
static thread_local Called lazy_object;

void use_lazy_statics() {
    long sum = lazy_number + lazy_object.value;
    ready_object.value = ready_counter = sum;
    SHOW(lazy_number), SHOW(lazy_object.value), SHOW(ready_object.value), SHOW(ready_counter);
}
