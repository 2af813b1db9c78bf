/* Bundles from C. */
#include <stdio.h>
#include <stdlib.h>

#include "../core/harness.h"
#include "tinct/bundle.h"

#define PATH "api.bundle"

static tinct_module *through_bundle(tinct_runtime *runtime, tinct_module *module,
                                    const tinct_bundle_options *options)
{
    OK(tinct_module_export(module, options, PATH));
    tinct_module_destroy(module);
    OK(tinct_module_load(runtime, PATH, NULL, &module));
    return module;
}

static tinct_bundle_kernel instance(tinct_module *module, const char *name, const char *call)
{
    tinct_bundle_kernel made = {.name = name};
    OK(tinct_module_parse_call(module, call, &made.call));
    return made;
}

static void any_arrays_find_an_instance(void **state)
{
    tinct_module *module = MODULE(*state, "A = ti.types.ndarray(ti.i32, 1)\n"
                                          "@ti.kernel\n"
                                          "def shift(a: A, b: A) -> int:\n"
                                          "    before = b[1]\n"
                                          "    a[1] = a[0] + 10\n"
                                          "    return 100 * before + b[1]\n");
    module = through_bundle(*state, module, &(tinct_bundle_options){.strip = true});
    int32_t one[] = {1, 2, 3, 4}, other[] = {5, 6}, result;
    tinct_view a = {one, TINCT_I32, 1, .shape = INDEX(2)}, b = a;
    b.data = other;
    tinct_kernel *shift = kernel(module, "shift");
    OK(tinct_launch(shift, ARGS(tinct_of_view(&a), tinct_of_view(&b)), &result, sizeof result));
    assert_int_equal(result, 606);
    one[0] = 20;
    OK(tinct_launch(shift, ARGS(tinct_of_view(&a), tinct_of_view(&a)), &result, sizeof result));
    assert_int_equal(result, 1130);
    a.data = one + 3;
    a.strides = INDEX(-12);
    OK(tinct_launch(shift, ARGS(tinct_of_view(&a), tinct_of_view(&b)), &result, sizeof result));
    assert_memory_equal(one, ((int32_t[]){14, 30, 3, 4}), sizeof one);
}

static void an_open_array_takes_the_types_that_were_chosen(void **state)
{
    tinct_module *module = MODULE(*state, "@ti.kernel\n"
                                          "def twice(a: ti.types.ndarray()):\n"
                                          "    for i in ti.grouped(a): a[i] *= 2\n");
    double reals[] = {1.5, 2.5};
    int16_t shorts[] = {3, 4};
    tinct_view a = {reals, TINCT_F64, 1, .shape = INDEX(2)};
    tinct_view b = {shorts, TINCT_I16, 2, .shape = INDEX(1, 2)};
    tinct_bundle_kernel both[] = {{NULL, {kernel(module, "twice"), ARGS(tinct_of_view(&a))}},
                                  {NULL, {kernel(module, "twice"), ARGS(tinct_of_view(&b))}}};
    module = through_bundle(*state, module, &(tinct_bundle_options){both, .kernel_count = 2});
    OK(tinct_launch(kernel(module, "twice"), ARGS(tinct_of_view(&a)), NULL, 0));
    OK(tinct_launch(kernel(module, "twice"), ARGS(tinct_of_view(&b)), NULL, 0));
    assert_true(reals[1] == 5 && shorts[1] == 8);
    b.rank = 1;
    FAILS(tinct_launch(kernel(module, "twice"), ARGS(tinct_of_view(&b)), NULL, 0),
          TINCT_ERROR_ARGUMENT, "twice(a=<2-D array of i16>)");
}

