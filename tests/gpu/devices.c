/* Several devices in one process, through the C API. It takes a hosted backend and its plugin. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "../core/harness.h"
#include "standin/standin.h"

enum { GPU, SAME_GPU, OTHER_GPU, CPU, INTERP, RUNTIMES };
enum { COUNT = 1000, ROUNDS = 30 };

typedef struct member {
    tinct_runtime *runtime;
    tinct_module *module;
    tinct_array *array;
    struct member *neighbour;
    bool failed;
} member;

typedef struct machine {
    const char *backend;
    const controls *driver;
    member of[RUNTIMES];
} machine;

static const int64_t count = COUNT;
static const tinct_view form = {.type = TINCT_I32, .rank = 1, .shape = &count};

static int open_all(void **state)
{
    machine *m = *state;
    for (int k = 0; k < RUNTIMES; k++) {
        char name[64];
        member *one = &m->of[k];
        snprintf(name, sizeof name, "%s:%d",
                 k < CPU    ? m->backend
                 : k == CPU ? "cpu"
                            : "interp",
                 k == OTHER_GPU);
        OK(tinct_runtime_create(&(tinct_options){.backend = name}, &one->runtime));
        OK(tinct_array_create(one->runtime, &form, &one->array));
        one->neighbour = &m->of[(k + 1) % RUNTIMES];
        one->module = MODULE(one->runtime, "total = ti.field(ti.i32, shape=())\n"
                                           "spaced = ti.field(ti.i32)\n"
                                           "gaps = ti.field(ti.i32)\n"
                                           "ti.root.dense(ti.i, 1000).place(spaced, gaps)\n"
                                           "@ti.kernel\n"
                                           "def ramp(a: ti.types.ndarray(), first: ti.i32):\n"
                                           "    for i in a:\n"
                                           "        assert first >= 0\n"
                                           "        a[i] = first + i\n"
                                           "@ti.kernel\n"
                                           "def add(n: ti.i32) -> ti.i32:\n"
                                           "    for i in range(n):\n"
                                           "        total[None] += i\n"
                                           "    return total[None]\n");
    }
    return 0;
}

static int close_all(void **state)
{
    machine *m = *state;
    for (int k = 0; k < RUNTIMES; k++)
        tinct_runtime_destroy(m->of[k].runtime);
    return m->driver->live ? -1 : 0;
}

static tinct_status ramp(const member *one, tinct_value array, int first)
{
    return tinct_launch(kernel(one->module, "ramp"), ARGS(array, tinct_int(first)), NULL, 0);
}

static void assert_ramp(tinct_array *array, int first)
{
    int32_t cells[COUNT];
    size_t size = tinct_array_describe(array)->size;
    OK(tinct_array_read(array, cells, size));
    for (size_t k = 0; k < size / sizeof *cells; k++)
        assert_int_equal(cells[k], first + k);
}

/* Work is queued on both sides of each copy. */
static void any_two_runtimes_copy(void **state)
{
    machine *m = *state;
    int before = m->driver->peer_copies;
    for (member *from = m->of; from < m->of + RUNTIMES; from++) {
        for (member *to = m->of; to < m->of + RUNTIMES; to++) {
            if (to == from)
                continue;
            tinct_array *spaced = field(to->module, "spaced");
            OK(ramp(to, tinct_of_array(to->array), 1));
            OK(ramp(from, tinct_of_array(from->array), 2));
            OK(tinct_array_copy(to->array, from->array));
            OK(ramp(from, tinct_of_array(from->array), 3));
            OK(tinct_array_copy(spaced, from->array));
            assert_ramp(to->array, 2);
            assert_ramp(spaced, 3);
        }
    }
    assert_int_equal(m->driver->peer_copies - before, 4);
}

static void a_copy_reports_the_fault_of_its_source(void **state)
{
    member *of = ((machine *)*state)->of;
    for (int to = SAME_GPU; to < RUNTIMES; to++) {
        OK(ramp(&of[GPU], tinct_of_array(of[GPU].array), -1));
        FAILS(tinct_array_copy(of[to].array, of[GPU].array), TINCT_ERROR_FAULT, "test.py:9");
    }
}

static void foreign_memory_is_refused(void **state)
{
    member *of = ((machine *)*state)->of;
    int32_t cells[COUNT];
    tinct_view view;
    tinct_array *wrapped;
    FAILS(ramp(&of[GPU], tinct_of_array(of[SAME_GPU].array), 0), TINCT_ERROR_ARGUMENT,
          "another runtime");
    FAILS(ramp(&of[CPU], tinct_of_array(of[GPU].array), 0), TINCT_ERROR_ARGUMENT,
          "another runtime");
    OK(tinct_array_view(of[OTHER_GPU].array, &view));
    FAILS(tinct_array_wrap(of[GPU].runtime, &view, &wrapped), TINCT_ERROR_ARGUMENT,
          "another runtime");
    view.runtime = of[GPU].runtime;
    for (int k = 0; k < 2; k++, view.data = cells) {
        FAILS(ramp(&of[GPU], tinct_of_view(&view), 0), TINCT_ERROR_ARGUMENT,
              "not memory of Stand-in 0");
        FAILS(tinct_array_wrap(of[GPU].runtime, &view, &wrapped), TINCT_ERROR_ARGUMENT,
              "not memory of");
    }
    OK(tinct_runtime_synchronise(of[GPU].runtime));
}

