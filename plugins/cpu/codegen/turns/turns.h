/*
 * Turned loops. An inner `for` that runs along rows would make lanes that are rows gather and
 * scatter. If its rounds are independent, it is turned: each lane runs it alone, with consecutive
 * rounds in the lanes of a vector. Loops in serial code are vectorised in the same way.
 *
 * A branch that gathers and scatters is turned into scalar code, for when few lanes take it. So is
 * the rest of an iteration after a guard, which is an `if` by which some lanes leave.
 */
#ifndef TINCT_CPU_TURNS_H
#define TINCT_CPU_TURNS_H

#include "../codegen.h"

enum { MAX_INPUTS = 64, MAX_HAZARDS = 12, MAX_TOTALS = 16 };

/* In rounds. */
enum {
    STRIP = 1 << 16,  /* between two looks for a cancellation */
    SHORTEST_EDGE = 6 /* that is worth a masked vector */
};

/* A variable around a loop, into which the rounds may combine their values in any order. */
typedef struct total {
    tinct_ref variable;
    tinct_op update;
} total;

typedef struct totals {
    total items[MAX_TOTALS];
    uint32_t count;
} totals;

/* A region as a task of its own, in which `arg k` stands for input k. A `for` is a parallel one. */
typedef struct outline {
    tinct_function task;
    tinct_ref inputs[MAX_INPUTS]; /* values, variables and indices of the task around */
    uint32_t input_count;
    tinct_ref shift; /* added to a position in its body, gives that in the task around */

    /* A round ends with an atomic for each of these, which must never reach memory. */
    totals totals;
    tinct_ref first_total; /* where those begin */
} outline;

/* A store, and another access that may meet it in a different round. */
typedef struct hazard {
    offset_sum store, other;
    int32_t stride;        /* of the store, in bytes */
    bool is_fixed;         /* the other stands still; else it has the same stride */
    int32_t behind, ahead; /* it must be at the store, or at least so many bytes away from it */
} hazard;

typedef struct hazards {
    hazard items[MAX_HAZARDS];
    uint32_t count;
} hazards;

struct turn_plan {
    outline region;
    const facts *scalar;
    uint32_t most_lanes; /* of a branch: with more, vectors are faster */

    /* Of a loop. */
    const facts *general, *full; /* the second for whole vectors: the same, or the interior's */
    bool has_edges;              /* what is not such a vector may be a masked one */
    hazards hazards;
    double cost; /* of the whole loop, in all the lanes around */

    /* Unless this is 0, it is turned only when some lane has so many, and they do not meet. */
    uint32_t fewest_rounds;
};

/* totals.c: false if the loop sets any other variable around it. */
bool find_totals(tinct_arena *arena, tinct_math math, const tinct_inst *body, tinct_ref loop,
                 totals *found);

/* outline.c: false if the region leaves by a jump, needs an order, or sets a variable around it
 * that is not among `out->totals`. */
bool outline_region(tinct_arena *arena, const facts *around, tinct_ref opener, outline *out);

/* hazards.c */

/* False if rounds depend on each other, or a test at run time could not show that they do not. */
bool find_hazards(const outline *loop, const facts *known, const updates *around, hazards *found);

/* Whether a vector that fails a check has done no harm yet, and so can be run again. */
bool can_retry(const facts *known);

/* Positions in a row, as i64: the rounds from `begin` to `end` must run one by one. */
typedef struct danger {
    LLVMValueRef begin, end;
} danger;

bool may_always_meet(const hazards *found);
danger lower_hazards(lowering *l, const hazards *found, const row *r);

/* strips.c: runs the rounds from `first` to `end`, which are i64. There must be some. */
void run_rounds(const turn_plan *t, lowering *vector, lowering *scalar, LLVMValueRef first,
                LLVMValueRef end);

#endif
