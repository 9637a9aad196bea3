// What several C++ files define, and the linker keeps once.
#include "mark.h"

namespace internal {
inline int *group_ptr() {
    static thread_local int sg;
    return &sg;
}
}  // namespace internal

template <class T> struct Pool {
    static thread_local T used;
};
template <class T> thread_local T Pool<T>::used;

inline thread_local long everywhere = 5;

namespace seastar {
struct reactor {
    int _id;
};
extern __thread reactor *local_engine;
}  // namespace seastar
