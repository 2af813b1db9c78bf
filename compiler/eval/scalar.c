/* The kernel language's arithmetic on single numbers, with its rules for types. */
#include <math.h>

#include "compiler/eval/draft.h"

enum { MAX_UNROLLED_POWER = 64 };

tinct_type number_type(evaluator *ev, value number)
{
    if (number.type != TINCT_VOID)
        return number.type;
    if (number.kind == VALUE_BOOL)
        return TINCT_U1;
    const language_options *options = &ev->compiler->options;
    return number.kind == VALUE_FLOAT ? options->default_fp : options->default_ip;
}

/* A float beats an integer, then the wider wins, then the unsigned. */
static uint32_t seniority(tinct_type type)
{
    if (type <= TINCT_U1)
        return type;
    return tinct_type_is_float(type) * 32 + tinct_type_size(type) * 2 + !tinct_type_is_signed(type);
}

tinct_type promote(tinct_type a, tinct_type b)
{
    return seniority(a) > seniority(b) ? a : b;
}

static tinct_type common_type(evaluator *ev, value a, value b)
{
    return promote(number_type(ev, a), number_type(ev, b));
}

/* The IR does no arithmetic on u1. */
static tinct_type countable(evaluator *ev, tinct_type type)
{
    return type == TINCT_U1 ? ev->compiler->options.default_ip : type;
}

static tinct_type fractional(evaluator *ev, tinct_type type)
{
    return tinct_type_is_float(type) ? type : ev->compiler->options.default_fp;
}

value cast_number(evaluator *ev, value number, tinct_type type)
{
    if (number.kind == VALUE_SCALAR && number.type == type)
        return number;
    if (number.kind == VALUE_INTEGER && !integer_fits(integer_of(number), type) &&
        !integer_fits(integer_of(number), number_type(ev, number)))
        fail_with(ev, ERROR_TYPE,
                  "the integer %s does not fit %s; give it a type, as in ti.u64(...), or set "
                  "default_ip in ti.init",
                  format_value(ev, number, "", false).text, tinct_type_name(type));
    number = as_literal(ev, number);
    if (!is_literal(number))
        return EMIT(ev, TINCT_OP_CAST, type, number);
    if (ev->draft)
        return emit_bits(ev, type, literal_bits(number, type));
    /* The top level computes in double precision, as Python does. */
    number = tinct_type_is_float(type) ? make_float(real_of(number))
                                       : literal_from_bits(type, literal_bits(number, type));
    number.type = type;
    return number;
}

static value operate(evaluator *ev, tinct_op op, tinct_type type, value a, value b)
{
    a = cast_number(ev, a, type);
    b = cast_number(ev, b, type);
    return EMIT(ev, op, tinct_ops[op].result == 'B' ? TINCT_U1 : type, a, b);
}

static value divide_floor(evaluator *ev, operator_kind op, tinct_type type, value a, value b)
{
    a = cast_number(ev, a, type);
    b = cast_number(ev, b, type);
    if (tinct_type_is_float(type)) {
        value exact = EMIT(ev, TINCT_OP_DIV, type, a, b);
        value quotient = EMIT(ev, TINCT_OP_FLOOR, type, exact);
        if (op == OPERATOR_FLOORDIV)
            return quotient;
        return operate(ev, TINCT_OP_SUB, type, a, EMIT(ev, TINCT_OP_MUL, type, b, quotient));
    }
    value divisor = as_literal(ev, b);
    if (!is_literal(divisor) || integer_of(divisor) == 0)
        emit_site(ev, SITE_DIVISION, operate(ev, TINCT_OP_NE, type, b, make_integer(0)),
                  make_string("integer division by zero"));
    return EMIT(ev, op == OPERATOR_FLOORDIV ? TINCT_OP_DIV : TINCT_OP_MOD, type, a, b);
}

static value constant_power(evaluator *ev, value base, uint64_t exponent)
{
    if (exponent <= 1)
        return exponent ? base : emit_integer(ev, base.type, 1);
    value half = constant_power(ev, base, exponent / 2);
    value square = EMIT(ev, TINCT_OP_MUL, base.type, half, half);
    return exponent % 2 ? EMIT(ev, TINCT_OP_MUL, base.type, square, base) : square;
}

