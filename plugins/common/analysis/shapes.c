/* How the result of a pure op differs from lane to lane. */
#include "analysis.h"

#include <stdlib.h>

/* Keeps products of strides and lane counts far from overflow. */
enum { MAX_STRIDE = 1 << 24 };

bool is_steady(const facts *known, tinct_ref value)
{
    const fact *f = &known->of[value];
    range all = type_range(known->function->body.items[value].type);
    wide spread = f->range.high - f->range.low + (wide)llabs(f->stride) * known->lanes;
    return f->shape == SHAPE_UNIFORM || (f->shape == SHAPE_LINEAR && spread <= all.high - all.low);
}

bool is_widening(const analysis *a, const tinct_inst *inst)
{
    return inst->op == TINCT_OP_CAST &&
           tinct_type_size(inst->type) > tinct_type_size(a->body[inst->args[0]].type);
}

static bool has_stride(const fact *f)
{
    return f->shape != SHAPE_VARYING || f->likely;
}

/* Gives `result` a stride: for certain if `certain`, or else as a guess. */
static void give_stride(fact *result, wide stride, bool certain)
{
    if (stride > MAX_STRIDE || stride < -MAX_STRIDE)
        return;
    result->stride = (int64_t)stride;
    result->likely = !certain;
    if (certain)
        result->shape = stride ? SHAPE_LINEAR : SHAPE_UNIFORM;
}

static void multiply(fact *result, const fact *x, const fact *y, bool certain)
{
    if (is_constant(x))
        give_stride(result, x->range.low * y->stride, certain);
    else if (is_constant(y))
        give_stride(result, y->range.low * x->stride, certain);
    else if (!x->stride && !y->stride)
        give_stride(result, 0, false);
}

/* A rising index that passed a bounds check cannot have wrapped on its way from lane 0. */
static void widen(analysis *a, tinct_ref at)
{
    fact *result = &a->of[at];
    tinct_ref value = a->body[at].args[0];
    const fact *x = &a->of[value];
    bool steady = is_steady(a->known, value);
    bool checked = x->shape == SHAPE_LINEAR && x->stride > 0 &&
                   x->stride * a->known->lanes < 1 << 30 && a->body[value].type == TINCT_I32 &&
                   at < a->checked_until[value];
    give_stride(result, x->stride, steady || checked);
    if (checked && !steady && !a->everywhere)
        result->level = LEVEL_BODY;
}

/* Whether a vector usually fits between two multiples of `period`. */
static bool is_long_period(const analysis *a, const fact *x, const fact *period)
{
    return period->shape == SHAPE_UNIFORM &&
           period->range.high >= 2 * (wide)llabs(x->stride) * a->known->lanes - 1;
}

/* Clamps and wraps pass an index through, except near the edges. */
static void guess_stride(const analysis *a, fact *result, tinct_op op, const fact *x, const fact *y)
{
    switch (op) {
    case TINCT_OP_ABS:
    case TINCT_OP_MIN:
    case TINCT_OP_MAX:
    case TINCT_OP_SELECT: give_stride(result, x->stride ? x->stride : y->stride, false); break;
    case TINCT_OP_XOR: /* a partner in a butterfly is in the same lane of another vector */
        if (x->aligned != y->aligned && (x->aligned ? y : x)->shape == SHAPE_UNIFORM)
            give_stride(result, 1, false);
        break;
    case TINCT_OP_AND:
    case TINCT_OP_MOD:
    case TINCT_OP_DIV:
        if (is_long_period(a, x, y))
            give_stride(result, op == TINCT_OP_DIV ? 0 : x->stride, false);
        break;
    default: break;
    }
}

static void find_stride(analysis *a, tinct_ref at, const fact *x, const fact *y)
{
    const tinct_inst *inst = &a->body[at];
    fact *result = &a->of[at];
    bool certain = x->shape != SHAPE_VARYING && y->shape != SHAPE_VARYING;
    if (is_widening(a, inst))
        widen(a, at);
    else if (inst->op == TINCT_OP_CAST || inst->op == TINCT_OP_BITCAST)
        give_stride(result, x->stride, certain);
    else if (inst->op == TINCT_OP_NEG || inst->op == TINCT_OP_NOT)
        give_stride(result, -x->stride, certain);
    else if (inst->op == TINCT_OP_ADD)
        give_stride(result, x->stride + y->stride, certain);
    else if (inst->op == TINCT_OP_SUB)
        give_stride(result, x->stride - y->stride, certain);
    else if (inst->op == TINCT_OP_MUL)
        multiply(result, x, y, certain);
    else if (inst->op == TINCT_OP_SHL && is_constant(y))
        give_stride(result,
                    x->stride * ((wide)1 << (y->range.low & (8 * tinct_type_size(inst->type) - 1))),
                    certain);
    else if (inst->op == TINCT_OP_SELECT && x->stride == y->stride)
        give_stride(result, x->stride, certain && a->of[inst->args[0]].shape == SHAPE_UNIFORM);
    else
        guess_stride(a, result, inst->op, x, y);
}

bool is_whole_vectors(const analysis *a, const fact *f)
{
    return is_constant(f) && f->range.low % a->known->lanes == 0;
}

/* An aligned vector never straddles a block of whole vectors, which is how blocked layouts divide.
 */
static bool stays_in_block(const analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    bool divides = inst->op == TINCT_OP_DIV || inst->op == TINCT_OP_MOD;
    if (!divides || !a->of[inst->args[0]].aligned || !is_whole_vectors(a, &a->of[inst->args[1]]) ||
        a->of[inst->args[1]].range.low <= 0)
        return false;
    fact *result = &a->of[at];
    result->aligned = inst->op == TINCT_OP_MOD;
    result->level = LEVEL_BODY; /* it does not keep its stride along the row */
    give_stride(result, result->aligned ? 1 : 0, true);
    return true;
}

void find_shape(analysis *a, tinct_ref at)
{
    if (stays_in_block(a, at))
        return;
    const tinct_inst *inst = &a->body[at];
    fact *result = &a->of[at];
    for (uint32_t k = 0; k < inst->arg_count; k++)
        if (a->of[inst->args[k]].shape != SHAPE_UNIFORM)
            result->shape = SHAPE_VARYING;
    tinct_ref last = inst->args[inst->arg_count - 1];
    const fact *x = &a->of[inst->args[inst->op == TINCT_OP_SELECT]];
    const fact *y = &a->of[last];
    if (result->shape == SHAPE_UNIFORM || !tinct_type_is_integer(inst->type) ||
        !tinct_type_is_integer(a->body[last].type) || !has_stride(x) || !has_stride(y))
        return;
    find_stride(a, at, x, y);
    result->aligned = inst->op == TINCT_OP_ADD && x->aligned && is_whole_vectors(a, y);

    /* It is computed from lane 0, which may lie where the operands' ranges do not hold. */
    if (result->shape == SHAPE_UNIFORM)
        result->range = type_range(inst->type);
}
