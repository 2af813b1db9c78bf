/* The IR's text form and its verifier. */
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tinct/ir.h"

typedef struct fixture {
    tinct_arena arena;
    tinct_error error;
    const char *source;
    tinct_text printed;
    const char *missing; /* on a device that has only f16 */
} fixture;

static void read_and_print(void *data)
{
    fixture *f = data;
    char *text = tinct_format(&f->arena, "%s", f->source);
    for (char *c = text; (c = strchr(c, ';'));)
        *c = '\n';
    const tinct_ir *ir = tinct_ir_read(&f->arena, text, strlen(text));
    f->printed = (tinct_text){.arena = &f->arena};
    tinct_ir_print(&f->printed, ir);
    f->missing = tinct_ir_missing_feature(&f->arena, ir, "f16 f644");
}

/* In `source`, `;` ends a line. */
static tinct_status try_text(fixture *f, const char *source)
{
    f->source = source;
    return tinct_protect(&f->arena, read_and_print, f, &f->error);
}

static const char canonical[] = "tinct 1.0\n"
                                "needs f16 f64 atomic64\n"
                                "math fused\n"
                                "params memory:40 f64\n"
                                "frame 8 results 4\n"
                                "function 0 i32 memory -> i32\n"
                                "  %0 = arg i32 0\n"
                                "  return %0\n"
                                "task\n"
                                "  %0 = buffer 0\n"
                                "  %1 = const i32 -3\n"
                                "  %2 = const i32 10\n"
                                "  parallel %1 %2 threads 2 block 4\n"
                                "    %4 = index i32 0\n"
                                "    %5 = lt %4 %2\n"
                                "    %6 = const i64 8\n"
                                "    if %5\n"
                                "      %8 = call i32 0 %4 %0 site 3\n"
                                "    else\n"
                                "      %10 = const f64 0.1\n"
                                "      %11 = atomic f64 exchange %0 %6 %10 tag 1 acq_rel\n"
                                "      %12 = const f16 0x7e01\n"
                                "      store %0 %6 %12\n"
                                "    end\n"
                                "  end\n";

static void hand_written_text_prints_canonically(void **state)
{
    fixture *f = *state;
    assert_int_equal(try_text(f, canonical), TINCT_OK);
    assert_string_equal(f->printed.chars, canonical);
    assert_string_equal(f->missing, "f64");
    assert_int_equal(
        try_text(f,
                 "\xEF\xBB\xBF# by hand\r;\r;tinct\t1.0\r;frame 8 results 4;params memory:40 f64;"
                 "math fused;function 0 i32 memory -> i32;%x = arg i32 0 # first\r;return %x;"
                 "task;%m = buffer 0;%from = const i32 -3;%to = const i32 0xa;"
                 "parallel %from %to block 4 threads 2;%i = index i32 0;%c = lt %i %to;"
                 "%at = const i64 8;if %c;call i32 0 %i %m site 3;else;"
                 "atomic f64 exchange %m %at 1e-1 acq_rel tag 1;store %m %at 0x7e01:f16;end;end"),
        TINCT_OK);
    assert_string_equal(f->printed.chars, canonical);
}

static void expect_round_trip(fixture *f, tinct_type type, uint64_t bits)
{
    tinct_text text = {.arena = &f->arena};
    tinct_appendf(&text, "tinct 1.0\ntask\nconst %s ", tinct_type_name(type));
    tinct_bits_print(&text, type, bits);
    const tinct_ir *ir = tinct_ir_read(&f->arena, text.chars, text.size);
    assert_int_equal(ir->tasks.items[0].body.items[0].bits, bits);
}

static void round_trips(void *data)
{
    uint64_t random = 1;
    for (tinct_type type = TINCT_U1; type <= TINCT_F64; type++) {
        for (int k = 0; k < 300; k++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            uint64_t bits = k < 64    ? (uint64_t)1 << k
                            : k == 64 ? UINT64_MAX
                                      : random ^ random >> 32;
            expect_round_trip(data, type, tinct_bits_from_integer(type, (int64_t)bits));
        }
    }
}

