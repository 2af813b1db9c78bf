/* Which parts of the forward code a reverse kernel must run again, and running them. */
#include "transform.h"

slice begin_slice(const transform *t, tinct_ref from, tinct_ref to)
{
    to = to < from ? from : to;
    return (slice){from, to, .marks = TINCT_NEW(t->arena, bool, to - from)};
}

static void mark(const transform *t, slice *of, tinct_ref at)
{
    if (at < of->from || at >= of->to || of->marks[at - of->from])
        return;
    of->marks[at - of->from] = true;
    TINCT_PUSH(t->arena, of->work, at);
}

void add_to_slice(const transform *t, slice *of, tinct_ref at)
{
    for (mark(t, of, at); of->work.count;) {
        at = of->work.items[--of->work.count];
        const tinct_inst *inst = &t->code[at];
        uint32_t count =
            is_surrogate(inst) ? 1 : inst->arg_count - (plane_at(t, at) ? MARK_OPERANDS : 0);
        mark(t, of, t->parents[at]);
        for (uint32_t k = 0; k < count; k++)
            mark(t, of, inst->args[k]);
        for (tinct_ref owned = t->facts[at].first_owned; owned; owned = t->facts[owned].next_owned)
            mark(t, of, owned);
    }
}

static void add_indices(const transform *t, slice *of, tinct_ref access)
{
    const tinct_inst *inst = &t->code[access];
    for (uint32_t k = 0; k < index_count(t, access); k++)
        add_to_slice(t, of, inst->args[operand_count(inst) + k]);
}

static void add_address(const transform *t, slice *of, tinct_ref access)
{
    add_to_slice(t, of, t->code[access].args[0]);
    add_to_slice(t, of, t->code[access].args[1]);
    add_indices(t, of, access);
}

/* The load that follows the parallel loop and reads the shared variable; 0 if there is none. */
static tinct_ref final_read(const transform *t, tinct_ref access)
{
    for (tinct_ref at = access; at < t->count; at++)
        if (t->code[at].op == TINCT_OP_LOAD && t->code[at].tag == t->code[access].tag &&
            t->parents[at] == TINCT_NO_REF)
            return at;
    return 0;
}

/* What the sweep reads at one access. */
static void add_access_roots(const transform *t, slice *of, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    add_to_slice(t, of, inst->args[inst->arg_count - MARK_OPERANDS]);
    add_to_slice(t, of, shadow_offset(inst));
    add_indices(t, of, at);
    if (is_extreme(inst) || (inst->op == TINCT_OP_ATOMIC && inst->update == TINCT_OP_MUL))
        add_to_slice(t, of, inst->args[2]);
    if (is_extreme(inst))
        add_address(t, of, at);
    if (is_extreme(inst) && is_shared(t, at))
        add_to_slice(t, of, final_read(t, at));
}

static void add_rule_roots(const transform *t, slice *of, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    uint32_t reads = 0;
    for (uint32_t k = 0; k < inst->arg_count; k++)
        if (passes_derivative(t, at, k) && is_active(t, inst->args[k]))
            reads |= rule_reads(inst, k);
    for (uint32_t k = 0; k < inst->arg_count; k++)
        if (reads >> k & 1)
            add_to_slice(t, of, inst->args[k]);
    if (reads & RULE_READS_RESULT)
        add_to_slice(t, of, at);
}

slice slice_for_sweep(const transform *t, tinct_ref from, tinct_ref to)
{
    slice result = begin_slice(t, from, to);
    for (tinct_ref at = from; at < to; at++) {
        const tinct_inst *inst = &t->code[at];
        if (t->facts[at].kept || (t->facts[at].works && effect_of(inst) == TINCT_EFFECT_OPENS))
            add_to_slice(t, &result, at);
        else if (t->facts[at].works && is_access(inst))
            add_access_roots(t, &result, at);
        else if (t->facts[at].works && effect_of(inst) == TINCT_EFFECT_PURE)
            add_rule_roots(t, &result, at);
    }
    return result;
}

static void own(transform *t, tinct_ref owner, tinct_ref at)
{
    t->facts[at].next_owned = t->facts[owner].first_owned;
    t->facts[owner].first_owned = at;
}

