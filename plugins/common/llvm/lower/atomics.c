/* Atomic updates, and the cheaper forms that an update plan allows. Colliding lanes all count. */
#include "lowering.h"

LLVMAtomicOrdering ordering_of(tinct_order order)
{
    static const LLVMAtomicOrdering orderings[] = {
        [TINCT_ORDER_PLAIN] = LLVMAtomicOrderingNotAtomic,
        [TINCT_ORDER_RELAXED] = LLVMAtomicOrderingMonotonic,
        [TINCT_ORDER_ACQUIRE] = LLVMAtomicOrderingAcquire,
        [TINCT_ORDER_RELEASE] = LLVMAtomicOrderingRelease,
        [TINCT_ORDER_ACQ_REL] = LLVMAtomicOrderingAcquireRelease,
        [TINCT_ORDER_SEQ_CST] = LLVMAtomicOrderingSequentiallyConsistent};
    return orderings[order];
}

/* Gives the old value, and whether it was the expected one. */
static LLVMValueRef compare_and_swap(lowering *l, tinct_order order, LLVMValueRef pointer,
                                     LLVMValueRef expected, LLVMValueRef desired)
{
    tinct_order on_failure = order == TINCT_ORDER_RELEASE   ? TINCT_ORDER_RELAXED
                             : order == TINCT_ORDER_ACQ_REL ? TINCT_ORDER_ACQUIRE
                                                            : order;
    return LLVMBuildAtomicCmpXchg(l->b, pointer, expected, desired, ordering_of(order),
                                  ordering_of(on_failure), false);
}

LLVMValueRef update_by_retrying(lowering *l, const tinct_inst *inst, LLVMValueRef pointer,
                                LLVMValueRef operand)
{
    LLVMTypeRef bits = LLVMIntTypeInContext(l->unit->context, 8 * tinct_type_size(inst->type));
    LLVMValueRef seen = new_slot(l, bits);
    LLVMValueRef first = LLVMBuildLoad2(l->b, bits, pointer, "");
    LLVMSetOrdering(first, LLVMAtomicOrderingMonotonic);
    LLVMBuildStore(l->b, first, seen);
    LLVMBasicBlockRef retry = new_block(l, "retry");
    LLVMBasicBlockRef done = new_block(l, "updated");
    enter_block(l, retry);

    LLVMValueRef expected = load_slot(l, seen);
    LLVMValueRef old = from_stored(l, inst->type, expected);
    LLVMValueRef updated =
        to_stored(l, inst->type, combine(l, inst->update, inst->type, old, operand));
    LLVMValueRef desired = LLVMBuildBitCast(l->b, updated, bits, "");
    if (inst->order == TINCT_ORDER_RELAXED) /* a minimum seldom changes, and reading is cheap */
        leave_if(l, LLVMBuildICmp(l->b, LLVMIntEQ, desired, expected, ""), done, false);
    LLVMValueRef outcome = compare_and_swap(l, inst->order, pointer, expected, desired);
    LLVMBuildStore(l->b, LLVMBuildExtractValue(l->b, outcome, 0, ""), seen);
    LLVMBuildCondBr(l->b, LLVMBuildExtractValue(l->b, outcome, 1, ""), done, retry);
    LLVMPositionBuilderAtEnd(l->b, done);
    return old;
}

static LLVMValueRef update_atomically(lowering *l, const tinct_inst *inst, LLVMValueRef pointer,
                                      LLVMValueRef operand)
{
    LLVMValueRef old = l->target->atomic ? l->target->atomic(l, inst, pointer, operand) : NULL;
    if (old)
        return old;
    LLVMAtomicRMWBinOp op = LLVMAtomicRMWBinOpXchg;
    switch (tinct_type_is_integer(inst->type) ? inst->update : TINCT_OP_COUNT) {
    case TINCT_OP_ADD: op = LLVMAtomicRMWBinOpAdd; break;
    case TINCT_OP_AND: op = LLVMAtomicRMWBinOpAnd; break;
    case TINCT_OP_OR: op = LLVMAtomicRMWBinOpOr; break;
    case TINCT_OP_XOR: op = LLVMAtomicRMWBinOpXor; break;
    case TINCT_OP_STORE: break;
    default: return update_by_retrying(l, inst, pointer, operand);
    }
    return LLVMBuildAtomicRMW(l->b, op, pointer, operand, ordering_of(inst->order), false);
}

