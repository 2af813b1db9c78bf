/*
 * Skips a branch or a loop that only computes a side of a select, when that side is not chosen.
 *
 * A check can move to the select only through straight code. So a region that holds a check which
 * may fail, or uses a read that has one, is put under `if chosen`. What it takes from such a read
 * comes through `select(chosen, value, 0)`, which is where defer.c then puts the check.
 */
#include "rewrite.h"

enum { MAX_CHOICES = 8 }; /* selects within each other; any further in count as chosen */

/* One side of a select, whose own result may be wanted only on a side of an outer one. */
typedef struct choice {
    const struct choice *outer;
    tinct_ref condition;
    bool side;
    uint32_t depth;
} choice;

/* When a value is wanted. */
typedef struct need {
    bool used;
    bool always;          /* an effect uses it, by way of no side */
    const choice *choice; /* that all its uses go through; or NULL */
} need;

typedef struct facts {
    need need;
    bool risky;             /* it depends on a check that may fail */
    tinct_ref guard;        /* the latest check that guards loads; or TINCT_NO_REF */
    tinct_ref last_load;    /* that it guards, if it is such a check */
    const choice *sides[2]; /* the latest that have it as their condition */

    /* Of the first instruction of a region that is skipped, counting its variables. */
    const choice *skipped_unless;
} facts;

typedef struct finder {
    tinct_arena *arena;
    const tinct_inst *code;
    const tinct_ref *parents;
    facts *of;
} finder;

static const need ALWAYS = {.used = true, .always = true};

/* The variables that a region assigns are declared just before it. */
static tinct_ref first_variable(const tinct_inst *code, tinct_ref opener)
{
    while (opener && code[opener - 1].op == TINCT_OP_VAR)
        opener--;
    return opener;
}

static bool may_fail(const tinct_inst *code, const tinct_inst *check)
{
    const tinct_inst *condition = &code[check->args[0]];
    return condition->op != TINCT_OP_CONST || !condition->bits;
}

static void close_region(const finder *f, tinct_ref opener)
{
    tinct_ref first = first_variable(f->code, opener);
    for (tinct_ref variable = first; variable < opener; variable++)
        f->of[opener].risky |= f->of[variable].risky;
    for (tinct_ref variable = first; variable < opener; variable++)
        f->of[variable].risky = f->of[opener].risky;
}

/* A region is risky if anything in it is, and so are its results. A loop is marked only at its
 * end, so that its counter does not count as risky within it. */
static void find_risks(const finder *f, uint32_t count)
{
    bool *holds_risk = TINCT_NEW(f->arena, bool, count);
    tinct_ref guard = TINCT_NO_REF;
    for (tinct_ref at = 0; at < count; at++) {
        const tinct_inst *inst = &f->code[at];
        facts *own = &f->of[at];
        own->guard = guard = guards_loads(inst) ? at : guard;
        own->risky = is_relaxed_check(inst) && may_fail(f->code, inst);
        for (uint32_t k = 0; k < inst->arg_count; k++)
            own->risky |= f->of[inst->args[k]].risky;
        if (is_guarded_load(inst) && guard != TINCT_NO_REF) {
            own->risky |= f->of[guard].risky;
            f->of[guard].last_load = at;
        }
        tinct_ref region = f->parents[at];
        if (inst->op == TINCT_OP_END) {
            f->of[region].risky |= holds_risk[region];
            close_region(f, region);
            own->risky = f->of[region].risky;
            region = f->parents[region];
        }
        if (region != TINCT_NO_REF)
            holds_risk[region] |= own->risky;
    }
}

static uint32_t depth_of(const choice *inner)
{
    return inner ? inner->depth : 0;
}

static void add_need(need *to, need more)
{
    if (!more.used)
        return;
    const choice *a = to->used ? to->choice : more.choice, *b = more.choice;
    while (a && b && a != b)
        if (a->depth > b->depth)
            a = a->outer;
        else
            b = b->outer;
    *to = (need){true, to->always || more.always, a == b ? a : NULL};
}

/* A branch on a condition forces the reads behind it, so those must be wanted in any case. */
static need need_of_side(const finder *f, tinct_ref select, bool side)
{
    need whole = f->of[select].need;
    tinct_ref condition = f->code[select].args[0];
    if ((f->of[condition].risky && !whole.always) || depth_of(whole.choice) == MAX_CHOICES)
        return (need){.used = true, .choice = whole.choice};
    const choice **latest = &f->of[condition].sides[side];
    if (!*latest || (*latest)->outer != whole.choice) {
        choice made = {whole.choice, condition, side, depth_of(whole.choice) + 1};
        *latest = tinct_clone(f->arena, &made, 1, sizeof made);
    }
    return (need){.used = true, .choice = *latest};
}

static void need_operands(const finder *f, tinct_ref at)
{
    const tinct_inst *inst = &f->code[at];
    need own = f->of[at].need;
    bool only_reads =
        effect_of(inst) == TINCT_EFFECT_PURE || inst->op == TINCT_OP_GET || is_plain_load(inst);
    if (!only_reads && !(is_relaxed_check(inst) && own.used))
        own = ALWAYS;
    if (is_guarded_load(inst) && f->of[at].guard != TINCT_NO_REF)
        add_need(&f->of[f->of[at].guard].need, own);
    else if (inst->op == TINCT_OP_LOAD) /* nothing would stop it at a wrong address */
        own.choice = NULL;
    for (uint32_t k = 0; own.used && k < inst->arg_count; k++)
        add_need(&f->of[inst->args[k]].need,
                 inst->op == TINCT_OP_SELECT && k ? need_of_side(f, at, k == 1) : own);
}

