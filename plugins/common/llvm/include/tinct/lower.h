/*
 * IR to LLVM. Each value is a scalar, or a vector with one iteration in each lane, as its facts
 * say. A backend writes the loops that hand out iterations, and the hooks below; the rest is here.
 */
#ifndef TINCT_LOWER_H
#define TINCT_LOWER_H

#include "tinct/facts.h"
#include "tinct/llvm.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MAX_LANES 64
#define SPILL_SLOTS 3

typedef struct lowering lowering;

typedef struct lower_target {
    /* The op param, seed, counter, buffer, frame or size; or, for `scratch`, the first of one block
     * for each lane, each of scratch_stride bytes. */
    LLVMValueRef (*launch_value)(lowering *l, const tinct_inst *inst);

    /* A library function on f32 or f64 scalars or vectors. */
    LLVMValueRef (*maths)(lowering *l, tinct_op op, tinct_type type, LLVMValueRef *args);

    /* Records the print or the fault of `inst`, with `count` i64 words. */
    void (*report)(lowering *l, const tinct_inst *inst, LLVMValueRef words, uint32_t count);

    /* An i1: whether the launch has faulted or been cancelled. */
    LLVMValueRef (*stopped)(lowering *l);

    /* An i1: whether one more call could overflow the stack. */
    LLVMValueRef (*stack_is_full)(lowering *l);

    /* Optional: the ops of the feature `blocks`. */
    LLVMValueRef (*cooperate)(lowering *l, tinct_ref at);

    /* Optional: an atomic update of a scalar. It gives the old value, or NULL to decline. */
    LLVMValueRef (*atomic)(lowering *l, const tinct_inst *inst, LLVMValueRef pointer,
                           LLVMValueRef operand);

    /* For a region whose fact has a `turn`. It lowers a `for` whole. In the first side of a masked
     * `if`, or after its `end`, it comes first, and may stand in for the rest by going on at
     * `idle`. */
    void (*turn)(lowering *l, tinct_ref at);

    /* Optional: an i1, whether other threads run this task too. If not, atomics can be plain. */
    LLVMValueRef (*has_company)(lowering *l);

    /* For updates planned with copies: where this thread may apply them without atomics. That is a
     * null pointer if it may not, which cannot happen if it `has_copy` for certain. */
    LLVMValueRef (*copy_of)(lowering *l, uint32_t copy);
    bool (*has_copy)(const lowering *l, uint32_t copy);

    /* Optional: an intrinsic that picks from a register of i32, by the low bits of another's lanes.
     * It stands in for gathers that reach up to `table_bytes`. */
    const char *permute;
    uint32_t permute_lanes, table_bytes;

    /* The narrowest lanes, in bytes, for which the hardware has each of these; 0 if it has none. */
    uint32_t masked_from, gather_from, scatter_from;
    bool mask_registers; /* masks cost nothing, even on stores */
} lower_target;

struct lowering {
    llvm_unit *unit;
    tinct_arena *arena;
    const lower_target *target;
    const void *backend; /* for the hooks */
    LLVMBuilderRef b;
    LLVMTypeRef i1, i8, i32, i64, pointer;
    LLVMValueRef *functions;

    /* The LLVM function being written. Its first parameter, `launch`, is the backend's own. */
    LLVMValueRef function, launch, call_depth;
    LLVMBasicBlockRef abandon; /* leaves it, after a fault */
    LLVMBasicBlockRef retry;   /* or NULL: where a failed check goes in place of reporting */
    LLVMValueRef spills[SPILL_SLOTS], words;

