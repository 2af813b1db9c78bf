/* Arithmetic that is defined for every operand. */
#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert((int32_t)UINT32_MAX == -1 && (-2 >> 1) == -1, "integers must wrap and keep signs");
_Static_assert(FLT_MANT_DIG == 24 && DBL_MANT_DIG == 53, "floats must be those of IEEE 754");

#ifdef __GNUC__
#define TK_UNUSED __attribute__((unused))
#define TK_INLINE static inline __attribute__((unused, always_inline))
#define TK_RARE static __attribute__((unused, cold, noinline))
#define TK_SHARED static __attribute__((unused, noinline))
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-variable"
#else
#define TK_UNUSED
#define TK_INLINE static inline
#define TK_RARE static
#define TK_SHARED static
#endif

/* Before a loop whose rounds may run side by side. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define TK_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized" /* it cannot follow the count of lanes */
#define TK_INDEPENDENT _Pragma("GCC ivdep")
#else
#define TK_INDEPENDENT
#endif

/* The kernels say where a multiplication may fuse with an addition. */
#if !defined(__GNUC__) || defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif !defined(__STRICT_ANSI__)
#pragma GCC optimize("fp-contract=off")
#endif

#if defined(FP_FAST_FMA) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define tk_fma_f32(a, b, c) fmaf(a, b, c)
#define tk_fma_f64(a, b, c) fma(a, b, c)
#else
#define tk_fma_f32(a, b, c) ((a) * (b) + (c))
#define tk_fma_f64(a, b, c) ((a) * (b) + (c))
#endif

