/* One compilation's worth of LLVM: a context, a module and a target machine. */
#ifndef TINCT_LLVM_H
#define TINCT_LLVM_H

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

#include "tinct/codegen.h"
#include "tinct/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Functions that take a unit may raise on its arena. */
typedef struct llvm_unit {
    tinct_arena *arena;
    const tinct_codegen_job *job;
    const tinct_ir *ir;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder, entry_builder;
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef output;
    char *printed;
    tinct_text notes;                   /* for the format "report" */
    char complaint[TINCT_MESSAGE_SIZE]; /* the first error that LLVM reported */
} llvm_unit;

/* Reads the job's IR and has `generate` append the result to `out`, in a unit that ends with the
 * call. */
tinct_status llvm_generate(const tinct_codegen_job *job,
                           void (*generate)(llvm_unit *unit, tinct_text *out),
                           const tinct_sink *sink, tinct_error *error);

void llvm_set_target(llvm_unit *unit, const char *triple, const char *cpu, const char *features,
                     LLVMCodeGenOptLevel level);

/* Takes a module of the same context, and adds it to the unit's. */
void llvm_link(llvm_unit *unit, LLVMModuleRef module);

/* Verifies the module, and runs a pipeline in the syntax of `opt -passes`. */
void llvm_optimise(llvm_unit *unit, const char *passes);

/* Adds a line to the report, if the job is for one, about an instruction of a task. */
TINCT_PRINTF(3, 4) void llvm_note(llvm_unit *unit, const tinct_inst *inst, const char *format, ...);

/* Appends the job's format: "llvm", "bitcode", "asm", "report", or for NULL an object file. */
void llvm_emit(llvm_unit *unit, tinct_text *out);

/* `value` is NULL for one of LLVM's enumerated attributes. `at` is a parameter's number from 1, or
 * LLVMAttributeFunctionIndex. */
void llvm_add_attribute(LLVMValueRef function, int at, const char *name, const char *value);

#ifdef __cplusplus
}
#endif

#endif
