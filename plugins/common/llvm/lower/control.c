/*
 * Control flow. Where the lanes agree it is plain branches. Where they may not, the region is
 * masked: the lanes that do not belong there are idle, and it is skipped when all are.
 */
#include "lowering.h"

enum {
    FLAT_COST = 12,       /* a masked region up to this long costs less than testing its mask */
    SHORT_LOOP = 1 << 16, /* an innermost loop up to this long need not look for a cancellation */
    SHORT_NEST = 8,
    BLOCK_ACCESSES = 48
};

static LLVMValueRef no_lanes(const lowering *l)
{
    return LLVMConstNull(LLVMTypeOf(l->all_lanes));
}

static LLVMValueRef reload_mask(lowering *l)
{
    return l->mask = load_slot(l, l->mask_slot);
}

static void go_on_if_any(lowering *l, LLVMBasicBlockRef otherwise)
{
    leave_if(l, LLVMBuildNot(l->b, any_lane(l, l->mask), ""), otherwise, false);
}

/* What an instruction costs in a region that may run with no active lane; too much if it cannot. */
static uint32_t flat_cost(const lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    const fact *f = fact_of(l, at);
    switch (inst->op) {
    case TINCT_OP_VAR:
    case TINCT_OP_GET:
    case TINCT_OP_BREAK:
    case TINCT_OP_CONTINUE:
    case TINCT_OP_RETURN: return 0;
    case TINCT_OP_SET: return 1;
    case TINCT_OP_DIV:
    case TINCT_OP_MOD:
    case TINCT_OP_SQRT: return FLAT_COST / 2;
    case TINCT_OP_CHECK: return fact_of(l, inst->args[0])->range.low ? 0 : FLAT_COST + 1;
    case TINCT_OP_ATOMIC:
        return l->updates->of[at].accumulator != NO_ACCUMULATOR ? 1 : FLAT_COST + 1;
    case TINCT_OP_LOAD:
    case TINCT_OP_STORE:
        return l->target->mask_registers && fact_of(l, inst->args[1])->shape == SHAPE_LINEAR
                   ? 2
                   : FLAT_COST + 1;
    default:
        if (tinct_ops[inst->op].effect != TINCT_EFFECT_PURE || is_library_maths(inst->op))
            return FLAT_COST + 1;
        return f->shape == SHAPE_VARYING;
    }
}

static bool is_flat(const lowering *l, tinct_ref begin, tinct_ref end)
{
    uint32_t cost = 0;
    for (tinct_ref at = begin; at < end && cost <= FLAT_COST; at++)
        cost += flat_cost(l, at);
    return cost <= FLAT_COST;
}

/* Runs a region in the lanes of `mask`, and gives those that reach its end. */
static LLVMValueRef lower_masked(lowering *l, LLVMValueRef mask, tinct_ref begin, tinct_ref end)
{
    if (begin >= end)
        return mask;
    LLVMBasicBlockRef outer = l->idle;
    l->idle = new_block(l, "merge");
    set_mask(l, mask);
    if (!is_flat(l, begin, end))
        go_on_if_any(l, l->idle);
    if (fact_of(l, begin - 1)->turn)
        l->target->turn(l, begin - 1);
    lower_region(l, begin, end);
    enter_block(l, l->idle);
    l->idle = outer;
    return reload_mask(l);
}

static void lower_masked_if(lowering *l, tinct_ref at, tinct_ref middle, tinct_ref end)
{
    LLVMValueRef outer = l->mask;
    note(l, &l->body[at], "branch on which lanes may differ");
    LLVMValueRef condition = vector_of(l, l->body[at].args[0]);
    LLVMValueRef taken = lower_masked(l, LLVMBuildAnd(l->b, outer, condition, ""), at + 1, middle);
    LLVMValueRef others = LLVMBuildAnd(l->b, outer, LLVMBuildNot(l->b, condition, ""), "");
    others = lower_masked(l, others, middle + 1, end);
    bool leaks = fact_of(l, at)->leaks;
    set_mask(l, leaks ? LLVMBuildOr(l->b, taken, others, "") : outer);
    if (leaks)
        go_on_if_any(l, l->idle);
    if (fact_of(l, end)->turn)
        l->target->turn(l, end);
}

