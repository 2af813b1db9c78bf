/* Cases: every pure op on every type, at every pair of edge values. */
#include <math.h>
#include <string.h>

#include "trial.h"

/* Backends have one path for vectors, another for a divisor that all lanes share, and so on. */
typedef enum form { VARYING, SHARED, SERIAL, CONSTANT, FORM_COUNT } form;

typedef struct probe {
    tinct_op op;
    tinct_type result;
    form form;
    uint64_t constant; /* the second operand, in that form */
} probe;

typedef TINCT_LIST(probe) probes;

/* Operands, and a row of results for each probe. Pair k is edge k % edges and edge k / edges. */
typedef struct table {
    tinct_type type;
    probes probes;
    uint32_t edges, pairs;
    void *a, *b;
} table;

enum { ROW_ITEM = 8 }; /* each row has room for the widest results */

static const char *const openings[FORM_COUNT] = {
    [VARYING] = "parallel 0:i64 %pairs; %k = index i64 0; %other = add i64 %k 0",
    [SHARED] = ("parallel 0:i64 %edges 0 %edges; %row = index i64 0; %column = index i64 1;"
                "%other = mul i64 %row %edges; %k = add i64 %other %column"),
    [SERIAL] = "%k = for i64 0 %pairs; %other = add i64 %k 0",
    [CONSTANT] = "parallel 0:i64 %pairs; %k = index i64 0; %other = add i64 %k 0",
};

static void write_probe(trial *t, tinct_text *ir, const table *in, uint32_t k)
{
    probe p = in->probes.items[k];
    const tinct_op_info *op = &tinct_ops[p.op];
    const char *second = p.form == CONSTANT ? trial_show(t, in->type, p.constant) : "%b";
    tinct_appendf(ir, "%%r = %s %s %s %%a %s;", op->name,
                  op->result == 'B' ? "" : tinct_type_name(p.result),
                  p.op == TINCT_OP_SELECT ? "%odd" : "", op->operands[1] ? second : "");
    tinct_appendf(ir, "%%at = mul i64 %%k %u; %%at = add i64 %%at %u; store %%out %%at %%r;",
                  tinct_type_size(p.result), k * in->pairs * ROW_ITEM);
}

static void write_task(trial *t, tinct_text *ir, const table *in, form which)
{
    const char *type = tinct_type_name(in->type);
    uint32_t size = tinct_type_size(in->type);
    tinct_appendf(ir,
                  "task; %%out = buffer 0; %%as = buffer 1; %%bs = buffer 2;"
                  "%%pairs = param i64 3; %%edges = param i64 4; %s;"
                  "%%at = mul i64 %%k %u; %%a = load %s %%as %%at tag 1;"
                  "%%at = mul i64 %%other %u; %%b = load %s %%bs %%at tag 1;"
                  "%%bit = and i64 %%k 1; %%odd = cast u1 %%bit;",
                  openings[which], size, type, size, type);
    for (uint32_t k = 0; k < in->probes.count; k++)
        if (in->probes.items[k].form == which)
            write_probe(t, ir, in, k);
    tinct_appendf(ir, "end;");
}

/* The distance between two floats, in units in the last place. */
static uint64_t ulps(tinct_type type, uint64_t a, uint64_t b)
{
    bool has_nan = isnan(tinct_bits_to_float(type, a)) || isnan(tinct_bits_to_float(type, b));
    bool signs_differ = (a ^ b) & tinct_bits_from_float(type, -0.0);
    return has_nan || signs_differ ? UINT64_MAX : a > b ? a - b : b - a;
}

static bool is_allowed(probe p, uint64_t expected, uint64_t actual, const uint64_t *args)
{
    if (trial_same(p.result, expected, actual))
        return true;
    if (p.op >= TINCT_OP_EXP && p.op <= TINCT_OP_POW)
        return ulps(p.result, expected, actual) <= 4;
    bool chooses = p.op == TINCT_OP_MIN || p.op == TINCT_OP_MAX;
    return chooses && tinct_type_is_float(p.result) && (actual == args[0] || actual == args[1]) &&
           tinct_bits_to_float(p.result, actual) == tinct_bits_to_float(p.result, expected);
}

