/* Copies a region out of its task, as a task that the analysis can study by itself. */
#include "turns.h"

typedef struct outliner {
    tinct_arena *arena;
    const facts *around;
    const tinct_inst *body;
    tinct_ref opener, end;
    outline *out;
    tinct_ref names[MAX_INPUTS]; /* of the inputs, in the outline */
} outliner;

static tinct_ref emit(outliner *o, tinct_inst inst)
{
    return tinct_ir_append(o->arena, &o->out->task, inst);
}

static tinct_ref emit_constant(outliner *o, tinct_type type, wide value)
{
    return emit(o, (tinct_inst){.op = TINCT_OP_CONST,
                                .type = type,
                                .bits = tinct_bits_from_integer(type, (int64_t)value)});
}

/* A `min` or `max` that changes nothing, but tells the analysis what is known of the value. */
static tinct_ref bound(outliner *o, tinct_op op, tinct_ref value, wide limit)
{
    tinct_type type = o->out->task.body.items[value].type;
    if ((type != TINCT_I32 && type != TINCT_I64) || limit <= INT32_MIN || limit >= INT32_MAX)
        return value;
    tinct_ref args[] = {value, emit_constant(o, type, limit)};
    return emit(o, (tinct_inst){.op = op, .type = type, .args = args, .arg_count = 2});
}

static tinct_ref emit_input(outliner *o, tinct_ref value)
{
    o->out->inputs[o->out->input_count] = value;
    tinct_inst arg = {.op = TINCT_OP_ARG, .type = o->body[value].type};
    arg.index = o->out->input_count;
    return bound(o, TINCT_OP_MAX, emit(o, arg), o->around->of[value].range.low);
}

static tinct_ref name_of_input(const outliner *o, tinct_ref value)
{
    for (uint32_t k = 0; k < o->out->input_count; k++)
        if (o->out->inputs[k] == value)
            return o->names[k];
    return TINCT_NO_REF;
}

static bool import(outliner *o, tinct_ref value)
{
    const tinct_inst *inst = &o->body[value];
    const fact *f = &o->around->of[value];
    if (name_of_input(o, value) != TINCT_NO_REF)
        return true;
    if (o->out->input_count == MAX_INPUTS || inst->op == TINCT_OP_LOCAL ||
        inst->op == TINCT_OP_SCRATCH)
        return false;
    o->out->inputs[o->out->input_count] = value;
    bool is_copied =
        inst->op == TINCT_OP_CONST || inst->op == TINCT_OP_BUFFER || inst->op == TINCT_OP_FRAME;
    o->names[o->out->input_count] =
        is_copied        ? emit(o, *inst)
        : is_constant(f) ? emit_constant(o, inst->type, f->range.low)
                         : bound(o, TINCT_OP_MIN, emit_input(o, value), f->range.high);
    o->out->input_count++;
    return true;
}

/* An index would be taken for the outline's own. Maths that the task has done before its loop must
 * not be done again by another library. */
static bool is_input(const outliner *o, tinct_ref at)
{
    tinct_op op = o->body[at].op;
    return op == TINCT_OP_INDEX ||
           (is_library_maths(op) && o->around->loop && o->around->of[at].level == LEVEL_TASK);
}

static bool import_for(outliner *o, tinct_ref at)
{
    const tinct_inst *inst = &o->body[at];
    for (uint32_t k = 0; k < inst->arg_count; k++)
        if (inst->args[k] < o->opener && !import(o, inst->args[k]))
            return false;
    return !is_input(o, at) || import(o, at);
}

/* `depth` counts the loops between the instruction and the region's opener. */
static bool can_leave_task(const outliner *o, const tinct_inst *inst, uint32_t depth)
{
    bool is_loop = o->body[o->opener].op == TINCT_OP_FOR;
    switch (inst->op) {
    case TINCT_OP_SET: return inst->args[0] > o->opener || is_loop;
    case TINCT_OP_BREAK: return depth > 0;
    case TINCT_OP_CONTINUE: return depth > 0 || (is_loop && !o->out->totals.count);
    case TINCT_OP_ATOMIC: return inst->order == TINCT_ORDER_RELAXED;
    case TINCT_OP_LOAD:
    case TINCT_OP_STORE: return !inst->order;
    case TINCT_OP_CHECK: return true;
    case TINCT_OP_LOOP: return !is_loop; /* it might not end in a round that comes after a fault */
    case TINCT_OP_RETURN: return o->body[o->opener].op == TINCT_OP_END;
    default: return tinct_ops[inst->op].effect != TINCT_EFFECT_WRITES;
    }
}

