/* Integer division, which floors and is defined for every divisor. */
#include "lowering.h"

/* Truncates. No CPU divides vectors of integers, but a division of doubles is exact up to 32 bits.
 */
static LLVMValueRef divide(lowering *l, LLVMValueRef x, LLVMValueRef y, bool is_signed)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    if (!is_vector(x) || LLVMIsConstant(y) || LLVMGetIntTypeWidth(element_type(type)) > 32)
        return LLVMBuildBinOp(l->b, is_signed ? LLVMSDiv : LLVMUDiv, x, y, "");
    LLVMTypeRef doubles = shaped_like(scalar_type(l, TINCT_F64), x);
    LLVMOpcode widen = is_signed ? LLVMSIToFP : LLVMUIToFP;
    LLVMValueRef quotient = LLVMBuildFDiv(l->b, LLVMBuildCast(l->b, widen, x, doubles, ""),
                                          LLVMBuildCast(l->b, widen, y, doubles, ""), "");
    return LLVMBuildCast(l->b, is_signed ? LLVMFPToSI : LLVMFPToUI, quotient, type, "");
}

/* For a negative x, floor(x / d) is ~(~x / d). */
LLVMValueRef floor_divide(lowering *l, LLVMValueRef x, LLVMValueRef divisor)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    LLVMValueRef sign =
        LLVMBuildAShr(l->b, x, integer(type, LLVMGetIntTypeWidth(element_type(type)) - 1), "");
    return LLVMBuildXor(l->b, divide(l, LLVMBuildXor(l->b, x, sign, ""), divisor, false), sign, "");
}

static LLVMValueRef equals(lowering *l, LLVMValueRef x, int64_t value)
{
    return LLVMBuildICmp(l->b, LLVMIntEQ, x, integer(LLVMTypeOf(x), value), "");
}

/* The hardware traps on 0, and on -1 with the lowest integer. Both give x * y. */
static LLVMValueRef any_quotient(lowering *l, LLVMValueRef x, LLVMValueRef y, bool is_signed)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    LLVMValueRef traps = equals(l, y, 0);
    if (is_signed)
        traps = LLVMBuildOr(l->b, traps, equals(l, y, -1), "");
    LLVMValueRef safe = LLVMBuildSelect(l->b, traps, integer(type, 1), y, "");
    LLVMValueRef quotient = divide(l, x, safe, is_signed);
    if (is_signed) {
        LLVMValueRef inexact =
            LLVMBuildICmp(l->b, LLVMIntNE, LLVMBuildMul(l->b, quotient, safe, ""), x, "");
        LLVMValueRef negative =
            LLVMBuildICmp(l->b, LLVMIntSLT, LLVMBuildXor(l->b, x, safe, ""), integer(type, 0), "");
        quotient = LLVMBuildSub(
            l->b, quotient,
            LLVMBuildZExt(l->b, LLVMBuildAnd(l->b, inexact, negative, ""), type, ""), "");
    }
    return LLVMBuildSelect(l->b, traps, LLVMBuildMul(l->b, x, y, ""), quotient, "");
}

LLVMValueRef lower_division(lowering *l, const tinct_inst *inst, LLVMValueRef x, LLVMValueRef y)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    bool is_signed = tinct_type_is_signed(inst->type);
    bool is_mod = inst->op == TINCT_OP_MOD;
    const fact *divisor = fact_of(l, inst->args[1]);
    wide lowest = divisor->range.low;
    bool is_fixed = is_constant(divisor) && lowest > 0;
    if (is_fixed && !(lowest & (lowest - 1)))
        return is_mod ? LLVMBuildAnd(l->b, x, integer(type, (int64_t)(lowest - 1)), "")
                      : LLVMBuildBinOp(l->b, is_signed ? LLVMAShr : LLVMLShr, x,
                                       integer(type, __builtin_ctzll((uint64_t)lowest)), "");

    /* A range says nothing of idle lanes, and a zero there would trap too. */
    LLVMValueRef quotient = !is_fixed ? any_quotient(l, x, y, is_signed)
                            : fact_of(l, inst->args[0])->range.low < 0 ? floor_divide(l, x, y)
                                                                       : divide(l, x, y, false);
    if (!is_mod)
        return quotient;
    LLVMValueRef rest = LLVMBuildSub(l->b, x, LLVMBuildMul(l->b, quotient, y, ""), "");
    return is_fixed ? rest : LLVMBuildSelect(l->b, equals(l, y, 0), y, rest, "");
}
