/*
 * Atomics. LLVM's GPU targets abort on some orderings and ignore others, and its C API cannot give
 * an atomic a scope. So each becomes a relaxed one, written as text, between the target's fences.
 */
#include <string.h>

#include "../lower/lowering.h"
#include "gpu.h"

/* The hardware's f32 addition flushes subnormals. With an operand at least this large, a subnormal
 * cell is lost in the rounding anyway, and the sum cannot be one. */
static const double SAFE_ADDEND = 0x1p-100;

static LLVMValueRef update_natively(lowering *l, const tinct_inst *inst, LLVMAtomicRMWBinOp op,
                                    LLVMValueRef pointer, LLVMValueRef operand)
{
    return LLVMBuildAtomicRMW(l->b, op, pointer, operand, ordering_of(inst->order), false);
}

static LLVMValueRef add_f32(lowering *l, const tinct_inst *inst, LLVMValueRef pointer,
                            LLVMValueRef operand)
{
    LLVMTypeRef type = LLVMTypeOf(operand);
    LLVMValueRef old = new_slot(l, type);
    LLVMBasicBlockRef tiny = new_block(l, "tiny_addend");
    LLVMBasicBlockRef done = new_block(l, "added");
    LLVMValueRef size = combine(l, TINCT_OP_ABS, TINCT_F32, operand, NULL);
    leave_if(l, combine(l, TINCT_OP_LT, TINCT_F32, size, LLVMConstReal(type, SAFE_ADDEND)), tiny,
             true);
    LLVMBuildStore(l->b, update_natively(l, inst, LLVMAtomicRMWBinOpFAdd, pointer, operand), old);
    LLVMBuildBr(l->b, done);
    LLVMPositionBuilderAtEnd(l->b, tiny);
    LLVMBuildStore(l->b, update_by_retrying(l, inst, pointer, operand), old);
    enter_block(l, done);
    return load_slot(l, old);
}

static LLVMAtomicRMWBinOp integer_update(const tinct_inst *inst)
{
    bool is_signed = tinct_type_is_signed(inst->type);
    switch (inst->update) {
    case TINCT_OP_ADD: return LLVMAtomicRMWBinOpAdd;
    case TINCT_OP_AND: return LLVMAtomicRMWBinOpAnd;
    case TINCT_OP_OR: return LLVMAtomicRMWBinOpOr;
    case TINCT_OP_XOR: return LLVMAtomicRMWBinOpXor;
    case TINCT_OP_MIN: return is_signed ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
    case TINCT_OP_MAX: return is_signed ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
    default: return LLVMAtomicRMWBinOpXchg;
    }
}

/* A GPU has no atomics on a stack; of those below, only compare-and-swap provides for that. */
LLVMValueRef update_memory(lowering *l, const tinct_inst *inst, LLVMValueRef pointer,
                           LLVMValueRef operand)
{
    tinct_op memory = l->body[inst->args[0]].op;
    bool is_native = tinct_type_is_float(inst->type) ? inst->update == TINCT_OP_ADD
                                                     : inst->update != TINCT_OP_MUL;
    if (!is_native || tinct_type_size(inst->type) < 4 || memory == TINCT_OP_LOCAL ||
        memory == TINCT_OP_REF)
        return update_by_retrying(l, inst, pointer, operand);
    if (inst->type == TINCT_F32)
        return add_f32(l, inst, pointer, operand);
    return update_natively(l, inst,
                           inst->type == TINCT_F64 ? LLVMAtomicRMWBinOpFAdd : integer_update(inst),
                           pointer, operand);
}

LLVMValueRef gpu_atomic(lowering *l, const tinct_inst *inst, LLVMValueRef pointer,
                        LLVMValueRef operand)
{
    LLVMValueRef cell = in_copy(l, inst);
    return update_memory(l, inst, cell ? cell : pointer, operand);
}

static const char *type_text(lowering *l, LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(type)) {
    case LLVMFloatTypeKind: return "float";
    case LLVMDoubleTypeKind: return "double";
    default: return tinct_format(l->arena, "i%u", LLVMGetIntTypeWidth(type));
    }
}

static const char *define_update(lowering *l, LLVMValueRef update, tinct_text *out)
{
    static const char *const ops[] = {
        [LLVMAtomicRMWBinOpXchg] = "xchg", [LLVMAtomicRMWBinOpAdd] = "add",
        [LLVMAtomicRMWBinOpAnd] = "and",   [LLVMAtomicRMWBinOpOr] = "or",
        [LLVMAtomicRMWBinOpXor] = "xor",   [LLVMAtomicRMWBinOpMax] = "max",
        [LLVMAtomicRMWBinOpMin] = "min",   [LLVMAtomicRMWBinOpUMax] = "umax",
        [LLVMAtomicRMWBinOpUMin] = "umin", [LLVMAtomicRMWBinOpFAdd] = "fadd"};
    const gpu_target *target = generator_of(l)->target;
    LLVMAtomicRMWBinOp op = LLVMGetAtomicRMWBinOp(update);
    const char *type = type_text(l, LLVMTypeOf(update));
    const char *name = tinct_format(l->arena, "tinct.%s.%s", ops[op], type);
    if (!LLVMGetNamedFunction(l->unit->module, name))
        tinct_appendf(out,
                      "define %s @%s(ptr %%p, %s %%x) alwaysinline {\n"
                      "  %%old = atomicrmw %s ptr %%p, %s %%x %s monotonic%s\n"
                      "  ret %s %%old\n}\n",
                      type, name, type, ops[op], type, target->scope,
                      op == LLVMAtomicRMWBinOpFAdd ? target->float_hints : "", type);
    return name;
}

