/* Optimised, this needs TLS opcodes, entry values, typed operations and implicit values. */
int global = 1;
__thread int hits = 2;
__thread long misses;

void use(long, double);

double mix(long count, double scale) {
    double ratio = 1.5;
    int cells[count];
    use((long)cells, ratio);
    use(count + 3, scale * 2);
    use(hits + misses + global, (double)count);
    return ratio;
}
