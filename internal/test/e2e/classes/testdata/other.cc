#include "job.h"

namespace {
struct Impl : Job {
    float pears = 2.5;
    int run() override { return 0; }
};
}  // namespace

void add_other() { ADD("'other.cc'::Impl", "{\"pears\":2.5}", new Impl); }
