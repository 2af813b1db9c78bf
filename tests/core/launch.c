/* Arguments, results, faults and threads, on the backend that the environment names. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

#define ADD "@ti.kernel\ndef add(a: ti.i8, b: ti.i32 = 7) -> ti.i32: return a + b\n"

static void scalars_are_checked(void **state)
{
    tinct_kernel *add = kernel(MODULE(*state, ADD), "add");
    int32_t sum;
    OK(tinct_launch(add, ARGS(tinct_int(-128), tinct_uint(1)), &sum, sizeof sum));
    assert_int_equal(sum, -127);
    OK(tinct_launch(add, ARGS(tinct_int(127)), &sum, sizeof sum));
    assert_int_equal(sum, 134);
    FAILS(tinct_launch(add, ARGS(tinct_int(128)), NULL, 0), TINCT_ERROR_ARGUMENT, "hold 128");
    FAILS(tinct_launch(add, ARGS(tinct_int(-129)), NULL, 0), TINCT_ERROR_ARGUMENT, "hold -129");
    FAILS(tinct_launch(add, ARGS(tinct_float(1.5)), NULL, 0), TINCT_ERROR_ARGUMENT, "a float");
    FAILS(tinct_launch(add, NULL, 0, NULL, 0), TINCT_ERROR_ARGUMENT, "a of add is missing");
    FAILS(tinct_launch(add, ARGS(tinct_int(1)), &sum, 2), TINCT_ERROR_ARGUMENT, "4 bytes");
}

/* After its first launch, a kernel of numbers takes a shorter way. */
static void repeated_launches_are_checked_alike(void **state)
{
    tinct_kernel *mix = kernel(
        MODULE(*state,
               "@ti.kernel\n"
               "def mix(a: ti.i8, unused: ti.u8, b: ti.f32, c: ti.u64, d: ti.u1) -> ti.f64:\n"
               "    return ti.f64(a) + b + ti.f64(c >> 60) + d\n"),
        "mix");
    for (int k = 0; k < 3; k++) {
        double sum;
        tinct_value values[] = {tinct_int(-128 + k), tinct_int(255),
                                k ? tinct_float(0.5) : tinct_int(-2), tinct_uint(UINT64_MAX),
                                tinct_int(1)};
        OK(tinct_launch(mix, values, 5, &sum, sizeof sum));
        assert_true(sum == -128 + k + (k ? 0.5 : -2) + 15 + 1);
        values[1] = tinct_int(256);
        FAILS(tinct_launch(mix, values, 5, NULL, 0), TINCT_ERROR_ARGUMENT, "hold 256");
        values[1] = tinct_int(0), values[3] = tinct_int(-1);
        FAILS(tinct_launch(mix, values, 5, NULL, 0), TINCT_ERROR_ARGUMENT, "hold -1");
        values[3] = tinct_int(0), values[4] = tinct_int(2);
        FAILS(tinct_launch(mix, values, 5, NULL, 0), TINCT_ERROR_ARGUMENT, "hold 2");
        FAILS(tinct_launch(mix, values, 4, NULL, 0), TINCT_ERROR_ARGUMENT, "d of mix is missing");
    }
}

static void compound_values_are_c_structs(void **state)
{
    tinct_kernel *grow = kernel(MODULE(*state, "Ball = ti.types.struct(n=ti.i8, at=ti.math.vec2)\n"
                                               "@ti.kernel\ndef grow(b: Ball) -> Ball:\n"
                                               "    return Ball(n=b.n + ti.i8(1), at=b.at * 2)\n"),
                                "grow");
    struct ball {
        int8_t n;
        float at[2];
    } in = {-3, {1, 2}}, out;
    OK(tinct_launch(grow, ARGS(tinct_bytes(&in, sizeof in)), &out, sizeof out));
    assert_true(out.n == -2 && out.at[0] == 2 && out.at[1] == 4);
    tinct_value at = tinct_list(ARGS(tinct_float(0.5), tinct_int(3)));
    OK(tinct_launch(grow, ARGS(tinct_list(ARGS(tinct_int(5), at))), &out, sizeof out));
    assert_true(out.n == 6 && out.at[0] == 1 && out.at[1] == 6);
    tinct_function_pointer function;
    OK(tinct_kernel_function(grow, &function));
    out = ((struct ball(*)(struct ball))function)(in);
    assert_true(out.n == -2 && out.at[0] == 2 && out.at[1] == 4);
}

