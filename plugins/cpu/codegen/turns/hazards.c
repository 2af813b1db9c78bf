/*
 * Whether the rounds of an outlined loop may run side by side. Offsets are compared modulo 2^32, at
 * which indices that wrap still keep their distances: cells that are far apart there are so in
 * full.
 */
#include "turns.h"

#include <stdlib.h>

enum { MAX_STRIDE = 1 << 12 };

/* An access whose offset is the counter times `stride`, plus what the loop does not change. */
typedef struct walk {
    const tinct_inst *inst;
    offset_sum offset;
    int32_t stride, size;
} walk;

static bool find_walk(const facts *known, const tinct_inst *access, walk *found)
{
    const tinct_inst *body = known->function->body.items;
    *found = (walk){access, sum_of(known, access->args[1]),
                    .size = (int32_t)tinct_type_size(access_type(body, access))};
    for (uint32_t k = 0; k < found->offset.count; k++) {
        sum_term term = found->offset.terms[k];
        if (body[term.value].op == TINCT_OP_INDEX)
            found->stride = (int32_t)term.factor;
        else if (known->of[term.value].level != LEVEL_TASK)
            return false;
    }
    return found->stride >= -MAX_STRIDE && found->stride <= MAX_STRIDE;
}

static bool is_private(const facts *known, const tinct_inst *access)
{
    return known->function->body.items[access->args[0]].op == TINCT_OP_LOCAL;
}

static bool changes_memory(const facts *known, const tinct_inst *inst)
{
    return tinct_op_is_access(inst->op) && inst->op != TINCT_OP_LOAD && !is_private(known, inst);
}

/* The earliest point in the text that may run after it: the start of the outermost `for` around. */
static const tinct_inst *earliest_after(const facts *known, const tinct_inst *inst)
{
    const tinct_inst *body = known->function->body.items;
    for (const tinct_inst *before = known->loop; before < inst; before++)
        if (before->op == TINCT_OP_FOR && body + before->end > inst)
            return before;
    return inst;
}

static bool is_same_memory(const facts *known, const tinct_inst *x, const tinct_inst *y)
{
    const tinct_inst *first = &known->function->body.items[x->args[0]];
    const tinct_inst *second = &known->function->body.items[y->args[0]];
    return first->op == second->op && first->index == second->index;
}

/* For two walks with the same terms. Components of an element never meet. */
static bool stays_clear(const hazard *h, const walk *store, const walk *other)
{
    int64_t distance = (int32_t)(other->offset.constant - store->offset.constant);
    int64_t period = abs(h->stride);
    int64_t phase = (distance % period + period) % period;
    int64_t lead = h->stride > 0 ? distance : -distance;
    return (phase >= store->size && phase + other->size <= period) || !lead || lead <= -h->behind ||
           lead >= h->ahead;
}

static bool add_hazard(const facts *known, const walk *store, const tinct_inst *access,
                       hazards *found)
{
    walk other;
    if (!is_same_memory(known, store->inst, access) || !find_walk(known, access, &other) ||
        other.size != store->size || (other.stride != store->stride && other.stride))
        return false;
    int32_t span = abs(store->stride) * (int32_t)known->lanes;
    bool reads_first = access->op == TINCT_OP_LOAD && access < earliest_after(known, store->inst);
    hazard h = {store->offset, other.offset, store->stride,
                !other.stride, span,         reads_first ? 0 : span};
    if (have_same_terms(&h.store, &h.other))
        return stays_clear(&h, store, &other);
    if (found->count == MAX_HAZARDS || (h.is_fixed && h.stride < 0))
        return false;
    found->items[found->count++] = h;
    return true;
}

static bool add_hazards_of(const facts *known, const tinct_inst *inst, hazards *found)
{
    const tinct_inst *body = known->function->body.items;
    walk store;
    if (!find_walk(known, inst, &store) || abs(store.stride) < store.size)
        return false;
    for (tinct_ref at = 0; at < known->loop->end; at = next_live(known, at)) {
        const tinct_inst *other = &body[at];
        if (tinct_op_is_access(other->op) && other->tag == inst->tag && !is_private(known, other) &&
            (other < inst || other->op == TINCT_OP_LOAD) &&
            !add_hazard(known, &store, other, found))
            return false;
    }
    return true;
}

bool find_hazards(const outline *loop, const facts *known, const updates *around, hazards *found)
{
    for (tinct_ref at = 0; at < loop->first_total; at = next_live(known, at)) {
        const tinct_inst *inst = &loop->task.body.items[at];
        if (changes_memory(known, inst) && !(around && around->of[at + loop->shift].deferred) &&
            !add_hazards_of(known, inst, found))
            return false;
    }
    return true;
}

