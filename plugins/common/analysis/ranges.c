/* Interval arithmetic on integers, which decides bounds checks and shows that indices do not wrap.
 */
#include "analysis.h"

static const range EITHER = {0, 1};

range type_range(tinct_type type)
{
    if (type == TINCT_U1 || type == TINCT_VOID)
        return EITHER;
    wide count = (wide)1 << 8 * tinct_type_size(type);
    return tinct_type_is_signed(type) ? (range){-count / 2, count / 2 - 1} : (range){0, count - 1};
}

static wide least(wide x, wide y)
{
    return x < y ? x : y;
}

static wide most(wide x, wide y)
{
    return x > y ? x : y;
}

static range exactly(wide value)
{
    return (range){value, value};
}

static range truth(bool always, bool never)
{
    return always || never ? exactly(always) : EITHER;
}

static range product(range x, range y, range otherwise)
{
    if (most(x.high, y.high) > INT64_MAX)
        return otherwise;
    wide a = x.low * y.low;
    wide b = x.low * y.high;
    wide c = x.high * y.low;
    wide d = x.high * y.high;
    return (range){least(least(a, b), least(c, d)), most(most(a, b), most(c, d))};
}

static wide floor_divide(wide x, wide positive)
{
    return x / positive - (x % positive < 0);
}

static range quotient(range x, range positive)
{
    return (range){floor_divide(x.low, x.low < 0 ? positive.low : positive.high),
                   floor_divide(x.high, x.high < 0 ? positive.high : positive.low)};
}

/* All that has no bit above the highest of x or y. */
static range up_to_top_bit(range x, range y)
{
    wide ones = 0;
    while (ones < most(x.high, y.high))
        ones = 2 * ones + 1;
    return (range){0, ones};
}

static range shifted(const tinct_inst *inst, range x, range count, range all)
{
    if (count.low != count.high || count.low < 0 ||
        count.low >= 8 * (wide)tinct_type_size(inst->type))
        return all;
    range factor = exactly((wide)1 << count.low);
    return inst->op == TINCT_OP_SHL ? product(x, factor, all) : quotient(x, factor);
}

static range conjunction(range x, range y, range all)
{
    if (x.low < 0 && y.low < 0)
        return all;
    return (range){0, least(x.low < 0 ? all.high : x.high, y.low < 0 ? all.high : y.high)};
}

/* The result before it wraps to the type. */
static range arithmetic(const tinct_inst *inst, range x, range y)
{
    range all = type_range(inst->type);
    switch (inst->op) {
    case TINCT_OP_NEG: return (range){-x.high, -x.low};
    case TINCT_OP_ABS: return (range){0, most(x.high, -x.low)};
    case TINCT_OP_ADD: return (range){x.low + y.low, x.high + y.high};
    case TINCT_OP_SUB: return (range){x.low - y.high, x.high - y.low};
    case TINCT_OP_MUL: return product(x, y, all);
    case TINCT_OP_DIV: return y.low > 0 ? quotient(x, y) : all;
    case TINCT_OP_MOD: return y.low >= 0 ? (range){0, most(y.high - 1, 0)} : all;
    case TINCT_OP_MIN: return (range){least(x.low, y.low), least(x.high, y.high)};
    case TINCT_OP_MAX: return (range){most(x.low, y.low), most(x.high, y.high)};
    case TINCT_OP_AND: return conjunction(x, y, all);
    case TINCT_OP_OR:
    case TINCT_OP_XOR: return x.low >= 0 && y.low >= 0 ? up_to_top_bit(x, y) : all;
    case TINCT_OP_SHL:
    case TINCT_OP_SHR: return shifted(inst, x, y, all);
    case TINCT_OP_CAST: return x;
    default: return all;
    }
}

static range logic(tinct_op op, range x, range y)
{
    bool apart = x.high < y.low || y.high < x.low;
    bool equal = x.low == y.high && x.high == y.low;
    switch (op) {
    case TINCT_OP_NOT: return (range){!x.high, !x.low};
    case TINCT_OP_AND: return (range){x.low & y.low, x.high & y.high};
    case TINCT_OP_OR: return (range){x.low | y.low, x.high | y.high};
    case TINCT_OP_EQ: return truth(equal, apart);
    case TINCT_OP_XOR:
    case TINCT_OP_NE: return truth(apart, equal);
    case TINCT_OP_LT: return truth(x.high < y.low, x.low >= y.high);
    case TINCT_OP_LE: return truth(x.high <= y.low, x.low > y.high);
    case TINCT_OP_INSIDE: return truth(x.low >= 0 && x.high < y.low, x.high < 0 || x.low >= y.high);
    case TINCT_OP_CAST: return truth(x.low > 0 || x.high < 0, x.low == 0 && x.high == 0);
    default: return EITHER;
    }
}

static bool is_counter(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_FOR || inst->op == TINCT_OP_INDEX;
}