static void every_value_survives_the_text(void **state)
{
    fixture *f = *state;
    setenv("LOCPATH", LOCALES, 1);
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_int_equal(tinct_protect(&f->arena, round_trips, f, &f->error), TINCT_OK);
    setlocale(LC_ALL, "C");
}

#define TASK "tinct 1.0;params memory i32;task;%m = buffer 0;%x = param i32 1;%c = eq %x 0;"

static const char *const refusals[][2] = {
    {"", "line 1: expected a version"},
    {"tinct 1.0;task;frob", "line 3: unknown op `frob`"},
    {"tinct 1.0;function 1", "count up from 0"},
    {"tinct 1.0;frame 4 results 8", "overrun the frame"},
    {"tinct 1.0;frame 1048577", "more than 1048576 bytes"},
    {"tinct 1.0;params i32:4", "only a kernel's memory"},
    {TASK "const i8 128", "`128` is no value of type i8"},
    {TASK "const u8 -1", "no value of type u8"},
    {TASK "const f32 1,5", "no value of type f32"},
    {TASK "add i32 %x %y", "line 7: `%y` is not defined"},
    {TASK "%r = print", "gives no value"},
    {TASK "store %m 0 1", "needs a type"},
    {TASK "add i32 %x", "line 7: `add` takes 2 operands, not 1"},
    {TASK "add i64 %x %x", "needs type i64 as operand 1, not type i32"},
    {TASK "add u1 %c %c", "cannot have type u1"},
    {TASK "lt %c %c", "does not work on type u1"},
    {TASK "print %m", "not memory"},
    {TASK "%v = var i32 0;neg i32 %v", "not a variable"},
    {TASK "%v = var i32 0;set %v %c", "needs type i32"},
    {TASK "add i32 %x %x relaxed", "attribute of another op"},
    {TASK "bitcast f64 %x", "equal width"},
    {TASK "param i64 1", "which is type i32"},
    {TASK "buffer 2", "there are 2"},
    {TASK "arg i32 0", "there are 0"},
    {TASK "%f = frame;size %f", "needs a `buffer`"},
    {TASK "if %c;%y = neg i32 %x;else;print %y;end", "line 10: `print` cannot see"},
    {TASK "%k = for i32 0 3;end;print %k", "cannot see"},
    {TASK "if %c", "line 7: `if` has no `end`"},
    {TASK "end", "nothing to close"},
    {TASK "loop;else;end", "has no `if`"},
    {TASK "loop;break;print;end", "must come last"},
    {TASK "parallel %x %x;continue;end", "inside `loop` or `for`"},
    {TASK "return %x", "takes 0 operands"},
    {TASK "index i32 0", "inside `parallel`"},
    {TASK "parallel %x %x;index i32 1;end", "axis"},
    {TASK "parallel %x %x;index i64 0;end", "bounds' type"},
    {TASK "parallel %x %x 0:i64 1:i64;end", "needs type i32"},
    {TASK "parallel %x %x %x;end", "pair of bounds"},
    {TASK "parallel %x %x;end;print", "end of its task"},
    {TASK "parallel %x %x;parallel %x %x;end;end", "top level"},
    {TASK "var i32 0;parallel %x %x;end", "cannot come before"},
    {TASK "scratch 8", "before `parallel`"},
    {TASK "scratch 8;scratch 8;parallel %x %x;end", "at most once"},
    {"tinct 1.0;frame 4;function 0;%f = frame;store %f 0 1:i32 tag 3;call 0;"
     "task;%f = frame;%n = load i32 %f 0 tag 3;parallel %n %n;call 0;end",
     "writes tag 3"},
    {TASK "local i32 4096;local u8 1", "past 16384 bytes"},
    {TASK "%l = local i32 1;load f32 %l 0", "local's type"},
    {TASK "atomic i32 add %m 0 1", "needs an order"},
    {TASK "atomic i32 sub %m 0 1 relaxed", "no such update"},
    {TASK "atomic u1 add %m 0 1 relaxed", "no such update"},
    {TASK "atomic f32 xor %m 0 1 relaxed", "no such update"},
    {TASK "load f32 %m 0 acquire", "only on an integer"},
    {TASK "load i32 %m 0 release", "order `release`"},
    {TASK "store %m 0 %x acquire", "order `acquire`"},
    {TASK "fence", "needs an order"},
    {TASK "call 0", "does not exist"},
    {"tinct 1.0;function 0 i32 -> i32;task;call 0 1:i32", "its function's type"},
    {"tinct 1.0;function 0 memory;task;call 0 1:i32", "needs memory"},
    {"tinct 1.0;function 0 -> i32;return", "takes 1 operand"},
    {TASK "check %c %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x %x"
          " %x %x %x %x %x %x %x",
     "at most 32"},
};