static void check_probe(trial *t, const table *in, probe p, const char *row)
{
    static const char *const forms[] = {"in parallel", "with a shared second operand",
                                        "in a serial task", "with a constant second operand"};
    for (uint32_t k = 0; k < in->pairs; k++) {
        uint64_t args[] = {k & 1, trial_item(in->type, in->a, k),
                           p.form == CONSTANT ? p.constant : trial_item(in->type, in->b, k)};
        uint64_t expected =
            tinct_ir_evaluate(p.op, p.result, in->type, args + (p.op != TINCT_OP_SELECT));
        uint64_t actual = trial_item(p.result, row, k);
        if (!is_allowed(p, expected, actual, args + 1))
            trial_expect(t, p.result, expected, actual, "%s %s of the %s %s %s, %s",
                         tinct_ops[p.op].name, tinct_type_name(p.result), tinct_type_name(in->type),
                         trial_show(t, in->type, args[1]),
                         tinct_ops[p.op].operands[1] ? trial_show(t, in->type, args[2]) : "alone",
                         forms[p.form]);
    }
}

static void run_probes(trial *t, tinct_type type, probes list)
{
    trial_values edges = trial_edges(t, type);
    table in = {type, list, edges.count, edges.count * edges.count, NULL, NULL};
    uint32_t bytes = in.pairs * tinct_type_size(type);
    in.a = tinct_alloc(&t->arena, bytes, 1);
    in.b = tinct_alloc(&t->arena, bytes, 1);
    for (uint32_t k = 0; k < in.pairs; k++) {
        trial_set_item(type, in.a, k, edges.items[k % in.edges]);
        trial_set_item(type, in.b, k, edges.items[k / in.edges]);
    }
    tinct_text ir = {.arena = &t->arena};
    tinct_appendf(&ir, "params memory memory memory i64 i64;");
    for (uint32_t k = 0; k < list.count; k++)
        if (k == 0 || list.items[k].form != list.items[k - 1].form)
            write_task(t, &ir, &in, list.items[k].form);
    tinct_program *program = trial_build(t, ir.chars);
    tinct_word out = trial_buffer(t, NULL, list.count * in.pairs * ROW_ITEM);
    trial_run(t, program,
              WORDS(out, trial_buffer(t, in.a, bytes), trial_buffer(t, in.b, bytes), {in.pairs, 0},
                    {in.edges, 0}));
    const char *rows = trial_fetch(t, out);
    for (uint32_t k = 0; k < list.count; k++)
        check_probe(t, &in, list.items[k], rows + k * in.pairs * ROW_ITEM);
}

static bool applies(tinct_op op, tinct_type type)
{
    const tinct_op_info *info = &tinct_ops[op];
    return info->effect == TINCT_EFFECT_PURE && strchr(info->operands, 'T') &&
           info->types >> type & 1;
}

/* The ops that have short cuts for some second operands. */
static bool has_short_cuts(tinct_op op)
{
    return op == TINCT_OP_DIV || op == TINCT_OP_MOD || op == TINCT_OP_SHL || op == TINCT_OP_SHR ||
           op == TINCT_OP_POW || op == TINCT_OP_INSIDE;
}

static void add_probes(trial *t, probes *list, tinct_op op, form which)
{
    static const int64_t constants[] = {0, 2, -1, 7, -8, 64};
    probe p = {op, tinct_ops[op].result == 'B' ? TINCT_U1 : t->type, which, 0};
    if (which != CONSTANT && (which != SHARED || has_short_cuts(op)))
        TINCT_PUSH(&t->arena, *list, p);
    if (which != CONSTANT || !has_short_cuts(op))
        return;
    for (size_t k = 0; k < TINCT_COUNT(constants); k++) {
        p.constant = trial_number(t->type, constants[k]);
        TINCT_PUSH(&t->arena, *list, p);
    }
}

