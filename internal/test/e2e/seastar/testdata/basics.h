// The shapes of Seastar's basic types: their names and members, without their behavior.
// With OLDER, lw_shared_ptr's box has its first name.
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#ifdef OLDER
#define BOX shared_ptr_no_esft
#else
#define BOX lw_shared_ptr_no_esft
#endif

namespace seastar {

template <typename Char, typename Size, Size Room, bool Terminated = true>
struct basic_sstring {
    union contents {
        struct { Char* str; Size size; int8_t pad; } external;
        struct { Char str[Room]; int8_t size; } internal;
    } u;

    basic_sstring(const char* text, size_t length) {
        bool fits = length < Room;
        std::memset(&u, 'x', sizeof u);
        if (!fits) u.external = {new Char[length], Size(length), 0};
        std::memcpy(fits ? u.internal.str : u.external.str, text, length);
        u.internal.size = fits ? length : -1;
    }
    basic_sstring(const char* text) : basic_sstring(text, std::strlen(text)) {}
    Char operator[](size_t i) const { return (u.internal.size < 0 ? u.external.str : u.internal.str)[i]; }
};
using sstring = basic_sstring<char, uint32_t, 15>;

template <typename T, typename Alloc = std::allocator<T>>
struct circular_buffer {
    struct impl : Alloc {
        T* storage = nullptr;
        size_t begin = 0, end = 0, capacity = 0;
    } _impl;

    // Adding at the front takes begin below zero, where it wraps.
    void add(T element, bool front, size_t capacity = 8) {
        if (!_impl.storage) _impl.storage = _impl.allocate(_impl.capacity = capacity);
        new (&_impl.storage[(front ? --_impl.begin : _impl.end++) % capacity]) T(element);
    }
};

struct lw_shared_ptr_counter_base { long _count = 1; };
template <typename T> struct enable_lw_shared_from_this : lw_shared_ptr_counter_base {};
template <typename T> struct BOX : lw_shared_ptr_counter_base { T _value; };
template <typename T> struct lw_shared_ptr { lw_shared_ptr_counter_base* _p = nullptr; };

unsigned this_shard_id();
template <typename T> struct shared_ptr { void* _b; T* _p; };
template <typename Service> struct sharded {
    struct entry { shared_ptr<Service> service; long freed; };
    std::vector<entry> _instances;
    Service& local() { return *_instances[this_shard_id()].service._p; }
};

}  // namespace seastar
