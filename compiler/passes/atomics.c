/*
 * Makes an atomic a plain update where no other iteration writes its cell: on a local, in serial
 * code, or where the cell's indices hold the iteration's own. Also drops the draft's extras from
 * accesses.
 */
#include "rewrite.h"

#include <string.h>

enum { MAX_POSITIONS = 32 };

/* What all the writes to one tag in a parallel loop have in common. */
typedef struct writes {
    tinct_ref loop;
    const tinct_inst *first;
    uint32_t agreed; /* bit k: they have one buffer, and the same index in position k */
} writes;

static uint32_t operand_count(const tinct_inst *access)
{
    return (uint32_t)strlen(tinct_ops[access->op].operands);
}

static uint32_t agreeing_positions(const tinct_inst *a, const tinct_inst *b)
{
    uint32_t count = a->arg_count - operand_count(a), agreed = 0;
    if (a->args[0] != b->args[0] || count != b->arg_count - operand_count(b))
        return 0;
    for (uint32_t k = 0; k < count && k < MAX_POSITIONS; k++)
        agreed |= (uint32_t)(a->args[operand_count(a) + k] == b->args[operand_count(b) + k]) << k;
    return agreed;
}

static bool is_invariant(const tinct_inst *code, tinct_ref loop, tinct_ref value)
{
    return value < loop || code[value].op == TINCT_OP_CONST || code[value].op == TINCT_OP_PARAM;
}

/* As a bit, the axis of the loop whose index can be told from this value; else 0. */
static uint32_t identified_axis(const tinct_inst *code, tinct_ref loop, tinct_ref value)
{
    for (int steps = 0; steps < 8; steps++) {
        const tinct_inst *inst = &code[value];
        bool shifts = inst->op == TINCT_OP_ADD || inst->op == TINCT_OP_SUB;
        bool widens = inst->op == TINCT_OP_CAST && tinct_type_is_integer(inst->type) &&
                      tinct_type_size(inst->type) >= tinct_type_size(code[inst->args[0]].type);
        if (inst->op == TINCT_OP_INDEX)
            return 1U << inst->index;
        if (widens || (shifts && is_invariant(code, loop, inst->args[1])))
            value = inst->args[0];
        else if (shifts && is_invariant(code, loop, inst->args[0]))
            value = inst->args[1];
        else
            break;
    }
    return 0;
}

static bool are_private(const tinct_inst *code, const writes *all)
{
    uint32_t axes = 0;
    for (uint32_t k = 0; k < MAX_POSITIONS; k++)
        if (all->agreed >> k & 1)
            axes |=
                identified_axis(code, all->loop, all->first->args[operand_count(all->first) + k]);
    return axes == (1U << code[all->loop].arg_count / 2) - 1;
}

static void mark_private(const tinct_inst *code, tinct_ref loop, writes *by_tag, bool *plain)
{
    bool ordered = false;
    for (const tinct_inst *inst = code + loop; inst < code + code[loop].end; inst++) {
        ordered |= disturbs_all(inst);
        if (!disturbs_tag(inst))
            continue;
        writes *all = &by_tag[inst->tag];
        if (!all->first || all->loop != loop)
            *all = (writes){loop, inst, UINT32_MAX};
        all->agreed &= agreeing_positions(all->first, inst);
    }
    for (tinct_ref at = loop; at < code[loop].end; at++)
        plain[at] =
            !ordered && code[at].op == TINCT_OP_ATOMIC && are_private(code, &by_tag[code[at].tag]);
}

/* For each atomic, whether it is safe from other iterations. A function may run in any of them. */
static bool *find_plain(const pipeline *p)
{
    const tinct_inst *code = p->code->body.items;
    bool *plain = TINCT_NEW(p->arena, bool, p->code->body.count);
    writes *by_tag = TINCT_NEW(p->arena, writes, p->tag_count);
    for (tinct_ref at = 0; p->code == p->ir->tasks.items && at < p->code->body.count; at++) {
        plain[at] = code[at].order == TINCT_ORDER_RELAXED;
        if (code[at].op == TINCT_OP_PARALLEL) {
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
    tinct_ref new_value = rewrite_update(r, atomic, old_value);
    rewrite_inst(r, (tinct_inst){.op = TINCT_OP_STORE,
                                 REFS(atomic->args[0], atomic->args[1], new_value),
                                 .tag = atomic->tag,
                                 .origin = atomic->origin});
    return old_value;
}

void demote_atomics(pipeline *p)
{
    const bool *plain = find_plain(p);
    rewriter r = begin_rewrite(p);
    for (tinct_ref at = 0; at < r.old_count; at++) {
        tinct_inst inst = take_inst(&r, at);
        if (is_access(&inst))
            inst.arg_count = operand_count(&inst);
        if (inst.op == TINCT_OP_LOAD)
            inst.site = 0;
        bool demoted = inst.op == TINCT_OP_ATOMIC &&
                       (plain[at] || new_inst(&r, inst.args[0]).op == TINCT_OP_LOCAL);
        r.renamed[at] = demoted ? update_plainly(&r, &inst) : rewrite_inst(&r, inst);
    }
    finish_rewrite(&r);
}
