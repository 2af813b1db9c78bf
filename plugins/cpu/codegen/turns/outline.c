/* Copies a `for` out of its task, as a parallel loop that the analysis can study by itself. */
#include "turns.h"

typedef struct outliner {
    tinct_arena *arena;
    const facts *around;
    const tinct_inst *body;
    tinct_ref loop;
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

/* The first input is the loop's start, which is not to be taken as a constant: a vector may begin
 * at any round. */
static tinct_ref name_of_input(const outliner *o, tinct_ref value)
{
    for (uint32_t k = 1; k < o->out->input_count; k++)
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

static bool import_for(outliner *o, tinct_ref at)
{
    const tinct_inst *inst = &o->body[at];
    for (uint32_t k = 0; k < inst->arg_count; k++)
        if (inst->args[k] < o->loop && !import(o, inst->args[k]))
            return false;
    return inst->op != TINCT_OP_INDEX || import(o, at);
}

/* `depth` counts the loops between the instruction and the outlined one. */
static bool allows_any_order(const outliner *o, const tinct_inst *inst, uint32_t depth)
{
    switch (inst->op) {
    case TINCT_OP_SET: return inst->args[0] > o->loop;
    case TINCT_OP_BREAK: return depth > 0;
    case TINCT_OP_ATOMIC: return inst->order == TINCT_ORDER_RELAXED;
    case TINCT_OP_LOAD:
    case TINCT_OP_STORE: return !inst->order;
    case TINCT_OP_CHECK: return true;
    case TINCT_OP_LOOP: /* which might not end in a round that a fault should have spared */
    case TINCT_OP_RETURN: return false;
    default: return tinct_ops[inst->op].effect != TINCT_EFFECT_WRITES;
    }
}

/* For each instruction of the body, how many loops within the outlined one enclose it. */
static uint32_t *find_depths(const outliner *o)
{
    tinct_ref end = o->body[o->loop].end;
    uint32_t *depths = TINCT_NEW(o->arena, uint32_t, end - o->loop);
    for (tinct_ref at = o->loop + 1; at < end; at++)
        for (tinct_ref k = at + 1; o->body[at].op == TINCT_OP_FOR && k < o->body[at].end; k++)
            depths[k - o->loop]++;
    return depths;
}

/* Reading a variable or an index of the task around becomes a cast that changes nothing. */
static void copy_inst(outliner *o, tinct_ref at, uint32_t depth)
{
    if (o->body[at].op == TINCT_OP_INDEX) {
        emit(o, (tinct_inst){.op = TINCT_OP_CAST,
                             .type = o->body[at].type,
                             .args = (tinct_ref[]){name_of_input(o, at)},
                             .arg_count = 1});
        return;
    }
    tinct_ref copy = emit(o, o->body[at]);
    tinct_inst *inst = &o->out->task.body.items[copy];
    bool reads_input = inst->op == TINCT_OP_GET && inst->args[0] < o->loop;
    for (uint32_t k = 0; k < inst->arg_count; k++)
        inst->args[k] = inst->args[k] < o->loop ? name_of_input(o, inst->args[k])
                                                : inst->args[k] - o->out->shift;
    if (reads_input)
        inst->op = TINCT_OP_CAST;
    else if (inst->op == TINCT_OP_CONTINUE && !depth)
        inst->op = TINCT_OP_RETURN;
}

bool outline_loop(tinct_arena *arena, const facts *around, tinct_ref loop, outline *out)
{
    outliner o = {arena, around, around->function->body.items, loop, out, {0}};
    const tinct_inst *opener = &o.body[loop];
    const uint32_t *depths = find_depths(&o);
    *out = (outline){0};
    tinct_ref start = emit_input(&o, opener->args[0]);
    out->input_count++;
    for (tinct_ref at = loop; at < opener->end; at++) {
        if (!allows_any_order(&o, &o.body[at], depths[at - loop]) || !import_for(&o, at))
            return false;
    }
    tinct_ref bounds[] = {start, name_of_input(&o, opener->args[1])};
    emit(&o, (tinct_inst){.op = TINCT_OP_PARALLEL, .args = bounds, .arg_count = 2});
    out->shift = loop - emit(&o, (tinct_inst){.op = TINCT_OP_INDEX, .type = opener->type});
    for (tinct_ref at = loop + 1; at <= opener->end; at++)
        copy_inst(&o, at, at < opener->end ? depths[at - loop] : 0);
    tinct_ir_link(arena, &out->task);
    return true;
}
