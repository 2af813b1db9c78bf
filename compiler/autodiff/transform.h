/*
 * What the files of the transform offer each other.
 *
 * Once prepared, the code is in a normal form. A variable is declared just before one branch or
 * loop, is set only inside it, and is read only after it or at the top of the loop. So any region
 * can be run again from the values that are in scope, which is how a reverse kernel gets those of
 * the forward one: it recomputes them, and saves only what a loop carries.
 */
#ifndef TINCT_TRANSFORM_H
#define TINCT_TRANSFORM_H

#include "compiler/autodiff/autodiff.h"
#include "compiler/passes/cells.h"
#include "compiler/passes/rewrite.h"

/* Some of the instructions in a range, with all in that range that they depend on. */
typedef struct slice {
    tinct_ref from, to;
    bool *marks; /* from `from` on */
    TINCT_LIST(tinct_ref) work;
} slice;

/* What is known of one instruction of the prepared code. */
typedef struct fact {
    bool varied, useful; /* it depends on a cell with a shadow; such a cell depends on it */
    bool risky;          /* it may be infinite or NaN where the kernel's result is not */
    bool works;          /* the reverse sweep does something here, or in this region */
    bool structural;     /* it, or whether this region runs, depends on which cells are active */
    bool breaks;         /* it is a loop with a `break` */
    bool kept;           /* it is a check that guards something which is recomputed */
    tinct_ref first_owned, next_owned; /* what must run if it does: 0 ends the list */
    uint32_t shadow_tag;
} fact;

/* Where a loop keeps the variables of each iteration, in the scratch memory. */
typedef struct saving {
    TINCT_LIST(tinct_ref) reads; /* the `get` of each */
    uint32_t stride;             /* bytes for an iteration */
    tinct_ref most, base;        /* new values: the iterations that fit, and the first's offset */
} saving;

typedef struct transform {
    pipeline p;
    tinct_arena *arena;
    derivation *job;

    const tinct_inst *code;
    uint32_t count;
    const tinct_ref *parents;
    tinct_function out;
    tinct_ref *map;     /* for each old value, its latest copy */
    const char *origin; /* of what is emitted next */

    fact *facts;
    slice needed;     /* all that the reverse sweep depends on */
    saving **savings; /* by loop; NULL if it saves nothing */
    tinct_ref scratch;
    uint32_t scratch_tag;
} transform;

/* build.c */

/* Between these, `code` is the present code and `out` its replacement. */
void begin_copy(transform *t);
void finish_copy(transform *t);

tinct_ref emit(transform *t, tinct_inst inst);

