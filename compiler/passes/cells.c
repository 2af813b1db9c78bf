/* Comparing the indices of a parallel loop's accesses. */
#include "cells.h"

/* Each branch may have an instruction of its own for a buffer. */
static bool is_same_memory(const tinct_inst *x, const tinct_inst *y)
{
    return x == y || (x->op == TINCT_OP_BUFFER && y->op == TINCT_OP_BUFFER && x->index == y->index);
}

static uint32_t agreeing_positions(const tinct_inst *code, const tinct_inst *a, const tinct_inst *b)
{
    uint32_t agreed = 0;
    if (!is_same_memory(&code[a->args[0]], &code[b->args[0]]) || cell_rank(a) != cell_rank(b))
        return 0;
    for (uint32_t k = 0; k < cell_rank(a) && k < MAX_POSITIONS; k++)
        agreed |= (uint32_t)(cell_index(a, k) == cell_index(b, k)) << k;
    return agreed;
}

void survey_accesses(const tinct_inst *code, tinct_ref loop, bool (*counts)(const tinct_inst *),
                     accesses *by_tag)
{
    for (const tinct_inst *inst = code + loop; inst < code + code[loop].end; inst++) {
        if (!counts(inst))
            continue;
        accesses *all = &by_tag[inst->tag];
        if (!all->first || all->loop != loop)
            *all = (accesses){loop, inst, UINT32_MAX, true};
        all->agreed &= agreeing_positions(code, all->first, inst);
        all->alike &= inst->op == all->first->op && inst->update == all->first->update;
    }
}

static bool is_invariant(const tinct_inst *code, tinct_ref loop, tinct_ref value)
{
    return value < loop || code[value].op == TINCT_OP_CONST || code[value].op == TINCT_OP_PARAM;
}

tinct_ref counter_in(const tinct_inst *code, tinct_ref loop, tinct_ref value)
{
    enum { MAX_STEPS = 8 };
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        const tinct_inst *inst = &code[value];
        bool shifts = inst->op == TINCT_OP_ADD || inst->op == TINCT_OP_SUB;
        bool widens = inst->op == TINCT_OP_CAST && tinct_type_is_integer(inst->type) &&
                      tinct_type_size(inst->type) >= tinct_type_size(code[inst->args[0]].type);
        if (inst->op == TINCT_OP_INDEX || inst->op == TINCT_OP_FOR)
            return value;
        if (widens || (shifts && is_invariant(code, loop, inst->args[1])))
            value = inst->args[0];
        else if (shifts && is_invariant(code, loop, inst->args[0]))
            value = inst->args[1];
        else
            break;
    }
    return 0;
}
