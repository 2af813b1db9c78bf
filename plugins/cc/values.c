/* Types, constants and pure ops, as C expressions. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "emit.h"

/* In a pattern $a and $b are the operands, $t is the type's name in the IR and $T in C, and $f is
 * the suffix of its maths functions. An op with no pattern is a function: of support/scalar.h for
 * integers, and of libm for floats. Integers that cannot overflow take the pattern for floats. */
static const struct {
    const char *integer, *real;
} patterns[TINCT_OP_COUNT] = {
    [TINCT_OP_NEG] = {NULL, "-$a"},
    [TINCT_OP_ABS] = {NULL, "fabs$f($a)"},
    [TINCT_OP_ADD] = {NULL, "$a + $b"},
    [TINCT_OP_SUB] = {NULL, "$a - $b"},
    [TINCT_OP_MUL] = {NULL, "$a * $b"},
    [TINCT_OP_DIV] = {NULL, "$a / $b"},
    [TINCT_OP_MOD] = {NULL, "$a % $b"},
    [TINCT_OP_MIN] = {"$a < $b ? $a : $b", "tk_min_$t($a, $b)"},
    [TINCT_OP_MAX] = {"$a > $b ? $a : $b", "tk_max_$t($a, $b)"},
    [TINCT_OP_NOT] = {"($T)~$a", NULL},
    [TINCT_OP_AND] = {"$a & $b", NULL},
    [TINCT_OP_OR] = {"$a | $b", NULL},
    [TINCT_OP_XOR] = {"$a ^ $b", NULL},
    [TINCT_OP_EQ] = {"$a == $b", "$a == $b"},
    [TINCT_OP_NE] = {"$a != $b", "$a != $b"},
    [TINCT_OP_LT] = {"$a < $b", "$a < $b"},
    [TINCT_OP_LE] = {"$a <= $b", "$a <= $b"},
    [TINCT_OP_INSIDE] = {"(0 <= $a) & ($a < $b)", NULL},
};

const char *c_type(tinct_type type)
{
    static const char *const names[] = {"void",    "bool",    "int8_t",   "int16_t",  "int32_t",
                                        "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t",
                                        "tk_f16",  "float",   "double"};
    return names[type];
}

const char *c_holder(tinct_type type)
{
    return c_type(type == TINCT_U1 ? TINCT_I32 : type);
}

static const char *float_literal(tinct_arena *arena, tinct_type type, uint64_t bits)
{
    double value = tinct_bits_to_float(type, bits);
    if (type == TINCT_F16 || !isfinite(value))
        return tinct_format(arena, "tk_%s_from_bits(0x%" PRIx64 "u)", tinct_type_name(type), bits);
    const char *digits = tinct_format(arena, "%.*g", type == TINCT_F32 ? 9 : 17, value);
    return tinct_format(arena, signbit(value) ? "(%s%s%s)" : "%s%s%s", digits,
                        strpbrk(digits, ".e") ? "" : ".0", type == TINCT_F32 ? "f" : "");
}

const char *c_literal(tinct_arena *arena, tinct_type type, uint64_t bits)
{
    if (tinct_type_is_float(type))
        return float_literal(arena, type, bits);
    int64_t value = tinct_bits_to_integer(type, bits);
    switch (type) {
    case TINCT_U1: return bits ? "true" : "false";
    case TINCT_U32: return tinct_format(arena, "%" PRIu64 "u", bits);
    case TINCT_U64: return tinct_format(arena, "UINT64_C(%" PRIu64 ")", bits);
    case TINCT_I64:
        return value == INT64_MIN
                   ? "INT64_MIN"
                   : tinct_format(arena,
                                  value < 0 ? "(-INT64_C(%" PRId64 "))" : "INT64_C(%" PRId64 ")",
                                  value < 0 ? -value : value);
    default:
        return value == INT32_MIN
                   ? "INT32_MIN"
                   : tinct_format(arena, value < 0 ? "(%" PRId64 ")" : "%" PRId64, value);
    }
}

const char *c_value(const emitter *e, tinct_ref ref)
{
    const tinct_inst *inst = &e->code.body[ref];
    if (e->places && !e->places[ref].by_lane && e->code.known->of[ref].shape == SHAPE_LINEAR)
        return tinct_format(e->arena, "own%u", ref);
    switch (inst->op) {
    case TINCT_OP_CONST: return c_literal(e->arena, inst->type, inst->bits);
    case TINCT_OP_INDEX: return tinct_format(e->arena, "i%u", inst->index);
    case TINCT_OP_ARG:
    case TINCT_OP_REF: return tinct_format(e->arena, "arg%u", inst->index);
    case TINCT_OP_PARAM:
    case TINCT_OP_BUFFER: return tinct_format(e->arena, "param%u", inst->index);
    case TINCT_OP_FRAME: return "frame";
    case TINCT_OP_LOCAL: return tinct_format(e->arena, "(unsigned char *)v%u", ref);
    default: return tinct_format(e->arena, "v%u", ref);
    }
}

