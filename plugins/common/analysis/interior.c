/*
 * The interior of a row. A test on the loop's indices is taken to come out as it would in the
 * middle of the box, and a constraint records where that is true. A poor guess only costs speed: it
 * leaves more of the row to the general code.
 */
#include "analysis.h"

#include <math.h>

/* What a size that is known only at run time is taken to be. */
static const double TYPICAL_SIZE = 1000;

enum { MAX_CONSTRAINTS = 96 };

static double typical_value(const analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    const fact *f = &a->of[at];
    if (is_constant(f))
        return (double)f->range.low;
    if (f->same != TINCT_NO_REF)
        return a->typical[f->same];
    if (inst->op == TINCT_OP_INDEX) {
        const tinct_ref *bounds = a->known->loop->args + 2 * (size_t)inst->index;
        return floor((a->typical[bounds[0]] + a->typical[bounds[1]]) / 2);
    }
    double x = inst->arg_count ? a->typical[inst->args[0]] : 0;
    double y = inst->arg_count > 1 ? a->typical[inst->args[1]] : 0;
    switch (inst->op) {
    case TINCT_OP_FOR: return floor((x + y) / 2);
    case TINCT_OP_NEG: return -x;
    case TINCT_OP_ABS: return fabs(x);
    case TINCT_OP_ADD: return x + y;
    case TINCT_OP_SUB: return x - y;
    case TINCT_OP_MUL: return x * y;
    case TINCT_OP_DIV: return y > 0 ? floor(x / y) : 0;
    case TINCT_OP_MOD: return y > 0 ? x - y * floor(x / y) : 0;
    case TINCT_OP_MIN: return fmin(x, y);
    case TINCT_OP_MAX: return fmax(x, y);
    case TINCT_OP_SHL: return x * exp2(y);
    case TINCT_OP_SHR: return floor(x * exp2(-y));
    case TINCT_OP_AND: return fmin(x, y);
    case TINCT_OP_CAST: return x;
    case TINCT_OP_SELECT: return y;
    default: return TYPICAL_SIZE;
    }
}

static void add(analysis *a, tinct_ref small, int64_t gap, int64_t times, tinct_ref large)
{
    TINCT_PUSH(a->arena, a->known->constraints, (constraint){small, large, gap, times});
}

int64_t slope_of(const facts *known, const constraint *c)
{
    int64_t large = c->large == TINCT_NO_REF ? 0 : known->of[c->large].stride;
    int64_t small = c->small == TINCT_NO_REF ? 0 : known->of[c->small].stride;
    return c->times * large - small;
}

void pin(analysis *a, tinct_ref value)
{
    if (value == TINCT_NO_REF || a->pinned[value])
        return;
    if (a->of[value].level != LEVEL_SPAN &&
        (a->of[value].shape == SHAPE_UNIFORM || is_steady(a->everywhere, value)))
        return;
    a->pinned[value] = true;
    range all = type_range(a->body[value].type);
    if (all.low > INT64_MIN)
        add(a, TINCT_NO_REF, (int64_t)all.low, 1, value);
    if (all.high < INT64_MAX)
        add(a, value, (int64_t)-all.high, 1, TINCT_NO_REF);
}

static void require(analysis *a, tinct_ref small, int64_t gap, int64_t times, tinct_ref large)
{
    pin(a, small);
    pin(a, large);
    add(a, small, gap, times, large);
}

static void settle(fact *f, bool outcome)
{
    *f = (fact){
        .range = {outcome, outcome}, .level = f->level, .same = TINCT_NO_REF, .depth = f->depth};
}

static void follow(analysis *a, fact *f, tinct_ref operand)
{
    f->shape = a->of[operand].shape;
    f->stride = a->of[operand].stride;
    f->likely = false;
    if (f->shape == SHAPE_UNIFORM)
        f->range = a->of[operand].range;
}