    /* The task or function being lowered into it. */
    const facts *known;
    const tinct_inst *body;
    bool is_quiet; /* it is a minor version of the code, which the report leaves out */
    uint32_t lanes;
    LLVMValueRef *values; /* a scalar for what is uniform, and lane 0 for what is linear */
    LLVMValueRef *kept;   /* by load: the slot that holds its cell */
    bool *hoisted;
    struct spares *spares;      /* slots to use again, or NULL */
    const LLVMValueRef *inputs; /* of a part: what each `arg` is */
    const updates *updates;     /* NULL in serial code */
    struct batch *batch;        /* of updates that wait to be applied */
    LLVMValueRef accumulators[MAX_ACCUMULATORS];
    LLVMValueRef indices[TINCT_IR_MAX_AXES]; /* of lane 0, or wider; the backend sets these */

    /* Where control is. At least one lane is active, except in code that is harmless with none. */
    LLVMValueRef mask, all_lanes;
    LLVMValueRef mask_slot, returned_slot, result_slot;
    LLVMBasicBlockRef idle; /* where to go on when no lane is left */
    LLVMBasicBlockRef done; /* the end of the iteration or call */
    struct open_loop *loop;
    LLVMValueRef round; /* of that loop, as an i32 from 0 */
};

/* Adds a line to the report. */
static inline void note(const lowering *l, const tinct_inst *inst, const char *text)
{
    if (!l->is_quiet)
        llvm_note(l->unit, inst, "%s", text);
}

/* Tasks and functions: tasks.c, functions.c */

/* Also lowers the kernel's functions. */
lowering *begin_lowering(llvm_unit *unit, const lower_target *target, const void *backend);

/* Starts an LLVM function that holds the code which `known` describes. */
void begin_function(lowering *l, const char *name, LLVMTypeRef type, const facts *known);

/* Ends it, with the value to return or NULL. */
void end_function(lowering *l, LLVMValueRef result);

/* A second lowering into the same function, for other code that stands for a part of it. */
lowering *begin_part(const lowering *whole, const facts *known, const LLVMValueRef *inputs);

void leave_if_stopped(lowering *l);

/* Lowers a loop in the usual way, whether or not it has a `turn`. */
void lower_loop(lowering *l, tinct_ref at);

void lower_serial_task(lowering *l);

/* Lowers what comes before a task's `parallel`; and if the box is known not to be empty, all in the
 * loop that is the same in every iteration. */
void lower_invariants(lowering *l, bool will_iterate);

/* Lowers what follows from `indices` alone, so that scalar_of can serve the interior's constraints.
 */
void lower_row_values(lowering *l, const facts *interior);

/* Lowers the loop's body for the lanes of `mask`, at `indices`. */
void lower_iteration(lowering *l, const facts *known, LLVMValueRef mask);

/* Several points along the axis before the lanes'. What is before `opening` runs once for all, and
 * what is from `closing` on runs for each only when all have come that far. */
typedef struct block_plan {
    uint32_t rows;
    tinct_ref opening, closing;
} block_plan;

void lower_block(lowering *l, const facts *known, LLVMValueRef mask, block_plan plan);

static inline LLVMValueRef scratch_stride(lowering *l, LLVMValueRef bytes)
{
    LLVMValueRef padded = LLVMBuildAdd(l->b, bytes, LLVMConstInt(l->i64, 7, false), "");
    return LLVMBuildAnd(l->b, padded, LLVMConstInt(l->i64, ~(uint64_t)7, false), "");
}

/* Atomics: atomics.c */

/* Before a thread's first iteration. */
void begin_updates(lowering *l, const updates *plan);

/* The running total of one of the plan's accumulators, over all lanes. */
LLVMValueRef accumulated(lowering *l, uint32_t accumulator);

/* Applies such a total to memory. */
void flush_accumulator(lowering *l, uint32_t accumulator, LLVMValueRef total);

/* Applies them all, from `first` on. */
void flush_accumulators(lowering *l, uint32_t first);

/* Arithmetic on scalars or vectors: arithmetic.c, convert.c */

