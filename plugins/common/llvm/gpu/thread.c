/* One thread of a kernel: what it is given, and how it prints, gives up and learns to stop. */
#include "gpu.h"

enum {
    STATE_PERIOD = 256, /* in ticks: the device's flag is hundreds of cycles away */
    MAILBOX_TURNS = 64  /* and the host's is across a bus, so blocks take turns to read it */
};

#define THREAD(member) offsetof(gpu_thread, member)

static LLVMValueRef number(const lowering *l, uint64_t value)
{
    return integer(l->i64, (int64_t)value);
}

static LLVMValueRef load_word(lowering *l, LLVMValueRef pointer)
{
    return with_tag(l, LLVMBuildLoad2(l->b, l->i64, pointer, ""), TAG_LAUNCH);
}

static LLVMValueRef store_word(lowering *l, LLVMValueRef pointer, LLVMValueRef word)
{
    return with_tag(l, LLVMBuildStore(l->b, word, pointer), TAG_LAUNCH);
}

/* Volatile rather than atomic, which would keep LLVM from moving other accesses past it. */
static LLVMValueRef uncached(LLVMValueRef access)
{
    LLVMSetVolatile(access, true);
    return access;
}

static LLVMValueRef in_thread(lowering *l, size_t offset)
{
    return pointer_add(l, l->launch, number(l, offset));
}

LLVMValueRef read_thread(lowering *l, size_t offset)
{
    return load_word(l, in_thread(l, offset));
}

static void write_thread(lowering *l, size_t offset, LLVMValueRef word)
{
    store_word(l, in_thread(l, offset), word);
}

static LLVMValueRef global(lowering *l, LLVMValueRef address, size_t offset)
{
    LLVMTypeRef type = LLVMPointerTypeInContext(l->unit->context, GLOBAL_SPACE);
    return pointer_add(l, LLVMBuildIntToPtr(l->b, address, type, ""), number(l, offset));
}

/* By way of the device's address space, so that LLVM can choose that space's instructions. */
static LLVMValueRef as_memory(lowering *l, LLVMValueRef address)
{
    return LLVMBuildAddrSpaceCast(l->b, global(l, address, 0), l->pointer, "");
}

static LLVMValueRef in_state(lowering *l, size_t offset)
{
    return global(l, ARGUMENT(l, state), offset);
}

LLVMValueRef read_state(lowering *l, size_t offset)
{
    return load_word(l, in_state(l, offset));
}

static LLVMValueRef in_mailbox(lowering *l, size_t offset)
{
    return global(l, read_state(l, offsetof(gpu_state, mailbox)), offset);
}

static LLVMValueRef word_at(lowering *l, LLVMValueRef base, LLVMValueRef index)
{
    return LLVMBuildGEP2(l->b, l->i64, base, &index, 1, "");
}

LLVMValueRef thread_in_block(lowering *l)
{
    return call_external(l, "tinct.thread", l->i32, NULL, 0, true);
}

static LLVMValueRef block_in_grid(lowering *l)
{
    return call_external(l, "tinct.block", l->i32, NULL, 0, true);
}

LLVMValueRef thread_in_grid(lowering *l)
{
    LLVMValueRef first =
        LLVMBuildNUWMul(l->b, block_in_grid(l), integer(l->i32, generator_of(l)->block), "");
    return LLVMBuildNUWAdd(l->b, first, thread_in_block(l), "");
}

static LLVMValueRef read_param(lowering *l, uint32_t index, size_t member)
{
    size_t offset = index * sizeof(tinct_word) + member;
    if (gpu_direct_params(l->unit->ir->params.count))
        return read_thread(l, THREAD(params) + offset);
    return load_word(l, global(l, ARGUMENT(l, params), offset));
}

static LLVMValueRef own_scratch(lowering *l, const tinct_inst *inst)
{
    LLVMValueRef offset = LLVMBuildMul(l->b, LLVMBuildZExt(l->b, thread_in_grid(l), l->i64, ""),
                                       scratch_stride(l, scalar_of(l, inst->args[0])), "");
    return pointer_add(l, as_memory(l, read_state(l, offsetof(gpu_state, scratch))), offset);
}

static LLVMValueRef launch_value(lowering *l, const tinct_inst *inst)
{
    const size_t bits = offsetof(tinct_word, bits);
    switch (inst->op) {
    case TINCT_OP_PARAM: return from_word(l, inst->type, read_param(l, inst->index, bits));
    case TINCT_OP_BUFFER: return as_memory(l, read_param(l, inst->index, bits));
    case TINCT_OP_SIZE:
        return read_param(l, l->body[inst->args[0]].index, offsetof(tinct_word, size));
    case TINCT_OP_SEED: return ARGUMENT(l, seed);
    case TINCT_OP_COUNTER: return ARGUMENT(l, counter);
    case TINCT_OP_FRAME: return as_memory(l, ARGUMENT(l, frame));
    default: return own_scratch(l, inst);
    }
}

