/* The commands that the cc plugin runs: what they give, how they fail, and when they are spared. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"
#include "tinct/cache.h"
#include "tinct/store.h"

static void the_cache_knows_the_commands(void **state)
{
    (void)state;
    char folder[] = "/tmp/tinct-cc-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    tinct_arena arena = {0};
    const char *const configs[] = {
        "{}", "{\"threads\": 1}",
        "{\"link\": [\"cc\", \"-shared\", \"-s\", \"-o{output}\", \"{input}\"]}"};
    for (int k = 0; k < 3; k++) {
        harness h = {.cache_config = tinct_format(&arena, "{\"directory\": \"%s\"}", folder)};
        assert_int_equal(open_cc(&h, configs[k]), TINCT_OK);
        assert_true(builds_and_sums(&h));
        const tinct_cache_extension *cache =
            h.plugin->extension(TINCT_CACHE_EXTENSION, TINCT_CACHE_EXTENSION_VERSION);
        assert_int_equal(cache->count(h.device).hits, k == 1);
        assert_int_equal(cache->count(h.device).misses, k != 1);
        close_cc(&h);
    }
    tinct_store_entries removed;
    tinct_error error;
    assert_int_equal(tinct_store_clear(&arena, folder, &removed, &error), TINCT_OK);
    assert_int_equal(rmdir(tinct_format(&arena, "%s/cc", folder)), 0);
    assert_int_equal(rmdir(folder), 0);
    tinct_arena_free(&arena);
}

static void failures_are_explained_and_leave_no_files(void **state)
{
    (void)state;
    char folder[] = "/tmp/tinct cc;$x'-XXXXXX";
    assert_non_null(mkdtemp(folder));
    setenv("TMPDIR", folder, 1);
    const struct {
        const char *config;
        tinct_status status;
        const char *message;
    } cases[] = {{"{}", TINCT_OK, ""},
                 {"{\"compiler\": \"no-such-cc\"}", TINCT_ERROR_UNAVAILABLE, "\"no-such-cc\""},
                 {"{\"compiler\": \"true\"}", TINCT_ERROR_COMPILE, "wrote no output"},
                 {"{\"compile\": [\"cc\", \"--no-such\", \"{input}\", \"-o{output}\"]}",
                  TINCT_ERROR_COMPILE, "--no-such"}};
    for (size_t k = 0; k < TINCT_COUNT(cases); k++) {
        harness h = {0};
        assert_int_equal(open_cc(&h, cases[k].config), TINCT_OK);
        assert_int_equal(compile_cc(&h, SUM, NULL, NULL), cases[k].status);
        assert_non_null(strstr(h.error.message, cases[k].message));
        close_cc(&h);
    }
    unsetenv("TMPDIR");
    assert_int_equal(rmdir(folder), 0);
    harness h = {0};
    assert_int_equal(open_cc(&h, "{\"link\": []}"), TINCT_ERROR_CONFIG);
}

static void it_writes_c_and_assembly(void **state)
{
    (void)state;
    harness h = {0};
    assert_int_equal(open_cc(&h, "{}"), TINCT_OK);
    assert_int_equal(compile_cc(&h, SUM, "c", NULL), TINCT_OK);
    assert_non_null(strstr(h.output.chars, "for (int lane = 0; "));
    assert_int_equal(compile_cc(&h, SUM, "asm", NULL), TINCT_OK);
    assert_non_null(strstr(h.output.chars, "tinct_cc_kernel:"));
    assert_int_equal(compile_cc(&h, SUM, "llvm", NULL), TINCT_ERROR_UNSUPPORTED);
    assert_int_equal(compile_cc(&h, SUM, NULL, "sm_90"), TINCT_ERROR_UNSUPPORTED);
    close_cc(&h);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_cache_knows_the_commands),
                                       cmocka_unit_test(failures_are_explained_and_leave_no_files),
                                       cmocka_unit_test(it_writes_c_and_assembly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
