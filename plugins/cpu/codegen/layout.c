/* How a parallel task is laid over vectors: along which axis, how wide, and in how many versions.
 */
#include "codegen.h"

enum {
    UNKNOWN_TRIPS = 64,
    MAX_COST = 1 << 24,
    MAX_LOCAL_BYTES = 64 << 10, /* for all lanes: hosts' threads may have small stacks */
    CACHE_WAY = 1024,           /* strides that are multiples of this use at most four sets */
    /* In instructions. */
    LONG_FORMULA = 30,
    MAX_VERSIONED_BODY = 600,
    MAX_DOUBLED_BODY = 1500
};

/* An update is taken to be a plain one. On one cell, its lanes must first be folded together. */
static double access_cost(const facts *known, const tinct_inst *inst)
{
    const fact *offset = &known->of[inst->args[1]];
    bool is_update = inst->op == TINCT_OP_ATOMIC;
    if (offset->shape == SHAPE_UNIFORM)
        return is_update && offset->level != LEVEL_TASK ? 12 : 1;
    bool is_near = known->of[inst - known->function->body.items].is_grouped;
    is_near |= offset->stride && offset->stride >= -8 && offset->stride <= 32;
    if (!is_near || (is_update && offset->shape != SHAPE_LINEAR))
        return 2.0 * known->lanes;
    return known->lanes / 4.0 * (offset->shape == SHAPE_LINEAR && !is_update ? 1 : 2);
}

static double inst_cost(const facts *known, tinct_ref at)
{
    const tinct_inst *inst = &known->function->body.items[at];
    const fact *f = &known->of[at];
    double registers = known->lanes > 16 ? known->lanes / 16.0 : 1;
    if (f->level == LEVEL_TASK || is_constant(f) || f->same != TINCT_NO_REF)
        return 0;
    if (tinct_op_is_access(inst->op))
        return f->streams || f->kept == at ? known->lanes / 2.0 : access_cost(known, inst);
    if (inst->op == TINCT_OP_CALL || inst->op == TINCT_OP_PRINT)
        return 200.0 * known->lanes;
    if (inst->op == TINCT_OP_CHECK)
        return known->of[inst->args[0]].range.low ? 0 : 2;
    if (f->shape != SHAPE_VARYING)
        return 0.25;
    if (is_library_maths(inst->op))
        return 40 * registers;
    bool is_slow =
        inst->op == TINCT_OP_DIV || inst->op == TINCT_OP_MOD || inst->op == TINCT_OP_SQRT;
    return is_slow ? 10 * registers : registers;
}

/* What a step costs where it scatters with plain updates. A call in a branch is taken to be rare,
 * as the activation of a sparse cell is. */
static double usual_cost(const facts *known, const updates *plan, tinct_ref at)
{
    (void)plan;
    bool is_rare = known->function->body.items[at].op == TINCT_OP_CALL && known->of[at].depth;
    return is_rare ? 0 : inst_cost(known, at);
}

/* The same with atomics, each of which takes about 4 ns more. One in a branch, whose result is
 * used, is taken to be rare. */
static double atomic_cost(const facts *known, const updates *plan, tinct_ref at)
{
    tinct_op op = known->function->body.items[at].op;
    bool is_atomic =
        (op == TINCT_OP_ATOMIC || op == TINCT_OP_CAS) && plan->of[at].accumulator == NO_ACCUMULATOR;
    double lanes = !plan->of[at].deferred && known->of[at].depth ? 1 : known->lanes;
    return usual_cost(known, plan, at) + (is_atomic ? 20 * lanes : 0);
}

static double full_cost(const facts *known, const updates *plan, tinct_ref at)
{
    (void)plan;
    return inst_cost(known, at);
}

typedef double cost_function(const facts *known, const updates *plan, tinct_ref at);

/* An unknown count is taken as large, since a loop wrongly kept on one thread loses the most. */
static double region_cost(const facts *known, const updates *plan, cost_function *cost_of,
                          tinct_ref begin, tinct_ref end)
{
    const tinct_inst *body = known->function->body.items;
    double cost = 0;
    for (tinct_ref at = begin; at < end; at = next_live(known, at)) {
        if (body[at].op != TINCT_OP_LOOP && body[at].op != TINCT_OP_FOR) {
            cost += cost_of(known, plan, at);
            continue;
        }
        wide trips = body[at].op == TINCT_OP_FOR ? most_trips(known, &body[at]) : MAX_COST;
        cost += (trips < MAX_COST ? (double)trips : UNKNOWN_TRIPS) *
                (1 + region_cost(known, plan, cost_of, at + 1, body[at].end));
        at = body[at].end;
    }
    return cost < MAX_COST ? cost : MAX_COST;
}

