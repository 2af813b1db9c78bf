/* Constants, and identities that hold for every input, NaN and the sign of zero included. */
#include "rewrite.h"

#include <math.h>

static bool has_bits(const rewriter *r, tinct_ref value, uint64_t bits)
{
    return is_constant(r, value) && new_inst(r, value).bits == bits;
}

static tinct_ref fold_constants(rewriter *r, const tinct_inst *inst)
{
    uint64_t args[3] = {0};
    for (uint32_t i = 0; i < inst->arg_count; i++) {
        if (!is_constant(r, inst->args[i]))
            return TINCT_NO_REF;
        args[i] = new_inst(r, inst->args[i]).bits;
    }
    tinct_type operand = new_inst(r, inst->args[inst->arg_count - 1]).type;
    return rewrite_constant(r, inst->type, tinct_ir_evaluate(inst->op, inst->type, operand, args));
}

/* Puts a constant last, and otherwise the older value first. */
static void order_operands(const rewriter *r, tinct_inst *inst)
{
    switch (inst->op) {
    case TINCT_OP_ADD:
    case TINCT_OP_MUL:
    case TINCT_OP_AND:
    case TINCT_OP_OR:
    case TINCT_OP_XOR:
    case TINCT_OP_EQ:
    case TINCT_OP_NE: break;
    default: return;
    }
    tinct_ref a = inst->args[0], b = inst->args[1];
    if (is_constant(r, a) || (!is_constant(r, b) && a > b)) {
        inst->args[0] = b;
        inst->args[1] = a;
    }
}

static tinct_ref fold_float_by_constant(rewriter *r, const tinct_inst *inst, double constant)
{
    tinct_ref a = inst->args[0];
    switch (inst->op) {
    case TINCT_OP_ADD: return constant == 0 && signbit(constant) ? a : TINCT_NO_REF;
    case TINCT_OP_SUB: return constant == 0 && !signbit(constant) ? a : TINCT_NO_REF;
    case TINCT_OP_MUL: return constant == 1 ? a : TINCT_NO_REF;
    case TINCT_OP_POW:
        return constant == 1 ? a : constant == 2 ? BUILD(r, MUL, inst->type, a, a) : TINCT_NO_REF;
    case TINCT_OP_DIV: {
        int exponent;
        if (fabs(frexp(constant, &exponent)) != 0.5)
            return TINCT_NO_REF;
        uint64_t inverse = tinct_bits_from_float(inst->type, 1 / constant);
        if (tinct_bits_to_float(inst->type, inverse) * constant != 1)
            return TINCT_NO_REF;
        return BUILD(r, MUL, inst->type, a, rewrite_constant(r, inst->type, inverse));
    }
    default: return TINCT_NO_REF;
    }
}

/* (x + c) + d is x + (c + d), since integers wrap. */
static tinct_ref fold_sum(rewriter *r, const tinct_inst *sum)
{
    tinct_inst inner = new_inst(r, sum->args[0]);
    if (inner.op != TINCT_OP_ADD || !is_constant(r, inner.args[1]))
        return TINCT_NO_REF;
    return BUILD(r, ADD, sum->type, inner.args[0],
                 BUILD(r, ADD, sum->type, inner.args[1], sum->args[1]));
}

/* (a * c + b) / c is a, with the remainder b, if b is below c and nothing has wrapped. */
static tinct_ref fold_division(rewriter *r, const tinct_inst *division)
{
    tinct_ref divisor = division->args[1];
    tinct_inst sum = new_inst(r, division->args[0]);
    if (sum.op != TINCT_OP_ADD || sum.type != TINCT_I32)
        return TINCT_NO_REF;
    tinct_inst product = new_inst(r, sum.args[0]);
    if (product.op != TINCT_OP_MUL || product.args[1] != divisor ||
        !proves_inside(r, sum.args[1], divisor))
        return TINCT_NO_REF;
    uint64_t whole_steps = (UINT64_C(1) << 31) / new_inst(r, divisor).bits;
    if (!proves_inside(r, product.args[0], rewrite_constant(r, TINCT_I32, whole_steps)))
        return TINCT_NO_REF;
    return division->op == TINCT_OP_DIV ? product.args[0] : sum.args[1];
}

static tinct_ref fold_integer_by_constant(rewriter *r, const tinct_inst *inst, uint64_t bits)
{
    tinct_ref a = inst->args[0], b = inst->args[1];
    tinct_type type = new_inst(r, a).type;
    uint64_t ones = tinct_bits_from_integer(type, -1);
    switch (inst->op) {
    case TINCT_OP_ADD: return bits == 0 ? a : fold_sum(r, inst);
    case TINCT_OP_SUB: return BUILD(r, ADD, type, a, BUILD(r, NEG, type, b));
    case TINCT_OP_MUL: return bits == 0 ? b : bits == 1 ? a : TINCT_NO_REF;
    case TINCT_OP_DIV: return bits == 1 ? a : bits ? fold_division(r, inst) : TINCT_NO_REF;
    case TINCT_OP_MOD:
        return bits == 1 ? rewrite_constant(r, type, 0)
               : bits    ? fold_division(r, inst)
                         : TINCT_NO_REF;
    case TINCT_OP_AND: return bits == 0 ? b : bits == ones ? a : TINCT_NO_REF;
    case TINCT_OP_OR: return bits == 0 ? a : bits == ones ? b : TINCT_NO_REF;
    case TINCT_OP_XOR:
    case TINCT_OP_SHL:
    case TINCT_OP_SHR: return bits == 0 ? a : TINCT_NO_REF;
    default: return TINCT_NO_REF;
    }
}

