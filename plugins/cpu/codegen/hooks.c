/* How compiled code reaches the launch: through its `worker`. */
#include "codegen.h"

/* Nothing changes the worker while a task runs, so LLVM may read it anywhere. */
static LLVMValueRef read_at(lowering *l, LLVMTypeRef type, LLVMValueRef base, size_t offset)
{
    LLVMValueRef pointer = pointer_add(l, base, integer(l->i64, (int64_t)offset));
    return with_tag(l, LLVMBuildLoad2(l->b, type, pointer, ""), TAG_LAUNCH);
}

#define READ_WORKER(l, type, member) read_at(l, type, (l)->launch, offsetof(worker, member))

static LLVMValueRef read_param(lowering *l, LLVMTypeRef type, uint32_t index, size_t member)
{
    return read_at(l, type, READ_WORKER(l, l->pointer, params),
                   index * sizeof(tinct_word) + member);
}

static LLVMValueRef launch_value(lowering *l, const tinct_inst *inst)
{
    switch (inst->op) {
    case TINCT_OP_PARAM:
        return from_word(l, inst->type,
                         read_param(l, l->i64, inst->index, offsetof(tinct_word, bits)));
    case TINCT_OP_BUFFER: return read_param(l, l->pointer, inst->index, offsetof(tinct_word, bits));
    case TINCT_OP_SIZE:
        return read_param(l, l->i64, l->body[inst->args[0]].index, offsetof(tinct_word, size));
    case TINCT_OP_SEED: return READ_WORKER(l, l->i64, seed);
    case TINCT_OP_COUNTER: return READ_WORKER(l, l->i64, counter);
    case TINCT_OP_FRAME: return READ_WORKER(l, l->pointer, frame);
    default: return READ_WORKER(l, l->pointer, scratch);
    }
}

static void report(lowering *l, const tinct_inst *inst, LLVMValueRef words, uint32_t count)
{
    LLVMValueRef args[] = {l->launch, integer(l->i32, inst->site), words, integer(l->i32, count)};
    call_external(l, inst->op == TINCT_OP_PRINT ? PRINT_SYMBOL : FAULT_SYMBOL,
                  scalar_type(l, TINCT_VOID), args, TINCT_COUNT(args), false);
}

/* Volatile rather than atomic, which would keep LLVM from moving any other load out of the loop. */
static LLVMValueRef stopped(lowering *l)
{
    LLVMValueRef stop = read_at(l, l->i32, READ_WORKER(l, l->pointer, stop), 0);
    LLVMSetVolatile(stop, true);
    return LLVMBuildIsNotNull(l->b, stop, "");
}

static LLVMValueRef stack_is_full(lowering *l)
{
    LLVMValueRef top = call_intrinsic(l, "llvm.stacksave", &l->pointer, 1, NULL, 0);
    return LLVMBuildICmp(l->b, LLVMIntULT, top, READ_WORKER(l, l->pointer, stack_limit), "");
}

static LLVMValueRef has_company(lowering *l)
{
    return LLVMBuildIsNotNull(l->b, READ_WORKER(l, l->i32, has_company), "");
}

static bool has_copy(const lowering *l, uint32_t copy)
{
    return generator_of(l)->task->copies[copy].required;
}

static LLVMValueRef copy_of(lowering *l, uint32_t copy)
{
    return read_at(l, l->pointer, l->launch, offsetof(worker, copies) + copy * sizeof(char *));
}

lower_target cpu_target(const processor *cpu)
{
    return (lower_target){.launch_value = launch_value,
                          .maths = call_maths,
                          .report = report,
                          .stopped = stopped,
                          .stack_is_full = stack_is_full,
                          .turn = lower_turned,
                          .has_company = has_company,
                          .copy_of = copy_of,
                          .has_copy = has_copy,
                          .permute = cpu->permute,
                          .permute_lanes = cpu->vector_bytes / 4,
                          .table_bytes = cpu->vector_bytes * cpu->registers / 2,
                          .masked_from = cpu->masked_from,
                          .gather_from = cpu->gather_from,
                          .scatter_from = cpu->scatter_from,
                          .mask_registers = cpu->masked_from == 1};
}
