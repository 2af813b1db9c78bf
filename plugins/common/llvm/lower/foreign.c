/* Functions that the IR only declares: C's, and users' LLVM and assembly. */
#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/IRReader.h>
#include <string.h>

#include "lowering.h"

/* The type of the function, but for its first `skipped` parameters. */
static LLVMTypeRef type_of(const lowering *l, const tinct_function *function, uint32_t skipped)
{
    LLVMTypeRef types[TINCT_IR_MAX_FOREIGN_PARAMS];
    for (uint32_t k = skipped; k < function->params.count; k++) {
        tinct_type type = function->params.items[k].type;
        types[k - skipped] = type ? scalar_type(l, type) : l->pointer;
    }
    return LLVMFunctionType(scalar_type(l, function->result), types,
                            function->params.count - skipped, false);
}

/* LLVM. */

/* The unit's context owns the module until it is linked. */
static LLVMModuleRef parse(llvm_unit *unit, const char *name, tinct_string source)
{
    size_t mark = strncmp(source.chars, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(source.chars + mark, source.size - mark, name);
    LLVMModuleRef module = NULL;
    LLVMContextSetDiscardValueNames(unit->context, false); /* which the parser refuses */
    if (LLVMParseIRInContext(unit->context, buffer, &module, &unit->printed) ||
        LLVMVerifyModule(module, LLVMReturnStatusAction, &unit->printed))
        tinct_raise(unit->arena, TINCT_ERROR_COMPILE, "the LLVM of %s is wrong: %s", name,
                    unit->printed);
    LLVMDisposeMessage(unit->printed);
    unit->printed = NULL;
    LLVMStripModuleDebugInfo(module);
    return module;
}

static void remove_attribute(LLVMValueRef function, const char *name)
{
    unsigned size = (unsigned)strlen(name), kind = LLVMGetEnumAttributeKindForName(name, size);
    if (kind)
        LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind);
    else
        LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, size);
}

/* Hides all that the module defines, and undoes the choices of the compiler that made it. */
static void adopt(llvm_unit *unit, LLVMModuleRef module, const char *name)
{
    static const char *const choices[] = {"target-cpu", "target-features", "tune-cpu",
                                          "noinline",   "optnone",         "ssp",
                                          "sspstrong",  "sspreq"};
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
        if (LLVMIsDeclaration(f))
            continue;
        for (size_t k = 0; k < TINCT_COUNT(choices); k++)
            remove_attribute(f, choices[k]);
        llvm_add_attribute(f, LLVMAttributeFunctionIndex, "alwaysinline", NULL);
        LLVMSetLinkage(f, LLVMInternalLinkage);
    }
    for (LLVMValueRef g = LLVMGetFirstGlobal(module); g; g = LLVMGetNextGlobal(g)) {
        size_t size = 0;
        if (!LLVMIsGlobalConstant(g) || LLVMIsDeclaration(g))
            tinct_raise(unit->arena, TINCT_ERROR_UNSUPPORTED,
                        "the LLVM of %s has the variable %s, and may define only constants", name,
                        LLVMGetValueName2(g, &size));
        LLVMSetLinkage(g, LLVMInternalLinkage);
    }
}

static _Noreturn void refuse_type(lowering *l, const char *name, LLVMTypeRef found,
                                  LLVMTypeRef declared)
{
    char *texts[] = {LLVMPrintTypeToString(found), LLVMPrintTypeToString(declared)};
    tinct_error error;
    tinct_fail(&error, TINCT_ERROR_COMPILE, "%s is `%s` in its LLVM, but is declared as `%s`", name,
               texts[0], texts[1]);
    LLVMDisposeMessage(texts[0]);
    LLVMDisposeMessage(texts[1]);
    tinct_raise(l->arena, error.status, "%s", error.message);
}

LLVMValueRef link_foreign(lowering *l, uint32_t index)
{
    const tinct_function *function = &l->unit->ir->functions.items[index];
    if (function->foreign != TINCT_FOREIGN_LLVM)
        return NULL;
    const char *name = function->strings.items[0].chars;
    LLVMModuleRef module = parse(l->unit, name, function->strings.items[1]);
    LLVMValueRef entry = LLVMGetNamedFunction(module, name);
    if (!entry || LLVMIsDeclaration(entry))
        tinct_raise(l->arena, TINCT_ERROR_COMPILE, "the LLVM defines no function %s", name);
    if (LLVMGlobalGetValueType(entry) != type_of(l, function, 0))
        refuse_type(l, name, LLVMGlobalGetValueType(entry), type_of(l, function, 0));
    adopt(l->unit, module, name);

    const char *own = tinct_format(l->arena, "tinct.foreign%u", index);
    LLVMSetValueName2(entry, own, strlen(own));
    LLVMSetLinkage(entry, LLVMExternalLinkage);
    llvm_link(l->unit, module);
    entry = LLVMGetNamedFunction(l->unit->module, own);
    if (!entry)
        tinct_raise(l->arena, TINCT_ERROR_COMPILE,
                    "the LLVM of %s uses a name that starts with \"tinct.\"", name);
    LLVMSetLinkage(entry, LLVMInternalLinkage);
    return entry;
}

/* Calls. */

static LLVMValueRef assembly_for(lowering *l, const tinct_function *function)
{
    const char *triple = LLVMGetTarget(l->unit->module);
    const char *architecture = tinct_clone(l->arena, triple, strcspn(triple, "-"), 1);
    for (uint32_t k = 0; k < function->strings.count; k += 3) {
        const tinct_string *variant = &function->strings.items[k];
        if (strcmp(variant[0].chars, architecture) == 0)
            return LLVMGetInlineAsm(type_of(l, function, 0), variant[1].chars, variant[1].size,
                                    variant[2].chars, variant[2].size, true, false,
                                    LLVMInlineAsmDialectATT, false);
    }
    tinct_raise(l->arena, TINCT_ERROR_UNSUPPORTED, "an external function has no assembly for %s",
                architecture);
}

static void mark_call(const lowering *l, LLVMValueRef call, int at, const char *name)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddCallSiteAttribute(call, (LLVMAttributeIndex)at,
                             LLVMCreateEnumAttribute(l->unit->context, kind, 0));
}

static LLVMValueRef call_c(lowering *l, const tinct_function *function, LLVMValueRef *args)
{
    LLVMValueRef callee = LLVMBuildIntToPtr(l->b, args[0], l->pointer, "");
    LLVMValueRef call = LLVMBuildCall2(l->b, type_of(l, function, 1), callee, args + 1,
                                       function->params.count - 1, "");
    for (uint32_t k = 1; k < function->params.count; k++) { /* C's caller widens these */
        tinct_type type = function->params.items[k].type;
        if (type && tinct_type_size(type) < 4)
            mark_call(l, call, (int)k, tinct_type_is_signed(type) ? "signext" : "zeroext");
    }
    return call;
}

LLVMValueRef call_foreign(lowering *l, uint32_t index, LLVMValueRef *args)
{
    const tinct_function *function = &l->unit->ir->functions.items[index];
    if (function->foreign == TINCT_FOREIGN_C)
        return call_c(l, function, args);
    LLVMValueRef linked = l->functions[index];
    LLVMValueRef call =
        LLVMBuildCall2(l->b, type_of(l, function, 0), linked ? linked : assembly_for(l, function),
                       args, function->params.count, "");
    if (linked)
        LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(linked));
    else
        mark_call(l, call, LLVMAttributeFunctionIndex, "convergent");
    return call;
}