static void every_op(trial *t)
{
    probes list = {0};
    for (form which = VARYING; which < FORM_COUNT; which++)
        for (tinct_op op = 0; op < TINCT_OP_COUNT; op++)
            if (applies(op, t->type))
                add_probes(t, &list, op, which);
    run_probes(t, t->type, list);
}

static void cast_between(trial *t, tinct_type from, uint32_t targets)
{
    probes list = {0};
    static const form forms[] = {VARYING, SERIAL};
    for (size_t k = 0; k < TINCT_COUNT(forms); k++) {
        form which = forms[k];
        for (tinct_type to = TINCT_U1; to <= TINCT_F64; to++) {
            bool is_wanted = targets >> to & 1;
            bool reinterprets =
                tinct_type_size(to) == tinct_type_size(from) && to != TINCT_U1 && from != TINCT_U1;
            if (is_wanted)
                TINCT_PUSH(&t->arena, list, (probe){TINCT_OP_CAST, to, which, 0});
            if (is_wanted && reinterprets)
                TINCT_PUSH(&t->arena, list, (probe){TINCT_OP_BITCAST, to, which, 0});
        }
    }
    run_probes(t, from, list);
}

/* Casts to the optional types are cases of their own, so that no other is skipped with them. */
enum { OPTIONAL = 1 << TINCT_F16 | 1 << TINCT_F64, REQUIRED = TINCT_TYPES_ANY & ~OPTIONAL };

static void casts_from(trial *t)
{
    cast_between(t, t->type, REQUIRED | 1U << t->type);
}

static void casts_to(trial *t)
{
    for (tinct_type from = TINCT_U1; from <= TINCT_F64; from++)
        if (REQUIRED >> from & 1)
            cast_between(t, from, 1U << t->type);
}

static void casts_of_optional_types(trial *t)
{
    cast_between(t, TINCT_F64, 1U << TINCT_F16);
    cast_between(t, TINCT_F16, 1U << TINCT_F64);
}

/* Worked out from the IR's definition, so that the evaluator is not the only authority. */
static const char *const answers[][2] = {
    {"div i32 -7 2", "-4:i32"},
    {"div i32 7 -2", "-4:i32"},
    {"div i32 5 0", "0:i32"},
    {"div i32 -2147483648 -1", "-2147483648:i32"},
    {"div u32 4294967295 2", "2147483647:u32"},
    {"mod i32 -7 2", "1:i32"},
    {"mod i8 7 -2", "-1:i8"},
    {"mod i64 -9223372036854775808 -1", "0:i64"},
    {"mod u16 9 0", "0:u16"},
    {"abs i16 -32768", "-32768:i16"},
    {"neg u8 1", "255:u8"},
    {"mul i32 65536 65536", "0:i32"},
    {"shl i32 1 33", "2:i32"},
    {"shl u8 1 255", "128:u8"},
    {"shr i8 -128 7", "-1:i8"},
    {"shr u8 128 15", "1:u8"},
    {"clz u16 0", "16:u16"},
    {"clz i8 1", "7:i8"},
    {"popcount i16 -1", "16:i16"},
    {"not u1 1", "0:u1"},
    {"max u64 18446744073709551615 1", "18446744073709551615:u64"},
    {"inside -1:i32 5", "0:u1"},
    {"inside 1:i32 -5", "0:u1"},
    {"inside 200:u8 201", "1:u1"},
    {"min f32 nan 1", "1:f32"},
    {"max f32 -1 nan", "-1:f32"},
    {"ne nan:f32 nan", "1:u1"},
    {"le nan:f32 nan", "0:u1"},
    {"neg f32 0", "-0:f32"},
    {"div f32 1 -0", "-inf:f32"},
    {"mul f32 0x00800000 0.5", "0x00400000:f32"},
    {"round f32 -2.5", "-3:f32"},
    {"round f32 0.49999997", "0:f32"},
    {"ceil f32 -0.5", "-0:f32"},
    {"pow f32 nan 0", "1:f32"},
    {"cast i32 3e9:f32", "2147483647:i32"},
    {"cast i8 -1.9:f32", "-1:i8"},
    {"cast u8 -1:f32", "0:u8"},
    {"cast i64 nan:f32", "0:i64"},
    {"cast u1 nan:f32", "1:u1"},
    {"cast u1 256:i32", "1:u1"},
    {"cast i32 1:u1", "1:i32"},
    {"cast u64 -1:i8", "18446744073709551615:u64"},
    {"cast f32 0x1000001000000001:i64", "0x5d800001:f32"},
    {"bitcast u32 1:f32", "0x3f800000:u32"},
};

