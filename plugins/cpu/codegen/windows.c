/*
 * Scatter into a small part of a large buffer, such as one step of `grid[t, i, j]`. If each offset
 * is a sum of values that are fixed before the loop and of others that are bounded, the threads
 * need copy only a window of the buffer.
 */
#include "codegen.h"

enum { MAX_TERMS = 4, MAX_DEPTH = 24 };

static const wide FAR = (wide)1 << 56; /* beyond any buffer, and far from overflow */

/* The offsets of one update: some values times their factors, plus something in `rest`. */
struct reach {
    uint32_t copy, count;
    tinct_ref values[MAX_TERMS];
    int64_t factors[MAX_TERMS];
    range rest;
};

/* What a check has said of an index, up to the end of its region. */
typedef struct checked {
    wide below;
    tinct_ref until;
} checked;

typedef struct surveyor {
    const facts *known;
    const tinct_inst *body;
    checked *checks;
    tinct_ref at;
} surveyor;

static void note_check(surveyor *s, tinct_ref condition, tinct_ref until, int depth)
{
    const tinct_inst *inst = &s->body[condition];
    if (inst->op == TINCT_OP_INSIDE && s->checks[inst->args[0]].until <= s->at)
        s->checks[inst->args[0]] = (checked){s->known->of[inst->args[1]].range.high, until};
    for (int k = 0; inst->op == TINCT_OP_AND && depth && k < 2; k++)
        note_check(s, inst->args[k], until, k ? 1 : depth - 1);
}

static range range_here(const surveyor *s, tinct_ref value)
{
    const tinct_inst *inst = &s->body[value];
    if (inst->op == TINCT_OP_CAST && s->body[inst->args[0]].type == TINCT_I32)
        value = inst->args[0];
    range bounds = s->known->of[value].range;
    checked check = s->checks[value];
    if (check.until > s->at)
        bounds = (range){bounds.low > 0 ? bounds.low : 0,
                         bounds.high < check.below ? bounds.high : check.below - 1};
    return bounds;
}

static bool add_terms(const surveyor *s, reach *to, tinct_ref value, wide factor, int depth)
{
    const tinct_inst *inst = &s->body[value];
    const fact *own = &s->known->of[value];
    if (factor < 0 || factor > FAR || !depth)
        return false;
    if (own->level == LEVEL_TASK && !is_constant(own)) {
        if (to->count == MAX_TERMS)
            return false;
        to->values[to->count] = value;
        to->factors[to->count++] = (int64_t)factor;
        return true;
    }
    if (inst->op == TINCT_OP_ADD && !is_constant(own))
        return add_terms(s, to, inst->args[0], factor, depth - 1) &&
               add_terms(s, to, inst->args[1], factor, depth / 2);
    if (inst->op == TINCT_OP_MUL && is_constant(&s->known->of[inst->args[1]]))
        return add_terms(s, to, inst->args[0], factor * s->known->of[inst->args[1]].range.low,
                         depth - 1);
    range bounds = range_here(s, value);
    to->rest.low += factor * bounds.low;
    to->rest.high += factor * bounds.high;
    return to->rest.low > -FAR && to->rest.high < FAR;
}

/* The reach of each update that has a copy. NULL for one whose window would be no gain. */
static reach **find_reaches(tinct_arena *arena, const tinct_ir *ir, const facts *known,
                            const updates *plan)
{
    uint32_t count = known->function->body.count, depth = 0;
    reach **all = TINCT_NEW(arena, reach *, count);
    tinct_ref ends[TINCT_IR_MAX_NESTING + 1] = {count};
    surveyor s = {known, known->function->body.items, TINCT_NEW(arena, checked, count), 0};
    for (; s.at < count; s.at++) {
        const tinct_inst *inst = &s.body[s.at];
        depth -= tinct_ops[inst->op].effect == TINCT_EFFECT_CLOSES;
        if (tinct_ops[inst->op].effect == TINCT_EFFECT_OPENS || inst->op == TINCT_OP_ELSE)
            ends[++depth] = inst->end;
        if (inst->op == TINCT_OP_CHECK)
            note_check(&s, inst->args[0], ends[depth], TINCT_IR_MAX_AXES);
        if (plan->of[s.at].copy == NO_COPY)
            continue;
        uint64_t limit = ir->params.items[plan->copies.items[plan->of[s.at].copy].param].limit;
        reach found = {0};
        if (limit > SMALL_BUFFER && add_terms(&s, &found, inst->args[1], 1, MAX_DEPTH) &&
            found.rest.high - found.rest.low <= limit / (found.count ? 2 : MAX_COPIES))
            all[s.at] = tinct_clone(arena, &found, 1, sizeof found);
    }
    return all;
}

static bool all_have_reach(const facts *known, const updates *plan, reach *const *reaches,
                           uint32_t tag)
{
    for (tinct_ref at = 0; at < known->function->body.count; at++)
        if (plan->of[at].copy != NO_COPY && known->function->body.items[at].tag == tag &&
            !reaches[at])
            return false;
    return true;
}

windows plan_windows(tinct_arena *arena, const tinct_ir *ir, const facts *known, updates *plan)
{
    windows found = {0};
    const tinct_inst *body = known->function->body.items;
    uint32_t count = known->function->body.count, wholes = plan->copies.count;
    reach **reaches = wholes ? find_reaches(arena, ir, known, plan) : NULL;
    for (tinct_ref first = 0; wholes && first < count; first++) {
        if (!reaches[first] || plan->of[first].copy >= wholes || plan->copies.count == MAX_COPIES ||
            !all_have_reach(known, plan, reaches, body[first].tag))
            continue;
        private_copy whole = plan->copies.items[plan->of[first].copy];
        for (tinct_ref at = first; at < count; at++)
            if (reaches[at] && body[at].tag == body[first].tag) {
                plan->of[at].copy = reaches[at]->copy = plan->copies.count;
                TINCT_PUSH(arena, found.reaches, reaches[at]);
            }
        TINCT_PUSH(arena, plan->copies, whole);
    }
    for (tinct_ref at = 0; at < count; at++)
        if (plan->of[at].copy < wholes)
            found.wholes |= 1U << plan->of[at].copy;
    return found;
}

void store_windows(lowering *l, const windows *found, LLVMValueRef spans)
{
    LLVMValueRef ends[MAX_COPIES][2] = {0};
    for (uint32_t k = 0; k < found->reaches.count; k++) {
        const reach *each = found->reaches.items[k];
        LLVMValueRef base = integer(l->i64, 0);
        for (uint32_t term = 0; term < each->count; term++)
            base = LLVMBuildAdd(l->b, base,
                                LLVMBuildMul(l->b, scalar_of(l, each->values[term]),
                                             integer(l->i64, each->factors[term]), ""),
                                "");
        for (int high = 0; high < 2; high++) {
            wide rest = high ? each->rest.high + (wide)sizeof(uint64_t) : each->rest.low;
            LLVMValueRef end = LLVMBuildAdd(l->b, base, integer(l->i64, (int64_t)rest), "");
            LLVMValueRef *hull = &ends[each->copy][high];
            *hull =
                *hull ? combine(l, high ? TINCT_OP_MAX : TINCT_OP_MIN, TINCT_I64, *hull, end) : end;
        }
    }
    for (int64_t k = 0; k < 2 * (int64_t)MAX_COPIES; k++)
        if (ends[k / 2][k % 2])
            LLVMBuildStore(l->b, ends[k / 2][k % 2],
                           pointer_add(l, spans, integer(l->i64, k * (int64_t)sizeof(int64_t))));
}