static bool may_be_private(LLVMValueRef pointer)
{
    while (LLVMIsAGetElementPtrInst(pointer))
        pointer = LLVMGetOperand(pointer, 0);
    return LLVMIsAAllocaInst(pointer) || LLVMIsAArgument(pointer);
}

/* The pointer goes through an integer, or LLVM could find an atomic on the stack in the branch that
 * is not taken. */
static const char SWAP_ANYWHERE[] =
    "define {$T, i1} @$N(ptr %p, $T %expected, $T %new) alwaysinline {\n"
    "  %is_own = call i1 @tinct.is_private(ptr %p)\n"
    "  br i1 %is_own, label %own, label %shared\n"
    "own:\n"
    "  %old = load $T, ptr %p\n"
    "  %same = icmp eq $T %old, %expected\n"
    "  %kept = select i1 %same, $T %new, $T %old\n"
    "  store $T %kept, ptr %p\n"
    "  %half = insertvalue {$T, i1} poison, $T %old, 0\n"
    "  %whole = insertvalue {$T, i1} %half, i1 %same, 1\n"
    "  ret {$T, i1} %whole\n"
    "shared:\n"
    "  %address = ptrtoint ptr %p to i64\n"
    "  %cell = inttoptr i64 %address to ptr addrspace(1)\n"
    "  %result = cmpxchg ptr addrspace(1) %cell, $T %expected, $T %new $S monotonic monotonic\n"
    "  ret {$T, i1} %result\n"
    "}\n";

static const char SWAP[] =
    "define {$T, i1} @$N(ptr %p, $T %expected, $T %new) alwaysinline {\n"
    "  %result = cmpxchg ptr %p, $T %expected, $T %new $S monotonic monotonic\n"
    "  ret {$T, i1} %result\n"
    "}\n";

static const char *define_swap(lowering *l, LLVMValueRef swap, tinct_text *out)
{
    bool anywhere = may_be_private(LLVMGetOperand(swap, 0));
    const char *type = type_text(l, LLVMTypeOf(LLVMGetOperand(swap, 1)));
    const char *name = tinct_format(l->arena, "tinct.swap%s.%s", anywhere ? ".anywhere" : "", type);
    if (LLVMGetNamedFunction(l->unit->module, name))
        return name;
    static const char letters[] = "TNS";
    const char *words[] = {type, name, generator_of(l)->target->scope};
    for (const char *at = anywhere ? SWAP_ANYWHERE : SWAP; *at; at++) {
        if (*at == '$')
            tinct_appendf(out, "%s", words[strchr(letters, *++at) - letters]);
        else
            tinct_append(out, at, 1);
    }
    return name;
}

static void replace_with_call(lowering *l, LLVMValueRef inst, const char *name)
{
    LLVMValueRef args[3] = {LLVMBuildPointerCast(l->b, LLVMGetOperand(inst, 0), l->pointer, "")};
    uint32_t count = (uint32_t)LLVMGetNumOperands(inst);
    for (uint32_t k = 1; k < count; k++)
        args[k] = LLVMGetOperand(inst, k);
    LLVMReplaceAllUsesWith(inst, call_external(l, name, LLVMTypeOf(inst), args, count, false));
    LLVMInstructionEraseFromParent(inst);
}

static LLVMAtomicOrdering ordering_in(LLVMValueRef inst)
{
    switch (LLVMGetInstructionOpcode(inst)) {
    case LLVMLoad:
    case LLVMStore:
    case LLVMFence:
    case LLVMAtomicRMW: return LLVMGetOrdering(inst);
    case LLVMAtomicCmpXchg: return LLVMGetCmpXchgSuccessOrdering(inst);
    default: return LLVMAtomicOrderingNotAtomic;
    }
}

static void fence(lowering *l)
{
    call_external(l, "tinct.fence", scalar_type(l, TINCT_VOID), NULL, 0, false);
}

static void outline(lowering *l, LLVMValueRef inst, tinct_text *functions)
{
    LLVMAtomicOrdering ordering = ordering_in(inst);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(inst);
    if (ordering == LLVMAtomicOrderingNotAtomic)
        return;
    bool is_ordered = ordering > LLVMAtomicOrderingMonotonic;
    LLVMPositionBuilderBefore(l->b, LLVMGetNextInstruction(inst));
    if (is_ordered && (opcode == LLVMFence || ordering != LLVMAtomicOrderingRelease))
        fence(l);
    LLVMPositionBuilderBefore(l->b, inst);
    if (is_ordered && opcode != LLVMFence && ordering != LLVMAtomicOrderingAcquire)
        fence(l);
    switch (opcode) {
    case LLVMFence: LLVMInstructionEraseFromParent(inst); break;
    case LLVMAtomicRMW: replace_with_call(l, inst, define_update(l, inst, functions)); break;
    case LLVMAtomicCmpXchg: replace_with_call(l, inst, define_swap(l, inst, functions)); break;
    default: LLVMSetOrdering(inst, LLVMAtomicOrderingMonotonic); break;
    }
}

void outline_atomics(lowering *l, tinct_text *functions)
{
    for (LLVMValueRef f = LLVMGetFirstFunction(l->unit->module); f; f = LLVMGetNextFunction(f))
        for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
            for (LLVMValueRef inst = LLVMGetFirstInstruction(b), next; inst; inst = next) {
                next = LLVMGetNextInstruction(inst);
                outline(l, inst, functions);
            }
}
