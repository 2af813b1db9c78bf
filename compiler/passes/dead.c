/* Removes what no effect depends on: values, variables, locals, branches and counted loops. */
#include "pipeline.h"

typedef struct marker {
    const tinct_inst *code;
    const tinct_ref *parents;
    bool *live;
    tinct_ref *work;
    uint32_t work_count;
} marker;

/* The instruction without which this one is pointless: a write's variable or a jump's loop. */
static tinct_ref owner_of(const marker *m, tinct_ref at)
{
    const tinct_inst *inst = &m->code[at];
    if (inst->op == TINCT_OP_SET ||
        (inst->op == TINCT_OP_STORE && m->code[inst->args[0]].op == TINCT_OP_LOCAL))
        return inst->args[0];
    if (effect_of(inst) != TINCT_EFFECT_JUMPS)
        return TINCT_NO_REF;
    tinct_ref in = m->parents[at];
    while (in != TINCT_NO_REF && !(inst->op == TINCT_OP_RETURN ? m->code[in].op == TINCT_OP_PARALLEL
                                                               : is_loop(&m->code[in])))
        in = m->parents[in];
    return in;
}

/* A `loop` counts, since it may never end. */
static bool has_effect(const tinct_inst *inst)
{
    return effect_of(inst) == TINCT_EFFECT_WRITES || effect_of(inst) == TINCT_EFFECT_JUMPS ||
           inst->op == TINCT_OP_LOOP || disturbs_tag(inst);
}

static void mark(marker *m, tinct_ref at)
{
    if (at == TINCT_NO_REF || m->live[at])
        return;
    m->live[at] = true;
    m->work[m->work_count++] = at;
}

bool *find_live(const pipeline *p)
{
    uint32_t count = p->code->body.count;
    marker m = {p->code->body.items, find_parents(p), TINCT_NEW(p->arena, bool, count),
                TINCT_NEW(p->arena, tinct_ref, count), 0};
    /* Chains each owner to all that it owns, so that marking one marks the next. 0 ends a chain. */
    tinct_ref *chain = TINCT_NEW(p->arena, tinct_ref, count);
    for (tinct_ref at = 0; at < count; at++) {
        tinct_ref owner = owner_of(&m, at);
        if (owner != TINCT_NO_REF) {
            chain[at] = chain[owner];
            chain[owner] = at;
        } else if (has_effect(&m.code[at])) {
            mark(&m, at);
        }
    }
    while (m.work_count) {
        tinct_ref at = m.work[--m.work_count];
        mark(&m, m.parents[at]);
        if (chain[at])
            mark(&m, chain[at]);
        if (effect_of(&m.code[at]) == TINCT_EFFECT_OPENS || m.code[at].op == TINCT_OP_ELSE)
            mark(&m, m.code[at].end);
        for (uint32_t i = 0; i < m.code[at].arg_count; i++)
            mark(&m, m.code[at].args[i]);
    }
    return m.live;
}

void remove_dead_code(pipeline *p)
{
    const bool *live = find_live(p);
    tinct_inst *code = p->code->body.items;
    tinct_ref *renamed = TINCT_NEW(p->arena, tinct_ref, p->code->body.count);
    uint32_t kept = 0;
    for (tinct_ref at = 0; at < p->code->body.count; at++) {
        if (!live[at])
            continue;
        for (uint32_t i = 0; i < code[at].arg_count; i++)
            code[at].args[i] = renamed[code[at].args[i]];
        if (code[at].op == TINCT_OP_END && code[kept - 1].op == TINCT_OP_ELSE)
            kept--;
        renamed[at] = kept;
        code[kept++] = code[at];
    }
    p->code->body.count = kept;
    tinct_ir_link(p->arena, p->code);
}
