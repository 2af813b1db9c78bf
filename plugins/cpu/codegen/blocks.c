/*
 * Steps that cover several rows.
 *
 * A loop over the cells of small blocks starts by looking its block up. One step then takes all the
 * rows of a block: that opening runs once, and the rest is written out for each row, so that LLVM
 * also finds each neighbouring block once.
 *
 * A transpose touches a cache line for each lane, and a row of a dense layout of blocks a part of
 * each block. One step then goes down a band of rows, which uses those up.
 */
#include "codegen.h"

enum { MAX_ROWS = 16, MAX_UNROLLED = 4000, BAND = 16, LINE = 64 };

static bool is_same_in_each_row(const facts *known, tinct_ref at)
{
    const tinct_inst *body = known->function->body.items;
    const tinct_inst *inst = &body[at];
    for (uint32_t k = 0; k < inst->arg_count; k++)
        if (body[inst->args[k]].op == TINCT_OP_INDEX &&
            body[inst->args[k]].index + 1 >= known->axis)
            return false;
    switch (inst->op) {
    case TINCT_OP_LOAD: return !inst->order;
    case TINCT_OP_VAR:
    case TINCT_OP_GET:
    case TINCT_OP_SET:
    case TINCT_OP_IF:
    case TINCT_OP_ELSE:
    case TINCT_OP_END:
    case TINCT_OP_RETURN: return known->of[at].shape == SHAPE_UNIFORM && !known->of[at].masked;
    default: return tinct_ops[inst->op].effect == TINCT_EFFECT_PURE;
    }
}

/* The end of the statements that all rows can share, or 0 if those look nothing up. */
static tinct_ref find_opening(const facts *known)
{
    const tinct_inst *body = known->function->body.items;
    tinct_ref limit = known->loop->end;
    tinct_ref opening = 0;
    uint32_t depth = 0;
    bool looks_up = false;
    for (tinct_ref at = (tinct_ref)(known->loop - body) + 1;
         at < limit && is_same_in_each_row(known, at); at++) {
        depth += body[at].op == TINCT_OP_IF;
        depth -= body[at].op == TINCT_OP_END;
        looks_up |= body[at].op == TINCT_OP_LOAD && known->of[at].level != LEVEL_TASK;
        opening = !depth && looks_up ? at + 1 : opening;
    }
    for (tinct_ref at = opening; at < limit; at++)
        if (body[at].op == TINCT_OP_SET && body[at].args[0] < opening)
            return 0;
    return opening;
}

/* The stores that end the body wait for the last row. Where fields are interleaved, the next row's
 * loads would else stall behind them, although they want other bytes of the same lines. */
static tinct_ref find_closing(const facts *known, tinct_ref opening)
{
    const tinct_inst *body = known->function->body.items;
    tinct_ref closing = known->loop->end;
    for (tinct_ref at = opening; at < closing; at++)
        if (body[at].op == TINCT_OP_RETURN)
            return closing;
    for (tinct_ref at = closing - 1; at >= opening; at--)
        if (body[at].op == TINCT_OP_STORE && !body[at].order &&
            body[body[at].args[0]].op == TINCT_OP_BUFFER)
            closing = at;
        else if (tinct_ops[body[at].op].effect != TINCT_EFFECT_PURE ||
                 body[at].op == TINCT_OP_INDEX)
            break;
    return closing;
}

static bool runs_along(const fact *offset)
{
    return offset->stride && offset->stride > -LINE / 4 && offset->stride < LINE / 4;
}

static bool transposes(tinct_arena *arena, const facts *known)
{
    const facts *across = NULL;
    for (tinct_ref at = 0; at < known->function->body.count; at = next_live(known, at)) {
        const tinct_inst *inst = &known->function->body.items[at];
        const fact *offset = tinct_op_is_access(inst->op) ? &known->of[inst->args[1]] : NULL;
        if (!offset || offset->shape == SHAPE_UNIFORM || offset->level > LEVEL_ROW ||
            (offset->stride && offset->stride < LINE))
            continue;
        across =
            across ? across : find_facts(arena, known->function, known->lanes, known->axis - 1);
        if (runs_along(&across->of[inst->args[1]]))
            return true;
    }
    return false;
}

/* Whether the lanes lie in one row of a block, in a dense layout of short ones. */
static bool crosses_blocks(const facts *known)
{
    for (tinct_ref at = 0; at < known->function->body.count; at = next_live(known, at))
        if (known->function->body.items[at].op == TINCT_OP_MOD && known->of[at].aligned &&
            known->of[at].range.high < BAND)
            return true;
    return false;
}

block_plan plan_blocks(tinct_arena *arena, const facts *known)
{
    const block_plan none = {.rows = 1};
    if (!known->axis)
        return none;
    if (!is_one_vector(known))
        return crosses_blocks(known) || transposes(arena, known) ? (block_plan){.rows = BAND}
                                                                 : none;
    const fact *low = &known->of[known->loop->args[2 * (size_t)known->axis - 2]];
    const fact *high = &known->of[known->loop->args[2 * (size_t)known->axis - 1]];
    wide rows = high->range.low - low->range.low;
    if (!is_constant(low) || !is_constant(high) || rows < 2 || rows > MAX_ROWS ||
        rows * known->function->body.count > MAX_UNROLLED)
        return none;
    tinct_ref opening = find_opening(known);
    return opening ? (block_plan){(uint32_t)rows, opening, find_closing(known, opening)} : none;
}
