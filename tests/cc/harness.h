/* Driving the cc plugin through the ABI, as the core would. */
#ifndef CC_HARNESS_H
#define CC_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tinct/ir.h"

/* Start from all zeros, or with services in `host`. */
typedef struct harness {
    tinct_host host;
    const char *cache_config;
    const tinct_plugin *plugin;
    tinct_device *device;
    tinct_arena arena;
    tinct_text output; /* of the last compilation */
    tinct_error error;
    uint64_t results[4];
} harness;

tinct_status open_cc(harness *h, const char *config);
void close_cc(harness *h);

/* `format` is NULL for code. */
tinct_status compile_cc(harness *h, const char *ir, const char *format, const char *target);

/* Compiles and loads, or fails the test. */
tinct_program *build_cc(harness *h, const char *ir);

tinct_status launch_cc(harness *h, tinct_program *program, const tinct_word *params);
void release_cc(harness *h, tinct_program *program);

/* Sums the numbers below a million, in a loop that is long enough for threads. */
extern const char SUM[];

/* Whether it gives the right sum. */
bool sums(harness *h, tinct_program *program);
bool builds_and_sums(harness *h);

#endif
