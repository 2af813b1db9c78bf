/*
 * Makes a read that only feeds the unchosen side of a select no fault. The load stays where it is,
 * but is skipped if out of range, so no store can come between. Its check moves to the select, and
 * there passes also if the value is not chosen.
 */
#include "rewrite.h"

#include <stdlib.h>

typedef enum demand { DEMAND_NONE, DEMAND_IF_CHOSEN, DEMAND_ALWAYS } demand;

typedef struct use {
    demand demand;
    tinct_ref guard; /* of a load, its relaxed check, or TINCT_NO_REF */
    bool pending;    /* it is a deferred check, or carries one towards a select */

    /* While the checks of one select are placed. */
    tinct_ref select;
    tinct_ref wanted; /* a new value: whether that select's result depends on this */
} use;

typedef struct deferrer {
    rewriter r;
    use *uses;
    tinct_ref *firsts, *operands; /* the old operands, which rewriting renames in place */
    tinct_ref straight_from;      /* where a region last opened or closed */
    TINCT_LIST(tinct_ref) cone;
} deferrer;

static void find_guards(deferrer *d)
{
    tinct_ref guard = TINCT_NO_REF;
    uint32_t total = 0;
    for (tinct_ref at = 0; at < d->r.old_count; at++) {
        const tinct_inst *inst = &d->r.old[at];
        guard = guards_loads(inst) ? at : guard;
        d->uses[at].guard = is_guarded_load(inst) ? guard : TINCT_NO_REF;
        d->firsts[at] = total;
        total += inst->arg_count;
    }
    d->operands = TINCT_NEW(d->r.p->arena, tinct_ref, total);
}

static void raise_demand(use *of, demand to)
{
    of->demand = to > of->demand ? to : of->demand;
}

static void find_demands(deferrer *d)
{
    const bool *live = find_live(d->r.p);
    for (tinct_ref at = d->r.old_count; at-- > 0;) {
        const tinct_inst *inst = &d->r.old[at];
        use *own = &d->uses[at];
        if (!live[at] && inst->op == TINCT_OP_SELECT)
            own->demand = DEMAND_IF_CHOSEN; /* and it never is */
        if (!live[at] && !own->demand)
            continue;
        bool passive =
            effect_of(inst) == TINCT_EFFECT_PURE || is_plain_load(inst) || is_relaxed_check(inst);
        if (!passive || !own->demand)
            own->demand = DEMAND_ALWAYS;
        if (own->guard != TINCT_NO_REF)
            raise_demand(&d->uses[own->guard], own->demand);
        for (uint32_t i = 0; i < inst->arg_count; i++)
            raise_demand(&d->uses[inst->args[i]],
                         inst->op == TINCT_OP_SELECT && i > 0 ? DEMAND_IF_CHOSEN : own->demand);
    }
}

/* What an instruction depends on: its operands, and at `arg_count` its guard. */
static use *pending_input(const deferrer *d, tinct_ref at, uint32_t i)
{
    tinct_ref input =
        i < d->r.old[at].arg_count ? d->operands[d->firsts[at] + i] : d->uses[at].guard;
    return input != TINCT_NO_REF && d->uses[input].pending ? &d->uses[input] : NULL;
}

static int newest_first(const void *a, const void *b)
{
    tinct_ref left = *(const tinct_ref *)a, right = *(const tinct_ref *)b;
    return (left < right) - (left > right);
}

/* Lists the select and all that is pending behind it, users first. */
static void find_cone(deferrer *d, tinct_ref select)
{
    d->cone.count = 0;
    TINCT_PUSH(d->r.p->arena, d->cone, select);
    d->uses[select].wanted = rewrite_constant(&d->r, TINCT_U1, true);
    for (uint32_t next = 0; next < d->cone.count; next++)
        for (uint32_t i = 0; i <= d->r.old[d->cone.items[next]].arg_count; i++) {
            use *input = pending_input(d, d->cone.items[next], i);
            if (!input || input->select == select)
                continue;
            input->select = select;
            input->wanted = rewrite_constant(&d->r, TINCT_U1, false);
            TINCT_PUSH(d->r.p->arena, d->cone, (tinct_ref)(input - d->uses));
        }
    qsort(d->cone.items, d->cone.count, sizeof *d->cone.items, newest_first);
}

