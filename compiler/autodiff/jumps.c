/*
 * Replaces `break`, `continue` and `return` with flags, so that each iteration runs to its end and
 * can be undone from there. All that is left is a conditional `break` at the end of a loop's body.
 */
#include "transform.h"

/* New variables, of the innermost loop. */
typedef struct flags {
    tinct_ref running, stopped;
} flags;

/* For each opener, whether a jump leaves it; or, if it is a loop, one of its iterations. */
typedef struct exits {
    bool jumps, breaks;
} exits;

static exits *find_exits(transform *t)
{
    exits *all = TINCT_NEW(t->arena, exits, t->count);
    for (tinct_ref at = 0; at < t->count; at++) {
        tinct_op op = t->code[at].op;
        if (effect_of(&t->code[at]) != TINCT_EFFECT_JUMPS)
            continue;
        tinct_ref in = t->parents[at];
        for (; in != TINCT_NO_REF && !is_loop(&t->code[in]); in = t->parents[in])
            all[in].jumps = true;
        if (in == TINCT_NO_REF || (op == TINCT_OP_RETURN && t->code[in].op != TINCT_OP_PARALLEL))
            refuse(t, at, "a `return` from here has no gradient");
        all[in].jumps = true;
        all[in].breaks |= op == TINCT_OP_BREAK;
    }
    return all;
}

static void lower_block(transform *t, const exits *all, tinct_ref from, tinct_ref to, flags loop);

static void lower_loop(transform *t, const exits *all, tinct_ref at)
{
    flags loop = {0};
    copy_marked(t, at);
    if (all[at].jumps) {
        loop.running = MAKE(t, VAR, TINCT_U1, emit_whole(t, TINCT_U1, true));
        loop.stopped = MAKE(t, VAR, TINCT_U1, emit_whole(t, TINCT_U1, false));
    }
    lower_block(t, all, at + 1, t->code[at].end, loop);
    if (all[at].breaks) {
        MAKE(t, IF, TINCT_VOID, MAKE(t, GET, TINCT_U1, loop.stopped));
        emit_op(t, TINCT_OP_BREAK, TINCT_VOID);
        emit_op(t, TINCT_OP_END, TINCT_VOID);
    }
    emit_op(t, TINCT_OP_END, TINCT_VOID);
}

static void lower_branch(transform *t, const exits *all, tinct_ref at, flags loop)
{
    tinct_ref middle = t->code[at].end;
    copy_marked(t, at);
    lower_block(t, all, at + 1, middle, loop);
    emit_op(t, TINCT_OP_ELSE, TINCT_VOID);
    lower_block(t, all, middle + 1, tinct_ir_region_end(t->code, at), loop);
    emit_op(t, TINCT_OP_END, TINCT_VOID);
}

static void lower_block(transform *t, const exits *all, tinct_ref from, tinct_ref to, flags loop)
{
    uint32_t guards = 0;
    for (tinct_ref at = from; at < to; at++) {
        const tinct_inst *inst = &t->code[at];
        if (effect_of(inst) == TINCT_EFFECT_JUMPS) {
            MAKE(t, SET, TINCT_VOID, loop.running, emit_whole(t, TINCT_U1, false));
            if (inst->op == TINCT_OP_BREAK)
                MAKE(t, SET, TINCT_VOID, loop.stopped, emit_whole(t, TINCT_U1, true));
            break;
        }
        if (is_loop(inst))
            lower_loop(t, all, at);
        else if (inst->op == TINCT_OP_IF)
            lower_branch(t, all, at, loop);
        else
            copy_marked(t, at);
        if (inst->op == TINCT_OP_IF && all[at].jumps) {
            if (++guards > TINCT_IR_MAX_NESTING / 2)
                refuse(t, at, "a gradient takes at most %d `break` and `continue` in one block",
                       TINCT_IR_MAX_NESTING / 2);
            MAKE(t, IF, TINCT_VOID, MAKE(t, GET, TINCT_U1, loop.running));
        }
        if (effect_of(inst) == TINCT_EFFECT_OPENS)
            at = tinct_ir_region_end(t->code, at);
    }
    while (guards--)
        emit_op(t, TINCT_OP_END, TINCT_VOID);
}

void lower_jumps(transform *t)
{
    begin_copy(t);
    lower_block(t, find_exits(t), 0, t->count, (flags){0});
    finish_copy(t);
}
