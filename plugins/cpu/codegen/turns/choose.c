/* Which loops are worth turning, and whether the task around them then needs lanes at all. */
#include "turns.h"

#include <math.h>

enum {
    SHORTEST_TURNED = 10, /* in rounds */
    LONGEST_BODY = 400,   /* in instructions */
    MAX_TRIED = 32,
    START_COST = 20, /* of finding a lane's bounds, besides its inputs and hazards */
    HAZARD_COST = 3
};

/* An accumulator of the task is free, where a turned loop would update memory each time it ends. */
static bool accumulates(const facts *known, const updates *plan, tinct_ref loop)
{
    for (tinct_ref at = loop; plan && at < known->function->body.items[loop].end; at++)
        if (plan->of[at].accumulator != NO_ACCUMULATOR)
            return true;
    return false;
}

static bool choose_versions(tinct_arena *arena, turn_plan *t)
{
    t->has_edges = can_retry(t->general);
    const facts *interior =
        t->has_edges ? choose_interior(arena, t->general) : find_interior_facts(arena, t->general);
    t->full = interior ? interior : t->general;
    return can_retry(t->full);
}

static double cost_of_turn(const facts *around, tinct_ref loop, const turn_plan *t)
{
    double steps = ceil(usual_trips(around, loop) / t->full->lanes);
    return START_COST + 0.5 * t->loop.input_count + HAZARD_COST * t->hazards.count +
           steps * estimate_cost(t->full);
}

static bool try_turning(tinct_arena *arena, const generator *g, const facts *around,
                        const updates *plan, tinct_ref loop)
{
    turn_plan *t = TINCT_NEW(arena, turn_plan, 1);
    if (accumulates(around, plan, loop) || !outline_loop(arena, around, loop, &t->loop))
        return false;
    t->general = choose_lanes(arena, g, &t->loop.task);
    if (t->general->lanes == 1 || !find_hazards(&t->loop, t->general, plan, &t->hazards) ||
        !choose_versions(arena, t))
        return false;
    t->cost = cost_of_turn(around, loop, t) * around->lanes;
    if (t->cost > 0.8 * estimate_loop(around, loop))
        return false;
    around->of[loop].turn = t;
    return true;
}

static bool is_candidate(const facts *known, tinct_ref at)
{
    const tinct_inst *inst = &known->function->body.items[at];
    return inst->op == TINCT_OP_FOR && inst->end - at <= LONGEST_BODY &&
           most_trips(known, inst) >= SHORTEST_TURNED;
}

/* Inner loops come first, so that an outer one is weighed against the best of them. */
static bool mark_turns(tinct_arena *arena, const tinct_ir *ir, const generator *g,
                       const facts *known)
{
    tinct_ref loops[MAX_TRIED];
    uint32_t count = 0;
    for (tinct_ref at = 0; at < known->function->body.count && count < MAX_TRIED;
         at = next_live(known, at))
        if (is_candidate(known, at))
            loops[count++] = at;
    const updates *plan = count && known->loop ? plan_updates(arena, ir, known, false) : NULL;
    bool any = false;
    while (count)
        any |= try_turning(arena, g, known, plan, loops[--count]);
    return any;
}

/* With one lane, a task has more steps to share out, and keeps to one row at a time. */
const facts *turn_loops(tinct_arena *arena, const tinct_ir *ir, const generator *g,
                        const facts *known)
{
    if (!mark_turns(arena, ir, g, known) || known->lanes == 1 || g->fixed_lanes)
        return known;
    const facts *scalar = find_facts(arena, known->function, 1, known->loop->arg_count / 2 - 1);
    mark_turns(arena, ir, g, scalar);
    return estimate_body(scalar) < 1.25 * estimate_body(known) / known->lanes ? scalar : known;
}
