/* Recording a host, on devices with host memory, without it, and with a queue. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../core/harness.h"
#include "tinct/trace.h"

#define PATH "api.trace"
#define UNFINISHED PATH ".unfinished"

typedef struct results {
    int32_t values[64];
    size_t count;
} results;

typedef struct host {
    tinct_runtime *runtime;
    tinct_module *module;
    results seen;
} host;

static host start_host(const char *backend)
{
    host self = {0};
    OK(tinct_runtime_create(&(tinct_options){.backend = backend}, &self.runtime));
    self.module = MODULE(self.runtime, "x = ti.field(int, 3000)\n"
                                       "A = ti.types.ndarray(int, 1)\n"
                                       "@ti.kernel\n"
                                       "def mix(a: A, b: A) -> int:\n"
                                       "    a[1] += x[0] + x[2999]\n"
                                       "    x[0] += 1\n"
                                       "    return a[0] + 10 * a[1] + 1000 * b[0]\n");
    return self;
}

static void mix(host *self, tinct_value a, tinct_value b)
{
    int32_t *result = &self->seen.values[self->seen.count++];
    *result = -1;
    tinct_launch(kernel(self->module, "mix"), ARGS(a, b), result, sizeof *result);
}

static void on_launch(void *user, const tinct_replayed_launch *launch)
{
    results *replayed = user;
    assert_null(launch->difference);
    replayed->values[replayed->count++] = launch->failure ? -1 : *(const int32_t *)launch->result;
}

static void check_replay(host *self)
{
    tinct_runtime *runtime;
    results replayed = {0};
    OK(tinct_record_stop(self->runtime));
    OK(tinct_runtime_create(NULL, &runtime));
    OK(tinct_replay(runtime, PATH,
                    &(tinct_replay_options){self->runtime, .user = &replayed, on_launch}));
    assert_memory_equal(&replayed, &self->seen, sizeof replayed);
    tinct_runtime_destroy(runtime);
    tinct_runtime_destroy(self->runtime);
}

static void writes_of_every_kind_are_repeated(void **state)
{
    host self = start_host(*state);
    tinct_array *a, *b, *x = field(self.module, "x");
    tinct_view form = {.type = TINCT_I32, .rank = 1, .shape = INDEX(2)}, view;
    OK(tinct_array_create(self.runtime, &form, &a));
    OK(tinct_array_write(a, (int32_t[]){1, 2}, 8));
    mix(&self, tinct_of_array(a), tinct_of_array(a));
    self.seen = (results){0};

    OK(tinct_record_start(self.runtime, PATH));
    FAILS(tinct_record_start(self.runtime, PATH), TINCT_ERROR_ARGUMENT, "already");
    OK(tinct_array_create(self.runtime, &form, &b));
    mix(&self, tinct_of_array(a), tinct_of_array(b));
    assert_int_equal(self.seen.values[0], 31);
    OK(tinct_array_fill(x, &(int32_t){3}, 4));
    OK(tinct_array_copy(b, a));
    mix(&self, tinct_of_array(a), tinct_of_array(b));
    OK(tinct_array_set(x, INDEX(2999), &(int32_t){0}, 4));
    tinct_array_destroy(b);
    mix(&self, tinct_of_array(a), tinct_of_array(x));
    if (tinct_runtime_describe(self.runtime)->host_memory) {
        OK(tinct_array_view(x, &view));
        ((int32_t *)view.data)[2999] = 50;
        mix(&self, tinct_of_array(a), tinct_of_array(x));
    }
    check_replay(&self);
}

static void the_hosts_own_arrays_are_repeated_with_their_overlaps(void **state)
{
    host self = start_host(*state);
    int32_t cells[64] = {1, 2, 3};
    tinct_view a = {cells, TINCT_I32, 1, .shape = INDEX(2)}, b = a, empty = a;
    empty.shape = INDEX(0);
    OK(tinct_record_start(self.runtime, PATH));
    for (int k = 0; k < 50; k++) { /* more places than the recorder remembers */
        a.data = cells + k % 40;
        b.data = cells + k % 40 + 1;
        cells[k % 40] += k;
        mix(&self, tinct_of_view(&a), tinct_of_view(k == 45 ? &empty : &b));
    }
    assert_int_equal(self.seen.values[45], -1);
    check_replay(&self);
}

