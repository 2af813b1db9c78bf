/* The LLVM function being written, and the parts of a task that a backend asks for. */
#include "lowering.h"

static void use_facts(lowering *l, const facts *known)
{
    l->known = known;
    l->body = known->function->body.items;
    l->lanes = known->lanes;
    l->all_lanes = integer(l->lanes > 1 ? LLVMVectorType(l->i1, l->lanes) : l->i1, true);
    l->mask = l->all_lanes;
}

/* Keeps only what is not about the code being lowered. */
static void start_afresh(lowering *l, const facts *known)
{
    uint32_t size = known->function->body.count;
    *l = (lowering){.unit = l->unit,
                    .arena = l->arena,
                    .target = l->target,
                    .backend = l->backend,
                    .b = l->b,
                    .i1 = l->i1,
                    .i8 = l->i8,
                    .i32 = l->i32,
                    .i64 = l->i64,
                    .pointer = l->pointer,
                    .functions = l->functions,
                    .function = l->function,
                    .launch = LLVMGetParam(l->function, 0),
                    .abandon = l->abandon,
                    .call_depth = integer(l->i32, 0),
                    .values = TINCT_NEW(l->arena, LLVMValueRef, size),
                    .kept = TINCT_NEW(l->arena, LLVMValueRef, size),
                    .spares = new_spares(l->arena, known->function),
                    .hoisted = TINCT_NEW(l->arena, bool, size)};
    use_facts(l, known);
    l->mask_slot = new_slot(l, LLVMTypeOf(l->all_lanes));
    l->returned_slot = new_slot(l, LLVMTypeOf(l->all_lanes));
}

void enter_function(lowering *l, LLVMValueRef function, const facts *known)
{
    l->function = function;
    llvm_add_attribute(function, LLVMAttributeFunctionIndex, "nounwind", NULL);
    LLVMBasicBlockRef entry = new_block(l, "entry");
    LLVMPositionBuilderAtEnd(l->b, entry);
    enter_block(l, new_block(l, "start"));
    LLVMPositionBuilderBefore(l->unit->entry_builder, LLVMGetBasicBlockTerminator(entry));
    l->abandon = new_block(l, "abandon");
    start_afresh(l, known);
}

lowering *begin_part(const lowering *whole, const facts *known, const LLVMValueRef *inputs)
{
    lowering *l = tinct_clone(whole->arena, whole, 1, sizeof *whole);
    start_afresh(l, known);
    l->inputs = inputs;
    l->is_quiet = whole->is_quiet;
    return l;
}

void begin_function(lowering *l, const char *name, LLVMTypeRef type, const facts *known)
{
    enter_function(l, LLVMAddFunction(l->unit->module, name, type), known);
}

void end_function(lowering *l, LLVMValueRef result)
{
    LLVMBuildRet(l->b, result);
    LLVMPositionBuilderAtEnd(l->b, l->abandon);
    LLVMBuildRet(l->b, result ? LLVMConstNull(LLVMTypeOf(result)) : NULL);
}

static void lower_body(lowering *l, tinct_ref begin, tinct_ref end, LLVMValueRef mask)
{
    l->idle = l->done = new_block(l, "done");
    set_mask(l, mask);
    LLVMBuildStore(l->b, LLVMConstNull(LLVMTypeOf(mask)), l->returned_slot);
    lower_region(l, begin, end);
    enter_block(l, l->done);
    l->mask = l->all_lanes;
}

/* Read in a loop, after a check, the launch's values could not be moved out of it. */
void lower_serial_task(lowering *l)
{
    for (tinct_ref at = 0; at < l->known->function->body.count; at++) {
        l->hoisted[at] = l->body[at].op == TINCT_OP_BUFFER || l->body[at].op == TINCT_OP_PARAM;
        if (l->hoisted[at])
            lower_inst(l, at);
    }
    lower_body(l, 0, l->known->function->body.count, l->all_lanes);
}

void lower_invariants(lowering *l, bool will_iterate)
{
    tinct_ref end = will_iterate ? l->known->loop->end : (tinct_ref)(l->known->loop - l->body);
    for (tinct_ref at = 0; at < end; at = next_live(l->known, at)) {
        l->hoisted[at] = fact_of(l, at)->level == LEVEL_TASK && l->body[at].op != TINCT_OP_PARALLEL;
        if (l->hoisted[at])
            lower_inst(l, at);
    }
}

void lower_row_values(lowering *l, const facts *interior)
{
    use_facts(l, interior);
    for (tinct_ref at = 0; at < interior->function->body.count; at = next_live(interior, at)) {
        const fact *f = fact_of(l, at);
        if (!l->hoisted[at] && f->level <= LEVEL_ROW && l->body[at].op != TINCT_OP_PARALLEL)
            lower_inst(l, at);
    }
}

void lower_iteration(lowering *l, const facts *known, LLVMValueRef mask)
{
    use_facts(l, known);
    lower_body(l, (tinct_ref)(known->loop - l->body) + 1, known->loop->end, mask);
}

/* Gives the values that the row leaves. */
static LLVMValueRef *lower_row(lowering *l, LLVMValueRef mask, block_plan plan)
{
    for (tinct_ref at = 0; at < plan.opening; at++)
        if (l->body[at].op == TINCT_OP_INDEX)
            lower_inst(l, at);
    lower_body(l, plan.opening, plan.closing, mask);
    LLVMValueRef *index = &l->indices[l->known->axis - 1];
    *index = LLVMBuildAdd(l->b, *index, integer(l->i64, 1), "");
    return tinct_clone(l->arena, l->values, l->known->function->body.count, sizeof(LLVMValueRef));
}

void lower_block(lowering *l, const facts *known, LLVMValueRef mask, block_plan plan)
{
    use_facts(l, known);
    LLVMBasicBlockRef done = l->idle = l->done = new_block(l, "block_done");
    set_mask(l, mask);
    lower_region(l, (tinct_ref)(known->loop - l->body) + 1, plan.opening);
    LLVMValueRef **values = TINCT_NEW(l->arena, LLVMValueRef *, plan.rows);
    for (uint32_t k = 0; k < plan.rows; k++) {
        l->is_quiet = k > 0;
        values[k] = lower_row(l, mask, plan);
    }
    for (uint32_t k = 0; k < plan.rows; k++) {
        l->is_quiet = k > 0;
        l->values = values[k];
        lower_body(l, plan.closing, known->loop->end, mask);
    }
    enter_block(l, done);
}