static LLVMValueRef call_maths(lowering *l, tinct_op op, tinct_type type, LLVMValueRef *args)
{
    const gpu_target *target = generator_of(l)->target;
    const char *name = tinct_format(l->arena, "%s%s%s", target->maths_prefix, tinct_ops[op].name,
                                    type == TINCT_F32 ? target->f32_suffix : target->f64_suffix);
    return call_external(l, name, LLVMTypeOf(args[0]), args, args[1] ? 2 : 1, true);
}

/* Giving up. The report waits for the thread's end, so that a check costs no call; the flag does
 * not, since the thread may be held there by a neighbour that only the flag will stop. */

void give_up(lowering *l, gpu_halt why, uint32_t site, LLVMValueRef *values, uint32_t count)
{
    write_thread(l, THREAD(report.halt), number(l, why));
    write_thread(l, THREAD(report.site), number(l, site));
    write_thread(l, THREAD(report.count), number(l, count));
    for (uint32_t k = 0; k < count; k++)
        write_thread(l, THREAD(report.values) + 8 * k, values[k]);
    uncached(store_word(l, in_state(l, offsetof(gpu_state, stopped)), ARGUMENT(l, task)));
}

static LLVMValueRef add_to_state(lowering *l, size_t offset, uint64_t amount)
{
    return LLVMBuildAtomicRMW(l->b, LLVMAtomicRMWBinOpAdd, in_state(l, offset), number(l, amount),
                              LLVMAtomicOrderingMonotonic, false);
}

void post_report(lowering *l)
{
    LLVMBasicBlockRef done = new_block(l, "reported");
    LLVMValueRef halt = read_thread(l, THREAD(report.halt));
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntULE, halt, number(l, GPU_FOLLOWED), ""), done, false);
    leave_if(l, LLVMBuildIsNotNull(l->b, add_to_state(l, offsetof(gpu_state, claimed), 1), ""),
             done, false);
    write_thread(l, THREAD(report.origin), ARGUMENT(l, origin));
    LLVMValueRef mailbox = in_mailbox(l, 0);
    size_t end = offsetof(gpu_mailbox, values) + 8 * generator_of(l)->fault_values;
    for (size_t at = offsetof(gpu_mailbox, halt); at < end; at += 8)
        store_word(l, pointer_add(l, mailbox, number(l, at)), read_thread(l, THREAD(report) + at));
    enter_block(l, done);
}

/* Gives the place for a record of `count` words, or abandons the function. */
static LLVMValueRef reserve_print(lowering *l, uint32_t count)
{
    LLVMValueRef start = add_to_state(l, offsetof(gpu_state, printed), count);
    LLVMValueRef room = read_state(l, offsetof(gpu_state, print_words));
    LLVMValueRef buffer = global(l, read_state(l, offsetof(gpu_state, prints)), 0);
    LLVMValueRef place = word_at(l, buffer, combine(l, TINCT_OP_MIN, TINCT_U64, start, room));
    LLVMValueRef end = LLVMBuildAdd(l->b, start, number(l, count), "");
    LLVMBasicBlockRef fits = new_block(l, "print");
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntULE, end, room, ""), fits, false);
    store_word(l, place, number(l, GPU_NO_MORE_PRINTS));
    give_up(l, GPU_PRINTS_FULL, 0, NULL, 0);
    LLVMBuildBr(l->b, l->abandon);
    LLVMPositionBuilderAtEnd(l->b, fits);
    return place;
}

static void report(lowering *l, const tinct_inst *inst, LLVMValueRef words, uint32_t count)
{
    LLVMValueRef *values = TINCT_NEW(l->arena, LLVMValueRef, count);
    for (uint32_t k = 0; k < count; k++)
        values[k] = LLVMBuildLoad2(l->b, l->i64, word_at(l, words, number(l, k)), "");
    if (inst->op != TINCT_OP_PRINT) {
        give_up(l, GPU_FAULTED, inst->site, values, count);
        return;
    }
    LLVMValueRef place = reserve_print(l, 1 + count);
    store_word(l, place, number(l, inst->site | (uint64_t)count << 32));
    for (uint32_t k = 0; k < count; k++)
        store_word(l, word_at(l, place, number(l, 1 + k)), values[k]);
}

