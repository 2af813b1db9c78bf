/* How a parallel task is laid over vectors: along which axis, how wide, and in how many versions.
 */
#include "codegen.h"

enum {
    MAX_LOCAL_BYTES = 64 << 10, /* for all lanes: hosts' threads may have small stacks */
    CACHE_WAY = 1024,           /* strides that are multiples of this use at most four sets */
    /* In instructions. */
    LONG_FORMULA = 30,
    MAX_VERSIONED_BODY = 600,
    MAX_DOUBLED_BODY = 1500
};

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
    bool collides; /* the lanes' cells compete for a few sets of the cache, or for store buffers */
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
    found->collides |= own->streams
                           ? access->op == TINCT_OP_STORE
                           : offset->stride && offset->stride % CACHE_WAY == 0 && !own->kept;
    found->stalls |= known->function->body.count <= MAX_VERSIONED_BODY &&
                     is_row_access(known, access, TINCT_OP_STORE) && reads_behind(known, access);
}

static demand measure_demand(tinct_arena *arena, const facts *known)
{
    const tinct_function *task = known->function;
    const tinct_ref *last = find_lifetimes(arena, task);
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
