/*
 * Makes an inner loop another axis of the parallel loop around it, where its rounds are independent
 * and run along the rows of what it writes. Backends put neighbouring iterations of the last axis
 * in neighbouring lanes, so `for i in ...: for j in ...: x[i, j] = ...` is then as fast as an
 * ndrange.
 */
#include "cells.h"
#include "rewrite.h"

enum { SHORTEST_ROW = 16, MAX_BOUND_DEPTH = 4 };

typedef struct nest {
    const tinct_inst *code;
    tinct_ref parallel;
    const bool *used;
    accesses *by_tag;
} nest;

/* Whether a bound can be computed before the parallel loop. */
static bool is_early(const nest *n, tinct_ref value, int depth)
{
    const tinct_inst *inst = &n->code[value];
    if (value < n->parallel)
        return true;
    if (effect_of(inst) != TINCT_EFFECT_PURE || inst->op == TINCT_OP_INDEX ||
        depth == MAX_BOUND_DEPTH)
        return false;
    for (uint32_t k = 0; k < inst->arg_count; k++)
        if (!is_early(n, inst->args[k], depth + 1))
            return false;
    return true;
}

/* The `for` with which a region ends, if only pure ops come before it; else 0. */
static tinct_ref only_loop(const nest *n, tinct_ref region)
{
    const tinct_inst *code = n->code;
    tinct_ref at = region + 1;
    while (effect_of(&code[at]) == TINCT_EFFECT_PURE)
        at++;
    bool fits = code[at].op == TINCT_OP_FOR && code[at].end + 1 == code[region].end &&
                code[at].type == code[code[n->parallel].args[0]].type;
    return fits && is_early(n, code[at].args[0], 0) && is_early(n, code[at].args[1], 0) ? at : 0;
}

/* Whether anything in the parallel loop depends on the order of rounds, apart from its accesses. */
static bool has_order(const nest *n)
{
    for (const tinct_inst *inst = n->code + n->parallel; inst < n->code + n->code[n->parallel].end;
         inst++)
        if (disturbs_all(inst) || inst->op == TINCT_OP_RETURN ||
            (effect_of(inst) == TINCT_EFFECT_WRITES && !is_access(inst) &&
             inst->op != TINCT_OP_SET && inst->op != TINCT_OP_CHECK))
            return true;
    return false;
}

static bool breaks_out(const tinct_inst *code, tinct_ref loop)
{
    for (tinct_ref at = loop + 1; at < code[loop].end;
         at = is_loop(&code[at]) ? code[at].end : at + 1)
        if (code[at].op == TINCT_OP_BREAK)
            return true;
    return false;
}

static bool is_reduction(const nest *n, tinct_ref at)
{
    const tinct_inst *inst = &n->code[at];
    const accesses *all = &n->by_tag[inst->tag];
    return inst->op == TINCT_OP_ATOMIC && all->alike && inst->update != TINCT_OP_STORE &&
           !n->used[at] && is_early(n, inst->args[1], 0);
}

/* The positions at which every access to a tag has the loop's counter, as bits. */
static uint32_t positions_of(const nest *n, const accesses *all, tinct_ref loop)
{
    uint32_t found = 0;
    for (uint32_t k = 0; k < cell_rank(all->first) && k < MAX_POSITIONS; k++)
        if (all->agreed >> k & 1 &&
            counter_in(n->code, n->parallel, cell_index(all->first, k)) == loop)
            found |= 1U << k;
    return found;
}

typedef enum verdict { DEPENDENT, INDEPENDENT, ALONG_ROWS } verdict;

static verdict judge(const nest *n, tinct_ref loop)
{
    const tinct_inst *code = n->code;
    verdict found = breaks_out(code, loop) ? DEPENDENT : INDEPENDENT;
    for (tinct_ref at = loop; at < code[loop].end && found; at++) {
        if (code[at].op == TINCT_OP_SET && code[at].args[0] < loop)
            return DEPENDENT;
        if (!disturbs_tag(&code[at]) || is_reduction(n, at) ||
            (code[code[at].args[0]].op == TINCT_OP_LOCAL && code[at].args[0] > loop))
            continue;
        uint32_t positions = positions_of(n, &n->by_tag[code[at].tag], loop);
        found = !positions                                ? DEPENDENT
                : positions >> (cell_rank(&code[at]) - 1) ? ALONG_ROWS
                                                          : found;
    }
    return found;
}

