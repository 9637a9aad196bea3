volatile int sink;
static inline void inner(int n) {
    sink = n;
}
__attribute__((noinline)) void outer(int n) {
    sink = 1;
    inner(n);
    sink = 2;
}
int main(int argc, char **argv) { outer(argc); }
