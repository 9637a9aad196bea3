static __thread short twin = 0x7788;
int one(void);

static int bump(void) { return twin++; }
int main(void) { return bump() + one(); }
