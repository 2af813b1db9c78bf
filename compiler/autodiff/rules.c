/* The derivative of each op. Every op is on scalars, so one rule serves both directions. */
#include "transform.h"

enum { FIRST = 1, SECOND = 2, RESULT = RULE_READS_RESULT };

bool passes_derivative(const transform *t, tinct_ref at, uint32_t k)
{
    const tinct_inst *inst = &t->code[at];
    if (!tinct_type_is_float(inst->type) || !tinct_type_is_float(t->code[inst->args[k]].type))
        return false;
    if (is_surrogate(inst))
        return k == 1;
    return inst->op != TINCT_OP_FLOOR && inst->op != TINCT_OP_CEIL && inst->op != TINCT_OP_ROUND;
}

bool is_singular(tinct_op op)
{
    return op == TINCT_OP_DIV || op == TINCT_OP_SQRT || op == TINCT_OP_LOG || op == TINCT_OP_POW ||
           op == TINCT_OP_ASIN || op == TINCT_OP_ACOS || op == TINCT_OP_ATAN2 || op == TINCT_OP_EXP;
}

uint32_t rule_reads(const tinct_inst *inst, uint32_t k)
{
    switch (inst->op) {
    case TINCT_OP_MUL: return k ? FIRST : SECOND;
    case TINCT_OP_DIV: return k ? SECOND | RESULT : SECOND;
    case TINCT_OP_MIN:
    case TINCT_OP_MAX: return SECOND | RESULT;
    case TINCT_OP_ATAN2: return FIRST | SECOND;
    case TINCT_OP_POW: return k ? FIRST | RESULT : FIRST | SECOND;
    case TINCT_OP_SELECT:
    case TINCT_OP_ABS:
    case TINCT_OP_LOG:
    case TINCT_OP_SIN:
    case TINCT_OP_COS:
    case TINCT_OP_ASIN:
    case TINCT_OP_ACOS: return FIRST;
    case TINCT_OP_SQRT:
    case TINCT_OP_EXP:
    case TINCT_OP_TAN:
    case TINCT_OP_TANH: return RESULT;
    default: return 0;
    }
}

/* An op, with the new values of its operands and its result. */
typedef struct rule {
    transform *t;
    tinct_type type;
    tinct_ref a, b, result;
} rule;

#define OP(name, ...) MAKE(r->t, name, r->type, __VA_ARGS__)
#define TEST(name, ...) MAKE(r->t, name, TINCT_U1, __VA_ARGS__)

static tinct_ref number(const rule *r, double value)
{
    return emit_real(r->t, r->type, value);
}

static tinct_ref zero_where(const rule *r, tinct_ref zero, tinct_ref otherwise)
{
    tinct_ref nought = number(r, 0);
    return OP(SELECT, TEST(EQ, zero, nought), nought, otherwise);
}

static tinct_ref only_if(const rule *r, tinct_ref condition, bool holds, tinct_ref seed)
{
    tinct_ref nought = number(r, 0);
    return OP(SELECT, condition, holds ? seed : nought, holds ? nought : seed);
}

/* 1 - x^2, in the form that keeps its digits near 1. */
static tinct_ref one_less_square(const rule *r, tinct_ref x)
{
    tinct_ref one = number(r, 1), below = OP(SUB, one, x);
    return OP(MUL, below, OP(ADD, one, x));
}

static tinct_ref sign_times(const rule *r, tinct_ref x, tinct_ref seed)
{
    tinct_ref negative = TEST(LT, x, number(r, 0));
    return zero_where(r, x, OP(SELECT, negative, OP(NEG, seed), seed));
}

static tinct_ref angle_slope(const rule *r, uint32_t k)
{
    tinct_ref square = OP(MUL, r->a, r->a), length = OP(ADD, square, OP(MUL, r->b, r->b));
    return OP(DIV, k ? OP(NEG, r->a) : r->b, length);
}

static tinct_ref power_slope(const rule *r, uint32_t k)
{
    if (k)
        return zero_where(r, r->a, OP(MUL, r->result, OP(LOG, r->a)));
    return zero_where(r, r->b, OP(MUL, r->b, OP(POW, r->a, OP(SUB, r->b, number(r, 1)))));
}

static tinct_ref scale(const rule *r, tinct_op op, uint32_t k, tinct_ref seed)
{
    switch (op) {
    case TINCT_OP_NEG: return OP(NEG, seed);
    case TINCT_OP_SUB: return k ? OP(NEG, seed) : seed;
    case TINCT_OP_ABS: return sign_times(r, r->a, seed);
    case TINCT_OP_MUL: return OP(MUL, seed, k ? r->a : r->b);
    case TINCT_OP_DIV:
        return k ? OP(NEG, OP(MUL, OP(DIV, seed, r->b), r->result)) : OP(DIV, seed, r->b);
    case TINCT_OP_MIN: /* a tie goes to the second */
    case TINCT_OP_MAX: return only_if(r, TEST(EQ, r->result, r->b), k, seed);
    case TINCT_OP_SELECT: return only_if(r, r->a, k == 1, seed);
    case TINCT_OP_SQRT: return OP(DIV, seed, OP(ADD, r->result, r->result));
    case TINCT_OP_EXP: return OP(MUL, seed, r->result);
    case TINCT_OP_LOG: return OP(DIV, seed, r->a);
    case TINCT_OP_SIN: return OP(MUL, seed, OP(COS, r->a));
    case TINCT_OP_COS: return OP(NEG, OP(MUL, seed, OP(SIN, r->a)));
    case TINCT_OP_TAN: return OP(ADD, seed, OP(MUL, seed, OP(MUL, r->result, r->result)));
    case TINCT_OP_TANH: return OP(MUL, seed, one_less_square(r, r->result));
    case TINCT_OP_ASIN: return OP(DIV, seed, OP(SQRT, one_less_square(r, r->a)));
    case TINCT_OP_ACOS: return OP(NEG, OP(DIV, seed, OP(SQRT, one_less_square(r, r->a))));
    case TINCT_OP_ATAN2: return OP(MUL, seed, angle_slope(r, k));
    case TINCT_OP_POW: return OP(MUL, seed, power_slope(r, k));
    default: return seed;
    }
}

/* Whether the slope may be infinite or NaN at a point that the result does not depend on. */
static bool may_spoil(const transform *t, tinct_ref at, uint32_t k, bool masked)
{
    const tinct_inst *inst = &t->code[at];
    switch (inst->op) {
    case TINCT_OP_DIV: return t->code[inst->args[1]].op != TINCT_OP_CONST;
    case TINCT_OP_MUL: return masked && t->facts[inst->args[!k]].risky;
    case TINCT_OP_EXP:
    case TINCT_OP_SIN:
    case TINCT_OP_COS:
    case TINCT_OP_TAN:
    case TINCT_OP_TANH: return masked && t->facts[at].risky;
    default: return is_singular(inst->op);
    }
}

tinct_ref apply_rule(transform *t, tinct_ref at, uint32_t k, tinct_ref seed, bool masked)
{
    const tinct_inst *inst = &t->code[at];
    rule r = {t, inst->type, t->map[inst->args[0]], t->map[inst->args[inst->arg_count > 1]],
              t->map[at]};
    tinct_ref product = scale(&r, inst->op, k, seed);
    return may_spoil(t, at, k, masked) ? zero_where(&r, seed, product) : product;
}
