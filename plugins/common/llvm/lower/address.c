/*
 * Where each lane's access goes. Buffers and the frame are shared by the lanes. Scratch, and a
 * local that is passed to a function, give each lane a block. Any other local is an array of
 * vectors.
 */
#include "lowering.h"

static const uint64_t NARROW_LIMIT = (uint64_t)1 << 31;

static bool is_passed(const lowering *l, tinct_ref local)
{
    if (!l->unit->ir->functions.count)
        return false;
    for (tinct_ref at = local; at < l->known->function->body.count; at++)
        for (uint32_t k = 0; l->body[at].op == TINCT_OP_CALL && k < l->body[at].arg_count; k++)
            if (l->body[at].args[k] == local)
                return true;
    return false;
}

static bool is_interleaved(const lowering *l, tinct_ref memory)
{
    return l->body[memory].op == TINCT_OP_LOCAL && l->lanes > 1 && !is_passed(l, memory);
}

static int64_t local_size(const tinct_inst *local)
{
    return (int64_t)local->count * tinct_type_size(local->type);
}

LLVMValueRef lower_local(lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    LLVMValueRef slot =
        new_slot(l, LLVMArrayType2(stored_type(l, inst->type), (uint64_t)inst->count * l->lanes));
    LLVMBuildMemSet(l->b, slot, integer(l->i8, 0), integer(l->i64, local_size(inst) * l->lanes), 1);
    return slot;
}

/* The distance between the blocks of two neighbouring lanes. */
static LLVMValueRef block_size(lowering *l, tinct_ref memory)
{
    const tinct_inst *inst = &l->body[memory];
    return inst->op == TINCT_OP_LOCAL ? integer(l->i64, local_size(inst))
                                      : scratch_stride(l, scalar_of(l, inst->args[0]));
}

LLVMValueRef lane_memory(lowering *l, tinct_ref memory, LLVMValueRef lane)
{
    if (is_uniform(l, memory))
        return LLVMBuildPointerCast(l->b, l->values[memory], l->pointer, "");
    return pointer_add(l, l->values[memory], LLVMBuildMul(l->b, lane, block_size(l, memory), ""));
}

address address_of(lowering *l, const tinct_inst *access)
{
    tinct_ref memory = access->args[0];
    const fact *offset = fact_of(l, access->args[1]);
    address where = {.access = access,
                     .type = access_type(l->body, access),
                     .tag = access->tag,
                     .base = l->values[memory],
                     .shape = SHAPE_VARYING};
    if (is_uniform(l, memory)) {
        where.shape = offset->shape;
        where.stride = offset->stride;
    } else if (offset->shape == SHAPE_UNIFORM && is_interleaved(l, memory)) {
        where.shape = SHAPE_LINEAR;
        where.stride = tinct_type_size(where.type);
    }
    return where;
}

LLVMValueRef first_pointer(lowering *l, const address *where)
{
    LLVMValueRef offset = scalar_of(l, where->access->args[1]);
    if (!is_uniform(l, where->access->args[0]))
        offset = LLVMBuildMul(l->b, offset, integer(l->i64, l->lanes), "");
    return pointer_add(l, where->base, offset);
}

LLVMValueRef lower_sum(lowering *l, const offset_sum *offset)
{
    LLVMValueRef total = integer(LLVMVectorType(l->i32, l->lanes), 0);
    for (const sum_term *each = offset->terms; each < offset->terms + offset->count; each++) {
        LLVMValueRef low =
            convert(l, TINCT_I32, l->body[each->value].type, scalar_of(l, each->value));
        LLVMValueRef product = LLVMBuildMul(l->b, low, integer(LLVMTypeOf(low), each->factor), "");
        total = LLVMBuildAdd(
            l->b, total, in_lanes(l, product, fact_of(l, each->value)->stride * each->factor), "");
    }
    return LLVMBuildAdd(l->b, total, integer(LLVMTypeOf(total), offset->constant), "");
}

uint64_t limit_of(const lowering *l, tinct_ref memory)
{
    const tinct_inst *inst = &l->body[memory];
    uint64_t limit = inst->op == TINCT_OP_BUFFER  ? l->unit->ir->params.items[inst->index].limit
                     : inst->op == TINCT_OP_FRAME ? NARROW_LIMIT
                                                  : 0;
    return limit ? limit : UINT64_MAX;
}

LLVMValueRef buffer_size(lowering *l, const address *where)
{
    tinct_inst measure = {.op = TINCT_OP_SIZE, .args = where->access->args, .arg_count = 1};
    return l->target->launch_value(l, &measure);
}

bool is_narrow(const lowering *l, tinct_ref memory)
{
    return limit_of(l, memory) <= NARROW_LIMIT;
}

int64_t take_shift(const lowering *l, tinct_ref memory, offset_sum *offset)
{
    int64_t shift = (int32_t)offset->constant;
    if (shift >= INT32_MAX / 2 || (int64_t)limit_of(l, memory) - shift > (int64_t)NARROW_LIMIT)
        return 0;
    offset->constant = 0;
    return shift;
}

LLVMValueRef lane_offsets(lowering *l, address *where)
{
    tinct_ref memory = where->access->args[0];
    tinct_ref offset = where->access->args[1];
    offset_sum parts = sum_of(l->known, offset);
    if (is_narrow(l, memory)) {
        where->base = pointer_add(l, where->base, integer(l->i64, take_shift(l, memory, &parts)));
        return lower_sum(l, &parts);
    }
    if (is_uniform(l, memory))
        return vector_of(l, offset);
    if (is_interleaved(l, memory)) {
        LLVMValueRef own = lower_sum(l, &parts);
        own = LLVMBuildMul(l->b, own, integer(LLVMTypeOf(own), l->lanes), "");
        return LLVMBuildAdd(l->b, own, lane_steps(l, l->i32, tinct_type_size(where->type)), "");
    }
    LLVMValueRef blocks =
        LLVMBuildMul(l->b, lane_steps(l, l->i64, 1), splat(l, block_size(l, memory)), "");
    return LLVMBuildAdd(l->b, blocks, vector_of(l, offset), "");
}
