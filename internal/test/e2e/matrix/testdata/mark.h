/* Lets the fixture's files report their variables without any standard header. */
#ifndef MARK_H
#define MARK_H

#ifdef __cplusplus
extern "C" {
#endif

/* Never repeats, and is negative, so that a value shows which variable and type were read. */
long next_value(void);

/* Reports a variable under the name that tlv must find it by.
 * A name that starts with "?" matches several variables, and tlv must say so. */
void mark(const char *name, const void *address, long long value);

void use_names(void), use_one(void), use_two(void), use_plain(void), use_left(void), use_right(void);
void use_library(void), use_lazy(void), use_lazy_statics(void);

#ifdef __cplusplus
}
#endif

#define SHOW_AS(name, ...) mark(name, &(__VA_ARGS__), (__VA_ARGS__))
#define SHOW(...) SHOW_AS(#__VA_ARGS__, __VA_ARGS__)
#define SET_AS(name, ...) ((__VA_ARGS__) = next_value(), SHOW_AS(name, __VA_ARGS__))
#define SET(...) SET_AS(#__VA_ARGS__, __VA_ARGS__)

#endif
