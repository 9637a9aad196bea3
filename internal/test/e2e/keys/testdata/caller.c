#include "report.h"

void fill(long);
long get_counter(void), *counter_address(void), get_small(void), through_another(void);
int get_depth(void);
_Bool is_busy(void);
double get_load(void);
float get_share(void);
const char *get_label(void);
void *get_keyed(void);

#define SAY(expression, format, ...) \
    do { char text[64]; snprintf(text, sizeof text, format, __VA_ARGS__); report_text(expression, 0, text); } while (0)
#define CALL(call, format) SAY(#call, format, call)

static void work(long n) {
    fill(n);
    CALL(get_counter(), "%ld");
    CALL(*counter_address(), "%ld");
    CALL(counter_address(), "\"%p\"");
    CALL((char *)get_label(), "\"%s\"");
    CALL(get_depth(), "%d");
    CALL(get_small(), "%ld");
    CALL((int)is_busy(), "%d");
    CALL(get_load(), "%g");
    CALL(get_share(), "%g");
    CALL((void *)get_keyed(), "\"%p\"");
    CALL(through_another(), "%ld");
    CALL((unsigned long)pthread_self(), "%lu");
    SAY("never_called()", "%ld", 40 + n);
    errno = 20 + n;
    CALL(*__errno_location(), "%d");
    CALL(__errno_location(), "\"%p\"");
}

int main(void) {
    report_allow_tracing();
    work(0);
    report_spawn("worker-1", work, 1);
    errno = 20;
    report_done();
}
