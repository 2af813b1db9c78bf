/*
 * Gathers of cells that lie side by side, such as the components of a vector or the nodes around a
 * particle. Each lane fetches them all with one load, where the first of them stands. That may be
 * ahead of the others' checks, so the lowering makes sure that the load stays within the buffer.
 */
#include "analysis.h"

enum { MAX_DISTANCE = 400, MAX_WRITTEN = 16 };

typedef struct neighbourhood {
    facts *known;
    const tinct_inst *body;
    tinct_ref first, last;
    offset_sum offset;
    int64_t low, high; /* the members' distances from the first, in bytes */
    uint32_t written[MAX_WRITTEN], written_count;
} neighbourhood;

static bool is_gather(const facts *known, tinct_ref at)
{
    const tinct_inst *body = known->function->body.items;
    const fact *f = &known->of[at];
    if (body[at].op != TINCT_OP_LOAD || body[at].order || f->is_grouped || f->kept || f->streams ||
        body[body[at].args[0]].op != TINCT_OP_BUFFER)
        return false;
    const fact *offset = &known->of[body[at].args[1]];
    int64_t near = (int64_t)MAX_GROUP * tinct_type_size(body[at].type);
    return offset->stride ? offset->stride > near || offset->stride < -near
                          : offset->shape == SHAPE_VARYING;
}

static bool was_written(const neighbourhood *n, uint32_t tag)
{
    for (uint32_t k = 0; k < n->written_count; k++)
        if (n->written[k] == tag)
            return true;
    return false;
}

static bool is_alike(const neighbourhood *n, const tinct_inst *load)
{
    const tinct_inst *first = &n->body[n->first];
    return !was_written(n, load->tag) &&
           n->body[load->args[0]].index == n->body[first->args[0]].index &&
           tinct_type_size(load->type) == tinct_type_size(first->type);
}

static void try_to_add(neighbourhood *n, tinct_ref at)
{
    if (!is_gather(n->known, at) || !is_alike(n, &n->body[at]))
        return;
    offset_sum offset = sum_of(n->known, n->body[at].args[1]);
    int64_t size = tinct_type_size(n->body[at].type);
    int64_t distance = (int32_t)(offset.constant - n->offset.constant);
    int64_t low = distance < n->low ? distance : n->low;
    int64_t high = distance > n->high ? distance : n->high;
    if (!have_same_terms(&offset, &n->offset) || distance % size || high - low >= NEIGHBOURS * size)
        return;
    n->low = low;
    n->high = high;
    n->known->of[at].distance = (int8_t)distance;
    n->known->of[at].follows = true;
    n->known->of[n->last].next_in_group = at;
    n->last = at;
}

/* Whether a load that comes after this instruction could be done before it. */
static bool can_cross(neighbourhood *n, const tinct_inst *inst)
{
    if (inst->op == TINCT_OP_LOOP || inst->op == TINCT_OP_FOR || inst->op == TINCT_OP_CALL ||
        inst->order > TINCT_ORDER_RELAXED)
        return false;
    if (!tinct_op_is_access(inst->op) || inst->op == TINCT_OP_LOAD || was_written(n, inst->tag))
        return true;
    if (n->written_count == MAX_WRITTEN)
        return false;
    n->written[n->written_count++] = inst->tag;
    return true;
}

static void gather_around(facts *known, tinct_ref first)
{
    const tinct_inst *body = known->function->body.items;
    neighbourhood n = {known, body, first, first, .offset = sum_of(known, body[first].args[1])};
    uint32_t depth = 0;
    for (tinct_ref at = first + 1; at < first + MAX_DISTANCE && can_cross(&n, &body[at]);
         at = next_live(known, at)) {
        if (!depth && tinct_ops[body[at].op].effect == TINCT_EFFECT_CLOSES)
            break;
        depth += body[at].op == TINCT_OP_IF;
        depth -= body[at].op == TINCT_OP_END;
        try_to_add(&n, at);
    }
    for (tinct_ref at = first; at && n.last != first; at = known->of[at].next_in_group)
        known->of[at].is_grouped = known->of[at].is_neighbour = true;
}

void find_neighbours(facts *known)
{
    for (tinct_ref at = 0; at < known->function->body.count; at = next_live(known, at))
        if (is_gather(known, at))
            gather_around(known, at);
}
