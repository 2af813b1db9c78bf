/*
 * Reverse mode. For each block it recomputes the values that the rules read, and then sweeps back
 * through the block, passing each value's adjoint to its operands.
 */
#include "transform.h"

/* What the sweep has gathered for one old value. */
typedef struct adjoint {
    tinct_ref sum;    /* 0 for nothing yet */
    tinct_ref holder; /* the variable that has it while the sweep is in a region that uses it */
    bool masked;      /* see apply_rule */
} adjoint;

typedef struct sweeper {
    transform *t;
    adjoint *adjoints;
} sweeper;

/* Adding to -0 changes no value, so the passes drop that addition. */
static tinct_ref nothing(transform *t, tinct_ref value)
{
    return emit_real(t, t->code[value].type, -0.0);
}

static void accumulate(sweeper *s, tinct_ref value, tinct_ref term, bool masked)
{
    transform *t = s->t;
    adjoint *own = &s->adjoints[value];
    if (!is_active(t, value))
        return;
    own->masked |= masked;
    if (own->holder)
        emit_update(t, TINCT_OP_ADD, own->holder, term);
    else
        own->sum = own->sum ? MAKE(t, ADD, t->code[value].type, own->sum, term) : term;
}

static tinct_ref gathered(sweeper *s, tinct_ref value)
{
    return s->adjoints[value].sum ? s->adjoints[value].sum : nothing(s->t, value);
}

static void sweep_pure(sweeper *s, tinct_ref at)
{
    transform *t = s->t;
    const tinct_inst *inst = &t->code[at];
    bool masked = s->adjoints[at].masked;
    bool masks =
        inst->op == TINCT_OP_SELECT || inst->op == TINCT_OP_MIN || inst->op == TINCT_OP_MAX;
    tinct_ref seed = gathered(s, at);
    for (uint32_t k = 0; k < inst->arg_count; k++) {
        tinct_ref operand = inst->args[k];
        if (!passes_derivative(t, at, k) || !is_active(t, operand))
            continue;
        tinct_ref term = apply_rule(t, at, k, seed, masked);
        if (inst->op == TINCT_OP_CAST)
            term = MAKE(t, CAST, t->code[operand].type, term);
        accumulate(s, operand, term, masked || masks);
    }
}

static tinct_ref update_shadow(transform *t, tinct_ref at, tinct_op update, tinct_ref operand)
{
    return access_shadow(t, at, (tinct_inst){.op = TINCT_OP_ATOMIC, .update = update}, operand);
}

/* Of several writes to one cell, only one gets its adjoint. */
static tinct_ref take_shadow(transform *t, tinct_ref at)
{
    return update_shadow(t, at, TINCT_OP_STORE, emit_real(t, cell_type(t, at), 0));
}

/* An update that left its own operand in the cell was a store. */
static void sweep_extreme(sweeper *s, tinct_ref at)
{
    transform *t = s->t;
    tinct_ref operand = t->code[at].args[2];
    tinct_ref taken = MAKE(t, VAR, t->code[at].type, nothing(t, at));
    MAKE(t, IF, TINCT_VOID, MAKE(t, EQ, TINCT_U1, load_cell(t, at), t->map[operand]));
    MAKE(t, SET, TINCT_VOID, taken, take_shadow(t, at));
    emit_op(t, TINCT_OP_END, TINCT_VOID);
    accumulate(s, operand, MAKE(t, GET, t->code[at].type, taken), true);
}

static void sweep_write(sweeper *s, tinct_ref at)
{
    transform *t = s->t;
    const tinct_inst *inst = &t->code[at];
    tinct_ref operand = inst->args[2];
    if (inst->op == TINCT_OP_STORE || inst->update == TINCT_OP_STORE)
        accumulate(s, operand, take_shadow(t, at), false);
    else if (inst->update == TINCT_OP_ADD)
        accumulate(s, operand, access_shadow(t, at, (tinct_inst){.op = TINCT_OP_LOAD}, 0), false);
    else if (inst->update == TINCT_OP_MUL)
        update_shadow(t, at, TINCT_OP_MUL, t->map[operand]);
    else
        sweep_extreme(s, at);
}

static void sweep_inst(sweeper *s, tinct_ref at)
{
    transform *t = s->t;
    const tinct_inst *inst = &t->code[at];
    switch (inst->op) {
    case TINCT_OP_VAR:
    case TINCT_OP_GET: accumulate(s, inst->args[0], gathered(s, at), s->adjoints[at].masked); break;
    case TINCT_OP_SET: {
        tinct_ref variable = inst->args[0], holder = s->adjoints[variable].holder;
        tinct_ref sum = MAKE(t, GET, t->code[variable].type, holder);
        MAKE(t, SET, TINCT_VOID, holder, nothing(t, variable));
        accumulate(s, inst->args[1], sum, s->adjoints[variable].masked);
        break;
    }
    case TINCT_OP_LOAD: update_shadow(t, at, TINCT_OP_ADD, gathered(s, at)); break;
    case TINCT_OP_STORE:
    case TINCT_OP_ATOMIC: sweep_write(s, at); break;
    default: sweep_pure(s, at);
    }
}

/* Regions. */

static void reverse_block(sweeper *s, tinct_ref opener, tinct_ref from, tinct_ref to);