static void lower_if(lowering *l, tinct_ref at)
{
    const fact *condition = fact_of(l, l->body[at].args[0]);
    tinct_ref middle = l->body[at].end;
    tinct_ref end = tinct_ir_region_end(l->body, at);
    if (is_constant(condition)) {
        lower_region(l, (condition->range.low ? at : middle) + 1,
                     condition->range.low ? middle : end);
        return;
    }
    if (fact_of(l, at)->masked) {
        lower_masked_if(l, at, middle, end);
        return;
    }
    LLVMValueRef outer = l->mask;
    LLVMBasicBlockRef otherwise = new_block(l, "else");
    LLVMBasicBlockRef join = new_block(l, "join");
    leave_if(l, LLVMBuildNot(l->b, scalar_of(l, l->body[at].args[0]), ""), otherwise, false);
    lower_region(l, at + 1, middle);
    LLVMBuildBr(l->b, join);
    LLVMPositionBuilderAtEnd(l->b, otherwise);
    l->mask = outer;
    lower_region(l, middle + 1, end);
    enter_block(l, join);
    l->mask = fact_of(l, at)->leaks ? reload_mask(l) : outer;
}

/* How often a loop looks for a cancellation. A look in each round keeps LLVM from vectorising. */
typedef enum polling { POLL_NEVER, POLL_EACH_STRIP, POLL_EACH_ROUND } polling;

static polling choose_polling(const lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    wide trips = inst->op == TINCT_OP_FOR ? most_trips(l->known, inst) : SHORT_LOOP + 1;
    for (tinct_ref k = at + 1; k < inst->end && trips > SHORT_NEST; k++)
        if (l->body[k].op == TINCT_OP_LOOP || l->body[k].op == TINCT_OP_FOR)
            return POLL_EACH_ROUND;
    if (trips <= SHORT_LOOP)
        return POLL_NEVER;
    return inst->op == TINCT_OP_FOR && l->lanes == 1 ? POLL_EACH_STRIP : POLL_EACH_ROUND;
}

static LLVMValueRef end_of_strip(lowering *l, const tinct_inst *loop, LLVMValueRef counter)
{
    LLVMValueRef first = load_slot(l, counter);
    LLVMValueRef far =
        call_simple(l, "llvm.sadd.sat", first, integer(LLVMTypeOf(first), SHORT_LOOP));
    return combine(l, TINCT_OP_MIN, loop->type, far, scalar_of(l, loop->args[1]));
}

/* Leaves the loop unless some lane has another round to go. `counter` is NULL for a `loop`. */
static void test_loop(lowering *l, tinct_ref at, LLVMValueRef counter)
{
    const tinct_inst *inst = &l->body[at];
    if (fact_of(l, at)->masked) {
        if (counter) {
            /* The counter's range holds only in the body, so this cannot use vector_of. */
            LLVMValueRef next = in_lanes(l, load_slot(l, counter), fact_of(l, at)->stride);
            LLVMValueRef more =
                LLVMBuildICmp(l->b, LLVMIntSLT, next, vector_of(l, inst->args[1]), "");
            set_mask(l, LLVMBuildAnd(l->b, l->mask, more, ""));
        }
        go_on_if_any(l, l->loop->exit);
    } else if (counter) {
        LLVMValueRef end = scalar_of(l, inst->args[1]);
        leave_if(l, LLVMBuildICmp(l->b, LLVMIntSGE, load_slot(l, counter), end, ""), l->loop->exit,
                 false);
    }
}

/* Gives the count as it was. */
static LLVMValueRef count_up(lowering *l, LLVMValueRef counter)
{
    LLVMValueRef count = load_slot(l, counter);
    LLVMBuildStore(l->b, LLVMBuildAdd(l->b, count, integer(LLVMTypeOf(count), 1), ""), counter);
    return count;
}

