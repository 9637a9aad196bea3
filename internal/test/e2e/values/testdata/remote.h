#pragma once

namespace app {
// Only other.cpp emits the constructor, so clang only declares the class elsewhere.
struct Remote {
    Remote();
    int port = 8080;
};

// No unit with debug information emits this one's vtable or constructor.
struct Hidden {
    virtual ~Hidden();
    int secret;
};

Remote *make_remote();
}
