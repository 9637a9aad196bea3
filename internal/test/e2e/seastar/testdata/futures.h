// The shapes of Seastar's tasks, futures and threads. They link up as the real ones do, but nothing
// that waits ever resumes. With OLDER, they are those of 25.05.
#include <setjmp.h>
#include <ucontext.h>

#include <boost/intrusive/list.hpp>
#include <coroutine>
#include <exception>
#include <utility>

#ifndef OLDER
#include <source_location>
#endif

namespace seastar {

struct scheduling_group { unsigned _id = 0; };

struct task {
#ifndef OLDER
    std::source_location _resume_point;
#endif
    scheduling_group _sg;
    explicit task(scheduling_group group = {}) : _sg(group) {}
    virtual void run_and_dispose() noexcept = 0;
    virtual task* waiting_task() noexcept { return nullptr; }
};
void schedule(task*);

template <typename Signature>
struct noncopyable_function {
    struct vtable { void (*call)(noncopyable_function*); };
    template <typename Func>
    struct direct_vtable_for {
        static void call(noncopyable_function* f) { (*reinterpret_cast<Func*>(f->_storage))(); }
        static constexpr vtable s_vtable{call};
    };
    static constexpr vtable _s_empty_vtable{};

    alignas(8) char _storage[32];
    const vtable* _vtable = &_s_empty_vtable;

    noncopyable_function() {}
    template <typename Func>
    noncopyable_function(Func func) : _vtable(&direct_vtable_for<Func>::s_vtable) { new (_storage) Func(func); }
};

struct future_state_base {
    enum class state : uintptr_t { invalid, future, result_unavailable, result };
    union any {
        state st = state::future;
        std::exception_ptr ex;
        any() {}
        ~any() {}
    } _u;
};

namespace internal {
struct monostate {};
template <typename T> using stored = std::conditional_t<std::is_void_v<T>, monostate, T>;
template <typename T> struct uninitialized_wrapper { union { T value; } _v; };
template <> struct uninitialized_wrapper<monostate> { monostate _v; };

struct promise_base;
struct future_base { promise_base* _promise = nullptr; };
struct promise_base {
    future_base* _future = nullptr;
    future_state_base* _state = nullptr;
    task* _task = nullptr;
};
}  // namespace internal

template <typename T> struct future_state : future_state_base, internal::uninitialized_wrapper<T> {};

struct jmp_buf_link {
    jmp_buf jmpbuf;
    jmp_buf_link* link = nullptr;
    struct thread_context* thread = nullptr;
};
inline thread_local jmp_buf_link* g_current_context;
void wait_in_thread(internal::promise_base*);

template <typename Promise, typename Func, typename Wrapper, typename T>
struct continuation final : task {
    future_state<T> _state;
    Promise _pr;
    Func _func;
    continuation(Func func) : _func(std::move(func)) {}
    void run_and_dispose() noexcept override { _state._v.value = _func(_state._v.value); }
};

template <typename T = void> struct promise;

template <typename T = void>
struct future : internal::future_base {
    future_state<internal::stored<T>> _state;

    future() {}
    future(internal::promise_base* p) { link(p); }
    future(future&& other) {
        std::memcpy(static_cast<void*>(&_state), &other._state, sizeof _state);
        link(std::exchange(other._promise, nullptr));
    }
    ~future() {
        if (_promise) _promise->_future = nullptr, _promise->_state = nullptr;
    }
    void link(internal::promise_base* p) {
        if ((_promise = p)) p->_future = this, p->_state = &_state;
    }