static bool is_short(const tinct_inst *code, tinct_ref loop)
{
    const tinct_inst *low = &code[code[loop].args[0]];
    const tinct_inst *high = &code[code[loop].args[1]];
    return low->op == TINCT_OP_CONST && high->op == TINCT_OP_CONST &&
           tinct_bits_from_integer(low->type, (int64_t)(high->bits - low->bits)) < SHORTEST_ROW;
}

/* The innermost loop to absorb, along with those around it; or the parallel loop itself. */
static tinct_ref find_innermost(const nest *n)
{
    tinct_ref chosen = n->parallel;
    tinct_ref loop = only_loop(n, n->parallel);
    if (!loop || n->code[n->parallel].threads == 1 || has_order(n))
        return chosen;
    survey_accesses(n->code, n->parallel, is_access, n->by_tag);
    for (uint32_t axes = n->code[n->parallel].arg_count / 2; loop && axes < TINCT_IR_MAX_AXES;
         axes++) {
        verdict found = judge(n, loop);
        if (found == DEPENDENT)
            break;
        chosen = found == ALONG_ROWS && !is_short(n->code, loop) ? loop : chosen;
        loop = only_loop(n, loop);
    }
    return chosen;
}

static tinct_ref emit_early(rewriter *r, tinct_ref parallel, tinct_ref value)
{
    if (value < parallel)
        return r->renamed[value];
    tinct_inst inst = r->old[value];
    inst.args = TINCT_NEW(r->p->arena, tinct_ref, inst.arg_count);
    for (uint32_t k = 0; k < inst.arg_count; k++)
        inst.args[k] = emit_early(r, parallel, r->old[value].args[k]);
    return rewrite_inst(r, inst);
}

/* Rewrites a parallel loop up to its `end`. */
static void absorb(rewriter *r, tinct_ref parallel, tinct_ref innermost)
{
    tinct_ref bounds[2 * TINCT_IR_MAX_AXES];
    tinct_inst wider = r->old[parallel];
    uint32_t axis = wider.arg_count / 2;
    wider.arg_count = 0;
    for (tinct_ref at = parallel; at <= innermost; at++)
        for (uint32_t k = 0; is_loop(&r->old[at]) && k < r->old[at].arg_count; k++)
            bounds[wider.arg_count++] = emit_early(r, parallel, r->old[at].args[k]);
    wider.args = bounds;
    rewrite_inst(r, wider);

    tinct_ref inner_end = 0; /* of a loop further in, whose `continue` stays one */
    for (tinct_ref at = parallel + 1; at < r->old[innermost].end; at++) {
        tinct_inst inst = take_inst(r, at);
        if (inst.op == TINCT_OP_FOR && at <= innermost)
            inst = (tinct_inst){.op = TINCT_OP_INDEX, .type = inst.type, .index = axis++};
        else if (is_loop(&inst) && at > inner_end)
            inner_end = inst.end;
        else if (inst.op == TINCT_OP_CONTINUE && at > inner_end)
            inst.op = TINCT_OP_RETURN;
        r->renamed[at] = rewrite_inst(r, inst);
    }
}

void absorb_inner_loops(pipeline *p)
{
    const tinct_inst *code = p->code->body.items;
    uint32_t count = p->code->body.count;
    bool *used = TINCT_NEW(p->arena, bool, count);
    tinct_ref *innermost = TINCT_NEW(p->arena, tinct_ref, count);
    nest n = {.code = code, .used = used, .by_tag = TINCT_NEW(p->arena, accesses, p->tag_count)};
    for (tinct_ref at = 0; at < count; at++)
        for (uint32_t k = 0; k < code[at].arg_count; k++)
            used[code[at].args[k]] = true;
    bool any = false;
    for (n.parallel = 0; n.parallel < count; n.parallel++) {
        innermost[n.parallel] =
            code[n.parallel].op == TINCT_OP_PARALLEL ? find_innermost(&n) : n.parallel;
        any |= innermost[n.parallel] != n.parallel;
    }
    if (!any)
        return;

    rewriter r = begin_rewrite(p);
    for (tinct_ref at = 0; at < count; at++) {
        if (innermost[at] == at) {
            r.renamed[at] = rewrite_inst(&r, take_inst(&r, at));
        } else {
            absorb(&r, at, innermost[at]);
            at = r.old[at].end - 1;
        }
    }
    finish_rewrite(&r);
}
