/* Tasks, functions and calls. A function is scalar code, which each active lane calls in turn. */
#include "lowering.h"

static void use_facts(lowering *l, const facts *known)
{
    l->known = known;
    l->body = known->function->body.items;
    l->lanes = known->lanes;
    l->all_lanes = integer(l->lanes > 1 ? LLVMVectorType(l->i1, l->lanes) : l->i1, true);
    l->mask = l->all_lanes;
}

static void enter_function(lowering *l, LLVMValueRef function, const facts *known)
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
                    .function = function,
                    .launch = LLVMGetParam(function, 0),
                    .call_depth = integer(l->i32, 0),
                    .values = TINCT_NEW(l->arena, LLVMValueRef, size),
                    .kept = TINCT_NEW(l->arena, LLVMValueRef, size),
                    .hoisted = TINCT_NEW(l->arena, bool, size)};
    use_facts(l, known);
    llvm_add_attribute(function, LLVMAttributeFunctionIndex, "nounwind", NULL);
    LLVMBasicBlockRef entry = new_block(l, "entry");
    LLVMPositionBuilderAtEnd(l->b, entry);
    enter_block(l, new_block(l, "start"));
    LLVMPositionBuilderBefore(l->unit->entry_builder, LLVMGetBasicBlockTerminator(entry));
    l->abandon = new_block(l, "abandon");
    l->mask_slot = new_slot(l, LLVMTypeOf(l->all_lanes));
    l->returned_slot = new_slot(l, LLVMTypeOf(l->all_lanes));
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

static LLVMValueRef declare(lowering *l, uint32_t index)
{
    const tinct_function *function = &l->unit->ir->functions.items[index];
    uint32_t count = HIDDEN_ARGS + function->params.count;
    LLVMTypeRef *types = TINCT_NEW(l->arena, LLVMTypeRef, count);
    types[0] = l->pointer;
    types[1] = l->i32;
    for (uint32_t k = 0; k < function->params.count; k++) {
        tinct_type type = function->params.items[k].type;
        types[HIDDEN_ARGS + k] = type ? scalar_type(l, type) : l->pointer;
    }
    LLVMValueRef declared =
        LLVMAddFunction(l->unit->module, tinct_format(l->arena, "function%u", index),
                        LLVMFunctionType(scalar_type(l, function->result), types, count, false));
    LLVMSetLinkage(declared, LLVMInternalLinkage);
    return declared;
}

static void define(lowering *l, uint32_t index)
{
    const tinct_function *function = &l->unit->ir->functions.items[index];
    enter_function(l, l->functions[index], find_facts(l->arena, function, 1, 0));
    l->call_depth = LLVMGetParam(l->function, 1);
    if (function->result) {
        l->result_slot = new_slot(l, scalar_type(l, function->result));
        LLVMBuildStore(l->b, constant(l, function->result, 0), l->result_slot);
    }
    lower_serial_task(l);
    end_function(l, function->result ? load_slot(l, l->result_slot) : NULL);
}

lowering *begin_lowering(llvm_unit *unit, const lower_target *target, const void *backend)
{
    uint32_t count = unit->ir->functions.count;
    for (uint32_t k = 0; !target->cooperate && k < unit->ir->tasks.count; k++)
        if (tinct_ir_cooperates(&unit->ir->tasks.items[k]))
            tinct_raise(unit->arena, TINCT_ERROR_UNSUPPORTED,
                        "this backend lacks the feature blocks");
    lowering *l = TINCT_NEW(unit->arena, lowering, 1);
    *l = (lowering){.unit = unit,
                    .arena = unit->arena,
                    .target = target,
                    .backend = backend,
                    .b = unit->builder,
                    .i1 = LLVMInt1TypeInContext(unit->context),
                    .i8 = LLVMInt8TypeInContext(unit->context),
                    .i32 = LLVMInt32TypeInContext(unit->context),
                    .i64 = LLVMInt64TypeInContext(unit->context),
                    .pointer = LLVMPointerTypeInContext(unit->context, 0),
                    .functions = TINCT_NEW(unit->arena, LLVMValueRef, count)};
    for (uint32_t k = 0; k < count; k++)
        l->functions[k] = unit->ir->functions.items[k].foreign ? link_foreign(l, k) : declare(l, k);
    for (uint32_t k = 0; k < count; k++)
        if (!unit->ir->functions.items[k].foreign)
            define(l, k);
    return l;
}

static void check_depth(lowering *l, const tinct_inst *call)
{
    LLVMValueRef too_deep = LLVMBuildICmp(l->b, LLVMIntUGE, l->call_depth,
                                          integer(l->i32, TINCT_IR_MAX_CALL_DEPTH), "");
    LLVMBasicBlockRef fault = new_block(l, "too_deep");
    leave_if(l, LLVMBuildOr(l->b, too_deep, l->target->stack_is_full(l), ""), fault, true);
    LLVMBasicBlockRef passed = LLVMGetInsertBlock(l->b);
    LLVMPositionBuilderAtEnd(l->b, fault);
    l->target->report(l, call, LLVMConstNull(l->pointer), 0);
    LLVMBuildBr(l->b, l->abandon);
    LLVMPositionBuilderAtEnd(l->b, passed);
}

static LLVMValueRef call_for_lane(lowering *l, const tinct_inst *call, LLVMValueRef lane)
{
    const tinct_param *params = l->unit->ir->functions.items[call->index].params.items;
    uint32_t count = HIDDEN_ARGS + call->arg_count;
    LLVMValueRef *args = TINCT_NEW(l->arena, LLVMValueRef, count);
    args[0] = l->launch;
    args[1] = LLVMBuildAdd(l->b, l->call_depth, integer(l->i32, 1), "");
    for (uint32_t k = 0; k < call->arg_count; k++)
        args[HIDDEN_ARGS + k] =
            params[k].type ? lane_of(l, call->args[k], lane) : lane_memory(l, call->args[k], lane);
    if (l->unit->ir->functions.items[call->index].foreign)
        return call_foreign(l, call->index, args + HIDDEN_ARGS);
    LLVMValueRef callee = l->functions[call->index];
    LLVMValueRef result =
        LLVMBuildCall2(l->b, LLVMGlobalGetValueType(callee), callee, args, count, "");
    leave_if_stopped(l);
    return result;
}

LLVMValueRef lower_call(lowering *l, tinct_ref at)
{
    const tinct_inst *call = &l->body[at];
    bool gathers = call->type && l->lanes > 1;
    if (l->lanes > 1)
        note(l, call, "call for one lane at a time");
    if (!l->unit->ir->functions.items[call->index].foreign)
        check_depth(l, call);
    spilled results =
        gathers ? spill(l, 0, LLVMConstNull(LLVMVectorType(stored_type(l, call->type), l->lanes)))
                : (spilled){0};
    lane_loop loop = begin_lanes(l);
    LLVMValueRef result = call_for_lane(l, call, loop.lane);
    if (gathers)
        write_lane(l, results, loop.lane, to_stored(l, call->type, result));
    end_lanes(l, &loop);
    return gathers ? from_stored(l, call->type, unspill(l, results)) : result;
}
