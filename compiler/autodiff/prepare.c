/* Brings a draft to the normal form of transform.h. */
#include "transform.h"

static bool is_mark(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_FENCE && inst->arg_count;
}

static tinct_ref without_derivative(transform *t, tinct_ref value)
{
    tinct_type type = t->out.body.items[value].type;
    tinct_ref zero = emit_real(t, type, 0);
    return emit(
        t, (tinct_inst){.op = TINCT_OP_ADD, .type = type, REFS(value, zero), .bits = SURROGATE});
}

static bool is_stopped(const transform *t, const tinct_ref *stops, uint32_t count, tinct_ref load)
{
    for (uint32_t k = 0; k < count; k++) {
        tinct_ref region = t->parents[stops[k]], from = 0, to = t->count;
        if (region != TINCT_NO_REF) {
            tinct_ref middle = t->code[region].end;
            from = stops[k] < middle ? region : middle;
            to = t->code[from].end;
        }
        const plane_role *plane = &t->job->planes.items[t->code[t->code[stops[k]].args[0]].index];
        if (plane == plane_at(t, load) && from <= load && load < to)
            return true;
    }
    return false;
}

/* Cuts the derivative at stopped reads, and at stores to cells that have no shadow, before a load
 * can be replaced by what was stored. */
static void apply_stops(transform *t)
{
    TINCT_LIST(tinct_ref) stops = {0};
    begin_copy(t);
    for (tinct_ref at = 0; at < t->count; at++)
        if (is_mark(&t->code[at]))
            TINCT_PUSH(t->arena, stops, at);
    for (tinct_ref at = 0; at < t->count; at++) {
        const tinct_inst *inst = &t->code[at];
        bool real = plane_at(t, at) && tinct_type_is_float(cell_type(t, at));
        bool drops = real && is_write(inst) && !has_shadow(t, at);
        tinct_ref operand = drops ? without_derivative(t, t->map[inst->args[2]]) : 0;
        tinct_ref copy = is_mark(inst) ? 0 : copy_marked(t, at);
        if (drops)
            t->out.body.items[copy].args[2] = operand;
        if (real && inst->op == TINCT_OP_LOAD && is_stopped(t, stops.items, stops.count, at))
            t->map[at] = without_derivative(t, copy);
    }
    finish_copy(t);
}

/* Loops that run in order. */

static tinct_ref serialise_loop(transform *t, tinct_ref loop)
{
    const tinct_inst *box = &t->code[loop];
    tinct_ref axes[TINCT_IR_MAX_AXES];
    open_in_order(t, box, axes);
    for (tinct_ref at = loop + 1; at < box->end; at++) {
        if (t->code[at].op == TINCT_OP_INDEX)
            t->map[at] = axes[t->code[at].index];
        else if (t->code[at].op == TINCT_OP_RETURN)
            emit_op(t, TINCT_OP_CONTINUE, TINCT_VOID);
        else
            copy_marked(t, at);
    }
    close_in_order(t, box);
    return box->end;
}

/* Makes serial each parallel loop that holds a marked instruction. */
static void serialise(transform *t, const bool *marks)
{
    for (tinct_ref at = 0; at < t->count; at++) {
        bool chosen = false;
        for (tinct_ref k = at; t->code[at].op == TINCT_OP_PARALLEL && k < t->code[at].end; k++)
            chosen |= marks[k];
        if (chosen)
            at = serialise_loop(t, at);
        else
            copy_marked(t, at);
    }
    finish_copy(t);
}

/* The derivative by one factor is the product of the others, which only an order gives. */
static void serialise_products(transform *t)
{
    begin_copy(t);
    bool *marks = TINCT_NEW(t->arena, bool, t->count);
    for (tinct_ref at = 0; at < t->count; at++) {
        const tinct_inst *inst = &t->code[at];
        marks[at] = inst->op == TINCT_OP_ATOMIC && inst->update == TINCT_OP_MUL &&
                    tinct_type_is_float(inst->type) && t->code[inst->args[0]].op == TINCT_OP_VAR;
    }
    serialise(t, marks);
}

