/* Values as scalars, as vectors and lane by lane; and the mask of active lanes. */
#include "lowering.h"

LLVMValueRef splat(const lowering *l, LLVMValueRef scalar)
{
    LLVMValueRef vector = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), l->lanes));
    vector = LLVMBuildInsertElement(l->b, vector, scalar, integer(l->i32, 0), "");
    return pick_lanes(l, vector, NULL, l->lanes, 0, 0);
}

static LLVMValueRef progression(LLVMTypeRef element, uint32_t count, int64_t first, int64_t step)
{
    LLVMValueRef lanes[MAX_LANES];
    for (uint32_t k = 0; k < count; k++)
        lanes[k] = integer(element, first + step * k);
    return LLVMConstVector(lanes, count);
}

LLVMValueRef lane_steps(const lowering *l, LLVMTypeRef element, int64_t stride)
{
    return progression(element, l->lanes, 0, stride);
}

LLVMValueRef pick_lanes(const lowering *l, LLVMValueRef x, LLVMValueRef y, uint32_t count,
                        int first, int step)
{
    return LLVMBuildShuffleVector(l->b, x, y ? y : LLVMGetPoison(LLVMTypeOf(x)),
                                  progression(l->i32, count, first, step), "");
}

LLVMValueRef scalar_of(lowering *l, tinct_ref value)
{
    const fact *f = fact_of(l, value);
    return is_constant(f) ? constant(l, l->body[value].type, (uint64_t)f->range.low)
                          : l->values[value];
}

LLVMValueRef in_lanes(lowering *l, LLVMValueRef held, int64_t stride)
{
    if (is_vector(held))
        return held;
    LLVMValueRef first = splat(l, held);
    return stride ? LLVMBuildAdd(l->b, first, lane_steps(l, LLVMTypeOf(held), stride), "") : first;
}

LLVMValueRef vector_of(lowering *l, tinct_ref value)
{
    const fact *f = fact_of(l, value);
    return in_lanes(l, scalar_of(l, value), is_constant(f) ? 0 : f->stride);
}

LLVMValueRef value_as(lowering *l, tinct_ref value, bool as_vector)
{
    return as_vector ? vector_of(l, value) : scalar_of(l, value);
}

LLVMValueRef lane_of(lowering *l, tinct_ref value, LLVMValueRef lane)
{
    bool is_variable = l->body[value].op == TINCT_OP_VAR;
    LLVMValueRef held = is_variable ? load_slot(l, l->values[value]) : scalar_of(l, value);
    if (is_vector(held))
        return LLVMBuildExtractElement(l->b, held, lane, "");
    if (fact_of(l, value)->shape != SHAPE_LINEAR)
        return held;
    LLVMValueRef step = LLVMBuildMul(l->b, lane, integer(l->i64, fact_of(l, value)->stride), "");
    return LLVMBuildAdd(l->b, held, LLVMBuildTrunc(l->b, step, LLVMTypeOf(held), ""), "");
}

void set_mask(lowering *l, LLVMValueRef mask)
{
    l->mask = mask;
    LLVMBuildStore(l->b, mask, l->mask_slot);
}

static LLVMValueRef mask_bits(const lowering *l, LLVMValueRef mask)
{
    return LLVMBuildBitCast(l->b, mask, LLVMIntTypeInContext(l->unit->context, l->lanes), "");
}

LLVMValueRef any_lane(const lowering *l, LLVMValueRef mask)
{
    return LLVMBuildIsNotNull(l->b, mask_bits(l, mask), "");
}

LLVMValueRef every_lane(const lowering *l, LLVMValueRef mask)
{
    LLVMValueRef bits = mask_bits(l, mask);
    return LLVMBuildICmp(l->b, LLVMIntEQ, bits, integer(LLVMTypeOf(bits), -1), "");
}

static LLVMValueRef lowest_bit(const lowering *l, LLVMValueRef word)
{
    return call_simple(l, "llvm.cttz", word, integer(l->i1, true));
}

static LLVMValueRef mask_word(const lowering *l, LLVMValueRef mask)
{
    return LLVMBuildZExt(l->b, mask_bits(l, mask), l->i64, "");
}

