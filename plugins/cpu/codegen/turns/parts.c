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

static LLVMValueRef *inputs_of_lane(lowering *l, const turn_plan *t, LLVMValueRef lane)
{
    const tinct_function *task = &t->region.task;
    LLVMValueRef *inputs = TINCT_NEW(l->arena, LLVMValueRef, t->region.input_count);
    for (const tinct_inst *inst = task->body.items; inst < task->body.items + task->body.count;
         inst++)
        if (inst->op == TINCT_OP_ARG)
            inputs[inst->index] = input_of_lane(l, t->region.inputs[inst->index], lane);
    return inputs;
}

static LLVMValueRef bound_of_lane(lowering *l, tinct_ref loop, uint32_t k, LLVMValueRef lane)
{
    return convert(l, TINCT_I64, l->body[loop].type, lane_of(l, l->body[loop].args[k], lane));
}

/* The task around says which updates may wait, and has the copies. A branch also uses its
 * accumulators. A loop has its own: first the totals, and then some that go to memory as it ends.
 */
static const updates *plan_version(const lowering *around, const turn_plan *t, const facts *known)
{
    const outline *region = &t->region;
    updates *plan = plan_updates(around->arena, around->unit->ir, known, false);
    plan->accumulators.count = 0;
    for (uint32_t k = 0; k < region->totals.count; k++) {
        plan->of[region->first_total + k] = (update_plan){true, k, NO_COPY};
        TINCT_PUSH(around->arena, plan->accumulators, region->first_total + k);
    }
    for (tinct_ref at = 0; at < region->first_total; at++) {
        if (region->task.body.items[at].op != TINCT_OP_ATOMIC)
            continue;
        bool stands_still = plan->of[at].accumulator != NO_ACCUMULATOR;
        plan->of[at] = around->updates ? around->updates->of[at + region->shift]
                                       : (update_plan){false, NO_ACCUMULATOR, NO_COPY};
        if (known->loop && stands_still && plan->accumulators.count < MAX_ACCUMULATORS) {
            plan->of[at].accumulator = plan->accumulators.count;
            TINCT_PUSH(around->arena, plan->accumulators, at);
        }
    }
    return plan;
}

static lowering *begin_version(const lowering *around, const turn_plan *t, const facts *known,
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

/* `before` is the variable as the loop began. If it is a scalar, every lane comes to one total. */
static void add_to_total(lowering *l, total each, LLVMValueRef before, LLVMValueRef lane,
                         LLVMValueRef share)
{
    LLVMValueRef slot = l->values[each.variable];
    bool varies = l->known->of[each.variable].shape != SHAPE_UNIFORM;
    LLVMValueRef sum =
        combine(l, each.update, l->body[each.variable].type,
                varies ? LLVMBuildExtractElement(l->b, before, lane, "") : before, share);
    LLVMBuildStore(
        l->b, varies ? LLVMBuildInsertElement(l->b, load_slot(l, slot), sum, lane, "") : sum, slot);
}

static void run_loop_for_lane(lowering *l, tinct_ref at, LLVMValueRef lane,
                              const LLVMValueRef *before)
{
    const turn_plan *t = l->known->of[at].turn;
    const totals *all = &t->region.totals;
    LLVMValueRef first = bound_of_lane(l, at, 0, lane);
    LLVMValueRef end = bound_of_lane(l, at, 1, lane);
    LLVMBasicBlockRef done = new_block(l, "turned");
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntSGE, first, end, ""), done, false);
    const LLVMValueRef *inputs = inputs_of_lane(l, t, lane);
    lowering *vector = begin_version(l, t, t->general, inputs);
    lowering *scalar = begin_version(l, t, t->scalar, inputs);
    run_rounds(t, vector, scalar, first, end);
    flush_accumulators(vector, all->count);
    flush_accumulators(scalar, all->count);
    for (uint32_t k = 0; k < all->count; k++) {
        total each = all->items[k];
        add_to_total(l, each, before[k], lane,
                     combine(l, each.update, l->body[each.variable].type, accumulated(vector, k),
                             accumulated(scalar, k)));
    }
    enter_block(l, done);
}

