// A chain of coroutines, each of which awaits the next, and others in every state.
#include <atomic>
#include <coroutine>
#include <optional>
#include <utility>
#include "report.h"

using handle = std::coroutine_handle<>;

// Each kind of task keeps its awaiter in another way.
struct Plain { handle next; void set(auto h) { next = h; } };
struct Maybe { std::optional<handle> parent; void set(auto h) { parent = h; } };
struct Atomic { std::atomic<handle> waiter; void set(auto h) { waiter = h; } };
struct Base { long tag = 7; };
struct Linked { Base *up = nullptr; void set(auto h) { up = &h.promise(); } };
struct Two { handle a, b; void set(auto h) { a = h; } };
struct alignas(64) Wide : Plain {};

template <class Link> struct Task {
    struct promise_type : Base {
        Link link;
        handle self;
        Task get_return_object() {
            auto h = std::coroutine_handle<promise_type>::from_promise(*this);
            self = h;
            return {h};
        }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<promise_type> h;
    bool await_ready() { return false; }
    template <class P> void await_suspend(std::coroutine_handle<P> awaiter) {
        h.promise().link.set(awaiter);
        h.resume();
    }
    void await_resume() {}
};

struct Park {
    handle *where;
    bool await_ready() { return false; }
    void await_suspend(handle h) { *where = h; }
    void await_resume() {}
};

volatile long sink, one = 1;
__attribute__((noinline)) void use(long n) { sink = n; }
__attribute__((noinline)) void touch(long *n) { asm volatile("" : : "r"(n) : "memory"); }

handle terse, again, eager, switched, leaf, fresh, finished, first, second, looped, forked, wide, member, closure, empty, noop, garbage;
std::coroutine_handle<Task<Plain>::promise_type> typed;
Task<Plain>::promise_type *promise;

Task<Plain> read_disk(long block) {
    long offset = block * 512 * one;
    co_await Park{&leaf}; // read_disk
    use(offset + block);
}
Task<Maybe> read_row(long key) {
    long row = key + one;
    co_await read_disk(row); // read_row
    use(row + key);
}
Task<Atomic> query(long id) {
    long key = id * 10 * one;
    co_await read_row(key); // query
    use(key + id);
}
Task<Linked> session(long id) {
    co_await query(id + 1); // session
    use(id);
}
Task<Plain> serve(long port) {
    co_await session(3); // serve
    use(port);
}

// Its locals take turns in the frame.
Task<Plain> phases(long seed, handle *where) {
    long whole = seed + one;
    {
        long early = seed + 10 * one;
        touch(&early);
        co_await Park{where}; // first
        touch(&early);
    }
    {
        long late = seed + 20 * one;
        touch(&late);
        co_await Park{where}; // second
        touch(&late);
    }
    long last = seed + 30 * one;
    co_await Park{where};
    use(last + whole + seed);
}

struct Fetch : Park {
    long await_resume() { return one; }
};

// In its second round, the slot of `reply` holds the first round's.
Task<Plain> rounds(const long &limit) {
    for (long round = 0; round < limit; round++) {
        long reply =
            co_await Fetch{&again}; // rounds
        touch(&reply);
        co_await Park{&again};
        touch(&reply);
    }
}

// The compiler may put the first await in a function of its own.
struct Eager {
    struct promise_type {
        Eager get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
};
Eager hurry(long kind) {
    long data[2] = {kind, one};
    touch(data);
    co_await Park{&eager}; // hurry
    switch (kind * one) {
    case 0: use(5); break;
    case 1: use(one); touch(data); break;
    case 2: touch(data); use(9); break;
    case 3: co_await Park{&switched}; break; // switched
    case 4: use(data[1]); break;
    case 5: use(data[0]); use(1); break;
    }
    touch(data);
}

template <class Link> Task<Link> idle(long n, handle *where) {
    co_await Park{where}; // idle
    use(n);
}

// gcc also puts the code that it adds on a body's first and last lines.
Task<Plain> brief(long n) {
    long kept = n + one;
    touch(&kept);
    co_await Park{&terse}; touch(&kept); } // brief

struct Server {
    long port = 80;
    __attribute__((noinline)) Task<Plain> listen(long backlog) {
        co_await Park{&member}; // listen
        use(port + backlog);
    }
} server;

__attribute__((noinline)) void block() { report_done(); }
Task<Plain> busy(long n) {
    long mine = n + one;
    touch(&mine);
    block();
    use(mine);
    co_return;
}
Task<Plain> boss(long n) {
    co_await busy(n + 1); // boss
    use(n);
}

long junk[8] = {1, 2, 3};

int main() {
    serve(8080).h.resume();
    typed = decltype(typed)::from_address(leaf.address());
    promise = &typed.promise();
    fresh = phases(100, nullptr).h;
    phases(200, &first).h.resume();
    phases(300, &second).h.resume();
    second.resume();
    idle<Plain>(1, &finished).h.resume();
    finished.resume();
    idle<Wide>(5, &wide).h.resume();
    std::coroutine_handle<Task<Wide>::promise_type>::from_address(wide.address()).promise().link.next = first;
    server.listen(16).h.resume();
    static auto lambda = [](long n) -> Task<Plain> {
        co_await Park{&closure}; // closure
        use(n);
    };
    lambda(9).h.resume();

    brief(60).h.resume();
    static long limit = 5;
    rounds(limit).h.resume();
    again.resume(), again.resume();
    hurry(3);
    eager.resume();
    hurry(7);

    handle other;
    auto a = idle<Plain>(2, &looped), b = idle<Plain>(3, &other);
    a.h.resume(), b.h.resume();
    a.h.promise().link.next = b.h, b.h.promise().link.next = a.h;
    auto two = idle<Two>(4, &forked);
    two.h.resume();
    two.h.promise().link = {first, second};
    noop = std::noop_coroutine();
    garbage = handle::from_address(junk);
    boss(40).h.resume();
}