/* By squaring. */
static value integer_power(evaluator *ev, value base, value exponent)
{
    tinct_type type = base.type;
    if (tinct_type_is_signed(exponent.type))
        emit_site(ev, SITE_DIVISION, number_binary(ev, OPERATOR_GE, exponent, make_integer(0)),
                  make_string("an integer is raised to a negative power"));
    value result = emit_variable(ev, emit_integer(ev, type, 1));
    value square = emit_variable(ev, base);
    value rest = emit_variable(ev, exponent);
    emit_plain(ev, TINCT_OP_LOOP, TINCT_VOID);
    value bits = read_value(ev, rest);
    emit_break_if(ev, number_unary(ev, OPERATOR_NOT, bits));
    value odd = number_binary(ev, OPERATOR_BIT_AND, bits, make_integer(1));
    value factor = read_value(ev, square);
    update_value(ev, TINCT_OP_MUL, result,
                 number_select(ev, odd, factor, emit_integer(ev, type, 1)));
    update_value(ev, TINCT_OP_MUL, square, factor);
    write_value(ev, rest, number_binary(ev, OPERATOR_SHR, bits, make_integer(1)));
    emit_plain(ev, TINCT_OP_END, TINCT_VOID);
    return read_value(ev, result);
}

static value power(evaluator *ev, value base, value exponent)
{
    tinct_type exponent_type = countable(ev, number_type(ev, exponent));
    tinct_type type = countable(ev, number_type(ev, base));
    type = tinct_type_is_float(exponent_type) ? promote(type, exponent_type) : type;
    base = cast_number(ev, base, type);
    value known = as_literal(ev, exponent);
    double real = is_literal(known) ? real_of(known) : NAN;
    if (!tinct_type_is_float(type)) {
        return real >= 0 ? constant_power(ev, base, known.low)
                         : integer_power(ev, base, cast_number(ev, exponent, exponent_type));
    }
    if (real == 0.5)
        return EMIT(ev, TINCT_OP_SQRT, type, base);
    if (real != floor(real) || fabs(real) > MAX_UNROLLED_POWER)
        return operate(ev, TINCT_OP_POW, type, base, exponent);
    value product = constant_power(ev, base, (uint64_t)fabs(real));
    return real < 0 ? operate(ev, TINCT_OP_DIV, type, make_integer(1), product) : product;
}

/* `and` and `or` give one of their operands, as in Python. */
static value logical(evaluator *ev, operator_kind op, tinct_type type, value a, value b)
{
    if (type == TINCT_U1)
        return operate(ev, op == OPERATOR_AND ? TINCT_OP_AND : TINCT_OP_OR, type, a, b);
    return op == OPERATOR_AND ? number_select(ev, a, b, a) : number_select(ev, a, a, b);
}

value number_binary(evaluator *ev, operator_kind op, value a, value b)
{
    if (is_literal(a) && is_literal(b))
        return literal_binary(ev, op, a, b);
    tinct_type common = common_type(ev, a, b);
    tinct_type type = countable(ev, common);
    tinct_type left = countable(ev, number_type(ev, a));
    if (op >= OPERATOR_SHL && op <= OPERATOR_BIT_XOR && tinct_type_is_float(type))
        fail_with(ev, ERROR_TYPE, "'%s' takes integers, not %s and %s", operator_spelling(op),
                  tinct_type_name(number_type(ev, a)), tinct_type_name(number_type(ev, b)));
    switch (op) {
    case OPERATOR_ADD: return operate(ev, TINCT_OP_ADD, type, a, b);
    case OPERATOR_SUB: return operate(ev, TINCT_OP_SUB, type, a, b);
    case OPERATOR_MUL: return operate(ev, TINCT_OP_MUL, type, a, b);
    case OPERATOR_DIV:
        type = promote(fractional(ev, left), fractional(ev, number_type(ev, b)));
        return operate(ev, TINCT_OP_DIV, type, a, b);
    case OPERATOR_FLOORDIV:
    case OPERATOR_MOD: return divide_floor(ev, op, type, a, b);
    case OPERATOR_POW: return power(ev, a, b);
    case OPERATOR_SHL: return operate(ev, TINCT_OP_SHL, left, a, b);
    case OPERATOR_SHR: return operate(ev, TINCT_OP_SHR, left, a, b);
    case OPERATOR_BIT_AND: return operate(ev, TINCT_OP_AND, common, a, b);
    case OPERATOR_BIT_OR: return operate(ev, TINCT_OP_OR, common, a, b);
    case OPERATOR_BIT_XOR: return operate(ev, TINCT_OP_XOR, common, a, b);
    case OPERATOR_EQ: return operate(ev, TINCT_OP_EQ, common, a, b);
    case OPERATOR_NE: return operate(ev, TINCT_OP_NE, common, a, b);
    case OPERATOR_LT: return operate(ev, TINCT_OP_LT, type, a, b);
    case OPERATOR_LE: return operate(ev, TINCT_OP_LE, type, a, b);
    case OPERATOR_GT: return operate(ev, TINCT_OP_LT, type, b, a);
    case OPERATOR_GE: return operate(ev, TINCT_OP_LE, type, b, a);
    default: return logical(ev, op, common, a, b);
    }
}