    template <typename Func>
#ifdef OLDER
    future then(Func func) {
        auto next = new continuation<promise<T>, Func, void, T>(std::move(func));
#else
    future then(Func func, std::source_location caller = std::source_location::current()) {
        auto next = new continuation<promise<T>, Func, void, T>(std::move(func));
        next->_resume_point = caller;
#endif
        *std::exchange(_promise, nullptr) = {nullptr, &next->_state, next};
        return &next->_pr;
    }
    T get() {
        wait_in_thread(_promise);
        return T();
    }

    bool await_ready() { return false; }
    template <typename Promise>
    void await_suspend(std::coroutine_handle<Promise> handle) {
        _promise->_task = &handle.promise();
    }
    T await_resume() { return T(); }
};

template <typename T>
struct promise : internal::promise_base {
    future_state<internal::stored<T>> _local_state;
    promise() { _state = &_local_state; }
    future<T> get_future() { return this; }
    ~promise() {
        if (_future) _future->_promise = nullptr;
    }
    void set_value(auto... value) {
        _state->_u.st = future_state_base::state::result;
        if constexpr (!std::is_void_v<T>) static_cast<future_state<T>*>(_state)->_v.value = T(value...);
        if (_task) schedule(std::exchange(_task, nullptr));
    }
};

template <typename T = void, typename... Value>
future<T> make_ready_future(Value... value) {
    future<T> f;
    f._state._u.st = future_state_base::state::result;
    if constexpr (!std::is_void_v<T>) f._state._v.value = T(value...);
    return f;
}

template <typename T, typename Exception>
future<T> make_exception_future(Exception thrown) {
    future<T> f;
    new (&f._state._u.ex) std::exception_ptr(std::make_exception_ptr(thrown));
    return f;
}

namespace internal {
template <typename T> struct returner { void return_value(T value) { asm volatile("" ::"r"(value)); } };
template <> struct returner<void> { void return_void() {} };

template <typename T>
struct coroutine_traits_base {
    struct promise_type final : task, returner<T> {
        promise<T> _promise;
        future<T> get_return_object() { return _promise.get_future(); }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void unhandled_exception() {}
        void run_and_dispose() noexcept override { std::coroutine_handle<promise_type>::from_promise(*this).resume(); }
    };
};
}  // namespace internal

struct thread_context final : task {
    noncopyable_function<void()> _func;
    jmp_buf_link _context;
    promise<> _done;
    boost::intrusive::list_member_hook<> _all_link;
    using all_thread_list = boost::intrusive::list<thread_context,
        boost::intrusive::member_hook<thread_context, boost::intrusive::list_member_hook<>, &thread_context::_all_link>,
        boost::intrusive::constant_time_size<false>>;
    static thread_local all_thread_list _all_threads;

    void run_and_dispose() noexcept override {}
    static void main() {
        auto& func = g_current_context->thread->_func;
        func._vtable->call(&func);
        std::terminate();
    }
};
thread_local thread_context::all_thread_list thread_context::_all_threads;

namespace {
struct thread_wake_task final : task {
    thread_context* _thread = g_current_context->thread;
    void run_and_dispose() noexcept override {}
};
}  // namespace

[[gnu::noinline]] void wait_in_thread(internal::promise_base* awaited) {
    thread_wake_task waker;
    awaited->_task = &waker;
    jmp_buf_link* self = std::exchange(g_current_context, g_current_context->link);
    if (!setjmp(self->jmpbuf)) longjmp(g_current_context->jmpbuf, 1);
}

// Runs a function on a stack of its own, until it waits.
void async(void (*func)()) {
    const size_t stack_size = 128 << 10;
    auto thread = new thread_context;
    thread->_func = func;
    thread->_context.thread = thread;
    thread_context::_all_threads.push_back(*thread);

    ucontext_t start;
    getcontext(&start);
    start.uc_stack = {new char[stack_size], 0, stack_size};
    start.uc_link = nullptr;
    makecontext(&start, thread_context::main, 0);
    thread->_context.link = std::exchange(g_current_context, &thread->_context);
    if (!setjmp(thread->_context.link->jmpbuf)) setcontext(&start);
}

}  // namespace seastar

template <typename T, typename... Arguments>
struct std::coroutine_traits<seastar::future<T>, Arguments...> : seastar::internal::coroutine_traits_base<T> {};
