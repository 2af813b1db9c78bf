/* Ndarrays, fields and the host's memory, on the backend that the environment names. */
#include "harness.h"

#define SHIFT                                                                                      \
    "@ti.kernel\ndef shift(to: ti.types.ndarray(ti.i32, ndim=1), source: ti.types.ndarray()):\n"   \
    "    ti.loop_config(serialize=True)\n"                                                         \
    "    for i in range(to.shape[0]):\n        to[i] = source[i] + 1\n"

#define LINE(items, count, ...)                                                                    \
    tinct_of_view(&(tinct_view){                                                                   \
        .data = (items), .type = TINCT_I32, .rank = 1, .shape = INDEX(count), __VA_ARGS__})

static void host_arrays_may_be_strided_or_overlap(void **state)
{
    tinct_kernel *shift = kernel(MODULE(*state, SHIFT), "shift");
    int32_t a[40] = {10, 20, 30}, b[6] = {0};
    OK(tinct_launch(
        shift, ARGS(LINE(b + 5, 3, .strides = INDEX(-8)), LINE(a, 3, .read_only = true)), NULL, 0));
    assert_memory_equal(b, ((int32_t[]){0, 31, 0, 21, 0, 11}), sizeof b);
    OK(tinct_launch(shift, ARGS(LINE(a + 1, 39, ), LINE(a, 39, )), NULL, 0));
    for (int k = 0; k < 40; k++)
        assert_int_equal(a[k], 10 + k);
}

static void wrong_arrays_are_refused(void **state)
{
    tinct_kernel *shift = kernel(MODULE(*state, SHIFT), "shift");
    int32_t a[4] = {0};
    FAILS(tinct_launch(shift, ARGS(LINE(a, 2, .read_only = true), LINE(a + 2, 2, )), NULL, 0),
          TINCT_ERROR_ARGUMENT, "read-only");
    FAILS(tinct_launch(shift, ARGS(LINE(a, 2, .strides = INDEX(5)), LINE(a, 2, )), NULL, 0),
          TINCT_ERROR_ARGUMENT, "aligned");
    FAILS(tinct_launch(shift, ARGS(LINE(a, -1, ), LINE(a, 2, )), NULL, 0), TINCT_ERROR_ARGUMENT,
          "negative");
    assert_int_equal(a[0], 0);

    tinct_runtime *other;
    tinct_array *array;
    OK(tinct_runtime_create(NULL, &other));
    tinct_view form = {.type = TINCT_F32, .rank = 1, .shape = INDEX(4)};
    OK(tinct_array_create(other, &form, &array));
    FAILS(tinct_launch(shift, ARGS(tinct_of_array(array), LINE(a, 4, )), NULL, 0),
          TINCT_ERROR_ARGUMENT, "another runtime");
    tinct_runtime_destroy(other);
    OK(tinct_array_create(*state, &form, &array));
    FAILS(tinct_launch(shift, ARGS(tinct_of_array(array), LINE(a, 4, )), NULL, 0),
          TINCT_ERROR_ARGUMENT, "i32, not f32");
    form.shape = INDEX(INT64_C(1) << 55);
    assert_int_equal(tinct_array_create(*state, &form, &array), TINCT_ERROR_MEMORY);
}

static void ndarrays_fill_and_copy_between_runtimes(void **state)
{
    tinct_runtime *other;
    OK(tinct_runtime_create(&(tinct_options){.backend = "interp"}, &other));
    tinct_view form = {.type = TINCT_I16, .rank = 2, .shape = INDEX(7, 3), .element_rank = 1};
    tinct_array *here, *there;
    OK(tinct_array_create(*state, &form, &here));
    OK(tinct_array_create(other, &form, &there));
    int16_t items[21], element[] = {1, 2, 3};
    OK(tinct_array_fill(here, element, sizeof element));
    OK(tinct_array_set(here, INDEX(6), (int16_t[]){11, 12, 13}, sizeof element));
    OK(tinct_array_copy(there, here));
    OK(tinct_array_read(there, items, sizeof items));
    for (int k = 0; k < 21; k++)
        assert_int_equal(items[k], k % 3 + (k < 18 ? 1 : 11));
    FAILS(tinct_array_get(here, INDEX(7), element, sizeof element), TINCT_ERROR_ARGUMENT,
          "index 7");
    FAILS(tinct_array_read(here, items, 2), TINCT_ERROR_ARGUMENT, "42 bytes");
    tinct_runtime_destroy(other);
}

