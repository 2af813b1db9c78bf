/*
 * test_stress_many [COUNT [TEST]]: that many of each thing that a runtime keeps, and each one is
 * found again. Given a count it also prints the processor time of each step, to be compared among
 * counts.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../core/harness.h"
#include "tinct/bundle.h"
#include "tinct/gradients.h"
#include "tinct/profile.h"
#include "tinct/trace.h"

#define TRACE "many.trace"
#define BUNDLE "many.bundle"
#define EACH(k) for (int(k) = 0; (k) < count; (k)++)

#define KERNELS                                                                                    \
    "import tinct as ti\n"                                                                         \
    "F, K = ti.field, ti.kernel\n"                                                                 \
    "@K\n"                                                                                         \
    "def constant(c: ti.template()) -> int: return c\n"                                            \
    "@K\n"                                                                                         \
    "def bump(x: ti.template()) -> int:\n"                                                         \
    "    x[0] += 1\n"                                                                              \
    "    return x[0]\n"                                                                            \
    "@K\n"                                                                                         \
    "def first(a: ti.types.ndarray(int, 1)) -> int: return a[0]\n"

static int count = 1000;
static bool shows_times;

static void lap(const char *step)
{
    static clock_t last;
    if (shows_times)
        printf("%-32s %8.3f s\n", step, (double)(clock() - last) / CLOCKS_PER_SEC);
    last = clock();
}

static const char *numbered(const char *stem, int k)
{
    static char name[32];
    snprintf(name, sizeof name, "%s%d", stem, k);
    return name;
}

/* KERNELS, and for each number a definition that has it twice, between these three pieces. */
static tinct_module *load_many(tinct_runtime *runtime, const char *before, const char *between,
                               const char *after)
{
    char *source;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    fputs(KERNELS, text);
    EACH (k)
        fprintf(text, "%s%d%s%d%s\n", before, k, between, k, after);
    fclose(text);
    tinct_module *module = load(runtime, source);
    free(source);
    lap("load the module");
    return module;
}

static int32_t call(tinct_module *module, const char *name, const tinct_value *arguments, size_t n)
{
    int32_t result;
    OK(tinct_launch(kernel(module, name), arguments, n, &result, sizeof result));
    return result;
}

static void count_launch(void *user, const tinct_replayed_launch *launch)
{
    assert_true(!launch->failure && !launch->difference);
    ++*(int *)user;
}

static void replay(tinct_runtime *recorded, int launches)
{
    int seen = 0;
    tinct_runtime *other;
    OK(tinct_record_stop(recorded));
    OK(tinct_runtime_create(NULL, &other));
    OK(tinct_replay(other, TRACE, &(tinct_replay_options){recorded, .user = &seen, count_launch}));
    assert_int_equal(seen, launches);
    tinct_runtime_destroy(other);
    remove(TRACE);
    lap("replay and compare");
}

static tinct_module *through_bundle(tinct_runtime *runtime, tinct_module *module,
                                    const tinct_bundle_options *options)
{
    OK(tinct_module_export(module, options, BUNDLE));
    tinct_module_destroy(module);
    lap("export");
    OK(tinct_module_load(runtime, BUNDLE, NULL, &module));
    remove(BUNDLE);
    lap("load the bundle");
    return module;
}

static void specialisations(void **state)
{
    tinct_module *module = load(*state, KERNELS);
    for (int round = 0; round < 2; round++) {
        EACH (k)
            assert_int_equal(call(module, "constant", ARGS(tinct_int(k))), k);
        lap(round ? "launch each again" : "compile each");
    }
    tinct_bundle_kernel *instances = calloc(count, sizeof *instances);
    tinct_value *values = calloc(count, sizeof *values);
    EACH (k) {
        values[k] = tinct_int(k);
        instances[k].call = (tinct_call){kernel(module, "constant"), &values[k], 1};
    }
    module = through_bundle(*state, module, &(tinct_bundle_options){.kernels = instances, count});
    EACH (k)
        assert_int_equal(call(module, "constant", &values[k], 1), k);
    lap("launch each from it");
    free(values);
    free(instances);
}

static void kernels(void **state)
{
    tinct_module *module = load_many(*state, "@K\ndef k", "()->int:return ", "");
    module = through_bundle(*state, module, &(tinct_bundle_options){.kernels = NULL});
    OK(tinct_profile_start(*state));
    EACH (k)
        assert_int_equal(call(module, numbered("k", k), NULL, 0), k);
    lap("find and profile each");
    tinct_profile *profile;
    OK(tinct_profile_create(*state, &profile));
    assert_in_range(profile->time_count, count, 2 * count);
    tinct_profile_destroy(profile);
    lap("report");
}

static tinct_module *load_fields(tinct_runtime *runtime)
{
    return load_many(runtime, "x", "=F(int,1,offset=0*", ")");
}