uint32_t estimate_cost(const facts *known)
{
    return 2 + (uint32_t)region_cost(known, NULL, full_cost, 0, known->function->body.count);
}

uint32_t fewest_seats(const facts *known, const updates *plan)
{
    tinct_ref end = known->function->body.count;
    double usual = region_cost(known, plan, usual_cost, 0, end);
    double atomic = region_cost(known, plan, atomic_cost, 0, end);
    return atomic > usual ? 1 + (uint32_t)(atomic / (1 + usual)) : 0;
}

static wide padded(wide extent, uint32_t lanes)
{
    return (extent + lanes - 1) / lanes * lanes;
}

/* The cost of an iteration, with that of the lanes which a short axis leaves idle. */
static double cost_along(const facts *known)
{
    wide extent = most_extent(known, known->axis);
    wide steps = padded(extent, known->lanes) / known->lanes;
    return (estimate_cost(known) + 4) * (double)steps / (double)extent;
}

/* Any axis but the last must be clearly better, since the last one usually runs through memory. */
static const facts *choose_axis(tinct_arena *arena, const tinct_function *task, uint32_t lanes)
{
    uint32_t last = task->body.items[tinct_ir_parallel(task)].arg_count / 2 - 1;
    const facts *best = find_facts(arena, task, lanes, last);
    double to_beat = 0.7 * cost_along(best);
    for (uint32_t axis = last; axis-- > 0;) {
        const facts *other = find_facts(arena, task, lanes, axis);
        if (cost_along(other) < to_beat) {
            best = other;
            to_beat = cost_along(other);
        }
    }
    return best;
}

typedef struct demand {
    uint32_t local_bytes;
    uint32_t live_bytes; /* the most that one lane keeps in vector registers at once */
    uint32_t size;       /* the instructions that work on vectors */
    uint32_t accesses;
    bool has_loop;
    bool stalls;   /* a step reads next to what the one before has just stored */
    bool collides; /* the lanes' cells compete for a few sets of the cache */
} demand;

static bool is_row_access(const facts *known, const tinct_inst *inst, tinct_op op)
{
    return inst->op == op && known->of[inst->args[1]].shape == SHAPE_LINEAR;
}

static bool reads_behind(const facts *known, const tinct_inst *store)
{
    const tinct_inst *body = known->function->body.items;
    offset_sum stored = sum_of(known, store->args[1]);
    for (const tinct_inst *load = body; load < store; load++) {
        if (!is_row_access(known, load, TINCT_OP_LOAD) ||
            body[load->args[0]].index != body[store->args[0]].index)
            continue;
        offset_sum loaded = sum_of(known, load->args[1]);
        int64_t behind = (int32_t)(stored.constant - loaded.constant);
        int64_t stride = known->of[store->args[1]].stride;
        if (have_same_terms(&stored, &loaded) && behind >= stride && behind < stride * known->lanes)
            return true;
    }
    return false;
}

static void note_access(demand *found, const facts *known, const tinct_inst *access)
{
    const fact *own = &known->of[access - known->function->body.items];
    const fact *offset = &known->of[access->args[1]];
    found->accesses += offset->shape != SHAPE_UNIFORM;
    found->collides |=
        offset->stride && offset->stride % CACHE_WAY == 0 && !own->streams && !own->kept;
    found->stalls |= known->function->body.count <= MAX_VERSIONED_BODY &&
                     is_row_access(known, access, TINCT_OP_STORE) && reads_behind(known, access);
}

/* Where each value is last needed. One that a loop uses lives to that loop's end. */
static tinct_ref *find_last_uses(tinct_arena *arena, const tinct_function *task)
{
    const tinct_inst *body = task->body.items;
    tinct_ref *last = TINCT_NEW(arena, tinct_ref, task->body.count);
    tinct_ref loops[TINCT_IR_MAX_NESTING];
    uint32_t depth = 0;
    for (tinct_ref at = 0; at < task->body.count; at++) {
        last[at] = at;
        depth -= depth && body[loops[depth - 1]].end == at;
        for (uint32_t k = 0; k < body[at].arg_count; k++) {
            tinct_ref value = body[at].args[k];
            tinct_ref until = at;
            for (uint32_t d = depth; d > 0 && loops[d - 1] > value; d--)
                until = body[loops[d - 1]].end;
            last[value] = until > last[value] ? until : last[value];
        }
        if (body[at].op == TINCT_OP_LOOP || body[at].op == TINCT_OP_FOR)
            loops[depth++] = at;
    }
    return last;
}

