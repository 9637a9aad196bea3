// Holds exceptions of many kinds. With TELL in its environment it reports what() of each.
// Without, it never calls those functions, so the PLT slots that they use stay unbound.
#include <any>
#include <exception>
#include <filesystem>
#include <fstream>
#include <future>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "report.h"

struct Constant : std::exception {
    const char *what() const noexcept override { return "a constant"; }
};

struct Member : std::exception {
    std::string message;
    explicit Member(const char *text) : message(text) {}
    const char *what() const noexcept override { return message.c_str(); }
};

struct Padding {
    virtual ~Padding() {}
    long filler[3] = {1, 2, 3};
};

struct Second : Padding, std::runtime_error {
    Second() : std::runtime_error("in the second base") {}
};

struct Left : virtual std::exception {};
struct Right : virtual std::exception {};
struct Diamond : Padding, Left, Right {
    char buffer[32] = "through a virtual base";
    const char *what() const noexcept override { return buffer; }
};

// The message of its base is not its own.
struct Overrides : std::runtime_error {
    int code;
    explicit Overrides(int code) : std::runtime_error("not this"), code(code) {}
    const char *what() const noexcept override { return code > 5 ? "large" : code < 0 ? "negative" : "small"; }
};

struct Formats : std::runtime_error {
    int code = 7;
    mutable char buffer[32] = "stale";
    Formats() : std::runtime_error("not this") {}
    const char *what() const noexcept override {
        snprintf(buffer, sizeof buffer, "code %d", code);
        return buffer;
    }
};

struct Twice : std::runtime_error, std::logic_error {
    Twice() : std::runtime_error("one"), std::logic_error("other") {}
};

struct Plain {
    int code;
};

namespace {
struct Private : std::logic_error {
    Private() : std::logic_error("private") {}
};
}

template <class Body> std::exception_ptr caught(Body body) {
    try {
        body();
    } catch (...) {
        return std::current_exception();
    }
    abort();
}

template <class T> std::exception_ptr thrown(T object) { return caught([&] { throw object; }); }

#define HOLD(name, ...) std::exception_ptr name = tell(#name, __VA_ARGS__)

static std::exception_ptr tell(const char *name, std::exception_ptr pointer) {
    if (getenv("TELL")) try {
        std::rethrow_exception(pointer);
    } catch (const std::exception &e) {
        report_text(name, nullptr, e.what());
    } catch (...) {
    }
    return pointer;
}

std::exception_ptr empty;
HOLD(runtime, thrown(std::runtime_error("disk on fire")));
HOLD(made, std::make_exception_ptr(std::logic_error("never thrown")));
HOLD(rethrown, caught([] { std::rethrow_exception(runtime); }));
HOLD(range, caught([] { (void)std::vector<int>().at(3); }));
HOLD(memory, thrown(std::bad_alloc()));
HOLD(system_error, thrown(std::system_error(ENOENT, std::generic_category(), "open")));
HOLD(promise, thrown(std::future_error(std::future_errc::broken_promise)));
HOLD(files, caught([] { (void)std::filesystem::file_size("/no/such/file"); }));
HOLD(stream, caught([] { std::ifstream("/no/such/file").exceptions(std::ios::failbit); }));
HOLD(constant, thrown(Constant()));
HOLD(brief, thrown(Member("short")));
HOLD(lengthy, thrown(Member("a message that is too long to lie within its string")));
HOLD(second, thrown(Second()));
HOLD(diamond, thrown(Diamond()));
HOLD(large, thrown(Overrides(9)));
HOLD(small, thrown(Overrides(2)));
HOLD(negative, thrown(Overrides(-2)));
HOLD(hidden, thrown(Private()));
HOLD(formats, thrown(Formats()));
HOLD(twice, thrown(Twice()));
HOLD(plain, thrown(Plain{404}));
HOLD(number, thrown(-42));
HOLD(real, thrown(2.5));
HOLD(literal, thrown("a literal"));
HOLD(text, thrown(std::string("a string")));
HOLD(long_text, thrown(std::string("a string that is too long to lie within itself")));
HOLD(outer, caught([] {
    try {
        throw std::out_of_range("inner");
    } catch (...) {
        std::throw_with_nested(std::runtime_error("outer"));
    }
}));

int main() { report_done(); }
