/* What the indices that a draft's accesses carry say about which iteration touches which cell. */
#ifndef TINCT_CELLS_H
#define TINCT_CELLS_H

#include <string.h>

#include "pipeline.h"

enum { MAX_POSITIONS = 32 };

/* The operands that an access has in the IR, before its indices. */
static inline uint32_t operand_count(const tinct_inst *access)
{
    return (uint32_t)strlen(tinct_ops[access->op].operands);
}

static inline uint32_t cell_rank(const tinct_inst *access)
{
    return access->arg_count - operand_count(access);
}

static inline tinct_ref cell_index(const tinct_inst *access, uint32_t position)
{
    return access->args[operand_count(access) + position];
}

/* What some accesses to one tag in a parallel loop have in common. */
typedef struct accesses {
    tinct_ref loop;
    const tinct_inst *first;
    uint32_t agreed; /* bit k: they have one buffer, and the same index in position k */
    bool alike;      /* they have one op, and one update */
} accesses;

/* Fills in the entry of each tag that has an access which `counts`. */
void survey_accesses(const tinct_inst *code, tinct_ref loop, bool (*counts)(const tinct_inst *),
                     accesses *by_tag);

/* The `index` or the `for` that can be told from this value in the parallel loop; else 0. */
tinct_ref counter_in(const tinct_inst *code, tinct_ref loop, tinct_ref value);

#endif
