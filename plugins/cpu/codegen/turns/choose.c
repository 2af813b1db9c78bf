/* Which regions are worth turning, and whether the task around them then needs lanes at all. */
#include "turns.h"

#include <math.h>

enum {
    SHORTEST_TURNED = 10, /* in rounds */
    LONGEST_BODY = 400,   /* in instructions */
    MAX_TRIED = 32,
    START_COST = 20, /* of finding a lane's bounds, besides its inputs, hazards and totals */
    HAZARD_COST = 3,
    TOTAL_COST = 10,
    CHEAP_BRANCH = 6 /* for each lane: about three gathers */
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
    return START_COST + 0.5 * t->region.input_count + HAZARD_COST * t->hazards.count +
           TOTAL_COST * t->region.totals.count + steps * estimate_cost(t->full);
}

static bool has_fixed_trips(const facts *known, tinct_ref loop)
{
    const tinct_ref *bounds = known->function->body.items[loop].args;
    offset_sum first = sum_of(known, bounds[0]);
    offset_sum end = sum_of(known, bounds[1]);
    return have_same_terms(&first, &end);
}

/* Where lanes differ in length, each one's start is also a mispredicted branch. */
static uint32_t break_even(const facts *around, tinct_ref loop, const turn_plan *t, double round)
{
    double start = around->of[loop].masked ? 3 * START_COST : 2 * START_COST;
    return (uint32_t)fmax(around->lanes * (start + estimate_cost(t->full)) / round, SHORTEST_EDGE);
}

static bool try_loop(tinct_arena *arena, const tinct_ir *ir, const generator *g,
                     const facts *around, const updates *plan, tinct_ref loop)
{
    turn_plan *t = TINCT_NEW(arena, turn_plan, 1);
    if (accumulates(around, plan, loop) ||
        !find_totals(arena, ir->math, around->function->body.items, loop, &t->region.totals) ||
        !outline_region(arena, around, loop, &t->region))
        return false;
    t->general = choose_lanes(arena, g, &t->region.task);
    if (t->general->lanes == 1 || !find_hazards(&t->region, t->general, plan, &t->hazards) ||
        !choose_versions(arena, t))
        return false;
    t->cost = cost_of_turn(around, loop, t) * around->lanes;
    double round = 1 + estimate_region(around, loop);
    /* Scalar code costs less than its estimate, since its addresses fold into its accesses. */
    if (t->cost > (around->lanes > 1 ? 0.8 : 0.5) * usual_trips(around, loop) * round)
        return false;
    if (around->lanes > 1 && (!has_fixed_trips(around, loop) || may_always_meet(&t->hazards)))
        t->fewest_rounds = break_even(around, loop, t, round);
    t->scalar = find_facts(arena, &t->region.task, 1, 0);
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
static bool mark_loops(tinct_arena *arena, const tinct_ir *ir, const generator *g,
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
        any |= try_loop(arena, ir, g, known, plan, loops[--count]);
    return any;
}

static bool holds_turn(const facts *known, tinct_ref opener)
{
    for (tinct_ref at = opener; at < end_of(known, opener); at++)
        if (known->of[at].turn)
            return true;
    return false;
}

/* Scalar code gets a margin, for the branches in it that will be mispredicted. */
static bool try_branch(tinct_arena *arena, const facts *around, tinct_ref branch)
{
    double together = estimate_region(around, branch);
    if (together < CHEAP_BRANCH * around->lanes || holds_turn(around, branch))
        return false;
    turn_plan *t = TINCT_NEW(arena, turn_plan, 1);
    if (!outline_region(arena, around, branch, &t->region))
        return false;
    t->scalar = find_facts(arena, &t->region.task, 1, 0);
    double alone = START_COST + 1.5 * estimate_body(t->scalar);
    t->most_lanes = (uint32_t)fmin(together / alone, around->lanes);
    around->of[branch].turn = t->most_lanes > 1 ? t : NULL;
    return t->most_lanes > 1;
}

static bool is_tried(const facts *known, tinct_ref opener, uint32_t *count)
{
    return end_of(known, opener) - opener <= LONGEST_BODY && ++*count <= MAX_TRIED;
}

static void mark_branches(tinct_arena *arena, const facts *known)
{
    const tinct_inst *body = known->function->body.items;
    tinct_ref statement_end = 0; /* of the outermost one in the parallel loop */
    uint32_t count = 0;
    for (tinct_ref at = 0; at < known->function->body.count; at = next_live(known, at)) {
        bool is_outermost = at > statement_end && body[at].op != TINCT_OP_PARALLEL;
        if (is_outermost && tinct_ops[body[at].op].effect == TINCT_EFFECT_OPENS)
            statement_end = tinct_ir_region_end(body, at);
        if (body[at].op != TINCT_OP_IF || !known->of[at].masked)
            continue;
        bool is_guard = is_outermost && known->of[at].leaks;
        if (is_guard && is_tried(known, statement_end, &count) &&
            try_branch(arena, known, statement_end))
            return;
        if (is_tried(known, at, &count) && try_branch(arena, known, at))
            at = body[at].end - 1;
    }
}

static bool turns_in_any_case(const facts *known)
{
    for (tinct_ref at = 0; at < known->function->body.count; at++)
        if (known->of[at].turn && known->of[at].turn->fewest_rounds)
            return false;
    return true;
}

/* With one lane, a task has more steps to share out, and keeps to one row at a time. */
const facts *turn_regions(tinct_arena *arena, const tinct_ir *ir, const generator *g,
                          const facts *known)
{
    if (mark_loops(arena, ir, g, known) && known->lanes > 1 && !g->fixed_lanes &&
        turns_in_any_case(known)) {
        const facts *scalar = find_facts(arena, known->function, 1, known->loop->arg_count / 2 - 1);
        mark_loops(arena, ir, g, scalar);
        if (estimate_body(scalar) < 1.25 * estimate_body(known) / known->lanes)
            return scalar;
    }
    mark_branches(arena, known);
    return known;
}
