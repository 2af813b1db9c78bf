/* The value of each pure op, for folding constants and for testing backends. */
#include <math.h>

#include "tinct/ir.h"

static uint64_t sign_bit(tinct_type type)
{
    return tinct_bits_from_integer(type, -1) / 2 + 1;
}

static uint64_t saturate(tinct_type type, double value)
{
    uint64_t ones = tinct_bits_from_integer(type, -1);
    double half_range = (double)sign_bit(type);
    if (isnan(value))
        return 0;
    if (!tinct_type_is_signed(type))
        return value <= 0 ? 0 : value >= 2 * half_range ? ones : (uint64_t)value;
    if (fabs(value) >= half_range)
        return value < 0 ? sign_bit(type) : ones / 2;
    return tinct_bits_from_integer(type, (int64_t)value);
}

static uint64_t cast(tinct_type to, tinct_type from, uint64_t bits)
{
    if (to == from)
        return bits;
    if (tinct_type_is_float(from)) {
        double value = tinct_bits_to_float(from, bits);
        if (to == TINCT_U1)
            return value != 0;
        return tinct_type_is_float(to) ? tinct_bits_from_float(to, value) : saturate(to, value);
    }
    int64_t value = tinct_bits_to_integer(from, bits);
    if (!tinct_type_is_float(to))
        return to == TINCT_U1 ? value != 0 : tinct_bits_from_integer(to, value);
    /* Going through a double would round twice. An f16 overflows before that can matter. */
    if (to == TINCT_F32)
        return tinct_bits_from_float(to, from == TINCT_U64 ? (float)bits : (float)value);
    return tinct_bits_from_float(to, from == TINCT_U64 ? (double)bits : (double)value);
}

/* A double is so much wider than an f32 that rounding to it first changes no exact op's result. */
static double real_value(tinct_op op, double a, double b)
{
    switch (op) {
    case TINCT_OP_ADD: return a + b;
    case TINCT_OP_SUB: return a - b;
    case TINCT_OP_MUL: return a * b;
    case TINCT_OP_DIV: return a / b;
    case TINCT_OP_MIN: return a < b || isnan(b) ? a : b;
    case TINCT_OP_MAX: return a > b || isnan(b) ? a : b;
    case TINCT_OP_SQRT: return sqrt(a);
    case TINCT_OP_FLOOR: return floor(a);
    case TINCT_OP_CEIL: return ceil(a);
    case TINCT_OP_ROUND: return round(a);
    case TINCT_OP_EXP: return exp(a);
    case TINCT_OP_LOG: return log(a);
    case TINCT_OP_SIN: return sin(a);
    case TINCT_OP_COS: return cos(a);
    case TINCT_OP_TAN: return tan(a);
    case TINCT_OP_ASIN: return asin(a);
    case TINCT_OP_ACOS: return acos(a);
    case TINCT_OP_TANH: return tanh(a);
    case TINCT_OP_ATAN2: return atan2(a, b);
    case TINCT_OP_POW: return pow(a, b);
    default: return 0;
    }
}

static uint64_t on_floats(tinct_op op, tinct_type type, uint64_t x, uint64_t y)
{
    double a = tinct_bits_to_float(type, x);
    double b = tinct_bits_to_float(type, y);
    switch (op) {
    case TINCT_OP_NEG: return x ^ sign_bit(type);
    case TINCT_OP_ABS: return x & ~sign_bit(type);
    case TINCT_OP_EQ: return a == b;
    case TINCT_OP_NE: return a != b;
    case TINCT_OP_LT: return a < b;
    case TINCT_OP_LE: return a <= b;
    default: return tinct_bits_from_float(type, real_value(op, a, b));
    }
}

static uint64_t divide(tinct_type type, uint64_t x, uint64_t y)
{
    if (!tinct_type_is_signed(type))
        return x / y;
    int64_t a = tinct_bits_to_integer(type, x);
    int64_t b = tinct_bits_to_integer(type, y);
    if (b == -1)
        return 0 - x;
    return (uint64_t)(a / b - (a % b != 0 && (a < 0) != (b < 0)));
}

/* The result may have stray bits above the type's. */
static uint64_t on_integers(tinct_op op, tinct_type type, uint64_t x, uint64_t y)
{
    uint64_t sign = tinct_type_is_signed(type) ? sign_bit(type) : 0;
    uint32_t width = 8 * tinct_type_size(type);
    bool less = (x ^ sign) < (y ^ sign);
    switch (op) {
    case TINCT_OP_NEG: return 0 - x;
    case TINCT_OP_ABS: return x & sign ? 0 - x : x;
    case TINCT_OP_ADD: return x + y;
    case TINCT_OP_SUB: return x - y;
    case TINCT_OP_MUL: return x * y;
    case TINCT_OP_DIV: return y ? divide(type, x, y) : 0;
    case TINCT_OP_MOD: return y ? x - y * divide(type, x, y) : 0;
    case TINCT_OP_MIN: return less ? x : y;
    case TINCT_OP_MAX: return less ? y : x;
    case TINCT_OP_NOT: return ~x;
    case TINCT_OP_AND: return x & y;
    case TINCT_OP_OR: return x | y;
    case TINCT_OP_XOR: return x ^ y;
    case TINCT_OP_SHL: return x << (y & (width - 1));
    case TINCT_OP_SHR:
        return sign ? (uint64_t)(tinct_bits_to_integer(type, x) >> (y & (width - 1)))
                    : x >> (y & (width - 1));
    case TINCT_OP_POPCOUNT: return (uint64_t)__builtin_popcountll(x);
    case TINCT_OP_CLZ: return x ? (uint32_t)__builtin_clzll(x) - (64 - width) : width;
    case TINCT_OP_EQ: return x == y;
    case TINCT_OP_NE: return x != y;
    case TINCT_OP_LT: return less;
    case TINCT_OP_LE: return less || x == y;
    case TINCT_OP_INSIDE: return less && !(x & sign);
    default: return 0;
    }
}

uint64_t tinct_ir_evaluate(tinct_op op, tinct_type result, tinct_type operand, const uint64_t *args)
{
    switch (op) {
    case TINCT_OP_SELECT: return args[0] ? args[1] : args[2];
    case TINCT_OP_CAST: return cast(result, operand, args[0]);
    case TINCT_OP_BITCAST: return args[0];
    default: break;
    }
    const char *letters = tinct_ops[op].operands;
    uint64_t x = letters[0] ? args[0] : 0;
    uint64_t y = letters[0] && letters[1] ? args[1] : 0;
    if (tinct_type_is_float(operand))
        return on_floats(op, operand, x, y);
    return tinct_bits_from_integer(result, (int64_t)on_integers(op, operand, x, y));
}