#define MAKE(t, name, result, ...)                                                                 \
    emit(t, (tinct_inst){.op = TINCT_OP_##name, .type = (result), REFS(__VA_ARGS__)})

tinct_ref emit_op(transform *t, tinct_op op, tinct_type type); /* with no operands */
tinct_ref emit_whole(transform *t, tinct_type type, int64_t number);
tinct_ref emit_real(transform *t, tinct_type type, double number);
tinct_ref emit_update(transform *t, tinct_op update, tinct_ref variable, tinct_ref operand);

/* Opens a parallel loop of one iteration, which gives serial code scratch memory. */
void open_single(transform *t);

/* Nested serial loops over the box of an old parallel one. `axes` gets their indices. */
void open_in_order(transform *t, const tinct_inst *parallel, tinct_ref *axes);
void close_in_order(transform *t, const tinct_inst *parallel);

/* These set the old instruction's entry in `map`. The second drops the marks. */
tinct_ref copy_marked(transform *t, tinct_ref at);
tinct_ref copy_plain(transform *t, tinct_ref at);

/* A load, store or atomic on the shadow of the old access. `operand` is ignored by a load. */
tinct_ref access_shadow(transform *t, tinct_ref at, tinct_inst access, tinct_ref operand);

/* What the old access's cell holds now. */
tinct_ref load_cell(transform *t, tinct_ref at);

/* A site at the line of the old instruction. */
uint32_t add_site_at(transform *t, site_kind kind, tinct_ref at, const char *text);
TINCT_PRINTF(3, 4) _Noreturn void refuse(transform *t, tinct_ref at, const char *format, ...);

/* The plane of a marked access; else NULL. */
const plane_role *plane_at(const transform *t, tinct_ref at);

/* How many indices an access has, between its own operands and any marks. */
uint32_t index_count(const transform *t, tinct_ref at);

static inline bool has_shadow(const transform *t, tinct_ref at)
{
    return plane_at(t, at) && plane_at(t, at)->has_shadow;
}

/* Whether an access is to a variable that a parallel loop shares. */
static inline bool is_shared(const transform *t, tinct_ref at)
{
    return plane_at(t, at) && t->code[t->code[at].args[0]].op == TINCT_OP_FRAME;
}

static inline bool is_plane(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_PARAM && !inst->type;
}

static inline tinct_ref shadow_offset(const tinct_inst *access)
{
    return access->args[access->arg_count - MARK_OPERANDS + 1];
}

static inline bool is_write(const tinct_inst *inst)
{
    return is_access(inst) && inst->op != TINCT_OP_LOAD;
}

static inline bool is_extreme(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_ATOMIC &&
           (inst->update == TINCT_OP_MIN || inst->update == TINCT_OP_MAX);
}

static inline bool is_surrogate(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_ADD && inst->bits == SURROGATE;
}

static inline tinct_type cell_type(const transform *t, tinct_ref access)
{
    const tinct_inst *inst = &t->code[access];
    return inst->op == TINCT_OP_STORE ? t->code[inst->args[2]].type : inst->type;
}

static inline bool is_active(const transform *t, tinct_ref at)
{
    return t->facts[at].varied && t->facts[at].useful;
}

/* The rule of `min` and `max` reads what the kernel left in the cell. */
static inline bool reads_afterwards(const transform *t, tinct_ref at)
{
    return is_extreme(&t->code[at]) && t->facts[at].works && !is_shared(t, at);
}

/* The first of the variables that belong to the region, or else its opener. */
static inline tinct_ref first_variable(const transform *t, tinct_ref opener)
{
    while (opener && t->code[opener - 1].op == TINCT_OP_VAR)
        opener--;
    return opener;
}

/* prepare.c and jumps.c */

void prepare(transform *t);
void lower_jumps(transform *t);

/* activity.c */

void find_activity(transform *t);

/* rules.c */

/* Whether a derivative passes between a pure op and its operand `k`. */
bool passes_derivative(const transform *t, tinct_ref at, uint32_t k);
bool is_singular(tinct_op op); /* its derivative may be infinite at a finite value */

/* `seed` times the partial derivative by operand `k`, in the type of the op. A seed that is
 * `masked` may be zero because a branch did not use the value. */
tinct_ref apply_rule(transform *t, tinct_ref at, uint32_t k, tinct_ref seed, bool masked);

/* The values that the rule reads: a bit for each operand, and RULE_READS_RESULT. */
enum { RULE_READS_RESULT = 8 };
uint32_t rule_reads(const tinct_inst *inst, uint32_t k);

/* slices.c */

slice begin_slice(const transform *t, tinct_ref from, tinct_ref to);
void add_to_slice(const transform *t, slice *of, tinct_ref at); /* ignored if out of its range */

static inline bool in_slice(const slice *of, tinct_ref at)
{
    return at >= of->from && at < of->to && of->marks[at - of->from];
}

/* Sets `needed` and `kept`, and refuses what cannot be recomputed. */
void find_needs(transform *t);

/* What the reverse sweep of a block depends on. */
slice slice_for_sweep(const transform *t, tinct_ref from, tinct_ref to);

/* Calls `visit` to emit each instruction of the slice, or copies them if that is NULL. */
typedef void visitor(transform *t, tinct_ref at, void *data);
void replay(transform *t, const slice *of, visitor *visit, void *data);

/* saves.c */

void plan_saves(transform *t);

/* Gives a region of the top level the scratch memory for its loops. False if they need none. */
bool reserve_saves(transform *t, tinct_ref region);

/* Runs the loop and saves its variables. Returns the number of iterations, as an i64. */
tinct_ref record_loop(transform *t, tinct_ref loop);
void restore_iteration(transform *t, tinct_ref loop, tinct_ref iteration);

/* overlap.c */

/* Whether the second access may reach the cell of the first after it. */
bool may_overwrite(const transform *t, tinct_ref load, tinct_ref write);
void refuse_hidden_extremes(transform *t);
void assign_shadow_tags(transform *t);

/* structure.c */

void find_structure(transform *t);
void refuse_changing_structure(transform *t); /* where no tape will look */
bool call_writes(const transform *t, tinct_ref call, uint32_t tag);

/* Whether it runs only while some cells are active. */
static inline bool is_conditional(const transform *t, tinct_ref at)
{
    return t->parents[at] != TINCT_NO_REF && t->facts[t->parents[at]].structural;
}

/* The parts of the result. */

void emit_tangents(transform *t);     /* forward.c */
void emit_adjoints(transform *t);     /* reverse.c */
void emit_recording(transform *t);    /* sums.c: the kernel itself, with checksums */
void emit_verification(transform *t); /* sums.c */
void emit_audit(transform *t);        /* audit.c */

#endif