/* Variables that a parallel loop writes. Each gets a cell of the frame for that one loop, so that
 * nothing overwrites its result, and serial code keeps the variable itself. */

typedef struct shared_cell {
    frame_slot slot, shadow;
    uint32_t plane;
} shared_cell;

static shared_cell *add_cell(transform *t, tinct_type type)
{
    derivation *job = t->job;
    plane_role role = {"a variable that a parallel loop shares", UINT32_MAX,
                       tinct_type_is_float(type), false};
    shared_cell *cell = TINCT_NEW(t->arena, shared_cell, 1);
    cell->slot = add_frame_slot(&t->p, type, 1);
    cell->shadow = role.has_shadow ? add_frame_slot(&t->p, type, 1) : cell->slot;
    cell->plane = job->planes.count;
    TINCT_PUSH(t->arena, job->planes, role);
    return cell;
}

static tinct_ref access_shared(transform *t, const shared_cell *cell, tinct_inst access,
                               tinct_ref operand)
{
    tinct_ref frame = emit_op(t, TINCT_OP_FRAME, TINCT_VOID);
    tinct_ref args[3 + MARK_OPERANDS] = {frame, emit_whole(t, TINCT_I64, cell->slot.offset),
                                         operand};
    access.args = args;
    access.arg_count = operand_count(&access);
    access.tag = cell->slot.tag;
    args[access.arg_count++] = frame;
    args[access.arg_count++] = emit_whole(t, TINCT_I64, cell->shadow.offset);
    args[access.arg_count++] = emit(t, (tinct_inst){.op = TINCT_OP_PARAM, .index = cell->plane});
    return emit(t, access);
}

static tinct_ref variable_of(const transform *t, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    bool uses = inst->op == TINCT_OP_GET || inst->op == TINCT_OP_SET || inst->op == TINCT_OP_ATOMIC;
    return uses && t->code[inst->args[0]].op == TINCT_OP_VAR ? inst->args[0] : TINCT_NO_REF;
}

static void use_variable(transform *t, tinct_ref at, const shared_cell *cell)
{
    tinct_inst inst = t->code[at];
    tinct_ref variable = t->map[inst.args[0]], operand = t->map[inst.args[inst.arg_count - 1]];
    if (cell) {
        if (inst.op != TINCT_OP_ATOMIC)
            inst.op = inst.op == TINCT_OP_GET ? TINCT_OP_LOAD : TINCT_OP_STORE;
        t->map[at] = access_shared(t, cell, inst, operand);
    } else if (inst.op == TINCT_OP_ATOMIC) {
        t->map[at] = MAKE(t, GET, inst.type, variable);
        if (inst.update != TINCT_OP_STORE)
            operand =
                emit(t, (tinct_inst){.op = inst.update, inst.type, REFS(t->map[at], operand)});
        MAKE(t, SET, TINCT_VOID, variable, operand);
    } else {
        copy_marked(t, at);
    }
}

static void copy_with_cells(transform *t, tinct_ref from, tinct_ref to, shared_cell **cells)
{
    for (tinct_ref at = from; at < to; at++) {
        t->origin = t->code[at].origin ? t->code[at].origin : t->origin;
        if (variable_of(t, at) == TINCT_NO_REF)
            copy_marked(t, at);
        else
            use_variable(t, at, cells[variable_of(t, at)]);
    }
}

static void share_in_loop(transform *t, tinct_ref loop, shared_cell **cells)
{
    TINCT_LIST(tinct_ref) written = {0};
    for (tinct_ref at = loop; at < t->code[loop].end; at++) {
        tinct_ref variable = variable_of(t, at);
        if (variable > loop || t->code[at].op == TINCT_OP_GET || cells[variable])
            continue;
        tinct_type type = t->code[variable].type;
        cells[variable] = add_cell(t, type);
        access_shared(t, cells[variable], (tinct_inst){.op = TINCT_OP_STORE},
                      MAKE(t, GET, type, t->map[variable]));
        TINCT_PUSH(t->arena, written, variable);
    }
    copy_with_cells(t, loop, t->code[loop].end + 1, cells);
    for (uint32_t k = 0; k < written.count; k++) {
        tinct_ref variable = written.items[k];
        tinct_inst load = {.op = TINCT_OP_LOAD, .type = t->code[variable].type};
        tinct_ref result = access_shared(t, cells[variable], load, 0);
        MAKE(t, SET, TINCT_VOID, t->map[variable], result);
        cells[variable] = NULL;
    }
}

