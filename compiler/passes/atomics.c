/*
 * Makes an atomic a plain update where no other iteration writes its cell: on a local, in serial
 * code, or where the cell's indices hold the iteration's own. Also drops the draft's extras from
 * accesses.
 */
#include "cells.h"
#include "rewrite.h"

static bool is_update(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_ATOMIC || inst->op == TINCT_OP_CAS;
}

static bool are_private(const tinct_inst *code, const accesses *writes)
{
    uint32_t axes = 0;
    for (uint32_t k = 0; k < cell_rank(writes->first) && k < MAX_POSITIONS; k++) {
        tinct_ref counter = counter_in(code, writes->loop, cell_index(writes->first, k));
        if (writes->agreed >> k & 1 && code[counter].op == TINCT_OP_INDEX)
            axes |= 1U << code[counter].index;
    }
    return axes == (1U << code[writes->loop].arg_count / 2) - 1;
}

static void mark_private(const tinct_inst *code, tinct_ref loop, accesses *by_tag, bool *plain)
{
    bool ordered = false;
    for (tinct_ref at = loop; at < code[loop].end; at++)
        ordered |= disturbs_all(&code[at]);
    survey_accesses(code, loop, disturbs_tag, by_tag);
    for (tinct_ref at = loop; at < code[loop].end; at++)
        plain[at] = !ordered && is_update(&code[at]) && are_private(code, &by_tag[code[at].tag]);
}

static bool runs_once(const tinct_inst *code, const tinct_inst *loop)
{
    const tinct_inst *from = &code[loop->args[0]], *to = &code[loop->args[1]];
    return loop->arg_count == 2 && from->op == TINCT_OP_CONST && to->op == TINCT_OP_CONST &&
           to->bits - from->bits == 1;
}

/* A function may run in any iteration. */
bool *find_plain_atomics(const pipeline *p)
{
    const tinct_inst *code = p->code->body.items;
    bool *plain = TINCT_NEW(p->arena, bool, p->code->body.count);
    accesses *by_tag = TINCT_NEW(p->arena, accesses, p->tag_count);
    for (tinct_ref at = 0; p->code == p->ir->tasks.items && at < p->code->body.count; at++) {
        plain[at] = code[at].order == TINCT_ORDER_RELAXED;
        if (code[at].op == TINCT_OP_PARALLEL && !runs_once(code, &code[at])) {
            mark_private(code, at, by_tag, plain);
            at = code[at].end;
        }
    }
    return plain;
}

static tinct_ref update_plainly(rewriter *r, const tinct_inst *atomic)
{
    tinct_inst access = {.op = TINCT_OP_LOAD,
                         .type = atomic->type,
                         .args = atomic->args,
                         .arg_count = 2,
                         .tag = atomic->tag,
                         .origin = atomic->origin};
    tinct_ref old_value = rewrite_inst(r, access);
    tinct_ref new_value =
        atomic->op == TINCT_OP_ATOMIC
            ? rewrite_update(r, atomic, old_value)
            : BUILD(r, SELECT, atomic->type, BUILD(r, EQ, TINCT_U1, old_value, atomic->args[2]),
                    atomic->args[3], old_value);
    rewrite_inst(r, (tinct_inst){.op = TINCT_OP_STORE,
                                 REFS(atomic->args[0], atomic->args[1], new_value),
                                 .tag = atomic->tag,
                                 .origin = atomic->origin});
    return old_value;
}

void demote_atomics(pipeline *p)
{
    const bool *plain = find_plain_atomics(p);
    rewriter r = begin_rewrite(p);
    for (tinct_ref at = 0; at < r.old_count; at++) {
        tinct_inst inst = take_inst(&r, at);
        if (is_access(&inst))
            inst.arg_count = operand_count(&inst);
        if (inst.op == TINCT_OP_LOAD)
            inst.site = 0;
        bool demoted =
            is_update(&inst) && (plain[at] || new_inst(&r, inst.args[0]).op == TINCT_OP_LOCAL);
        r.renamed[at] = demoted ? update_plainly(&r, &inst) : rewrite_inst(&r, inst);
    }
    finish_rewrite(&r);
}
