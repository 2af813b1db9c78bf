/*
 * IR to a GPU's code, for the executor of tinct/gpu.h. Link Tinct::gpu_llvm, describe the target,
 * and call gpu_generate from the function that is given to llvm_generate.
 */
#ifndef TINCT_GPU_LOWER_H
#define TINCT_GPU_LOWER_H

#include "tinct/gpu_code.h"
#include "tinct/llvm.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Address space 1 must be the device's memory, and 3 that which a block shares. */
typedef struct gpu_target {
    const char *name; /* of the code, as gpu_vendor's `runs` knows it */
    const char *triple, *processor, *features;
    uint32_t warp; /* threads that can shuffle: 32 or 64 */

    /*
     * LLVM text that defines these. Blocks and grids have one dimension, and nothing waits for
     * a thread that has ended.
     *
     *   i32  @tinct.thread()                within the block
     *   i32  @tinct.block()
     *   i32  @tinct.shuffle(i32, i32 %lane) convergent: the value that a lane of the warp passes
     *   i32  @tinct.exchange(i32 %mask, i32, i32 %lane)  the same, for a mask of 32 lanes
     *   i64  @tinct.ballot(i32 %mask, i1)   convergent: a bit for each lane of the whole warp
     *   void @tinct.barrier()               convergent; also orders the block's shared memory
     *   ptr  @tinct.shared(ptr addrspace(3))
     *   void @tinct.fence()                 sequentially consistent, for the whole device
     *   i1   @tinct.is_private(ptr)         whether it points into the thread's stack
     */
    const char *support;

    /* What goes before the ordering of a relaxed atomic, and after the whole of a float one. */
    const char *scope, *float_hints;

    /* Bitcode with the library maths, and what goes around "exp" and so on in its names. */
    const char *maths;
    size_t maths_size;
    const char *maths_prefix, *f32_suffix, *f64_suffix;

    /* Makes a function a kernel whose blocks have `block` threads. */
    void (*mark_kernel)(llvm_unit *unit, LLVMValueRef kernel, uint32_t block);

    /* Optional, where the code and not the driver sets the size of the stack: text that defines
     * void @tinct.stack(), with a frame of that many bytes. Kernels that recurse have a call
     * of it that never runs. */
    const char *(*reserve_stack)(llvm_unit *unit, uint32_t bytes);

    /* Optional: last changes to the linked module, before it is optimised. */
    void (*prepare)(llvm_unit *unit);

    /* Appends the optimised module as the image that the driver loads. */
    void (*emit_image)(llvm_unit *unit, tinct_text *out);
} gpu_target;

void gpu_generate(llvm_unit *unit, const gpu_target *target, tinct_text *out);

/* Puts the file at `path`, a string literal, between the symbols NAME and NAME_end. */
#define GPU_EMBED(name, path)                                                                      \
    __asm__(".pushsection .rodata\n.balign 16\n" #name ":\n.incbin \"" path "\"\n" #name           \
            "_end:\n.popsection");                                                                 \
    __attribute__((visibility("hidden"))) extern const char(name)[], name##_end[]

#ifdef __cplusplus
}
#endif

#endif
