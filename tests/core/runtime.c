/* Config, discovery and the choice of a backend. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness.h"

#define ODD "{\"plugin_path\": \"" ODD_PLUGINS "\"}"

static tinct_status try_backend(const char *backend, const char *config)
{
    tinct_runtime *runtime;
    tinct_status status =
        tinct_runtime_create(&(tinct_options){.backend = backend, .config = config}, &runtime);
    assert_true(!runtime == !!status);
    tinct_runtime_destroy(runtime);
    return status;
}

static void expect_choice(tinct_options options, const char *backend)
{
    tinct_runtime *runtime;
    OK(tinct_runtime_create(&options, &runtime));
    assert_string_equal(tinct_runtime_describe(runtime)->backend, backend);
    tinct_runtime_destroy(runtime);
}

static void each_rejection_keeps_its_reason(void **state)
{
    (void)state;
    tinct_runtime *runtime;
    FAILS(tinct_runtime_create(&(tinct_options){.reserved[15] = 1}, &runtime), TINCT_ERROR_ARGUMENT,
          "later release");
    FAILS(try_backend("major", ODD), TINCT_ERROR_UNAVAILABLE, "ABI version 2.0");
    FAILS(try_backend("short", ODD), TINCT_ERROR_UNAVAILABLE, "executor table is too short");
    FAILS(try_backend("slot", ODD), TINCT_ERROR_UNAVAILABLE, "slot `fill`");
    FAILS(try_backend("text", ODD), TINCT_ERROR_UNAVAILABLE, "cannot be loaded as a library");
    FAILS(try_backend("closed", ODD), TINCT_ERROR_UNAVAILABLE, "the lid is shut");
    FAILS(try_backend("absent", ODD), TINCT_ERROR_UNAVAILABLE, "searched " ODD_PLUGINS);
    FAILS(try_backend("interp:7", NULL), TINCT_ERROR_UNAVAILABLE, "no device 7");
}

static void lists_and_auto_fall_back(void **state)
{
    (void)state;
    expect_choice((tinct_options){.backend = "major,closed,absent,interp", .config = ODD},
                  "interp");
    expect_choice((tinct_options){.backend = "interp:7, interp"}, "interp");
    expect_choice((tinct_options){.config = ODD}, "cpu");
}

static void the_list_names_good_and_bad(void **state)
{
    (void)state;
    tinct_backend_list *list;
    OK(tinct_backend_list_create(&(tinct_options){.config = ODD}, &list));
    size_t rejected = 0;
    for (size_t k = 0; k < list->count; k++)
        rejected += !list->backends[k].description && list->backends[k].problem;
    assert_int_equal(rejected, 4);
    assert_string_equal(list->folders[0], ODD_PLUGINS);
    tinct_backend_list_destroy(list);
    char *path;
    OK(tinct_backend_path(&(tinct_options){.config = ODD}, "plain", &path));
    assert_string_equal(path, ODD_PLUGINS "/libtinct-plain.so");
    free(path);
}

static void the_host_beats_the_environment_beats_the_file(void **state)
{
    (void)state;
    char path[] = "config-XXXXXX";
    dprintf(mkstemp(path), "\xef\xbb\xbf{\r\n\"backend\": [\"absent\", \"plain\"],\r\n"
                           "\"plugin_path\": \"" ODD_PLUGINS "\"}");
    setenv("TINCT_CONFIG", path, 1);
    expect_choice((tinct_options){0}, "plain");
    setenv("TINCT_BACKEND", "remote", 1);
    expect_choice((tinct_options){0}, "remote");
    expect_choice((tinct_options){.config = "{\"backend\": \"cpu\"}"}, "cpu");
    expect_choice((tinct_options){.backend = "interp"}, "interp");
    unsetenv("TINCT_BACKEND");
    unsetenv("TINCT_CONFIG");
    unlink(path);
}

static void wrong_settings_are_named(void **state)
{
    (void)state;
    FAILS(try_backend(NULL, "{\n\"backend\": cpu}"), TINCT_ERROR_CONFIG, ":2: this is not valid");
    FAILS(try_backend(NULL, "{\"backend\": \"cpu\",\n}"), TINCT_ERROR_CONFIG, "no comma after");
    FAILS(try_backend(NULL, "{\"backend\": [\"cpu\", ]}"), TINCT_ERROR_CONFIG, "no comma after");
    FAILS(try_backend(NULL, "{ // why\n}"), TINCT_ERROR_CONFIG, "no comments");
    FAILS(try_backend(NULL, "{'backend': 'cpu'}"), TINCT_ERROR_CONFIG, "double quotes");
    FAILS(try_backend(NULL, " \n"), TINCT_ERROR_CONFIG, "it is empty");
    FAILS(try_backend(NULL, "{\"backned\": \"cpu\"}"), TINCT_ERROR_CONFIG, "backned");
    FAILS(try_backend(NULL, "{\"backend\": []}"), TINCT_ERROR_CONFIG, "empty");
    FAILS(try_backend(NULL, "{\"language\": {\"default_fp\": 1}}"), TINCT_ERROR_CONFIG, "f64");
    FAILS(try_backend("cpu,interp", "{\"cpu\": {\"treads\": 1}}"), TINCT_ERROR_CONFIG, "treads");
    FAILS(try_backend("../cpu", NULL), TINCT_ERROR_CONFIG, "NAME:DEVICE");
}

static void the_current_directory_is_not_searched(void **state)
{
    (void)state;
    assert_int_equal(chdir(ODD_PLUGINS), 0);
    setenv("TINCT_PLUGIN_PATH", ":", 1);
    FAILS(try_backend("plain", NULL), TINCT_ERROR_UNAVAILABLE, "no libtinct-plain.so");
    unsetenv("TINCT_PLUGIN_PATH");
}

static void a_missing_feature_is_named(void **state)
{
    (void)state;
    tinct_runtime *runtime;
    OK(tinct_runtime_create(&(tinct_options){.backend = "plain", .config = ODD}, &runtime));
    tinct_module *module = MODULE(runtime, "@ti.kernel\ndef k(a: ti.f64) -> ti.f64: return a * a");
    FAILS(tinct_launch(kernel(module, "k"), ARGS(tinct_int(1)), NULL, 0), TINCT_ERROR_UNSUPPORTED,
          "feature f64");
    tinct_runtime_destroy(runtime);
}

typedef struct ledger {
    char printed[64];
    size_t held, jobs;
} ledger;

static void keep_text(void *user, const char *text, size_t size)
{
    strncat(((ledger *)user)->printed, text, size);
}

static void *take(void *user, size_t size, size_t alignment)
{
    ((ledger *)user)->held += size;
    void *memory;
    return posix_memalign(&memory, alignment, size) ? NULL : memset(memory, 0xff, size);
}

static void give_back(void *user, void *memory, size_t size)
{
    ((ledger *)user)->held -= size;
    free(memory);
}

static void run_jobs(void *user, uint32_t count, void (*job)(void *, uint32_t), void *data)
{
    ((ledger *)user)->jobs += count;
    while (count--)
        job(data, count);
}

static void the_hosts_services_are_used(void **state)
{
    (void)state;
    ledger host = {0};
    tinct_options options = {.backend = "cpu",
                             .config = "{\"cpu\": {\"threads\": 2, \"always_use_threads\": true}}",
                             .user = &host,
                             .print = keep_text,
                             .allocate = take,
                             .deallocate = give_back,
                             .parallel_for = run_jobs};
    tinct_runtime *runtime;
    OK(tinct_runtime_create(&options, &runtime));
    MODULE(runtime, "x = ti.field(ti.i32, 4096)\nx[7] = 100\n"
                    "@ti.kernel\ndef add(n: int):\n    for i in x:\n        x[i] += n * i\n"
                    "    print('%s', x[7])\nadd(2)\nprint(x[4095])\n");
    assert_string_equal(host.printed, "%s 114\n8190\n");
    assert_true(host.held >= 4096 * sizeof(int32_t) && host.jobs);

    /* A tree's memory comes back when the module destroys it, and when the host does. */
    size_t before = host.held;
    tinct_module *module = MODULE(runtime, "def make():\n"
                                           "    f, builder = ti.field(ti.i32), ti.FieldsBuilder()\n"
                                           "    builder.dense(ti.i, 1 << 18).place(f)\n"
                                           "    tree = builder.finalize()\n"
                                           "    f[3] = 1\n"
                                           "    return f, tree\n"
                                           "make()[1].destroy()\nkept, _ = make()\n");
    assert_int_equal((host.held - before) >> 20, 1);
    OK(tinct_field_destroy_tree(field(module, "kept")));
    assert_int_equal(host.held, before);
    tinct_runtime_destroy(runtime);
    assert_int_equal(host.held, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rejection_keeps_its_reason),
        cmocka_unit_test(lists_and_auto_fall_back),
        cmocka_unit_test(the_list_names_good_and_bad),
        cmocka_unit_test(the_host_beats_the_environment_beats_the_file),
        cmocka_unit_test(wrong_settings_are_named),
        cmocka_unit_test(the_current_directory_is_not_searched),
        cmocka_unit_test(the_hosts_services_are_used),
        cmocka_unit_test(a_missing_feature_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