static LLVMValueRef update_plainly(lowering *l, const address *where, LLVMValueRef pointer,
                                   const LLVMValueRef *operands)
{
    const tinct_inst *inst = where->access;
    LLVMValueRef old = from_stored(l, inst->type, load_scalar(l, where, pointer));
    LLVMValueRef updated =
        inst->op == TINCT_OP_CAS
            ? LLVMBuildSelect(l->b, LLVMBuildICmp(l->b, LLVMIntEQ, old, operands[1], ""),
                              operands[0], old, "")
            : combine(l, inst->update, inst->type, old, operands[0]);
    store_scalar(l, where, pointer, to_stored(l, inst->type, updated));
    return old;
}

static LLVMValueRef update_shared(lowering *l, const tinct_inst *inst, LLVMValueRef pointer,
                                  const LLVMValueRef *operands)
{
    if (inst->op != TINCT_OP_CAS)
        return update_atomically(l, inst, pointer, operands[0]);
    return LLVMBuildExtractValue(
        l->b, compare_and_swap(l, inst->order, pointer, operands[1], operands[0]), 0, "");
}

static bool may_be_alone(const lowering *l, const tinct_inst *inst, ownership owner)
{
    return owner == CELL_EITHER && l->target->has_company && inst->order == TINCT_ORDER_RELAXED;
}

LLVMValueRef update_cell(lowering *l, const address *where, LLVMValueRef pointer,
                         const LLVMValueRef *operands, ownership owner)
{
    const tinct_inst *inst = where->access;
    if (owner == CELL_OWN)
        return update_plainly(l, where, pointer, operands);
    if (!may_be_alone(l, inst, owner))
        return update_shared(l, inst, pointer, operands);
    choice c = choose_if(l, l->target->has_company(l), scalar_type(l, inst->type));
    end_way(l, &c, update_shared(l, inst, pointer, operands), c.other);
    return end_choice(l, &c, update_plainly(l, where, pointer, operands));
}

static LLVMValueRef update_each_lane(lowering *l, address where, ownership owner)
{
    const tinct_inst *inst = where.access;
    bool is_cas = inst->op == TINCT_OP_CAS;
    spilled places = spill(l, 0, lane_offsets(l, &where));
    spilled data =
        spill(l, 1, to_stored(l, inst->type, vector_of(l, inst->args[inst->arg_count - 1])));
    spilled expected = is_cas ? spill(l, 2, vector_of(l, inst->args[2])) : data;
    lane_loop loop = begin_lanes(l);
    LLVMValueRef operands[] = {from_stored(l, inst->type, read_lane(l, data, loop.lane)),
                               read_lane(l, expected, loop.lane)};
    LLVMValueRef pointer = pointer_add(l, where.base, read_lane(l, places, loop.lane));
    LLVMValueRef old = update_cell(l, &where, pointer, operands, owner);
    if (owner != CELL_OWN)
        write_lane(l, data, loop.lane, to_stored(l, inst->type, old));
    end_lanes(l, &loop);
    return owner == CELL_OWN ? NULL : from_stored(l, inst->type, unspill(l, data));
}

static LLVMValueRef update_run(lowering *l, address where)
{
    const tinct_inst *inst = where.access;
    LLVMValueRef old = from_stored(l, inst->type, load_lanes(l, where));
    LLVMValueRef updated = combine(l, inst->update, inst->type, old, vector_of(l, inst->args[2]));
    store_lanes(l, where, to_stored(l, inst->type, updated));
    return old;
}

