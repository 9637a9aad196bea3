// One thread-local for each way to reach one.
extern __thread int foreign;
int target = 5;

__thread int by_default = 7;
__attribute__((tls_model("initial-exec"))) __thread long by_initial_exec = -2;
__thread int *pointing = &target;
__thread char untouched[100];

int use_default(void) { return by_default++; }
long use_initial_exec(void) { return by_initial_exec++; }
int use_foreign(void) { return foreign; }