/* Stopping. */

/* Goes on only if the task has been cancelled, and has then given up. */
static void unless_cancelled(lowering *l, LLVMBasicBlockRef otherwise)
{
    LLVMValueRef last = uncached(load_word(l, in_mailbox(l, offsetof(gpu_mailbox, cancelled))));
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntULT, last, ARGUMENT(l, task), ""), otherwise, false);
    give_up(l, GPU_CANCELLED, 0, NULL, 0);
}

void check_mailbox(lowering *l)
{
    LLVMBasicBlockRef wanted = new_block(l, "wanted");
    LLVMValueRef is_due =
        LLVMBuildAnd(l->b, LLVMBuildIsNull(l->b, thread_in_grid(l), ""),
                     LLVMBuildIsNotNull(l->b, ARGUMENT(l, checks_mailbox), ""), "");
    leave_if(l, LLVMBuildNot(l->b, is_due, ""), wanted, false);
    unless_cancelled(l, wanted);
    LLVMBuildBr(l->b, l->abandon);
    LLVMPositionBuilderAtEnd(l->b, wanted);
}

static LLVMValueRef is_multiple(lowering *l, LLVMValueRef count, uint32_t period)
{
    return LLVMBuildIsNull(l->b, LLVMBuildURem(l->b, count, integer(l->i32, period), ""), "");
}

static void look_around(lowering *l, LLVMValueRef ticks, LLVMBasicBlockRef go_on,
                        LLVMBasicBlockRef stop)
{
    LLVMBasicBlockRef alone = new_block(l, "none_stopped");
    LLVMValueRef flag = uncached(read_state(l, offsetof(gpu_state, stopped)));
    leave_if(l, LLVMBuildIsNull(l->b, flag, ""), alone, false);
    write_thread(l, THREAD(report.halt), number(l, GPU_FOLLOWED));
    LLVMBuildBr(l->b, stop);

    LLVMPositionBuilderAtEnd(l->b, alone);
    LLVMValueRef looks = LLVMBuildUDiv(l->b, ticks, integer(l->i32, STATE_PERIOD), "");
    LLVMValueRef turn = LLVMBuildAdd(l->b, looks, block_in_grid(l), "");
    leave_if(l, LLVMBuildNot(l->b, is_multiple(l, turn, MAILBOX_TURNS), ""), go_on, false);
    unless_cancelled(l, go_on);
    LLVMBuildBr(l->b, stop);
}

/* A thread knows at once if a function that it called gave up, and of others now and then. */
static LLVMValueRef stopped(lowering *l)
{
    LLVMBasicBlockRef look = new_block(l, "look");
    LLVMBasicBlockRef stop = new_block(l, "stop");
    LLVMBasicBlockRef known = new_block(l, "known");
    LLVMValueRef answer = new_slot(l, l->i1);
    LLVMBuildStore(l->b, integer(l->i1, false), answer);
    if (l->unit->ir->functions.count)
        leave_if(l, LLVMBuildIsNotNull(l->b, read_thread(l, THREAD(report.halt)), ""), stop, true);
    LLVMValueRef counter = in_thread(l, THREAD(ticks));
    LLVMValueRef ticks = with_tag(l, LLVMBuildLoad2(l->b, l->i32, counter, ""), TAG_LAUNCH);
    ticks = LLVMBuildAdd(l->b, ticks, integer(l->i32, 1), "");
    store_word(l, counter, ticks);
    leave_if(l, is_multiple(l, ticks, STATE_PERIOD), look, true);
    LLVMBuildBr(l->b, known);

    LLVMPositionBuilderAtEnd(l->b, look);
    look_around(l, ticks, known, stop);
    LLVMPositionBuilderAtEnd(l->b, stop);
    LLVMBuildStore(l->b, integer(l->i1, true), answer);
    enter_block(l, known);
    return load_slot(l, answer);
}

/* A warp's threads agree on the round, but not on the ticks of their own loops. Starting those
 * afresh makes them look around together, and not each at a time of its own. */
LLVMValueRef stops_after_round(lowering *l, LLVMValueRef rounds)
{
    LLVMValueRef count = load_slot(l, rounds);
    LLVMBuildStore(l->b, LLVMBuildAdd(l->b, count, integer(l->i32, 1), ""), rounds);
    store_word(l, in_thread(l, THREAD(ticks)), count);
    return stopped(l);
}