static bool is_bounds_test(const tinct_inst *body, tinct_ref condition)
{
    while (body[condition].op == TINCT_OP_AND)
        condition = body[condition].args[1];
    return body[condition].op == TINCT_OP_INSIDE;
}

/* Whether it does harm in a round that an earlier round's fault should have spared. */
static bool is_for_good(const facts *known, tinct_ref at)
{
    const tinct_inst *inst = &known->function->body.items[at];
    return changes_memory(known, inst) ||
           (inst->op == TINCT_OP_FOR && known->of[at].masked && most_trips(known, inst) > STRIP);
}

/* Where bounds checks are off, an assertion may be all that keeps later rounds' loads in range. */
bool can_retry(const facts *known)
{
    const tinct_inst *body = known->function->body.items;
    const tinct_inst *last_check = body;
    const tinct_inst *first_harm = body + known->loop->end;
    bool has_loaded = false;
    for (tinct_ref at = 0; at < known->loop->end; at = next_live(known, at)) {
        const tinct_inst *inst = &body[at];
        bool may_fail = inst->op == TINCT_OP_CHECK && !known->of[inst->args[0]].range.low;
        if (may_fail && has_loaded && !is_bounds_test(body, inst->args[0]))
            return false;
        last_check = may_fail ? inst : last_check;
        has_loaded |= inst->op == TINCT_OP_LOAD && known->of[at].last_offset == UINT32_MAX;
        if (is_for_good(known, at) && inst < first_harm)
            first_harm = earliest_after(known, inst);
    }
    return last_check < first_harm;
}

static LLVMValueRef offset_at_start(lowering *l, const offset_sum *offset, const row *r)
{
    LLVMValueRef sum = integer(l->i32, offset->constant);
    for (const sum_term *each = offset->terms; each < offset->terms + offset->count; each++) {
        const tinct_inst *inst = &l->body[each->value];
        LLVMValueRef low = inst->op == TINCT_OP_INDEX
                               ? convert(l, TINCT_I32, TINCT_I64, r->start)
                               : convert(l, TINCT_I32, inst->type, scalar_of(l, each->value));
        sum =
            LLVMBuildAdd(l->b, sum, LLVMBuildMul(l->b, low, integer(l->i32, each->factor), ""), "");
    }
    return sum;
}

/* A cell that stands still meets one round, if any. One that moves along meets all or none. */
static danger lower_hazard(lowering *l, const hazard *h, const row *r, LLVMValueRef *meets)
{
    LLVMValueRef distance =
        LLVMBuildSub(l->b, offset_at_start(l, &h->other, r), offset_at_start(l, &h->store, r), "");
    if (h->is_fixed) {
        LLVMValueRef round = convert(l, TINCT_I64, TINCT_U32,
                                     LLVMBuildUDiv(l->b, distance, integer(l->i32, h->stride), ""));
        *meets = combine(l, TINCT_OP_LT, TINCT_I64, round, r->length);
        return (danger){round, LLVMBuildAdd(l->b, round, number(l, 1), "")};
    }
    LLVMValueRef lead = h->stride > 0 ? distance : LLVMBuildNeg(l->b, distance, "");
    LLVMValueRef is_near = combine(l, TINCT_OP_LT, TINCT_U32,
                                   LLVMBuildAdd(l->b, lead, integer(l->i32, h->behind - 1), ""),
                                   integer(l->i32, h->behind - 1 + h->ahead));
    *meets = LLVMBuildAnd(l->b, is_near, LLVMBuildIsNotNull(l->b, lead, ""), "");
    return (danger){number(l, 0), r->length};
}

bool may_always_meet(const hazards *found)
{
    for (uint32_t k = 0; k < found->count; k++)
        if (!found->items[k].is_fixed)
            return true;
    return false;
}

danger lower_hazards(lowering *l, const hazards *found, const row *r)
{
    danger all = {r->length, number(l, 0)};
    for (uint32_t k = 0; k < found->count; k++) {
        LLVMValueRef meets;
        danger one = lower_hazard(l, &found->items[k], r, &meets);
        all.begin = LLVMBuildSelect(
            l->b, meets, combine(l, TINCT_OP_MIN, TINCT_I64, all.begin, one.begin), all.begin, "");
        all.end = LLVMBuildSelect(
            l->b, meets, combine(l, TINCT_OP_MAX, TINCT_I64, all.end, one.end), all.end, "");
    }
    return all;
}