static void expect_refusal(fixture *f, const char *source, tinct_status status, const char *reason)
{
    tinct_status actual = try_text(f, source);
    if (actual != status || !strstr(f->error.message, reason))
        fail_msg("%.200s: %s", source, actual ? f->error.message : "accepted");
}

static void each_rule_is_enforced(void **state)
{
    for (size_t k = 0; k < TINCT_COUNT(refusals); k++)
        expect_refusal(*state, refusals[k][0], TINCT_ERROR_COMPILE, refusals[k][1]);
}

static void later_versions_are_refused_only_for_what_they_add(void **state)
{
    fixture *f = *state;
    assert_int_equal(try_text(f, "tinct 1.7;task;print"), TINCT_OK);
    expect_refusal(f, "tinct 1.7;needs f16 tensors", TINCT_ERROR_UNSUPPORTED, "`tensors`");
    expect_refusal(f, "tinct 1.7;task;teleport", TINCT_ERROR_UNSUPPORTED, "`teleport`");
    expect_refusal(f, "tinct 2.0", TINCT_ERROR_UNSUPPORTED, "version 2.0");
}

static void large_and_damaged_texts(void *data)
{
    fixture *f = data;
    tinct_text deep = {.arena = &f->arena}, large = {.arena = &f->arena};
    tinct_appendf(&deep, "tinct 1.0;task");
    for (int k = 0; k <= TINCT_IR_MAX_NESTING; k++)
        tinct_appendf(&deep, ";loop");
    expect_refusal(f, deep.chars, TINCT_ERROR_LIMIT, "nest more than");

    tinct_appendf(&large, "tinct 1.0\ntask\n  %%0 = seed\n");
    for (int k = 1; k < 500000; k++)
        tinct_appendf(&large, "  %%%d = xor i64 %%%d %%%d\n", k, k - 1, k / 2);
    assert_int_equal(try_text(f, large.chars), TINCT_OK);
    assert_true(strcmp(f->printed.chars, large.chars) == 0);

    /* Whatever is accepted prints as a text that prints as itself. */
    for (size_t at = 0; at < sizeof canonical - 1; at++) {
        for (const char *c = "\n %9:"; *c; c++) {
            char *text = tinct_format(&f->arena, "%s", canonical);
            text[at] = *c;
            if (try_text(f, text) != TINCT_OK)
                continue;
            const char *printed = f->printed.chars;
            assert_int_equal(try_text(f, printed), TINCT_OK);
            assert_string_equal(f->printed.chars, printed);
        }
    }
}

static void copes_with_large_and_damaged_texts(void **state)
{
    fixture *f = *state;
    assert_int_equal(tinct_protect(&f->arena, large_and_damaged_texts, f, &f->error), TINCT_OK);
}

int main(void)
{
    fixture f = {0};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(hand_written_text_prints_canonically, &f),
        cmocka_unit_test_prestate(every_value_survives_the_text, &f),
        cmocka_unit_test_prestate(each_rule_is_enforced, &f),
        cmocka_unit_test_prestate(later_versions_are_refused_only_for_what_they_add, &f),
        cmocka_unit_test_prestate(copes_with_large_and_damaged_texts, &f),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tinct_arena_free(&f.arena);
    return failures;
}
