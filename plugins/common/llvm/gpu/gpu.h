/* What the parts of the GPU lowering share. */
#ifndef TINCT_LLVM_GPU_H
#define TINCT_LLVM_GPU_H

#include "tinct/gpu_lower.h"
#include "tinct/lower.h"

enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3 };

/* The lowering's `launch` points to one of these, on the thread's stack. LLVM turns it into
 * registers, unless a function that takes it is left uninlined. */
typedef struct gpu_thread {
    gpu_mailbox report; /* what the thread will write to the mailbox, if it is the first */
    uint64_t ticks;     /* in its low half, how often the thread has asked whether to stop */
    uint64_t stack_base;
    gpu_arguments arguments;
    tinct_word params[];
} gpu_thread;

/* A buffer's copy in the block's shared memory. */
typedef struct block_copy {
    const tinct_inst *atomic; /* one that updates it; NULL if there is no such copy */
    uint32_t offset, cells;
} block_copy;

typedef struct block_copies {
    block_copy all[MAX_COPIES];
    block_copy **of; /* by instruction */
} block_copies;

/* The lowering's `backend`. */
typedef struct generator {
    const gpu_target *target;
    bool recurses;
    int64_t stack_allowance; /* how far calls may move from the first one's frame */
    uint32_t fault_values;   /* the most that any check records */

    /* Of the task in hand. */
    uint32_t block;
    LLVMValueRef shared; /* the accumulators' totals, and then the copies */
    block_copies copies;
} generator;

static inline const generator *generator_of(const lowering *l)
{
    return l->backend;
}

/* thread.c */
lower_target gpu_hooks(void);

/* Each of these is an i64. */
LLVMValueRef read_thread(lowering *l, size_t offset);
LLVMValueRef read_state(lowering *l, size_t offset);
#define ARGUMENT(l, member) read_thread(l, offsetof(gpu_thread, arguments.member))

/* These are i32. */
LLVMValueRef thread_in_block(lowering *l);
LLVMValueRef thread_in_grid(lowering *l);

/* Starts a kernel, which returns at once if an earlier task failed. */
void begin_kernel(lowering *l, const char *name, const facts *known);

/* Leaves for `abandon` if this task should look for a cancellation, and finds one. */
void check_mailbox(lowering *l);

/* An i1: whether to leave the loop over the box. `rounds` is an i32 slot that counts the calls. */
LLVMValueRef stops_after_round(lowering *l, LLVMValueRef rounds);

/* Notes why the thread gives up, with `count` i64 values, and tells the others to stop. */
void give_up(lowering *l, gpu_halt why, uint32_t site, LLVMValueRef *values, uint32_t count);

/* At the thread's end: passes on to the host why it gave up, if it did. */
void post_report(lowering *l);

/* blocks.c: the loop over a box that is not empty, and the ops within it. */
void run_blocks(lowering *l, generator *g);
LLVMValueRef lower_cooperation(lowering *l, tinct_ref at);

/* grid.c */
gpu_task_header lower_task(lowering *l, generator *g, uint32_t index);

/* reduce.c. All the block's threads must come to a barrier, and so to reduce_block. */
LLVMValueRef shared_memory(lowering *l, uint32_t bytes);
void barrier(lowering *l);

/* LLVM must not move or copy a call that other threads take part in. */
LLVMValueRef call_together(lowering *l, const char *name, LLVMTypeRef result, LLVMValueRef *args,
                           uint32_t count);

/* The shared memory that reduce_block needs to apply the accumulators. */
uint32_t totals_size(const lowering *l, const updates *plan);
void reduce_block(lowering *l);

/* copies.c */

/* Takes over the plan's copies, and gives the shared memory that they need from `offset` on. */
uint32_t plan_copies(lowering *l, updates *plan, block_copies *copies, uint32_t offset,
                     uint64_t iterations);

/* Where an atomic's cell is in the block's copy, or NULL if it has none. */
LLVMValueRef in_copy(lowering *l, const tinct_inst *atomic);

/* Each of these has a barrier. */
void clear_copies(lowering *l);
void apply_copies(lowering *l);

/* atomics.c. These give the old value; the hook may use a copy in place of `pointer`. */
LLVMValueRef update_memory(lowering *l, const tinct_inst *inst, LLVMValueRef pointer,
                           LLVMValueRef operand);
LLVMValueRef gpu_atomic(lowering *l, const tinct_inst *inst, LLVMValueRef pointer,
                        LLVMValueRef operand);

/* Rewrites the module's atomics and fences as calls, and appends the functions' text. */
void outline_atomics(lowering *l, tinct_text *functions);

/* link.c: adds `text` and the maths, and leaves only the kernels visible. */
void link_support(llvm_unit *unit, const gpu_target *target, const char *text);

#endif
