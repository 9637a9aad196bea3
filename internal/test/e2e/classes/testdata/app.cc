#include <tuple>

#include "job.h"

Job *jobs[32];
int job_count;
volatile int one = 1;

template <class F> Job *wrap(F f) { return task([f] { return f() + 1; }); }

namespace {
struct Impl : Job {
    int apples = 5;
    int run() override { return 0; }
};
}  // namespace

struct Idle : Job {
    int run() override { return 7; }
};

template <class F> struct Holder : Idle {
    F held;
    Holder(F f) : held(f) {}
};

template <class F> Job *hold(F f) { return new Holder<F>(f); }

template <class... F> struct Boxed : Idle {
    Boxed(F...) {}
};

template <class F> Job *box(F f) { return new Boxed<std::tuple<F>>(std::tuple<F>(f)); }

struct Named {
    int name = 8;
    virtual ~Named() {}
};

template <class F> struct Both : Named, virtual Job {
    F body;
    Both(F f) : body(f) {}
    int run() override { return body(); }
};

template <class F> Job *both(F f) { return new Both<F>(f); }

enum class Color { red, green };
template <Color> struct Painted : Idle {
    int coats = 2;
};

struct Middle : virtual Job {
    int middle = 3;
    Middle() {
        ADD("Middle", "{\"middle\":3}", this);
        report_park();
    }
    int run() override { return middle; }
};

struct Unfinished : Named, Middle {
    int last = 4;
};

int main() {
    int a = 41 + one, b = 42 + one;
    float g = 1.5f * one;
    ADD("Task<lambda at app.cc:%d>", "{\"body\":{\"a\":42}}", task([a] { return a; }));
    ADD("Task<lambda at app.cc:%d>", "{\"body\":{\"b\":43}}", task([b] { return b; }));
    ADD("Task<lambda at app.cc:%d>", "{\"body\":{\"g\":1.5}}", task([g](auto...) { return int(g); }));
    /* The virtual functions of these two are identical, so they can be folded. */
    ADD("Task<lambda at app.cc:%d>", "{\"body\":{\"a\":42}}", task([a] { return (void)a, 9; }));
    ADD("Task<lambda at app.cc:%d>", "{\"body\":{\"g\":1.5}}", task([g] { return (void)g, 9; }));
    Job *pair[] = {task([a] { return a + 1; }), task([g] { return int(g) + 1; })};
    add_job(pair[0], __LINE__ - 1, "Task<lambda at app.cc:%d>", "{\"body\":{\"a\":42}}");
    add_job(pair[1], __LINE__ - 2, "Task<lambda at app.cc:%d#2>", "{\"body\":{\"g\":1.5}}");
    ADD("Task<lambda at app.cc:9 in wrap<lambda at app.cc:%d>>", "{\"body\":{\"f\":{\"a\":42}}}", wrap([a] { return a; }));
    ADD("Task<lambda at app.cc:9 in wrap<lambda at app.cc:%d>>", "{\"body\":{\"f\":{\"g\":1.5}}}", wrap([g] { return int(g); }));
    ADD("Holder<lambda at app.cc:%d>", "{\"held\":{\"b\":43}}", hold([b] { return b; }));
    ADD("Holder<lambda at app.cc:%d>", "{\"held\":{\"g\":1.5}}", hold([g] { return g; }));
    ADD("Boxed<std::tuple<lambda at app.cc:%d>>", "{}", box([a] { return a; }));
    ADD("Both<lambda at app.cc:%d>", "{\"name\":8,\"body\":{\"a\":42}}", both([a] { return a; }));
    struct Local : Job {
        int local = 6;
        int run() override { return local; }
    };
    ADD("main::Local", "{\"local\":6}", new Local);
    ADD("Painted<", "{\"coats\":2}", new Painted<Color::green>);
    ADD("'app.cc'::Impl", "{\"apples\":5}", new Impl);
    add_other();
    add_from_library();
    report_spawn("builder", [](long) { new Unfinished; }, 0);
    report_done();
}
