/*
 * Library maths: libm for scalars, and glibc's libmvec for vectors, a register at a time. libmvec
 * is many times slower on a lane whose result is zero or infinite, and Gaussians and clamped
 * highlights are full of those, so they are kept away from it.
 */
#include "codegen.h"

#include <math.h>

enum { SMALLEST_VECTOR = 16 };

static LLVMValueRef call_named(lowering *l, const char *prefix, tinct_op op, tinct_type type,
                               LLVMValueRef *args)
{
    const char *name =
        tinct_format(l->arena, "%s%s%s", prefix, tinct_ops[op].name, type == TINCT_F32 ? "f" : "");
    return call_external(l, name, LLVMTypeOf(args[0]), args, args[1] ? 2 : 1, true);
}

/* The lanes from `first` on, starting over if the vector is too short. */
static LLVMValueRef part_of(lowering *l, LLVMValueRef vector, uint32_t count, uint32_t first)
{
    return vector ? pick_lanes(l, vector, vector, count, (int)first, 1) : NULL;
}

/* Names follow the vector function ABI: _ZGV, the instruction set, N, the lanes, the operands. */
static LLVMValueRef call_vector(lowering *l, tinct_op op, tinct_type type, LLVMValueRef *args,
                                uint32_t lanes)
{
    uint32_t bytes = lanes * tinct_type_size(type);
    if (bytes < SMALLEST_VECTOR) {
        LLVMValueRef doubled[] = {part_of(l, args[0], 2 * lanes, 0),
                                  part_of(l, args[1], 2 * lanes, 0)};
        return part_of(l, call_vector(l, op, type, doubled, 2 * lanes), lanes, 0);
    }
    if (bytes > generator_of(l)->cpu->vector_bytes) {
        uint32_t half = lanes / 2;
        LLVMValueRef low[] = {part_of(l, args[0], half, 0), part_of(l, args[1], half, 0)};
        LLVMValueRef high[] = {part_of(l, args[0], half, half), part_of(l, args[1], half, half)};
        LLVMValueRef first = call_vector(l, op, type, low, half);
        return pick_lanes(l, first, call_vector(l, op, type, high, half), lanes, 0, 1);
    }
    char set = generator_of(l)->cpu->maths_letters[bytes / 32];
    return call_named(l, tinct_format(l->arena, "_ZGV%cN%u%s_", set, lanes, args[1] ? "vv" : "v"),
                      op, type, args);
}

static LLVMValueRef multiply_add(lowering *l, LLVMValueRef x, LLVMValueRef y, LLVMValueRef z)
{
    return call_intrinsic(l, "llvm.fmuladd", (LLVMTypeRef[]){LLVMTypeOf(x)}, 1,
                          (LLVMValueRef[]){x, y, z}, 3);
}

static LLVMValueRef compare(lowering *l, LLVMRealPredicate how, LLVMValueRef x, double bound)
{
    return LLVMBuildFCmp(l->b, how, x, real(LLVMTypeOf(x), bound), "");
}

static LLVMValueRef replace(lowering *l, LLVMValueRef where, double with, LLVMValueRef x)
{
    return LLVMBuildSelect(l->b, where, real(LLVMTypeOf(x), with), x, "");
}

static LLVMValueRef power_of_two(lowering *l, LLVMValueRef exponent, LLVMTypeRef type)
{
    LLVMValueRef biased = LLVMBuildAdd(l->b, exponent, integer(LLVMTypeOf(exponent), 127), "");
    return LLVMBuildBitCast(l->b, LLVMBuildShl(l->b, biased, integer(LLVMTypeOf(exponent), 23), ""),
                            type, "");
}

static bool is_inline(tinct_op op, tinct_type type)
{
    return op == TINCT_OP_EXP && type == TINCT_F32;
}

/* The commonest function is inline, as 2^n * e^r with |r| <= ln(2) / 2. Seven terms of the series
 * leave a twentieth of the last place, and scaling in two steps rounds subnormal results once. */
