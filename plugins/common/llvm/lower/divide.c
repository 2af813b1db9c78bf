/* Integer division, which floors and is defined for every divisor. */
#include "lowering.h"

/* Below this, an f32 is as good as an f64 for dividing. */
enum { SMALL_DIVIDEND = 1 << 21 };

/* No CPU divides vectors of integers. */
static bool takes_floats(LLVMValueRef x, LLVMValueRef y)
{
    return is_vector(x) && !LLVMIsConstant(y) &&
           LLVMGetIntTypeWidth(element_type(LLVMTypeOf(x))) <= 32;
}

/* Truncates. A division of doubles is exact up to 32 bits. */
static LLVMValueRef divide(lowering *l, LLVMValueRef x, LLVMValueRef y, bool is_signed)
{
    if (!takes_floats(x, y))
        return LLVMBuildBinOp(l->b, is_signed ? LLVMSDiv : LLVMUDiv, x, y, "");
    LLVMTypeRef doubles = shaped_like(scalar_type(l, TINCT_F64), x);
    LLVMOpcode widen = is_signed ? LLVMSIToFP : LLVMUIToFP;
    LLVMValueRef quotient = LLVMBuildFDiv(l->b, LLVMBuildCast(l->b, widen, x, doubles, ""),
                                          LLVMBuildCast(l->b, widen, y, doubles, ""), "");
    return LLVMBuildCast(l->b, is_signed ? LLVMFPToSI : LLVMFPToUI, quotient, LLVMTypeOf(x), "");
}

/* For an x that is not negative, and a divisor of at least 1 that all lanes share. x + 1/2 is far
 * enough from any multiple of it that the errors of a reciprocal cannot matter. An idle lane may
 * overflow, hence the freeze. */
static LLVMValueRef times_reciprocal(lowering *l, tinct_type type, tinct_type real_type,
                                     LLVMValueRef x, LLVMValueRef divisor)
{
    LLVMValueRef size = convert(l, real_type, type, divisor);
    LLVMValueRef reciprocal = LLVMBuildFDiv(l->b, real(LLVMTypeOf(size), 1), size, "");
    LLVMValueRef middle = convert(l, real_type, type, x);
    middle = LLVMBuildFAdd(l->b, middle, real(LLVMTypeOf(middle), 0.5), "");
    LLVMValueRef quotient = LLVMBuildFMul(l->b, middle, splat(l, reciprocal), "");
    LLVMOpcode narrow = tinct_type_is_signed(type) ? LLVMFPToSI : LLVMFPToUI;
    return LLVMBuildFreeze(l->b, LLVMBuildCast(l->b, narrow, quotient, LLVMTypeOf(x), ""), "");
}

static LLVMValueRef sign_of(lowering *l, LLVMValueRef x)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    return LLVMBuildAShr(l->b, x, integer(type, LLVMGetIntTypeWidth(element_type(type)) - 1), "");
}

/* For a negative x, floor(x / d) is ~(~x / d). */
LLVMValueRef floor_divide(lowering *l, LLVMValueRef x, LLVMValueRef divisor)
{
    LLVMValueRef sign = sign_of(l, x);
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

/* By a positive divisor that all lanes share, such as the length of an array. */
static LLVMValueRef shared_quotient(lowering *l, const tinct_inst *inst, LLVMValueRef x)
{
    range dividend = fact_of(l, inst->args[0])->range;
    bool is_small = dividend.low > -SMALL_DIVIDEND && dividend.high < SMALL_DIVIDEND;
    LLVMValueRef divisor = scalar_of(l, inst->args[1]);
    LLVMValueRef sign = dividend.low < 0 ? sign_of(l, x) : LLVMConstNull(LLVMTypeOf(x));
    LLVMValueRef quotient = times_reciprocal(l, inst->type, is_small ? TINCT_F32 : TINCT_F64,
                                             LLVMBuildXor(l->b, x, sign, ""), divisor);
    return LLVMBuildXor(l->b, quotient, sign, "");
}

static LLVMValueRef varied_quotient(lowering *l, const tinct_inst *inst, LLVMValueRef x,
                                    LLVMValueRef y)
{
    bool is_signed = tinct_type_is_signed(inst->type);
    if (!takes_floats(x, y) || !is_uniform(l, inst->args[1]))
        return any_quotient(l, x, y, is_signed);
    if (fact_of(l, inst->args[1])->range.low > 0)
        return shared_quotient(l, inst, x);
    LLVMValueRef divisor = scalar_of(l, inst->args[1]);
    LLVMValueRef is_positive =
        combine(l, TINCT_OP_LT, inst->type, LLVMConstNull(LLVMTypeOf(divisor)), divisor);
    choice c = choose_if(l, is_positive, LLVMTypeOf(x));
    end_way(l, &c, shared_quotient(l, inst, x), c.other);
    return end_choice(l, &c, any_quotient(l, x, y, is_signed));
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
    LLVMValueRef quotient = !is_fixed ? varied_quotient(l, inst, x, y)
                            : fact_of(l, inst->args[0])->range.low < 0 ? floor_divide(l, x, y)
                                                                       : divide(l, x, y, false);
    if (!is_mod)
        return quotient;
    LLVMValueRef rest = LLVMBuildSub(l->b, x, LLVMBuildMul(l->b, quotient, y, ""), "");
    return is_fixed ? rest : LLVMBuildSelect(l->b, equals(l, y, 0), y, rest, "");
}
