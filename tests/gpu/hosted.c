/*
 * The GPU lowering with the host as its target. It takes the place of a GPU plugin's other half,
 * and the stand-in drivers run what it compiles. With HOSTED_KERNELS set, it keeps each kernel's IR
 * in that folder, for the tests that compile for the real targets.
 */
#include <llvm-c/Target.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tinct/gpu_lower.h>

static const char SUPPORT[] =
    "declare i32 @standin_thread() memory(none) nounwind willreturn\n"
    "declare i32 @standin_block() memory(none) nounwind willreturn\n"
    "declare i32 @standin_shuffle(i32, i32) convergent\n"
    "declare i32 @standin_exchange(i32, i32, i32) convergent\n"
    "declare i64 @standin_ballot(i32, i1 zeroext) convergent\n"
    "declare void @standin_barrier(i32) convergent\n"
    "declare ptr @standin_shared()\n"
    "declare zeroext i1 @standin_is_private(ptr)\n"
    "define i32 @tinct.thread() {\n  %id = call i32 @standin_thread()\n  ret i32 %id\n}\n"
    "define i32 @tinct.block() {\n  %id = call i32 @standin_block()\n  ret i32 %id\n}\n"
    "define i32 @tinct.shuffle(i32 %x, i32 %lane) convergent {\n"
    "  %y = call i32 @standin_shuffle(i32 %x, i32 %lane)\n  ret i32 %y\n}\n"
    "define i32 @tinct.exchange(i32 %mask, i32 %x, i32 %lane) convergent {\n"
    "  %y = call i32 @standin_exchange(i32 %mask, i32 %x, i32 %lane)\n  ret i32 %y\n}\n"
    "define i64 @tinct.ballot(i32 %mask, i1 %holds) convergent {\n"
    "  %y = call i64 @standin_ballot(i32 %mask, i1 zeroext %holds)\n  ret i64 %y\n}\n"
    "define ptr @tinct.shared(ptr addrspace(3) %p) {\n"
    "  %shared = call ptr @standin_shared()\n  ret ptr %shared\n}\n"
    "define void @tinct.fence() {\n  fence seq_cst\n  ret void\n}\n"
    "define i1 @tinct.is_private(ptr %p) {\n"
    "  %is = call zeroext i1 @standin_is_private(ptr %p)\n  ret i1 %is\n}\n";

__attribute__((constructor)) static void register_target(void)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
}

static uint32_t warp_of(const llvm_unit *unit)
{
    return strncmp(unit->job->target, "gfx9", 4) == 0 ? 64 : 32;
}

/* Adds an entry that unpacks the arguments, with the kernel's needs in its name. */
static void mark_kernel(llvm_unit *unit, LLVMValueRef kernel, uint32_t block)
{
    LLVMContextRef context = unit->context;
    LLVMTypeRef i64 = LLVMInt64TypeInContext(context);
    LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
    uint32_t count = LLVMCountParams(kernel);
    LLVMValueRef *args = TINCT_NEW(unit->arena, LLVMValueRef, count);
    size_t size = 0;
    const char *name = tinct_format(unit->arena, "%s.%u.%u.%u", LLVMGetValueName2(kernel, &size),
                                    block, 8 * count, warp_of(unit));
    LLVMValueRef entry = LLVMAddFunction(
        unit->module, name, LLVMFunctionType(LLVMVoidTypeInContext(context), &pointer, 1, false));
    llvm_add_attribute(entry, LLVMAttributeFunctionIndex, "nounwind", NULL);
    llvm_add_attribute(kernel, LLVMAttributeFunctionIndex, "noinline", NULL);
    LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, entry, ""));
    for (uint32_t k = 0; k < count; k++) {
        LLVMValueRef index = LLVMConstInt(i64, k, false);
        args[k] = LLVMBuildLoad2(b, i64,
                                 LLVMBuildGEP2(b, i64, LLVMGetParam(entry, 0), &index, 1, ""), "");
    }
    LLVMBuildCall2(b, LLVMGlobalGetValueType(kernel), kernel, args, count, "");
    LLVMBuildRetVoid(b);
    LLVMDisposeBuilder(b);
}

static void keep_kernel(llvm_unit *unit, const char *folder)
{
    uint64_t hash = 0;
    for (size_t k = 0; k < unit->job->ir_size; k++)
        hash = (hash ^ (uint8_t)unit->job->ir[k]) * 0x100000001b3;
    FILE *file = fopen(tinct_format(unit->arena, "%s/%016zx.ir", folder, hash), "we");
    if (!file || !fwrite(unit->job->ir, unit->job->ir_size, 1, file) || fclose(file))
        tinct_raise(unit->arena, TINCT_ERROR_IO, "cannot write in %s", folder);
}

/* Only a kernel whose iterations cooperate may let a thread end while others wait. */
static const char *support_for(llvm_unit *unit)
{
    return tinct_format(unit->arena,
                        "%sdefine void @tinct.barrier() convergent {\n  call void "
                        "@standin_barrier(i32 %d)\n  ret void\n}\n",
                        SUPPORT,
                        strstr(tinct_ir_features(unit->arena, unit->ir), "blocks") != NULL);
}

static void generate(llvm_unit *unit, tinct_text *out)
{
    const char *name = unit->job->target;
    if (strncmp(name, "sm_", 3) != 0 && strncmp(name, "gfx", 3) != 0)
        tinct_raise(unit->arena, TINCT_ERROR_UNSUPPORTED, "there is no target '%s'", name);

    const gpu_target target = {.name = name,
                               .triple = "x86_64-unknown-linux-gnu",
                               .processor = "x86-64-v2",
                               .features = "",
                               .warp = warp_of(unit),
                               .support = support_for(unit),
                               .scope = "",
                               .float_hints = "",
                               .maths_prefix = "",
                               .f32_suffix = "f",
                               .f64_suffix = "",
                               .mark_kernel = mark_kernel,
                               .emit_image = llvm_emit};
    gpu_generate(unit, &target, out);
    if (getenv("HOSTED_KERNELS"))
        keep_kernel(unit, getenv("HOSTED_KERNELS"));
}

tinct_status tinct_codegen_entry(const tinct_codegen_job *job, const tinct_sink *sink,
                                 tinct_error *error)
{
    return llvm_generate(job, generate, sink, error);
}
