/* A rough count of the instructions in one step of a parallel task. */
#include "turns/turns.h"

#include <math.h>

enum { UNKNOWN_TRIPS = 64, MAX_COST = 1 << 24 };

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
    if (f->streams && inst->op == TINCT_OP_STORE)
        return known->lanes;
    if (f->kept == at && at)
        return 2 * registers;
    if (tinct_op_is_access(inst->op))
        return f->streams ? known->lanes / 2.0 : access_cost(known, inst);
    if (inst->op == TINCT_OP_CALL || inst->op == TINCT_OP_PRINT)
        return 200.0 * known->lanes;
    if (inst->op == TINCT_OP_CHECK)
        return known->of[inst->args[0]].range.low ? 0 : 2;
    if (is_library_maths(inst->op))
        return f->shape == SHAPE_VARYING ? 40 * registers : 20;
    bool is_slow =
        inst->op == TINCT_OP_DIV || inst->op == TINCT_OP_MOD || inst->op == TINCT_OP_SQRT;
    if (known->lanes == 1)
        return !tinct_type_is_float(inst->type) ? 0.5 : is_slow ? 4 : 1;
    if (f->shape != SHAPE_VARYING) /* it hides among the vector ops */
        return 0.25;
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
double usual_trips(const facts *known, tinct_ref loop)
{
    const tinct_inst *inst = &known->function->body.items[loop];
    wide trips = inst->op == TINCT_OP_FOR ? most_trips(known, inst) : MAX_COST;
    return trips < MAX_COST ? (double)trips : UNKNOWN_TRIPS;
}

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
        cost += known->of[at].turn && cost_of == full_cost
                    ? known->of[at].turn->cost
                    : usual_trips(known, at) *
                          (1 + region_cost(known, plan, cost_of, at + 1, body[at].end));
        at = body[at].end;
    }
    return cost;
}

double estimate_region(const facts *known, tinct_ref opener)
{
    return region_cost(known, NULL, full_cost, opener + 1, end_of(known, opener));
}

double estimate_body(const facts *known)
{
    return region_cost(known, NULL, full_cost, 0, known->function->body.count);
}

uint32_t estimate_cost(const facts *known)
{
    return 2 + (uint32_t)fmin(estimate_body(known), MAX_COST);
}

uint32_t fewest_seats(const facts *known, const updates *plan)
{
    tinct_ref end = known->function->body.count;
    double usual = region_cost(known, plan, usual_cost, 0, end);
    double atomic = region_cost(known, plan, atomic_cost, 0, end);
    return atomic > usual ? 1 + (uint32_t)fmin(atomic / (1 + usual), MAX_COST) : 0;
}
