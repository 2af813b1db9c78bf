/*
 * Scattered updates whose results nobody reads. They wait until control moves on, and one loop over
 * the lanes then applies them all. Neighbouring cells so share the work of finding them, and an
 * update need not wait for the lane before, which often has the same cell.
 */
#include "lowering.h"

enum { MAX_BATCH = 64, ROOM = 16 << 10, ALIGNMENT = 64 };

typedef struct waiting {
    address where;
    uint32_t copy;
    offset_sum offset; /* with no terms if it needs 64 bits */
    int64_t shift;
    spilled places, operands;
} waiting;

struct batch {
    waiting updates[MAX_BATCH];
    uint32_t count, used, size;
    LLVMValueRef room; /* on the stack */
};

static spilled put_by(lowering *l, LLVMValueRef vector, uint32_t lane_bytes)
{
    struct batch *b = l->batch;
    LLVMValueRef slot = pointer_add(l, b->room, integer(l->i64, b->used));
    b->used += l->lanes * lane_bytes;
    b->used += -b->used % ALIGNMENT;
    if (b->used > b->size)
        LLVMSetOperand(b->room, 0, integer(l->i32, b->size = b->used));
    return spill_at(l, slot, vector);
}

static struct batch *batch_with_room(lowering *l)
{
    if (!l->batch) {
        l->batch = TINCT_NEW(l->arena, struct batch, 1);
        l->batch->room = new_slot(l, l->i8);
        LLVMSetAlignment(l->batch->room, ALIGNMENT);
    }
    if (l->batch->count == MAX_BATCH || l->batch->used > ROOM)
        apply_batch(l);
    return l->batch;
}

static const waiting *find_neighbour(const struct batch *b, const waiting *update)
{
    for (const waiting *other = b->updates; other < update; other++)
        if (other->offset.count && have_same_terms(&other->offset, &update->offset) &&
            other->offset.constant == update->offset.constant)
            return other;
    return NULL;
}

void add_to_batch(lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    struct batch *b = batch_with_room(l);
    waiting *update = &b->updates[b->count++];
    *update = (waiting){address_of(l, inst), .copy = l->updates->of[at].copy};
    if (is_narrow(l, inst->args[0])) {
        update->offset = sum_of(l->known, inst->args[1]);
        update->shift = take_shift(l, inst->args[0], &update->offset);
    }
    const waiting *neighbour = find_neighbour(b, update);
    update->places = neighbour              ? neighbour->places
                     : update->offset.count ? put_by(l, lower_sum(l, &update->offset), 4)
                                            : put_by(l, vector_of(l, inst->args[1]), 8);
    update->operands = put_by(l, to_stored(l, inst->type, vector_of(l, inst->args[2])),
                              tinct_type_size(inst->type));
}

/* Updates that are sure of their copies can share a loop, and so can those of one copy. */
static uint32_t kind_of(lowering *l, const waiting *update)
{
    return update->copy != NO_COPY && l->target->has_copy(l, update->copy) ? MAX_COPIES
                                                                           : update->copy;
}

static void apply_kind(lowering *l, const void *first, ownership owner)
{
    uint32_t kind = kind_of(l, first);
    lane_loop loop = begin_lanes(l);
    for (const waiting *each = first; each < l->batch->updates + l->batch->count; each++) {
        if (kind_of(l, each) != kind)
            continue;
        LLVMValueRef base =
            owner == CELL_OWN ? l->target->copy_of(l, each->copy) : each->where.base;
        LLVMValueRef pointer = pointer_add(l, base, read_lane(l, each->places, loop.lane));
        LLVMValueRef operands[] = {
            from_stored(l, each->where.type, read_lane(l, each->operands, loop.lane)), NULL};
        update_cell(l, &each->where, pointer_add(l, pointer, integer(l->i64, each->shift)),
                    operands, owner);
    }
    end_lanes(l, &loop);
}

void apply_batch(lowering *l)
{
    struct batch *b = l->batch;
    for (uint32_t k = 0; b && k < b->count; k++) {
        uint32_t first = 0;
        while (kind_of(l, &b->updates[first]) != kind_of(l, &b->updates[k]))
            first++;
        if (first == k)
            update_where_cheapest(l, b->updates[k].copy, apply_kind, &b->updates[k]);
    }
    if (b)
        b->count = b->used = 0;
}
