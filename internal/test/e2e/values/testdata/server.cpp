// The expressions that engineers type when they look into a sharded server.
#include <string>
#include <vector>

#include "expect.h"
#include "remote.h"

namespace app {
enum class State : unsigned char { Idle, Busy };
enum Color { Red = -1, Green = 5 };

struct Database { long rows; };
template <class Service> struct Sharded { Service *local; unsigned count; };
template <class T, int N> struct Ring { static constexpr int capacity = N; T slots[capacity]; };

struct Pool { unsigned _object_size; unsigned free : 5; int debt : 7; };
struct Memory {
    static constexpr unsigned long page_size = 4096;
    static const int levels = 3;
    static long total;
    static thread_local int owner;
    struct { union { Pool a[4]; char raw[32]; } _u; } small_pools;
};
long Memory::total = 99;
thread_local int Memory::owner;

struct Reactor { unsigned _id; State state; const char *name; };

struct Object { virtual ~Object() {} int id = 1; };
struct Reader : virtual Object { int read = 2; int pending = 20; };
struct Writer : virtual Object { int written = 3; int pending = 30; };
struct Stream : Reader, Writer { int both = 4; };
template <class T> struct Holder : Object { T held = 6; };
namespace { struct Private : Object { int own = 7; }; }

__thread Reactor *local_engine;
thread_local Memory cpu_mem;
thread_local int **_qs;
thread_local Sharded<Database> db;
thread_local Ring<unsigned long, 2> ring;
thread_local Color color;
thread_local Object *object, *holder, *private_object;
thread_local Writer *writer;
thread_local Memory &tracker = cpu_mem;
thread_local Remote *remote;
thread_local Hidden *hidden;
thread_local std::string name;
thread_local std::vector<std::string> names;
}

using namespace app;
int shadowed = 11;

static void members(int n) {
    local_engine = new Reactor{unsigned(n), State::Busy, "reactor"};
    cpu_mem.small_pools._u.a[3] = {64u + n, 17, -3};
    Memory::owner = 50 + n;
    _qs = new int *[2]{new int[2]{1, 2}, new int[2]{3, 4 + n}};
    color = Red;
    SAME_POINTER(app::local_engine);
    SAME_POINTER(&app::cpu_mem.small_pools._u.a[1] + 2);
    SAME_POINTER((unsigned char *)local_engine + sizeof(app::Reactor));
    expect("'app'::local_engine->_id", "%d", n);
    expect("local_engine._id", "%d", n);
    expect("*local_engine", "{`_id`:%d,`state`:`Busy`,`name`:`reactor`}", n);
    expect("cpu_mem.small_pools._u.a[3]", "{`_object_size`:%d,`free`:17,`debt`:-3}", 64 + n);
    expect("*_qs[1]@2", "[3,%d]", 4 + n);
    expect("_qs[1][0:2]", "[3,%d]", 4 + n);
    expect("color", "`Red`");
    expect("local_engine->state == app::State::Busy", "true");
    expect("(app::State)0", "`Idle`");
    SAME(tracker.small_pools._u.a[3]._object_size);
    SAME(_qs[1][1]);
    SAME(cpu_mem.page_size * cpu_mem.levels + cpu_mem.total + cpu_mem.owner);
    SAME(app::Memory::page_size + app::Memory::total + app::Memory::owner);
    SAME(::shadowed + app::Green);
    SAME(sizeof(app::Memory) + sizeof cpu_mem.small_pools._u.a[0]);
}

static void templates(int n) {
    db = {new Database{1000 + n}, 2};
    ring = {{5, 6}};
    char cast[128];
    snprintf(cast, sizeof cast, "((app::Sharded<app::Database>*)%p)->local->rows", (void *)&db);
    expect(cast, "%d", 1000 + n);
    SAME(((app::Ring<unsigned long, 2> *)&ring)->slots[1]);
    SAME(sizeof(app::Sharded<app::Database>));
    SAME(ring.capacity);
    SAME(app::Ring<unsigned long, 2>::capacity);
}

static void inheritance(int n) {
    Stream *stream = new Stream;
    stream->id = 40 + n;
    object = writer = stream;
    holder = new Holder<unsigned long>;
    private_object = new Private;
    expect("object->both", "4");
    expect("*holder", "{`id`:1,`held`:6}");
    expect("*private_object", "{`id`:1,`own`:7}");
    expect_error("object->pending", "ambiguous");
    SAME(writer->id + writer->pending);
    SAME(((app::Stream *)writer)->Reader::pending);
    SAME_POINTER((app::Object *)writer);
    SAME_POINTER(static_cast<app::Stream *>(writer));
    SAME_POINTER(dynamic_cast<app::Reader *>(object));
    SAME_POINTER(dynamic_cast<app::Reader *>(holder));
}

// clang only declares these types in this unit, and std::string in every unit.
static void declarations(int n) {
    remote = make_remote();
    hidden = (Hidden *)remote;
    name = "shard ";
    name += char('0' + n);
    names.resize(2);
    names[0] = name, names[1] = "a name that is too long for the buffer";
    expect("*remote", "{`port`:8080}");
    expect_error("hidden->secret", "-fstandalone-debug");
    expect("name", "`shard %d`", n);
    expect("names", "[`shard %d`,`a name that is too long for the buffer`]", n);
}

static void work(long n) { members(n), templates(n), inheritance(n), declarations(n); }

int main() {
    work(0);
    report_spawn("reactor-1", work, 1);
    report_done();
}
