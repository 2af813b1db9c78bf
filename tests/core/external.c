/* Kernels that call their host. */
#include <stdatomic.h>

#include "harness.h"

static atomic_int visits;

static float scale(float x, int32_t *count)
{
    visits++;
    *count += 10;
    return 2 * x;
}

static float halve(float x, const int32_t *count)
{
    return x / 2 + (float)*count;
}

static tinct_kernel *sum_kernel(tinct_runtime *runtime)
{
    return kernel(MODULE(runtime, "@ti.external\n"
                                  "def scale(x: ti.f32, count: ti.ref(ti.i32)) -> ti.f32: ...\n"
                                  "@ti.kernel\n"
                                  "def sum(n: int) -> ti.f64:\n"
                                  "    total = ti.f64(0)\n"
                                  "    for i in range(n):\n"
                                  "        count = 1\n"
                                  "        total += scale(i, count) + count\n"
                                  "    return total\n"),
                  "sum");
}

static double sum(tinct_kernel *summing)
{
    double total;
    OK(tinct_launch(summing, ARGS(tinct_int(1000)), &total, sizeof total));
    return total;
}

static void a_function_is_defined_and_replaced(void **state)
{
    tinct_kernel *summing = sum_kernel(*state);
    FAILS(tinct_launch(summing, ARGS(tinct_int(1)), NULL, 0), TINCT_ERROR_UNAVAILABLE,
          "test.py:9: the host has not defined the function scale(f32, i32*) -> f32");
    OK(tinct_runtime_define(*state, "scale(f32,i32 *)->f32", (tinct_function_pointer)scale));
    assert_true(sum(summing) == 999000 + 11000);
    assert_int_equal(visits, 1000);
    OK(tinct_runtime_define(*state, "scale(f32, i32*) -> f32", (tinct_function_pointer)halve));
    assert_true(sum(summing) == 249750 + 2000);
}

static void types_must_agree(void **state)
{
    tinct_function_pointer function = (tinct_function_pointer)scale;
    FAILS(tinct_runtime_define(*state, "scale", function), TINCT_ERROR_ARGUMENT, "a declaration");
    FAILS(tinct_runtime_define(*state, "scale()", NULL), TINCT_ERROR_ARGUMENT, "an address");
    OK(tinct_runtime_define(*state, "scale(f32, i64*) -> f32", function));
    FAILS(tinct_runtime_define(*state, "scale(f32)", function), TINCT_ERROR_ARGUMENT, "already");
    FAILS(tinct_launch(sum_kernel(*state), ARGS(tinct_int(1)), NULL, 0), TINCT_ERROR_UNAVAILABLE,
          "is scale(f32,i64*)->f32, not scale(f32,i32*)->f32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {WITH_RUNTIME(a_function_is_defined_and_replaced),
                                       WITH_RUNTIME(types_must_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