static demand measure_demand(tinct_arena *arena, const facts *known)
{
    const tinct_function *task = known->function;
    const tinct_ref *last = find_last_uses(arena, task);
    uint32_t *ending = TINCT_NEW(arena, uint32_t, task->body.count);
    demand found = {0};
    uint32_t live = 0;
    for (tinct_ref at = 0; at < task->body.count; at = next_live(known, at)) {
        const tinct_inst *inst = &task->body.items[at];
        found.has_loop |= inst->op == TINCT_OP_LOOP || inst->op == TINCT_OP_FOR;
        if (tinct_op_is_access(inst->op))
            note_access(&found, known, inst);
        if (inst->op == TINCT_OP_LOCAL) {
            found.local_bytes += inst->count * tinct_type_size(inst->type);
        } else if (known->of[at].shape == SHAPE_VARYING && inst->op != TINCT_OP_GET) {
            found.size++;
            live += tinct_type_size(inst->type);
            ending[last[at]] += tinct_type_size(inst->type);
        }
        live -= ending[at];
        found.live_bytes = live > found.live_bytes ? live : found.live_bytes;
    }
    return found;
}

/* Vectors of two or four registers give a loop or a long formula independent chains, which hides
 * their latency and is worth some spills. They also make stalls rarer. Elsewhere they would only
 * take longer to compile. */
static uint32_t preferred_lanes(const processor *cpu, demand d, wide extent)
{
    uint32_t lanes = cpu->vector_bytes / 4;
    uint32_t registers = d.live_bytes / 4;
    bool is_formula = d.size >= LONG_FORMULA && d.size >= 8 * d.accesses;
    uint32_t wider = lanes;
    if (d.collides)
        return lanes;
    if ((is_formula || d.stalls) && !d.has_loop && d.size <= 5 * LONG_FORMULA &&
        3 * registers <= cpu->registers)
        wider = 4 * lanes;
    else if ((is_formula || d.stalls || d.has_loop) && d.size <= MAX_DOUBLED_BODY &&
             2 * registers <= 3 * cpu->registers)
        wider = 2 * lanes;
    while (6 * padded(extent, wider) > 7 * padded(extent, lanes))
        wider /= 2;
    return wider;
}

/* In a layout of small blocks, vectors no longer than a block's rows turn gathers into plain loads.
 */
static const facts *fit_blocks(tinct_arena *arena, const facts *widest)
{
    const tinct_function *task = widest->function;
    for (const tinct_inst *inst = task->body.items; inst < task->body.items + task->body.count;
         inst++) {
        if (inst->op != TINCT_OP_MOD || !widest->of[inst->args[0]].aligned ||
            !is_constant(&widest->of[inst->args[1]]))
            continue;
        wide block = widest->of[inst->args[1]].range.low;
        wide lanes = block & -block;
        if (lanes < 4 || lanes >= widest->lanes)
            continue;
        const facts *narrower = find_facts(arena, task, (uint32_t)lanes, widest->axis);
        return cost_along(narrower) < cost_along(widest) ? narrower : widest;
    }
    return widest;
}

const facts *choose_lanes(tinct_arena *arena, const generator *g, const tinct_function *task)
{
    const facts *known = choose_axis(arena, task, g->cpu->vector_bytes / 4);
    demand d = measure_demand(arena, known);
    uint32_t lanes = g->fixed_lanes ? g->fixed_lanes
                                    : preferred_lanes(g->cpu, d, most_extent(known, known->axis));
    while (!g->fixed_lanes && lanes / 2 >= most_extent(known, known->axis))
        lanes /= 2;
    while (lanes * d.local_bytes > MAX_LOCAL_BYTES)
        lanes /= 2;
    known = lanes == known->lanes ? known : find_facts(arena, task, lanes, known->axis);
    return g->fixed_lanes ? known : fit_blocks(arena, known);
}

bool has_tail(const facts *known)
{
    const tinct_ref *bounds = known->loop->args + 2 * (size_t)known->axis;
    bool is_fixed = is_constant(&known->of[bounds[0]]) && is_constant(&known->of[bounds[1]]);
    return known->lanes > 1 && (!is_fixed || most_extent(known, known->axis) % known->lanes);
}

const facts *choose_interior(tinct_arena *arena, const facts *everywhere)
{
    if (everywhere->lanes == 1 || most_extent(everywhere, everywhere->axis) < everywhere->lanes ||
        everywhere->function->body.count > MAX_VERSIONED_BODY)
        return NULL;
    const facts *interior = find_interior_facts(arena, everywhere);

    uint32_t mask_cost = has_tail(everywhere) ? 10 : 0;
    return estimate_cost(interior) < 0.85 * (estimate_cost(everywhere) + mask_cost) ? interior
                                                                                    : NULL;
}