/* The test comes before the loop and at its foot, so that LLVM knows that the body has run once. */
static void lower_rounds(lowering *l, tinct_ref at, LLVMValueRef counter)
{
    const fact *f = fact_of(l, at);
    LLVMValueRef outer = l->mask;
    LLVMValueRef outer_round = l->round;
    LLVMValueRef rounds = variable_for(l, at, integer(l->i32, 0));
    LLVMBasicBlockRef strip = new_block(l, "strip");
    LLVMBasicBlockRef head = new_block(l, "loop");
    polling poll = choose_polling(l, at);
    if (counter)
        test_loop(l, at, counter);
    enter_block(l, strip);
    LLVMValueRef end = poll == POLL_EACH_STRIP ? end_of_strip(l, &l->body[at], counter) : NULL;
    enter_block(l, head);
    if (f->masked || f->leaks)
        reload_mask(l);
    if (f->masked)
        l->loop->continued = variable_for(l, at, no_lanes(l));
    if (counter)
        l->values[at] = load_slot(l, counter);
    l->round = count_up(l, rounds);
    lower_region(l, at + 1, l->body[at].end);
    l->round = outer_round;

    enter_block(l, l->loop->latch);
    l->mask = outer;
    if (f->masked)
        set_mask(l, LLVMBuildOr(l->b, reload_mask(l), load_slot(l, l->loop->continued), ""));
    if (counter)
        count_up(l, counter);
    if (end)
        leave_if(l, LLVMBuildICmp(l->b, LLVMIntSLT, load_slot(l, counter), end, ""), head, false);
    if (poll != POLL_NEVER)
        leave_if_stopped(l);
    test_loop(l, at, counter);
    LLVMBuildBr(l->b, end ? strip : head);
}

void lower_loop(lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    const fact *f = fact_of(l, at);
    open_loop *outer_loop = l->loop;
    LLVMBasicBlockRef outer_idle = l->idle;
    LLVMValueRef outer = l->mask;
    open_loop loop = {at, .latch = new_block(l, "latch"), .exit = new_block(l, "exit")};
    if (f->masked)
        note(l, inst, "loop that lanes leave at different times");
    l->loop = &loop;
    l->idle = f->masked ? loop.latch : outer_idle;
    lower_rounds(l, at,
                 inst->op == TINCT_OP_FOR
                     ? variable_for(l, at, value_as(l, inst->args[0], f->shape == SHAPE_VARYING))
                     : NULL);
    l->loop = outer_loop;
    l->idle = outer_idle;

    LLVMPositionBuilderAtEnd(l->b, loop.exit);
    if (f->leaks)
        outer =
            LLVMBuildAnd(l->b, outer, LLVMBuildNot(l->b, load_slot(l, l->returned_slot), ""), "");
    set_mask(l, outer);
    if (f->leaks && f->masked)
        go_on_if_any(l, l->idle);
}

static void lower_jump(lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    bool is_return = inst->op == TINCT_OP_RETURN;
    if (inst->arg_count)
        LLVMBuildStore(l->b, scalar_of(l, inst->args[0]), l->result_slot);
    if (fact_of(l, at)->masked) {
        LLVMValueRef waiting = is_return ? l->returned_slot : l->loop->continued;
        if (inst->op != TINCT_OP_BREAK)
            LLVMBuildStore(l->b, LLVMBuildOr(l->b, load_slot(l, waiting), l->mask, ""), waiting);
        set_mask(l, no_lanes(l));
        LLVMBuildBr(l->b, l->idle);
    } else {
        LLVMBuildBr(l->b, is_return                    ? l->done
                          : inst->op == TINCT_OP_BREAK ? l->loop->exit
                                                       : l->loop->latch);
    }
    LLVMPositionBuilderAtEnd(l->b, new_block(l, "unreachable"));
}