/* Comparisons, `min` and `max`: one operand stays below the other. */
static void assume_order(analysis *a, tinct_ref at, tinct_ref x, tinct_ref y)
{
    tinct_op op = a->body[at].op;
    fact *f = &a->of[at];
    if (a->of[x].stride == a->of[y].stride)
        return;
    bool rising = a->typical[x] < a->typical[y];
    tinct_ref small = rising ? x : y;
    tinct_ref large = rising ? y : x;
    if (op == TINCT_OP_MIN || op == TINCT_OP_MAX) {
        require(a, small, 0, 1, large);
        f->same = op == TINCT_OP_MIN ? small : large;
        follow(a, f, f->same);
        return;
    }
    bool may_be_equal = op == (rising ? TINCT_OP_LE : TINCT_OP_LT);
    require(a, small, !may_be_equal, 1, large);
    settle(f, op == TINCT_OP_NE || (op != TINCT_OP_EQ && rising));
}

/* Requires `value` to lie in the period of that number, counting from 0. */
static void require_period(analysis *a, tinct_ref value, int64_t number, tinct_ref period)
{
    if (number)
        require(a, period, 0, 1, value);
    else if (a->of[value].range.low < 0)
        require(a, TINCT_NO_REF, 0, 1, value);
    require(a, value, 1, number + 1, period);
}

static void assume_no_wrap(analysis *a, tinct_ref at, tinct_ref x, tinct_ref period)
{
    fact *f = &a->of[at];
    double number = floor(a->typical[x] / fmax(a->typical[period], 1));
    if (!f->likely || a->of[x].shape != SHAPE_LINEAR || (number != 0 && number != 1))
        return;
    require_period(a, x, (int64_t)number, period);
    f->one_period = number == 1;
    f->same = f->one_period ? TINCT_NO_REF : x;
    follow(a, f, x);
}

static void assume_low_bits(analysis *a, tinct_ref at, tinct_ref x, tinct_ref mask)
{
    fact *f = &a->of[at];
    wide ones = a->of[mask].range.low;
    if (!f->likely || !is_constant(&a->of[mask]) || (ones & (ones + 1)) ||
        a->typical[x] > (double)ones)
        return;
    require(a, TINCT_NO_REF, 0, 1, x);
    require(a, x, 0, 1, mask);
    f->same = x;
    follow(a, f, x);
}

static void assume(analysis *a, tinct_ref at, tinct_ref x, tinct_ref y)
{
    switch (a->body[at].op) {
    case TINCT_OP_EQ:
    case TINCT_OP_NE:
    case TINCT_OP_LT:
    case TINCT_OP_LE:
    case TINCT_OP_MIN:
    case TINCT_OP_MAX: assume_order(a, at, x, y); break;
    case TINCT_OP_MOD: assume_no_wrap(a, at, x, y); break;
    case TINCT_OP_AND: assume_low_bits(a, at, x, y); break;
    case TINCT_OP_INSIDE:
        require_period(a, x, 0, y);
        settle(&a->of[at], true);
        break;
    default: break;
    }
}

static bool is_row_index(const analysis *a, tinct_ref value)
{
    return tinct_type_is_integer(a->body[value].type) && a->of[value].shape != SHAPE_VARYING &&
           a->of[value].level != LEVEL_BODY;
}

void assume_interior(analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    fact *f = &a->of[at];
    bool is_open = a->in_parallel && tinct_ops[inst->op].effect == TINCT_EFFECT_PURE &&
                   !is_constant(f) && f->same == TINCT_NO_REF;
    if (is_open && inst->arg_count && is_row_index(a, inst->args[0])) {
        if (tinct_type_is_integer(inst->type) && is_widening(a, inst)) {
            pin(a, inst->args[0]);
            f->shape = a->of[inst->args[0]].shape;
            f->likely = false;
        } else if (inst->arg_count == 2 && is_row_index(a, inst->args[1]) &&
                   a->known->constraints.count < MAX_CONSTRAINTS) {
            assume(a, at, inst->args[0], inst->args[1]);
        }
    }
    if (f->same != TINCT_NO_REF && f->level == LEVEL_BODY && a->of[f->same].level == LEVEL_SPAN) {
        f->level = LEVEL_SPAN;
        a->span_depths[at] = a->span_depths[f->same];
    }
    a->typical[at] = typical_value(a, at);
}
