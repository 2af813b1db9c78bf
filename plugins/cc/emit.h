/* From IR to C. Everything here raises. */
#ifndef TINCT_CC_EMIT_H
#define TINCT_CC_EMIT_H

#include "tinct/facts.h"

/* The files in support/, as text. */
extern const char cc_launch_text[], cc_scalar_text[], cc_effects_text[], cc_scatter_text[],
    cc_run_text[], cc_format_text[], cc_module_text[];

/* The name of the tk_kernel that a unit of one kernel exports. */
#define CC_KERNEL_SYMBOL "tinct_cc_kernel"

/* The most iterations that run side by side, as a strip. */
enum { MAX_LANES = 64 };

/* unit.c */

/* What generated kernels need before them. */
void emit_support(tinct_text *out);

/* Static functions whose names start with `name`, and a tk_kernel of that name. */
void emit_kernel(tinct_text *out, const tinct_ir *ir, const char *name, bool exported);

void send_text(const tinct_sink *sink, const tinct_text *text);

/* version.c */

/* How one instruction is written. */
typedef struct note {
    uint64_t cost; /* of one pass through the region that it opens */
    bool needed;   /* it has to appear at all */
    bool used;     /* something that is needed reads it */
    bool exact;    /* C's own operator gives the result, with no overflow */
    bool polls;    /* a loop that may run for long */
    int8_t fused;  /* 1 + which operand was a product: its factors and the other are the operands */
    uint32_t total; /* 1 + the accumulator that an atomic joins: its one operand is the value */
    uint32_t copy;  /* 1 + the private copy that an atomic sums into */
} note;

/* A function's body, rewritten for where some facts hold. Instructions keep their numbers. */
typedef struct version {
    const facts *known;
    tinct_inst *body;
    note *notes;
    tinct_ref *names; /* what stands for each value: itself, or an earlier one */
    uint32_t count;
    tinct_ref parallel;
} version;

/* `plan` may be NULL. */
version make_version(tinct_arena *arena, const tinct_ir *ir, const facts *known,
                     const updates *plan);

/* A version that needs nothing but what `need_value` asks for, and in which anything may wrap. */
version make_bare_version(tinct_arena *arena, const facts *known);
void need_value(version *self, tinct_ref value);

/* Marks the operands of what is needed, once all that is wanted has been asked for. */
void spread_needs(version *self);

/* Whether a worker gathers these by itself. */
bool keeps_total(const tinct_inst *first);
bool keeps_copy(const private_copy *copy);

/* stages.c */

/* A strip's straight runs of code are cut into stages. Each stage does what the lanes share, once,
 * and then has one loop over the lanes. */
typedef enum stage_kind {
    STAGE_CONTROL, /* a branch or jump that all lanes take, and no loop */
    STAGE_SERIAL,  /* its loop is not expected to vectorise */
    STAGE_VECTOR,
    STAGE_LOCKSTEP /* a loop of the program, which each lane leaves in its own time */
} stage_kind;

typedef struct stage {
    stage_kind kind;
    tinct_ref begin, end; /* its instructions are among these */
} stage;

typedef struct place {
    uint32_t stage;
    bool by_lane; /* if not, it is computed once, for the first lane */
    bool kept;    /* by lane, and in an array for other stages */
} place;

typedef struct staging {
    place *of; /* by instruction */
    TINCT_LIST(stage) stages;
    uint32_t lanes;
    bool is_narrow; /* its lanes fit in scalar registers, if a strip always has them all */
} staging;

staging plan_stages(tinct_arena *arena, const version *code);

/* lanes.c */

/* Sets `by_lane`. With `whole`, or if it must, each lane runs all of its iteration at once: then
 * the `parallel` is by lane too. */
void find_lanes(const version *code, place *of, bool whole);

/* The state while one task or function is written. */
typedef struct emitter {
    tinct_arena *arena;
    tinct_text *out;
    const tinct_ir *ir;
    const char *name;     /* of the kernel */
    const size_t *frames; /* the stack that each of the kernel's functions may need */
    version code;
    const place *places; /* NULL, except within a loop over lanes */
    int depth;
    bool finishes;  /* the label `finish` is used */
    bool skips;     /* so is the label that ends this iteration or strip */
    uint32_t label; /* its number */
} emitter;

/* values.c */

const char *c_type(tinct_type type);
/* For a variable or an array. Compilers vectorise better with masks as wide as most values. */
const char *c_holder(tinct_type type);
const char *c_literal(tinct_arena *arena, tinct_type type, uint64_t bits);

/* How to refer to a value: by its name, or a constant by itself. */
const char *c_value(const emitter *e, tinct_ref ref);

/* An op whose operands, given as C, all have this type. */
const char *c_operation(tinct_arena *arena, tinct_op op, tinct_type type, const char *a,
                        const char *b);

/* What a pure instruction with a scalar result gives. */
const char *c_expression(const emitter *e, tinct_ref ref);

/* memory.c */

void emit_access(emitter *e, tinct_ref ref);

/* The members of a tk_plan that tell what a task's atomics would cost. */
const char *describe_locks(const emitter *e, const updates *plan);

/* Each accumulator has a total for each of `lanes`. */
void declare_reductions(emitter *e, const updates *plan, uint32_t lanes);
void apply_reductions(emitter *e, const updates *plan, uint32_t lanes);

/* body.c */

TINCT_PRINTF(2, 3) void emit_line(emitter *e, const char *format, ...);
TINCT_PRINTF(2, 3) void open_block(emitter *e, const char *format, ...);
void close_block(emitter *e);
void emit_inst(emitter *e, tinct_ref ref);
void emit_insts(emitter *e, tinct_ref begin, tinct_ref end); /* those that are needed */
void emit_skip_label(emitter *e);
void emit_body(emitter *e, const tinct_function *function, bool is_task);

/* rows.c */

void emit_parallel_task(emitter *e, const tinct_function *task);

/* strips.c. The index is that of the first lane, and `lanes` says how many there are. */

void emit_strip(emitter *e, const staging *plan);

#endif
