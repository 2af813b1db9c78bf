/* Checks and prints, which pass one lane's operands to the host. */
#include "lowering.h"

static void report(lowering *l, const tinct_inst *inst, uint32_t first, LLVMValueRef lane)
{
    uint32_t count = inst->arg_count - first;
    bool is_large = count > TINCT_FAULT_VALUES;
    if (!l->words)
        l->words = new_slot(l, LLVMArrayType2(l->i64, TINCT_FAULT_VALUES));
    LLVMValueRef words = is_large ? new_slot(l, LLVMArrayType2(l->i64, count)) : l->words;
    for (uint32_t k = 0; k < count; k++)
        LLVMBuildStore(l->b, to_word(l, lane_of(l, inst->args[first + k], lane)),
                       pointer_add(l, words, integer(l->i64, 8 * (int64_t)k)));
    l->target->report(l, inst, words, count);
}

void lower_check(lowering *l, const tinct_inst *inst)
{
    tinct_ref condition = inst->args[0];
    if (fact_of(l, condition)->range.low)
        return;
    bool varies = !is_uniform(l, condition);
    note(l, inst, varies ? "check in every lane" : "scalar check");
    LLVMValueRef failed = LLVMBuildNot(l->b, scalar_of(l, condition), "");
    LLVMValueRef culprits = varies ? LLVMBuildAnd(l->b, l->mask, failed, "") : l->mask;
    LLVMBasicBlockRef fault = l->retry ? l->retry : new_block(l, "fault");
    leave_if(l, varies ? any_lane(l, culprits) : failed, fault, true);
    if (l->retry)
        return;
    LLVMBasicBlockRef passed = LLVMGetInsertBlock(l->b);
    LLVMPositionBuilderAtEnd(l->b, fault);
    report(l, inst, 1, first_lane(l, culprits));
    LLVMBuildBr(l->b, l->abandon);
    LLVMPositionBuilderAtEnd(l->b, passed);
}

void lower_print(lowering *l, const tinct_inst *inst)
{
    lane_loop loop = begin_lanes(l);
    report(l, inst, 0, loop.lane);
    end_lanes(l, &loop);
}

void leave_if_stopped(lowering *l)
{
    leave_if(l, l->target->stopped(l), l->abandon, true);
}