static void every_layout_reads_alike(void **state)
{
    tinct_module *module =
        MODULE(*state, "a, b, c = [ti.Vector.field(2, ti.i32) for _ in range(3)]\n"
                       "ti.root.dense(ti.ij, (2, 3)).dense(ti.ij, (2, 2)).place(a)\n"
                       "ti.root.dense(ti.j, 6).dense(ti.i, 4).place(b, c)\n"
                       "d = ti.Vector.field(2, ti.i32, shape=(4, 6), layout=ti.Layout.SOA)\n"
                       "@ti.kernel\ndef add(f: ti.template()):\n"
                       "    for i, j in f:\n        f[i, j] += ti.Vector([100 * i, 100 * j])\n");
    int32_t in[48], out[48], element[2];
    for (int k = 0; k < 48; k++)
        in[k] = k;
    for (char name[] = "a"; *name <= 'd'; ++*name) {
        tinct_array *each = field(module, name);
        OK(tinct_array_write(each, in, sizeof in));
        OK(tinct_launch(kernel(module, "add"), ARGS(tinct_of_array(each)), NULL, 0));
        OK(tinct_array_read(each, out, sizeof out));
        for (int k = 0; k < 48; k++)
            assert_int_equal(out[k], k + 100 * (k % 2 ? k / 2 % 6 : k / 12));
        OK(tinct_array_get(each, INDEX(3, 1), element, sizeof element));
        assert_memory_equal(element, out + 38, sizeof element);
    }
    OK(tinct_array_fill(field(module, "b"), in, sizeof element));
    tinct_view view;
    OK(tinct_array_view(field(module, "c"), &view));
    assert_memory_equal(view.strides, INDEX(16, 64, 4), 3 * sizeof(int64_t));
    assert_int_equal(((int32_t *)view.data)[3 * 4 + 16], 338);
    FAILS(tinct_array_view(field(module, "a"), &view), TINCT_ERROR_UNSUPPORTED, "placement");
    tinct_placement place;
    OK(tinct_field_placement(field(module, "a"), 1, &place));
    char *cell = (char *)place.tree + place.offset;
    for (const tinct_level *at = place.levels; at < place.levels + place.level_count; at++)
        cell += INDEX(3, 1)[at->axis] / at->divisor % at->extent * at->stride;
    assert_int_equal(*(int32_t *)cell, 139);
}

static void a_destroyed_tree_is_an_error(void **state)
{
    tinct_module *module = MODULE(*state, "x = ti.field(ti.i32)\nbuilder = ti.FieldsBuilder()\n"
                                          "builder.dense(ti.i, 4).place(x)\nbuilder.finalize()\n"
                                          "@ti.kernel\ndef poke(): x[0] = 1\n");
    OK(tinct_launch(kernel(module, "poke"), NULL, 0, NULL, 0));
    OK(tinct_field_destroy_tree(field(module, "x")));
    int32_t items[4];
    FAILS(tinct_launch(kernel(module, "poke"), NULL, 0, NULL, 0), TINCT_ERROR_ARGUMENT,
          "destroyed");
    FAILS(tinct_array_read(field(module, "x"), items, sizeof items), TINCT_ERROR_ARGUMENT,
          "destroyed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RUNTIME(host_arrays_may_be_strided_or_overlap), WITH_RUNTIME(wrong_arrays_are_refused),
        WITH_RUNTIME(ndarrays_fill_and_copy_between_runtimes),
        WITH_RUNTIME(every_layout_reads_alike), WITH_RUNTIME(a_destroyed_tree_is_an_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
