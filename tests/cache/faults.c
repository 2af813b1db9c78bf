/* A fault in the cache costs a recompile, and never a wrong kernel or a failed call. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

enum { NOBODY = 65534 };

static void assert_miss_then_hit(fixture *f, int k)
{
    assert_false(hits(f, k));
    assert_true(hits(f, k));
}

static size_t read_entry(fixture *f, int k, char *bytes, size_t room)
{
    int file = open(entry_path(f, k, ENTRY_FORM), O_RDONLY);
    size_t size = file < 0 ? 0 : (size_t)read(file, bytes, room);
    close(file);
    assert_in_range(size, CODE_SIZE, room - 1);
    return size;
}

static void every_damaged_byte_and_length_is_a_miss(void **state)
{
    fixture *f = *state;
    assert_miss_then_hit(f, 1);
    char sound[2048] = {0};
    size_t size = read_entry(f, 1, sound, sizeof sound);
    const char *path = entry_path(f, 1, ENTRY_FORM);
    for (size_t at = 0; at < size; at++) {
        write_file(path, sound, at);
        assert_miss_then_hit(f, 1);
        sound[at] ^= (char)(1 << at % 8);
        write_file(path, sound, size);
        sound[at] ^= (char)(1 << at % 8);
        assert_miss_then_hit(f, 1);
    }
    write_file(path, sound, size + 1);
    assert_miss_then_hit(f, 1);
    write_file(path, sound, size);
    assert_true(hits(f, 1));
}

static void swapped_entries_are_misses(void **state)
{
    fixture *f = *state;
    assert_miss_then_hit(f, 1);
    assert_miss_then_hit(f, 2);
    assert_int_equal(rename(entry_path(f, 1, ENTRY_FORM), path_in(f, "aside")), 0);
    assert_int_equal(rename(entry_path(f, 2, ENTRY_FORM), entry_path(f, 1, ENTRY_FORM)), 0);
    assert_int_equal(rename(path_in(f, "aside"), entry_path(f, 2, ENTRY_FORM)), 0);
    assert_miss_then_hit(f, 1);
    assert_miss_then_hit(f, 2);
}

static void each_part_of_the_key_counts(void **state)
{
    fixture *f = *state;
    assert_miss_then_hit(f, 1);
    assert_miss_then_hit(f, 2);
    f->target = "other";
    assert_miss_then_hit(f, 1);
    f->options = "other";
    assert_miss_then_hit(f, 1);
    f->target = "oth";
    f->options = "erother";
    assert_miss_then_hit(f, 1);
    f->cache->build.high++;
    assert_miss_then_hit(f, 1);
    f->cache->backend = "another";
    assert_miss_then_hit(f, 1);
    tinct_cache_counts counts = tinct_cache_count(f->cache);
    assert_int_equal(counts.hits, 7);
    assert_int_equal(counts.misses, 7);

    f->target = "target";
    f->options = "options";
    reopen(f, "");
    assert_true(hits(f, 1));
}

static void a_failed_compilation_is_not_kept(void **state)
{
    fixture *f = *state;
    assert_false(request_kernel(f, -1));
    assert_false(request_kernel(f, -1));
    assert_int_equal(f->compilations, 2);
    assert_int_equal(list_entries(f).count, 0);
}

static bool die_while_writing(fixture *f, int k)
{
    write_mode = WRITER_DIES;
    return request_kernel(f, k);
}

static void a_killed_writer_leaves_no_entry(void **state)
{
    fixture *f = *state;
    int status = finish_child(start_child(f, die_while_writing, 1));
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    assert_false(is_stored(f, 1));
    assert_miss_then_hit(f, 1);
    tinct_store_entries removed;
    tinct_error error;
    assert_int_equal(tinct_store_clear(&f->arena, f->directory, &removed, &error), TINCT_OK);
    assert_int_equal(rmdir(path_in(f, "pretend")), 0);
}

static bool request_many(fixture *f, int seed)
{
    bool right = true;
    for (int k = 0; k < 200; k++)
        right = right && request_kernel(f, (k * (2 * seed + 1)) % 40);
    return right && !f->warnings;
}

static bool clear_often(fixture *f, int rounds)
{
    tinct_store_entries removed;
    tinct_error error;
    while (rounds && !tinct_store_clear(&f->arena, f->directory, &removed, &error) && !usleep(1000))
        rounds--;
    return !rounds;
}

static void processes_race_with_cleaners(void **state)
{
    fixture *f = *state;
    reopen(f, ", \"max_size\": \"30K\"");
    pid_t children[17] = {start_child(f, clear_often, 100)};
    for (int k = 1; k < 17; k++)
        children[k] = start_child(f, request_many, k);
    for (int k = 0; k < 17; k++)
        assert_int_equal(finish_child(children[k]), 0);
    assert_miss_then_hit(f, 100);
}

static void processes_merge_their_work(void **state)
{
    fixture *f = *state;
    pid_t children[16];
    for (int k = 0; k < 16; k++)
        children[k] = start_child(f, request_kernel, k);
    for (int k = 0; k < 16; k++) {
        assert_int_equal(finish_child(children[k]), 0);
        assert_true(hits(f, k));
    }
}

static void *request_on_thread(void *f)
{
    return request_many(f, 0) ? f : NULL;
}

static void threads_share_a_cache(void **state)
{
    fixture *f = *state;
    pthread_t threads[4];
    for (int k = 0; k < 4; k++)
        assert_int_equal(pthread_create(&threads[k], NULL, request_on_thread, f), 0);
    for (int k = 0; k < 4; k++) {
        void *result;
        pthread_join(threads[k], &result);
        assert_non_null(result);
    }
    tinct_cache_counts counts = tinct_cache_count(f->cache);
    assert_int_equal(counts.misses, f->compilations);
    assert_int_equal(counts.hits + counts.misses, 800);
    assert_int_equal(list_entries(f).count, 40);
}

static void a_full_disk_costs_one_warning(void **state)
{
    fixture *f = *state;
    assert_false(hits(f, 1));
    write_mode = DISK_FILLS;
    assert_false(hits(f, 2));
    assert_false(hits(f, 2));
    assert_true(hits(f, 1));
    assert_int_equal(f->warnings, 1);
    assert_int_equal(list_entries(f).count, 1);
    write_mode = WRITES_WORK;
    assert_miss_then_hit(f, 2);
}

static bool request_with_small_files(fixture *f, int k)
{
    return !setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) && request_kernel(f, k);
}

static void a_limit_on_file_size_raises_no_signal(void **state)
{
    assert_int_equal(finish_child(start_child(*state, request_with_small_files, 1)), 0);
}

/* The superuser could write anyway. */
static bool request_read_only(fixture *f, int k)
{
    if (!geteuid() && (chown(f->directory, NOBODY, NOBODY) || setuid(NOBODY)))
        return false;
    bool right = request_kernel(f, k) && !chmod(path_in(f, "pretend"), 0500) &&
                 request_kernel(f, k) && request_kernel(f, k + 1) && request_kernel(f, k + 1);
    return !chmod(path_in(f, "pretend"), 0700) && right && f->compilations == 3 && f->warnings == 1;
}

