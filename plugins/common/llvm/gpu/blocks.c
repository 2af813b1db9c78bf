/*
 * Tasks whose iterations cooperate. A block of threads strides over the task's blocks of
 * iterations. A thread that faults, or finds no iteration, ends at once: barriers and shuffles do
 * not wait for threads that have ended. So nothing may follow the loop that needs the whole block.
 */
#include "gpu.h"

enum { IR_WARP = 32 };

static uint32_t shared_before(const lowering *l, tinct_ref end)
{
    uint64_t bytes = 0;
    for (tinct_ref at = 0; at < end; at++)
        bytes += l->body[at].op == TINCT_OP_SHARED ? tinct_ir_shared_size(&l->body[at]) : 0;
    return (uint32_t)bytes;
}

/* Where this thread's 32 lanes start in the target's warp. */
static LLVMValueRef first_lane_of(lowering *l)
{
    return LLVMBuildAnd(l->b, thread_in_block(l),
                        integer(l->i32, generator_of(l)->target->warp - IR_WARP), "");
}

LLVMValueRef lower_cooperation(lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    if (inst->op == TINCT_OP_SHARED)
        return pointer_add(l, generator_of(l)->shared, integer(l->i64, shared_before(l, at)));
    if (inst->op == TINCT_OP_BARRIER) {
        barrier(l);
        return NULL;
    }
    LLVMValueRef mask = scalar_of(l, inst->args[0]), given = scalar_of(l, inst->args[1]);
    if (inst->op == TINCT_OP_SHUFFLE) {
        LLVMValueRef lane =
            LLVMBuildAnd(l->b, scalar_of(l, inst->args[2]), integer(l->i32, IR_WARP - 1), "");
        lane = LLVMBuildOr(l->b, lane, first_lane_of(l), "");
        return call_together(l, "tinct.exchange", l->i32, (LLVMValueRef[]){mask, given, lane}, 3);
    }
    LLVMValueRef votes = call_together(l, "tinct.ballot", l->i64, (LLVMValueRef[]){mask, given}, 2);
    votes = LLVMBuildLShr(l->b, votes, LLVMBuildZExt(l->b, first_lane_of(l), l->i64, ""), "");
    return LLVMBuildAnd(l->b, LLVMBuildTrunc(l->b, votes, l->i32, ""), mask, "");
}

/* The first barrier waits for those that still read what the last iterations left. */
static void clear_shared(lowering *l, uint32_t bytes)
{
    const generator *g = generator_of(l);
    LLVMBasicBlockRef head = new_block(l, "clear"), done = new_block(l, "cleared");
    LLVMValueRef word = new_slot(l, l->i32);
    barrier(l);
    LLVMBuildStore(l->b, thread_in_block(l), word);
    enter_block(l, head);
    LLVMValueRef own = load_slot(l, word);
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntUGE, own, integer(l->i32, bytes / 8), ""), done, false);
    LLVMBuildStore(l->b, integer(l->i64, 0), LLVMBuildGEP2(l->b, l->i64, g->shared, &own, 1, ""));
    LLVMBuildStore(l->b, LLVMBuildAdd(l->b, own, integer(l->i32, g->block), ""), word);
    LLVMBuildBr(l->b, head);
    LLVMPositionBuilderAtEnd(l->b, done);
    barrier(l);
}

/* Sets the indices of the point with that number. Gives whether it is past the box. */
static LLVMValueRef locate(lowering *l, LLVMValueRef rest, LLVMValueRef *indices)
{
    const tinct_inst *loop = l->known->loop;
    tinct_type type = l->body[loop->args[0]].type;
    for (uint32_t axis = loop->arg_count / 2 - 1;; axis--) {
        LLVMValueRef low = convert(l, TINCT_I64, type, scalar_of(l, loop->args[2 * axis]));
        LLVMValueRef high = convert(l, TINCT_I64, type, scalar_of(l, loop->args[2 * axis + 1]));
        LLVMValueRef extent = LLVMBuildSub(l->b, high, low, "");
        indices[axis] =
            LLVMBuildAdd(l->b, low, axis ? LLVMBuildURem(l->b, rest, extent, "") : rest, "");
        if (!axis)
            return LLVMBuildICmp(l->b, LLVMIntUGE, rest, extent, "");
        rest = LLVMBuildUDiv(l->b, rest, extent, "");
    }
}

void run_blocks(lowering *l, generator *g)
{
    uint32_t bytes = shared_before(l, l->known->loop->end);
    g->shared = bytes ? shared_memory(l, bytes) : NULL;
    LLVMValueRef own = convert(l, TINCT_U64, TINCT_U32, thread_in_block(l));
    LLVMValueRef number = new_slot(l, l->i64), rounds = new_slot(l, l->i32);
    LLVMBuildStore(l->b, convert(l, TINCT_U64, TINCT_U32, thread_in_grid(l)), number);
    LLVMBuildStore(l->b, integer(l->i32, 0), rounds);

    LLVMBasicBlockRef head = new_block(l, "block");
    enter_block(l, head);
    LLVMValueRef point = load_slot(l, number);
    if (bytes) { /* with the help of threads that have no iteration */
        leave_if(l, locate(l, LLVMBuildSub(l->b, point, own, ""), l->indices), l->abandon, false);
        clear_shared(l, bytes);
    }
    leave_if(l, locate(l, point, l->indices), l->abandon, false);
    lower_iteration(l, l->known, l->all_lanes);
    LLVMBuildStore(l->b, LLVMBuildAdd(l->b, point, ARGUMENT(l, threads), ""), number);
    LLVMBuildCondBr(l->b, stops_after_round(l, rounds), l->abandon, head);
    LLVMPositionBuilderAtEnd(l->b, new_block(l, "unreachable"));
}
