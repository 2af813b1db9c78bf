/* The AMDGPU plugin's other half: from IR to a code object. */
#include <llvm-c/Target.h>
#include <stdlib.h>
#include <string.h>
#include <tinct/gpu_lower.h>

#include "linker.h"

GPU_EMBED(ocml, OCML);

/* Every HIP from 5 on loads version 4, in which the code itself says how much stack it needs. */
enum { CODE_OBJECT_VERSION = 400 };

static const char SUPPORT[] =
    "declare i32 @llvm.amdgcn.workitem.id.x()\n"
    "declare i32 @llvm.amdgcn.workgroup.id.x()\n"
    "declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)\n"
    "declare void @llvm.amdgcn.s.barrier()\n"
    "declare i1 @llvm.amdgcn.is.private(ptr)\n"
    "define i32 @tinct.thread() alwaysinline {\n"
    "  %id = call i32 @llvm.amdgcn.workitem.id.x()\n"
    "  ret i32 %id\n"
    "}\n"
    "define i32 @tinct.block() alwaysinline {\n"
    "  %id = call i32 @llvm.amdgcn.workgroup.id.x()\n"
    "  ret i32 %id\n"
    "}\n"
    "define i32 @tinct.shuffle(i32 %x, i32 %lane) alwaysinline convergent {\n"
    "  %byte = shl i32 %lane, 2\n"
    "  %y = call i32 @llvm.amdgcn.ds.bpermute(i32 %byte, i32 %x)\n"
    "  ret i32 %y\n"
    "}\n"
    /* A wave runs in step, so it needs no mask. */
    "declare i64 @llvm.amdgcn.ballot.i64(i1)\n"
    "define i32 @tinct.exchange(i32 %mask, i32 %x, i32 %lane) alwaysinline convergent {\n"
    "  %y = call i32 @tinct.shuffle(i32 %x, i32 %lane)\n"
    "  ret i32 %y\n"
    "}\n"
    "define i64 @tinct.ballot(i32 %mask, i1 %holds) alwaysinline convergent {\n"
    "  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %holds)\n"
    "  ret i64 %votes\n"
    "}\n"
    "define void @tinct.barrier() alwaysinline convergent {\n"
    "  fence syncscope(\"workgroup\") release\n"
    "  call void @llvm.amdgcn.s.barrier()\n"
    "  fence syncscope(\"workgroup\") acquire\n"
    "  ret void\n"
    "}\n"
    "define ptr @tinct.shared(ptr addrspace(3) %p) alwaysinline {\n"
    "  %generic = addrspacecast ptr addrspace(3) %p to ptr\n"
    "  ret ptr %generic\n"
    "}\n"
    "define void @tinct.fence() alwaysinline {\n"
    "  fence syncscope(\"agent\") seq_cst\n"
    "  ret void\n"
    "}\n"
    "define i1 @tinct.is_private(ptr %p) alwaysinline {\n"
    "  %is = call i1 @llvm.amdgcn.is.private(ptr %p)\n"
    "  ret i1 %is\n"
    "}\n"
    /* What ocml asks about: IEEE behaviour throughout. */
    "@__oclc_finite_only_opt = addrspace(4) constant i8 0\n"
    "@__oclc_unsafe_math_opt = addrspace(4) constant i8 0\n"
    "@__oclc_daz_opt = addrspace(4) constant i8 0\n"
    "@__oclc_correctly_rounded_sqrt32 = addrspace(4) constant i8 1\n";

/* LLVM prints, and may abort, if it is given a name that it does not know. */
static const char PROCESSORS[] =
    " gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx942"
    " gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"
    " gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1200 gfx1201 ";

__attribute__((constructor)) static void register_target(void)
{
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
}

