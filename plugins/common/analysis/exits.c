/*
 * A variable that outlives a loop must stand still in the lanes that have left, which puts the mask
 * on the loop's critical path. So each `loop` works on copies, and hands them over where it breaks.
 * Inside, the copies need no mask, and a plain count of the rounds stays uniform.
 */
#include "analysis.h"

enum { MAX_HANDOVERS = 16 }; /* variables times breaks, in one loop */

typedef struct open_region {
    bool is_loop;
    tinct_ref originals[MAX_HANDOVERS]; /* in the old function */
    tinct_ref outer[MAX_HANDOVERS];     /* what they were called around the loop */
    uint32_t count;
} open_region;

typedef struct rewriter {
    tinct_arena *arena;
    const tinct_inst *body;
    tinct_function *out;
    tinct_ref *names;  /* by old value */
    open_region *open; /* the innermost */
} rewriter;

static tinct_ref emit(rewriter *r, tinct_op op, tinct_type type, tinct_ref first, tinct_ref second)
{
    tinct_ref args[] = {first, second};
    return tinct_ir_append(
        r->arena, r->out,
        (tinct_inst){
            .op = op, .type = type, .args = args, .arg_count = op == TINCT_OP_SET ? 2 : 1});
}

static bool add_original(open_region *loop, tinct_ref variable)
{
    for (uint32_t k = 0; k < loop->count; k++)
        if (loop->originals[k] == variable)
            return true;
    if (loop->count == MAX_HANDOVERS)
        return false;
    loop->originals[loop->count++] = variable;
    return true;
}

/* The outer variables that a loop sets, or none if there would be too much to hand over. */
static open_region survey(const tinct_inst *body, tinct_ref at)
{
    open_region loop = {.is_loop = true};
    uint32_t breaks = 0;
    bool fits = true;
    for (const tinct_inst *inst = body + at; inst < body + body[at].end && fits; inst++) {
        breaks += inst->op == TINCT_OP_BREAK;
        if (inst->op == TINCT_OP_SET && inst->args[0] < at)
            fits = add_original(&loop, inst->args[0]);
    }
    if (!fits || breaks * loop.count > MAX_HANDOVERS)
        loop.count = 0;
    return loop;
}

static void open_at(rewriter *r, tinct_ref at)
{
    open_region region = r->body[at].op == TINCT_OP_LOOP
                             ? survey(r->body, at)
                             : (open_region){.is_loop = r->body[at].op == TINCT_OP_FOR};
    for (uint32_t k = 0; k < region.count; k++) {
        tinct_ref original = region.originals[k];
        tinct_type type = r->body[original].type;
        region.outer[k] = r->names[original];
        r->names[original] =
            emit(r, TINCT_OP_VAR, type, emit(r, TINCT_OP_GET, type, region.outer[k], 0), 0);
    }
    *++r->open = region;
}

static void close_region(rewriter *r)
{
    const open_region *region = r->open--;
    for (uint32_t k = 0; k < region->count; k++)
        r->names[region->originals[k]] = region->outer[k];
}

static void hand_over(rewriter *r)
{
    const open_region *loop = r->open;
    while (!loop->is_loop)
        loop--;
    for (uint32_t k = 0; k < loop->count; k++) {
        tinct_ref original = loop->originals[k];
        emit(r, TINCT_OP_SET, TINCT_VOID, loop->outer[k],
             emit(r, TINCT_OP_GET, r->body[original].type, r->names[original], 0));
    }
}

const tinct_function *hand_over_at_exits(tinct_arena *arena, const tinct_function *task)
{
    rewriter r = {.arena = arena,
                  .body = task->body.items,
                  .out = TINCT_NEW(arena, tinct_function, 1),
                  .names = TINCT_NEW(arena, tinct_ref, task->body.count),
                  .open = TINCT_NEW(arena, open_region, TINCT_IR_MAX_NESTING + 1)};
    for (tinct_ref at = 0; at < task->body.count; at++) {
        const tinct_inst *inst = &r.body[at];
        if (tinct_ops[inst->op].effect == TINCT_EFFECT_OPENS)
            open_at(&r, at);
        else if (inst->op == TINCT_OP_END)
            close_region(&r);
        else if (inst->op == TINCT_OP_BREAK)
            hand_over(&r);
        r.names[at] = tinct_ir_append(arena, r.out, *inst);
        tinct_ref *args = r.out->body.items[r.names[at]].args;
        for (uint32_t k = 0; k < inst->arg_count; k++)
            args[k] = r.names[args[k]];
    }
    tinct_ir_link(arena, r.out);
    return r.out;
}
