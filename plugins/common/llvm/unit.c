#include "tinct/llvm.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <string.h>

typedef struct generation {
    llvm_unit unit;
    void (*generate)(llvm_unit *unit, tinct_text *out);
    tinct_text out;
} generation;

/* Keeps the first message, and frees it. */
static void note_complaint(llvm_unit *unit, char *message)
{
    if (message && !unit->complaint[0])
        (void)snprintf(unit->complaint, sizeof unit->complaint, "%s", message);
    LLVMDisposeMessage(message);
}

static void raise_complaint(llvm_unit *unit, tinct_status status)
{
    if (unit->complaint[0])
        tinct_raise(unit->arena, status, "LLVM: %s", unit->complaint);
}

/* Without a handler, LLVM prints its diagnostics and exits on an error. */
static void on_diagnostic(LLVMDiagnosticInfoRef info, void *unit)
{
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError)
        note_complaint(unit, LLVMGetDiagInfoDescription(info));
}

static bool is_format(const llvm_unit *unit, const char *format)
{
    return unit->job->format && strcmp(unit->job->format, format) == 0;
}

/* A report names an instruction by its task and its position there, and leaves functions out. */
static void name_origins(llvm_unit *unit, tinct_ir *ir)
{
    for (uint32_t k = 0; k < ir->functions.count; k++)
        for (tinct_ref at = 0; at < ir->functions.items[k].body.count; at++)
            ir->functions.items[k].body.items[at].origin = NULL;
    for (uint32_t task = 0; task < ir->tasks.count; task++)
        for (tinct_ref at = 0; at < ir->tasks.items[task].body.count; at++)
            ir->tasks.items[task].body.items[at].origin =
                tinct_format(unit->arena, "%u %u", task, at);
}

void llvm_note(llvm_unit *unit, const tinct_inst *inst, const char *format, ...)
{
    if (!inst->origin)
        return;
    va_list args;
    va_start(args, format);
    tinct_appendf(&unit->notes, "%s ", inst->origin);
    tinct_appendv(&unit->notes, format, args);
    tinct_append(&unit->notes, "\n", 1);
    va_end(args);
}

static void run(void *data)
{
    generation *g = data;
    llvm_unit *unit = &g->unit;
    tinct_ir *ir = tinct_ir_read(unit->arena, unit->job->ir, unit->job->ir_size);
    if (is_format(unit, "report"))
        name_origins(unit, ir);
    unit->ir = ir;
    g->generate(unit, &g->out);
}

static void dispose(llvm_unit *unit)
{
    if (unit->output)
        LLVMDisposeMemoryBuffer(unit->output);
    if (unit->machine)
        LLVMDisposeTargetMachine(unit->machine);
    LLVMDisposeMessage(unit->printed);
    LLVMDisposeBuilder(unit->builder);
    LLVMDisposeBuilder(unit->entry_builder);
    LLVMDisposeModule(unit->module);
    LLVMContextDispose(unit->context);
}

tinct_status llvm_generate(const tinct_codegen_job *job,
                           void (*generate)(llvm_unit *unit, tinct_text *out),
                           const tinct_sink *sink, tinct_error *error)
{
    tinct_arena arena = {0};
    LLVMContextRef context = LLVMContextCreate();
    generation g = {.unit = {.arena = &arena,
                             .job = job,
                             .notes = {.arena = &arena},
                             .context = context,
                             .module = LLVMModuleCreateWithNameInContext("kernel", context),
                             .builder = LLVMCreateBuilderInContext(context),
                             .entry_builder = LLVMCreateBuilderInContext(context)},
                    .generate = generate,
                    .out = {.arena = &arena}};
    LLVMContextSetDiagnosticHandler(context, on_diagnostic, &g.unit);
    LLVMContextSetDiscardValueNames(context, !job->format);
    tinct_status status = tinct_protect(&arena, run, &g, error);
    dispose(&g.unit);
    if (!status && sink->write(sink->user, g.out.chars, g.out.size))
        status = tinct_fail_no_memory(error);
    tinct_arena_free(&arena);
    return status;
}

void llvm_set_target(llvm_unit *unit, const char *triple, const char *cpu, const char *features,
                     LLVMCodeGenOptLevel level)
{
    LLVMTargetRef target = NULL;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(triple, &target, &message))
        note_complaint(unit, message);
    raise_complaint(unit, TINCT_ERROR_UNSUPPORTED);
    unit->machine = LLVMCreateTargetMachine(target, triple, cpu, features, level, LLVMRelocPIC,
                                            LLVMCodeModelDefault);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(unit->machine);
    LLVMSetModuleDataLayout(unit->module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(unit->module, triple);
}

void llvm_link(llvm_unit *unit, LLVMModuleRef module)
{
    LLVMSetTarget(module, LLVMGetTarget(unit->module));
    LLVMSetModuleDataLayout(module, LLVMGetModuleDataLayout(unit->module));
    if (LLVMLinkModules2(unit->module, module))
        tinct_raise(unit->arena, TINCT_ERROR_INTERNAL, "LLVM: %s", unit->complaint);
}

void llvm_optimise(llvm_unit *unit, const char *passes)
{
    /* LLVM aborts on much that its verifier would refuse. */
    char *message = NULL;
    LLVMVerifyModule(unit->module, LLVMReturnStatusAction, &message);
    note_complaint(unit, message);
    raise_complaint(unit, TINCT_ERROR_INTERNAL);

    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(unit->module, passes, unit->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (failure) {
        message = LLVMGetErrorMessage(failure);
        note_complaint(unit, LLVMCreateMessage(message));
        LLVMDisposeErrorMessage(message);
    }
    raise_complaint(unit, TINCT_ERROR_INTERNAL);
}

static void emit_machine_code(llvm_unit *unit, LLVMCodeGenFileType kind)
{
    char *message = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(unit->machine, unit->module, kind, &message,
                                            &unit->output))
        note_complaint(unit, message);
    raise_complaint(unit, TINCT_ERROR_COMPILE);
}

void llvm_emit(llvm_unit *unit, tinct_text *out)
{
    const char *format = unit->job->format;
    if (!format) {
        emit_machine_code(unit, LLVMObjectFile);
    } else if (is_format(unit, "asm")) {
        emit_machine_code(unit, LLVMAssemblyFile);
    } else if (is_format(unit, "bitcode")) {
        unit->output = LLVMWriteBitcodeToMemoryBuffer(unit->module);
    } else if (is_format(unit, "llvm")) {
        unit->printed = LLVMPrintModuleToString(unit->module);
        tinct_append(out, unit->printed, strlen(unit->printed));
        return;
    } else if (is_format(unit, "report")) {
        tinct_append(out, unit->notes.chars, unit->notes.size);
        return;
    } else {
        tinct_raise(unit->arena, TINCT_ERROR_UNSUPPORTED,
                    "this backend cannot write \"%s\"; it has asm, llvm, bitcode and report",
                    format);
    }
    tinct_append(out, LLVMGetBufferStart(unit->output), LLVMGetBufferSize(unit->output));
}

void llvm_add_attribute(LLVMValueRef function, int at, const char *name, const char *value)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    unsigned size = (unsigned)strlen(name);
    LLVMAttributeRef attribute =
        value ? LLVMCreateStringAttribute(context, name, size, value, (unsigned)strlen(value))
              : LLVMCreateEnumAttribute(context, LLVMGetEnumAttributeKindForName(name, size), 0);
    LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)at, attribute);
}