/* As ocml numbers them: gfx90a is 9010, and gfx1030 is 10300. */
static long version_of(llvm_unit *unit)
{
    const char *name = unit->job->target;
    if (strchr(name, ' ') || !strstr(PROCESSORS, tinct_format(unit->arena, " %s ", name)))
        tinct_raise(unit->arena, TINCT_ERROR_UNSUPPORTED, "amdgpu has no target '%s'; it has%.*s",
                    name, (int)strlen(PROCESSORS) - 1, PROCESSORS);
    long digits = strtol(name + strlen("gfx"), NULL, 16);
    long major = (digits >> 12) * 10 + (digits >> 8 & 15);
    return major * 1000 + (digits >> 4 & 15) * 100 + (digits & 15);
}

static void mark_kernel(llvm_unit *unit, LLVMValueRef kernel, uint32_t block)
{
    LLVMSetFunctionCallConv(kernel, LLVMAMDGPUKERNELCallConv);
    LLVMSetVisibility(kernel, LLVMProtectedVisibility);
    llvm_add_attribute(kernel, LLVMAttributeFunctionIndex, "amdgpu-flat-work-group-size",
                       tinct_format(unit->arena, "%u,%u", block, block));
    llvm_add_attribute(kernel, LLVMAttributeFunctionIndex, "uniform-work-group-size", "true");
}

static const char *reserve_stack(llvm_unit *unit, uint32_t bytes)
{
    return tinct_format(unit->arena,
                        "define void @tinct.stack() noinline {\n"
                        "  %%room = alloca [%u x i8], addrspace(5)\n"
                        "  call void asm sideeffect \"\", \"v\"(ptr addrspace(5) %%room)\n"
                        "  ret void\n"
                        "}\n",
                        bytes);
}

/* "Unsafe" atomics fail on the host's memory, which kernels never update, and flush subnormals,
 * which the lowering provides for. LLVM 19 reads the attribute, and later ones the hints below. */
static void prepare(llvm_unit *unit)
{
    static const char key[] = "amdhsa_code_object_version";
    LLVMValueRef version =
        LLVMConstInt(LLVMInt32TypeInContext(unit->context), CODE_OBJECT_VERSION, false);
    LLVMAddModuleFlag(unit->module, LLVMModuleFlagBehaviorError, key, strlen(key),
                      LLVMValueAsMetadata(version));
    for (LLVMValueRef f = LLVMGetFirstFunction(unit->module); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f))
            llvm_add_attribute(f, LLVMAttributeFunctionIndex, "amdgpu-unsafe-fp-atomics", "true");
}

static void emit_code_object(llvm_unit *unit, tinct_text *out)
{
    tinct_text object = {.arena = unit->arena};
    llvm_emit(unit, &object);
    link_code_object(&object, out);
}

static void generate(llvm_unit *unit, tinct_text *out)
{
    long version = version_of(unit);
    bool is_wave64 = version < 10000;
    const gpu_target target = {
        .name = unit->job->target,
        .triple = "amdgcn-amd-amdhsa",
        .processor = unit->job->target,
        .features = is_wave64 ? "+wavefrontsize64" : "+wavefrontsize32",
        .warp = is_wave64 ? 64 : 32,
        .support = tinct_format(unit->arena,
                                "%s@__oclc_ISA_version = addrspace(4) constant i32 %ld\n"
                                "@__oclc_wavefrontsize64 = addrspace(4) constant i8 %d\n",
                                SUPPORT, version, is_wave64),
        .scope = "syncscope(\"agent\")",
        .float_hints = ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}",
        .maths = ocml,
        .maths_size = (uintptr_t)ocml_end - (uintptr_t)ocml,
        .maths_prefix = "__ocml_",
        .f32_suffix = "_f32",
        .f64_suffix = "_f64",
        .mark_kernel = mark_kernel,
        .reserve_stack = reserve_stack,
        .prepare = prepare,
        .emit_image = emit_code_object};
    gpu_generate(unit, &target, out);
}

tinct_status tinct_codegen_entry(const tinct_codegen_job *job, const tinct_sink *sink,
                                 tinct_error *error)
{
    return llvm_generate(job, generate, sink, error);
}
