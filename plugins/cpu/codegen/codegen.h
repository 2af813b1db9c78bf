/* What the parts of the CPU's code generator share. */
#ifndef TINCT_CPU_CODEGEN_H
#define TINCT_CPU_CODEGEN_H

#include "../code.h"
#include "tinct/lower.h"

/* One target. */
typedef struct processor {
    const char *triple, *name, *features; /* for LLVM */
    const char *maths_letters; /* in libmvec's names, for vectors of 16, 32 and 64 bytes */
    const char *permute;       /* as in lower_target */
    uint32_t vector_bytes, registers;
    uint32_t masked_from, gather_from, scatter_from; /* as in lower_target */
} processor;

/* The lowering's `backend`. */
typedef struct generator {
    const processor *cpu;
    uint32_t fixed_lanes; /* 0 to choose */
    const task_header *task;
    block_plan blocks;
} generator;

static inline const generator *generator_of(const lowering *l)
{
    return l->backend;
}

static inline LLVMValueRef number(const lowering *l, int64_t value)
{
    return integer(l->i64, value);
}

static inline LLVMValueRef as_i64(lowering *l, tinct_ref value)
{
    return convert(l, TINCT_I64, l->body[value].type, scalar_of(l, value));
}

/* processors.c */
extern const processor processors[TARGET_COUNT];

/* hooks.c */
lower_target cpu_target(const processor *cpu);

/* maths.c */
LLVMValueRef call_maths(lowering *l, tinct_op op, tinct_type type, LLVMValueRef *args);

/* layout.c */

/* The facts for the axis and the number of lanes that suit a parallel task best. */
const facts *choose_lanes(tinct_arena *arena, const generator *g, const tinct_function *task);

static inline bool is_one_vector(const facts *known)
{
    return most_extent(known, known->axis) <= known->lanes;
}

/* Whether a row may end in a vector that is not full. */
bool has_tail(const facts *known);

/* The interior's facts, or NULL if a second copy of the loop's body would not pay. */
const facts *choose_interior(tinct_arena *arena, const facts *everywhere);

/* Where the region after `opener` ends. After the `end` of a guard, it is the rest of the task. */
static inline tinct_ref end_of(const facts *known, tinct_ref opener)
{
    const tinct_inst *inst = &known->function->body.items[opener];
    return inst->op == TINCT_OP_END ? known->loop->end : inst->end;
}

/* cost.c */
double estimate_body(const facts *known);
uint32_t estimate_cost(const facts *known);                   /* of a whole step, and bounded */
double estimate_region(const facts *known, tinct_ref opener); /* of one round, or the first side */
double usual_trips(const facts *known, tinct_ref loop);
uint32_t fewest_seats(const facts *known, const updates *plan); /* see task_header */

/* Up to this size a buffer is always worth a copy, which saves compiling the atomics. */
enum { SMALL_BUFFER = 512 << 10 };

/* blocks.c */

/* With no opening, the rows are a band that a loop goes down. */
block_plan plan_blocks(tinct_arena *arena, const facts *known);

/* optimise.c */

/* Whether some task is so long that LLVM must be asked for as little as possible. */
bool is_huge(const tinct_ir *ir);
bool has_scalar_loop(const facts *known); /* an innermost one, which LLVM might vectorise */
void optimise(llvm_unit *unit, bool huge, bool has_scalar_loops);

/* constants.c */
void move_constants_out(llvm_unit *unit);

/* windows.c */

typedef struct reach reach;

typedef struct windows {
    TINCT_LIST(const reach *) reaches;
    uint32_t wholes; /* bit k: copy k is of its whole buffer */
} windows;

/* Gives the updates that stay within a window of a large buffer a copy of their own. */
windows plan_windows(tinct_arena *arena, const tinct_ir *ir, const facts *known, updates *plan);
void store_windows(lowering *l, const windows *found, LLVMValueRef spans);

/* bounds.c */

/* A stretch of iterations along the lanes' axis. All are i64, and positions count from `start`. */
typedef struct row {
    LLVMValueRef start, length;
    LLVMValueRef interior_begin, interior_end;
} row;

void find_interior(lowering *l, row *r, const facts *interior);

/* turns/ */

/* Marks the regions that each lane had better run alone. It may give other facts, of one lane. */
const facts *turn_regions(tinct_arena *arena, const tinct_ir *ir, const generator *g,
                          const facts *known);
void lower_turned(lowering *l, tinct_ref at);

/* rows.c: the bodies of a parallel task's two functions. `interior` may be NULL. */
void lower_measure(lowering *l, const windows *found);
void lower_steps(lowering *l, const updates *plan, const facts *interior);

#endif
