/*
 * Rebuilding code in one walk. Whatever a pass emits is folded, and shared with an equal value that
 * is in scope; a condition that a branch or a check has settled becomes a constant.
 */
#ifndef TINCT_REWRITE_H
#define TINCT_REWRITE_H

#include "pipeline.h"

/* What identifies a value. It has no padding, so that it can be compared as bytes. */
typedef struct value_key {
    uint64_t bits;
    tinct_ref args[3];
    uint16_t op, type;
} value_key;

typedef struct known_value {
    value_key key;
    tinct_ref value;
    uint32_t older; /* 1 + the position of the next in its bucket, or 0 */
} known_value;

typedef struct rewriter {
    pipeline *p;
    tinct_inst *old;
    uint32_t old_count;
    tinct_ref *renamed; /* for each old value, the new one */
    tinct_function out;
    tinct_ref parallel; /* the latest in `out` */
    bool keeps_selects; /* even those that a constant decides */

    TINCT_LIST(known_value) known; /* in scope, oldest first */
    TINCT_LIST(uint32_t) scopes;   /* how many were known as each open region began */
    uint32_t *buckets, bucket_mask;
} rewriter;

rewriter begin_rewrite(pipeline *p);
void finish_rewrite(rewriter *r);

/* An old instruction with new operands. It is renamed in place, so once only. */
tinct_inst take_inst(rewriter *r, tinct_ref at);

/* Returns the new value, if there is one. */
tinct_ref rewrite_inst(rewriter *r, tinct_inst inst);
tinct_ref rewrite_constant(rewriter *r, tinct_type type, uint64_t bits);

#define REFS(...)                                                                                  \
    .args = (tinct_ref[]){__VA_ARGS__},                                                            \
    .arg_count = sizeof((tinct_ref[]){__VA_ARGS__}) / sizeof(tinct_ref)

#define BUILD(r, name, result, ...)                                                                \
    rewrite_inst(r, (tinct_inst){.op = TINCT_OP_##name, .type = (result), REFS(__VA_ARGS__)})

/* What an atomic leaves in its cell, given what was there. */
tinct_ref rewrite_update(rewriter *r, const tinct_inst *atomic, tinct_ref old_value);

/* These hold to the end of the open region. */
void assume(rewriter *r, tinct_ref condition, bool holds);
void remember_value(rewriter *r, value_key key, tinct_ref value);
tinct_ref recall_value(const rewriter *r, value_key key); /* or TINCT_NO_REF */

/* A copy, since emitting moves the instructions. */
static inline tinct_inst new_inst(const rewriter *r, tinct_ref value)
{
    return r->out.body.items[value];
}

static inline bool is_constant(const rewriter *r, tinct_ref value)
{
    return r->out.body.items[value].op == TINCT_OP_CONST;
}

/* A simpler value that equals the pure `inst`, or TINCT_NO_REF. It may reorder the operands. */
tinct_ref fold_inst(rewriter *r, tinct_inst *inst);

/* Whether the bounds of loops prove that 0 <= index < extent. */
bool proves_inside(const rewriter *r, tinct_ref index, tinct_ref extent);

#endif