static void wrapped_memory_may_go_before_the_recording_ends(void **state)
{
    enum { SIZE = 4096 };
    host self = start_host(*state);
    int32_t *cells = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    tinct_array *a;
    OK(tinct_array_wrap(self.runtime, &(tinct_view){cells, TINCT_I32, 1, .shape = INDEX(2)}, &a));
    OK(tinct_record_start(self.runtime, PATH));
    OK(tinct_array_write(a, (int32_t[]){1, 2}, 8));
    mix(&self, tinct_of_array(a), tinct_of_array(a));
    OK(tinct_array_write(a, (int32_t[]){3, 4}, 8));
    tinct_array_destroy(a);
    assert_int_equal(mprotect(cells, SIZE, PROT_NONE), 0);
    check_replay(&self);
    munmap(cells, SIZE);
}

static void a_full_disk_is_reported(void **state)
{
    FAILS(tinct_record_start(*state, "/dev/full"), TINCT_ERROR_IO, "No space");
    OK(tinct_record_stop(*state));
}

/* The file. */

static void mix_once(host *self)
{
    tinct_value x = tinct_of_array(field(self->module, "x"));
    mix(self, x, x);
}

static host record_launches(int count)
{
    host self = start_host("interp");
    OK(tinct_record_start(self.runtime, PATH));
    while (count--)
        mix_once(&self);
    return self;
}

static size_t launches_in(tinct_runtime *runtime, const char *path, bool unfinished)
{
    results replayed = {0};
    OK(tinct_replay(runtime, path,
                    &(tinct_replay_options){.unfinished = unfinished, &replayed, on_launch}));
    return replayed.count;
}

static void an_older_trace_stays_until_the_runtime_is_destroyed(void **state)
{
    tinct_runtime_destroy(record_launches(1).runtime);
    host self = record_launches(2);
    FAILS(tinct_record_start(*state, PATH), TINCT_ERROR_IO, "another recording");
    pid_t child = fork();
    if (!child)
        _exit(tinct_record_stop(self.runtime) != TINCT_OK);
    int status;
    assert_true(waitpid(child, &status, 0) == child && !status);
    assert_int_equal(launches_in(*state, PATH, false), 1);
    assert_int_equal(launches_in(*state, UNFINISHED, true), 2);
    tinct_runtime_destroy(self.runtime);
    assert_int_equal(launches_in(*state, PATH, false), 2);

    self = record_launches(3);
    tinct_record_discard(self.runtime);
    tinct_runtime_destroy(self.runtime);
    assert_int_equal(launches_in(*state, PATH, false), 2);
    assert_int_equal(access(UNFINISHED, F_OK), -1);
}

static void a_failed_write_costs_neither_the_host_nor_the_older_trace(void **state)
{
    tinct_runtime_destroy(record_launches(1).runtime);
    host self = record_launches(2);
    struct stat draft;
    struct rlimit usual;
    assert_int_equal(stat(UNFINISHED, &draft) | getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){draft.st_size + 9, usual.rlim_max}),
                     0);
    signal(SIGXFSZ, SIG_DFL);
    mix_once(&self);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(self.seen.values[2], 3033);
    FAILS(tinct_record_stop(self.runtime), TINCT_ERROR_IO, "too large");
    tinct_runtime_destroy(self.runtime);
    assert_int_equal(launches_in(*state, PATH, false), 1);
    assert_int_equal(launches_in(*state, UNFINISHED, true), 2);
    unlink(UNFINISHED);
}

static void a_pipe_may_lose_its_reader(void **state)
{
    unlink("api.pipe");
    assert_int_equal(mkfifo("api.pipe", 0600), 0);
    int reader = open("api.pipe", O_RDONLY | O_NONBLOCK);
    OK(tinct_record_start(*state, "api.pipe"));
    close(reader);
    signal(SIGPIPE, SIG_DFL);
    FAILS(tinct_record_stop(*state), TINCT_ERROR_IO, "Broken pipe");
    unlink("api.pipe");
}

#define ON(backend, test) cmocka_unit_test_prestate(test, backend)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("cpu", writes_of_every_kind_are_repeated),
        ON("remote", writes_of_every_kind_are_repeated),
        ON("queued", writes_of_every_kind_are_repeated),
        ON("cpu", the_hosts_own_arrays_are_repeated_with_their_overlaps),
        ON("remote", the_hosts_own_arrays_are_repeated_with_their_overlaps),
        ON("cpu", wrapped_memory_may_go_before_the_recording_ends),
        WITH_RUNTIME(an_older_trace_stays_until_the_runtime_is_destroyed),
        WITH_RUNTIME(a_failed_write_costs_neither_the_host_nor_the_older_trace),
        WITH_RUNTIME(a_pipe_may_lose_its_reader),
        WITH_RUNTIME(a_full_disk_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
