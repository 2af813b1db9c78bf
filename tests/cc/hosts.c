/* The cc plugin inside hosts of all kinds, and with compilers of all kinds. */
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "tinct/cache.h"
#include "tinct/store.h"

/* Sums the numbers below a million, in a loop that is long enough for threads. */
static const char SUM[] = "tinct 1.0\nneeds atomic64\nframe 8 results 8\ntask\n"
                          "%zero = const i64 0\n%n = const i64 1000000\n%f = frame\n"
                          "parallel %zero %n\n%i = index i64 0\n"
                          "%old = atomic i64 add %f %zero %i relaxed\nend\n";

static const char *constant_kernel(harness *h, int value)
{
    return tinct_format(&h->arena,
                        "tinct 1.0\nframe 8 results 8\ntask\n%%f = frame\n%%at = const i64 0\n"
                        "%%x = const i64 %d\nstore %%f %%at %%x\n",
                        value);
}

static bool sums(harness *h, tinct_program *program)
{
    h->results[0] = 0;
    return !launch_cc(h, program, NULL) && h->results[0] == 499999500000;
}

static bool builds_and_sums(harness *h)
{
    tinct_program *program = build_cc(h, SUM);
    bool right = sums(h, program);
    h->plugin->program->release(h->device, program);
    return right;
}

static void assert_child_succeeds(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void a_child_of_fork_has_threads_too(void **state)
{
    (void)state;
    harness h = {0};
    assert_int_equal(open_cc(&h, "{\"threads\": 3}"), TINCT_OK);
    tinct_program *program = build_cc(&h, SUM);
    assert_true(sums(&h, program));
    pid_t child = fork();
    if (!child) {
        alarm(60);
        bool right = sums(&h, program) && builds_and_sums(&h);
        close_cc(&h);
        _exit(!right);
    }
    assert_child_succeeds(child);
    assert_true(sums(&h, program));
    h.plugin->program->release(h.device, program);
    close_cc(&h);
}

static void ignore_signal(int number)
{
    (void)number;
}

static bool leave_room_for_few_stacks(void)
{
    enum { STACK_BYTES = 32 << 20, STACKS = 20 };
    char pages[64];
    FILE *usage = fopen("/proc/self/statm", "r");
    if (!usage)
        return false;
    bool known = fgets(pages, sizeof pages, usage);
    if (fclose(usage) || !known)
        return false;
    rlim_t most = strtoull(pages, NULL, 10) * getpagesize() + (rlim_t)STACKS * STACK_BYTES;
    pthread_attr_t attributes;
    return !pthread_attr_init(&attributes) &&
           !pthread_attr_setstacksize(&attributes, STACK_BYTES) &&
           !pthread_setattr_default_np(&attributes) &&
           !setrlimit(RLIMIT_AS, &(struct rlimit){most, most});
}

static void too_few_threads_do_no_harm(void **state)
{
    (void)state;
    pid_t child = fork();
    if (!child) {
        harness h = {0};
        alarm(60);
        if (open_cc(&h, "{\"threads\": 200}"))
            _exit(1);
        tinct_program *program = build_cc(&h, SUM);
        bool right = leave_room_for_few_stacks() && sums(&h, program);
        close_cc(&h);
        _exit(!right);
    }
    assert_child_succeeds(child);
}

static void a_daemon_with_a_timer_can_compile(void **state)
{
    (void)state;
    pid_t child = fork();
    if (!child) {
        for (int file = 0; file < 3; file++)
            close(file);
        signal(SIGCHLD, SIG_IGN);
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
        harness h = {0};
        harness broken = {0};
        _exit(open_cc(&h, "{\"threads\": 2}") || !builds_and_sums(&h) ||
              open_cc(&broken, "{\"compiler\": \"false\"}") ||
              compile_cc(&broken, SUM, NULL, NULL) != TINCT_ERROR_COMPILE);
    }
    assert_child_succeeds(child);
}

static void in_reverse(void *user, uint32_t count, void (*job)(void *data, uint32_t k), void *data)
{
    *(uint32_t *)user = count;
    while (count--)
        job(data, count);
}

static void the_hosts_parallel_for_is_used(void **state)
{
    (void)state;
    uint32_t jobs = 0;
    harness h = {.host = {.user = &jobs, .parallel_for = in_reverse}};
    assert_int_equal(open_cc(&h, "{\"threads\": 5}"), TINCT_OK);
    assert_true(builds_and_sums(&h));
    assert_int_equal(jobs, 5);
    close_cc(&h);
}

static void the_hosts_rounding_is_neither_used_nor_lost(void **state)
{
    (void)state;
    harness h = {0};
    assert_int_equal(open_cc(&h, "{}"), TINCT_OK);
    tinct_program *program =
        build_cc(&h, "tinct 1.0\nparams i32\nframe 4 results 4\ntask\n%f = frame\n"
                     "%at = const i64 0\n%n = param i32 0\n%x = cast f32 %n\nstore %f %at %x\n");
    fesetround(FE_UPWARD);
    tinct_status status = launch_cc(&h, program, &(tinct_word){(1 << 24) + 1, 0});
    int rounding = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(status, TINCT_OK);
    assert_int_equal(rounding, FE_UPWARD);
    assert_int_equal(h.results[0], tinct_bits_from_float(TINCT_F32, 1 << 24));
    h.plugin->program->release(h.device, program);
    close_cc(&h);
}

static void programs_stay_apart_and_hold_no_descriptor(void **state)
{
    (void)state;
    harness h = {0};
    assert_int_equal(open_cc(&h, "{}"), TINCT_OK);
    int lowest = dup(STDERR_FILENO);
    close(lowest);
    tinct_program *programs[3];
    for (int k = 0; k < 3; k++)
        programs[k] = build_cc(&h, constant_kernel(&h, k));
    assert_int_equal(dup(STDERR_FILENO), lowest);
    close(lowest);
    for (int k = 0; k < 3; k++) {
        assert_int_equal(launch_cc(&h, programs[k], NULL), TINCT_OK);
        assert_int_equal(h.results[0], k);
        h.plugin->program->release(h.device, programs[k]);
    }
    for (size_t size = 0; size < h.output.size; size += 97)
        assert_int_equal(
            h.plugin->program->load(h.device, h.output.chars, size, programs, &h.error),
            TINCT_ERROR_UNSUPPORTED);
    close_cc(&h);
}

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
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_of_fork_has_threads_too),
        cmocka_unit_test(too_few_threads_do_no_harm),
        cmocka_unit_test(a_daemon_with_a_timer_can_compile),
        cmocka_unit_test(the_hosts_parallel_for_is_used),
        cmocka_unit_test(the_hosts_rounding_is_neither_used_nor_lost),
        cmocka_unit_test(programs_stay_apart_and_hold_no_descriptor),
        cmocka_unit_test(the_cache_knows_the_commands),
        cmocka_unit_test(failures_are_explained_and_leave_no_files),
        cmocka_unit_test(it_writes_c_and_assembly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
