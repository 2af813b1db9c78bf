/*
 * Finds the atomics that need not be atomic. If a task does nothing with a tag but one kind of
 * update, and ignores the old values, then a thread may gather its updates and apply them later: in
 * a register if the address never changes, or else in a copy of the buffer.
 */
#include "analysis.h"

#include <stdlib.h>

typedef struct access {
    const tinct_inst *inst;
    tinct_ref at; /* TINCT_NO_REF if it is in a function that the task may call */
} access;

typedef struct planner {
    tinct_arena *arena;
    const facts *known;
    const tinct_inst *body;
    bool *used;
    TINCT_LIST(access) accesses;
    updates *plan;
} planner;

static void list_accesses(planner *p, const tinct_ir *ir)
{
    for (tinct_ref at = 0; at < p->known->function->body.count; at = next_live(p->known, at)) {
        const tinct_inst *inst = &p->body[at];
        for (uint32_t k = 0; k < inst->arg_count; k++)
            p->used[inst->args[k]] = true;
        if (tinct_op_is_access(inst->op))
            TINCT_PUSH(p->arena, p->accesses, (access){inst, at});
    }
    for (uint32_t k = 0; k < ir->functions.count; k++) {
        const tinct_function *function = &ir->functions.items[k];
        for (tinct_ref at = 0; at < function->body.count; at++)
            if (tinct_op_is_access(function->body.items[at].op))
                TINCT_PUSH(p->arena, p->accesses,
                           (access){&function->body.items[at], TINCT_NO_REF});
    }
}

static int by_tag_then_position(const void *left, const void *right)
{
    const access *x = left;
    const access *y = right;
    if (x->inst->tag != y->inst->tag)
        return x->inst->tag < y->inst->tag ? -1 : 1;
    return (x->at > y->at) - (x->at < y->at);
}

static bool can_wait(const planner *p, const access *one, const tinct_inst *first)
{
    const tinct_inst *inst = one->inst;
    return one->at != TINCT_NO_REF && inst->op == TINCT_OP_ATOMIC && !p->used[one->at] &&
           inst->order == TINCT_ORDER_RELAXED && inst->update != TINCT_OP_STORE &&
           inst->update == first->update && inst->type == first->type &&
           tinct_ops[p->body[inst->args[0]].op].effect == TINCT_EFFECT_PURE;
}

static uint32_t accumulator_for(planner *p, const access *one)
{
    const tinct_ref *args = one->inst->args;
    if (p->known->of[args[1]].level != LEVEL_TASK)
        return NO_ACCUMULATOR;
    for (uint32_t k = 0; k < p->plan->accumulators.count; k++) {
        const tinct_inst *other = &p->body[p->plan->accumulators.items[k]];
        if (other->tag == one->inst->tag && other->args[0] == args[0] && other->args[1] == args[1])
            return k;
    }
    if (p->plan->accumulators.count == MAX_ACCUMULATORS)
        return NO_ACCUMULATOR;
    TINCT_PUSH(p->arena, p->plan->accumulators, one->at);
    return p->plan->accumulators.count - 1;
}

static uint32_t copy_for(planner *p, const access *group, uint32_t count)
{
    const tinct_inst *first = group->inst;
    private_copy wanted = {p->body[first->args[0]].index, first->update, first->type};
    bool is_common = first->update == TINCT_OP_ADD || first->update == TINCT_OP_MIN ||
                     first->update == TINCT_OP_MAX;
    if (!is_common || tinct_type_size(first->type) < 4)
        return NO_COPY;
    for (uint32_t k = 0; k < count; k++) {
        const tinct_inst *memory = &p->body[group[k].inst->args[0]];
        if (memory->op != TINCT_OP_BUFFER || memory->index != wanted.param)
            return NO_COPY;
    }
    for (uint32_t k = 0; k < p->plan->copies.count; k++) {
        const private_copy *copy = &p->plan->copies.items[k];
        if (copy->param == wanted.param && copy->update == wanted.update &&
            copy->type == wanted.type)
            return k;
    }
    if (p->plan->copies.count == MAX_COPIES)
        return NO_COPY;
    TINCT_PUSH(p->arena, p->plan->copies, wanted);
    return p->plan->copies.count - 1;
}

/* Plans all the accesses that have one tag. */
static void plan_group(planner *p, const access *group, uint32_t count, bool with_copies)
{
    for (uint32_t k = 0; k < count; k++)
        if (!can_wait(p, &group[k], group->inst))
            return;
    bool scatters = false;
    for (uint32_t k = 0; k < count; k++) {
        p->plan->of[group[k].at].deferred = true;
        p->plan->of[group[k].at].accumulator = accumulator_for(p, &group[k]);
        scatters |= p->plan->of[group[k].at].accumulator == NO_ACCUMULATOR;
    }
    uint32_t copy = scatters && with_copies ? copy_for(p, group, count) : NO_COPY;
    for (uint32_t k = 0; k < count; k++)
        p->plan->of[group[k].at].copy = copy;
}

/* Such a function has no tags to go by. */
static bool lends_memory(const tinct_ir *ir)
{
    for (uint32_t index = 0; index < ir->functions.count; index++) {
        const tinct_function *f = &ir->functions.items[index];
        for (uint32_t k = 0; f->foreign && k < f->params.count; k++)
            if (f->params.items[k].type == TINCT_VOID)
                return true;
    }
    return false;
}

updates *plan_updates(tinct_arena *arena, const tinct_ir *ir, const facts *known, bool with_copies)
{
    uint32_t size = known->function->body.count;
    planner p = {.arena = arena,
                 .known = known,
                 .body = known->function->body.items,
                 .used = TINCT_NEW(arena, bool, size),
                 .plan = TINCT_NEW(arena, updates, 1)};
    p.plan->of = TINCT_NEW(arena, update_plan, size);
    for (tinct_ref at = 0; at < size; at++)
        p.plan->of[at] = (update_plan){false, NO_ACCUMULATOR, NO_COPY};
    list_accesses(&p, ir);
    const access *all = p.accesses.items;
    if (!all || lends_memory(ir) || tinct_ir_cooperates(known->function))
        return p.plan;
    qsort(p.accesses.items, p.accesses.count, sizeof *all, by_tag_then_position);
    for (uint32_t first = 0, end = 0; first < p.accesses.count; first = end) {
        while (end < p.accesses.count && all[end].inst->tag == all[first].inst->tag)
            end++;
        plan_group(&p, all + first, end - first, with_copies);
    }
    return p.plan;
}

uint64_t update_identity(tinct_op update, tinct_type type)
{
    if (tinct_type_is_float(type)) {
        double identity = update == TINCT_OP_ADD ? -0.0 : 1.0;
        bool is_extreme = update == TINCT_OP_MIN || update == TINCT_OP_MAX;
        return tinct_bits_from_float(type, is_extreme ? __builtin_nan("") : identity);
    }
    switch (update) {
    case TINCT_OP_MUL: return 1;
    case TINCT_OP_AND: return tinct_bits_from_integer(type, -1);
    case TINCT_OP_MIN: return tinct_bits_from_integer(type, (int64_t)type_range(type).high);
    case TINCT_OP_MAX: return tinct_bits_from_integer(type, (int64_t)type_range(type).low);
    default: return 0;
    }
}