value number_unary(evaluator *ev, operator_kind op, value a)
{
    tinct_type type = number_type(ev, a);
    if (op == OPERATOR_INVERT && tinct_type_is_float(type))
        fail_with(ev, ERROR_TYPE, "'~' takes an integer, not %s", describe_value(ev, a));
    if (op == OPERATOR_POS)
        return a;
    if (is_literal(a)) {
        if (op == OPERATOR_NOT)
            return make_bool(real_of(a) == 0);
        if (a.kind == VALUE_FLOAT)
            return make_float(-a.real);
        return checked_integer(ev, op == OPERATOR_NEG ? -integer_of(a) : ~integer_of(a));
    }
    type = op == OPERATOR_NOT ? TINCT_U1 : op == OPERATOR_NEG ? countable(ev, type) : type;
    a = cast_number(ev, a, type);
    return EMIT(ev, op == OPERATOR_NEG ? TINCT_OP_NEG : TINCT_OP_NOT, type, a);
}

value number_select(evaluator *ev, value condition, value a, value b)
{
    tinct_type type = common_type(ev, a, b);
    if (is_literal(condition) && is_literal(a) && is_literal(b)) {
        value chosen = real_of(condition) != 0 ? a : b;
        return tinct_type_is_float(type) ? make_float(real_of(chosen)) : chosen;
    }
    condition = cast_number(ev, condition, TINCT_U1);
    a = cast_number(ev, a, type);
    b = cast_number(ev, b, type);
    return EMIT(ev, TINCT_OP_SELECT, type, condition, a, b);
}

static value literal_function(evaluator *ev, tinct_op op, tinct_type type, value a, value b)
{
    if (op == TINCT_OP_ABS && is_integer(a))
        return checked_integer(ev, integer_of(a) < 0 ? -integer_of(a) : integer_of(a));
    if ((op == TINCT_OP_MIN || op == TINCT_OP_MAX) && is_integer(a) && is_integer(b))
        return (integer_of(a) < integer_of(b)) == (op == TINCT_OP_MIN) ? a : b;
    if (op == TINCT_OP_ROUND && fabs(a.real - trunc(a.real)) == 0.5) /* to even, as Python does */
        return make_float(2 * round(a.real / 2));
    type = tinct_type_is_float(type) ? TINCT_F64 : type;
    uint64_t bits[] = {literal_bits(a, type), b.kind ? literal_bits(b, type) : 0};
    return literal_from_bits(type, tinct_ir_evaluate(op, type, type, bits));
}

value number_function(evaluator *ev, tinct_op op, value a, value b)
{
    tinct_type type = b.kind ? common_type(ev, a, b) : number_type(ev, a);
    if (op >= TINCT_OP_FLOOR && op <= TINCT_OP_ROUND && !tinct_type_is_float(type))
        return a;
    type = tinct_ops[op].types == TINCT_TYPES_FLOAT ? fractional(ev, type) : countable(ev, type);
    if (!(tinct_ops[op].types >> type & 1))
        fail_with(ev, ERROR_TYPE, "%s takes an integer, not %s", tinct_ops[op].name,
                  describe_value(ev, a));
    if (is_literal(a) && (!b.kind || is_literal(b)))
        return literal_function(ev, op, type, a, b);
    if (b.kind)
        return operate(ev, op, type, a, b);
    a = cast_number(ev, a, type);
    return EMIT(ev, op, type, a);
}
