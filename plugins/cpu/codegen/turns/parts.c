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

/* Scalar code would store such a cell behind the back of the register that holds it. */
static bool stores_kept_cell(const lowering *l, tinct_ref branch)
{
    for (tinct_ref at = branch; at < l->body[branch].end; at++)
        if (l->known->of[at].kept && l->known->of[at].kept < branch)
            return true;
    return false;
}

static void run_if_few(lowering *l, tinct_ref branch)
{
    uint32_t most = l->known->of[branch].turn->most_lanes;
    note(l, &l->body[branch],
         tinct_format(l->arena, "scalar code for when up to %u lanes take it", most));
    LLVMBasicBlockRef many = new_block(l, "many");
    leave_if(l, combine(l, TINCT_OP_LT, TINCT_I64, number(l, most), count_lanes(l, l->mask)), many,
             false);
    run_each_lane(l, branch);
    LLVMBuildBr(l->b, l->idle);
    LLVMPositionBuilderAtEnd(l->b, many);
}

static void run_loop(lowering *l, tinct_ref loop)
{
    uint32_t lanes = l->known->of[loop].turn->general->lanes;
    note(l, &l->body[loop], tinct_format(l->arena, "loop with %u lanes along its rounds", lanes));
    run_each_lane(l, loop);
}

/* The report leaves out the usual way, which only short loops take. */
static void run_if_long(lowering *l, tinct_ref loop)
{
    const tinct_ref *bounds = l->body[loop].args;
    LLVMValueRef trips = LLVMBuildSub(l->b, vector_of(l, bounds[1]), vector_of(l, bounds[0]), "");
    LLVMValueRef fewest = integer(LLVMTypeOf(trips), l->known->of[loop].turn->fewest_rounds);
    LLVMValueRef is_long = LLVMBuildICmp(l->b, LLVMIntSGE, trips, fewest, "");
    LLVMBasicBlockRef brief = new_block(l, "brief");
    LLVMBasicBlockRef done = new_block(l, "either_way");
    leave_if(l, LLVMBuildIsNull(l->b, count_lanes(l, LLVMBuildAnd(l->b, l->mask, is_long, "")), ""),
             brief, false);
    run_loop(l, loop);
    LLVMBuildBr(l->b, done);
    LLVMPositionBuilderAtEnd(l->b, brief);
    bool was_quiet = l->is_quiet;
    l->is_quiet = true;
    lower_loop(l, loop);
    l->is_quiet = was_quiet;
    enter_block(l, done);
}

void lower_turned(lowering *l, tinct_ref at)
{
    const fact *f = &l->known->of[at];
    if (l->body[at].op == TINCT_OP_FOR)
        (f->turn->fewest_rounds ? run_if_long : run_loop)(l, at);
    else if (!stores_kept_cell(l, at))
        run_if_few(l, at);
}
