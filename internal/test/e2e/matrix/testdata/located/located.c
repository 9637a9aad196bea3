/* On aarch64, only clang 23 and later can give these variables a DWARF location. */
__thread int located_first = 1;
static __thread long located_second;

long *set_located(long value) {
    located_first = (int)value;
    located_second = -value;
    return &located_second;
}
