/* report.h for Fortran, which passes everything by reference and adds the lengths of strings. */
#include "report.h"

void tell_(const char *name, const int *value, size_t length) {
    char text[100];
    snprintf(text, sizeof text, "%.*s", (int)length, name);
    report(text, value, *value);
}

/* The main thread waits for the test, and the others sleep. */
void rest_(const int *number) {
    if (*number != 0) report_park();
    report_await_parked(2);
    report_done();
    _exit(0);
}