/* Without recursion the vendor's compiler sizes the stack. Stacks grow either way. */
static LLVMValueRef stack_is_full(lowering *l)
{
    const generator *g = generator_of(l);
    if (!g->recurses || LLVMIsConstant(l->call_depth))
        return integer(l->i1, false);
    LLVMValueRef here = LLVMBuildPtrToInt(l->b, new_slot(l, l->i32), l->i64, "");
    LLVMValueRef is_first = LLVMBuildICmp(l->b, LLVMIntEQ, l->call_depth, integer(l->i32, 1), "");
    LLVMValueRef base =
        LLVMBuildSelect(l->b, is_first, here, read_thread(l, THREAD(stack_base)), "");
    write_thread(l, THREAD(stack_base), base);
    LLVMValueRef used =
        combine(l, TINCT_OP_ABS, TINCT_I64, LLVMBuildSub(l->b, here, base, ""), NULL);
    return LLVMBuildICmp(l->b, LLVMIntSGT, used, integer(l->i64, g->stack_allowance), "");
}

lower_target gpu_hooks(void)
{
    return (lower_target){.launch_value = launch_value,
                          .maths = call_maths,
                          .report = report,
                          .stopped = stopped,
                          .stack_is_full = stack_is_full,
                          .cooperate = lower_cooperation,
                          .atomic = gpu_atomic};
}

/* Starting. */

static void zero_stale_frame(lowering *l)
{
    LLVMBasicBlockRef head = new_block(l, "zero");
    LLVMBasicBlockRef done = new_block(l, "zeroed");
    LLVMValueRef at = new_slot(l, l->i32);
    LLVMValueRef end = LLVMBuildTrunc(l->b, ARGUMENT(l, stale_words), l->i32, "");
    LLVMValueRef step = LLVMBuildTrunc(l->b, ARGUMENT(l, threads), l->i32, "");
    LLVMBuildStore(l->b, thread_in_grid(l), at);
    enter_block(l, head);
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntUGE, load_slot(l, at), end, ""), done, false);
    uncached(store_word(l, word_at(l, global(l, ARGUMENT(l, stale), 0), load_slot(l, at)),
                        number(l, 0)));
    LLVMBuildStore(l->b, LLVMBuildAdd(l->b, load_slot(l, at), step, ""), at);
    LLVMBuildBr(l->b, head);
    LLVMPositionBuilderAtEnd(l->b, done);
}

/* This task's own number does not count, so its threads agree and none misses a barrier. */
static void leave_if_skipped(lowering *l)
{
    LLVMValueRef failed = read_state(l, offsetof(gpu_state, stopped));
    LLVMValueRef is_other = LLVMBuildICmp(l->b, LLVMIntNE, failed, ARGUMENT(l, task), "");
    leave_if(l, LLVMBuildAnd(l->b, LLVMBuildIsNotNull(l->b, failed, ""), is_other, ""), l->abandon,
             true);
}

/* No task has the number 0, but the compiler cannot know that. */
static void reserve_stack(lowering *l)
{
    LLVMBasicBlockRef always = new_block(l, "reserved");
    leave_if(l, LLVMBuildIsNotNull(l->b, ARGUMENT(l, task), ""), always, false);
    call_external(l, "tinct.stack", scalar_type(l, TINCT_VOID), NULL, 0, false);
    enter_block(l, always);
}

void begin_kernel(lowering *l, const char *name, const facts *known)
{
    const tinct_ir *ir = l->unit->ir;
    uint32_t count =
        (sizeof(gpu_arguments) + gpu_direct_params(ir->params.count) * sizeof(tinct_word)) / 8;
    LLVMTypeRef *types = TINCT_NEW(l->arena, LLVMTypeRef, count);
    for (uint32_t k = 0; k < count; k++)
        types[k] = l->i64;
    begin_function(l, name, LLVMFunctionType(scalar_type(l, TINCT_VOID), types, count, false),
                   known);
    llvm_add_attribute(l->function, LLVMAttributeFunctionIndex, "convergent", NULL);

    LLVMValueRef thread = new_slot(l, LLVMArrayType2(l->i64, THREAD(arguments) / 8 + count));
    l->launch = LLVMBuildPointerCast(l->b, thread, l->pointer, "");
    write_thread(l, THREAD(report.halt), number(l, GPU_RUNNING));
    store_word(l, in_thread(l, THREAD(ticks)), integer(l->i32, 0));
    for (uint32_t k = 0; k < count; k++)
        write_thread(l, THREAD(arguments) + 8 * k, LLVMGetParam(l->function, k));
    if (generator_of(l)->recurses && generator_of(l)->target->reserve_stack)
        reserve_stack(l);
    if (ir->frame_size && known->function == ir->tasks.items)
        zero_stale_frame(l);
    leave_if_skipped(l);
}
