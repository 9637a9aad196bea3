#include "report.h"

struct Job {
    virtual int run() = 0;
    virtual ~Job() {}
};

template <class F> struct Task : Job {
    F body;
    Task(F f) : body(f) {}
    int run() override { return body(); }
};

template <class F> Job *task(F f) { return new Task<F>(f); }

extern Job *jobs[32];
extern int job_count;

/* Says that the next job has a class, which may mention the caller's line as %d, and a value. */
static inline void add_job(Job *job, int line, const char *class_name, const char *value) {
    char name[32], text[512], spelled[256];
    snprintf(name, sizeof name, "*jobs[%d]", job_count);
    snprintf(spelled, sizeof spelled, class_name, line);
    snprintf(text, sizeof text, "%s|%s", spelled, value);
    jobs[job_count++] = job;
    report_text(name, (char *)job + (*(long **)job)[-2], text);
}

#define ADD(class_name, value, ...) add_job(__VA_ARGS__, __LINE__, class_name, value)

void add_other(), add_from_library();
