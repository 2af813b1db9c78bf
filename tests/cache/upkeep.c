/* Settings, cleaning policies, listing and clearing. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fixture.h"

/* Ten entries fit. The eleventh starts a cleaning, after which five are left. */
static void overfill(fixture *f, const char *policy)
{
    reopen(f, tinct_format(&f->arena,
                           ", \"policy\": \"%s\", \"max_size\": \"10K\", \"cleaning_factor\": 0.5",
                           policy));
    for (int k = 0; k < 10; k++)
        assert_false(hits(f, k));
    assert_true(hits(f, 0));
    assert_false(hits(f, 10));
}

static void lru_keeps_what_was_used_last(void **state)
{
    overfill(*state, "lru");
    assert_int_equal(list_entries(*state).count, 5);
    assert_true(is_stored(*state, 0));
    assert_true(is_stored(*state, 10));
}

static void fifo_keeps_what_was_made_last(void **state)
{
    overfill(*state, "fifo");
    for (int k = 0; k <= 10; k++)
        assert_int_equal(is_stored(*state, k), k > 5);
}

static void never_keeps_all(void **state)
{
    overfill(*state, "never");
    assert_int_equal(list_entries(*state).count, 11);
}

static void version_removes_only_other_builds(void **state)
{
    fixture *f = *state;
    f->cache->build.low++;
    assert_false(hits(f, 99));
    const char *old = entry_path(f, 99, ENTRY_FORM);
    overfill(f, "version");
    assert_int_not_equal(access(old, F_OK), 0);
    assert_int_equal(list_entries(f).count, 11);
}

static void the_limit_holds_across_runs_and_a_lost_ledger(void **state)
{
    fixture *f = *state;
    for (int k = 0; k < 200; k++) {
        reopen(f, ", \"max_size\": 20480");
        if (k % 7 == 0)
            unlink(path_in(f, "pretend/" LEDGER_NAME));
        assert_false(hits(f, k));
        assert_in_range(list_entries(f).count, k < 15 ? k : 15, 20480 / 964);
    }
}

static void lookups_and_insertions_never_read_the_folder(void **state)
{
    fixture *f = *state;
    assert_false(hits(f, 0));
    assert_int_not_equal(names_read, 0);
    names_read = 0;
    for (int k = 1; k < 500; k++) {
        reopen(f, "");
        assert_false(hits(f, k));
        assert_true(hits(f, k / 2));
    }
    assert_int_equal(names_read, 0);
}

static void further_forms_are_kept_with_their_entry(void **state)
{
    fixture *f = *state;
    assert_false(hits(f, 1));
    uint64_t size = list_entries(f).items[0].size;
    reopen(f, ", \"keep\": [\"ir\", \"asm\", \"llvm\"]");
    assert_true(hits(f, 1));
    assert_int_equal(access(entry_path(f, 1, "asm"), F_OK), 0);
    assert_int_not_equal(access(entry_path(f, 1, "llvm"), F_OK), 0);
    assert_int_equal(list_entries(f).count, 1);
    assert_int_equal(list_entries(f).items[0].size, size + strlen("kernel 1") + strlen("ret"));
}

static void a_listing_has_names_and_times(void **state)
{
    fixture *f = *state;
    int64_t start = os_date();
    assert_false(hits(f, 1));
    assert_false(hits(f, 2));
    int64_t middle = os_date();
    assert_true(hits(f, 1));
    tinct_store_entries entries = list_entries(f);
    assert_int_equal(entries.count, 2);
    const tinct_store_entry *first = &entries.items[0];
    assert_string_equal(first->backend, "pretend");
    assert_string_equal(first->name, "kernel 1");
    assert_string_equal(first->target, "target");
    assert_in_range(first->created, start, middle);
    assert_in_range(first->used, middle, os_date());
    assert_in_range(entries.items[1].used, start, middle);
}