static void reverse_body(sweeper *s, tinct_ref opener)
{
    reverse_block(s, opener, opener + 1, s->t->code[opener].end);
}

static void reverse_branch(sweeper *s, tinct_ref at)
{
    transform *t = s->t;
    copy_plain(t, at);
    reverse_body(s, at);
    emit_op(t, TINCT_OP_ELSE, TINCT_VOID);
    reverse_block(s, at, t->code[at].end + 1, tinct_ir_region_end(t->code, at));
}

static void reverse_counted(sweeper *s, tinct_ref at)
{
    transform *t = s->t;
    tinct_type type = t->code[at].type;
    tinct_ref from = t->map[t->code[at].args[0]], to = t->map[t->code[at].args[1]];
    tinct_ref last = MAKE(t, SUB, type, to, emit_whole(t, type, 1));
    t->map[at] = MAKE(t, SUB, type, last, MAKE(t, SUB, type, copy_plain(t, at), from));
    reverse_body(s, at);
}

static void reverse_recorded(sweeper *s, tinct_ref at)
{
    transform *t = s->t;
    const tinct_inst *loop = &t->code[at];
    tinct_ref length = record_loop(t, at), zero = emit_whole(t, TINCT_I64, 0);
    tinct_ref last = MAKE(t, SUB, TINCT_I64, length, emit_whole(t, TINCT_I64, 1));
    tinct_ref iteration = MAKE(t, SUB, TINCT_I64, last, MAKE(t, FOR, TINCT_I64, zero, length));
    if (loop->op == TINCT_OP_FOR)
        t->map[at] =
            MAKE(t, ADD, loop->type, t->map[loop->args[0]], MAKE(t, CAST, loop->type, iteration));
    restore_iteration(t, at, iteration);
    reverse_body(s, at);
}

static void reverse_region(sweeper *s, tinct_ref at)
{
    transform *t = s->t;
    tinct_op op = t->code[at].op;
    bool wrapped =
        t->parents[at] == TINCT_NO_REF && reserve_saves(t, at) && op != TINCT_OP_PARALLEL;
    if (wrapped)
        open_single(t);
    if (op == TINCT_OP_IF) {
        reverse_branch(s, at);
    } else if (op == TINCT_OP_PARALLEL) {
        copy_plain(t, at);
        reverse_body(s, at);
    } else if (op == TINCT_OP_FOR && !t->facts[at].breaks && !t->savings[at]) {
        reverse_counted(s, at);
    } else {
        reverse_recorded(s, at);
    }
    for (int k = 0; k <= wrapped; k++)
        emit_op(t, TINCT_OP_END, TINCT_VOID);
}

/* The adjoints of the values from outside the region pass through it in variables. */
static void sweep_region(sweeper *s, tinct_ref opener, tinct_ref end)
{
    transform *t = s->t;
    TINCT_LIST(tinct_ref) held = {0};
    for (tinct_ref at = opener + 1; at < end; at++)
        for (uint32_t k = 0; t->facts[at].works && k < t->code[at].arg_count; k++) {
            tinct_ref value = t->code[at].args[k];
            if (value >= opener || !is_active(t, value) || s->adjoints[value].holder)
                continue;
            s->adjoints[value].holder = MAKE(t, VAR, t->code[value].type, gathered(s, value));
            TINCT_PUSH(t->arena, held, value);
        }
    reverse_region(s, opener);
    for (uint32_t k = 0; k < held.count; k++) {
        tinct_ref value = held.items[k];
        tinct_ref sum = MAKE(t, GET, t->code[value].type, s->adjoints[value].holder);
        s->adjoints[value] = (adjoint){sum, .masked = true};
    }
}

/* Recomputes the block's own values. A region inside it runs only if they depend on it. */
static void recompute(transform *t, tinct_ref opener, tinct_ref from, tinct_ref to)
{
    slice all = slice_for_sweep(t, from, to), own = begin_slice(t, from, to);
    for (tinct_ref at = from; at < to; at++) {
        const tinct_inst *inst = &t->code[at];
        if (in_slice(&all, at) && t->parents[at] == opener && inst->op != TINCT_OP_VAR &&
            effect_of(inst) != TINCT_EFFECT_OPENS)
            add_to_slice(t, &own, at);
    }
    const saving *restored = opener == TINCT_NO_REF ? NULL : t->savings[opener];
    for (uint32_t k = 0; restored && k < restored->reads.count; k++)
        own.marks[restored->reads.items[k] - from] = false;
    replay(t, &own, NULL, NULL);
}

static void reverse_block(sweeper *s, tinct_ref opener, tinct_ref from, tinct_ref to)
{
    transform *t = s->t;
    recompute(t, opener, from, to);
    for (tinct_ref at = to; at-- > from;) {
        tinct_ref end = at;
        if (t->code[at].op == TINCT_OP_END)
            at = t->parents[at];
        if (t->facts[at].works && at == end)
            sweep_inst(s, at);
        else if (t->facts[at].works)
            sweep_region(s, at, end);
    }
}

void emit_adjoints(transform *t)
{
    sweeper s = {t, TINCT_NEW(t->arena, adjoint, t->count)};
    emit_whole(t, TINCT_U1, false); /* so that the ref 0 can mean "none" */
    reverse_block(&s, TINCT_NO_REF, 0, t->count);
}
