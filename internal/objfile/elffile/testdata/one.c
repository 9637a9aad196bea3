__thread int counter = 0x11223344;
__thread long zeroed[3];
static __thread short twin = 0x5566;
__thread int shared_counter = 7; /* the linker stores "counter" as the tail of this name */
__attribute__((visibility("protected"))) __thread int pinned = 8;
const char greeting[] = "hello";
int blank[64];

static int bump(void) { return twin++; }
int one(void) { return bump() + counter + zeroed[1] + shared_counter + pinned + blank[3]; }
