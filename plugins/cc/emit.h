/* From IR to C. Everything here raises. */
#ifndef TINCT_CC_EMIT_H
#define TINCT_CC_EMIT_H

#include "tinct/ir.h"

/* The files in support/, as text. */
extern const char cc_launch_text[], cc_scalar_text[], cc_effects_text[], cc_scatter_text[],
    cc_run_text[], cc_format_text[], cc_module_text[];

/* The name of the tk_kernel that a unit of one kernel exports. */
#define CC_KERNEL_SYMBOL "tinct_cc_kernel"

/* unit.c */

/* What generated kernels need before them. */
void emit_support(tinct_text *out);

/* Static functions whose names start with `name`, and a tk_kernel of that name. */
void emit_kernel(tinct_text *out, const tinct_ir *ir, const char *name, bool exported);

void send_text(const tinct_sink *sink, const tinct_text *text);

/* facts.c */

/* What is known about one instruction. */
typedef struct fact {
    int64_t least, most; /* of an integer other than a u64 */
    uint64_t cost;       /* of one pass through the region that it opens */
    bool exact;          /* C's own operator gives the result, with no overflow */
    bool used;           /* something that is emitted reads it */
    bool uniform;        /* the same in all of a worker's iterations */
    bool polls;          /* a loop that may run for long */
    bool reduces;        /* an atomic that a worker sums up by itself, and applies once */
    tinct_ref copy;      /* the first atomic that sums into the same private copy, or 0 */
    uint32_t sites;      /* of that first one, how many do */
    int8_t fused;        /* 1 + which operand is a product that it absorbs; else 0 */
} fact;

fact *find_facts(tinct_arena *arena, const tinct_ir *ir, const tinct_function *function);

/* Whether an instruction has to appear at all. */
bool is_needed(const tinct_inst *inst, const fact *known);

/* The state while one task or function is written. */
typedef struct emitter {
    tinct_arena *arena;
    tinct_text *out;
    const tinct_ir *ir;
    const char *name; /* of the kernel */
    const tinct_function *function;
    const fact *facts;
    const size_t *frames; /* the stack that each of the kernel's functions may need */
    tinct_ref parallel;
    bool is_task;
    int depth;
    bool finishes, skips; /* the labels `finish` and `next` are used */
} emitter;

/* values.c */

const char *c_type(tinct_type type);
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
void declare_reductions(emitter *e);
void apply_reductions(emitter *e);

/* body.c */

TINCT_PRINTF(2, 3) void emit_line(emitter *e, const char *format, ...);
void emit_body(emitter *e);

#endif
