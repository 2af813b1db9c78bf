/*
 * LLVM looks each constant up in a list of the function's others, which takes time quadratic in
 * their number. In a huge task, all but the first few therefore become globals.
 */
#include "codegen.h"

enum { MAX_POOLED = 256 };

typedef struct pool {
    LLVMValueRef items[MAX_POOLED];
    uint32_t count;
} pool;

/* A constant divisor or shift is left alone, since LLVM does better if it can see one. */
static bool takes_any_operand(LLVMValueRef inst)
{
    switch (LLVMGetInstructionOpcode(inst)) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMXor:
    case LLVMICmp:
    case LLVMFAdd:
    case LLVMFSub:
    case LLVMFMul:
    case LLVMFDiv:
    case LLVMFCmp:
    case LLVMStore: return true;
    default: return false;
    }
}

static bool joins_pool(pool *p, LLVMValueRef constant)
{
    for (uint32_t k = 0; k < p->count; k++)
        if (p->items[k] == constant)
            return true;
    if (p->count == MAX_POOLED)
        return false;
    p->items[p->count++] = constant;
    return true;
}

static void move_operands(llvm_unit *unit, pool *p, LLVMValueRef inst)
{
    for (int k = 0; k < LLVMGetNumOperands(inst); k++) {
        LLVMValueRef operand = LLVMGetOperand(inst, k);
        if (!(LLVMIsAConstantFP(operand) || LLVMIsAConstantDataVector(operand)) ||
            joins_pool(p, operand))
            continue;
        LLVMValueRef global = LLVMAddGlobal(unit->module, LLVMTypeOf(operand), "");
        LLVMSetInitializer(global, operand);
        LLVMSetGlobalConstant(global, true);
        LLVMSetLinkage(global, LLVMPrivateLinkage);
        LLVMPositionBuilderBefore(unit->builder, inst);
        LLVMSetOperand(inst, k, LLVMBuildLoad2(unit->builder, LLVMTypeOf(operand), global, ""));
    }
}

void move_constants_out(llvm_unit *unit)
{
    pool p = {0};
    for (LLVMValueRef f = LLVMGetFirstFunction(unit->module); f; f = LLVMGetNextFunction(f))
        for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
            for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i))
                if (takes_any_operand(i))
                    move_operands(unit, &p, i);
}
