/* Casts, and the forms that values take in memory and in reports. */
#include "lowering.h"

#include <math.h>
#include <string.h>

/* LLVM's own saturating conversion is done one lane at a time. */
static LLVMValueRef saturate(lowering *l, tinct_type to, LLVMValueRef x)
{
    LLVMTypeRef from = LLVMTypeOf(x);
    LLVMTypeRef result = shaped_like(scalar_type(l, to), x);
    bool is_signed = tinct_type_is_signed(to);
    int bits = 8 * (int)tinct_type_size(to) - is_signed;
    int64_t highest = (int64_t)(tinct_bits_from_integer(to, -1) >> is_signed);
    LLVMValueRef lowest = real(from, is_signed ? -ldexp(1, bits) : 0);

    LLVMValueRef raised =
        LLVMBuildSelect(l->b, LLVMBuildFCmp(l->b, LLVMRealOGT, x, lowest, ""), x, lowest, "");
    LLVMValueRef whole =
        LLVMBuildCast(l->b, is_signed ? LLVMFPToSI : LLVMFPToUI, raised, result, "");
    LLVMValueRef too_large = LLVMBuildFCmp(l->b, LLVMRealOGE, x, real(from, ldexp(1, bits)), "");
    whole = LLVMBuildSelect(l->b, too_large, integer(result, highest), whole, "");
    if (!is_signed)
        return whole;
    return LLVMBuildSelect(l->b, LLVMBuildFCmp(l->b, LLVMRealORD, x, x, ""), whole,
                           integer(result, 0), "");
}

/* On Arm, LLVM 19 takes a vector of 64-bit integers to f32 by way of f64, and so rounds twice. */
static bool rounds_twice(const lowering *l, tinct_type to, tinct_type from, LLVMValueRef x)
{
    return to == TINCT_F32 && tinct_type_size(from) == 8 &&
           LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMVectorTypeKind &&
           strstr(LLVMGetTarget(l->unit->module), "aarch64");
}

/* Gathers the bits that an f64 may lack into the next one up, which leaves the nearest f32 as is.
 */
static LLVMValueRef fit_double(lowering *l, tinct_type from, LLVMValueRef x)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    LLVMValueRef low = integer(type, 0x7ff), exact = integer(type, (int64_t)1 << 53);
    LLVMValueRef carry = LLVMBuildAdd(l->b, LLVMBuildAnd(l->b, x, low, ""), low, "");
    LLVMValueRef gathered =
        LLVMBuildAnd(l->b, LLVMBuildOr(l->b, x, carry, ""), LLVMBuildNot(l->b, low, ""), "");
    LLVMValueRef size =
        tinct_type_is_signed(from)
            ? LLVMBuildXor(l->b, x, LLVMBuildAShr(l->b, x, integer(type, 63), ""), "")
            : x;
    return LLVMBuildSelect(l->b, LLVMBuildICmp(l->b, LLVMIntULT, size, exact, ""), x, gathered, "");
}

LLVMValueRef convert(lowering *l, tinct_type to, tinct_type from, LLVMValueRef x)
{
    LLVMTypeRef result = shaped_like(scalar_type(l, to), x);
    bool from_float = tinct_type_is_float(from);
    if (to == from)
        return x;
    if (from_float && tinct_type_is_float(to))
        return LLVMBuildFPCast(l->b, x, result, "");

    /* An f32 holds every f16, and every integer that does not overflow one. */
    if (from == TINCT_F16 || to == TINCT_F16)
        return convert(l, to, TINCT_F32, convert(l, TINCT_F32, from, x));
    if (to == TINCT_U1)
        return from_float ? LLVMBuildFCmp(l->b, LLVMRealUNE, x, real(LLVMTypeOf(x), 0), "")
                          : LLVMBuildIsNotNull(l->b, x, "");
    if (from_float)
        return saturate(l, to, x);
    if (rounds_twice(l, to, from, x))
        x = fit_double(l, from, x);
    if (tinct_type_is_float(to))
        return LLVMBuildCast(l->b, tinct_type_is_signed(from) ? LLVMSIToFP : LLVMUIToFP, x, result,
                             "");
    return LLVMBuildIntCast2(l->b, x, result, tinct_type_is_signed(from), "");
}

LLVMTypeRef stored_type(const lowering *l, tinct_type type)
{
    return scalar_type(l, type == TINCT_U1 ? TINCT_U8 : type == TINCT_F16 ? TINCT_U16 : type);
}

LLVMValueRef to_stored(lowering *l, tinct_type type, LLVMValueRef value)
{
    return LLVMBuildZExtOrBitCast(l->b, value, shaped_like(stored_type(l, type), value), "");
}

LLVMValueRef from_stored(lowering *l, tinct_type type, LLVMValueRef stored)
{
    return type == TINCT_U1
               ? LLVMBuildIsNotNull(l->b, stored, "")
               : LLVMBuildBitCast(l->b, stored, shaped_like(scalar_type(l, type), stored), "");
}

static LLVMTypeRef bits_type(const lowering *l, LLVMTypeRef type)
{
    unsigned long long size = LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(l->unit->module), type);
    return LLVMIntTypeInContext(l->unit->context, (unsigned)size);
}

LLVMValueRef to_word(lowering *l, LLVMValueRef x)
{
    return LLVMBuildZExt(l->b, LLVMBuildBitCast(l->b, x, bits_type(l, LLVMTypeOf(x)), ""), l->i64,
                         "");
}

LLVMValueRef from_word(lowering *l, tinct_type type, LLVMValueRef word)
{
    LLVMTypeRef result = scalar_type(l, type);
    return LLVMBuildBitCast(l->b, LLVMBuildTrunc(l->b, word, bits_type(l, result), ""), result, "");
}
