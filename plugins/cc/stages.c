/*
 * Sorts a strip's work into loops that a C compiler can vectorise, and loops that it cannot. In a
 * straight run of code, each unit of work gets the earliest phase that its operands and the order
 * of effects allow: an even one if it vectorises, and an odd one if not. Phases then join into
 * stages.
 */
#include <stdlib.h>

#include "emit.h"

enum {
    WORTH_A_LOOP = 6, /* instructions */
    MAX_LOOPS = 40,   /* each takes the C compiler milliseconds */
    NEAR_STRIDE = 64,
    FAR_LANES = 8, /* where each lane walks a row of its own, as a set of the cache can hold */
    LOCKSTEP_LANES = 32,
    FEWEST_LANES = 16,
    MAX_KEPT_BYTES = 24 << 10
};

typedef struct phase {
    uint32_t work; /* by lane */
    uint32_t stage;
    bool shares; /* it has something that is done once */
} phase;

typedef struct planner {
    tinct_arena *arena;
    const version *code;
    staging plan;
    uint32_t *phases;  /* by instruction */
    uint32_t *touched; /* the same, but of a variable the last to use it; 0 outside the run */
    uint32_t loops;    /* over the lanes */

    /* Of the run in hand. */
    tinct_ref begin;
    uint32_t last, last_read, last_write;
    uint32_t after_writes, after_effects; /* the earliest for what is done once */
} planner;