static void known_answers(trial *t)
{
    tinct_text ir = {.arena = &t->arena};
    tinct_appendf(&ir, "params memory; task; %%out = buffer 0;");
    for (size_t k = 0; k < TINCT_COUNT(answers); k++)
        tinct_appendf(&ir, "%%r = %s; store %%out %zu %%r;", answers[k][0], k * ROW_ITEM);
    tinct_word out = trial_buffer(t, NULL, TINCT_COUNT(answers) * ROW_ITEM);
    trial_run(t, trial_build(t, ir.chars), &out);
    const uint64_t *results = trial_fetch(t, out);
    for (size_t k = 0; k < TINCT_COUNT(answers); k++) {
        const char *source = tinct_format(&t->arena, "task; print %s", answers[k][1]);
        const tinct_inst *answer = trial_parse(t, source)->tasks.items[0].body.items;
        trial_expect(t, answer->type, answer->bits, results[k], "%s", answers[k][0]);
    }
}

/* x * x - y, where x is 1 + 2^-12 and y is 1 + 2^-11: rounding the product loses the answer. */
static void math_modes(trial *t)
{
    static const char *const modes[] = {"strict", "fused", "fast"};
    for (size_t mode = 0; mode < TINCT_COUNT(modes); mode++) {
        float values[67];
        for (size_t k = 0; k < TINCT_COUNT(values); k++)
            values[k] = 0x1.001p0F;
        const char *source = tinct_format(
            &t->arena,
            "math %s; params memory; task; %%m = buffer 0; parallel 0:i64 67; %%i = index i64 0;"
            "%%at = mul i64 %%i 4; %%x = load f32 %%m %%at; %%p = mul f32 %%x %%x;"
            "%%r = sub f32 %%p 1.00048828125; store %%m %%at %%r; end",
            modes[mode]);
        tinct_word buffer = trial_buffer(t, values, sizeof values);
        trial_run(t, trial_build(t, source), &buffer);
        const uint32_t *results = trial_fetch(t, buffer);
        for (size_t k = 0; k < TINCT_COUNT(values); k++)
            if (mode == TINCT_MATH_STRICT ||
                results[k] != tinct_bits_from_float(TINCT_F32, 0x1p-24))
                trial_expect(t, TINCT_F32, 0, results[k], "x * x - y with math %s", modes[mode]);
    }
}

const trial_case op_cases[] = {
    {.name = "ops/known-answers", .run = known_answers},
    {.name = "ops", .run = every_op, .types = TINCT_TYPES_ANY},
    {.name = "ops/math-modes", .run = math_modes},
    {.name = "casts/from", .run = casts_from, .types = TINCT_TYPES_ANY},
    {.name = "casts/to", .run = casts_to, .types = OPTIONAL},
    {.name = "casts/f16-and-f64", .run = casts_of_optional_types},
    {0},
};
