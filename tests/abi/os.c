/* The layer over the operating system, where its callers' tests do not reach. */
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "tinct/os.h"

/* Each test starts in an empty folder, and has an arena under protection. */
typedef struct fixture {
    tinct_arena arena;
    void (*test)(tinct_arena *arena);
} fixture;

static void run_in_folder(void *data)
{
    fixture *f = data;
    const char *folder;
    assert_int_equal(os_make_temporary_folder(&f->arena, "tinct-os", &folder), 0);
    assert_int_equal(chdir(folder), 0);
    f->test(&f->arena);
    os_remove_tree(folder);
    assert_false(os_exists(folder));
}

static void run_protected(void **state)
{
    fixture *f = *state;
    tinct_error error;
    assert_int_equal(tinct_protect(&f->arena, run_in_folder, f, &error), TINCT_OK);
    tinct_arena_free(&f->arena);
}

static void replace(const char *path, const char *text, bool keep)
{
    os_replacement file;
    assert_int_equal(os_begin_replacing(&file, path, NULL), 0);
    fputs(text, file.stream);
    assert_int_equal(os_end_replacing(&file, keep ? OS_REPLACE : OS_DISCARD), 0);
}

static void a_replaced_file_keeps_its_links_and_mode(tinct_arena *arena)
{
    replace("file", "old", true);
    assert_int_equal(chmod("file", 0640) || symlink("file", "link"), 0);
    replace("link", "new", true);
    replace("link", "abandoned", false);

    tinct_text text = {.arena = arena};
    assert_int_equal(os_read_file(&text, "file", 3, NULL), 0);
    assert_string_equal(text.chars, "new");
    assert_int_equal(os_read_file(&(tinct_text){.arena = arena}, "file", 2, NULL), EFBIG);
    struct stat status;
    assert_int_equal(stat("file", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    os_names names;
    assert_int_equal(os_list(arena, OS_NO_FILE, ".", &names), 0);
    assert_int_equal(names.count, 2);
}

static const char *contents(tinct_arena *arena, const char *path)
{
    tinct_text text = {.arena = arena};
    assert_int_equal(os_read_file(&text, path, 100, NULL), 0);
    return text.chars;
}

static void a_link_may_lead_to_a_new_file_or_an_open_one(tinct_arena *arena)
{
    assert_int_equal(mkdir("in", 0700) || symlink("../file", "in/link") || symlink("loop", "loop"),
                     0);
    replace("in/link", "new", true);
    assert_string_equal(contents(arena, "file"), "new");
    assert_int_equal(os_begin_replacing(&(os_replacement){0}, "loop", NULL), ELOOP);

    os_file file;
    assert_int_equal(os_open(OS_NO_FILE, "file", OS_APPEND, &file), 0);
    assert_int_equal(symlink(tinct_format(arena, "/dev/fd/%d", file), "open"), 0);
    replace("open", "er", true);
    os_close(file);
    assert_string_equal(contents(arena, "file"), "newer");
}

static void a_replacement_outlasts_a_change_of_folder(tinct_arena *arena)
{
    os_replacement file;
    assert_int_equal(os_begin_replacing(&file, "file", NULL), 0);
    fputs("new", file.stream);
    assert_int_equal(mkdir("in", 0700) || chdir("in"), 0);
    assert_int_equal(os_end_replacing(&file, OS_REPLACE), 0);
    assert_string_equal(contents(arena, "../file"), "new");
}

static void paths_become_absolute(tinct_arena *arena)
{
    assert_int_equal(chdir("/") || chdir("usr") || setenv("HOME", "/home/user", 1), 0);
    assert_string_equal(os_absolute_path(arena, NULL, "a"), "/usr/a");
    assert_string_equal(os_absolute_path(arena, "in", "a"), "/usr/in/a");
    assert_string_equal(os_absolute_path(arena, "/in", "~a"), "/in/~a");
    assert_string_equal(os_absolute_path(arena, "in", "/a"), "/a");
    assert_string_equal(os_absolute_path(arena, "in", "~/a"), "/home/user/a");
}

/* More than a pipe would hold, in both directions. */
static void a_program_gets_its_input_and_gives_its_output(tinct_arena *arena)
{
    tinct_text input = {.arena = arena}, output = input, errors = input;
    tinct_appendf(&input, "%1000000s", "end");
    const char *const arguments[] = {"sh", "-c", "cat; echo oops >&2; exit 3", NULL};
    os_ending ending;
    os_command command = {os_find_program(arena, "sh"), arguments, &input, &output, &errors};
    assert_int_equal(os_run(&command, &ending), 0);
    assert_int_equal(ending.status, 3);
    assert_true(!strcmp(output.chars, input.chars));
    assert_string_equal(errors.chars, "oops\n");
    command.program = "./absent";
    assert_int_equal(os_run(&command, &ending), ENOENT);
}

static void *learn_blocked(void *blocked)
{
    pthread_sigmask(SIG_BLOCK, NULL, blocked);
    return NULL;
}

static void a_thread_gets_only_the_signals_of_its_faults(tinct_arena *arena)
{
    (void)arena;
    sigset_t blocked;
    os_thread thread;
    assert_true(os_start_thread(&thread, learn_blocked, &blocked, NULL, 0));
    os_join(thread);
    assert_true(sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGALRM));
    const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    for (size_t k = 0; k < TINCT_COUNT(faults); k++)
        assert_false(sigismember(&blocked, faults[k]));
    learn_blocked(&blocked);
    assert_false(sigismember(&blocked, SIGINT));
}

#define OS_TEST(name)                                                                              \
    {                                                                                              \
        #name, run_protected, NULL, NULL, &(fixture)                                               \
        {                                                                                          \
            .test = (name)                                                                         \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {OS_TEST(a_replaced_file_keeps_its_links_and_mode),
                                       OS_TEST(a_link_may_lead_to_a_new_file_or_an_open_one),
                                       OS_TEST(a_replacement_outlasts_a_change_of_folder),
                                       OS_TEST(paths_become_absolute),
                                       OS_TEST(a_program_gets_its_input_and_gives_its_output),
                                       OS_TEST(a_thread_gets_only_the_signals_of_its_faults)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
