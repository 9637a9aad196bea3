// Every way to declare a thread-local in C++ that needs no initializer to run.
#include "shared.h"

typedef int int32_t;
typedef long int64_t;

struct kk {
    kk() = default;
    int x = 1, y = 2, z = 3;
    ~kk() {}
};
namespace a {
static thread_local kk v1;
thread_local kk v2;
}  // namespace a

thread_local int at_top;
static thread_local short in_file;
alignas(64) thread_local int aligned[3];

namespace seastar {
__thread reactor *local_engine;
static thread_local reactor the_engine;
}  // namespace seastar

namespace {
thread_local long bytes_sent;
struct migrator {
    int count;
};
thread_local migrator the_migrator;
}  // namespace
namespace debug {
thread_local migrator *static_migrators;
namespace {
thread_local unsigned bytes_sent;
}
}  // namespace debug

namespace versioned {
inline namespace v2 {
thread_local int exported;
static thread_local int kept;
inline int &slot() {
    static thread_local int inner;
    return inner;
}
}  // namespace v2
}  // namespace versioned

struct Shard {
    static thread_local int id;
    static inline thread_local int load = 7;  // clang calls 7 its constant value
    static thread_local long storage asm("shard_storage");
    struct Queue {
        static thread_local unsigned id;
    };

    Shard() {
        static thread_local int built;
        SET_AS("Shard::Shard::built", built);
    }
    ~Shard() {
        static thread_local int built;
        SET_AS("'Shard::~Shard()::built'", built);
    }
    void run() {
        static thread_local int obj;
        SET_AS("'Shard::run()::obj'", obj);
    }
    void run() const {
        static thread_local unsigned obj;
        SET_AS("'Shard::run() const::obj'", obj);
    }
    void operator()();
};
thread_local int Shard::id;
thread_local long Shard::storage;
thread_local unsigned Shard::Queue::id;

struct Numbered {
    explicit Numbered(int);
};

Numbered::Numbered(int) {
    static thread_local int built;
    SET_AS("Numbered::Numbered::built", built);
}

void Shard::operator()() {
    static thread_local int obj;
    SET_AS("'Shard::operator()()::obj'", obj);
}

template <bool enabled> struct error_injection {
    static inline thread_local int _local;
};
template <class T> thread_local T data_type_for_v;
template <class T, int n> static thread_local T private_v;

struct [[gnu::abi_tag("cxx11")]] stream {
    int width;
};
thread_local stream tagged;

template <class T> stream &stringify(const T &) {
    static thread_local stream ss;
    return ss;
}

template <class T> static void visit(const char *name) {
    static thread_local T depth;
    SET_AS(name, depth);
}

void counter() {
    static thread_local int calls;
    SET_AS("counter::calls", calls);
    SHOW_AS("'counter()::calls'", calls);
}

void over(int) {
    static thread_local int seen;
    SET_AS("'over(int)::seen'", seen);
    SHOW_AS("?over::seen", seen);
}

void over(const char *) {
    static thread_local unsigned seen;
    SET_AS("'over(const char *)::seen'", seen);
    SHOW_AS("?over::seen", seen);
}

// gcc gives these no linkage names.
static void quiet(int64_t) {
    static thread_local int obj;
    SET_AS("'quiet(long)::obj'", obj);
}

static void quiet(const kk &) {
    static thread_local unsigned obj;
    SET_AS("'quiet(const kk &)::obj'", obj);
}

namespace {
void hidden() {
    static thread_local int obj;
    SET_AS("hidden::obj", obj);
}
}  // namespace

static void with_lambda() {
    [] {
        static thread_local int obj;
        SET_AS("with_lambda::obj", obj);
    }();
}

void blocks() {
    {
        static thread_local int repeated;
        SET_AS("?blocks::repeated", repeated);
    }
    {
        static thread_local long repeated;
        SET_AS("?blocks::repeated", repeated);
    }
}

static void use_scopes() {
    SET(a::v1.x), SET(a::v2.x), SET_AS("'a::v1'.y", a::v1.y), SET_AS("'a'::v2.z", a::v2.z);
    SET(::at_top), SET(in_file), SET(aligned[2]), SET(everywhere);
    seastar::local_engine = &seastar::the_engine;
    SET(seastar::local_engine->_id);
    debug::static_migrators = &the_migrator;
    SET(debug::static_migrators->count), SET(bytes_sent), SET(debug::bytes_sent);
    SET(versioned::exported), SET(versioned::kept), SHOW(versioned::v2::exported);
    SET_AS("versioned::slot::inner", versioned::slot());
    SET(Shard::id), SET(Shard::load), SET(Shard::storage), SET(Shard::Queue::id), SET(tagged.width);
}

static void use_templates() {
    SET(Pool<int>::used), SET(Pool<unsigned>::used), SET(Pool<long>::used);
    SET(error_injection<true>::_local), SET(error_injection<false>::_local);
    SET(data_type_for_v<int32_t>), SET(data_type_for_v<int64_t>), SET(data_type_for_v<unsigned>);
    SET(private_v<int, 1>), SET(private_v<int, 2>), SET(private_v<long, 1>);
    SET_AS("stringify<int>::ss.width", stringify(1).width);
    SET_AS("'stringify<long>(long const&)::ss[abi:cxx11]'.width", stringify(1L).width);
    visit<int>("visit<int>::depth"), visit<unsigned>("visit<unsigned>::depth");
}

void use_names() {
    static thread_local int obj;
    SET_AS("use_names::obj", obj);
    use_scopes(), use_templates();
    counter(), over(1), over(""), quiet(1), quiet(a::v2), hidden(), with_lambda(), blocks();
    SET_AS("internal::group_ptr::sg", *internal::group_ptr());
    Shard shard;
    shard.run(), static_cast<const Shard &>(shard).run(), shard();
    Numbered{1};
}
