/* Gradients through the C API, from a module and from a bundle of it. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/core/harness.h"
#include "tinct/bundle.h"
#include "tinct/gradients.h"

enum { N = 5 };

#define SOURCE                                                                                     \
    "x, y = [ti.field(ti.f64, 5, needs_grad=True, needs_dual=True) for _ in range(2)]\n"           \
    "loss = ti.field(ti.f64, (), needs_grad=True, needs_dual=True)\n"                              \
    "@ti.kernel\n"                                                                                 \
    "def power(n: ti.i32):\n"                                                                      \
    "    for i in x:\n"                                                                            \
    "        value = ti.f64(1)\n"                                                                  \
    "        for _ in range(n):\n"                                                                 \
    "            value *= x[i]\n"                                                                  \
    "        y[i] = value\n"                                                                       \
    "@ti.kernel\n"                                                                                 \
    "def total() -> ti.i32:\n"                                                                     \
    "    for i in y:\n"                                                                            \
    "        loss[None] += y[i]\n"                                                                 \
    "    return 7\n"                                                                               \
    "@ti.kernel\n"                                                                                 \
    "def square(a: ti.types.ndarray(ti.f64, 1)):\n"                                                \
    "    for i in a:\n"                                                                            \
    "        loss[None] += a[i] ** 2\n"                                                            \
    "@ti.kernel\n"                                                                                 \
    "def rebuild():\n"                                                                             \
    "    loss[None] = ti.bit_cast(ti.bit_cast(x[0], ti.i64) + 1, ti.f64)\n"

static const double VALUES[N] = {1, 2, 3, 4, 5};

typedef struct fixture {
    tinct_runtime *runtime;
    tinct_module *module;
} fixture;

#define RUNTIME (((fixture *)*state)->runtime)
#define LOADED (((fixture *)*state)->module)

static int open_module(void **state)
{
    open_runtime(state);
    tinct_runtime *runtime = *state;
    tinct_module *module = MODULE(runtime, SOURCE);
    if (getenv("FROM_BUNDLE")) {
        OK(tinct_module_export(module, NULL, "gradients.bundle"));
        tinct_module_destroy(module);
        OK(tinct_module_load(runtime, "gradients.bundle", NULL, &module));
        remove("gradients.bundle");
    }
    OK(tinct_array_write(field(module, "x"), VALUES, sizeof VALUES));
    fixture *both = test_malloc(sizeof *both);
    *both = (fixture){runtime, module};
    *state = both;
    return 0;
}

static int close_module(void **state)
{
    tinct_runtime_destroy(RUNTIME);
    test_free(*state);
    return 0;
}

static void expect(tinct_array *array, tinct_derivative which, const double *wanted, size_t count)
{
    double found[N];
    OK(tinct_array_derivative(array, which, &array));
    OK(tinct_array_read(array, found, count * sizeof *found));
    assert_memory_equal(found, wanted, count * sizeof *found);
}

static void run_both(tinct_module *module)
{
    int32_t result = 0;
    OK(tinct_launch(kernel(module, "power"), ARGS(tinct_int(3)), NULL, 0));
    OK(tinct_launch(kernel(module, "total"), NULL, 0, &result, sizeof result));
    assert_int_equal(result, 7);
}

static void by_hand(void **state)
{
    tinct_kernel *grad;
    OK(tinct_array_fill(field(LOADED, "y.grad"), &(double){1}, sizeof(double)));
    OK(tinct_kernel_derivative(kernel(LOADED, "power"), TINCT_GRAD, &grad));
    OK(tinct_launch(grad, ARGS(tinct_int(2)), NULL, 0));
    expect(field(LOADED, "x"), TINCT_GRAD, (double[]){2, 4, 6, 8, 10}, N);
    FAILS(tinct_kernel_derivative(grad, TINCT_GRAD, &grad), TINCT_ERROR_UNSUPPORTED,
          "none of its own");
}

static void on_a_tape(void **state)
{
    tinct_array *x = field(LOADED, "x");
    tinct_tape_options options = {.loss = field(LOADED, "loss"), .checked = &x, .checked_count = 1};
    for (int round = 0; round < 2; round++) {
        OK(tinct_tape_begin(RUNTIME, &options));
        run_both(LOADED);
        OK(tinct_tape_end(RUNTIME));
        expect(x, TINCT_GRAD, (double[]){3, 12, 27, 48, 75}, N);
    }
    FAILS(tinct_tape_end(RUNTIME), TINCT_ERROR_ARGUMENT, "no tape");
}

/* A check would put back what the memory held, after the host has found another use for it. */
static void wrapped_memory_that_goes_under_a_check(void **state)
{
    tinct_array *x = field(LOADED, "x"), *wrapped;
    tinct_tape_options options = {.loss = field(LOADED, "loss"), .checked = &x, .checked_count = 1};
    double cell = 1;
    OK(tinct_array_wrap(RUNTIME, &(tinct_view){&cell, .type = TINCT_F64}, &wrapped));
    OK(tinct_tape_begin(RUNTIME, &options));
    run_both(LOADED);
    tinct_array_destroy(wrapped);
    FAILS(tinct_tape_end(RUNTIME), TINCT_ERROR_ARGUMENT, "wrapped array was destroyed");
}