/* Scalar code would store such a cell behind the back of the register that holds it.
 * Which cells are kept differs between a row's edges and its interior. */
static bool stores_kept_cell(const lowering *l, tinct_ref branch)
{
    for (tinct_ref at = branch; at < end_of(l->known, branch); at++)
        if (l->known->of[at].kept && l->known->of[at].kept < branch)
            return true;
    return false;
}

static void run_if_few(lowering *l, tinct_ref branch)
{
    const turn_plan *t = l->known->of[branch].turn;
    uint32_t most = t->most_lanes;
    note(l, &l->body[branch + (l->body[branch].op == TINCT_OP_END)],
         tinct_format(l->arena, "scalar code for when up to %u lanes take it", most));
    LLVMBasicBlockRef many = new_block(l, "many");
    leave_if(l, combine(l, TINCT_OP_LT, TINCT_I64, number(l, most), count_lanes(l)), many, false);
    lane_loop each = begin_lanes(l);
    lower_serial_task(begin_version(l, t, t->scalar, inputs_of_lane(l, t, each.lane)));
    end_lanes(l, &each);
    LLVMBuildBr(l->b, l->idle);
    LLVMPositionBuilderAtEnd(l->b, many);
}

static void run_loop(lowering *l, tinct_ref loop)
{
    const turn_plan *t = l->known->of[loop].turn;
    uint32_t lanes = t->general->lanes;
    note(l, &l->body[loop], tinct_format(l->arena, "loop with %u lanes along its rounds", lanes));
    LLVMValueRef before[MAX_TOTALS] = {0};
    for (uint32_t k = 0; k < t->region.totals.count; k++)
        before[k] = load_slot(l, l->values[t->region.totals.items[k].variable]);
    lane_loop each = begin_lanes(l);
    run_loop_for_lane(l, loop, each.lane, before);
    end_lanes(l, &each);
}

/* Whether the first rounds of a lane that has some meet each other. The others' are likely to. */
static LLVMValueRef rounds_meet(lowering *l, tinct_ref loop, LLVMValueRef lane)
{
    const turn_plan *t = l->known->of[loop].turn;
    lowering *part = begin_part(l, t->general, inputs_of_lane(l, t, lane));
    lower_invariants(part, true);
    row r = {bound_of_lane(l, loop, 0, lane), .length = number(l, STRIP)};
    return LLVMBuildICmp(l->b, LLVMIntEQ, lower_hazards(part, &t->hazards, &r).end, r.length, "");
}

static LLVMValueRef long_lanes(lowering *l, tinct_ref loop)
{
    LLVMValueRef first = vector_of(l, l->body[loop].args[0]);
    LLVMValueRef end = vector_of(l, l->body[loop].args[1]);
    LLVMValueRef fewest = integer(LLVMTypeOf(end), l->known->of[loop].turn->fewest_rounds);
    LLVMValueRef is_long =
        LLVMBuildICmp(l->b, LLVMIntUGE, LLVMBuildSub(l->b, end, first, ""), fewest, "");
    is_long = LLVMBuildAnd(l->b, is_long, LLVMBuildICmp(l->b, LLVMIntSLT, first, end, ""), "");
    return LLVMBuildAnd(l->b, l->mask, is_long, "");
}

/* The report leaves out the usual way, which is the exception here. */
static void run_if_it_pays(lowering *l, tinct_ref loop)
{
    LLVMBasicBlockRef usual = new_block(l, "usual");
    LLVMBasicBlockRef done = new_block(l, "either_way");
    LLVMValueRef mask = long_lanes(l, loop);
    leave_if(l, LLVMBuildNot(l->b, any_lane(l, mask), ""), usual, false);
    if (may_always_meet(&l->known->of[loop].turn->hazards))
        leave_if(l, rounds_meet(l, loop, first_lane(l, mask)), usual, false);
    run_loop(l, loop);
    LLVMBuildBr(l->b, done);
    LLVMPositionBuilderAtEnd(l->b, usual);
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
        (f->turn->fewest_rounds ? run_if_it_pays : run_loop)(l, at);
    else if (!stores_kept_cell(l, at))
        run_if_few(l, at);
}