/* Lanes with a linear address do not collide, so with no other thread they can go at once. */
static LLVMValueRef update_lanes(lowering *l, address where, ownership owner)
{
    if (where.shape != SHAPE_LINEAR || where.access->op == TINCT_OP_CAS)
        return update_each_lane(l, where, owner);
    if (owner == CELL_OWN)
        return update_run(l, where);
    if (!may_be_alone(l, where.access, owner))
        return update_each_lane(l, where, owner);
    choice c = choose_if(l, l->target->has_company(l),
                         LLVMVectorType(scalar_type(l, where.type), l->lanes));
    end_way(l, &c, update_each_lane(l, where, CELL_SHARED), c.other);
    return end_choice(l, &c, update_run(l, where));
}

static LLVMValueRef identity(lowering *l, const tinct_inst *inst)
{
    return constant(l, inst->type, update_identity(inst->update, inst->type));
}

/* The operand, with the update's identity in idle lanes. */
static LLVMValueRef active_operand(lowering *l, const tinct_inst *inst)
{
    if (l->lanes == 1)
        return scalar_of(l, inst->args[2]);
    return LLVMBuildSelect(l->b, l->mask, vector_of(l, inst->args[2]), splat(l, identity(l, inst)),
                           "");
}

static LLVMValueRef fold_lanes(lowering *l, const tinct_inst *inst, LLVMValueRef vector)
{
    if (l->lanes == 1)
        return vector;
    for (uint32_t half = l->lanes / 2; half; half /= 2)
        vector = combine(l, inst->update, inst->type, pick_lanes(l, vector, NULL, half, 0, 1),
                         pick_lanes(l, vector, NULL, half, (int)half, 1));
    return LLVMBuildExtractElement(l->b, vector, integer(l->i32, 0), "");
}

/* Lanes that draw from one counter do so with a single atomic, and share out the result. */
static LLVMValueRef draw_together(lowering *l, const address *where)
{
    const tinct_inst *inst = where->access;
    LLVMValueRef own = active_operand(l, inst);
    LLVMValueRef sums = own;
    for (uint32_t step = 1; step < l->lanes; step *= 2) {
        LLVMValueRef earlier = pick_lanes(l, LLVMConstNull(LLVMTypeOf(own)), sums, l->lanes,
                                          (int)(l->lanes - step), 1);
        sums = LLVMBuildAdd(l->b, sums, earlier, "");
    }
    LLVMValueRef total = LLVMBuildExtractElement(l->b, sums, integer(l->i32, l->lanes - 1), "");
    LLVMValueRef old =
        update_cell(l, where, first_pointer(l, where), (LLVMValueRef[]){total, NULL}, CELL_EITHER);
    return LLVMBuildAdd(l->b, splat(l, old), LLVMBuildSub(l->b, sums, own, ""), "");
}

void update_where_cheapest(lowering *l, uint32_t copy, updater update, const void *data)
{
    if (copy == NO_COPY || l->target->has_copy(l, copy)) {
        update(l, data, copy == NO_COPY ? CELL_EITHER : CELL_OWN);
        return;
    }
    choice c = choose_if(l, LLVMBuildIsNotNull(l->b, l->target->copy_of(l, copy), ""), NULL);
    update(l, data, CELL_OWN);
    end_way(l, &c, NULL, c.other);
    update(l, data, CELL_SHARED);
    end_choice(l, &c, NULL);
}

/* An update whose result nobody reads. */
typedef struct unread {
    address where;
    uint32_t copy;
    LLVMValueRef total; /* NULL, or all lanes' operands combined */
} unread;

static void apply_unread(lowering *l, const void *data, ownership owner)
{
    const unread *update = data;
    address where = update->where;
    if (owner == CELL_OWN)
        where.base = l->target->copy_of(l, update->copy);
    if (update->total)
        update_cell(l, &where, first_pointer(l, &where), (LLVMValueRef[]){update->total, NULL},
                    owner);
    else
        update_lanes(l, where, owner);
}

static void apply(lowering *l, tinct_ref at, LLVMValueRef total)
{
    unread update = {address_of(l, &l->body[at]), l->updates->of[at].copy, total};
    update_where_cheapest(l, update.copy, apply_unread, &update);
}

