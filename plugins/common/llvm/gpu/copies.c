/* Scatter into a small buffer, such as a histogram. Each block updates a copy in its shared memory,
 * and applies the cells that changed when it ends. */
#include "../lower/lowering.h"
#include "gpu.h"

enum {
    MOST_BYTES = 8 << 10, /* more would leave room for fewer blocks on a processor */
    CROWDED = 16          /* iterations for each cell, below which they seldom collide */
};

static uint32_t size_of(const lowering *l, const private_copy *copy)
{
    uint64_t limit = l->unit->ir->params.items[copy->param].limit;
    return limit <= MOST_BYTES ? (uint32_t)limit : 0;
}

uint32_t plan_copies(lowering *l, updates *plan, block_copies *copies, uint32_t offset,
                     uint64_t iterations)
{
    uint32_t size = l->known->function->body.count;
    uint32_t used = 0;
    *copies = (block_copies){.of = TINCT_NEW(l->arena, block_copy *, size)};
    for (uint32_t k = 0; k < plan->copies.count; k++) {
        uint32_t bytes = size_of(l, &plan->copies.items[k]);
        uint32_t cells = bytes / tinct_type_size(plan->copies.items[k].type);
        if (used + bytes > MOST_BYTES || iterations < (uint64_t)cells * CROWDED)
            continue;
        copies->all[k] = (block_copy){.offset = offset + used, .cells = cells};
        used += (bytes + 7) / 8 * 8;
    }

    /* The lowering would take a copy for the thread's own, and update it without atomics. */
    for (tinct_ref at = 0; at < size; at++) {
        update_plan *update = &plan->of[at];
        if (update->copy != NO_COPY && update->accumulator == NO_ACCUMULATOR &&
            copies->all[update->copy].cells) {
            copies->of[at] = &copies->all[update->copy];
            copies->of[at]->atomic = &l->body[at];
        }
        update->copy = NO_COPY;
    }
    return used;
}

LLVMValueRef in_copy(lowering *l, const tinct_inst *atomic)
{
    const generator *g = generator_of(l);
    const block_copy *copy = l->updates ? g->copies.of[atomic - l->body] : NULL;
    if (!copy)
        return NULL;
    LLVMValueRef start = pointer_add(l, g->shared, integer(l->i32, copy->offset));
    return pointer_add(l, start, scalar_of(l, atomic->args[1]));
}

typedef void cell_visitor(lowering *l, const tinct_inst *atomic, LLVMValueRef cell,
                          LLVMValueRef offset);

/* The block's threads share out the cells of every copy. */
static void visit_cells(lowering *l, cell_visitor *visit)
{
    const generator *g = generator_of(l);
    for (const block_copy *copy = g->copies.all; copy < g->copies.all + MAX_COPIES; copy++) {
        if (!copy->atomic)
            continue;
        LLVMBasicBlockRef head = new_block(l, "cell");
        LLVMBasicBlockRef done = new_block(l, "visited");
        LLVMValueRef slot = new_slot(l, l->i32);
        LLVMBuildStore(l->b, thread_in_block(l), slot);
        enter_block(l, head);
        LLVMValueRef at = load_slot(l, slot);
        leave_if(l, LLVMBuildICmp(l->b, LLVMIntUGE, at, integer(l->i32, copy->cells), ""), done,
                 false);
        LLVMValueRef offset =
            LLVMBuildMul(l->b, at, integer(l->i32, tinct_type_size(copy->atomic->type)), "");
        LLVMValueRef start = pointer_add(l, g->shared, integer(l->i32, copy->offset));
        visit(l, copy->atomic, pointer_add(l, start, offset), offset);
        LLVMBuildStore(l->b, LLVMBuildAdd(l->b, at, integer(l->i32, g->block), ""), slot);
        LLVMBuildBr(l->b, head);
        LLVMPositionBuilderAtEnd(l->b, done);
    }
}

static LLVMValueRef identity_of(const lowering *l, const tinct_inst *atomic)
{
    return constant(l, atomic->type, update_identity(atomic->update, atomic->type));
}

static void clear_cell(lowering *l, const tinct_inst *atomic, LLVMValueRef cell,
                       LLVMValueRef offset)
{
    (void)offset;
    LLVMBuildStore(l->b, identity_of(l, atomic), cell);
}

/* Cells that nobody updated may be another tag's, or lie past the buffer's end. */
static void apply_cell(lowering *l, const tinct_inst *atomic, LLVMValueRef cell,
                       LLVMValueRef offset)
{
    LLVMBasicBlockRef done = new_block(l, "applied");
    LLVMValueRef total = LLVMBuildLoad2(l->b, scalar_type(l, atomic->type), cell, "");
    LLVMValueRef neutral = to_word(l, identity_of(l, atomic));
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntEQ, to_word(l, total), neutral, ""), done, false);
    LLVMValueRef buffer = l->target->launch_value(l, &l->body[atomic->args[0]]);
    update_memory(l, atomic, pointer_add(l, buffer, offset), total);
    enter_block(l, done);
}

void clear_copies(lowering *l)
{
    visit_cells(l, clear_cell);
    barrier(l);
}

void apply_copies(lowering *l)
{
    barrier(l);
    visit_cells(l, apply_cell);
}