/* For each instruction of the region, how many loops within that enclose it. */
static uint32_t *find_depths(const outliner *o)
{
    tinct_ref end = o->end;
    uint32_t *depths = TINCT_NEW(o->arena, uint32_t, end - o->opener);
    for (tinct_ref at = o->opener + 1; at < end; at++) {
        bool is_loop = o->body[at].op == TINCT_OP_FOR || o->body[at].op == TINCT_OP_LOOP;
        for (tinct_ref k = at + 1; is_loop && k < o->body[at].end; k++)
            depths[k - o->opener]++;
    }
    return depths;
}

/* Reading an input becomes a cast that changes nothing. */
static void copy_inst(outliner *o, tinct_ref at, uint32_t depth)
{
    if (is_input(o, at)) {
        emit(o, (tinct_inst){.op = TINCT_OP_CAST,
                             .type = o->body[at].type,
                             .args = (tinct_ref[]){name_of_input(o, at)},
                             .arg_count = 1});
        return;
    }
    tinct_ref copy = emit(o, o->body[at]);
    tinct_inst *inst = &o->out->task.body.items[copy];
    for (uint32_t k = 0; k < inst->arg_count; k++)
        inst->args[k] = inst->args[k] < o->opener ? name_of_input(o, inst->args[k])
                                                  : inst->args[k] - o->out->shift;
    if (inst->op == TINCT_OP_GET && o->out->task.body.items[inst->args[0]].op != TINCT_OP_VAR)
        inst->op = TINCT_OP_CAST;
    else if (inst->op == TINCT_OP_CONTINUE && !depth)
        inst->op = TINCT_OP_RETURN;
}

/* In each round a total is a variable of its own, which starts from nothing. */
static void open_totals(outliner *o)
{
    for (uint32_t k = 0; k < o->out->totals.count; k++) {
        total each = o->out->totals.items[k];
        tinct_type type = o->body[each.variable].type;
        tinct_ref nothing = emit(o, (tinct_inst){.op = TINCT_OP_CONST,
                                                 .type = type,
                                                 .bits = update_identity(each.update, type)});
        o->names[k] = emit(
            o, (tinct_inst){.op = TINCT_OP_VAR, .type = type, .args = &nothing, .arg_count = 1});
    }
}

/* The start is not taken as a constant, since a vector may begin at any round. */
static bool open_parallel(outliner *o)
{
    const tinct_inst *loop = &o->body[o->opener];
    if (!import(o, loop->args[1]) || o->out->input_count == MAX_INPUTS)
        return false;
    tinct_ref end = name_of_input(o, loop->args[1]);
    tinct_ref bounds[] = {emit_input(o, loop->args[0]), end};
    o->out->input_count++;
    emit(o, (tinct_inst){.op = TINCT_OP_PARALLEL, .args = bounds, .arg_count = 2});
    open_totals(o);
    emit(o, (tinct_inst){.op = TINCT_OP_INDEX, .type = loop->type});
    return true;
}

static void close_totals(outliner *o)
{
    tinct_ref args[MAX_TOTALS][3];
    for (uint32_t k = 0; k < o->out->totals.count; k++) {
        tinct_type type = o->body[o->out->totals.items[k].variable].type;
        args[k][0] = emit(o, (tinct_inst){.op = TINCT_OP_FRAME});
        args[k][1] = emit_constant(o, TINCT_I64, 0);
        args[k][2] = emit(
            o,
            (tinct_inst){.op = TINCT_OP_GET, .type = type, .args = &o->names[k], .arg_count = 1});
    }
    o->out->first_total = o->out->task.body.count;
    for (uint32_t k = 0; k < o->out->totals.count; k++) {
        total each = o->out->totals.items[k];
        emit(o, (tinct_inst){.op = TINCT_OP_ATOMIC,
                             .type = o->body[each.variable].type,
                             .args = args[k],
                             .arg_count = 3,
                             .tag = UINT32_MAX - k,
                             .update = each.update,
                             .order = TINCT_ORDER_RELAXED});
    }
}

bool outline_region(tinct_arena *arena, const facts *around, tinct_ref opener, outline *out)
{
    outliner o = {arena, around, around->function->body.items, opener, end_of(around, opener),
                  out,   {0}};
    bool is_loop = o.body[opener].op == TINCT_OP_FOR;
    const uint32_t *depths = find_depths(&o);
    for (; out->input_count < out->totals.count; out->input_count++)
        out->inputs[out->input_count] = out->totals.items[out->input_count].variable;
    for (tinct_ref at = opener + 1; at < o.end; at++)
        if (!can_leave_task(&o, &o.body[at], depths[at - opener]) || !import_for(&o, at))
            return false;
    if (is_loop && !open_parallel(&o))
        return false;
    out->shift = opener + 1 - out->task.body.count;
    for (tinct_ref at = opener + 1; at < o.end; at++)
        copy_inst(&o, at, depths[at - opener]);
    close_totals(&o);
    if (is_loop)
        emit(&o, (tinct_inst){.op = TINCT_OP_END});
    tinct_ir_link(arena, &out->task);
    return true;
}
