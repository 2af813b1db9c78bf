/* Where the cc backend does not take the IR literally: private sums, and C's own operators. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

/* Warnings are errors, and undefined behaviour traps. */
static const char STRICT[] =
    "{\"threads\": 4, \"always_use_threads\": true, \"compile\": [\"cc\", \"-std=c11\", \"-Wall\", "
    "\"-Wextra\", \"-pedantic\", "
    "\"-Werror\", \"-fsanitize=undefined\", \"-fsanitize-undefined-trap-on-error\", \"-fPIC\", "
    "\"-c\", \"{input}\", \"-o\", \"{output}\"]}";

enum { POINTS = 300000, CELLS = 7 };

/* Adds -1 to cell i % CELLS, and then sums, and takes the greatest of, i % CELLS in the two cells
 * after those. A last sum is never reached, and is far out of bounds. */
static const char SUMS[] =
    "tinct 1.0\nneeds f64 atomic64\nparams memory\ntask\n"
    "%%zero = const i64 0\n%%n = const i64 %d\n%%cells = const i64 %d\n%%width = const i64 %u\n"
    "%%b = buffer 0\nparallel %%zero %%n\n%%i = index i64 0\n%%cell = mod i64 %%i %%cells\n"
    "%%at = mul i64 %%cell %%width\n%%down = const %s -1\n"
    "%%a = atomic %s add %%b %%at %%down tag 1 relaxed\n"
    "%%x = cast %s %%cell\n%%sum = mul i64 %%cells %%width\n%%top = add i64 %%sum %%width\n"
    "%%s = atomic %s add %%b %%sum %%x tag 2 relaxed\n"
    "%%t = atomic %s max %%b %%top %%x tag 3 relaxed\n"
    "%%never = lt %%i %%zero\nif %%never\n%%far = const i64 1000000000000000\n"
    "%%f = atomic %s add %%b %%far %%x tag 4 relaxed\nend\nend\n";

static void check_sums(harness *h, tinct_program *program, tinct_type type, uint64_t claimed_size)
{
    int64_t wanted[CELLS + 2] = {[CELLS + 1] = CELLS - 1};
    for (int i = 0; i < POINTS; i++) {
        wanted[i % CELLS]--;
        wanted[CELLS] += i % CELLS;
    }
    uint64_t cells[CELLS + 2] = {0};
    assert_int_equal(launch_cc(h, program, &(tinct_word){(uintptr_t)cells, claimed_size}), 0);
    for (size_t k = 0; k < TINCT_COUNT(wanted); k++) {
        uint64_t got = 0;
        memcpy(&got, (char *)cells + k * tinct_type_size(type), tinct_type_size(type));
        assert_int_equal(got,
                         tinct_ir_evaluate(TINCT_OP_CAST, type, TINCT_I64, (uint64_t *)&wanted[k]));
    }
}

static void private_sums_reach_memory_once(void **state)
{
    harness *h = *state;
    const tinct_type types[] = {TINCT_I16, TINCT_I32, TINCT_I64, TINCT_F32, TINCT_F64};
    for (size_t k = 0; k < TINCT_COUNT(types); k++) {
        const char *t = tinct_type_name(types[k]);
        tinct_program *program =
            build_cc(h, tinct_format(&h->arena, SUMS, POINTS, CELLS, tinct_type_size(types[k]), t,
                                     t, t, t, t, t));
        check_sums(h, program, types[k], 8 * (CELLS + 2));
        check_sums(h, program, types[k], UINT64_C(1) << 40); /* too large to copy */
        release_cc(h, program);
    }
}

/* Gives i + 1, i + 2, (1 - i) / 4 and (i + 2) % 5 for the last index that an i32 loop can have. */
static void ranges_do_not_hide_a_wrap(void **state)
{
    harness *h = *state;
    tinct_program *program = build_cc(
        h, "tinct 1.0\nparams i32\nframe 16 results 16\ntask\n%f = frame\n"
           "%from = const i32 2147483646\n%to = param i32 0\nparallel %from %to\n%i = index i32 0\n"
           "%1 = const i32 1\n%2 = const i32 2\n%4 = const i32 4\n%5 = const i32 5\n"
           "%fits = add i32 %i %1\n%wraps = add i32 %i %2\n%below = sub i32 %1 %i\n"
           "%floors = div i32 %below %4\n%rest = mod i32 %wraps %5\n"
           "%a = const i64 0\n%b = const i64 4\n%c = const i64 8\n%d = const i64 12\n"
           "store %f %a %fits\nstore %f %b %wraps\nstore %f %c %floors\nstore %f %d %rest\nend\n");
    assert_int_equal(launch_cc(h, program, &(tinct_word){INT32_MAX, 0}), TINCT_OK);
    const int32_t wanted[] = {INT32_MAX, INT32_MIN, -536870912, 2};
    assert_memory_equal(h->results, wanted, sizeof wanted);
    release_cc(h, program);
}

/* Each f16, and the doubles just below, at and just above the tie with the next. */
static void halves_convert_with_correct_rounding(void **state)
{
    harness *h = *state;
    enum { COUNT = 4 << 16 };
    tinct_program *program = build_cc(
        h, "tinct 1.0\nneeds f16 f64\nparams memory\ntask\n%b = buffer 0\n%zero = const i64 0\n"
           "%n = const i64 262144\n%8 = const i64 8\nparallel %zero %n\n%i = index i64 0\n"
           "%at = mul i64 %i %8\n%x = load f64 %b %at\n%h = cast f16 %x\n%y = cast f64 %h\n"
           "store %b %at %y\nend\n");
    uint64_t *given = TINCT_NEW(&h->arena, uint64_t, COUNT);
    for (uint64_t k = 0; k < COUNT; k++) {
        double half =
            tinct_bits_to_float(TINCT_F16, k / 4 % 0x7c00 + (k >= COUNT / 2 ? 0x8000 : 0));
        uint64_t bits = tinct_bits_from_float(TINCT_F16, half) + 1;
        double next =
            (bits & 0x7fff) == 0x7c00 ? half / 65504 * 65536 : tinct_bits_to_float(TINCT_F16, bits);
        given[k] = k % 4 ? tinct_bits_from_float(TINCT_F64, (half + next) / 2) + k % 4 - 2
                         : tinct_bits_from_float(TINCT_F64, half);
    }
    uint64_t *got = tinct_clone(&h->arena, given, COUNT, sizeof *given);
    assert_int_equal(launch_cc(h, program, &(tinct_word){(uintptr_t)got, 8 * COUNT}), TINCT_OK);
    for (size_t k = 0; k < COUNT; k++) {
        uint64_t half = tinct_ir_evaluate(TINCT_OP_CAST, TINCT_F16, TINCT_F64, &given[k]);
        assert_int_equal(got[k], tinct_ir_evaluate(TINCT_OP_CAST, TINCT_F64, TINCT_F16, &half));
    }
    release_cc(h, program);
}

static int set_up(void **state)
{
    *state = calloc(1, sizeof(harness));
    return !*state || open_cc(*state, STRICT);
}

static int tear_down(void **state)
{
    close_cc(*state);
    free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(private_sums_reach_memory_once),
                                       cmocka_unit_test(ranges_do_not_hide_a_wrap),
                                       cmocka_unit_test(halves_convert_with_correct_rounding)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
