/* Compiling ahead, on a backend whose compiler waits for the test. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../core/harness.h"

/* A worker announces that it has begun, then waits to be let through. The test's thread passes. */
typedef struct gate {
    sem_t begun, open;
    pthread_t tester;
    atomic_int compiled;
    tinct_runtime *runtime;
    tinct_module *module;
} gate;

static void on_log(void *user, tinct_log_level level, const char *message)
{
    gate *self = user;
    (void)message;
    self->compiled += level == TINCT_LOG_DEBUG;
    if (level != TINCT_LOG_DEBUG || pthread_equal(pthread_self(), self->tester))
        return;
    sem_post(&self->begun);
    sem_wait(&self->open);
    sem_post(&self->open);
}

static int set_up(void **state)
{
    gate *self = *state = calloc(1, sizeof(gate));
    sem_init(&self->begun, 0, 0);
    sem_init(&self->open, 0, 0);
    self->tester = pthread_self();
    OK(tinct_runtime_create(&(tinct_options){"gated", .user = self, .log = on_log},
                            &self->runtime));
    self->module =
        MODULE(self->runtime, "@ti.kernel\ndef one() -> int: return 1\n"
                              "@ti.kernel\ndef two() -> int: return 2\n"
                              "@ti.kernel\ndef refused() -> int: return 3\n"
                              "@ti.kernel\ndef echo(n: ti.template()) -> int: return n\n");
    return 0;
}

static int tear_down(void **state)
{
    gate *self = *state;
    sem_post(&self->open);
    tinct_runtime_destroy(self->runtime);
    free(self);
    return 0;
}

static int result_of(const gate *self, const char *name, const tinct_value *arguments, size_t count)
{
    int32_t result = 0;
    tinct_launch(kernel(self->module, name), arguments, count, &result, sizeof result);
    return result;
}

static void kernels_compile_side_by_side_and_only_once(void **state)
{
    gate *self = *state;
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    OK(tinct_module_prepare_ahead(self->module));
    OK(tinct_module_prepare_ahead(self->module));
    sem_wait(&self->begun);
    if (CPU_COUNT(&cores) > 1)
        sem_wait(&self->begun);
    sem_post(&self->open);
    assert_int_equal(result_of(self, "two", NULL, 0), 2);
    assert_int_equal(result_of(self, "one", NULL, 0), 1);
    FAILS(tinct_launch(kernel(self->module, "refused"), NULL, 0, NULL, 0), TINCT_ERROR_COMPILE,
          "not this one");
    assert_int_equal(self->compiled, 3);
    FAILS(tinct_launch(kernel(self->module, "refused"), NULL, 0, NULL, 0), TINCT_ERROR_COMPILE,
          "not this one");
}

static void a_launch_waits_only_for_its_own_kernel(void **state)
{
    gate *self = *state;
    for (int n = 10; n < 50; n++) /* more than there are workers */
        OK(tinct_kernel_prepare_ahead(kernel(self->module, "echo"), ARGS(tinct_int(n))));
    assert_int_equal(result_of(self, "echo", ARGS(tinct_int(49))), 49);
    assert_int_equal(result_of(self, "one", NULL, 0), 1);
}

static void an_error_in_the_source_comes_at_once(void **state)
{
    const gate *self = *state;
    tinct_module *wrong = MODULE(self->runtime, "@ti.kernel\ndef k(): missing()\n");
    FAILS(tinct_module_prepare_ahead(wrong), TINCT_ERROR_COMPILE, "test.py:3");
}

static void the_child_of_a_fork_compiles_for_itself(void **state)
{
    gate *self = *state;
    OK(tinct_module_prepare_ahead(self->module));
    sem_wait(&self->begun);
    pid_t child = fork();
    if (!child)
        _exit(10 * result_of(self, "one", NULL, 0) + result_of(self, "two", NULL, 0));
    int status;
    waitpid(child, &status, 0);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 12);
}

#define WITH_GATE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {WITH_GATE(kernels_compile_side_by_side_and_only_once),
                                       WITH_GATE(a_launch_waits_only_for_its_own_kernel),
                                       WITH_GATE(an_error_in_the_source_comes_at_once),
                                       WITH_GATE(the_child_of_a_fork_compiles_for_itself)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
