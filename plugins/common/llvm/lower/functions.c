/* Functions and calls. A function is scalar code, which each active lane calls in turn. */
#include "lowering.h"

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