TK_INLINE int tk_popcount(uint64_t x)
{
    x -= x >> 1 & 0x5555555555555555u;
    x = (x & 0x3333333333333333u) + (x >> 2 & 0x3333333333333333u);
    return (int)(((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u >> 56);
}

/* The position after the highest bit that is set. */
TK_INLINE int tk_bit_length(uint64_t x)
{
    for (int shift = 1; shift < 64; shift *= 2)
        x |= x >> shift;
    return tk_popcount(x);
}

/* clang-format off */

/* T is the type, U the unsigned one of its width, and W an unsigned one that is not promoted. */
#define TK_INTEGER(t, T, U, W, LEAST, MOST) \
    TK_INLINE T tk_neg_##t(T a) { return (T)(0 - (W)a); } \
    TK_INLINE T tk_add_##t(T a, T b) { return (T)((W)a + (W)b); } \
    TK_INLINE T tk_sub_##t(T a, T b) { return (T)((W)a - (W)b); } \
    TK_INLINE T tk_mul_##t(T a, T b) { return (T)((W)a * (W)b); } \
    TK_INLINE T tk_shl_##t(T a, T b) { return (T)((W)a << (W)b % (8 * sizeof a)); } \
    TK_INLINE T tk_shr_##t(T a, T b) { return (T)(a >> (W)b % (8 * sizeof a)); } \
    TK_INLINE T tk_popcount_##t(T a) { return (T)tk_popcount((U)a); } \
    TK_INLINE T tk_clz_##t(T a) { return (T)(8 * (int)sizeof a - tk_bit_length((U)a)); } \
    TK_INLINE T tk_##t##_from_f32(float a) \
        { return a != a ? 0 : a <= (float)LEAST ? LEAST : a >= (float)MOST ? MOST : (T)a; } \
    TK_INLINE T tk_##t##_from_f64(double a) \
        { return a != a ? 0 : a <= (double)LEAST ? LEAST : a >= (double)MOST ? MOST : (T)a; } \
    TK_INLINE T tk_##t##_from_bits(uint64_t bits) { return (T)bits; } \
    TK_INLINE U tk_bits_##t(T a) { return (U)a; }

/* Division floors, and a remainder has the divisor's sign. */
#define TK_SIGNED(t, T, U, W, LEAST, MOST) \
    TK_INTEGER(t, T, U, W, LEAST, MOST) \
    TK_INLINE T tk_abs_##t(T a) { return a < 0 ? tk_neg_##t(a) : a; } \
    TK_INLINE T tk_div_##t(T a, T b) \
        { return b == 0 ? 0 : b == -1 ? tk_neg_##t(a) : (T)(a / b - (a % b && (a ^ b) < 0)); } \
    TK_INLINE T tk_mod_##t(T a, T b) \
        { return b == 0 || b == -1 ? 0 : (T)(a % b + (a % b && (a ^ b) < 0 ? b : 0)); }

#define TK_UNSIGNED(t, T, W, MOST) \
    TK_INTEGER(t, T, T, W, 0, MOST) \
    TK_INLINE T tk_abs_##t(T a) { return a; } \
    TK_INLINE T tk_div_##t(T a, T b) { return b ? (T)(a / b) : 0; } \
    TK_INLINE T tk_mod_##t(T a, T b) { return b ? (T)(a % b) : 0; }

/* Of a choice between floats GCC would make a branch, which data often mispredicts. */
#define TK_FLOAT(t, T, U) \
    TK_INLINE T tk_min_##t(T a, T b) { T least = a < b ? a : b; return b != b ? a : least; } \
    TK_INLINE T tk_max_##t(T a, T b) { T most = a > b ? a : b; return b != b ? a : most; } \
    TK_INLINE T tk_##t##_from_bits(uint64_t bits) \
        { U own = (U)bits; T a; memcpy(&a, &own, sizeof a); return a; } \
    TK_INLINE U tk_bits_##t(T a) { U bits; memcpy(&bits, &a, sizeof a); return bits; } \
    TK_INLINE T tk_select_##t(bool first, T a, T b) \
        { U mask = 0 - (U)first; \
          return tk_##t##_from_bits((tk_bits_##t(a) & mask) | (tk_bits_##t(b) & ~mask)); }

TK_SIGNED(i8, int8_t, uint8_t, uint32_t, INT8_MIN, INT8_MAX)
TK_SIGNED(i16, int16_t, uint16_t, uint32_t, INT16_MIN, INT16_MAX)
TK_SIGNED(i32, int32_t, uint32_t, uint32_t, INT32_MIN, INT32_MAX)
TK_SIGNED(i64, int64_t, uint64_t, uint64_t, INT64_MIN, INT64_MAX)
TK_UNSIGNED(u8, uint8_t, uint32_t, UINT8_MAX)
TK_UNSIGNED(u16, uint16_t, uint32_t, UINT16_MAX)
TK_UNSIGNED(u32, uint32_t, uint32_t, UINT32_MAX)
TK_UNSIGNED(u64, uint64_t, uint64_t, UINT64_MAX)
TK_FLOAT(f32, float, uint32_t)
TK_FLOAT(f64, double, uint64_t)

TK_INLINE bool tk_u1_from_bits(uint64_t bits) { return bits != 0; }
TK_INLINE uint8_t tk_bits_u1(bool a) { return a; }

/* C has no portable f16, so one is held as its bits, and computed with as a double. */
typedef uint16_t tk_f16;
TK_INLINE tk_f16 tk_f16_from_bits(uint64_t bits) { return (tk_f16)bits; }
TK_INLINE uint16_t tk_bits_f16(tk_f16 a) { return a; }

/* clang-format on */

TK_SHARED double tk_f64_from_f16(tk_f16 a)
{
    uint64_t magnitude = a & 0x7fffu;
    double value = magnitude < 0x400    ? (double)magnitude * 0x1p-24
                   : magnitude < 0x7c00 ? tk_f64_from_bits((magnitude + (1008u << 10)) << 42)
                   : magnitude > 0x7c00 ? NAN
                                        : INFINITY;
    return a & 0x8000u ? -value : value;
}

TK_SHARED tk_f16 tk_f16_from_f64(double a)
{
    uint64_t sign = tk_bits_f64(a) >> 48 & 0x8000u;
    double magnitude = fabs(a);
    if (!(magnitude < 65520))
        return (tk_f16)(sign | (a != a ? 0x7e00u : 0x7c00u));
    if (magnitude < 0x1p-14) /* Adding this leaves a count of subnormal steps in the low bits. */
        return (tk_f16)(sign | (tk_bits_f64(magnitude + 0x1p28) & 0x7ffu));
    uint64_t bits = tk_bits_f64(magnitude);
    bits += (UINT64_C(1) << 41) - 1 + (bits >> 42 & 1); /* to nearest, ties to even */
    return (tk_f16)(sign | ((bits >> 42) - (1008u << 10)));
}
