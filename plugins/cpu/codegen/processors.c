/* All that the code generator knows of each architecture. */
#include <llvm-c/Target.h>

#include "codegen.h"

#define X86_64_LINUX .triple = "x86_64-unknown-linux-gnu", .maths_letters = "bde"

#define AVX512(more)                                                                               \
    X86_64_LINUX, .name = "x86-64-v4",                                                             \
        .features = "+fast-gather,+fast-variable-crosslane-shuffle,-prefer-256-bit" more,          \
        .permute = "llvm.x86.avx512.permvar.si.512", .vector_bytes = 64, .registers = 32,          \
        .masked_from = 1, .gather_from = 4, .scatter_from = 4

/* Advanced SIMD has no masked access and no gather. */
#define AARCH64_LINUX                                                                              \
    .triple = "aarch64-unknown-linux-gnu", .maths_letters = "n", .name = "generic",                \
    .vector_bytes = 16, .registers = 32

const processor processors[TARGET_COUNT] = {
    [X86_64_V2] = {X86_64_LINUX, .name = "x86-64-v2", .features = "", .vector_bytes = 16,
                   .registers = 16},
    [X86_64_V3] = {X86_64_LINUX, .name = "x86-64-v3", .features = "+fast-gather",
                   .permute = "llvm.x86.avx2.permd", .vector_bytes = 32, .registers = 16,
                   .masked_from = 4, .gather_from = 4},
    [X86_64_V4] = {AVX512("")},
    [X86_64_VBMI] = {AVX512(",+avx512vbmi,+avx512vpopcntdq")},
    [AARCH64] = {AARCH64_LINUX, .features = "+neon"},
    [AARCH64_LSE] = {AARCH64_LINUX, .features = "+neon,+lse"},
};

#define REGISTER(architecture)                                                                     \
    LLVMInitialize##architecture##TargetInfo();                                                    \
    LLVMInitialize##architecture##Target();                                                        \
    LLVMInitialize##architecture##TargetMC();                                                      \
    LLVMInitialize##architecture##AsmPrinter();                                                    \
    LLVMInitialize##architecture##AsmParser()

__attribute__((constructor)) static void register_architectures(void)
{
#ifdef HAS_X86
    REGISTER(X86);
#endif
#ifdef HAS_AArch64
    REGISTER(AArch64);
#endif
}
