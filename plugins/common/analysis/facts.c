/*
 * The walk that finds facts. It starts by hoping that every variable is uniform and every loop is
 * left by all lanes together, and walks again whenever that proves wrong.
 */
#include "analysis.h"

#include <string.h>

/* These keep the arithmetic on extremes within 64 bits. */
enum { MAX_SPAN_DEPTH = 6, MAX_SPAN_FACTOR = 8 };

enum { MAX_EARLY_LOADS = 32, MAX_OFFSET_DEPTH = 12 };

tinct_ref next_live(const facts *known, tinct_ref at)
{
    const tinct_inst *inst = &known->function->body.items[at];
    bool skipped = inst->op == TINCT_OP_IF ? !known->of[inst->args[0]].range.high
                                           : inst->op == TINCT_OP_ELSE && !known->of[at].range.high;
    return skipped ? inst->end : at + 1;
}

static void raise_flag(analysis *a, bool *flag)
{
    a->changed |= !*flag;
    *flag = true;
}

static void copy_shape(fact *to, const fact *from)
{
    to->shape = from->shape;
    to->stride = from->stride;
    to->likely = from->likely;
    to->aligned = from->aligned;
}

/* For a value that starts out as `first` and then goes its own way in each lane. */
static void vary_from(fact *to, const fact *first)
{
    to->shape = SHAPE_VARYING;
    to->stride = first->stride;
    to->likely = first->stride != 0;
}

/* Whether the extremes of a result follow from those of its operands. */
static bool is_affine(const analysis *a, const tinct_inst *inst)
{
    if (inst->op == TINCT_OP_MUL) {
        const fact *factor = &a->of[inst->args[1]];
        return is_constant(factor) && factor->range.low >= 0 &&
               factor->range.low <= MAX_SPAN_FACTOR;
    }
    return inst->op == TINCT_OP_ADD || inst->op == TINCT_OP_SUB || inst->op == TINCT_OP_NEG ||
           inst->op == TINCT_OP_CAST || inst->op == TINCT_OP_FOR;
}

static void find_level(analysis *a, tinct_ref at, level least)
{
    const tinct_inst *inst = &a->body[at];
    fact *f = &a->of[at];
    f->level = least;
    a->span_depths[at] = 0;
    for (uint32_t k = 0; k < inst->arg_count; k++) {
        tinct_ref operand = inst->args[k];
        if (a->of[operand].level > f->level)
            f->level = a->of[operand].level;
        if (a->of[operand].level == LEVEL_SPAN && a->span_depths[operand] >= a->span_depths[at])
            a->span_depths[at] = a->span_depths[operand] + 1;
    }
    if (f->level == LEVEL_SPAN && !(tinct_type_is_integer(inst->type) && is_affine(a, inst) &&
                                    a->span_depths[at] <= MAX_SPAN_DEPTH))
        f->level = LEVEL_BODY;
}

static void visit_pure(analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    fact *f = &a->of[at];
    find_level(a, at, inst->op == TINCT_OP_INDEX ? LEVEL_ROW : LEVEL_TASK);
    if (f->same != TINCT_NO_REF)
        copy_shape(f, &a->of[f->same]);
    else if (inst->op == TINCT_OP_INDEX && inst->index == a->known->axis && a->known->lanes > 1)
        copy_shape(f, &(fact){.shape = SHAPE_LINEAR,
                              .stride = 1,
                              .aligned = is_whole_vectors(
                                  a, &a->of[a->known->loop->args[2 * (size_t)inst->index]])});
    else if (inst->arg_count)
        find_shape(a, at);
    if (is_constant(f))
        copy_shape(f, &(fact){.shape = SHAPE_UNIFORM});
}

/* Whether the only idle lanes are those that have left the loop around, and will not read the
 * variable again. */
static bool is_spent_by_leaving(const analysis *a, tinct_ref variable)
{
    tinct_ref loop = a->open[a->open_count - 1];
    tinct_ref around = a->open_count > 1 ? a->open[a->open_count - 2] : 0;
    if (a->body[loop].op == TINCT_OP_IF || variable < around ||
        a->last_reads[variable] > a->body[loop].end)
        return false;
    return a->last_continue < loop;
}

static void visit_set(analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    fact *variable = &a->of[inst->args[0]];
    a->of[at].masked = a->of[at].depth > variable->depth && !is_spent_by_leaving(a, inst->args[0]);
    if (a->of[at].masked || a->of[inst->args[1]].shape != SHAPE_UNIFORM)
        raise_flag(a, &variable->masked);
}

