/*
 * Replaces variables with their values. Each branch or loop gets a new variable, declared just
 * before it, for each old one that it assigns; dead-code removal keeps those that are read.
 *
 * The same walk drops unreachable code, takes the branches that a constant decides, and can turn
 * small branches into selects.
 */
#include "rewrite.h"

enum { FLAT_COST = 24, FLAT_LENGTH = 400 }; /* the most that a flattened branch may have */
enum { LOAD_COST = 8 };                     /* it may be a gather, or miss the cache */

typedef struct region {
    TINCT_LIST(tinct_ref) assigned; /* variables from outside it */
    bool jumps;                     /* it is a branch that may break or continue the loop around */
} region;

/* What the walk knows of an old variable. */
typedef struct binding {
    tinct_ref value;
    tinct_ref stored; /* the value in the innermost loop's variable for it, if that is known */
} binding;

/* An old variable on its way through one region. */
typedef struct merge {
    binding *now, before;
    tinct_type type;
    tinct_ref variable; /* the new one */
    tinct_ref yes;      /* what the first side of a flattened branch leaves */
    bool changed, kept; /* by some side of a branch that reaches its end */
    bool restored;      /* such a side wrote the loop's variable */
} merge;

typedef struct merges {
    merge *first, *end;
} merges;

typedef struct forwarder {
    rewriter r;
    region **regions;  /* by opener */
    binding *bindings; /* by variable */
    merges loop;       /* of the innermost */
    bool flattens;
} forwarder;

static region **find_regions(const pipeline *p)
{
    const tinct_inst *code = p->code->body.items;
    const tinct_ref *parents = find_parents(p);
    region **regions = TINCT_NEW(p->arena, region *, p->code->body.count);
    tinct_ref *last_set = TINCT_NEW(p->arena, tinct_ref, p->code->body.count);
    for (tinct_ref at = 0; at < p->code->body.count; at++) {
        tinct_ref in = parents[at];
        if (effect_of(&code[at]) == TINCT_EFFECT_OPENS) {
            regions[at] = TINCT_NEW(p->arena, region, 1);
        } else if (code[at].op == TINCT_OP_VAR) {
            last_set[at] = at;
        } else if (code[at].op == TINCT_OP_SET) {
            tinct_ref variable = code[at].args[0];
            for (; in != TINCT_NO_REF && in > last_set[variable]; in = parents[in])
                TINCT_PUSH(p->arena, regions[in]->assigned, variable);
            last_set[variable] = at;
        } else if (code[at].op == TINCT_OP_BREAK || code[at].op == TINCT_OP_CONTINUE) {
            for (; in != TINCT_NO_REF && code[in].op == TINCT_OP_IF; in = parents[in])
                regions[in]->jumps = true;
        }
    }
    return regions;
}

static merges begin_merges(const forwarder *f, tinct_ref opener)
{
    const region *within = f->regions[opener];
    merge *all = TINCT_NEW(f->r.p->arena, merge, within->assigned.count);
    for (uint32_t i = 0; i < within->assigned.count; i++) {
        tinct_ref variable = within->assigned.items[i];
        all[i] = (merge){.now = &f->bindings[variable],
                         .before = f->bindings[variable],
                         .type = f->r.old[variable].type};
    }
    return (merges){all, all + within->assigned.count};
}

static void declare_merges(forwarder *f, merges all)
{
    for (merge *m = all.first; m < all.end; m++)
        m->variable = BUILD(&f->r, VAR, m->type, m->before.value);
}

/* Brings the innermost loop's variables up to date, as they must be wherever an iteration ends. */
static void store_carried(forwarder *f)
{
    for (merge *m = f->loop.first; m < f->loop.end; m++)
        if (m->now->stored != m->now->value) {
            BUILD(&f->r, SET, TINCT_VOID, m->variable, m->now->value);
            m->now->stored = m->now->value;
        }
}

/* Each of the walks returns whether the end of its code can be reached. */
static bool walk(forwarder *f, tinct_ref from, tinct_ref to);

static void walk_loop(forwarder *f, tinct_ref at)
{
    merges outer = f->loop;
    f->loop = begin_merges(f, at);
    declare_merges(f, f->loop);
    f->r.renamed[at] = rewrite_inst(&f->r, take_inst(&f->r, at));
    for (merge *m = f->loop.first; m < f->loop.end; m++)
        m->now->value = m->now->stored = BUILD(&f->r, GET, m->type, m->variable);
    if (walk(f, at + 1, f->r.old[at].end))
        store_carried(f);
    rewrite_inst(&f->r, (tinct_inst){.op = TINCT_OP_END});
    for (merge *m = f->loop.first; m < f->loop.end; m++)
        *m->now = (binding){BUILD(&f->r, GET, m->type, m->variable), m->before.stored};
    f->loop = outer;
}

/* One side of the branch at `at`. A missing `else` is an empty side. */
static bool walk_side(forwarder *f, tinct_ref at, bool side)
{
    const tinct_inst *old = f->r.old;
    return side ? walk(f, at + 1, old[at].end)
                : walk(f, old[at].end + 1, tinct_ir_region_end(old, at));
}

static bool merge_side(forwarder *f, tinct_ref at, tinct_ref condition, bool side, merges all)
{
    assume(&f->r, condition, side);
    bool reached = walk_side(f, at, side);
    for (merge *m = all.first; m < all.end; m++) {
        bool changed = m->now->value != m->before.value;
        if (reached && changed)
            BUILD(&f->r, SET, TINCT_VOID, m->variable, m->now->value);
        m->changed |= reached && changed;
        m->kept |= reached && !changed;
        m->restored |= reached && m->now->stored != m->before.stored;
        *m->now = m->before;
    }
    return reached;
}