static void only_tincts_own_files_are_removed(void **state)
{
    fixture *f = *state;
    assert_false(hits(f, 50));
    const char *others[] = {path_in(f, "notes.txt"), path_in(f, "pretend/notes.tinct"),
                            path_in(f, "pretend/x.tmp"), entry_path(f, 50, "tinct.bak")};
    for (size_t k = 0; k < TINCT_COUNT(others); k++)
        write_file(others[k], "mine", 4);
    overfill(f, "never");
    reopen(f, ", \"max_size\": 0");
    assert_false(hits(f, 51));
    assert_int_equal(list_entries(f).count, 0);

    reopen(f, "");
    assert_false(hits(f, 1));
    f->cache->backend = "another";
    assert_false(hits(f, 1));
    tinct_store_entries removed;
    tinct_error error;
    assert_int_equal(tinct_store_clear(&f->arena, f->directory, &removed, &error), TINCT_OK);
    assert_int_equal(removed.count, 2);
    assert_int_equal(list_entries(f).count, 0);
    for (size_t k = 0; k < TINCT_COUNT(others); k++)
        assert_int_equal(access(others[k], F_OK), 0);
}

static void a_disabled_cache_writes_nothing(void **state)
{
    fixture *f = *state;
    reopen(f, ", \"enabled\": false");
    assert_false(hits(f, 1));
    assert_false(hits(f, 1));
    assert_int_not_equal(access(path_in(f, "pretend"), F_OK), 0);
}

static const char *directory_for(fixture *f, const char *json)
{
    tinct_store_settings settings;
    tinct_error error;
    assert_int_equal(tinct_store_read_settings(&f->arena, json, &settings, &error), TINCT_OK);
    return settings.directory;
}

static void the_directory_has_defaults(void **state)
{
    fixture *f = *state;
    assert_int_equal(chdir("/tmp"), 0);
    clearenv();
    assert_null(directory_for(f, NULL));
    setenv("HOME", "/home/user", 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    assert_string_equal(directory_for(f, NULL), "/home/user/.cache/tinct");
    setenv("XDG_CACHE_HOME", "/caches", 1);
    assert_string_equal(directory_for(f, "{}"), "/caches/tinct");
    setenv("TINCT_CACHE_DIR", "here", 1);
    assert_string_equal(directory_for(f, "{}"), "/tmp/here");
    assert_string_equal(directory_for(f, "{\"directory\": \"~/kernels\"}"), "/home/user/kernels");
}

static void wrong_settings_are_named(void **state)
{
    fixture *f = *state;
    const char *const cases[][2] = {{"{\"policy\": \"lfu\"}", "\"fifo\", not \"lfu\""},
                                    {"{\"cleaning_factor\": 0}", "from 0.01 to 1"},
                                    {"{\"directory\": \"\"}", "is empty"},
                                    {"{\"keep\": [\"a/b\"]}", "not \"a/b\""},
                                    {"{\"keep\": [\"tinct\"]}", "not \"tinct\""},
                                    {"{\"size\": 1}", "no setting \"size\""}};
    for (size_t k = 0; k < TINCT_COUNT(cases); k++) {
        const tinct_open_request request = {.host = &f->host, .cache_config = cases[k][0]};
        tinct_cache *cache;
        tinct_error error;
        assert_int_equal(tinct_cache_open(&request, "x", &cache, &error), TINCT_ERROR_CONFIG);
        assert_non_null(strstr(error.message, cases[k][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {CACHE_TEST(lru_keeps_what_was_used_last),
                                       CACHE_TEST(fifo_keeps_what_was_made_last),
                                       CACHE_TEST(never_keeps_all),
                                       CACHE_TEST(version_removes_only_other_builds),
                                       CACHE_TEST(the_limit_holds_across_runs_and_a_lost_ledger),
                                       CACHE_TEST(lookups_and_insertions_never_read_the_folder),
                                       CACHE_TEST(further_forms_are_kept_with_their_entry),
                                       CACHE_TEST(a_listing_has_names_and_times),
                                       CACHE_TEST(only_tincts_own_files_are_removed),
                                       CACHE_TEST(a_disabled_cache_writes_nothing),
                                       CACHE_TEST(the_directory_has_defaults),
                                       CACHE_TEST(wrong_settings_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
