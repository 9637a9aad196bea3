volatile int negative = -77, three = 3;

__attribute__((noipa)) void probe(void) {}

__attribute__((noipa)) int divide(int x, double ratio) {
    int quotient = x / 10;
    probe();
    return x;
}

__attribute__((noipa)) int corner(int n, int rows[][n]) {
    probe();
    return rows[0][1];
}

int main(void) {
    int rows[2][3] = {{1, 2, 3}, {4, 5, 6}};
    divide(negative, 2.5);
    return corner(three, rows);
}