/* A u1, perhaps cast to a number, that is compared with zero. */
static tinct_ref fold_truth_test(rewriter *r, const tinct_inst *test)
{
    tinct_inst cast = new_inst(r, test->args[0]);
    tinct_ref truth = cast.op == TINCT_OP_CAST ? cast.args[0] : test->args[0];
    if (!has_bits(r, test->args[1], 0) || new_inst(r, truth).type != TINCT_U1)
        return TINCT_NO_REF;
    return test->op == TINCT_OP_NE ? truth : BUILD(r, NOT, TINCT_U1, truth);
}

static tinct_ref fold_select(rewriter *r, const tinct_inst *inst)
{
    tinct_ref condition = inst->args[0], yes = inst->args[1], no = inst->args[2];
    if (r->keeps_selects)
        return TINCT_NO_REF;
    if (yes == no || is_constant(r, condition))
        return has_bits(r, condition, 0) ? no : yes;
    if (inst->type != TINCT_U1)
        return TINCT_NO_REF;
    if (no == condition || has_bits(r, no, 0))
        return BUILD(r, AND, TINCT_U1, condition, yes);
    if (yes == condition || has_bits(r, yes, 1))
        return BUILD(r, OR, TINCT_U1, condition, no);
    if (has_bits(r, no, 1))
        return BUILD(r, OR, TINCT_U1, BUILD(r, NOT, TINCT_U1, condition), yes);
    if (has_bits(r, yes, 0))
        return BUILD(r, AND, TINCT_U1, BUILD(r, NOT, TINCT_U1, condition), no);
    return TINCT_NO_REF;
}

/* A cast to the same type, or back from one that lost nothing. */
static tinct_ref fold_cast(const rewriter *r, const tinct_inst *cast)
{
    tinct_inst inner = new_inst(r, cast->args[0]);
    if (inner.type == cast->type)
        return cast->args[0];
    if (inner.op != cast->op || new_inst(r, inner.args[0]).type != cast->type)
        return TINCT_NO_REF;
    bool widened = tinct_type_is_integer(cast->type) && tinct_type_is_integer(inner.type) &&
                   tinct_type_size(inner.type) >= tinct_type_size(cast->type);
    return widened || cast->type == TINCT_U1 || cast->op == TINCT_OP_BITCAST ? inner.args[0]
                                                                             : TINCT_NO_REF;
}

static tinct_ref fold_identity(rewriter *r, const tinct_inst *inst)
{
    tinct_inst first = new_inst(r, inst->args[0]);
    tinct_ref last = inst->args[inst->arg_count - 1];
    switch (inst->op) {
    case TINCT_OP_NEG:
    case TINCT_OP_NOT: return first.op == inst->op ? first.args[0] : TINCT_NO_REF;
    case TINCT_OP_CAST:
    case TINCT_OP_BITCAST: return fold_cast(r, inst);
    case TINCT_OP_SELECT: return fold_select(r, inst);
    case TINCT_OP_EQ:
    case TINCT_OP_NE:
        if (inst->args[0] == last && !tinct_type_is_float(first.type))
            return rewrite_constant(r, TINCT_U1, inst->op == TINCT_OP_EQ);
        return fold_truth_test(r, inst);
    case TINCT_OP_INSIDE:
        return proves_inside(r, inst->args[0], last) ? rewrite_constant(r, TINCT_U1, 1)
                                                     : TINCT_NO_REF;
    case TINCT_OP_AND:
    case TINCT_OP_OR:
    case TINCT_OP_MIN:
    case TINCT_OP_MAX:
        if (inst->args[0] == last)
            return last;
        break;
    default: break;
    }
    if (inst->arg_count != 2 || !is_constant(r, last))
        return TINCT_NO_REF;
    uint64_t bits = new_inst(r, last).bits;
    if (tinct_type_is_float(first.type))
        return fold_float_by_constant(r, inst, tinct_bits_to_float(first.type, bits));
    return fold_integer_by_constant(r, inst, bits);
}

tinct_ref fold_inst(rewriter *r, tinct_inst *inst)
{
    if (!inst->arg_count || inst->bits) /* see SURROGATE */
        return TINCT_NO_REF;
    tinct_ref constant = fold_constants(r, inst);
    if (constant != TINCT_NO_REF)
        return constant;
    order_operands(r, inst);
    return fold_identity(r, inst);
}
