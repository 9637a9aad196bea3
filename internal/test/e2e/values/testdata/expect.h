// Lets a fixture say what tlv must answer for an expression in the calling thread.
#pragma once
#include "report.h"

// The expression has a value, given as JSON. Quotes are written as backticks, to spare backslashes.
__attribute__((format(printf, 2, 3))) static inline void expect(const char *expression, const char *format, ...) {
    char json[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(json, sizeof json, format, arguments);
    va_end(arguments);
    for (char *c = json; *c; c++) {
        if (*c == '`') *c = '"';
    }
    report_text(expression, nullptr, json);
}

// The expression's record has an error, on the whole or on a part, that mentions the words.
static inline void expect_error(const char *expression, const char *words) { expect(expression, "!%s", words); }

// tlv must compute the same integer as the compiler.
#define SAME(...) expect(#__VA_ARGS__, "%lld", (long long)(__VA_ARGS__))
// tlv must compute the same pointer as the compiler.
#define SAME_POINTER(...) expect(#__VA_ARGS__, "`0x%lx`", (unsigned long)(__VA_ARGS__))