static uint32_t later(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static bool is_far(const planner *p, tinct_ref offset)
{
    return !p->plan.of[offset].by_lane && llabs(p->code->known->of[offset].stride) > NEAR_STRIDE;
}

static bool vectorises(const planner *p, tinct_ref at)
{
    const tinct_inst *body = p->code->body, *inst = &body[at];
    if (inst->type == TINCT_F16 || (inst->arg_count && body[inst->args[0]].type == TINCT_F16))
        return false;
    switch (inst->op) {
    case TINCT_OP_LOAD:
    case TINCT_OP_STORE:
        return !inst->order && !p->plan.of[inst->args[0]].by_lane &&
               !p->plan.of[inst->args[1]].by_lane && p->code->known->of[inst->args[1]].stride &&
               !is_far(p, inst->args[1]);
    case TINCT_OP_ATOMIC: return p->code->notes[at].total;
    case TINCT_OP_DIV:
    case TINCT_OP_MOD:
        return tinct_type_is_float(inst->type) ||
               (body[inst->args[1]].op == TINCT_OP_CONST && tinct_type_size(inst->type) <= 4);
    case TINCT_OP_ROUND:
    case TINCT_OP_LOCAL:
    case TINCT_OP_CAS:
    case TINCT_OP_FENCE:
    case TINCT_OP_LOOP:
    case TINCT_OP_FOR:
    case TINCT_OP_CALL:
    case TINCT_OP_CHECK:
    case TINCT_OP_PRINT: return false;
    default: return !is_library_maths(inst->op);
    }
}

static bool all_vectorise(const planner *p, tinct_ref at, tinct_ref end)
{
    for (; at < end; at++)
        if (p->code->notes[at].needed && p->plan.of[at].by_lane && !vectorises(p, at))
            return false;
    return true;
}

static tinct_ref unit_end(const planner *p, tinct_ref at)
{
    bool opens = tinct_ops[p->code->body[at].op].effect == TINCT_EFFECT_OPENS;
    return 1 + (opens ? tinct_ir_region_end(p->code->body, at) : at);
}

static bool reads(const planner *p, tinct_ref at)
{
    return p->code->body[at].op == TINCT_OP_LOAD ? !p->code->body[at].order
                                                 : p->code->notes[at].total;
}

/* It ends in an effect that others must not pass. A loop might never end. */
static bool writes(const planner *p, tinct_ref at)
{
    tinct_op op = p->code->body[at].op;
    return !reads(p, at) && op != TINCT_OP_SET &&
           (tinct_ops[op].effect == TINCT_EFFECT_WRITES || op == TINCT_OP_LOAD ||
            op == TINCT_OP_LOOP);
}

/* The earliest phase for one instruction. */
static uint32_t ready(const planner *p, tinct_ref at)
{
    const tinct_inst *inst = &p->code->body[at];
    bool by_lane = p->plan.of[at].by_lane;
    uint32_t earliest = 0;
    for (uint32_t k = 0; k < inst->arg_count; k++)
        earliest = later(earliest, p->touched[inst->args[k]]);
    if (reads(p, at))
        return later(earliest, by_lane ? p->last_write : p->after_writes);
    if (writes(p, at))
        return later(earliest, by_lane ? later(p->last_write, p->last_read) : p->after_effects);
    return earliest;
}

static void settle(planner *p, tinct_ref at, uint32_t when)
{
    const tinct_inst *inst = &p->code->body[at];
    uint32_t after = when + p->plan.of[at].by_lane;
    p->phases[at] = p->touched[at] = when;
    p->last = later(p->last, when);
    if (inst->op == TINCT_OP_GET || inst->op == TINCT_OP_SET)
        p->touched[inst->args[0]] = when;
    if (reads(p, at))
        p->last_read = later(p->last_read, when);
    if (writes(p, at)) {
        p->last_write = when;
        p->after_writes = later(p->after_writes, after);
    }
    if (reads(p, at) || writes(p, at))
        p->after_effects = later(p->after_effects, after);
}

/* A unit is an instruction, or a region that is by lane. */
static void schedule(planner *p, tinct_ref first, tinct_ref end)
{
    uint32_t when = 0;
    for (tinct_ref at = first; at < end; at++) {
        if (!p->code->notes[at].needed)
            continue;
        uint32_t earliest = ready(p, at);
        when = later(when, earliest);
        if (!p->plan.of[at].by_lane)
            settle(p, at, earliest);
    }
    when += when % 2 == all_vectorise(p, first, end);
    for (tinct_ref at = first; at < end; at++)
        if (p->code->notes[at].needed && p->plan.of[at].by_lane)
            settle(p, at, when);
}

static bool is_cheap(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_INSIDE || (inst->op == TINCT_OP_AND && inst->type == TINCT_U1) ||
           (tinct_type_is_integer(inst->type) && inst->op == TINCT_OP_ADD) ||
           (inst->type == TINCT_I64 && (inst->op == TINCT_OP_MUL || inst->op == TINCT_OP_CAST));
}

/* An address or a test that only serial code wants is not worth an array: it moves to its user. */
static void sink(planner *p, tinct_ref end, const bool *is_unit, const tinct_ref *last_uses)
{
    uint32_t *first_wanted = TINCT_NEW(p->arena, uint32_t, end - p->begin); /* from the last */
    for (tinct_ref at = end; at-- > p->begin;) {
        const tinct_inst *inst = &p->code->body[at];
        if (!p->code->notes[at].needed)
            continue;
        uint32_t wanted = p->last - first_wanted[at - p->begin];
        if (is_unit[at] && p->plan.of[at].by_lane && is_cheap(inst) && last_uses[at] < end &&
            wanted % 2)
            p->phases[at] = wanted;
        for (uint32_t k = 0; k < inst->arg_count; k++)
            if (inst->args[k] >= p->begin)
                first_wanted[inst->args[k] - p->begin] =
                    later(first_wanted[inst->args[k] - p->begin], p->last - p->phases[at]);
    }
}

static uint32_t add_stage(planner *p, stage_kind kind, tinct_ref begin, tinct_ref end)
{
    TINCT_PUSH(p->arena, p->plan.stages, (stage){kind, begin, end});
    return p->plan.stages.count - 1;
}

/* A phase joins the one before if they are of a kind. Too little vector work counts as serial. */
static void join_phases(planner *p, phase *all, tinct_ref end)
{
    bool has_serial = false, has_loop = false;
    for (uint32_t k = 1; k <= p->last; k += 2)
        has_serial |= all[k].work > 0;
    for (uint32_t k = 0; k <= p->last; k++) {
        stage_kind kind =
            k % 2 || (has_serial && all[k].work < WORTH_A_LOOP) ? STAGE_SERIAL : STAGE_VECTOR;
        stage *open = k ? &p->plan.stages.items[p->plan.stages.count - 1] : NULL;
        if (!open || (has_loop && (all[k].shares || (all[k].work && open->kind != kind)))) {
            add_stage(p, kind, p->begin, end);
            has_loop = false;
        } else if (!has_loop) {
            open->kind = kind;
        }
        all[k].stage = p->plan.stages.count - 1;
        p->loops += !has_loop && all[k].work;
        has_loop |= all[k].work > 0;
    }
}

static void end_run(planner *p, tinct_ref end)
{
    phase *all = TINCT_NEW(p->arena, phase, p->last + 1);
    for (tinct_ref at = p->begin; at < end; at++)
        if (p->code->notes[at].needed) {
            all[p->phases[at]].work += p->plan.of[at].by_lane;
            all[p->phases[at]].shares |= !p->plan.of[at].by_lane;
        }
    join_phases(p, all, end);
    for (tinct_ref at = p->begin; at < end; at++) {
        const tinct_inst *inst = &p->code->body[at];
        p->plan.of[at].stage = all[p->phases[at]].stage;
        p->touched[at] = 0;
        if (p->code->notes[at].needed && (inst->op == TINCT_OP_GET || inst->op == TINCT_OP_SET))
            p->touched[inst->args[0]] = 0;
    }
    p->last = p->last_read = p->last_write = p->after_writes = p->after_effects = 0;
}

/* A loop that only its `break` parts, and whose rounds vectorise. */
static bool runs_in_lockstep(const planner *p, tinct_ref at)
{
    const tinct_inst *inst = &p->code->body[at];
    if (inst->op != TINCT_OP_LOOP && inst->op != TINCT_OP_FOR)
        return false;
    for (uint32_t k = 0; k < inst->arg_count; k++)
        if (p->plan.of[inst->args[k]].by_lane || p->code->known->of[inst->args[k]].stride)
            return false;
    return all_vectorise(p, at + 1, inst->end);
}

static void limit_lanes(planner *p, uint32_t lanes)
{
    p->plan.lanes = lanes < p->plan.lanes ? lanes : p->plan.lanes;
}

static void add_own_stage(planner *p, stage_kind kind, tinct_ref begin, tinct_ref end)
{
    uint32_t number = add_stage(p, kind, begin, end);
    for (tinct_ref at = begin; at < end; at++)
        p->plan.of[at].stage = number;
    p->loops += kind != STAGE_CONTROL;
    p->begin = end;
}

static tinct_ref *find_last_uses(tinct_arena *arena, const version *code)
{
    tinct_ref *last = TINCT_NEW(arena, tinct_ref, code->count);
    for (tinct_ref at = 0; at < code->count; at++)
        for (uint32_t k = 0; code->notes[at].needed && k < code->body[at].arg_count; k++)
            last[code->body[at].args[k]] = at;
    return last;
}

static void cut_into_stages(planner *p)
{
    const version *code = p->code;
    const tinct_ref *last_uses = find_last_uses(p->arena, code);
    bool *is_unit = TINCT_NEW(p->arena, bool, code->count);
    tinct_ref end = code->body[code->parallel].end;
    for (tinct_ref at = p->begin, next; at <= end; at = next) {
        const tinct_inst *inst = &code->body[at];
        bool by_lane = p->plan.of[at].by_lane;
        next = by_lane ? unit_end(p, at) : at + 1;
        if (!code->notes[at].needed)
            continue;
        if (by_lane ? !runs_in_lockstep(p, at) : tinct_ops[inst->op].effect < TINCT_EFFECT_OPENS) {
            is_unit[at] = true;
            schedule(p, at, next);
            continue;
        }
        sink(p, at, is_unit, last_uses);
        end_run(p, at);
        if (at < end)
            add_own_stage(p, by_lane ? STAGE_LOCKSTEP : STAGE_CONTROL, at, next);
        if (by_lane)
            limit_lanes(p, LOCKSTEP_LANES);
    }
}

/* Gives the bytes that a lane keeps. */
static uint32_t find_kept(const version *code, place *of)
{
    uint32_t bytes = 0;
    for (tinct_ref at = code->parallel + 1; at < code->count; at++)
        for (uint32_t k = 0; code->notes[at].needed && k < code->body[at].arg_count; k++) {
            tinct_ref operand = code->body[at].args[k];
            if (of[operand].by_lane && !of[operand].kept && of[operand].stage != of[at].stage) {
                of[operand].kept = true;
                bytes += later(4, tinct_type_size(code->body[operand].type));
            }
        }
    return bytes;
}

/* Whether each lane walks along a row of its own with this op, in a loop that the lanes share. A
 * row whose length is known only at run time has no stride, but its place does not come from data.
 */
static bool walks_rows(const planner *p, tinct_op op)
{
    const version *code = p->code;
    const place *of = p->plan.of;
    bool *from_data = TINCT_NEW(p->arena, bool, code->count);
    for (tinct_ref at = code->parallel + 1, until = 0; at < code->count; at++) {
        const tinct_inst *inst = &code->body[at];
        if (!code->notes[at].needed)
            continue;
        from_data[at] = of[at].by_lane && tinct_ops[inst->op].effect != TINCT_EFFECT_PURE;
        for (uint32_t k = 0; k < inst->arg_count; k++)
            from_data[at] |= from_data[inst->args[k]];
        if (!of[at].by_lane && (inst->op == TINCT_OP_FOR || inst->op == TINCT_OP_LOOP))
            until = later(until, inst->end);
        if (at < until && inst->op == op &&
            (of[inst->args[1]].by_lane ? !from_data[inst->args[1]] : is_far(p, inst->args[1])))
            return true;
    }
    return false;
}

/* False if it comes to too many loops or too much to keep between them; or if lanes write rows of
 * their own, which are better taken one at a time. */
static bool try_stages(planner *p, bool whole)
{
    const version *code = p->code;
    p->plan = (staging){TINCT_NEW(p->arena, place, code->count), .lanes = MAX_LANES};
    p->begin = code->parallel + 1;
    find_lanes(code, p->plan.of, whole);
    if (p->plan.of[code->parallel].by_lane) {
        tinct_ref end = code->body[code->parallel].end;
        add_own_stage(p, all_vectorise(p, p->begin, end) ? STAGE_VECTOR : STAGE_SERIAL, p->begin,
                      end);
        return true;
    }
    if (walks_rows(p, TINCT_OP_STORE))
        return false;
    cut_into_stages(p);
    p->plan.is_narrow = walks_rows(p, TINCT_OP_LOAD);
    if (p->plan.is_narrow)
        limit_lanes(p, FAR_LANES);
    uint32_t bytes = find_kept(code, p->plan.of);
    while (p->plan.lanes > FEWEST_LANES && bytes * p->plan.lanes > MAX_KEPT_BYTES)
        p->plan.lanes /= 2;
    return p->loops <= MAX_LOOPS && bytes * p->plan.lanes <= MAX_KEPT_BYTES;
}

staging plan_stages(tinct_arena *arena, const version *code)
{
    planner p = {arena, code, .phases = TINCT_NEW(arena, uint32_t, code->count),
                 .touched = TINCT_NEW(arena, uint32_t, code->count)};
    if (!try_stages(&p, false))
        try_stages(&p, true);
    return p.plan;
}
