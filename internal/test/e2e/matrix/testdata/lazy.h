// Types that need an initializer to run, and types that only seem to.
#include "mark.h"

struct Inlined {
    Inlined() : value(next_value()) {}
    long value;
};

struct Called {
    Called();
    ~Called();
    long value;
};

struct Partly {
    long fixed, value;
};

struct Large {
    long padding[40], value;
};
Large make_large();

// Valid from its initial image, though each thread registers its destructor.
struct Destructible {
    ~Destructible();
    long value = 0;
};