/* The second runtime on the device plays a host with a stream and memory of its own. */
static void the_hosts_stream_and_memory_are_used_in_place(void **state)
{
    member *of = ((machine *)*state)->of;
    void *stream, *own;
    tinct_view view;
    tinct_array *wrapped;
    OK(tinct_runtime_stream(of[GPU].runtime, &own));
    OK(tinct_runtime_stream(of[SAME_GPU].runtime, &stream));
    OK(tinct_runtime_use_stream(of[GPU].runtime, stream));
    OK(tinct_array_view(of[SAME_GPU].array, &view));
    view.runtime = of[GPU].runtime;
    OK(ramp(&of[GPU], tinct_of_view(&view), 5));
    assert_ramp(of[SAME_GPU].array, 5);
    OK(tinct_array_wrap(of[GPU].runtime, &view, &wrapped));
    OK(ramp(&of[GPU], tinct_of_array(wrapped), 6));
    tinct_array_destroy(wrapped);
    assert_ramp(of[SAME_GPU].array, 6);
    OK(tinct_runtime_use_stream(of[GPU].runtime, own));
    FAILS(tinct_runtime_use_stream(of[CPU].runtime, stream), TINCT_ERROR_UNSUPPORTED,
          "cpu has no streams");
}

static void wrapped_parts_may_overlap(void **state)
{
    const int64_t most = COUNT - 1, backwards = -4;
    for (member *one = ((machine *)*state)->of; one < ((machine *)*state)->of + RUNTIMES; one++) {
        tinct_view view;
        tinct_array *head, *tail, *wrong;
        OK(ramp(one, tinct_of_array(one->array), 0));
        OK(tinct_array_view(one->array, &view));
        view.shape = &most;
        OK(tinct_array_wrap(one->runtime, &view, &head));
        view.data = (int32_t *)view.data + 1;
        OK(tinct_array_wrap(one->runtime, &view, &tail));
        OK(tinct_array_copy(tail, head));
        assert_ramp(tail, 0);
        view.data = (char *)view.data + 1;
        FAILS(tinct_array_wrap(one->runtime, &view, &wrong), TINCT_ERROR_ARGUMENT, "aligned");
        view.strides = &backwards;
        FAILS(tinct_array_wrap(one->runtime, &view, &wrong), TINCT_ERROR_ARGUMENT, "no gaps");
    }
}

static void *work_and_copy(void *data)
{
    member *one = data;
    tinct_kernel *add;
    one->failed = tinct_module_kernel(one->module, "add", &add);
    for (int32_t round = 1, total = 0; round <= ROUNDS && !one->failed; round++)
        one->failed = tinct_launch(add, ARGS(tinct_int(10)), &total, sizeof total) ||
                      total != 45 * round || tinct_array_copy(one->array, one->neighbour->array) ||
                      tinct_array_copy(one->neighbour->array, one->array);
    return NULL;
}

static void each_runtime_has_a_thread(void **state)
{
    member *of = ((machine *)*state)->of;
    pthread_t threads[RUNTIMES];
    for (int k = 0; k < RUNTIMES; k++)
        assert_int_equal(pthread_create(&threads[k], NULL, work_and_copy, &of[k]), 0);
    for (int k = 0; k < RUNTIMES; k++)
        pthread_join(threads[k], NULL);
    for (int k = 0; k < RUNTIMES; k++)
        assert_false(of[k].failed);
}

static void every_runtime_has_a_timer(void **state)
{
    for (member *one = ((machine *)*state)->of; one < ((machine *)*state)->of + RUNTIMES; one++) {
        double first, second;
        FAILS(tinct_runtime_read_timer(one->runtime, &first), TINCT_ERROR_ARGUMENT,
              "not been started");
        OK(tinct_runtime_start_timer(one->runtime));
        OK(ramp(one, tinct_of_array(one->array), 0));
        OK(tinct_runtime_read_timer(one->runtime, &first));
        OK(ramp(one, tinct_of_array(one->array), 0));
        OK(tinct_runtime_read_timer(one->runtime, &second));
        assert_true(first > 0 && second > first);
    }
}

int main(int argc, char **argv)
{
    void *plugin = argc == 3 ? dlopen(argv[2], RTLD_NOW) : NULL;
    if (!plugin)
        return 1;
    machine m = {.backend = argv[1], .driver = dlsym(plugin, "standin_controls")};
#define TEST(name) cmocka_unit_test_prestate_setup_teardown(name, open_all, close_all, &m)
    const struct CMUnitTest tests[] = {
        TEST(any_two_runtimes_copy),     TEST(a_copy_reports_the_fault_of_its_source),
        TEST(foreign_memory_is_refused), TEST(the_hosts_stream_and_memory_are_used_in_place),
        TEST(wrapped_parts_may_overlap), TEST(each_runtime_has_a_thread),
        TEST(every_runtime_has_a_timer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
