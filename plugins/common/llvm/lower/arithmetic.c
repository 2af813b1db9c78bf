/* Pure ops, on scalars and vectors alike. None may give poison, not even in an idle lane. */
#include "lowering.h"

static LLVMValueRef relaxed(const lowering *l, LLVMValueRef value)
{
    static const LLVMFastMathFlags allowed[] = {
        [TINCT_MATH_STRICT] = LLVMFastMathNone,
        [TINCT_MATH_FUSED] = LLVMFastMathAllowContract,
        [TINCT_MATH_FAST] = LLVMFastMathAllowContract | LLVMFastMathAllowReassoc |
                            LLVMFastMathNoSignedZeros | LLVMFastMathAllowReciprocal |
                            LLVMFastMathApproxFunc};
    if (LLVMIsAInstruction(value))
        LLVMSetFastMathFlags(value, allowed[l->unit->ir->math]);
    return value;
}

/* Idle lanes get a tame operand, since a vector library slows down for odd ones. */
static LLVMValueRef library_call(lowering *l, tinct_op op, tinct_type type, LLVMValueRef x,
                                 LLVMValueRef y)
{
    LLVMValueRef args[] = {x, y};
    for (uint32_t k = 0; k < 2 && args[k] && is_vector(x) && !is_full(l); k++)
        args[k] = LLVMBuildSelect(l->b, l->mask, args[k], real(LLVMTypeOf(x), 0.5), "");
    return l->target->maths(l, op, type, args);
}

static LLVMValueRef float_op(lowering *l, tinct_op op, tinct_type type, LLVMValueRef x,
                             LLVMValueRef y)
{
    switch (op) {
    case TINCT_OP_NEG: return LLVMBuildFNeg(l->b, x, "");
    case TINCT_OP_ADD: return relaxed(l, LLVMBuildFAdd(l->b, x, y, ""));
    case TINCT_OP_SUB: return relaxed(l, LLVMBuildFSub(l->b, x, y, ""));
    case TINCT_OP_MUL: return relaxed(l, LLVMBuildFMul(l->b, x, y, ""));
    case TINCT_OP_DIV: return relaxed(l, LLVMBuildFDiv(l->b, x, y, ""));
    case TINCT_OP_ABS: return call_simple(l, "llvm.fabs", x, NULL);
    case TINCT_OP_MIN: return call_simple(l, "llvm.minnum", x, y);
    case TINCT_OP_MAX: return call_simple(l, "llvm.maxnum", x, y);
    case TINCT_OP_SQRT: return relaxed(l, call_simple(l, "llvm.sqrt", x, NULL));
    case TINCT_OP_FLOOR: return call_simple(l, "llvm.floor", x, NULL);
    case TINCT_OP_CEIL: return call_simple(l, "llvm.ceil", x, NULL);
    case TINCT_OP_ROUND: return call_simple(l, "llvm.round", x, NULL);
    case TINCT_OP_EQ: return LLVMBuildFCmp(l->b, LLVMRealOEQ, x, y, "");
    case TINCT_OP_NE: return LLVMBuildFCmp(l->b, LLVMRealUNE, x, y, "");
    case TINCT_OP_LT: return LLVMBuildFCmp(l->b, LLVMRealOLT, x, y, "");
    case TINCT_OP_LE: return LLVMBuildFCmp(l->b, LLVMRealOLE, x, y, "");
    default: return library_call(l, op, type, x, y);
    }
}

/* An f32 has bits enough that rounding twice gives the right f16. */
static LLVMValueRef half_op(lowering *l, tinct_op op, LLVMValueRef x, LLVMValueRef y)
{
    LLVMValueRef result = float_op(l, op, TINCT_F32, convert(l, TINCT_F32, TINCT_F16, x),
                                   y ? convert(l, TINCT_F32, TINCT_F16, y) : NULL);
    return tinct_ops[op].result == 'B' ? result : convert(l, TINCT_F16, TINCT_F32, result);
}

static LLVMValueRef shift_count(lowering *l, tinct_type type, LLVMValueRef count)
{
    return LLVMBuildAnd(l->b, count, integer(LLVMTypeOf(count), 8 * tinct_type_size(type) - 1), "");
}

static LLVMValueRef inside(lowering *l, bool is_signed, LLVMValueRef x, LLVMValueRef size)
{
    if (is_signed)
        size = call_simple(l, "llvm.smax", size, integer(LLVMTypeOf(size), 0));
    return LLVMBuildICmp(l->b, LLVMIntULT, x, size, "");
}

