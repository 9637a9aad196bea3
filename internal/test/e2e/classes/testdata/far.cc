extern void (*volatile wait_here)();
extern volatile int sink;

extern "C" __attribute__((noinline)) int far(int there) { wait_here(); return sink - there; }
__attribute__((noinline)) static int far_static(int yours) { wait_here(); return sink ^ yours; }
extern "C" int call_far_static(int n) { return far_static(n) + 1; }