LLVMValueRef combine(lowering *l, tinct_op op, tinct_type type, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef convert(lowering *l, tinct_type to, tinct_type from, LLVMValueRef x);

/* Rounds down. The divisor must be positive. */
LLVMValueRef floor_divide(lowering *l, LLVMValueRef x, LLVMValueRef divisor);

/* Between a scalar and its bits as an i64. */
LLVMValueRef to_word(lowering *l, LLVMValueRef x);
LLVMValueRef from_word(lowering *l, tinct_type type, LLVMValueRef word);

/* Small change: build.c, lanes.c, slots.c */

LLVMTypeRef scalar_type(const lowering *l, tinct_type type);

/* `element`, as a vector if `sample` is one. */
LLVMTypeRef shaped_like(LLVMTypeRef element, LLVMValueRef sample);

/* In every lane, if the type is a vector. */
LLVMValueRef integer(LLVMTypeRef type, int64_t value);
LLVMValueRef real(LLVMTypeRef type, double value);

LLVMBasicBlockRef new_block(const lowering *l, const char *name);

/* Branches to `block` and goes on there. */
void enter_block(const lowering *l, LLVMBasicBlockRef block);

/* Branches to `target` if `condition` holds, and else goes on in a new block. */
void leave_if(const lowering *l, LLVMValueRef condition, LLVMBasicBlockRef target, bool is_rare);

/* A stack slot, which LLVM turns into registers where it can. */
LLVMValueRef new_slot(const lowering *l, LLVMTypeRef type);
LLVMValueRef new_variable(const lowering *l, LLVMValueRef first); /* a slot that holds it */
LLVMValueRef load_slot(const lowering *l, LLVMValueRef slot);

/* `offset` is in bytes. */
LLVMValueRef pointer_add(const lowering *l, LLVMValueRef pointer, LLVMValueRef offset);

/* `types` choose among the intrinsic's overloads. */
LLVMValueRef call_intrinsic(const lowering *l, const char *name, LLVMTypeRef *types,
                            uint32_t type_count, LLVMValueRef *args, uint32_t count);

/* Declares the function on first use. A `pure` one neither reads nor writes memory. */
LLVMValueRef call_external(const lowering *l, const char *name, LLVMTypeRef result,
                           LLVMValueRef *args, uint32_t count, bool pure);

/* Promises that accesses with different tags never overlap. IR tags are below 2^32. */
#define TAG_LAUNCH ((uint64_t)1 << 32)
LLVMValueRef with_tag(const lowering *l, LLVMValueRef access, uint64_t tag);

LLVMValueRef scalar_of(lowering *l, tinct_ref value);
LLVMValueRef vector_of(lowering *l, tinct_ref value);

LLVMValueRef any_lane(const lowering *l, LLVMValueRef mask);
LLVMValueRef first_lane(const lowering *l, LLVMValueRef mask);
LLVMValueRef count_lanes(const lowering *l); /* the active ones, as an i64 */

/* The mask of a vector that has `count` iterations left. */
LLVMValueRef first_lanes(const lowering *l, LLVMValueRef count);

/* One lane of a value or a variable, by its number as an i64. */
LLVMValueRef lane_of(lowering *l, tinct_ref value, LLVMValueRef lane);

/* The code between begin_lanes and end_lanes runs for each active lane in turn. */
typedef struct lane_loop {
    LLVMValueRef lane; /* an i64 */
    LLVMValueRef left;
    LLVMBasicBlockRef head, done;
} lane_loop;

lane_loop begin_lanes(lowering *l);
void end_lanes(lowering *l, const lane_loop *loop);

/* 0, stride, 2 * stride and so on, in lanes of that type. */
LLVMValueRef lane_steps(const lowering *l, LLVMTypeRef element, int64_t stride);
LLVMValueRef splat(const lowering *l, LLVMValueRef scalar);

/* `count` lanes of x followed by y: lane first, first + step and so on. y may be NULL. */
LLVMValueRef pick_lanes(const lowering *l, LLVMValueRef x, LLVMValueRef y, uint32_t count,
                        int first, int step);

#ifdef __cplusplus
}
#endif

#endif
