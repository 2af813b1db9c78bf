/*
 * Groups the accesses to the components of one element in an array of structs or vectors, so that
 * they can share a few wide loads or stores. Loads join the first of their group, and stores the
 * last.
 */
#include "analysis.h"

#include <stdlib.h>

enum { MAX_DISTANCE = 600, MAX_CROSSED = 64 };

/* An offset, as a value plus a constant. */
typedef struct cell {
    tinct_ref base;
    int64_t shift;
    int64_t size;
} cell;

typedef struct grouping {
    facts *known;
    const tinct_inst *body;
    tinct_ref members[MAX_GROUP], crossed[MAX_CROSSED]; /* the stores that a load would overtake */
    uint32_t member_count, crossed_count;
} grouping;

int64_t constant_shift(const facts *known, const tinct_inst *access)
{
    const tinct_inst *offset = &known->function->body.items[access->args[1]];
    if (offset->op != TINCT_OP_ADD)
        return 0;
    const fact *term = &known->of[offset->args[1]];
    return is_constant(term) && term->range.low == (int32_t)term->range.low
               ? (int64_t)term->range.low
               : 0;
}

static cell cell_of(const grouping *g, tinct_ref at)
{
    const tinct_inst *access = &g->body[at];
    int64_t shift = constant_shift(g->known, access);
    return (cell){shift ? g->body[access->args[1]].args[0] : access->args[1], shift,
                  tinct_type_size(access_type(g->body, access))};
}

/* Whether two accesses are to different components of one element. */
static bool are_siblings(const grouping *g, tinct_ref a, tinct_ref b)
{
    cell x = cell_of(g, a);
    cell y = cell_of(g, b);
    const fact *base = &g->known->of[x.base];
    int64_t distance = llabs(x.shift - y.shift);
    return g->body[a].args[0] == g->body[b].args[0] && x.base == y.base && x.size == y.size &&
           base->shape == SHAPE_LINEAR && distance && distance % x.size == 0 &&
           distance + x.size <= base->stride;
}

static bool may_meet(const grouping *g, tinct_ref at, const tinct_ref *others, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++)
        if (g->body[at].tag == g->body[others[k]].tag && !are_siblings(g, at, others[k]))
            return true;
    return false;
}

static bool is_candidate(const grouping *g, tinct_ref at, tinct_op op)
{
    const tinct_inst *inst = &g->body[at];
    const fact *f = &g->known->of[at];
    if (inst->op != op || inst->order || f->kept || f->streams || f->is_grouped)
        return false;
    const fact *offset = &g->known->of[inst->args[1]];
    int64_t size = cell_of(g, at).size;
    return g->known->of[inst->args[0]].shape == SHAPE_UNIFORM && offset->shape == SHAPE_LINEAR &&
           offset->stride > size && offset->stride <= MAX_GROUP * size &&
           offset->stride % size == 0;
}

static bool try_to_add(grouping *g, tinct_ref at)
{
    const tinct_inst *first = &g->body[g->members[0]];
    if (!is_candidate(g, at, first->op) ||
        access_type(g->body, first) != access_type(g->body, &g->body[at]) ||
        may_meet(g, at, g->crossed, g->crossed_count))
        return false;
    for (uint32_t k = 0; k < g->member_count; k++)
        if (!are_siblings(g, at, g->members[k]))
            return false;
    g->members[g->member_count++] = at;
    return true;
}

/* Whether the group's accesses may still move across an instruction that is not one of them. */
static bool can_cross(grouping *g, tinct_ref at)
{
    const tinct_inst *inst = &g->body[at];
    if (inst->op == TINCT_OP_CHECK)
        return g->known->of[inst->args[0]].range.low;
    if (!tinct_op_is_access(inst->op))
        return tinct_ops[inst->op].effect <= TINCT_EFFECT_READS || inst->op == TINCT_OP_SET;
    if (inst->order > TINCT_ORDER_RELAXED || g->crossed_count == MAX_CROSSED)
        return false;
    if (g->body[g->members[0]].op == TINCT_OP_LOAD) {
        if (inst->op != TINCT_OP_LOAD)
            g->crossed[g->crossed_count++] = at;
        return true;
    }
    for (; at; at = g->known->of[at].next_in_group)
        if (may_meet(g, at, g->members, g->member_count))
            return false;
    return true;
}

static void group_from(facts *known, tinct_ref first)
{
    const tinct_function *function = known->function;
    grouping g = {known, function->body.items, .members = {first}, .member_count = 1};
    for (tinct_ref at = first + 1;
         at < first + MAX_DISTANCE && (try_to_add(&g, at) || can_cross(&g, at));)
        at++;
    bool loads = g.body[first].op == TINCT_OP_LOAD;
    for (uint32_t k = 1; k < g.member_count; k++) {
        tinct_ref follower = g.members[loads ? k : k - 1];
        tinct_ref leader = g.members[loads ? k - 1 : k];
        known->of[leader].next_in_group = follower;
        known->of[leader].is_grouped = known->of[follower].is_grouped =
            known->of[follower].follows = true;
    }
}

void find_groups(facts *known)
{
    static const tinct_op ops[] = {TINCT_OP_LOAD, TINCT_OP_STORE};
    const grouping probe = {known, known->function->body.items, .member_count = 0};
    for (size_t k = 0; k < TINCT_COUNT(ops); k++)
        for (tinct_ref at = 0; at < known->function->body.count; at = next_live(known, at))
            if (is_candidate(&probe, at, ops[k]))
                group_from(known, at);
}
