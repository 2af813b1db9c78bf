/* Python's arithmetic on numbers that are known at compile time. */
#include <math.h>

#include "compiler/eval/eval.h"

static _Noreturn void overflow(evaluator *ev)
{
    fail_with(ev, ERROR_LIMIT, "a compile-time integer is past the limit of %d bits", INTEGER_BITS);
}

value checked_integer(evaluator *ev, big integer)
{
    if (integer >> INTEGER_BITS != 0 && integer >> INTEGER_BITS != -1)
        overflow(ev);
    return make_integer(integer);
}

value whole_number(evaluator *ev, double real)
{
    if (!(fabs(real) < ldexp(1, INTEGER_BITS)))
        fail_with(ev, ERROR_VALUE, "%g cannot be made an integer", real);
    return make_integer((big)real);
}

bool integer_fits(big integer, tinct_type type)
{
    if (tinct_type_is_float(type))
        return true;
    uint64_t bits = tinct_bits_from_integer(type, (int64_t)integer);
    return integer == (tinct_type_is_signed(type) ? (big)tinct_bits_to_integer(type, bits) : bits);
}

uint64_t literal_bits(value literal, tinct_type type)
{
    if (type == TINCT_U1)
        return real_of(literal) != 0;
    if (tinct_type_is_float(type))
        return tinct_bits_from_float(type, real_of(literal));
    if (is_integer(literal))
        return tinct_bits_from_integer(type, (int64_t)literal.low);
    return tinct_ir_evaluate(TINCT_OP_CAST, type, TINCT_F64, &literal.low);
}

value literal_from_bits(tinct_type type, uint64_t bits)
{
    if (type == TINCT_U1)
        return make_bool(bits != 0);
    if (tinct_type_is_float(type))
        return make_float(tinct_bits_to_float(type, bits));
    return make_integer(tinct_type_is_signed(type) ? (big)tinct_bits_to_integer(type, bits) : bits);
}

static big multiply(evaluator *ev, big a, big b)
{
    big product;
    if (__builtin_mul_overflow(a, b, &product))
        overflow(ev);
    return integer_of(checked_integer(ev, product));
}

static big raise_to(evaluator *ev, big base, big exponent)
{
    big result = 1;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1)
            result = multiply(ev, result, base);
        if (exponent > 1)
            base = multiply(ev, base, base);
    }
    return result;
}

static big integer_binary(evaluator *ev, operator_kind op, big a, big b)
{
    if ((op == OPERATOR_FLOORDIV || op == OPERATOR_MOD) && b == 0)
        fail_with(ev, ERROR_DIVISION, "integer division by zero");
    if ((op == OPERATOR_SHL || op == OPERATOR_SHR) && b < 0)
        fail_with(ev, ERROR_VALUE, "a shift count is negative");
    switch (op) {
    case OPERATOR_ADD: return a + b;
    case OPERATOR_SUB: return a - b;
    case OPERATOR_MUL: return multiply(ev, a, b);
    case OPERATOR_FLOORDIV: return a / b - (a % b != 0 && (a < 0) != (b < 0));
    case OPERATOR_MOD: return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
    case OPERATOR_POW: return raise_to(ev, a, b);
    case OPERATOR_SHL: return a ? multiply(ev, a, raise_to(ev, 2, b)) : 0;
    case OPERATOR_SHR: return a >> (b > INTEGER_BITS ? INTEGER_BITS : (int)b);
    case OPERATOR_BIT_AND: return a & b;
    case OPERATOR_BIT_OR: return a | b;
    default: return a ^ b;
    }
}

static double real_binary(evaluator *ev, operator_kind op, double a, double b)
{
    /* A kernel's constants divide as its variables would, and so do a host's vectors. */
    if (op >= OPERATOR_DIV && op <= OPERATOR_MOD && b == 0 && !ev->draft && !ev->compiler->host)
        fail_with(ev, ERROR_DIVISION, "division by zero");
    double rest = op == OPERATOR_FLOORDIV || op == OPERATOR_MOD ? fmod(a, b) : 0;
    rest += rest != 0 && (rest < 0) != (b < 0) ? b : 0;
    switch (op) {
    case OPERATOR_ADD: return a + b;
    case OPERATOR_SUB: return a - b;
    case OPERATOR_MUL: return a * b;
    case OPERATOR_DIV: return a / b;
    case OPERATOR_FLOORDIV: return round((a - rest) / b);
    case OPERATOR_MOD: return rest;
    case OPERATOR_POW: return pow(a, b);
    default: fail_with(ev, ERROR_TYPE, "'%s' takes integers, not floats", operator_spelling(op));
    }
}

static bool is_less(value a, value b)
{
    return is_integer(a) && is_integer(b) ? integer_of(a) < integer_of(b) : real_of(a) < real_of(b);
}

value literal_binary(evaluator *ev, operator_kind op, value a, value b)
{
    switch (op) {
    case OPERATOR_EQ: return make_bool(values_equal(ev, a, b, false));
    case OPERATOR_NE: return make_bool(!values_equal(ev, a, b, false));
    case OPERATOR_LT: return make_bool(is_less(a, b));
    case OPERATOR_GT: return make_bool(is_less(b, a));
    case OPERATOR_LE: return make_bool(is_less(a, b) || values_equal(ev, a, b, false));
    case OPERATOR_GE: return make_bool(is_less(b, a) || values_equal(ev, a, b, false));
    case OPERATOR_AND: return real_of(a) != 0 ? b : a;
    case OPERATOR_OR: return real_of(a) != 0 ? a : b;
    default: break;
    }
    if (!is_integer(a) || !is_integer(b) || op == OPERATOR_DIV ||
        (op == OPERATOR_POW && integer_of(b) < 0))
        return make_float(real_binary(ev, op, real_of(a), real_of(b)));
    big result = integer_binary(ev, op, integer_of(a), integer_of(b));
    if (a.kind == VALUE_BOOL && b.kind == VALUE_BOOL && op >= OPERATOR_BIT_AND)
        return make_bool(result != 0);
    return checked_integer(ev, result);
}