static void in_forward_mode(void **state)
{
    const double seed[N] = {1, 0, 0, 0, 10};
    tinct_tape_options options = {TINCT_DUAL, .parameter = field(LOADED, "x"), .seed = seed};
    FAILS(tinct_tape_begin(RUNTIME, &options), TINCT_ERROR_ARGUMENT, "takes 40 bytes");
    options.seed_size = sizeof seed;
    OK(tinct_tape_begin(RUNTIME, &options));
    run_both(LOADED);
    OK(tinct_tape_end(RUNTIME));
    expect(field(LOADED, "loss"), TINCT_DUAL, (double[]){753}, 1);
}

static void an_overwritten_value(void **state)
{
    OK(tinct_tape_begin(RUNTIME, &(tinct_tape_options){.loss = field(LOADED, "loss")}));
    run_both(LOADED);
    OK(tinct_array_set(field(LOADED, "x"), INDEX(2), &(double){0}, sizeof(double)));
    FAILS(tinct_tape_end(RUNTIME), TINCT_ERROR_FAULT, "test.py:9: x was overwritten");
    assert_int_equal(tinct_last_error()->line, 9);
}

static void a_kernel_with_no_gradient(void **state)
{
    OK(tinct_tape_begin(RUNTIME, NULL));
    assert_int_not_equal(tinct_launch(kernel(LOADED, "rebuild"), NULL, 0, NULL, 0), TINCT_OK);
    OK(tinct_tape_pause(RUNTIME, NULL, NULL));
    OK(tinct_launch(kernel(LOADED, "rebuild"), NULL, 0, NULL, 0));
}

static void ndarrays(void **state)
{
    tinct_array *arrays[2], *grad;
    OK(tinct_tape_begin(RUNTIME, &(tinct_tape_options){.loss = field(LOADED, "loss")}));
    for (int k = 0; k < 2; k++) {
        tinct_view form = {.type = TINCT_F64, .rank = 1, .shape = INDEX(N)};
        OK(tinct_array_create(RUNTIME, &form, &arrays[k]));
        OK(tinct_array_derivative(arrays[k], TINCT_GRAD, &grad));
        OK(k ? tinct_array_copy(arrays[k], field(LOADED, "x"))
             : tinct_array_write(arrays[k], VALUES, sizeof VALUES));
        OK(tinct_launch(kernel(LOADED, "square"), ARGS(tinct_of_array(arrays[k])), NULL, 0));
    }
    tinct_array_destroy(arrays[1]);
    OK(tinct_tape_end(RUNTIME));
    expect(arrays[0], TINCT_GRAD, (double[]){2, 4, 6, 8, 10}, N);
    expect(field(LOADED, "x"), TINCT_GRAD, (double[]){2, 4, 6, 8, 10}, N);
}

static tinct_status launch_linear_gradient(void *module)
{
    tinct_kernel *grad;
    tinct_status status = tinct_kernel_derivative(kernel(module, "power"), TINCT_GRAD, &grad);
    return status ? status : tinct_launch(grad, ARGS(tinct_int(1)), NULL, 0);
}

static void a_gradient_of_the_hosts(void **state)
{
    OK(tinct_tape_begin(RUNTIME, &(tinct_tape_options){.loss = field(LOADED, "loss")}));
    OK(tinct_tape_pause(RUNTIME, launch_linear_gradient, LOADED));
    OK(tinct_launch(kernel(LOADED, "power"), ARGS(tinct_int(3)), NULL, 0));
    tinct_tape_resume(RUNTIME);
    OK(tinct_launch(kernel(LOADED, "total"), NULL, 0, NULL, 0));
    OK(tinct_tape_end(RUNTIME));
    expect(field(LOADED, "x"), TINCT_GRAD, (double[]){1, 1, 1, 1, 1}, N);
}

static void a_module_that_goes_under_a_tape(void **state)
{
    OK(tinct_tape_begin(RUNTIME, &(tinct_tape_options){.loss = field(LOADED, "loss")}));
    run_both(LOADED);
    tinct_module_destroy(LOADED);
    FAILS(tinct_tape_end(RUNTIME), TINCT_ERROR_ARGUMENT, "was destroyed");
}

#define WITH_MODULE(test) cmocka_unit_test_setup_teardown(test, open_module, close_module)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_MODULE(by_hand),
        WITH_MODULE(on_a_tape),
        WITH_MODULE(wrapped_memory_that_goes_under_a_check),
        WITH_MODULE(in_forward_mode),
        WITH_MODULE(an_overwritten_value),
        WITH_MODULE(a_kernel_with_no_gradient),
        WITH_MODULE(ndarrays),
        WITH_MODULE(a_gradient_of_the_hosts),
        WITH_MODULE(a_module_that_goes_under_a_tape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