static void fields(void **state)
{
    tinct_module *module = load_fields(*state);
    EACH (k)
        OK(tinct_array_fill(field(module, numbered("x", k)), &k, sizeof k));
    lap("find and fill each");
    EACH (k)
        assert_int_equal(
            call(module, "first", ARGS(tinct_of_array(field(module, numbered("x", k))))), k);
    lap("pass each as an array");
    EACH (k) {
        char text[48];
        tinct_call parsed;
        snprintf(text, sizeof text, "first(x%d)", k);
        OK(tinct_module_parse_call(module, text, &parsed));
        assert_int_equal(call(module, "first", parsed.arguments, 1), k);
    }
    lap("name each in a call");
    tinct_profile *profile;
    OK(tinct_profile_create(*state, &profile));
    assert_true(profile->memory_count >= (size_t)count);
    tinct_profile_destroy(profile);
    lap("report their memory");
    module = through_bundle(*state, module, NULL);
    EACH (k)
        assert_int_equal(
            call(module, "first", ARGS(tinct_of_array(field(module, numbered("x", k))))), k);
    lap("pass each from it");
}

static void trees(void **state)
{
    OK(tinct_record_start(*state, TRACE));
    tinct_module *module = load_fields(*state);
    EACH (k)
        assert_int_equal(
            call(module, "bump", ARGS(tinct_of_array(field(module, numbered("x", k))))), 1);
    lap("record a template of each");
    EACH (k) {
        tinct_array *x = field(module, numbered("x", k));
        assert_int_equal(call(module, "bump", ARGS(tinct_of_array(x))), 2);
        OK(tinct_field_destroy_tree(x));
        FAILS(tinct_launch(kernel(module, "bump"), ARGS(tinct_of_array(x)), NULL, 0),
              TINCT_ERROR_ARGUMENT, "destroyed");
    }
    lap("destroy each");
    replay(*state, 2 * count);
}

static void ndarrays(void **state)
{
    tinct_module *module = load(*state, KERNELS);
    tinct_array **arrays = calloc(count, sizeof(tinct_array *));
    OK(tinct_record_start(*state, TRACE));
    EACH (k) {
        OK(tinct_array_create(*state, &(tinct_view){.type = TINCT_I32, .rank = 1, INDEX(1)},
                              &arrays[k]));
        OK(tinct_array_fill(arrays[k], &k, sizeof k));
    }
    lap("record making each");
    EACH (k) {
        tinct_view own = {&k, TINCT_I32, 1, .shape = INDEX(1)};
        assert_int_equal(call(module, "first", ARGS(tinct_of_view(&own))), k);
        assert_int_equal(call(module, "first", ARGS(tinct_of_array(arrays[k]))), k);
        tinct_array_destroy(arrays[k]);
    }
    lap("pass and destroy each");
    free(arrays);
    replay(*state, 2 * count);
}

static void modules(void **state)
{
    tinct_module **all = calloc(count, sizeof(tinct_module *));
    OK(tinct_record_start(*state, TRACE));
    EACH (k)
        all[k] = MODULE(*state, "x = ti.field(int, 1)\n@ti.kernel\ndef get() -> int: return x[0]");
    lap("record loading each");
    EACH (k) {
        OK(tinct_array_fill(field(all[k], "x"), &k, sizeof k));
        assert_int_equal(call(all[k], "get", NULL, 0), k);
        tinct_module_destroy(all[k]);
    }
    lap("launch and destroy each");
    free(all);
    replay(*state, count);
}

static void tape(void **state)
{
    tinct_module *module = load_many(*state, "x", "=F(float,1,offset=0*", ")");
    tinct_module *taped = MODULE(*state, "x = ti.field(float, (), needs_grad=True)\n"
                                         "loss = ti.field(float, (), needs_grad=True)\n"
                                         "@ti.kernel\n"
                                         "def add(): loss[None] += x[None]\n");
    OK(tinct_tape_begin(*state, &(tinct_tape_options){.loss = field(taped, "loss")}));
    EACH (k) {
        OK(tinct_array_fill(field(module, numbered("x", k)), &(float){1}, sizeof(float)));
        OK(tinct_launch(kernel(taped, "add"), NULL, 0, NULL, 0));
    }
    lap("write and launch on it");
    OK(tinct_tape_end(*state));
    float gradient;
    OK(tinct_array_read(field(taped, "x.grad"), &gradient, sizeof gradient));
    assert_true(gradient == (float)count);
    lap("rewind");
}

static int32_t seven(void)
{
    return 7;
}

static void functions(void **state)
{
    tinct_module *module = load(*state, KERNELS);
    EACH (k) {
        char declaration[48];
        snprintf(declaration, sizeof declaration, "f%d() -> i32", k);
        OK(tinct_runtime_define(*state, declaration, (tinct_function_pointer)seven));
        assert_int_equal(call(module, "constant", ARGS(tinct_int(k))), k);
    }
    FAILS(tinct_runtime_define(*state, "f0(i32) -> i32", (tinct_function_pointer)seven),
          TINCT_ERROR_ARGUMENT, "f0()->i32 is defined already");
    lap("define each, and compile");
}

static int begin(void **state)
{
    open_runtime(state);
    lap("open the runtime");
    return 0;
}

static int end(void **state)
{
    close_runtime(state);
    lap("destroy the runtime");
    return 0;
}

#define MANY(things) cmocka_unit_test_setup_teardown(things, begin, end)

int main(int argc, char **argv)
{
    shows_times = argc > 1;
    count = shows_times ? (int)strtol(argv[1], NULL, 10) : count;
    cmocka_set_test_filter(argc > 2 ? argv[2] : NULL);
    const struct CMUnitTest tests[] = {
        MANY(specialisations), MANY(kernels), MANY(fields), MANY(trees),
        MANY(ndarrays),        MANY(modules), MANY(tape),   MANY(functions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
