/* Links a kernel with its target's support functions and maths library. */
#include <llvm-c/BitReader.h>
#include <llvm-c/IRReader.h>
#include <string.h>

#include "gpu.h"

static void link_text(llvm_unit *unit, const char *text)
{
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), "support", true);
    LLVMModuleRef module = NULL;
    LLVMContextSetDiscardValueNames(unit->context, false); /* which the parser refuses */
    if (LLVMParseIRInContext(unit->context, buffer, &module, &unit->printed))
        tinct_raise(unit->arena, TINCT_ERROR_INTERNAL, "LLVM: %s", unit->printed);
    llvm_link(unit, module);
}

static bool uses_maths(const llvm_unit *unit, const char *prefix)
{
    size_t size = 0;
    for (LLVMValueRef f = LLVMGetFirstFunction(unit->module); f; f = LLVMGetNextFunction(f))
        if (strncmp(LLVMGetValueName2(f, &size), prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

/* LLVM reads and links a linkonce function only if it is called. */
static void link_maths(llvm_unit *unit, const gpu_target *target)
{
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(target->maths, target->maths_size, "maths", false);
    LLVMModuleRef module = NULL;
    if (LLVMGetBitcodeModuleInContext2(unit->context, buffer, &module)) {
        LLVMDisposeMemoryBuffer(buffer);
        tinct_raise(unit->arena, TINCT_ERROR_UNSUPPORTED,
                    "LLVM cannot read the maths library that this plugin was built with: %s",
                    unit->complaint);
    }
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f) && LLVMGetLinkage(f) == LLVMExternalLinkage)
            LLVMSetLinkage(f, LLVMLinkOnceODRLinkage);
    llvm_link(unit, module);
}

static void hide(LLVMValueRef global)
{
    size_t size = 0;
    const char *name = LLVMGetValueName2(global, &size);
    if (!LLVMIsDeclaration(global) && strncmp(name, "task", 4) != 0 &&
        strncmp(name, "llvm.", 5) != 0) {
        LLVMSetVisibility(global, LLVMDefaultVisibility);
        LLVMSetLinkage(global, LLVMInternalLinkage);
    }
}

/* A function that names a processor of its own may not be inlined. */
static void forget_processor(LLVMValueRef function)
{
    static const char *const keys[] = {"target-cpu", "target-features"};
    for (size_t k = 0; k < TINCT_COUNT(keys); k++)
        LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, keys[k],
                                         (unsigned)strlen(keys[k]));
}

void link_support(llvm_unit *unit, const gpu_target *target, const char *text)
{
    if (target->maths && uses_maths(unit, target->maths_prefix))
        link_maths(unit, target);
    link_text(unit, text);
    for (LLVMValueRef f = LLVMGetFirstFunction(unit->module); f; f = LLVMGetNextFunction(f)) {
        hide(f);
        forget_processor(f);
    }
    for (LLVMValueRef g = LLVMGetFirstGlobal(unit->module); g; g = LLVMGetNextGlobal(g))
        hide(g);
}
