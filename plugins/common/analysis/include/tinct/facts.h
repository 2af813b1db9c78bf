/*
 * What the lowering knows about each instruction when consecutive iterations of a parallel loop run
 * side by side, one in each lane of a vector. With one lane, every value is uniform.
 */
#ifndef TINCT_FACTS_H
#define TINCT_FACTS_H

#include "tinct/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MAX_GROUP 16
#define NEIGHBOURS 4 /* the most cells that gathers fetch together */
#define MAX_SUM_TERMS 12

__extension__ typedef __int128 wide;

/* Bounds, both included, on an integer or a u1. They hold wherever the value is computed. */
typedef struct range {
    wide low, high;
} range;

typedef enum shape {
    SHAPE_UNIFORM, /* the same in every active lane */
    SHAPE_LINEAR,  /* lane k holds lane 0 plus k times the stride, wrapped to the type */
    SHAPE_VARYING
} shape;

/* How early a value can be computed. */
typedef enum level {
    LEVEL_TASK, /* before the loop */
    LEVEL_ROW,  /* from the loop's indices alone */
    LEVEL_SPAN, /* a short sum of those and inner loops' counters: its extremes can be */
    LEVEL_BODY
} level;

/* A backend's plan to run a `for` or an `if` in a way of its own. */
typedef struct turn_plan turn_plan;

/* A `var` has the shape of its contents, and a `for` that of its counter. */
typedef struct fact {
    struct range range;
    shape shape;
    level level;
    int64_t stride;
    bool exact;      /* the arithmetic that makes it never wraps */
    bool likely;     /* it varies, but usually has this stride, as a clamped index does */
    bool aligned;    /* its stride is 1, and lane 0 holds a multiple of the number of lanes */
    bool one_period; /* a `mod` whose dividend is one divisor too large */
    int8_t streams;  /* 1 or -1 for an access that moves by one cell in each round of its loop */
    bool masked;     /* a region that lanes enter or leave separately; a jump or `set` in one */
    bool leaks;      /* a region whose end some lanes miss, because of a masked jump */
    tinct_ref kept;  /* the load that keeps this access's cell from round to round, or 0 */
    bool carried;    /* a kept load of the cell that the round before stored, modulo 2^32 bytes */
    bool is_grouped, follows; /* an access that shares a wide one; and is not where that is made */
    tinct_ref next_in_group;  /* or 0 */
    bool is_neighbour;        /* its group is of gathers */
    int8_t distance;          /* of a neighbour from the first, in bytes */
    tinct_ref same;           /* an earlier value that it equals, or TINCT_NO_REF */
    uint32_t depth;           /* how many masked regions enclose it */
    uint32_t first_offset, last_offset; /* of a varying load, given the checks before it; or all */
    const turn_plan *turn; /* NULL, unless a backend sets it; the interior inherits it */
} fact;

/* small + gap <= times * large, without wrapping, for values up to LEVEL_SPAN. TINCT_NO_REF is 0.
 */
typedef struct constraint {
    tinct_ref small, large;
    int64_t gap, times;
} constraint;

typedef struct facts {
    const tinct_function *function;
    const tinct_inst *loop; /* its `parallel`, or NULL */
    uint32_t lanes;
    uint32_t axis;                      /* of the parallel loop, along which the lanes lie */
    fact *of;                           /* by instruction */
    TINCT_LIST(constraint) constraints; /* where these facts hold */
} facts;

/* An equal task whose `loop`s run faster on vectors. */
const tinct_function *hand_over_at_exits(tinct_arena *arena, const tinct_function *task);

/* Facts that hold in every iteration. */
facts *find_facts(tinct_arena *arena, const tinct_function *function, uint32_t lanes,
                  uint32_t axis);

/* Stronger facts for the interior of a row, where boundary tests, clamps, wrapped indices and
 * bounds checks all come out the usual way. */
facts *find_interior_facts(tinct_arena *arena, const facts *everywhere);

/* How much a constraint's slack grows from one iteration of a row to the next. */
int64_t slope_of(const facts *known, const constraint *c);

static inline bool is_constant(const fact *known)
{
    return known->range.low == known->range.high;
}

static inline tinct_type access_type(const tinct_inst *body, const tinct_inst *access)
{
    return access->op == TINCT_OP_STORE ? body[access->args[2]].type : access->type;
}

/* The constant that an access's offset adds last, or 0. */
int64_t constant_shift(const facts *known, const tinct_inst *access);

typedef struct sum_term {
    tinct_ref value;
    uint32_t factor;
} sum_term;

/* Modulo 2^32, which is exact for an offset into a buffer of up to 2^31 bytes. */
typedef struct offset_sum {
    uint32_t count, constant;
    sum_term terms[MAX_SUM_TERMS]; /* in the order of their values */
} offset_sum;

offset_sum sum_of(const facts *known, tinct_ref offset);
bool have_same_terms(const offset_sum *x, const offset_sum *y);

static inline bool is_library_maths(tinct_op op)
{
    return op >= TINCT_OP_EXP && op <= TINCT_OP_POW;
}

/* The instruction after `at` that can run: the side of an `if` that is never taken is left out. */
tinct_ref next_live(const facts *known, tinct_ref at);

/* Where each value is last needed. One that a loop uses lives to that loop's end. */
tinct_ref *find_lifetimes(tinct_arena *arena, const tinct_function *task);

/* A bound on how often a `for` repeats. */
wide most_trips(const facts *known, const tinct_inst *loop);

/* A bound on the length of an axis of the parallel loop, and at least 1. */
wide most_extent(const facts *known, uint32_t axis);

#define MAX_ACCUMULATORS 64
#define MAX_COPIES 16
#define NO_ACCUMULATOR UINT32_MAX
#define NO_COPY UINT32_MAX

/* A buffer that a task only scatters into, so that each thread can do so in a copy of its own. */
typedef struct private_copy {
    uint32_t param;
    tinct_op update;
    tinct_type type;
} private_copy;

typedef struct update_plan {
    bool deferred;
    uint32_t accumulator; /* the running total that it joins, or NO_ACCUMULATOR */
    uint32_t copy;        /* or NO_COPY */
} update_plan;

/* How a parallel task avoids atomics whose old values nobody reads. */
typedef struct updates {
    update_plan *of;                    /* by instruction */
    TINCT_LIST(tinct_ref) accumulators; /* the first atomic of each */
    TINCT_LIST(private_copy) copies;
} updates;

updates *plan_updates(tinct_arena *arena, const tinct_ir *ir, const facts *known, bool with_copies);

/* The bits that `update` leaves any value unchanged with. */
uint64_t update_identity(tinct_op update, tinct_type type);

#ifdef __cplusplus
}
#endif

#endif
