/* What the parts of the analysis share. */
#ifndef TINCT_ANALYSIS_H
#define TINCT_ANALYSIS_H

#include "tinct/facts.h"

typedef struct analysis {
    tinct_arena *arena;
    facts *known;
    fact *of;
    const tinct_inst *body;
    bool in_parallel;
    tinct_ref *checked_until; /* by value: up to where a check has shown it is not negative, */
    tinct_ref *checked_below; /* and less than this other one */
    tinct_ref open[TINCT_IR_MAX_NESTING];
    uint32_t open_count;
    tinct_ref *last_reads; /* by variable */
    tinct_ref last_continue;
    uint8_t *span_depths; /* by value */
    uint32_t early_loads;
    bool may_stop; /* an iteration may have ended before this point */
    bool changed;  /* something that earlier instructions relied on */

    /* Only for the interior of a row. */
    const facts *everywhere;
    double *typical; /* by value: a guess at it in the middle of the box */
    bool *pinned;    /* by value: a constraint already keeps it from wrapping */
} analysis;

range type_range(tinct_type type);

/* Sets the range of a value, and `same` if the ranges show that it equals an operand. */
void find_range(analysis *a, tinct_ref at);

/* The range that a value has at `at`, where the checks before that have passed. */
range checked_range(const analysis *a, tinct_ref at, tinct_ref value, uint32_t depth);

/* Sets the shape and stride of a pure op with operands. */
void find_shape(analysis *a, tinct_ref at);

/* Whether a linear value cannot wrap between one lane and the next. */
bool is_steady(const facts *known, tinct_ref value);

bool is_whole_vectors(const analysis *a, const fact *f);
bool is_widening(const analysis *a, const tinct_inst *inst);

/* Adds the constraints that keep a value from wrapping along a row. */
void pin(analysis *a, tinct_ref value);

/* Improves a fact if a constraint can, and adds that constraint. */
void assume_interior(analysis *a, tinct_ref at);

/* Whether a region may change what has this tag, or orders its accesses with other threads. */
bool is_written_in(const tinct_inst *body, tinct_ref region, uint32_t tag);

/* Sets `streams`, `kept` and `carried`. */
void study_rounds(facts *known);

void find_groups(facts *known);
void find_neighbours(facts *known);

#endif