/* The two values between which a counter runs. */
static const tinct_ref *counter_bounds(const analysis *a, const tinct_inst *inst)
{
    return inst->op == TINCT_OP_FOR ? inst->args : a->known->loop->args + 2 * (size_t)inst->index;
}

/* The test of a counter against its own loop's end, which need not be a constant. */
static bool is_own_bound(const analysis *a, const tinct_inst *inst)
{
    if (inst->op != TINCT_OP_INSIDE || !is_counter(&a->body[inst->args[0]]))
        return false;
    const tinct_ref *bounds = counter_bounds(a, &a->body[inst->args[0]]);
    return bounds[1] == inst->args[1] && a->of[bounds[0]].range.low >= 0;
}

static range range_of(const analysis *a, const tinct_inst *inst)
{
    if (is_counter(inst)) {
        const tinct_ref *bounds = counter_bounds(a, inst);
        wide low = a->of[bounds[0]].range.low;
        return (range){low, most(low, a->of[bounds[1]].range.high - 1)};
    }
    if (inst->op == TINCT_OP_CONST)
        return exactly(inst->type == TINCT_U64 ? (wide)inst->bits
                                               : tinct_bits_to_integer(inst->type, inst->bits));
    if (tinct_ops[inst->op].effect != TINCT_EFFECT_PURE || !inst->arg_count)
        return type_range(inst->type);
    tinct_ref last = inst->args[inst->arg_count - 1];
    if (tinct_type_is_float(a->body[last].type))
        return type_range(inst->type);
    range x = a->of[inst->args[inst->op == TINCT_OP_SELECT]].range;
    range y = a->of[last].range;
    if (inst->op == TINCT_OP_SELECT)
        return (range){least(x.low, y.low), most(x.high, y.high)};
    if (is_own_bound(a, inst))
        return exactly(true);
    return inst->type == TINCT_U1 ? logic(inst->op, x, y) : arithmetic(inst, x, y);
}

/* The operand that an op is known to return. */
static tinct_ref passed_operand(const analysis *a, const tinct_inst *inst)
{
    if (inst->arg_count < 2 || tinct_ops[inst->op].effect != TINCT_EFFECT_PURE)
        return TINCT_NO_REF;
    range x = a->of[inst->args[0]].range;
    range y = a->of[inst->args[1]].range;
    if (inst->op == TINCT_OP_SELECT)
        return x.low == x.high ? inst->args[x.low ? 1 : 2] : TINCT_NO_REF;
    if (tinct_type_is_float(inst->type))
        return TINCT_NO_REF;
    bool is_logic = inst->type == TINCT_U1;
    bool takes_least = inst->op == TINCT_OP_MIN || (is_logic && inst->op == TINCT_OP_AND);
    bool takes_most = inst->op == TINCT_OP_MAX || (is_logic && inst->op == TINCT_OP_OR);
    if ((takes_least || takes_most) && (x.high <= y.low || y.high <= x.low))
        return inst->args[(x.high <= y.low) == takes_most];
    return inst->op == TINCT_OP_MOD && x.low >= 0 && x.high < y.low ? inst->args[0] : TINCT_NO_REF;
}

void find_range(analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    range all = type_range(inst->type);
    range found = tinct_type_is_float(inst->type) ? all : range_of(a, inst);
    tinct_ref same = passed_operand(a, inst);
    if (same != TINCT_NO_REF)
        found = a->of[same].range;
    a->of[at].same = same;
    a->of[at].exact = found.low >= all.low && found.high <= all.high;
    a->of[at].range = a->of[at].exact ? found : all;
}

static range overlap(range x, range y)
{
    range both = {most(x.low, y.low), least(x.high, y.high)};
    return both.low <= both.high ? both : x;
}

range checked_range(const analysis *a, tinct_ref at, tinct_ref value, uint32_t depth)
{
    const tinct_inst *inst = &a->body[value];
    range found = a->of[value].range;
    if (at < a->checked_until[value])
        return overlap(found, (range){0, a->of[a->checked_below[value]].range.high - 1});
    bool is_sum = inst->op == TINCT_OP_ADD || inst->op == TINCT_OP_MUL;
    if (!depth || !(is_sum || (inst->op == TINCT_OP_CAST &&
                               tinct_type_is_integer(a->body[inst->args[0]].type))))
        return found;
    range x = checked_range(a, at, inst->args[0], depth - 1);
    range made = arithmetic(inst, x, is_sum ? checked_range(a, at, inst->args[1], depth / 2) : x);
    range all = type_range(inst->type);
    return made.low >= all.low && made.high <= all.high ? overlap(found, made) : found;
}

wide most_trips(const facts *known, const tinct_inst *loop)
{
    return most(known->of[loop->args[1]].range.high - known->of[loop->args[0]].range.low, 0);
}

wide most_extent(const facts *known, uint32_t axis)
{
    const tinct_ref *bounds = known->loop->args + 2 * (size_t)axis;
    return most(known->of[bounds[1]].range.high - known->of[bounds[0]].range.low, 1);
}
