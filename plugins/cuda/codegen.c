/* The CUDA plugin's other half: from IR to PTX, which the driver compiles for the device. */
#include <llvm-c/Target.h>
#include <llvm/Config/llvm-config.h>
#include <tinct/gpu_lower.h>

#include "target.h"

GPU_EMBED(libdevice, LIBDEVICE);

enum { WARP = 32, PTX_KERNEL_CONVENTION = 71 };

static const char SUPPORT[] =
    "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
    "declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()\n"
    "declare i32 @llvm.nvvm.shfl.sync.idx.i32(i32, i32, i32, i32)\n"
    "declare i1 @llvm.nvvm.isspacep.local(ptr)\n"
    "define i32 @tinct.thread() alwaysinline {\n"
    "  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
    "  ret i32 %id\n"
    "}\n"
    "define i32 @tinct.block() alwaysinline {\n"
    "  %id = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()\n"
    "  ret i32 %id\n"
    "}\n"
    "define i32 @tinct.shuffle(i32 %x, i32 %lane) alwaysinline convergent {\n"
    "  %y = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %x, i32 %lane, i32 31)\n"
    "  ret i32 %y\n"
    "}\n"
    "declare i32 @llvm.nvvm.vote.ballot.sync(i32, i1)\n"
    "define i32 @tinct.exchange(i32 %mask, i32 %x, i32 %lane) alwaysinline convergent {\n"
    "  %y = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %mask, i32 %x, i32 %lane, i32 31)\n"
    "  ret i32 %y\n"
    "}\n"
    "define i64 @tinct.ballot(i32 %mask, i1 %holds) alwaysinline convergent {\n"
    "  %votes = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 %holds)\n"
    "  %wide = zext i32 %votes to i64\n"
    "  ret i64 %wide\n"
    "}\n"
    /* Unlike bar.sync, this does not need a warp's threads to arrive together. */
    "define void @tinct.barrier() alwaysinline convergent {\n"
    "  call void asm sideeffect \"barrier.sync 0;\", \"~{memory}\"() convergent\n"
    "  ret void\n"
    "}\n"
    "define ptr @tinct.shared(ptr addrspace(3) %p) alwaysinline {\n"
    "  %generic = addrspacecast ptr addrspace(3) %p to ptr\n"
    "  ret ptr %generic\n"
    "}\n"
    /* From sm_70 on, this is another name for fence.sc.gpu. */
    "define void @tinct.fence() alwaysinline {\n"
    "  call void asm sideeffect \"membar.gl;\", \"~{memory}\"()\n"
    "  ret void\n"
    "}\n"
    "define i1 @tinct.is_private(ptr %p) alwaysinline {\n"
    "  %is = call i1 @llvm.nvvm.isspacep.local(ptr %p)\n"
    "  ret i1 %is\n"
    "}\n";

/* Each with the oldest PTX that has it, so that old drivers can read the code. */
static const struct architecture {
    const char *name, *ptx;
    int llvm;
} architectures[] = {{"sm_70", "+ptx63", 19}, {"sm_72", "+ptx63", 19}, {"sm_75", "+ptx63", 19},
                     {"sm_80", "+ptx70", 19}, {"sm_86", "+ptx71", 19}, {"sm_87", "+ptx74", 19},
                     {"sm_89", "+ptx78", 19}, {"sm_90", "+ptx78", 19}, {"sm_100", "+ptx86", 20},
                     {"sm_120", "+ptx87", 20}};

__attribute__((constructor)) static void register_target(void)
{
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

/* PTX runs on its own architecture and on all later ones. */
static const struct architecture *choose_architecture(llvm_unit *unit)
{
    long wanted = capability_of(unit->job->target);
    for (size_t k = TINCT_COUNT(architectures); k-- > 0;)
        if (capability_of(architectures[k].name) <= wanted &&
            architectures[k].llvm <= LLVM_VERSION_MAJOR)
            return &architectures[k];
    tinct_raise(unit->arena, TINCT_ERROR_UNSUPPORTED,
                "cuda has no target '%s'; it has %s and later, such as sm_90", unit->job->target,
                architectures[0].name);
}

/* The bound on a block keeps the driver from using more registers than that many threads have. */
static void mark_kernel(llvm_unit *unit, LLVMValueRef kernel, uint32_t block)
{
    LLVMContextRef context = unit->context;
    LLVMSetFunctionCallConv(kernel, PTX_KERNEL_CONVENTION);
    if (LLVM_VERSION_MAJOR >= 21) {
        llvm_add_attribute(kernel, LLVMAttributeFunctionIndex, "nvvm.maxntid",
                           tinct_format(unit->arena, "%u", block));
        return;
    }
    LLVMTypeRef i32 = LLVMInt32TypeInContext(context);
    LLVMMetadataRef parts[] = {LLVMValueAsMetadata(kernel),
                               LLVMMDStringInContext2(context, "kernel", 6),
                               LLVMValueAsMetadata(LLVMConstInt(i32, 1, false)),
                               LLVMMDStringInContext2(context, "maxntidx", 8),
                               LLVMValueAsMetadata(LLVMConstInt(i32, block, false))};
    LLVMMetadataRef note = LLVMMDNodeInContext2(context, parts, TINCT_COUNT(parts));
    LLVMAddNamedMetadataOperand(unit->module, "nvvm.annotations",
                                LLVMMetadataAsValue(context, note));
}

static void emit_ptx(llvm_unit *unit, tinct_text *out)
{
    tinct_codegen_job *job = tinct_clone(unit->arena, unit->job, 1, sizeof *job);
    job->format = "asm";
    unit->job = job;
    llvm_emit(unit, out);
}

static void generate(llvm_unit *unit, tinct_text *out)
{
    const struct architecture *architecture = choose_architecture(unit);
    const gpu_target target = {.name = architecture->name,
                               .triple = "nvptx64-nvidia-cuda",
                               .processor = architecture->name,
                               .features = architecture->ptx,
                               .warp = WARP,
                               .support = SUPPORT,
                               .scope = "",
                               .float_hints = "",
                               .maths = libdevice,
                               .maths_size = (uintptr_t)libdevice_end - (uintptr_t)libdevice,
                               .maths_prefix = "__nv_",
                               .f32_suffix = "f",
                               .f64_suffix = "",
                               .mark_kernel = mark_kernel,
                               .emit_image = emit_ptx};
    gpu_generate(unit, &target, out);
}

tinct_status tinct_codegen_entry(const tinct_codegen_job *job, const tinct_sink *sink,
                                 tinct_error *error)
{
    return llvm_generate(job, generate, sink, error);
}