static void lower_set(lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    LLVMValueRef slot = l->values[inst->args[0]];
    LLVMValueRef value = value_as(l, inst->args[1], !is_uniform(l, inst->args[0]));
    if (fact_of(l, at)->masked)
        value = LLVMBuildSelect(l->b, l->mask, value, load_slot(l, slot), "");
    LLVMBuildStore(l->b, value, slot);
}

static LLVMValueRef lower_value(lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    switch (inst->op) {
    case TINCT_OP_CONST: return constant(l, inst->type, inst->bits);
    case TINCT_OP_INDEX:
        return LLVMBuildTrunc(l->b, l->indices[inst->index], scalar_type(l, inst->type), "");
    case TINCT_OP_ARG:
    case TINCT_OP_REF:
        return l->inputs ? l->inputs[inst->index]
                         : LLVMGetParam(l->function, HIDDEN_ARGS + inst->index);
    case TINCT_OP_PARAM:
    case TINCT_OP_SEED:
    case TINCT_OP_COUNTER:
    case TINCT_OP_BUFFER:
    case TINCT_OP_FRAME:
    case TINCT_OP_SCRATCH:
    case TINCT_OP_SIZE: return l->target->launch_value(l, inst);
    case TINCT_OP_VAR: return variable_for(l, at, value_as(l, inst->args[0], !is_uniform(l, at)));
    case TINCT_OP_GET: return load_slot(l, l->values[inst->args[0]]);
    case TINCT_OP_LOCAL: return lower_local(l, at);
    case TINCT_OP_LOAD: return lower_load(l, at);
    case TINCT_OP_ATOMIC:
    case TINCT_OP_CAS: return lower_atomic(l, at);
    case TINCT_OP_CALL: return lower_call(l, at);
    case TINCT_OP_SHARED:
    case TINCT_OP_BARRIER:
    case TINCT_OP_SHUFFLE:
    case TINCT_OP_BALLOT: return l->target->cooperate(l, at);
    default: return is_constant(fact_of(l, at)) ? NULL : lower_arithmetic(l, at);
    }
}

void lower_inst(lowering *l, tinct_ref at)
{
    const tinct_inst *inst = &l->body[at];
    switch (inst->op) {
    case TINCT_OP_IF: lower_if(l, at); break;
    case TINCT_OP_LOOP:
    case TINCT_OP_FOR: (fact_of(l, at)->turn ? l->target->turn : lower_loop)(l, at); break;
    case TINCT_OP_BREAK:
    case TINCT_OP_CONTINUE:
    case TINCT_OP_RETURN: lower_jump(l, at); break;
    case TINCT_OP_SET: lower_set(l, at); break;
    case TINCT_OP_STORE: lower_store(l, at); break;
    case TINCT_OP_CHECK: lower_check(l, inst); break;
    case TINCT_OP_PRINT: lower_print(l, inst); break;
    case TINCT_OP_FENCE:
        if (inst->order > TINCT_ORDER_RELAXED)
            LLVMBuildFence(l->b, ordering_of(inst->order), false, "");
        break;
    default: l->values[at] = lower_value(l, at); break;
    }
}

/* LLVM's scheduler takes time quadratic in the accesses of a basic block, so a long run of them is
 * cut up by a branch that LLVM cannot remove. */
void lower_region(lowering *l, tinct_ref begin, tinct_ref end)
{
    uint32_t accesses = 0;
    for (tinct_ref at = begin; at < end; at++) {
        if (tinct_op_is_access(l->body[at].op) && ++accesses % BLOCK_ACCESSES == 0)
            leave_if_stopped(l);
        tinct_effect effect = tinct_ops[l->body[at].op].effect;
        if (effect == TINCT_EFFECT_OPENS || effect == TINCT_EFFECT_JUMPS)
            apply_batch(l);
        if (!l->hoisted[at])
            lower_inst(l, at);
        if (effect == TINCT_EFFECT_OPENS)
            at = tinct_ir_region_end(l->body, at);
    }
    apply_batch(l);
}