/* Whether a region does nothing but set its own variables, and check what it reads. */
static bool only_computes(const finder *f, tinct_ref first, tinct_ref end)
{
    tinct_ref guard = f->of[first].guard;
    if (guard != TINCT_NO_REF && f->of[guard].last_load > first) /* it works out an address */
        return false;
    tinct_ref loop_end = 0;
    for (tinct_ref at = first; at < end; at++) {
        const tinct_inst *inst = &f->code[at];
        if (is_loop(inst) && at > loop_end)
            loop_end = inst->end;
        bool leaves =
            effect_of(inst) == TINCT_EFFECT_JUMPS && (inst->op == TINCT_OP_RETURN || at > loop_end);
        bool writes = inst->op == TINCT_OP_SET
                          ? inst->args[0] < first
                          : effect_of(inst) == TINCT_EFFECT_WRITES && !is_relaxed_check(inst);
        if (leaves || writes || disturbs_tag(inst) || inst->op == TINCT_OP_PARALLEL)
            return false;
    }
    return true;
}

/* The innermost choice that is made before `first`; or NULL. */
static const choice *made_before(const choice *inner, tinct_ref first)
{
    while (inner && inner->condition >= first)
        inner = inner->outer;
    return inner;
}

/* Marks the region that ends here, if it can be skipped. Gives where the walk back goes on. */
static tinct_ref try_to_skip(const finder *f, tinct_ref end)
{
    tinct_ref opener = f->parents[end], first = first_variable(f->code, opener);
    need results = {0};
    for (tinct_ref variable = first; variable < opener; variable++)
        add_need(&results, f->of[variable].need);
    results.choice = made_before(results.choice, first);
    if (!f->of[opener].risky || !results.choice || !only_computes(f, first, end))
        return end;
    f->of[first].skipped_unless = results.choice;
    for (tinct_ref at = first; at < end; at++)
        for (uint32_t k = 0; k < f->code[at].arg_count; k++)
            add_need(&f->of[f->code[at].args[k]].need, results);
    return first;
}

/* Rewriting. */

static tinct_ref emit_chosen(rewriter *r, const choice *inner, tinct_ref first)
{
    tinct_ref chosen = rewrite_constant(r, TINCT_U1, true);
    for (; inner; inner = made_before(inner->outer, first)) {
        tinct_ref holds = r->renamed[inner->condition];
        chosen =
            BUILD(r, AND, TINCT_U1, chosen, inner->side ? holds : BUILD(r, NOT, TINCT_U1, holds));
    }
    return chosen;
}

typedef struct renaming {
    tinct_ref old, before;
} renaming;

/* Rewrites a region and its variables, and gives its end. */
static tinct_ref skip_region(rewriter *r, const facts *of, tinct_ref first)
{
    tinct_ref opener = first;
    while (r->old[opener].op == TINCT_OP_VAR)
        opener++;
    tinct_ref end = tinct_ir_region_end(r->old, opener);
    tinct_ref chosen = emit_chosen(r, of[first].skipped_unless, first);
    TINCT_LIST(renaming) inputs = {0};
    for (const tinct_inst *inst = r->old + first; inst < r->old + end; inst++)
        for (uint32_t k = 0; k < inst->arg_count; k++)
            if (inst->args[k] < first && of[inst->args[k]].risky)
                TINCT_PUSH(r->p->arena, inputs,
                           (renaming){inst->args[k], r->renamed[inst->args[k]]});
    for (uint32_t k = 0; k < inputs.count; k++) {
        renaming input = inputs.items[k];
        tinct_type type = r->old[input.old].type;
        r->renamed[input.old] =
            BUILD(r, SELECT, type, chosen, input.before, rewrite_constant(r, type, 0));
    }
    for (tinct_ref at = first; at <= end; at++) {
        if (at == opener)
            rewrite_inst(
                r, (tinct_inst){.op = TINCT_OP_IF, REFS(chosen), .origin = r->old[at].origin});
        r->renamed[at] = rewrite_inst(r, take_inst(r, at));
    }
    rewrite_inst(r, (tinct_inst){.op = TINCT_OP_END});
    for (uint32_t k = 0; k < inputs.count; k++)
        r->renamed[inputs.items[k].old] = inputs.items[k].before;
    return end;
}

static bool has_select_after_region(const tinct_function *code)
{
    bool closed = false;
    for (tinct_ref at = 0; at < code->body.count; at++) {
        closed |= code->body.items[at].op == TINCT_OP_END;
        if (closed && code->body.items[at].op == TINCT_OP_SELECT)
            return true;
    }
    return false;
}

void skip_unchosen_sides(pipeline *p)
{
    if (!has_select_after_region(p->code))
        return;
    uint32_t count = p->code->body.count;
    finder f = {p->arena, p->code->body.items, find_parents(p), TINCT_NEW(p->arena, facts, count)};
    find_risks(&f, count);
    bool any = false;
    for (tinct_ref at = count; at-- > 0;) {
        if (f.code[at].op == TINCT_OP_END)
            at = try_to_skip(&f, at);
        else
            need_operands(&f, at);
        any |= f.of[at].skipped_unless != NULL;
    }
    if (!any)
        return;

    rewriter r = begin_rewrite(p);
    r.keeps_selects = true;
    for (tinct_ref at = 0; at < count; at++)
        if (f.of[at].skipped_unless)
            at = skip_region(&r, f.of, at);
        else
            r.renamed[at] = rewrite_inst(&r, take_inst(&r, at));
    finish_rewrite(&r);
    forward_variables(p);
}