static void visit_for(analysis *a, tinct_ref at)
{
    const tinct_ref *bounds = a->body[at].args;
    const fact *first = &a->of[bounds[0]];
    fact *f = &a->of[at];
    const fact *end = &a->of[bounds[1]];
    bool has_strides = first->shape != SHAPE_VARYING && end->shape != SHAPE_VARYING;
    if (a->everywhere && has_strides && first->stride == end->stride)
        find_level(a, at, LEVEL_SPAN);
    for (uint32_t k = 0; k < 2 && f->level == LEVEL_SPAN; k++)
        pin(a, bounds[k]);
    bool same_trips =
        f->level == LEVEL_SPAN || (is_steady(a->known, bounds[0]) &&
                                   is_steady(a->known, bounds[1]) && first->stride == end->stride);
    f->masked |= !same_trips;
    if (same_trips || first->shape == SHAPE_UNIFORM)
        copy_shape(f, first);
    else
        vary_from(f, first);
    f->aligned = false;
}

static void visit_jump(analysis *a, tinct_ref at)
{
    uint32_t inside = a->open_count; /* the outermost region that the jump leaves */
    bool is_return = a->body[at].op == TINCT_OP_RETURN;
    a->may_stop |= is_return;
    if (a->body[at].op == TINCT_OP_CONTINUE)
        a->last_continue = at;
    while (inside && (is_return || a->body[a->open[inside - 1]].op == TINCT_OP_IF))
        inside--;
    fact *loop = is_return ? NULL : &a->of[a->open[inside - 1]];
    if (a->of[at].depth <= (loop ? loop->depth : 0))
        return;
    a->of[at].masked = true;
    if (loop)
        raise_flag(a, &loop->masked);
    for (; inside < a->open_count; inside++)
        a->of[a->open[inside]].leaks = true;
}

/* Notes the indices that a passed check has shown to be in bounds. */
static void note_checked(analysis *a, tinct_ref condition, tinct_ref until, uint32_t budget)
{
    const tinct_inst *inst = &a->body[condition];
    if (inst->op == TINCT_OP_INSIDE && a->checked_until[inst->args[0]] < until) {
        a->checked_until[inst->args[0]] = until;
        a->checked_below[inst->args[0]] = inst->args[1];
    }
    if (inst->op == TINCT_OP_AND && budget) {
        note_checked(a, inst->args[0], until, budget - 1);
        note_checked(a, inst->args[1], until, 0);
    }
}

static void visit_check(analysis *a, tinct_ref at)
{
    tinct_ref opener = a->open_count ? a->open[a->open_count - 1] : TINCT_NO_REF;
    a->may_stop |= !a->of[a->body[at].args[0]].range.low;
    if (opener == TINCT_NO_REF)
        return;
    tinct_ref end = a->body[opener].end;
    note_checked(a, a->body[at].args[0], end > at ? end : a->body[end].end, TINCT_IR_MAX_AXES);
}

static void visit_varying_load(analysis *a, tinct_ref at)
{
    range offsets = checked_range(a, at, a->body[at].args[1], MAX_OFFSET_DEPTH);
    bool fits = offsets.low >= 0 && offsets.high <= UINT32_MAX;
    a->of[at].shape = SHAPE_VARYING;
    a->of[at].first_offset = fits ? (uint32_t)offsets.low : 0;
    a->of[at].last_offset = fits ? (uint32_t)offsets.high : UINT32_MAX;
}

/* What every iteration reads from one cell that none writes can be read before the loop. */
static void visit_load(analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    const fact *memory = &a->of[inst->args[0]];
    const fact *offset = &a->of[inst->args[1]];
    if (memory->shape != SHAPE_UNIFORM || offset->shape != SHAPE_UNIFORM)
        visit_varying_load(a, at);
    else if (a->everywhere)
        a->of[at].level = a->everywhere->of[at].level;
    else if (a->in_parallel && a->open_count == 1 && !a->may_stop && !inst->order &&
             memory->level == LEVEL_TASK && offset->level == LEVEL_TASK &&
             a->early_loads++ < MAX_EARLY_LOADS && !is_written_in(a->body, a->open[0], inst->tag))
        a->of[at].level = LEVEL_TASK;
}

