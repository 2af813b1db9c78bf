/* Which plugins the core accepts, and what it says of the others. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tinct/tinct.h"

static tinct_status create(const char *backend, tinct_runtime **runtime)
{
    tinct_options options = {.backend = backend, .config = "{\"plugin_path\": \"" PLUGINS "\"}"};
    return tinct_runtime_create(&options, runtime);
}

static void expect_to_run(const char *backend)
{
    static const char ir[] = "tinct 1.0\nparams memory i32\ntask\n%m = buffer 0\n%x = param i32 1\n"
                             "%y = mul i32 %x 6\nstore %m 0 %y\n";
    tinct_runtime *runtime;
    tinct_module *module;
    tinct_kernel *kernel;
    int32_t answer = 0;
    tinct_view view = {.data = &answer, .type = TINCT_I32, .rank = 1, .shape = (int64_t[]){1}};
    assert_int_equal(create(backend, &runtime), TINCT_OK);
    assert_int_equal(tinct_module_load_ir(runtime, "six.ir", ir, strlen(ir), &module), TINCT_OK);
    assert_int_equal(tinct_module_kernel(module, "main", &kernel), TINCT_OK);
    tinct_value arguments[] = {tinct_of_view(&view), tinct_int(7)};
    assert_int_equal(tinct_launch(kernel, arguments, 2, NULL, 0), TINCT_OK);
    assert_int_equal(answer, 42);
    tinct_runtime_destroy(runtime);
}

static void older_and_later_minor_versions_run(void **state)
{
    (void)state;
    expect_to_run("frozen");
    expect_to_run("later");
}

static void broken_plugins_are_refused_with_the_reason(void **state)
{
    (void)state;
    static const char *const reasons[][2] = {{"major", "version 2.0"},
                                             {"short", "too short"},
                                             {"slotless", "`launch`"},
                                             {"asleep", "the device is asleep"},
                                             {"text", "cannot be loaded"}};
    for (size_t k = 0; k < sizeof reasons / sizeof reasons[0]; k++) {
        tinct_runtime *runtime;
        assert_int_not_equal(create(reasons[k][0], &runtime), TINCT_OK);
        if (!strstr(tinct_last_error()->message, reasons[k][1]))
            fail_msg("%s: %s", reasons[k][0], tinct_last_error()->message);
        expect_to_run("interp");
    }
    expect_to_run("major,short,slotless,asleep,text,frozen");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(older_and_later_minor_versions_run),
        cmocka_unit_test(broken_plugins_are_refused_with_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