static const char *expand(tinct_arena *arena, const char *pattern, tinct_type type, const char *a,
                          const char *b)
{
    tinct_text text = {.arena = arena};
    for (const char *mark; (mark = strchr(pattern, '$')); pattern = mark + 2) {
        const char *filling;
        switch (mark[1]) {
        case 'a': filling = a; break;
        case 'b': filling = b; break;
        case 't': filling = tinct_type_name(type); break;
        case 'T': filling = c_type(type); break;
        default: filling = type == TINCT_F32 ? "f" : ""; break;
        }
        tinct_append(&text, pattern, (size_t)(mark - pattern));
        tinct_append(&text, filling, strlen(filling));
    }
    tinct_append(&text, pattern, strlen(pattern));
    return text.chars;
}

static const char *widen_half(tinct_arena *arena, const char *value)
{
    return tinct_format(arena, "tk_f64_from_f16(%s)", value);
}

/* A double has over twice the digits of an f16, so rounding twice is as good as rounding once. */
static const char *half_operation(tinct_arena *arena, tinct_op op, const char *a, const char *b)
{
    const char *result =
        c_operation(arena, op, TINCT_F64, widen_half(arena, a), widen_half(arena, b));
    return tinct_ops[op].result == 'B' ? result
                                       : tinct_format(arena, "tk_f16_from_f64(%s)", result);
}

const char *c_operation(tinct_arena *arena, tinct_op op, tinct_type type, const char *a,
                        const char *b)
{
    if (type == TINCT_F16)
        return half_operation(arena, op, a, b);
    bool real = tinct_type_is_float(type);
    const char *pattern = real ? patterns[op].real : patterns[op].integer;
    if (type == TINCT_U1 && op == TINCT_OP_NOT)
        pattern = "!$a";
    if (!pattern)
        pattern = tinct_format(arena, real ? "%s$f(%s)" : "tk_%s_$t(%s)", tinct_ops[op].name,
                               tinct_ops[op].operands[1] ? "$a, $b" : "$a");
    return expand(arena, pattern, type, a, b);
}

static const char *cast(tinct_arena *arena, tinct_type to, tinct_type from, const char *value)
{
    if (from == to)
        return value;
    if (from == TINCT_F16)
        return cast(arena, to, TINCT_F64, widen_half(arena, value));
    const char *pattern = "($T)$a";
    if (to == TINCT_U1)
        pattern = "$a != 0";
    else if (to == TINCT_F16)
        pattern = "tk_f16_from_f64((double)$a)";
    else if (tinct_type_is_float(from) && !tinct_type_is_float(to))
        pattern = "tk_$t_from_$b($a)";
    return expand(arena, pattern, to, value, tinct_type_name(from));
}

static const char *fused(const emitter *e, const tinct_inst *inst, int product)
{
    bool subtracts = inst->op == TINCT_OP_SUB;
    return tinct_format(e->arena, "tk_fma_%s(%s%s, %s, %s%s)", tinct_type_name(inst->type),
                        subtracts && product ? "-" : "", c_value(e, inst->args[0]),
                        c_value(e, inst->args[1]), subtracts && !product ? "-" : "",
                        c_value(e, inst->args[2]));
}

const char *c_expression(const emitter *e, tinct_ref ref)
{
    const tinct_inst *body = e->code.body;
    const tinct_inst *inst = &body[ref];
    if (!inst->arg_count)
        return inst->op == TINCT_OP_SEED ? "(int64_t)launch->seed" : "(int64_t)launch->counter";
    const tinct_inst *first = &body[inst->args[0]];
    const char *a = c_value(e, inst->args[0]);
    const char *b = inst->arg_count > 1 ? c_value(e, inst->args[1]) : "";
    switch (inst->op) {
    case TINCT_OP_SIZE:
        return tinct_format(e->arena, "(int64_t)launch->params[%u].size", first->index);
    case TINCT_OP_SELECT:
        if (inst->type >= TINCT_F32)
            return tinct_format(e->arena, "tk_select_%s(%s, %s, %s)", tinct_type_name(inst->type),
                                a, b, c_value(e, inst->args[2]));
        return tinct_format(e->arena, "%s ? %s : %s", a, b, c_value(e, inst->args[2]));
    case TINCT_OP_CAST: return cast(e->arena, inst->type, first->type, a);
    case TINCT_OP_BITCAST:
        return expand(e->arena, "tk_$t_from_bits(tk_bits_$b($a))", inst->type, a,
                      tinct_type_name(first->type));
    default: break;
    }
    if (e->code.notes[ref].fused)
        return fused(e, inst, e->code.notes[ref].fused - 1);
    if (e->code.notes[ref].exact)
        return expand(e->arena, patterns[inst->op].real, inst->type, a, b);
    return c_operation(e->arena, inst->op, first->type, a, b);
}
