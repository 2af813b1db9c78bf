/* How a turned region is joined to the code around it: each active lane runs it in turn. */
#include "turns.h"

#include <string.h>

static LLVMValueRef input_of_lane(lowering *l, tinct_ref input, LLVMValueRef lane)
{
    const tinct_inst *inst = &l->body[input];
    if (inst->op != TINCT_OP_INDEX)
        return lane_of(l, input, lane);
    LLVMValueRef index = l->indices[inst->index];
    if (inst->index == l->known->axis)
        index = LLVMBuildAdd(l->b, index, lane, "");
    return convert(l, inst->type, TINCT_I64, index);
}

LLVMValueRef *inputs_of_lane(lowering *l, const turn_plan *t, LLVMValueRef lane)
{
    const tinct_function *task = &t->region.task;
    LLVMValueRef *inputs = TINCT_NEW(l->arena, LLVMValueRef, t->region.input_count);
    for (const tinct_inst *inst = task->body.items; inst < task->body.items + task->body.count;
         inst++)
        if (inst->op == TINCT_OP_ARG)
            inputs[inst->index] = input_of_lane(l, t->region.inputs[inst->index], lane);
    return inputs;
}

/* The task around says which updates may wait, and has the copies. Scalar code uses that task's
 * accumulators, and vectors have their own. */
static const updates *plan_version(const lowering *around, const turn_plan *t, const facts *known)
{
    updates *plan = plan_updates(around->arena, around->unit->ir, known, false);
    if (known->lanes == 1)
        plan->accumulators.count = 0;
    for (tinct_ref at = 0; at < known->function->body.count; at++) {
        if (known->function->body.items[at].op != TINCT_OP_ATOMIC)
            continue;
        uint32_t own = plan->of[at].accumulator;
        plan->of[at] = around->updates ? around->updates->of[at + t->region.shift]
                                       : (update_plan){false, NO_ACCUMULATOR, NO_COPY};
        if (known->lanes > 1)
            plan->of[at].accumulator = own;
    }
    return plan;
}

lowering *begin_version(const lowering *around, const turn_plan *t, const facts *known,
                        const LLVMValueRef *inputs)
{
    lowering *l = begin_part(around, known, inputs);
    l->is_quiet |= known->lanes == 1;
    memcpy((void *)l->accumulators, (const void *)around->accumulators, sizeof l->accumulators);
    if (known->loop)
        lower_invariants(l, true);
    begin_updates(l, plan_version(around, t, known));
    return l;
}

static void run_turned_branch(lowering *l, tinct_ref at, LLVMValueRef lane)
{
    const turn_plan *t = l->known->of[at].turn;
    lower_serial_task(begin_version(l, t, t->scalar, inputs_of_lane(l, t, lane)));
}

static void run_each_lane(lowering *l, tinct_ref at)
{
    lane_loop loop = begin_lanes(l);
    (l->body[at].op == TINCT_OP_FOR ? run_turned_loop : run_turned_branch)(l, at, loop.lane);
    end_lanes(l, &loop);
}

void lower_turned(lowering *l, tinct_ref at)
{
    const turn_plan *t = l->known->of[at].turn;
    if (l->body[at].op == TINCT_OP_FOR) {
        note(l, &l->body[at],
             tinct_format(l->arena, "loop with %u lanes along its rounds", t->general->lanes));
        run_each_lane(l, at);
        return;
    }
    note(l, &l->body[at],
         tinct_format(l->arena, "scalar code for when up to %u lanes take it", t->most_lanes));
    LLVMBasicBlockRef many = new_block(l, "many");
    leave_if(l, combine(l, TINCT_OP_LT, TINCT_I64, number(l, t->most_lanes), count_lanes(l)), many,
             false);
    run_each_lane(l, at);
    LLVMBuildBr(l->b, l->idle);
    LLVMPositionBuilderAtEnd(l->b, many);
}
