/* What each op on scalars means. */
#include <tgmath.h>

#include "interp.h"

/* Integers: work out the true result in a type that is wide enough, then wrap it. */

__extension__ typedef __int128 wide;

static int width_of(tinct_type type)
{
    return type == TINCT_U1 ? 1 : 8 * (int)tinct_type_size(type);
}

static wide largest(tinct_type type)
{
    return ((wide)1 << (width_of(type) - tinct_type_is_signed(type))) - 1;
}

static wide smallest(tinct_type type)
{
    return tinct_type_is_signed(type) ? -largest(type) - 1 : 0;
}

static wide integer(tinct_type type, uint64_t bits)
{
    return bits > largest(type) ? bits - ((wide)1 << width_of(type)) : bits;
}

static uint64_t wrap(tinct_type type, wide value)
{
    return (uint64_t)(value & (((wide)1 << width_of(type)) - 1));
}

/* The remainder that has the divisor's sign. */
static wide modulo(wide a, wide b)
{
    return b ? (a % b + b) % b : 0;
}

static int count_ones(uint64_t bits)
{
    return bits ? (int)(bits & 1) + count_ones(bits >> 1) : 0;
}

static int bit_length(uint64_t bits)
{
    return bits ? 1 + bit_length(bits >> 1) : 0;
}

static wide on_integers(tinct_op op, tinct_type type, wide a, wide b)
{
    switch (op) {
    case TINCT_OP_NEG: return -a;
    case TINCT_OP_ABS: return a < 0 ? -a : a;
    case TINCT_OP_ADD: return a + b;
    case TINCT_OP_SUB: return a - b;
    case TINCT_OP_MUL: return (uint64_t)a * (uint64_t)b; /* only the low bits would survive */
    case TINCT_OP_DIV: return b ? (a - modulo(a, b)) / b : 0;
    case TINCT_OP_MOD: return modulo(a, b);
    case TINCT_OP_MIN: return a < b ? a : b;
    case TINCT_OP_MAX: return a > b ? a : b;
    case TINCT_OP_NOT: return ~a;
    case TINCT_OP_AND: return a & b;
    case TINCT_OP_OR: return a | b;
    case TINCT_OP_XOR: return a ^ b;
    case TINCT_OP_SHL: return a * ((wide)1 << modulo(b, width_of(type)));
    case TINCT_OP_SHR: return a >> modulo(b, width_of(type));
    case TINCT_OP_POPCOUNT: return count_ones(wrap(type, a));
    case TINCT_OP_CLZ: return width_of(type) - bit_length(wrap(type, a));
    case TINCT_OP_EQ: return a == b;
    case TINCT_OP_NE: return a != b;
    case TINCT_OP_LT: return a < b;
    case TINCT_OP_LE: return a <= b;
    case TINCT_OP_INSIDE: return 0 <= a && a < b;
    default: return 0;
    }
}

/* Floats: C's own, which tgmath.h chooses by type. An f16 is worked as an f32, then rounded. */

#define DEFINE_FLOAT_OPS(name, real)                                                               \
    static real name(tinct_op op, real a, real b)                                                  \
    {                                                                                              \
        switch (op) {                                                                              \
        case TINCT_OP_NEG: return -a;                                                              \
        case TINCT_OP_ABS: return fabs(a);                                                         \
        case TINCT_OP_ADD: return a + b;                                                           \
        case TINCT_OP_SUB: return a - b;                                                           \
        case TINCT_OP_MUL: return a * b;                                                           \
        case TINCT_OP_DIV: return a / b;                                                           \
        case TINCT_OP_MIN: return isnan(a) || b < a ? b : a;                                       \
        case TINCT_OP_MAX: return isnan(a) || b > a ? b : a;                                       \
        case TINCT_OP_EQ: return a == b;                                                           \
        case TINCT_OP_NE: return a != b;                                                           \
        case TINCT_OP_LT: return a < b;                                                            \
        case TINCT_OP_LE: return a <= b;                                                           \
        case TINCT_OP_SQRT: return sqrt(a);                                                        \
        case TINCT_OP_FLOOR: return floor(a);                                                      \
        case TINCT_OP_CEIL: return ceil(a);                                                        \
        case TINCT_OP_ROUND: return round(a);                                                      \
        case TINCT_OP_EXP: return exp(a);                                                          \
        case TINCT_OP_LOG: return log(a);                                                          \
        case TINCT_OP_SIN: return sin(a);                                                          \
        case TINCT_OP_COS: return cos(a);                                                          \
        case TINCT_OP_TAN: return tan(a);                                                          \
        case TINCT_OP_ASIN: return asin(a);                                                        \
        case TINCT_OP_ACOS: return acos(a);                                                        \
        case TINCT_OP_TANH: return tanh(a);                                                        \
        case TINCT_OP_ATAN2: return atan2(a, b);                                                   \
        case TINCT_OP_POW: return pow(a, b);                                                       \
        default: return 0;                                                                         \
        }                                                                                          \
    }

DEFINE_FLOAT_OPS(on_floats, float)
DEFINE_FLOAT_OPS(on_doubles, double)

uint64_t interp_apply(tinct_op op, tinct_type type, uint64_t a, uint64_t b)
{
    if (!tinct_type_is_float(type))
        return wrap(type, on_integers(op, type, integer(type, a), integer(type, b)));
    double x = tinct_bits_to_float(type, a);
    double y = tinct_bits_to_float(type, b);
    double result = type == TINCT_F64 ? on_doubles(op, x, y) : on_floats(op, (float)x, (float)y);
    bool compares = tinct_ops[op].result == 'B';
    return compares ? result != 0 : tinct_bits_from_float(type, result);
}

/* Casts: a long double holds a value of any type exactly, so each one rounds only once. */

static wide saturate(tinct_type type, long double value)
{
    if (isnan(value))
        return 0;
    if (value <= (long double)smallest(type))
        return smallest(type);
    return value >= (long double)largest(type) ? largest(type) : (wide)value;
}

uint64_t interp_cast(tinct_type to, tinct_type from, uint64_t bits)
{
    if (tinct_type_is_integer(to) && !tinct_type_is_float(from))
        return wrap(to, integer(from, bits));
    long double value = tinct_type_is_float(from) ? tinct_bits_to_float(from, bits)
                                                  : (long double)integer(from, bits);
    if (to == TINCT_U1)
        return value != 0;
    if (tinct_type_is_integer(to))
        return wrap(to, saturate(to, value));
    return tinct_bits_from_float(to, to == TINCT_F32 ? (float)value : (double)value);
}