static LLVMValueRef integer_op(lowering *l, tinct_op op, tinct_type type, LLVMValueRef x,
                               LLVMValueRef y)
{
    bool is_signed = tinct_type_is_signed(type);
    LLVMValueRef never_poison = integer(l->i1, false);
    switch (op) {
    case TINCT_OP_NEG: return LLVMBuildNeg(l->b, x, "");
    case TINCT_OP_ABS: return is_signed ? call_simple(l, "llvm.abs", x, never_poison) : x;
    case TINCT_OP_ADD: return LLVMBuildAdd(l->b, x, y, "");
    case TINCT_OP_SUB: return LLVMBuildSub(l->b, x, y, "");
    case TINCT_OP_MUL: return LLVMBuildMul(l->b, x, y, "");
    case TINCT_OP_MIN: return call_simple(l, is_signed ? "llvm.smin" : "llvm.umin", x, y);
    case TINCT_OP_MAX: return call_simple(l, is_signed ? "llvm.smax" : "llvm.umax", x, y);
    case TINCT_OP_NOT: return LLVMBuildNot(l->b, x, "");
    case TINCT_OP_AND: return LLVMBuildAnd(l->b, x, y, "");
    case TINCT_OP_OR: return LLVMBuildOr(l->b, x, y, "");
    case TINCT_OP_XOR: return LLVMBuildXor(l->b, x, y, "");
    case TINCT_OP_SHL: return LLVMBuildShl(l->b, x, shift_count(l, type, y), "");
    case TINCT_OP_SHR:
        return LLVMBuildBinOp(l->b, is_signed ? LLVMAShr : LLVMLShr, x, shift_count(l, type, y),
                              "");
    case TINCT_OP_POPCOUNT: return call_simple(l, "llvm.ctpop", x, NULL);
    case TINCT_OP_CLZ: return call_simple(l, "llvm.ctlz", x, never_poison);
    case TINCT_OP_EQ: return LLVMBuildICmp(l->b, LLVMIntEQ, x, y, "");
    case TINCT_OP_NE: return LLVMBuildICmp(l->b, LLVMIntNE, x, y, "");
    case TINCT_OP_LT: return LLVMBuildICmp(l->b, is_signed ? LLVMIntSLT : LLVMIntULT, x, y, "");
    case TINCT_OP_LE: return LLVMBuildICmp(l->b, is_signed ? LLVMIntSLE : LLVMIntULE, x, y, "");
    case TINCT_OP_INSIDE: return inside(l, is_signed, x, y);
    default:
        tinct_raise(l->arena, TINCT_ERROR_INTERNAL, "no lowering for `%s`", tinct_ops[op].name);
    }
}

LLVMValueRef combine(lowering *l, tinct_op op, tinct_type type, LLVMValueRef x, LLVMValueRef y)
{
    if (op == TINCT_OP_STORE)
        return y;
    if (type == TINCT_F16)
        return half_op(l, op, x, y);
    return tinct_type_is_float(type) ? float_op(l, op, type, x, y) : integer_op(l, op, type, x, y);
}

/* A scalar i32 as an i64. An index is computed at that width, where LLVM can fold it into an
 * address. */
static LLVMValueRef widened(lowering *l, tinct_ref value, uint32_t budget)
{
    const tinct_inst *inst = &l->body[value];
    const fact *f = fact_of(l, value);
    bool is_open = budget && !is_constant(f) && !l->hoisted[value];
    if (is_open && inst->op == TINCT_OP_INDEX)
        return LLVMBuildSExt(l->b, l->indices[inst->index], l->i64, "");
    if (is_open && f->same != TINCT_NO_REF)
        return widened(l, f->same, budget - 1);
    if (is_open && f->exact && (inst->op == TINCT_OP_ADD || inst->op == TINCT_OP_SUB))
        return integer_op(l, inst->op, TINCT_I64, widened(l, inst->args[0], budget - 1),
                          widened(l, inst->args[1], budget - 1));
    return convert(l, TINCT_I64, TINCT_I32, scalar_of(l, value));
}

LLVMValueRef lower_arithmetic(lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    const fact *f = fact_of(l, at);
    bool varies = f->shape == SHAPE_VARYING;
    if (f->same != TINCT_NO_REF)
        return scalar_of(l, f->same);
    if (inst->op == TINCT_OP_SELECT)
        return LLVMBuildSelect(l->b, value_as(l, inst->args[0], !is_uniform(l, inst->args[0])),
                               value_as(l, inst->args[1], varies),
                               value_as(l, inst->args[2], varies), "");

    tinct_type type = l->body[inst->args[0]].type;
    if (inst->op == TINCT_OP_CAST && type == TINCT_I32 && inst->type == TINCT_I64 &&
        f->shape == SHAPE_LINEAR)
        return widened(l, inst->args[0], 4);
    LLVMValueRef x = value_as(l, inst->args[0], varies);
    LLVMValueRef y = inst->arg_count > 1 ? value_as(l, inst->args[1], varies) : NULL;
    if (inst->op == TINCT_OP_CAST)
        return convert(l, inst->type, type, x);
    if (inst->op == TINCT_OP_BITCAST)
        return LLVMBuildBitCast(l->b, x, shaped_like(scalar_type(l, inst->type), x), "");
    if (f->one_period)
        return LLVMBuildSub(l->b, x, y, "");
    if ((inst->op == TINCT_OP_DIV || inst->op == TINCT_OP_MOD) && tinct_type_is_integer(type))
        return lower_division(l, inst, x, y);
    return combine(l, inst->op, type, x, y);
}