static void visit_effect(analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    fact *f = &a->of[at];
    const shape own = a->known->lanes > 1 ? SHAPE_VARYING : SHAPE_UNIFORM;
    switch (inst->op) {
    case TINCT_OP_VAR:
        if (f->masked || a->of[inst->args[0]].shape != SHAPE_UNIFORM)
            vary_from(f, &a->of[inst->args[0]]);
        break;
    case TINCT_OP_GET: copy_shape(f, &a->of[inst->args[0]]); break;
    case TINCT_OP_SET: visit_set(a, at); break;
    case TINCT_OP_LOAD: visit_load(a, at); break;
    case TINCT_OP_LOCAL:
    case TINCT_OP_SCRATCH:
    case TINCT_OP_ATOMIC:
    case TINCT_OP_CAS:
    case TINCT_OP_CALL: f->shape = own; break;
    case TINCT_OP_IF: f->masked = a->of[inst->args[0]].shape != SHAPE_UNIFORM; break;
    case TINCT_OP_ELSE:
        f->range.high = !a->of[a->body[a->open[a->open_count - 1]].args[0]].range.low;
        break;
    case TINCT_OP_FOR: visit_for(a, at); break;
    case TINCT_OP_PARALLEL: a->in_parallel = true; break;
    case TINCT_OP_BREAK:
    case TINCT_OP_CONTINUE:
    case TINCT_OP_RETURN: visit_jump(a, at); break;
    case TINCT_OP_CHECK: visit_check(a, at); break;
    default: break;
    }
}

static void visit(analysis *a, tinct_ref at, bool before_loop)
{
    const tinct_inst *inst = &a->body[at];
    fact *f = &a->of[at];
    const fact *around = a->open_count ? &a->of[a->open[a->open_count - 1]] : &(fact){0};
    *f = (fact){.level = before_loop ? LEVEL_TASK : LEVEL_BODY,
                .masked = f->masked,
                .depth = around->depth + around->masked,
                .turn = a->everywhere ? a->everywhere->of[at].turn : NULL};
    find_range(a, at);
    if (tinct_ops[inst->op].effect == TINCT_EFFECT_PURE)
        visit_pure(a, at);
    else
        visit_effect(a, at);
    if (a->everywhere)
        assume_interior(a, at);
    if (tinct_ops[inst->op].effect == TINCT_EFFECT_OPENS)
        a->open[a->open_count++] = at;
    a->open_count -= inst->op == TINCT_OP_END;
}

static facts *analyse(analysis *a, facts setting)
{
    uint32_t count = setting.function->body.count;
    tinct_ref loop = tinct_ir_parallel(setting.function);
    setting.loop = loop == TINCT_NO_REF ? NULL : &setting.function->body.items[loop];
    a->known = tinct_clone(a->arena, &setting, 1, sizeof setting);
    a->of = a->known->of = TINCT_NEW(a->arena, fact, count);
    a->body = setting.function->body.items;
    a->checked_until = TINCT_NEW(a->arena, tinct_ref, count);
    a->checked_below = TINCT_NEW(a->arena, tinct_ref, count);
    a->pinned = TINCT_NEW(a->arena, bool, count);
    a->span_depths = TINCT_NEW(a->arena, uint8_t, count);
    a->last_reads = TINCT_NEW(a->arena, tinct_ref, count);
    for (tinct_ref at = 0; at < count; at++)
        if (a->body[at].op == TINCT_OP_GET)
            a->last_reads[a->body[at].args[0]] = at;
    do {
        a->changed = false;
        a->in_parallel = false;
        a->may_stop = false;
        a->last_continue = 0;
        a->early_loads = 0;
        a->known->constraints.count = 0;
        memset(a->checked_until, 0, count * sizeof *a->checked_until);
        memset(a->pinned, 0, count * sizeof *a->pinned);
        for (tinct_ref at = 0; at < count; at = next_live(a->known, at))
            visit(a, at, setting.loop && !a->in_parallel);
    } while (a->changed);
    if (setting.lanes > 1) {
        study_rounds(a->known);
        find_groups(a->known);
        find_neighbours(a->known);
    }
    return a->known;
}

facts *find_facts(tinct_arena *arena, const tinct_function *function, uint32_t lanes, uint32_t axis)
{
    analysis a = {.arena = arena};
    return analyse(&a, (facts){.function = function, .lanes = lanes, .axis = axis});
}

facts *find_interior_facts(tinct_arena *arena, const facts *everywhere)
{
    const tinct_function *task = everywhere->function;
    analysis a = {.arena = arena,
                  .everywhere = everywhere,
                  .typical = TINCT_NEW(arena, double, task->body.count)};
    return analyse(&a,
                   (facts){.function = task, .lanes = everywhere->lanes, .axis = everywhere->axis});
}