static void templates_specialise(void **state)
{
    tinct_module *module = MODULE(*state, "a = ti.field(ti.i32, 3)\nb = ti.field(ti.i32, 5)\n"
                                          "@ti.kernel\n"
                                          "def size(f: ti.template(), n: ti.template()) -> int:\n"
                                          "    return f.shape[0] * n\n");
    tinct_kernel *size = kernel(module, "size");
    tinct_value fields[2] = {tinct_of_array(field(module, "a"))};
    OK(tinct_module_evaluate(module, "b", &fields[1]));
    for (int k = 0; k < 12; k++) {
        int32_t result;
        OK(tinct_launch(size, ARGS(fields[k % 2], tinct_int(k / 2 % 3)), &result, sizeof result));
        assert_int_equal(result, (k % 2 ? 5 : 3) * (k / 2 % 3));
    }
}

static void errors_have_a_place_and_do_no_harm(void **state)
{
    tinct_module *module;
    FAILS(tinct_module_load_source(*state, "12:30:bad.py", "\nx = = 1", 8, NULL, &module),
          TINCT_ERROR_COMPILE, "bad.py:2");
    assert_string_equal(tinct_last_error()->file, "12:30:bad.py");
    assert_int_equal(tinct_last_error()->line, 2);
    assert_int_equal(tinct_last_error()->column, 5);
    module = MODULE(*state, "x = ti.field(ti.i32, 4)\n"
                            "@ti.kernel\ndef at(i: int) -> int:\n    return x[i] + 1\n");
    FAILS(tinct_launch(NULL, NULL, 0, NULL, 0), TINCT_ERROR_ARGUMENT, "NULL");
    FAILS(tinct_launch(kernel(module, "at"), NULL, 1, NULL, 0), TINCT_ERROR_ARGUMENT, "NULL");
    int32_t value;
    FAILS(tinct_launch(kernel(module, "at"), ARGS(tinct_int(41)), &value, sizeof value),
          TINCT_ERROR_FAULT, "41");
    assert_string_equal(tinct_last_error()->file, "test.py");
    assert_int_equal(tinct_last_error()->line, 5);
    OK(tinct_launch(kernel(module, "at"), ARGS(tinct_int(3)), &value, sizeof value));
    assert_int_equal(value, 1);
}

static void ir_loads_directly(void **state)
{
    char *text;
    OK(tinct_kernel_emit(kernel(MODULE(*state, ADD), "add"), NULL, 0, "ir", NULL, &text));
    tinct_module *module;
    OK(tinct_module_load_ir(*state, "add.ir", text, strlen(text), &module));
    free(text);
    int32_t sum;
    OK(tinct_launch(kernel(module, "main"), ARGS(tinct_int(2), tinct_int(2)), &sum, sizeof sum));
    assert_int_equal(sum, 4);
    FAILS(tinct_module_load_ir(*state, "bad.ir", "what", 4, &module), TINCT_ERROR_COMPILE,
          "bad.ir:1: expected");
    assert_int_equal(tinct_last_error()->line, 1);
    static const char faulty[] = "tinct 1.0\ntask\n# never\ncheck 0:u1 7:i32 site 3\n";
    OK(tinct_module_load_ir(*state, "faulty.ir", faulty, strlen(faulty), &module));
    FAILS(tinct_launch(kernel(module, "main"), NULL, 0, NULL, 0) ||
              tinct_runtime_synchronise(*state),
          true, "faulty.ir:4: the check at site 3 failed: 7");
    assert_string_equal(tinct_last_error()->file, "faulty.ir");
}