static bool keep_branch(forwarder *f, tinct_ref at, tinct_ref condition)
{
    rewriter *r = &f->r;
    if (f->regions[at]->jumps)
        store_carried(f);
    merges all = begin_merges(f, at);
    for (merge *m = all.first; m < all.end; m++)
        rewrite_constant(r, m->type, 0); /* in time for a declaration to use, below */
    declare_merges(f, all);
    rewrite_inst(r, (tinct_inst){.op = TINCT_OP_IF, REFS(condition), .origin = r->old[at].origin});
    if (!merge_side(f, at, condition, true, all)) {
        rewrite_inst(r, (tinct_inst){.op = TINCT_OP_END});
        assume(r, condition, false);
        return walk_side(f, at, false);
    }
    rewrite_inst(r, (tinct_inst){.op = TINCT_OP_ELSE});
    merge_side(f, at, condition, false, all);
    rewrite_inst(r, (tinct_inst){.op = TINCT_OP_END});
    for (merge *m = all.first; m < all.end; m++) {
        if (m->changed)
            m->now->value = BUILD(r, GET, m->type, m->variable);
        if (m->restored)
            m->now->stored = TINCT_NO_REF;
        if (!m->kept) /* nothing should stay alive for the sake of a first value that is unread */
            new_inst(r, m->variable).args[0] = rewrite_constant(r, m->type, 0);
    }
    return true;
}

/* Whether both sides of a branch can run, for less than the branch would cost. */
static bool is_small(const forwarder *f, tinct_ref at)
{
    tinct_ref end = tinct_ir_region_end(f->r.old, at);
    uint32_t cost = f->regions[at]->assigned.count;
    if (end - at > FLAT_LENGTH)
        return false;
    for (const tinct_inst *inst = f->r.old + at; inst < f->r.old + end; inst++) {
        bool free = inst->op == TINCT_OP_VAR || inst->op == TINCT_OP_GET ||
                    inst->op == TINCT_OP_SET || inst->op == TINCT_OP_IF ||
                    effect_of(inst) == TINCT_EFFECT_CLOSES;
        bool loads = is_plain_load(inst) && inst->site == MOVABLE_LOAD;
        if (!free && !loads && effect_of(inst) != TINCT_EFFECT_PURE)
            return false;
        cost += free ? 0 : loads ? LOAD_COST : cost_of(inst);
    }
    return cost <= FLAT_COST;
}

static void flatten_branch(forwarder *f, tinct_ref at, tinct_ref condition)
{
    merges all = begin_merges(f, at);
    walk_side(f, at, true);
    for (merge *m = all.first; m < all.end; m++) {
        m->yes = m->now->value;
        *m->now = m->before;
    }
    walk_side(f, at, false);
    for (merge *m = all.first; m < all.end; m++)
        m->now->value = BUILD(&f->r, SELECT, m->type, condition, m->yes, m->now->value);
}

static bool walk_branch(forwarder *f, tinct_ref at)
{
    tinct_ref condition = take_inst(&f->r, at).args[0];
    if (is_constant(&f->r, condition))
        return walk_side(f, at, new_inst(&f->r, condition).bits);
    if (!f->flattens || !is_small(f, at))
        return keep_branch(f, at, condition);
    flatten_branch(f, at, condition);
    return true;
}

static void forward_inst(forwarder *f, tinct_ref at)
{
    rewriter *r = &f->r;
    const tinct_inst *old = &r->old[at];
    if (old->op == TINCT_OP_BREAK || old->op == TINCT_OP_CONTINUE)
        store_carried(f);
    switch (old->op) {
    case TINCT_OP_VAR: f->bindings[at].value = r->renamed[old->args[0]]; break;
    case TINCT_OP_SET: f->bindings[old->args[0]].value = r->renamed[old->args[1]]; break;
    case TINCT_OP_GET: r->renamed[at] = f->bindings[old->args[0]].value; break;
    default: r->renamed[at] = rewrite_inst(r, take_inst(r, at));
    }
}

static bool walk(forwarder *f, tinct_ref from, tinct_ref to)
{
    for (tinct_ref at = from; at < to; at++) {
        const tinct_inst *old = &f->r.old[at];
        if (is_loop(old))
            walk_loop(f, at);
        else if (old->op != TINCT_OP_IF)
            forward_inst(f, at);
        else if (!walk_branch(f, at))
            return false;
        if (effect_of(old) == TINCT_EFFECT_JUMPS)
            return false;
        if (effect_of(old) == TINCT_EFFECT_OPENS)
            at = tinct_ir_region_end(f->r.old, at);
    }
    return true;
}

static void forward(pipeline *p, bool flattens)
{
    forwarder f = {.r = begin_rewrite(p),
                   .regions = find_regions(p),
                   .bindings = TINCT_NEW(p->arena, binding, p->code->body.count),
                   .flattens = flattens};
    f.r.keeps_selects = !flattens;
    walk(&f, 0, f.r.old_count);
    finish_rewrite(&f.r);
}

/* Leaves exactly the selects that the source has, which defer_checks relies on. */
void forward_variables(pipeline *p)
{
    forward(p, false);
}

void flatten_branches(pipeline *p)
{
    forward(p, true);
}
