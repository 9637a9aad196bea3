// The shapes of Seastar's reactor, and of the containers and pointers that have printers.
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <optional>
#include <unordered_map>

#include "basics.h"
#include "futures.h"

namespace seastar {

template <typename T>
union maybe {
    T data;
    maybe() {}
    ~maybe() {}
};

template <typename T, size_t Room = 128>
struct chunked_fifo {
    struct chunk {
        maybe<T> items[Room];
        chunk* next = nullptr;
        unsigned begin = 0, end = 0;
    };
    chunk *_front_chunk = nullptr, *_back_chunk = nullptr;
    size_t _nchunks = 0;

    T* add() {
        if (!_back_chunk || _back_chunk->end - _back_chunk->begin == Room) {
            _back_chunk = (_back_chunk ? _back_chunk->next : _front_chunk) = new chunk;
            _nchunks++;
        }
        return new (&_back_chunk->items[_back_chunk->end++ % Room].data) T;
    }
    void push_back(T item) { *add() = item; }
    void pop_front() { _front_chunk->begin++; }
};

template <typename T, size_t Capacity>
struct circular_buffer_fixed_capacity {
    size_t _begin = 0, _end = 0;
    maybe<T> _storage[Capacity];
    void push_back(T item) { _storage[_end++ % Capacity].data = item; }
    void push_front(T item) { _storage[--_begin % Capacity].data = item; }
};

namespace internal {
template <typename T>
struct abortable_fifo {
    struct entry { std::optional<T> payload; };
    std::unique_ptr<entry> _front;
    chunked_fifo<entry> _list;
    size_t _size = 0;

    T& add() {
        if (!_size++) return (_front = std::make_unique<entry>())->payload.emplace();
        _list.add();  // as one that has timed out
        return _list.add()->payload.emplace();
    }
};
}  // namespace internal

struct unnamed {};
struct named { sstring name; };
template <typename Factory>
struct basic_semaphore : Factory {
    struct entry { promise<> pr; size_t nr; };
    ssize_t _count;
    std::exception_ptr _ex;
    internal::abortable_fifo<entry> _wait_list;

    basic_semaphore(ssize_t count, Factory factory = {}) : Factory(factory), _count(count) {}
    future<> wait(size_t units) {
        entry& waiter = _wait_list.add();
        waiter.nr = units;
        return waiter.pr.get_future();
    }
};
using semaphore = basic_semaphore<unnamed>;
using named_semaphore = basic_semaphore<named>;

struct gate {
    size_t _count = 0;
    std::optional<promise<>> _stopped;
    void enter() { _count++; }
};

template <typename Pointer>
struct foreign_ptr {
    Pointer _value;
    unsigned _cpu = this_shard_id();
    auto operator->() { return _value.get(); }
};
template <typename Pointer> foreign_ptr<Pointer> make_foreign(Pointer p) { return {std::move(p)}; }

template <typename T> struct weak_ptr { T* _ptr = nullptr; };
template <typename T> struct weakly_referencable { weak_ptr<T> weak_from_this() { return {static_cast<T*>(this)}; } };
template <typename Char> struct temporary_buffer { const Char* _buffer = nullptr; size_t _size = 0; };

struct lowres_clock {
    using time_point = std::chrono::time_point<lowres_clock, std::chrono::nanoseconds>;
    static inline thread_local time_point _now;
};

template <typename Clock = std::chrono::steady_clock>
struct timer {
    using duration = std::chrono::nanoseconds;
    boost::intrusive::list_member_hook<> _link;
    noncopyable_function<void()> _callback;
    std::chrono::time_point<Clock, duration> _expiry;
    std::optional<duration> _period;

    using list = boost::intrusive::list<timer, boost::intrusive::member_hook<timer, boost::intrusive::list_member_hook<>, &timer::_link>>;
    timer(noncopyable_function<void()> callback) : _callback(callback) {}
    void arm(duration delay);
    void arm_periodic(duration period) { arm(*(_period = period)); }
};
template <typename Timer> struct timer_set { std::array<typename Timer::list, 64> _buckets; };
struct manual_clock {};

struct io_group { struct config { sstring mountpoint = "undefined"; } _config; };
struct io_queue {
    std::shared_ptr<io_group> _group = std::make_shared<io_group>();
    size_t _queued_requests = 0, _requests_executing = 0, _requests_completed = 0;
};

struct smp_message_queue {
    struct { size_t _sent, _current_queue_length; };
    struct { struct { std::deque<task*> pending_fifo; } a; } _tx;
};
struct smp { static inline thread_local smp_message_queue** _qs; };

struct cpu_stall_detector {
    std::atomic<uint64_t> _last_tasks_processed_seen = 0;
    unsigned _report_at = 1;
    std::chrono::nanoseconds _threshold = std::chrono::milliseconds(25);
};

struct reactor {
#ifdef OLDER
    struct sched_entity {};
#else
    struct sched_entity { virtual ~sched_entity() {} };
#endif
    struct task_queue : sched_entity {
        circular_buffer<task*> _q;
        sstring _name;
        task_queue(const char* name) : _name(name) { _q._impl.begin = _q._impl.end = 1000; }  // so that it wraps
    };
    std::unordered_map<dev_t, shared_ptr<io_queue>> _io_queues;
    unsigned _id;
    uint64_t _global_tasks_processed = 7;
    std::unique_ptr<cpu_stall_detector> _cpu_stall_detector = std::make_unique<cpu_stall_detector>();
    timer_set<timer<>> _timers;
    timer<>::list _expired_timers;
    timer_set<timer<lowres_clock>> _lowres_timers;
    timer<lowres_clock>::list _expired_lowres_timers;
    timer_set<timer<manual_clock>> _manual_timers;
    timer<manual_clock>::list _expired_manual_timers;
    std::array<std::unique_ptr<task_queue>, 16> _task_queues;
    task* _current_task = nullptr;
    std::atomic<bool> _sleeping = false;
};
#ifndef OLDER
// It has no type in a program that leaves it to a library without debug information.
__attribute__((nodebug))
#endif
__thread reactor* local_engine;

namespace internal {
inline unsigned* this_shard_id_ptr() {
    static thread_local unsigned g_this_shard_id;
    return &g_this_shard_id;
}
}  // namespace internal
unsigned this_shard_id() { return *internal::this_shard_id_ptr(); }

void schedule(task* t) { local_engine->_task_queues[t->_sg._id]->_q.add(t, false, 1024); }

template <typename Clock>
void timer<Clock>::arm(duration delay) {
    _expiry += lowres_clock::_now.time_since_epoch() + delay;
    if constexpr (std::is_same_v<Clock, lowres_clock>) local_engine->_lowres_timers._buckets[21].push_back(*this);
    else local_engine->_timers._buckets[63].push_back(*this);
}

}  // namespace seastar
