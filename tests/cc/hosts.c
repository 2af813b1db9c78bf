/* The cc plugin inside hosts of all kinds. */
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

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
    release_cc(&h, program);
    close_cc(&h);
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

static void ignore_signal(int number)
{
    (void)number;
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
    release_cc(&h, program);
    close_cc(&h);
}

static const char *constant_kernel(harness *h, int value)
{
    return tinct_format(&h->arena,
                        "tinct 1.0\nframe 8 results 8\ntask\n%%f = frame\n%%at = const i64 0\n"
                        "%%x = const i64 %d\nstore %%f %%at %%x\n",
                        value);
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
        release_cc(&h, programs[k]);
    }
    for (size_t size = 0; size < h.output.size; size += 97)
        assert_int_equal(
            h.plugin->program->load(h.device, h.output.chars, size, programs, &h.error),
            TINCT_ERROR_UNSUPPORTED);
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
        cmocka_unit_test(programs_stay_apart_and_hold_no_descriptor)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
