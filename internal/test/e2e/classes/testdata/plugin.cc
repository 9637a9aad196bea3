#include "job.h"

struct Exported : Job {
    int exported = 11;
    int run() override { return exported; }
};

void add_from_library() {
    int count = job_count > 0;
    ADD("Task<lambda at plugin.cc:%d>", "{\"body\":{\"count\":1}}", task([count] { return count; }));
    ADD("Exported", "{\"exported\":11}", new Exported);
}
