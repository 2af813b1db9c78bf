/* Finds the variables that a loop only combines values into, by an op whose order is free. */
#include "turns.h"

typedef struct tracer {
    const tinct_inst *body;
    tinct_ref loop;
    bool *runs; /* from the loop on: the values and variables that hold the total so far */
    total found;
} tracer;

/* Bit k is set if operand k holds the total. */
static uint32_t running_operands(const tracer *t, const tinct_inst *inst)
{
    uint32_t bits = 0;
    for (uint32_t k = 0; k < inst->arg_count; k++) {
        tinct_ref arg = inst->args[k];
        if (arg == t->found.variable || (arg > t->loop && t->runs[arg - t->loop]))
            bits |= 1U << (k < 3 ? k : 3);
    }
    return bits;
}

static bool combines_by(tracer *t, tinct_op op)
{
    if (t->found.update == TINCT_OP_COUNT)
        t->found.update = op;
    return t->found.update == op;
}

/* Whether a use of the total only passes it on, with or without something combined into it. */
static bool passes_on(tracer *t, tinct_op op, uint32_t operands)
{
    switch (op) {
    case TINCT_OP_GET:
    case TINCT_OP_VAR: return true;
    case TINCT_OP_SET: return operands == 3;
    case TINCT_OP_SELECT: return operands == 6;
    case TINCT_OP_SUB: return operands == 1 && combines_by(t, TINCT_OP_ADD);
    case TINCT_OP_ADD:
    case TINCT_OP_MUL:
    case TINCT_OP_MIN:
    case TINCT_OP_MAX:
    case TINCT_OP_AND:
    case TINCT_OP_OR:
    case TINCT_OP_XOR: return operands != 3 && combines_by(t, op);
    default: return false;
    }
}

static bool trace(tracer *t, tinct_math math)
{
    for (tinct_ref at = t->loop + 1; at < t->body[t->loop].end; at++) {
        uint32_t operands = running_operands(t, &t->body[at]);
        if (operands && !passes_on(t, t->body[at].op, operands))
            return false;
        t->runs[at - t->loop] = operands;
    }
    tinct_op op = t->found.update;
    bool rounds = tinct_type_is_float(t->body[t->found.variable].type) && op != TINCT_OP_MIN &&
                  op != TINCT_OP_MAX;
    return op != TINCT_OP_COUNT && (!rounds || math == TINCT_MATH_FAST);
}

static bool is_listed(const totals *found, tinct_ref variable)
{
    for (uint32_t k = 0; k < found->count; k++)
        if (found->items[k].variable == variable)
            return true;
    return false;
}

bool find_totals(tinct_arena *arena, tinct_math math, const tinct_inst *body, tinct_ref loop,
                 totals *found)
{
    bool *runs = TINCT_NEW(arena, bool, body[loop].end - loop);
    for (const tinct_inst *inst = body + loop; inst < body + body[loop].end; inst++) {
        if (inst->op != TINCT_OP_SET || inst->args[0] > loop || is_listed(found, inst->args[0]))
            continue;
        tracer t = {body, loop, runs, {inst->args[0], TINCT_OP_COUNT}};
        if (found->count == MAX_TOTALS || !trace(&t, math))
            return false;
        found->items[found->count++] = t.found;
    }
    return true;
}