LLVMValueRef first_lane(const lowering *l, LLVMValueRef mask)
{
    return lowest_bit(l, mask_word(l, mask));
}

LLVMValueRef first_lanes(const lowering *l, LLVMValueRef count)
{
    LLVMValueRef limit = splat(l, LLVMBuildTrunc(l->b, count, l->i32, ""));
    return LLVMBuildICmp(l->b, LLVMIntSLT, lane_steps(l, l->i32, 1), limit, "");
}

LLVMValueRef count_lanes(const lowering *l)
{
    return call_simple(l, "llvm.ctpop", mask_word(l, l->mask), NULL);
}

/* `left` holds the bits of the lanes still to come, or counts them if all are active. */
lane_loop begin_lanes(lowering *l)
{
    if (l->lanes == 1)
        return (lane_loop){.lane = integer(l->i64, 0)};
    lane_loop loop = {.head = new_block(l, "lane"), .done = new_block(l, "lanes_done")};
    LLVMValueRef first = is_full(l) ? integer(l->i64, -(int64_t)l->lanes) : mask_word(l, l->mask);
    leave_if(l, LLVMBuildIsNull(l->b, first, ""), loop.done, false);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(l->b);
    enter_block(l, loop.head);
    loop.left = LLVMBuildPhi(l->b, l->i64, "");
    LLVMAddIncoming(loop.left, &first, &before, 1);
    loop.lane = is_full(l) ? LLVMBuildAdd(l->b, loop.left, integer(l->i64, l->lanes), "")
                           : lowest_bit(l, loop.left);
    return loop;
}

void end_lanes(lowering *l, const lane_loop *loop)
{
    if (!loop->head)
        return;
    LLVMValueRef left = LLVMBuildAdd(l->b, loop->left, integer(l->i64, is_full(l) ? 1 : -1), "");
    if (!is_full(l))
        left = LLVMBuildAnd(l->b, left, loop->left, "");
    LLVMBasicBlockRef latch = LLVMGetInsertBlock(l->b);
    LLVMAddIncoming(loop->left, &left, &latch, 1);
    LLVMBuildCondBr(l->b, LLVMBuildIsNotNull(l->b, left, ""), loop->head, loop->done);
    LLVMPositionBuilderAtEnd(l->b, loop->done);
}

spilled spill_at(lowering *l, LLVMValueRef slot, LLVMValueRef vector)
{
    LLVMSetAlignment(with_tag(l, LLVMBuildStore(l->b, vector, slot), TAG_SPILL), 64);
    return (spilled){slot, element_type(LLVMTypeOf(vector))};
}

/* The lane loops of one lowering do not nest, so all of them share a few slots. */
spilled spill(lowering *l, uint32_t slot, LLVMValueRef vector)
{
    if (!l->spills[slot])
        l->spills[slot] = new_slot(l, LLVMVectorType(l->i64, l->lanes));
    LLVMSetAlignment(l->spills[slot], 64);
    return spill_at(l, l->spills[slot], vector);
}

static LLVMValueRef lane_pointer(const lowering *l, spilled vector, LLVMValueRef lane)
{
    return LLVMBuildGEP2(l->b, vector.element, vector.slot, &lane, 1, "");
}

LLVMValueRef read_lane(const lowering *l, spilled vector, LLVMValueRef lane)
{
    return with_tag(l, LLVMBuildLoad2(l->b, vector.element, lane_pointer(l, vector, lane), ""),
                    TAG_SPILL);
}

void write_lane(const lowering *l, spilled vector, LLVMValueRef lane, LLVMValueRef value)
{
    with_tag(l, LLVMBuildStore(l->b, value, lane_pointer(l, vector, lane)), TAG_SPILL);
}

LLVMValueRef unspill(const lowering *l, spilled vector)
{
    LLVMValueRef load =
        LLVMBuildLoad2(l->b, LLVMVectorType(vector.element, l->lanes), vector.slot, "");
    LLVMSetAlignment(load, 64);
    return with_tag(l, load, TAG_SPILL);
}