static void want_inputs(deferrer *d, tinct_ref at)
{
    rewriter *r = &d->r;
    const tinct_inst *inst = &r->old[at];
    for (uint32_t i = 0; i <= inst->arg_count; i++) {
        use *input = pending_input(d, at, i);
        if (!input)
            continue;
        tinct_ref wanted = d->uses[at].wanted;
        if (inst->op == TINCT_OP_SELECT && i > 0) {
            tinct_ref chosen = i == 1 ? inst->args[0] : BUILD(r, NOT, TINCT_U1, inst->args[0]);
            wanted = BUILD(r, AND, TINCT_U1, wanted, chosen);
        }
        input->wanted = BUILD(r, OR, TINCT_U1, input->wanted, wanted);
    }
}

static void make_check(rewriter *r, tinct_inst check)
{
    check.order = TINCT_ORDER_PLAIN;
    check.type = TINCT_VOID;
    rewrite_inst(r, check);
}

/* Gives the checked index, if the check has one. */
static tinct_ref pass_check(rewriter *r, tinct_inst check, bool deferred)
{
    if (!deferred)
        make_check(r, check);
    if (!check.type)
        return TINCT_NO_REF;
    if (!deferred)
        return check.args[1];
    return BUILD(r, SELECT, check.type, check.args[0], check.args[1],
                 rewrite_constant(r, check.type, 0));
}

static void place_checks(deferrer *d, tinct_ref select)
{
    rewriter *r = &d->r;
    find_cone(d, select);
    for (uint32_t i = 0; i < d->cone.count; i++)
        want_inputs(d, d->cone.items[i]);
    for (uint32_t i = d->cone.count; i-- > 0;) {
        tinct_inst check = r->old[d->cone.items[i]];
        if (check.op != TINCT_OP_CHECK)
            continue;
        tinct_ref unwanted = BUILD(r, NOT, TINCT_U1, d->uses[d->cone.items[i]].wanted);
        check.args = tinct_clone(r->p->arena, check.args, check.arg_count, sizeof *check.args);
        check.args[0] = BUILD(r, OR, TINCT_U1, unwanted, check.args[0]);
        make_check(r, check);
    }
}

static tinct_ref load_if(rewriter *r, tinct_ref condition, tinct_inst load)
{
    tinct_ref result = BUILD(r, VAR, load.type, rewrite_constant(r, load.type, 0));
    BUILD(r, IF, TINCT_VOID, condition);
    tinct_ref loaded = rewrite_inst(r, load);
    BUILD(r, SET, TINCT_VOID, result, loaded);
    rewrite_inst(r, (tinct_inst){.op = TINCT_OP_END});
    return BUILD(r, GET, load.type, result);
}

static tinct_ref defer_inst(deferrer *d, tinct_ref at)
{
    rewriter *r = &d->r;
    use *own = &d->uses[at];
    bool carries = false;
    for (uint32_t i = 0; i < r->old[at].arg_count; i++)
        d->operands[d->firsts[at] + i] = r->old[at].args[i];
    for (uint32_t i = 0; i <= r->old[at].arg_count; i++)
        carries |= pending_input(d, at, i) != NULL;
    tinct_inst inst = take_inst(r, at);
    own->pending = own->demand == DEMAND_IF_CHOSEN && (carries || inst.op == TINCT_OP_CHECK);
    if (inst.op == TINCT_OP_CHECK)
        return pass_check(r, inst, own->pending);
    if (carries && own->demand == DEMAND_ALWAYS)
        place_checks(d, at);
    if (pending_input(d, at, inst.arg_count))
        return load_if(r, r->old[own->guard].args[0], inst);
    if (own->guard != TINCT_NO_REF && own->guard > d->straight_from)
        inst.site = MOVABLE_LOAD;
    if (effect_of(&inst) == TINCT_EFFECT_OPENS || effect_of(&inst) == TINCT_EFFECT_CLOSES)
        d->straight_from = at;
    return rewrite_inst(r, inst);
}

void defer_checks(pipeline *p)
{
    deferrer d = {.r = begin_rewrite(p),
                  .uses = TINCT_NEW(p->arena, use, p->code->body.count),
                  .firsts = TINCT_NEW(p->arena, tinct_ref, p->code->body.count)};
    find_guards(&d);
    find_demands(&d);
    for (tinct_ref at = 0; at < d.r.old_count; at++)
        d.r.renamed[at] = defer_inst(&d, at);
    finish_rewrite(&d.r);
}