static void a_read_only_folder_still_gives_hits(void **state)
{
    assert_int_equal(finish_child(start_child(*state, request_read_only, 1)), 0);
}

static void what_others_can_write_is_never_loaded(void **state)
{
    fixture *f = *state;
    mode_t mask = umask(0);
    assert_miss_then_hit(f, 1);
    umask(mask);
    const char *paths[] = {f->directory, path_in(f, "pretend"), entry_path(f, 1, ENTRY_FORM)};
    for (size_t k = 0; k < TINCT_COUNT(paths); k++) {
        struct stat status;
        assert_int_equal(stat(paths[k], &status), 0);
        assert_int_equal(status.st_mode & 077, 0);
        for (mode_t writer = S_IWOTH; writer <= S_IWGRP; writer <<= 3) {
            assert_int_equal(chmod(paths[k], status.st_mode | writer), 0);
            assert_false(hits(f, 1));
        }
        assert_int_equal(chmod(paths[k], status.st_mode), 0);
        assert_true(hits(f, 1));
    }
    assert_int_equal(f->warnings, 1);
}

static void odd_things_in_an_entrys_place_are_misses(void **state)
{
    fixture *f = *state;
    assert_false(hits(f, 1));
    assert_int_equal(mkfifo(entry_path(f, 2, ENTRY_FORM), 0600), 0);
    assert_miss_then_hit(f, 2);
    assert_int_equal(mkdir(entry_path(f, 3, ENTRY_FORM), 0700), 0);
    assert_false(hits(f, 3));
    assert_int_equal(rename(path_in(f, "pretend"), path_in(f, "gone")), 0);
    assert_miss_then_hit(f, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {CACHE_TEST(every_damaged_byte_and_length_is_a_miss),
                                       CACHE_TEST(swapped_entries_are_misses),
                                       CACHE_TEST(each_part_of_the_key_counts),
                                       CACHE_TEST(a_failed_compilation_is_not_kept),
                                       CACHE_TEST(a_killed_writer_leaves_no_entry),
                                       CACHE_TEST(processes_race_with_cleaners),
                                       CACHE_TEST(processes_merge_their_work),
                                       CACHE_TEST(threads_share_a_cache),
                                       CACHE_TEST(a_full_disk_costs_one_warning),
                                       CACHE_TEST(a_limit_on_file_size_raises_no_signal),
                                       CACHE_TEST(a_read_only_folder_still_gives_hits),
                                       CACHE_TEST(what_others_can_write_is_never_loaded),
                                       CACHE_TEST(odd_things_in_an_entrys_place_are_misses)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