/* A scalar part of vector code has the first lane. */
static void accumulate(lowering *l, const tinct_inst *inst, LLVMValueRef slot)
{
    LLVMValueRef all = load_slot(l, slot);
    bool is_part = is_vector(all) && l->lanes == 1;
    LLVMValueRef old = is_part ? LLVMBuildExtractElement(l->b, all, integer(l->i32, 0), "") : all;
    LLVMValueRef updated =
        combine(l, inst->update, inst->type, old, value_as(l, inst->args[2], l->lanes > 1));
    updated = is_part ? LLVMBuildInsertElement(l->b, all, updated, integer(l->i32, 0), "")
                      : LLVMBuildSelect(l->b, l->mask, updated, old, "");
    LLVMBuildStore(l->b, updated, slot);
}

static void defer(lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    uint32_t accumulator = l->updates->of[at].accumulator;
    note(l, inst,
         accumulator != NO_ACCUMULATOR ? "update gathered in a register"
         : l->updates->of[at].copy != NO_COPY
             ? "update of a copy for each thread, if the array is small enough"
             : "atomic update");
    const fact *offset = fact_of(l, inst->args[1]);
    if (accumulator == NO_ACCUMULATOR && offset->shape == SHAPE_VARYING) {
        add_to_batch(l, at);
        return;
    }
    if (accumulator == NO_ACCUMULATOR) {
        apply(l, at,
              is_uniform(l, inst->args[1]) ? fold_lanes(l, inst, active_operand(l, inst)) : NULL);
        return;
    }
    accumulate(l, inst, l->accumulators[accumulator]);
}

LLVMValueRef lower_atomic(lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    if (l->updates && l->updates->of[at].deferred) {
        defer(l, at);
        return NULL;
    }
    note(l, inst, "atomic update");
    address where = address_of(l, inst);
    if (l->lanes == 1) {
        LLVMValueRef operands[] = {scalar_of(l, inst->args[inst->arg_count - 1]),
                                   scalar_of(l, inst->args[2])};
        return update_cell(l, &where, first_pointer(l, &where), operands, CELL_EITHER);
    }
    bool is_count = inst->op == TINCT_OP_ATOMIC && inst->update == TINCT_OP_ADD &&
                    tinct_type_is_integer(inst->type);
    return is_count && where.shape == SHAPE_UNIFORM ? draw_together(l, &where)
                                                    : update_lanes(l, where, CELL_EITHER);
}

void begin_updates(lowering *l, const updates *plan)
{
    l->updates = plan;
    for (uint32_t k = 0; k < plan->accumulators.count; k++) {
        LLVMValueRef start = identity(l, &l->body[plan->accumulators.items[k]]);
        start = l->lanes > 1 ? splat(l, start) : start;
        l->accumulators[k] = new_slot(l, LLVMTypeOf(start));
        LLVMBuildStore(l->b, start, l->accumulators[k]);
    }
}

LLVMValueRef accumulated(lowering *l, uint32_t accumulator)
{
    const tinct_inst *inst = &l->body[l->updates->accumulators.items[accumulator]];
    return fold_lanes(l, inst, load_slot(l, l->accumulators[accumulator]));
}

/* If no iteration reached the update, then no check has passed its address either. */
void flush_accumulator(lowering *l, uint32_t accumulator, LLVMValueRef total)
{
    tinct_ref at = l->updates->accumulators.items[accumulator];
    const tinct_inst *inst = &l->body[at];
    LLVMValueRef neutral = identity(l, inst);
    bool is_nan = tinct_type_is_float(inst->type) &&
                  (inst->update == TINCT_OP_MIN || inst->update == TINCT_OP_MAX);
    LLVMValueRef unchanged =
        is_nan ? combine(l, TINCT_OP_NE, inst->type, total, total)
               : LLVMBuildICmp(l->b, LLVMIntEQ, to_word(l, total), to_word(l, neutral), "");
    LLVMBasicBlockRef done = new_block(l, "flushed");
    leave_if(l, unchanged, done, false);
    apply(l, at, total);
    enter_block(l, done);
}

void flush_accumulators(lowering *l, uint32_t first)
{
    for (uint32_t k = first; k < l->updates->accumulators.count; k++)
        flush_accumulator(l, k, accumulated(l, k));
}
