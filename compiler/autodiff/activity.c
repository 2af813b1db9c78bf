/*
 * Finds the values that have a derivative: those that lie on a path from one cell with a shadow to
 * another. Refuses the paths that a derivative cannot follow.
 */
#include "transform.h"

typedef struct analysis {
    transform *t;
    fact *facts;
    fact *cells;    /* by tag, of the variables that parallel loops share */
    bool *borrowed; /* it is an integer made from the bits of a varied float */
    bool changed;
} analysis;

static void raise_if(analysis *a, bool *flag, bool holds)
{
    a->changed |= holds && !*flag;
    *flag |= holds;
}

static bool is_assignment(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_VAR || inst->op == TINCT_OP_SET || inst->op == TINCT_OP_GET;
}

static void follow_forwards(analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->t->code[at];
    fact *facts = a->facts, *own = &facts[at];
    if (is_assignment(inst)) {
        tinct_ref to = inst->op == TINCT_OP_SET ? inst->args[0] : at;
        tinct_ref from = inst->args[inst->arg_count - 1];
        raise_if(a, &facts[to].varied, facts[from].varied);
        raise_if(a, &facts[to].risky, facts[from].risky);
        raise_if(a, &a->borrowed[to], a->borrowed[from]);
    } else if (has_shadow(a->t, at)) {
        fact *cell = &a->cells[inst->tag];
        if (is_write(inst))
            raise_if(a, &cell->varied, facts[inst->args[2]].varied);
        raise_if(a, &own->varied, !is_shared(a->t, at) || cell->varied);
    }
    for (uint32_t k = 0; effect_of(inst) == TINCT_EFFECT_PURE && k < inst->arg_count; k++) {
        const fact *operand = &facts[inst->args[k]];
        raise_if(a, &own->varied, operand->varied && passes_derivative(a->t, at, k));
        raise_if(a, &own->risky,
                 tinct_type_is_float(inst->type) && (operand->risky || is_singular(inst->op)));
        raise_if(
            a, &a->borrowed[at],
            tinct_type_is_integer(inst->type) &&
                (a->borrowed[inst->args[k]] || (inst->op == TINCT_OP_BITCAST && operand->varied)));
    }
}

/* Whether the cell that an access names may reach a shadow of a field or an array. */
static bool cell_is_useful(const analysis *a, tinct_ref at)
{
    return has_shadow(a->t, at) && (!is_shared(a->t, at) || a->cells[a->t->code[at].tag].useful);
}

static void follow_backwards(analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->t->code[at];
    fact *facts = a->facts, *own = &facts[at];
    if (is_assignment(inst)) {
        tinct_ref to = inst->op == TINCT_OP_SET ? inst->args[0] : at;
        raise_if(a, &facts[inst->args[inst->arg_count - 1]].useful, facts[to].useful);
    } else if (has_shadow(a->t, at)) {
        raise_if(a, &a->cells[inst->tag].useful, own->useful);
        if (is_write(inst))
            raise_if(a, &facts[inst->args[2]].useful, cell_is_useful(a, at));
    }
    for (uint32_t k = 0; effect_of(inst) == TINCT_EFFECT_PURE && k < inst->arg_count; k++)
        raise_if(a, &facts[inst->args[k]].useful, own->useful && passes_derivative(a->t, at, k));
}

static bool lends_cell(const transform *t, const tinct_inst *call)
{
    for (uint32_t k = 0; k < call->arg_count; k++)
        if (t->code[call->args[k]].op == TINCT_OP_BUFFER)
            return true;
    return false;
}

static bool has_varied_operand(const transform *t, const tinct_inst *inst)
{
    for (uint32_t k = 0; k < inst->arg_count; k++)
        if (t->facts[inst->args[k]].varied)
            return true;
    return false;
}

static void refuse_dead_end(const analysis *a, tinct_ref at)
{
    transform *t = a->t;
    const tinct_inst *inst = &t->code[at];
    const plane_role *plane = plane_at(t, at);
    bool useful = t->facts[at].useful;
    if (inst->op == TINCT_OP_BITCAST && useful && a->borrowed[inst->args[0]])
        refuse(t, at, "this uses a float that ti.bit_cast has rebuilt, which has no derivative");
    if (inst->op == TINCT_OP_CALL &&
        (lends_cell(t, inst) || ((useful || !inst->type) && has_varied_operand(t, inst))))
        refuse(t, at, "a derivative cannot pass through this call, which is not inlined");
    if (is_write(inst) && !plane && inst->tag && has_varied_operand(t, inst))
        refuse(t, at, "a derivative cannot pass through the memory that this writes");
    if (plane && plane->is_derivative && (useful || t->job->mode == MODE_FORWARD))
        refuse(t, at, "%s is a derivative, and has none of its own", plane->name);
}

/* A write works if it passes its cell's derivative on, or changes it. */
static bool write_works(const analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->t->code[at];
    bool adds = inst->op == TINCT_OP_ATOMIC && inst->update == TINCT_OP_ADD;
    return cell_is_useful(a, at) && a->facts[at].varied &&
           (!adds || a->facts[inst->args[2]].varied);
}

void find_activity(transform *t)
{
    t->facts = TINCT_NEW(t->arena, fact, t->count);
    analysis a = {t, t->facts, TINCT_NEW(t->arena, fact, t->p.tag_count),
                  TINCT_NEW(t->arena, bool, t->count), true};
    while (a.changed) {
        a.changed = false;
        for (tinct_ref at = 0; at < t->count; at++)
            follow_forwards(&a, at);
        for (tinct_ref at = t->count; at-- > 0;)
            follow_backwards(&a, at);
    }
    for (tinct_ref at = t->count; at-- > 0;) {
        const tinct_inst *inst = &t->code[at];
        refuse_dead_end(&a, at);
        if (is_write(inst))
            t->facts[at].works = write_works(&a, at);
        else
            t->facts[at].works |= is_active(t, inst->op == TINCT_OP_SET ? inst->args[0] : at);
        if (t->parents[at] != TINCT_NO_REF)
            t->facts[t->parents[at]].works |= t->facts[at].works;
    }
}
