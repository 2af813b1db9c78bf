/* Forward mode: beside each value that has a derivative, its tangent. */
#include "transform.h"

static tinct_ref tangent_of(transform *t, const tinct_ref *tangents, tinct_ref value)
{
    return is_active(t, value) ? tangents[value] : emit_real(t, t->code[value].type, 0);
}

static tinct_ref derive_pure(transform *t, const tinct_ref *tangents, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    tinct_ref sum = TINCT_NO_REF;
    for (uint32_t k = 0; k < inst->arg_count; k++) {
        if (!passes_derivative(t, at, k) || !is_active(t, inst->args[k]))
            continue;
        tinct_ref seed = MAKE(t, CAST, inst->type, tangents[inst->args[k]]);
        tinct_ref term = apply_rule(t, at, k, seed, false);
        sum = sum == TINCT_NO_REF ? term : MAKE(t, ADD, inst->type, sum, term);
    }
    return sum;
}

static tinct_ref derive(transform *t, const tinct_ref *tangents, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    const tinct_ref *args = inst->args;
    switch (inst->op) {
    case TINCT_OP_VAR: return MAKE(t, VAR, inst->type, tangent_of(t, tangents, args[0]));
    case TINCT_OP_GET: return MAKE(t, GET, inst->type, tangents[args[0]]);
    case TINCT_OP_SET:
        return MAKE(t, SET, TINCT_VOID, tangents[args[0]], tangent_of(t, tangents, args[1]));
    case TINCT_OP_LOAD:
        return access_shadow(t, at, (tinct_inst){.op = inst->op, .site = inst->site}, 0);
    case TINCT_OP_STORE:
    case TINCT_OP_ATOMIC: /* only sums are left */
        return access_shadow(t, at, (tinct_inst){.op = inst->op, .update = inst->update},
                             tangent_of(t, tangents, args[2]));
    default: return derive_pure(t, tangents, at);
    }
}

void emit_tangents(transform *t)
{
    tinct_ref *tangents = TINCT_NEW(t->arena, tinct_ref, t->count);
    for (tinct_ref at = 0; at < t->count; at++) {
        copy_plain(t, at);
        if (t->facts[at].works && effect_of(&t->code[at]) != TINCT_EFFECT_OPENS)
            tangents[at] = derive(t, tangents, at);
    }
}
