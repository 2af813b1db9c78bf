/*
 * Which cells of a sparse field are active. That is kept in memory which has no marks, and it may
 * change between a kernel and its gradient although no value does.
 */
#include "transform.h"

static bool reads_structure(const transform *t, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    return inst->op == TINCT_OP_LOAD && !plane_at(t, at) &&
           t->code[inst->args[0]].op == TINCT_OP_BUFFER;
}

/* A marked load has a checksum of its own, so what follows from its value does not count. */
void find_structure(transform *t)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (tinct_ref at = 0; at < t->count; at++) {
            const tinct_inst *inst = &t->code[at];
            bool inherits = inst->op == TINCT_OP_SET || effect_of(inst) == TINCT_EFFECT_OPENS;
            bool follows = reads_structure(t, at) || (inherits && is_conditional(t, at));
            for (uint32_t k = 0; !is_access(inst) && k < inst->arg_count; k++)
                follows |= t->facts[inst->args[k]].structural;
            fact *own = &t->facts[inst->op == TINCT_OP_SET ? inst->args[0] : at];
            changed |= follows && !own->structural;
            own->structural |= follows;
        }
    }
}

static bool function_writes(const transform *t, uint32_t number, uint32_t tag, bool *seen)
{
    const tinct_function *function = &t->p.ir->functions.items[number];
    bool writes = false;
    seen[number] = true;
    for (tinct_ref at = 0; at < function->body.count && !writes; at++) {
        const tinct_inst *inst = &function->body.items[at];
        writes = inst->op == TINCT_OP_CALL
                     ? !seen[inst->index] && function_writes(t, inst->index, tag, seen)
                     : is_write(inst) && inst->tag == tag;
    }
    return writes;
}

bool call_writes(const transform *t, tinct_ref call, uint32_t tag)
{
    bool *seen = TINCT_NEW(t->arena, bool, t->p.ir->functions.count);
    return function_writes(t, t->code[call].index, tag, seen);
}

void refuse_changing_structure(transform *t)
{
    slice control = begin_slice(t, 0, t->count);
    tinct_ref worker = 0;
    for (tinct_ref at = t->count; at-- > 0;)
        if (t->facts[at].works && has_shadow(t, at) && is_conditional(t, at)) {
            add_to_slice(t, &control, t->parents[at]);
            worker = at;
        }
    bool *tried = TINCT_NEW(t->arena, bool, t->p.tag_count);
    for (tinct_ref read = 0; worker && read < t->count; read++) {
        uint32_t tag = t->code[read].tag;
        if (!in_slice(&control, read) || !reads_structure(t, read) || tried[tag])
            continue;
        tried[tag] = true;
        for (tinct_ref at = read; at < t->count; at++)
            if (t->code[at].op == TINCT_OP_CALL ? call_writes(t, at, tag)
                                                : is_write(&t->code[at]) && t->code[at].tag == tag)
                refuse(t, at,
                       "this may change which cells are active, and the gradient of %s at %s needs "
                       "them as they were; a tape would check whether it does",
                       plane_at(t, worker)->name, t->code[worker].origin);
    }
}