static void find_owners(transform *t)
{
    tinct_ref *readers = TINCT_NEW(t->arena, tinct_ref, t->p.tag_count);
    for (tinct_ref at = t->count; at-- > 0;) {
        const tinct_inst *inst = &t->code[at];
        tinct_ref loop = t->parents[at];
        if (inst->op == TINCT_OP_SET) {
            own(t, inst->args[0], at);
        } else if (inst->op == TINCT_OP_BREAK) {
            while (!is_loop(&t->code[loop]))
                loop = t->parents[loop];
            own(t, loop, at);
            t->facts[loop].breaks = true;
        } else if (is_shared(t, at) && inst->op == TINCT_OP_LOAD && loop == TINCT_NO_REF) {
            readers[inst->tag] = at;
        } else if (is_shared(t, at) && is_write(inst) && readers[inst->tag]) {
            own(t, readers[inst->tag], at);
        }
    }
}

/* Every index that is recomputed is checked again, since memory may have changed. The check of any
 * other would make the gradient depend on more than it does. */
static void keep_checks(transform *t)
{
    bool *known = TINCT_NEW(t->arena, bool, t->count);
    for (tinct_ref at = 0; at < t->count; at++) {
        const tinct_inst *inst = &t->code[at];
        bool checks =
            inst->op == TINCT_OP_CHECK && t->job->sites.items[inst->site].kind == SITE_INDEX;
        tinct_ref parent = t->parents[at];
        known[at] = effect_of(inst) == TINCT_EFFECT_PURE ||
                    (checks && (parent == TINCT_NO_REF || in_slice(&t->needed, parent)));
        for (uint32_t k = 0; k < inst->arg_count; k++)
            known[at] &= known[inst->args[k]];
        known[at] |= in_slice(&t->needed, at);
        t->facts[at].kept = checks && known[at];
        if (t->facts[at].kept && parent != TINCT_NO_REF)
            own(t, parent, at);
    }
}

static _Noreturn void refuse_lost_result(transform *t, tinct_ref atomic)
{
    refuse(t, atomic, "the gradient needs what this atomic update of %s returned, which is lost",
           plane_at(t, atomic) ? plane_at(t, atomic)->name : "memory");
}

static void refuse_unrepeatable(transform *t, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    const plane_role *plane = plane_at(t, at);
    for (uint32_t k = 0; in_slice(&t->needed, at) && k < inst->arg_count; k++)
        if (is_write(&t->code[inst->args[k]]))
            refuse_lost_result(t, inst->args[k]);
    if (is_write(inst) && (is_active(t, at) || (in_slice(&t->needed, at) && !is_shared(t, at))))
        refuse_lost_result(t, at);
    if (inst->op == TINCT_OP_ATOMIC && inst->update == TINCT_OP_MUL && t->facts[at].works &&
        is_active(t, inst->args[2]))
        refuse(t, at, "`*=` overwrites %s, whose old value the gradient needs", plane->name);
    if (!in_slice(&t->needed, at))
        return;
    if (inst->op == TINCT_OP_CALL || inst->op == TINCT_OP_LOCAL || inst->op == TINCT_OP_SCRATCH)
        refuse(t, at, "the gradient needs the result of this line, which it cannot run again");
    if (inst->op == TINCT_OP_LOAD && is_shared(t, at) && t->parents[at] != TINCT_NO_REF)
        refuse(t, at, "the gradient needs a variable that this parallel loop also overwrites");
    if (plane && plane->is_derivative)
        refuse(t, at, "the gradient needs %s, which it changes", plane->name);
}

void find_needs(transform *t)
{
    find_owners(t);
    t->needed = slice_for_sweep(t, 0, t->count);
    keep_checks(t);
    t->needed = slice_for_sweep(t, 0, t->count);
    for (tinct_ref at = 0; at < t->count; at++)
        refuse_unrepeatable(t, at);
}

void replay(transform *t, const slice *of, visitor *visit, void *data)
{
    for (tinct_ref at = of->from; at < of->to; at++) {
        if (!in_slice(of, effect_of(&t->code[at]) == TINCT_EFFECT_CLOSES ? t->parents[at] : at))
            continue;
        tinct_ref first = t->out.body.count;
        if (visit)
            visit(t, at, data);
        else
            copy_plain(t, at);
        /* A branch here may lack the checks that kept a load from leaving it. */
        if (first < t->out.body.count && t->out.body.items[first].op == TINCT_OP_LOAD)
            t->out.body.items[first].site = 0;
    }
}
