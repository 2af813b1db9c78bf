/* The cost of a launch from C, and of small accesses, beside a plain indirect call and an OpenMP
 * loop. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <tinct/tinct.h>

enum { CELLS = 64, ROUNDS = 15, CALLS = 20000 };

static const char source[] = "import tinct as ti\n"
                             "x = ti.field(ti.f32, shape=64)\n"
                             "v = ti.Vector.field(3, ti.f32, shape=64)\n"
                             "sparse = ti.field(ti.f32)\n"
                             "ti.root.pointer(ti.i, 8).dense(ti.i, 8).place(sparse)\n"
                             "@ti.kernel\n"
                             "def add(a: ti.f32, b: ti.f32) -> ti.f32:\n"
                             "    return a + b\n"
                             "@ti.kernel\n"
                             "def count(a: ti.i32, b: ti.i32) -> ti.i32:\n"
                             "    return a + b\n"
                             "@ti.kernel\n"
                             "def touch():\n"
                             "    for i in x:\n"
                             "        x[i] = i\n";

static void check(tinct_status status)
{
    if (status) {
        fprintf(stderr, "%s\n", tinct_last_error()->message);
        exit(1);
    }
}

static float add(float a, float b)
{
    return a + b;
}

static void call_plainly(void *unused)
{
    (void)unused;
    float (*volatile function)(float, float) = add;
    for (int k = 0; k < CALLS; k++)
        function((float)k, 1);
}

static void launch_scalar(void *kernel)
{
    float sum;
    for (int k = 0; k < CALLS; k++)
        check(tinct_launch(kernel, (tinct_value[]){tinct_float(k), tinct_float(1)}, 2, &sum,
                           sizeof sum));
}

static void launch_integers(void *kernel)
{
    int32_t sum;
    for (int k = 0; k < CALLS; k++)
        check(
            tinct_launch(kernel, (tinct_value[]){tinct_int(k), tinct_int(1)}, 2, &sum, sizeof sum));
}

static void loop_with_openmp(void *unused)
{
    (void)unused;
    for (int k = 0; k < CALLS; k++) {
#pragma omp parallel for
        for (int cell = 0; cell < CELLS; cell++)
            __asm__ volatile("");
    }
}

static void launch_loop(void *kernel)
{
    for (int k = 0; k < CALLS; k++)
        check(tinct_launch(kernel, NULL, 0, NULL, 0));
}

static void set_and_get(void *field)
{
    float element[3] = {0};
    size_t size = tinct_array_describe(field)->element->size;
    for (int64_t k = 0, at = 0; k < CALLS; at = ++k % CELLS) {
        check(tinct_array_set(field, &at, element, size));
        check(tinct_array_get(field, &at, element, size));
    }
}

static void write_and_read(void *field)
{
    float contents[3 * CELLS] = {0};
    size_t size = tinct_array_describe(field)->size;
    for (int k = 0; k < CALLS; k++) {
        check(tinct_array_write(field, contents, size));
        check(tinct_array_read(field, contents, size));
    }
}

static void fill(void *field)
{
    size_t size = tinct_array_describe(field)->element->size;
    for (int k = 0; k < CALLS; k++)
        check(tinct_array_fill(field, (float[]){1, 2, 3}, size));
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The best round counts. `name` is the kernel or the field that `calls` is given. */
static void time_calls(const char *title, void (*calls)(void *), const char *config,
                       const char *name)
{
    tinct_runtime *runtime;
    tinct_module *module;
    tinct_kernel *kernel;
    check(tinct_runtime_create(&(tinct_options){.backend = "cpu", .config = config}, &runtime));
    check(tinct_module_load_source(runtime, "launch.py", source, sizeof source - 1, NULL, &module));
    tinct_array *field = NULL;
    if (tinct_module_kernel(module, name, &kernel))
        check(tinct_module_field(module, name, &field));
    double best = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = seconds();
        calls(field ? (void *)field : kernel);
        double taken = seconds() - start;
        best = taken < best ? taken : best;
    }
    printf("%-36s%8.1f ns\n", title, best / CALLS * 1e9);
    tinct_runtime_destroy(runtime);
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(void)
{
    /* Locks are cheaper in a process that has never had a second thread, which few hosts are. */
    pthread_t other;
    if (pthread_create(&other, NULL, do_nothing, NULL) || pthread_join(other, NULL))
        return 1;
    time_calls("indirect call", call_plainly, NULL, "add");
    time_calls("scalar kernel, of floats", launch_scalar, NULL, "add");
    time_calls("scalar kernel, of integers", launch_integers, NULL, "count");
    time_calls("small loop, on the caller", launch_loop, NULL, "touch");
    time_calls("small loop, forced onto all threads", launch_loop,
               "{\"cpu\": {\"always_use_threads\": true}}", "touch");
    time_calls("empty OpenMP loop", loop_with_openmp, NULL, "touch");
    time_calls("set and get a scalar", set_and_get, NULL, "x");
    time_calls("set and get a vector", set_and_get, NULL, "v");
    time_calls("set and get, sparse", set_and_get, NULL, "sparse");
    time_calls("write and read 64 scalars", write_and_read, NULL, "x");
    time_calls("write and read 64 vectors", write_and_read, NULL, "v");
    time_calls("write and read 64, sparse", write_and_read, NULL, "sparse");
    time_calls("fill 64 scalars", fill, NULL, "x");
    time_calls("fill 64 vectors", fill, NULL, "v");
    return 0;
}