static void share_variables(transform *t)
{
    begin_copy(t);
    shared_cell **cells = TINCT_NEW(t->arena, shared_cell *, t->count);
    for (tinct_ref at = 0; at < t->count; at++) {
        if (t->code[at].op == TINCT_OP_PARALLEL) {
            share_in_loop(t, at, cells);
            at = t->code[at].end;
        } else {
            copy_with_cells(t, at, at + 1, cells);
        }
    }
    finish_copy(t);
}

/* Atomics. */

/* Those whose derivative depends on what the cell held. A reverse kernel has a rule of its own for
 * `min` and `max`, which needs only what the cell ends up with. */
static bool *find_dependent_updates(transform *t)
{
    bool *used = TINCT_NEW(t->arena, bool, t->count);
    bool *marks = TINCT_NEW(t->arena, bool, t->count);
    for (tinct_ref at = t->count; at-- > 0;) {
        const tinct_inst *inst = &t->code[at];
        for (uint32_t k = 0; k < inst->arg_count; k++)
            used[inst->args[k]] = true;
        if (inst->op == TINCT_OP_ATOMIC && has_shadow(t, at))
            marks[at] = used[at] || inst->update == TINCT_OP_MUL ||
                        (t->job->mode == MODE_FORWARD && inst->update != TINCT_OP_ADD);
    }
    return marks;
}

/* A cell and its tangent cannot change in one step. */
static void serialise_contended_updates(transform *t)
{
    begin_copy(t);
    bool *marks = find_dependent_updates(t);
    const bool *plain = find_plain_atomics(&t->p);
    for (tinct_ref at = 0; at < t->count; at++)
        marks[at] &= !plain[at];
    serialise(t, marks);
}

static void spell_out_update(transform *t, tinct_ref at)
{
    tinct_inst old = t->code[at];
    tinct_ref *args = TINCT_NEW(t->arena, tinct_ref, old.arg_count);
    for (uint32_t k = 0; k < old.arg_count; k++)
        args[k] = t->map[old.args[k]];
    tinct_ref *fewer = tinct_clone(t->arena, args + 1, old.arg_count - 1, sizeof *args);
    fewer[0] = args[0];
    fewer[1] = args[1];
    t->origin = old.origin;
    t->map[at] =
        emit(t, (tinct_inst){TINCT_OP_LOAD, old.type, fewer, old.arg_count - 1, .tag = old.tag});
    if (old.update != TINCT_OP_STORE)
        args[2] = emit(t, (tinct_inst){.op = old.update, old.type, REFS(t->map[at], args[2])});
    emit(t, (tinct_inst){TINCT_OP_STORE, TINCT_VOID, args, old.arg_count, .tag = old.tag});
}

static void spell_out_updates(transform *t)
{
    begin_copy(t);
    const bool *marks = find_dependent_updates(t), *plain = find_plain_atomics(&t->p);
    for (tinct_ref at = 0; at < t->count; at++)
        if (marks[at] && plain[at])
            spell_out_update(t, at);
        else
            copy_marked(t, at);
    finish_copy(t);
}

void prepare(transform *t)
{
    bool forward = t->job->mode == MODE_FORWARD;
    apply_stops(t);
    serialise_products(t);
    share_variables(t);
    if (!forward)
        lower_jumps(t);
    forward_variables(&t->p);
    skip_unchosen_sides(&t->p);
    defer_checks(&t->p);
    remove_dead_code(&t->p);
    if (forward)
        serialise_contended_updates(t);
    spell_out_updates(t);
    reuse_loads(&t->p);
    remove_dead_code(&t->p);
}
