/* What the tests of the C API share. */
#ifndef TINCT_TESTS_CORE_HARNESS_H
#define TINCT_TESTS_CORE_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tinct/tinct.h"

#define OK(call)                                                                                   \
    do {                                                                                           \
        if (call)                                                                                  \
            fail_msg("%s", tinct_last_error()->message);                                           \
    } while (0)

#define FAILS(call, status, words)                                                                 \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        if (!strstr(tinct_last_error()->message, words))                                           \
            fail_msg("\"%s\" is not in: %s", words, tinct_last_error()->message);                  \
    } while (0)

/* The arguments and their count. */
#define ARGS(...)                                                                                  \
    (tinct_value[]){__VA_ARGS__}, sizeof((tinct_value[]){__VA_ARGS__}) / sizeof(tinct_value)
#define INDEX(...) ((int64_t[]){__VA_ARGS__})

static inline int open_runtime(void **state)
{
    OK(tinct_runtime_create(NULL, (tinct_runtime **)state));
    return 0;
}

static inline int close_runtime(void **state)
{
    tinct_runtime_destroy(*state);
    return 0;
}

#define WITH_RUNTIME(test) cmocka_unit_test_setup_teardown(test, open_runtime, close_runtime)

#define MODULE(runtime, source) load(runtime, "import tinct as ti\n" source)

static inline tinct_module *load(tinct_runtime *runtime, const char *source)
{
    tinct_module *module;
    OK(tinct_module_load_source(runtime, "test.py", source, strlen(source), NULL, &module));
    return module;
}

static inline tinct_kernel *kernel(tinct_module *module, const char *name)
{
    tinct_kernel *found;
    OK(tinct_module_kernel(module, name, &found));
    return found;
}

static inline tinct_array *field(tinct_module *module, const char *name)
{
    tinct_array *found;
    OK(tinct_module_field(module, name, &found));
    return found;
}

#endif
