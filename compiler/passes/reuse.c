/* Replaces a load with what was last loaded or stored there, if nothing has written its tag since.
 */
#include "rewrite.h"

typedef struct reuser {
    rewriter r;
    uint32_t *versions; /* by tag */
    uint32_t epoch;     /* the version of all memory */
} reuser;

static void note_effect(reuser *u, const tinct_inst *inst)
{
    if (disturbs_tag(inst))
        u->versions[inst->tag]++;
    if (disturbs_all(inst))
        u->epoch++;
}

static value_key contents_key(const reuser *u, const tinct_inst *access, tinct_type type)
{
    return (value_key){.op = TINCT_OP_LOAD,
                       .type = type,
                       .args = {access->args[0], access->args[1], access->tag},
                       .bits = (uint64_t)u->epoch << 32 | u->versions[access->tag]};
}

static tinct_ref reuse_inst(reuser *u, tinct_ref at)
{
    rewriter *r = &u->r;
    tinct_inst inst = take_inst(r, at);
    if (is_plain_load(&inst)) {
        value_key key = contents_key(u, &inst, inst.type);
        tinct_ref value = recall_value(r, key);
        if (value == TINCT_NO_REF) {
            value = rewrite_inst(r, inst);
            remember_value(r, key, value);
        }
        return value;
    }
    note_effect(u, &inst);
    /* An iteration starts after the writes of those before it. */
    for (tinct_ref inner = at; is_loop(&inst) && inner < inst.end; inner++)
        note_effect(u, &r->old[inner]);
    if (inst.op == TINCT_OP_STORE && inst.order == TINCT_ORDER_PLAIN)
        remember_value(r, contents_key(u, &inst, new_inst(r, inst.args[2]).type), inst.args[2]);
    return rewrite_inst(r, inst);
}

void reuse_loads(pipeline *p)
{
    reuser u = {.r = begin_rewrite(p), .versions = TINCT_NEW(p->arena, uint32_t, p->tag_count)};
    for (tinct_ref at = 0; at < u.r.old_count; at++)
        u.r.renamed[at] = reuse_inst(&u, at);
    finish_rewrite(&u.r);
}