static void chosen_names_and_live_contents_are_kept(void **state)
{
    tinct_module *module = MODULE(*state, "@ti.data_oriented\n"
                                          "class Counter:\n"
                                          "    def __init__(self): self.n = ti.field(int, ())\n"
                                          "    @ti.kernel\n"
                                          "    def add(self, by: int) -> int:\n"
                                          "        self.n[None] += by\n"
                                          "        return self.n[None]\n"
                                          "a, b = Counter(), Counter()\n");
    OK(tinct_array_fill(field(module, "b.n"), &(int32_t){40}, 4));
    tinct_bundle_kernel kernels[] = {instance(module, "first", "a.add(0)"),
                                     instance(module, "first", "b.add(0)")};
    tinct_bundle_field fields[] = {{"the count", field(module, "a.n")}};
    tinct_bundle_options options = {kernels, 2, fields, .field_count = 1};
    FAILS(tinct_module_export(module, &options, PATH), TINCT_ERROR_ARGUMENT, "name of its own");
    kernels[1].name = "second";
    module = through_bundle(*state, module, &options);
    assert_int_equal(tinct_module_describe(module)->field_count, 1);
    assert_int_equal(tinct_kernel_describe(kernel(module, "first"))->parameter_count, 1);

    tinct_function_pointer second;
    OK(tinct_kernel_function(kernel(module, "second"), &second));
    assert_int_equal(((int32_t (*)(int32_t))second)(2), 42);
    int32_t count;
    OK(tinct_launch(kernel(module, "first"), ARGS(tinct_int(7)), NULL, 0));
    OK(tinct_array_read(field(module, "the count"), &count, sizeof count));
    assert_int_equal(count, 7);
    OK(tinct_field_destroy_tree(field(module, "the count")));
    FAILS(tinct_launch(kernel(module, "first"), ARGS(tinct_int(7)), NULL, 0), TINCT_ERROR_ARGUMENT,
          "destroyed");
}

static void fields_keep_their_layouts_and_serve_as_templates(void **state)
{
    tinct_module *module =
        MODULE(*state, "x, y = ti.field(ti.i32), ti.field(ti.i32, 1)\n"
                       "ti.root.dense(ti.ij, 2).dense(ti.ij, 2).place(x, offset=(-1, 0))\n"
                       "x[2, 1] = 9\n"
                       "@ti.kernel\n"
                       "def top(f: ti.template(), times: ti.template()) -> int:\n"
                       "    return f[2, 1] * times\n");
    tinct_bundle_kernel top = instance(module, NULL, "top(x, 3)");
    module = through_bundle(*state, module, &(tinct_bundle_options){&top, .kernel_count = 1});
    int32_t cells[16], result;
    tinct_array *x = field(module, "x");
    OK(tinct_array_read(x, cells, sizeof cells));
    assert_memory_equal(cells, ((int32_t[16]){[13] = 9}), sizeof cells);
    OK(tinct_array_set(x, INDEX(2, 1), &(int32_t){5}, 4));
    OK(tinct_launch(kernel(module, "top"), ARGS(tinct_of_array(x), tinct_int(3)), &result, 4));
    assert_int_equal(result, 15);
    FAILS(tinct_launch(kernel(module, "top"), ARGS(tinct_of_array(field(module, "y"))), NULL, 0),
          TINCT_ERROR_ARGUMENT, "top(f=x, times=3)");
}

static void every_flipped_byte_and_every_cut_is_refused(void **state)
{
    tinct_module *module = MODULE(*state, "x = ti.field(ti.u8, 2)\nx[1] = 1\n"
                                          "@ti.kernel\ndef k(): x[0] = 2\n");
    OK(tinct_module_export(module, NULL, PATH));
    static char bytes[1 << 16];
    FILE *file = fopen(PATH, "rb");
    if (!file)
        abort();
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    for (size_t k = 0; k < size; k++) {
        FAILS(tinct_module_load_source(*state, PATH, bytes, k, NULL, &module), TINCT_ERROR_IO,
              "cut short");
        bytes[k] ^= 4;
        FAILS(tinct_module_load_source(*state, PATH, bytes, size, NULL, &module), TINCT_ERROR_IO,
              k < 6 ? "not a Tinct bundle" : "damaged");
        bytes[k] ^= 4;
    }
    OK(tinct_module_load_source(*state, "from memory", bytes, size, NULL, &module));
    memset(bytes, 0, size);
    uint8_t cells[2];
    OK(tinct_launch(kernel(module, "k"), NULL, 0, NULL, 0));
    OK(tinct_array_read(field(module, "x"), cells, sizeof cells));
    assert_true(cells[0] == 2 && cells[1] == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RUNTIME(any_arrays_find_an_instance),
        WITH_RUNTIME(an_open_array_takes_the_types_that_were_chosen),
        WITH_RUNTIME(chosen_names_and_live_contents_are_kept),
        WITH_RUNTIME(fields_keep_their_layouts_and_serve_as_templates),
        WITH_RUNTIME(every_flipped_byte_and_every_cut_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