static LLVMValueRef single_exp(lowering *l, LLVMValueRef x)
{
    static const double ROUNDER = 0x1.8p23; /* a sum with this has its whole part in its low bits */
    static const double LN2_HIGH = 0x1.62ep-1; /* short, so that n times it is exact */
    LLVMTypeRef type = LLVMTypeOf(x);
    LLVMTypeRef whole = shaped_like(l->i32, x);
    x = replace(l, compare(l, LLVMRealOGT, x, 89), 89, x);
    LLVMValueRef shifted = multiply_add(l, x, real(type, M_LOG2E), real(type, ROUNDER));
    LLVMValueRef n = LLVMBuildFSub(l->b, shifted, real(type, ROUNDER), "");
    LLVMValueRef r = multiply_add(l, n, real(type, -LN2_HIGH), x);
    r = multiply_add(l, n, real(type, LN2_HIGH - M_LN2), r);

    double coefficient = 1.0 / 5040;
    LLVMValueRef sum = real(type, coefficient);
    for (int term = 7; term > 0; term--)
        sum = multiply_add(l, sum, r, real(type, coefficient *= term));

    LLVMValueRef exponent =
        LLVMBuildSub(l->b, LLVMBuildBitCast(l->b, shifted, whole, ""),
                     LLVMBuildBitCast(l->b, real(type, ROUNDER), whole, ""), "");
    LLVMValueRef half = LLVMBuildAShr(l->b, exponent, integer(whole, 1), "");
    sum = LLVMBuildFMul(l->b, sum, power_of_two(l, half, type), "");
    return LLVMBuildFMul(l->b, sum, power_of_two(l, LLVMBuildSub(l->b, exponent, half, ""), type),
                         "");
}

/* The lanes whose result is `known`, or NULL. */
static LLVMValueRef find_known_lanes(lowering *l, tinct_op op, tinct_type type, LLVMValueRef *args,
                                     double *known)
{
    *known = op == TINCT_OP_LOG ? -INFINITY : 0;
    if (op == TINCT_OP_EXP)
        return compare(l, LLVMRealOLT, args[0], type == TINCT_F32 ? -104 : -746);
    if (op == TINCT_OP_LOG)
        return compare(l, LLVMRealOEQ, args[0], 0);
    if (op != TINCT_OP_POW)
        return NULL;
    LLVMTypeRef bits = shaped_like(type == TINCT_F32 ? l->i32 : l->i64, args[0]);
    LLVMValueRef is_plus_zero =
        LLVMBuildIsNull(l->b, LLVMBuildBitCast(l->b, args[0], bits, ""), "");
    return LLVMBuildAnd(l->b, is_plus_zero, compare(l, LLVMRealOGT, args[1], 0), "");
}

static LLVMValueRef call_guarded(lowering *l, tinct_op op, tinct_type type, LLVMValueRef *args,
                                 uint32_t lanes)
{
    double known;
    LLVMValueRef is_known = find_known_lanes(l, op, type, args, &known);
    if (is_known)
        args[0] = replace(l, is_known, 1, args[0]);
    LLVMValueRef result =
        is_inline(op, type) ? single_exp(l, args[0]) : call_vector(l, op, type, args, lanes);
    return is_known ? replace(l, is_known, known, result) : result;
}

static LLVMValueRef call_for_one_lane(lowering *l, tinct_op op, tinct_type type, LLVMValueRef *args)
{
    uint32_t lanes = generator_of(l)->cpu->vector_bytes / tinct_type_size(type);
    for (uint32_t k = 0; k < 2 && args[k]; k++)
        args[k] = pick_lanes(
            l, LLVMBuildBitCast(l->b, args[k], LLVMVectorType(LLVMTypeOf(args[k]), 1), ""), NULL,
            lanes, 0, 0);
    return LLVMBuildExtractElement(l->b, call_guarded(l, op, type, args, lanes), integer(l->i32, 0),
                                   "");
}

/* The scalar code of a turned region stands in for some lanes, and must round as they would. */
LLVMValueRef call_maths(lowering *l, tinct_op op, tinct_type type, LLVMValueRef *args)
{
    if (is_inline(op, type) || LLVMGetTypeKind(LLVMTypeOf(args[0])) == LLVMVectorTypeKind)
        return call_guarded(l, op, type, args, l->lanes);
    return l->inputs ? call_for_one_lane(l, op, type, args) : call_named(l, "", op, type, args);
}
