/* Building drafts as the evaluator would, and running them before and after the passes. */
#ifndef TINCT_TESTS_DRAFT_H
#define TINCT_TESTS_DRAFT_H

#include <setjmp.h>
#include <stddef.h>

#include "passes/rewrite.h"

#include <cmocka.h>

/* Every draft has one buffer of ARRAYS arrays of CELLS i32s, with tags from 1, and an i32. */
enum { ARRAYS = 3, CELLS = 8 };

typedef struct draft {
    tinct_arena arena;
    tinct_ir ir;
    uint32_t seed;
} draft;

/* Calls `body` with an empty draft, and fails the test if it raises. */
void with_draft(void (*body)(draft *d), uint32_t seed);

tinct_ref emit(draft *d, tinct_inst inst);

#define EMIT(d, name, result, ...)                                                                 \
    emit(d, (tinct_inst){.op = TINCT_OP_##name, .type = TINCT_##result, REFS(__VA_ARGS__)})
#define MARK(d, name) emit(d, (tinct_inst){.op = TINCT_OP_##name})

tinct_ref constant(draft *d, tinct_type type, int64_t value);
tinct_ref integer(draft *d, int64_t value);
tinct_ref parameter(draft *d);
tinct_ref offset_of(draft *d, tinct_ref index);
tinct_ref begin_parallel(draft *d, tinct_ref end); /* gives the index */

/* These check their index. `op` is TINCT_OP_STORE or an atomic's update. */
tinct_ref read_cell(draft *d, uint32_t array, tinct_ref index);
tinct_ref write_cell(draft *d, tinct_op op, uint32_t array, tinct_ref index, tinct_ref value);

typedef struct outcome {
    int32_t cells[ARRAYS][CELLS];
    bool faulted;
    bool may_fault; /* a draft read out of range, but stored nothing that came of it */
} outcome;

/* Runs a draft or a finished kernel, one iteration after another. Cell k starts as k % 11 - 2. */
outcome run_model(draft *d, int32_t argument);

#endif
