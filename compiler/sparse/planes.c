/*
 * Integer arithmetic on all the cells of a word at once. A number is held as planes: plane k is a
 * word with bit k of every cell's number. An addition is then a chain of full adders, and so on.
 */
#include "compiler/sparse/sparse.h"

static bool is_all(evaluator *ev, value plane, bool set)
{
    const tinct_inst *inst = inst_at(ev, plane.ref);
    return inst->op == TINCT_OP_CONST && !inst->bits == !set;
}

/* Most planes are constant, so this leaves out the gates that such an input decides. */
static value gate(evaluator *ev, tinct_op op, value a, value b)
{
    if (is_all(ev, a, op == TINCT_OP_AND))
        return b;
    if (is_all(ev, b, op == TINCT_OP_AND))
        return a;
    if (op == TINCT_OP_XOR)
        return is_all(ev, a, true) && is_all(ev, b, true) ? emit_bits(ev, a.type, 0)
                                                          : EMIT(ev, op, a.type, a, b);
    return is_all(ev, a, op == TINCT_OP_OR)   ? a
           : is_all(ev, b, op == TINCT_OP_OR) ? b
                                              : EMIT(ev, op, a.type, a, b);
}

static value invert(evaluator *ev, value plane)
{
    return gate(ev, TINCT_OP_XOR, plane, emit_integer(ev, plane.type, -1));
}

static value blend(evaluator *ev, value mask, value yes, value no)
{
    return gate(ev, TINCT_OP_OR, gate(ev, TINCT_OP_AND, mask, yes),
                gate(ev, TINCT_OP_AND, invert(ev, mask), no));
}

static uint32_t width_of(tinct_type type)
{
    return type == TINCT_U1 ? 1 : 8 * tinct_type_size(type);
}

static planes new_planes(evaluator *ev, tinct_type type)
{
    return (planes){type, TINCT_NEW(ev->arena, value, width_of(type))};
}

planes constant_planes(evaluator *ev, tinct_type word, tinct_type type, uint64_t bits)
{
    value sides[] = {emit_bits(ev, word, 0), emit_integer(ev, word, -1)};
    planes number = new_planes(ev, type);
    for (uint32_t k = 0; k < width_of(type); k++)
        number.of[k] = sides[bits >> k & 1];
    return number;
}

planes planes_of_bit(evaluator *ev, value plane, tinct_type type, bool is_signed)
{
    planes number = constant_planes(ev, plane.type, type, 0);
    for (uint32_t k = 0; k < (is_signed ? width_of(type) : 1); k++)
        number.of[k] = plane;
    return number;
}

static planes truth(evaluator *ev, value plane)
{
    return planes_of_bit(ev, plane, TINCT_U1, false);
}

static value is_nonzero(evaluator *ev, planes a)
{
    value any = a.of[0];
    for (uint32_t k = 1; k < width_of(a.type); k++)
        any = gate(ev, TINCT_OP_OR, any, a.of[k]);
    return any;
}

static planes convert(evaluator *ev, planes a, tinct_type type)
{
    if (type == TINCT_U1)
        return truth(ev, is_nonzero(ev, a));
    uint32_t had = width_of(a.type);
    planes number = constant_planes(ev, a.of->type, type, 0);
    for (uint32_t k = 0; k < width_of(type); k++)
        if (k < had || tinct_type_is_signed(a.type))
            number.of[k] = a.of[k < had ? k : had - 1];
    return number;
}

static planes bitwise(evaluator *ev, tinct_op op, planes a, planes b)
{
    planes number = new_planes(ev, a.type);
    for (uint32_t k = 0; k < width_of(a.type); k++)
        number.of[k] = gate(ev, op, a.of[k], b.of[k]);
    return number;
}

static planes complement(evaluator *ev, planes a)
{
    return bitwise(ev, TINCT_OP_XOR, a, constant_planes(ev, a.of->type, a.type, UINT64_MAX));
}

static planes add(evaluator *ev, planes a, planes b, bool plus_one)
{
    planes sum = bitwise(ev, TINCT_OP_XOR, a, b);
    value carry = emit_integer(ev, a.of->type, -plus_one);
    for (uint32_t k = 0; k < width_of(a.type); k++) {
        value passed = gate(ev, TINCT_OP_AND, sum.of[k], carry);
        sum.of[k] = gate(ev, TINCT_OP_XOR, sum.of[k], carry);
        carry = gate(ev, TINCT_OP_OR, gate(ev, TINCT_OP_AND, a.of[k], b.of[k]), passed);
    }
    return sum;
}

/* The highest bit in which they differ decides. */
static value is_less(evaluator *ev, planes a, planes b)
{
    value less = emit_bits(ev, a.of->type, 0);
    for (uint32_t k = 0; k < width_of(a.type); k++) {
        bool is_sign = k + 1 == width_of(a.type) && tinct_type_is_signed(a.type);
        less = blend(ev, gate(ev, TINCT_OP_XOR, a.of[k], b.of[k]), (is_sign ? a : b).of[k], less);
    }
    return less;
}

planes choose_planes(evaluator *ev, value mask, planes yes, planes no)
{
    planes number = new_planes(ev, yes.type);
    for (uint32_t k = 0; k < width_of(yes.type); k++)
        number.of[k] = blend(ev, mask, yes.of[k], no.of[k]);
    return number;
}

planes compute_planes(evaluator *ev, tinct_op op, tinct_type type, const planes *args)
{
    planes a = args[0], b = args[1];
    if (tinct_type_is_float(type))
        return (planes){0};
    switch (op) {
    case TINCT_OP_CAST: return convert(ev, a, type);
    case TINCT_OP_NOT: return complement(ev, a);
    case TINCT_OP_AND:
    case TINCT_OP_OR:
    case TINCT_OP_XOR: return bitwise(ev, op, a, b);
    case TINCT_OP_NEG:
        return add(ev, constant_planes(ev, a.of->type, type, 0), complement(ev, a), true);
    case TINCT_OP_ADD: return add(ev, a, b, false);
    case TINCT_OP_SUB: return add(ev, a, complement(ev, b), true);
    case TINCT_OP_NE: return truth(ev, is_nonzero(ev, bitwise(ev, TINCT_OP_XOR, a, b)));
    case TINCT_OP_EQ: return complement(ev, compute_planes(ev, TINCT_OP_NE, type, args));
    case TINCT_OP_LT: return truth(ev, is_less(ev, a, b));
    case TINCT_OP_LE: return truth(ev, invert(ev, is_less(ev, b, a)));
    case TINCT_OP_MIN: return choose_planes(ev, is_less(ev, a, b), a, b);
    case TINCT_OP_MAX: return choose_planes(ev, is_less(ev, a, b), b, a);
    case TINCT_OP_SELECT: return choose_planes(ev, *a.of, b, args[2]);
    default: return (planes){0};
    }
}
