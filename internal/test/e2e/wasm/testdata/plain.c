// Compiled without atomics, where clang 22 makes a thread-local an ordinary variable.
__attribute__((import_module("env"), import_name("report"))) void report(const char *, const void *, int);

_Thread_local int demoted = 11;

void plain_work(int n) {
    demoted += n + 1;
    report("demoted", &demoted, demoted);
}