static void one_seed_gives_one_stream(void **state)
{
    tinct_runtime *other;
    OK(tinct_runtime_create(&(tinct_options){.backend = "interp"}, &other));
    uint32_t drawn[2][2];
    for (int k = 0; k < 2; k++) {
        tinct_kernel *draw =
            kernel(MODULE(k ? other : *state,
                          "@ti.kernel\ndef draw() -> ti.u32: return ti.random(ti.u32)"),
                   "draw");
        OK(tinct_launch(draw, NULL, 0, &drawn[k][0], 4) ||
           tinct_launch(draw, NULL, 0, &drawn[k][1], 4));
    }
    assert_memory_equal(drawn[0], drawn[1], sizeof drawn[0]);
    assert_int_not_equal(drawn[0][0], drawn[0][1]);
    tinct_runtime_destroy(other);
}

enum { ADDITIONS = 40000 };

typedef struct adder {
    tinct_function_pointer add;
    atomic_int done;
} adder;

static void *add_many(void *data)
{
    adder *self = data;
    for (int32_t k = 0; k < ADDITIONS; self->done = ++k)
        if (((int32_t (*)(int8_t, int32_t))self->add)(-5, k) != k - 5)
            return self;
    return NULL;
}

/* The later threads come when the first has long had the runtime to itself, and is still at it. */
static void threads_share_a_kernel(void **state)
{
    adder job = {0};
    OK(tinct_kernel_function(kernel(MODULE(*state, ADD), "add"), &job.add));
    pthread_t threads[4];
    for (int k = 0; k < 4; k++) {
        assert_int_equal(pthread_create(&threads[k], NULL, add_many, &job), 0);
        for (int naps = 0; !k && job.done < ADDITIONS / 2 && naps < 100000; naps++)
            usleep(100);
    }
    for (int k = 0; k < 4; k++) {
        void *wrong;
        pthread_join(threads[k], &wrong);
        assert_null(wrong);
    }
}

typedef struct spinner {
    tinct_kernel *kernel;
    _Atomic tinct_status status;
} spinner;

static void *spin(void *data)
{
    spinner *self = data;
    int32_t result;
    self->status = tinct_launch(self->kernel, ARGS(tinct_int(0)), &result, sizeof result);
    return NULL;
}

static void a_busy_runtime_can_be_forked_and_cancelled(void **state)
{
    tinct_module *module = MODULE(*state, ADD "@ti.kernel\ndef spin(n: int) -> int:\n    i = n\n"
                                              "    while i != 1:\n        i += 2\n    return i\n");
    spinner job = {kernel(module, "spin"), TINCT_OK};
    tinct_kernel *add = kernel(module, "add");
    OK(tinct_kernel_prepare(job.kernel, NULL, 0) || tinct_kernel_prepare(add, NULL, 0));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, spin, &job), 0);
    usleep(20000);
    int32_t sum = 0, status = -1;
    pid_t child = fork();
    if (!child) {
        alarm(60);
        _exit(tinct_launch(add, ARGS(tinct_int(1)), &sum, sizeof sum) || sum != 8);
    }
    waitpid(child, &status, 0);
    for (; !job.status; usleep(1000))
        tinct_runtime_cancel(*state);
    pthread_join(thread, NULL);
    assert_int_equal(status, 0);
    assert_int_equal(job.status, TINCT_ERROR_CANCELLED);
    OK(tinct_launch(add, ARGS(tinct_int(1)), &sum, sizeof sum));
}

int main(void)
{
    const struct CMUnitTest tests[] = {WITH_RUNTIME(scalars_are_checked),
                                       WITH_RUNTIME(repeated_launches_are_checked_alike),
                                       WITH_RUNTIME(compound_values_are_c_structs),
                                       WITH_RUNTIME(templates_specialise),
                                       WITH_RUNTIME(errors_have_a_place_and_do_no_harm),
                                       WITH_RUNTIME(ir_loads_directly),
                                       WITH_RUNTIME(one_seed_gives_one_stream),
                                       WITH_RUNTIME(threads_share_a_kernel),
                                       WITH_RUNTIME(a_busy_runtime_can_be_forked_and_cancelled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
