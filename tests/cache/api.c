/* The cache through the public API. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "tinct/tinct.h"

static void assert_use(const tinct_options *options, uint64_t hits, uint64_t misses)
{
    static const char ir[] = "tinct 1.0\ntask\n%zero = const i32 0\n";
    tinct_runtime *runtime;
    tinct_module *module;
    assert_int_equal(tinct_runtime_create(options, &runtime), TINCT_OK);
    assert_int_equal(tinct_module_load_ir(runtime, "k.ir", ir, strlen(ir), &module), TINCT_OK);
    assert_int_equal(tinct_launch(tinct_module_describe(module)->kernels[0], NULL, 0, NULL, 0), 0);
    assert_int_equal(tinct_runtime_cache_use(runtime).hits, hits);
    assert_int_equal(tinct_runtime_cache_use(runtime).misses, misses);
    tinct_runtime_destroy(runtime);
}

static void a_host_counts_lists_and_cleans(void **state)
{
    (void)state;
    char folder[] = "/tmp/tinct-cache-XXXXXX";
    char text[100];
    assert_non_null(mkdtemp(folder));
    snprintf(text, sizeof text, "{\"cache\": {\"directory\": \"%s\"}}", folder);
    const tinct_options options = {.backend = "cc", .config = text};
    assert_use(&options, 0, 1);
    assert_use(&options, 1, 0);
    assert_use(&(tinct_options){.backend = "interp", .config = text}, 0, 0);

    tinct_cache_list *list;
    assert_int_equal(tinct_cache_list_create(&options, &list), TINCT_OK);
    assert_string_equal(list->directory, folder);
    assert_int_equal(list->count, 1);
    assert_string_equal(list->entries[0].backend, "cc");
    assert_string_equal(list->entries[0].kernel, "main");
    assert_true(list->entries[0].last_used > list->entries[0].created);
    tinct_cache_list_destroy(list);

    assert_int_equal(tinct_cache_clean(&options, NULL), TINCT_OK);
    assert_use(&options, 0, 1);
    assert_int_equal(tinct_cache_clean(&options, NULL), TINCT_OK);
    snprintf(text, sizeof text, "%s/cc", folder);
    assert_int_equal(rmdir(text), 0);
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_host_counts_lists_and_cleans)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
