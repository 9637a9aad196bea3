/* Frames that hold SVE vectors, in threads with different vector lengths. */
#include <arm_sve.h>
#include <signal.h>
#include <string.h>

#include "frames.h"

static volatile int *volatile nowhere;

OPAQUE static void escape(void *p) { KEEP(p); }

/* A function that takes vectors must save its caller's. */
OPAQUE static svint32_t takes(svint32_t passed, svbool_t mask) {
    FRAME("takes"); rest();
    return svadd_x(mask, passed, passed);
}

OPAQUE static long holds(long n) {
    long mine = n + 1;
    svint32_t counted = svindex_s32(n, 1);
    svbool_t three = svwhilelt_b32(0, 3);
    svfloat64x2_t pair = svcreate2(svdup_f64(1.5), svdup_f64(2.5));
    svint32_t *pointer = &counted;
    escape(&mine), escape(&three), escape(&pair), escape(&pointer);
    FRAME("holds"); counted = takes(counted, three);
    return mine + svaddv(three, counted);
}

/* Its frame has both vectors and a size that only the frame pointer tells. */
OPAQUE static long grows(long n) {
    char room[n];
    svint64_t wide = svdup_s64(n);
    escape(room), escape(&wide);
    FRAME("grows"); KEEP(holds(n));
    return svaddv(svptrue_b64(), wide);
}

OPAQUE static void plain(long length) {
    long outer = 2 * length;
    svint8_t bytes = svdup_s8(7);
    escape(&outer), escape(&bytes);
    FRAME("plain"); KEEP(grows(length));
    KEEP(outer);
}

static void set_length(long length) {
    if (prctl(PR_SVE_SET_VL, length, 0, 0, 0) != length) abort();
    report("length", 0, length);
}

static void work(long length) {
    set_length(length);
    FRAME("work"); plain(length);
    KEEP(length);
}

static void handler(int number) {
    svint32_t own = svdup_s32(number);
    escape(&own);
    FRAME("handler"); rest();
    escape(&own);
}

/* The signal arrives while a vector is in a register. */
OPAQUE static svint32_t faults(svint32_t live) {
    *nowhere = 1;
    __asm__ volatile("" : : "w"(live) : "memory");
    return live;
}

OPAQUE static void signaled(long n) {
    svint32_t kept = svindex_s32(n, 1);
    escape(&kept);
    FRAME("signaled"); KEEP(svaddv(svptrue_b32(), faults(kept)));
    escape(&kept);
}

static void crash(long length) {
    set_length(length);
    signaled(length);
    KEEP(length);
}

OPAQUE static long stepped(long n) {
    svint64_t lanes = svdup_s64(n);
    escape(&lanes); /* first */
    escape(&n);     /* second */
    return svlastb(svptrue_b64(), lanes) + n;
}

OPAQUE static long calls(long n) {
    svint64_t held = svdup_s64(n);
    escape(&held);
    long result = stepped(n);
    escape(&held);
    return result;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "loop") == 0)
        for (;;) KEEP(calls(21));
    signal(SIGSEGV, handler);
    report_spawn("short", work, 16);
    report_spawn("middle", work, 64);
    report_spawn("long", work, 256);
    report_spawn("signaled", crash, 32);
    report_spawn("overflowing", crash, 256); /* the kernel needs an extra record for these */
    if (argc > 1) abort();
    report_done();
}
