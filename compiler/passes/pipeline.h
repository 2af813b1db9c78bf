/* The passes, in the order in which they first run. Each takes and leaves linked code. */
#ifndef TINCT_PIPELINE_H
#define TINCT_PIPELINE_H

#include "passes.h"

/* From defer_checks to demote_atomics, the `site` of a load that only checks keep in range, and no
 * branch. It may leave any branch that holds no check. */
enum { MOVABLE_LOAD = GUARDED_LOAD + 1 };

typedef struct pipeline {
    tinct_arena *arena;
    tinct_ir *ir;
    tinct_function *code; /* the draft's task, or one of its functions */
    uint32_t tag_count;
    struct rewriter *spent; /* holds the code that the last pass replaced, for its memory */
} pipeline;

pipeline begin_pipeline(tinct_arena *arena, tinct_ir *draft);

void share_storage(pipeline *p);
void forward_variables(pipeline *p);
void skip_unchosen_sides(pipeline *p);
void defer_checks(pipeline *p);
void reuse_loads(pipeline *p);
void remove_dead_code(pipeline *p);
void unroll_short_loops(pipeline *p);
void flatten_branches(pipeline *p);
void absorb_inner_loops(pipeline *p);
void demote_atomics(pipeline *p);
void split_tasks(pipeline *p);

/* For each instruction, whether an effect depends on it. */
bool *find_live(const pipeline *p);

/* For each atomic, whether no other iteration writes its cell. */
bool *find_plain_atomics(const pipeline *p);

/* A place in the frame, with a tag of its own. */
typedef struct frame_slot {
    uint32_t offset, tag; /* the tag is never 0 */
} frame_slot;

frame_slot add_frame_slot(pipeline *p, tinct_type type, uint32_t count);

static inline tinct_effect effect_of(const tinct_inst *inst)
{
    return tinct_ops[inst->op].effect;
}

static inline bool is_access(const tinct_inst *inst)
{
    return tinct_op_is_access(inst->op);
}

static inline bool is_plain_load(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_LOAD && inst->order == TINCT_ORDER_PLAIN;
}

/* These three are a draft's: see passes.h. */

static inline bool is_relaxed_check(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_CHECK && inst->order == TINCT_ORDER_RELAXED;
}

static inline bool guards_loads(const tinct_inst *inst)
{
    return is_relaxed_check(inst) && !inst->type;
}

static inline bool is_guarded_load(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_LOAD && inst->site == GUARDED_LOAD;
}

/* Whether it may change the memory with its tag, or learn of a change to it. */
static inline bool disturbs_tag(const tinct_inst *inst)
{
    return is_access(inst) && !is_plain_load(inst);
}

/* The same, for memory with any tag. */
static inline bool disturbs_all(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_CALL || inst->order > TINCT_ORDER_RELAXED;
}

static inline bool is_loop(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_LOOP || inst->op == TINCT_OP_FOR || inst->op == TINCT_OP_PARALLEL;
}

/* For each instruction, the opener of the region around it, or TINCT_NO_REF. An `else` and an `end`
 * count as inside their region, and both sides of an `if` have the `if`. */
tinct_ref *find_parents(const pipeline *p);

/* Roughly the time that a pure op or a load takes, where an addition takes 1. */
uint32_t cost_of(const tinct_inst *inst);

#endif
