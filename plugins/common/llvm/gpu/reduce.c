/* Reductions: within each warp by shuffles, across the warps through shared memory, and then one
 * atomic for the block. */
#include "gpu.h"

LLVMValueRef call_together(lowering *l, const char *name, LLVMTypeRef result, LLVMValueRef *args,
                           uint32_t count)
{
    LLVMValueRef call = call_external(l, name, result, args, count, false);
    llvm_add_attribute(LLVMGetCalledValue(call), LLVMAttributeFunctionIndex, "convergent", NULL);
    return call;
}

static LLVMValueRef shuffle(lowering *l, tinct_type type, LLVMValueRef value, LLVMValueRef lane)
{
    LLVMValueRef word = to_word(l, value);
    LLVMValueRef result = integer(l->i64, 0);
    for (uint32_t bit = 0; bit < 8 * tinct_type_size(type); bit += 32) {
        LLVMValueRef shift = integer(l->i64, bit);
        LLVMValueRef half = LLVMBuildTrunc(l->b, LLVMBuildLShr(l->b, word, shift, ""), l->i32, "");
        half = call_together(l, "tinct.shuffle", l->i32, (LLVMValueRef[]){half, lane}, 2);
        half = LLVMBuildShl(l->b, LLVMBuildZExt(l->b, half, l->i64, ""), shift, "");
        result = LLVMBuildOr(l->b, result, half, "");
    }
    return from_word(l, type, result);
}

/* Gives the total of the first `lanes` lanes in lane 0. Up to a power of two, the others must hold
 * the identity. */
static LLVMValueRef reduce_warp(lowering *l, const tinct_inst *atomic, LLVMValueRef value,
                                LLVMValueRef lane, uint32_t lanes)
{
    for (uint32_t distance = 1; distance < lanes; distance *= 2) {
        LLVMValueRef partner = LLVMBuildXor(l->b, lane, integer(l->i32, distance), "");
        value = combine(l, atomic->update, atomic->type, value,
                        shuffle(l, atomic->type, value, partner));
    }
    return value;
}

void barrier(lowering *l)
{
    call_together(l, "tinct.barrier", scalar_type(l, TINCT_VOID), NULL, 0);
}

uint32_t totals_size(const lowering *l, const updates *plan)
{
    return 8 * plan->accumulators.count * (generator_of(l)->block / generator_of(l)->target->warp);
}

LLVMValueRef shared_memory(lowering *l, uint32_t bytes)
{
    LLVMTypeRef type = LLVMArrayType2(l->i64, bytes / 8);
    LLVMValueRef words = LLVMAddGlobalInAddressSpace(l->unit->module, type, "shared", SHARED_SPACE);
    LLVMSetLinkage(words, LLVMInternalLinkage);
    LLVMSetInitializer(words, LLVMGetUndef(type));
    LLVMSetAlignment(words, 8);
    return call_external(l, "tinct.shared", l->pointer, &words, 1, true);
}

typedef struct block_layout {
    uint32_t warps;
    LLVMValueRef warp, lane;
} block_layout;

static LLVMValueRef shared_word(lowering *l, const block_layout *b, uint32_t accumulator,
                                LLVMValueRef warp)
{
    LLVMValueRef index = LLVMBuildAdd(l->b, warp, integer(l->i32, accumulator * b->warps), "");
    return LLVMBuildGEP2(l->b, l->i64, generator_of(l)->shared, &index, 1, "");
}

static const tinct_inst *atomic_of(const lowering *l, uint32_t accumulator)
{
    return &l->body[l->updates->accumulators.items[accumulator]];
}

/* Goes on in the first warp alone, with the block's totals in its lane 0. */
static void reduce_across_warps(lowering *l, const block_layout *b, LLVMValueRef *totals,
                                LLVMBasicBlockRef done)
{
    uint32_t count = l->updates->accumulators.count;
    LLVMBasicBlockRef shared = new_block(l, "shared");
    leave_if(l, LLVMBuildIsNotNull(l->b, b->lane, ""), shared, false);
    for (uint32_t k = 0; k < count; k++)
        LLVMBuildStore(l->b, to_word(l, totals[k]), shared_word(l, b, k, b->warp));
    enter_block(l, shared);
    barrier(l);
    leave_if(l, LLVMBuildIsNotNull(l->b, b->warp, ""), done, false);

    LLVMValueRef has_warp = LLVMBuildICmp(l->b, LLVMIntULT, b->lane, integer(l->i32, b->warps), "");
    LLVMValueRef warp = LLVMBuildSelect(l->b, has_warp, b->lane, integer(l->i32, 0), "");
    for (uint32_t k = 0; k < count; k++) {
        const tinct_inst *atomic = atomic_of(l, k);
        LLVMValueRef identity =
            integer(l->i64, (int64_t)update_identity(atomic->update, atomic->type));
        LLVMValueRef word = LLVMBuildLoad2(l->b, l->i64, shared_word(l, b, k, warp), "");
        word = LLVMBuildSelect(l->b, has_warp, word, identity, "");
        totals[k] = reduce_warp(l, atomic, from_word(l, atomic->type, word), b->lane, b->warps);
    }
}

void reduce_block(lowering *l)
{
    const generator *g = generator_of(l);
    uint32_t count = l->updates->accumulators.count;
    LLVMValueRef size = integer(l->i32, g->target->warp);
    block_layout b = {.warps = g->block / g->target->warp,
                      .warp = LLVMBuildUDiv(l->b, thread_in_block(l), size, ""),
                      .lane = LLVMBuildURem(l->b, thread_in_block(l), size, "")};
    LLVMBasicBlockRef done = new_block(l, "reduced");
    LLVMValueRef totals[MAX_ACCUMULATORS] = {0};
    for (uint32_t k = 0; k < count; k++)
        totals[k] = reduce_warp(l, atomic_of(l, k), accumulated(l, k), b.lane, g->target->warp);
    if (b.warps > 1)
        reduce_across_warps(l, &b, totals, done);
    leave_if(l, LLVMBuildIsNotNull(l->b, b.lane, ""), done, false);
    for (uint32_t k = 0; k < count; k++)
        flush_accumulator(l, k, totals[k]);
    enter_block(l, done);
}
