/* An interpreter that also takes drafts. Everything that it stores is an i32 or a u1. */
#include "draft.h"

typedef struct value {
    uint64_t bits;
    bool tainted; /* by a read that was out of range */
    struct value *cells;
    uint32_t count;
} value;

typedef struct model {
    tinct_arena *arena;
    const tinct_inst *code;
    value *values;
    value buffer, frame;
    int32_t argument, index;
    bool guard_failed, faulted, may_fault;
} model;

static value make_memory(tinct_arena *arena, uint32_t count)
{
    return (value){.cells = TINCT_NEW(arena, value, count), .count = count};
}

static value compute(const model *m, const tinct_inst *inst)
{
    switch (inst->op) {
    case TINCT_OP_CONST: return (value){.bits = inst->bits};
    case TINCT_OP_PARAM: return (value){.bits = (uint32_t)m->argument};
    case TINCT_OP_INDEX: return (value){.bits = (uint32_t)m->index};
    case TINCT_OP_BUFFER: return m->buffer;
    case TINCT_OP_FRAME: return m->frame;
    default: break;
    }
    uint64_t args[3] = {0};
    bool tainted = false;
    for (uint32_t i = 0; i < inst->arg_count; i++) {
        args[i] = m->values[inst->args[i]].bits;
        if (inst->op != TINCT_OP_SELECT || i != (args[0] ? 2 : 1))
            tainted |= m->values[inst->args[i]].tainted;
    }
    tinct_type operand = m->code[inst->args[inst->arg_count - 1]].type;
    return (value){.bits = tinct_ir_evaluate(inst->op, inst->type, operand, args),
                   .tainted = tainted};
}

static value access(model *m, const tinct_inst *inst)
{
    if (inst->op == TINCT_OP_LOAD && inst->site == GUARDED_LOAD && m->guard_failed)
        return (value){.tainted = true};
    value *cell = &m->values[inst->args[0]];
    if (m->code[inst->args[0]].op != TINCT_OP_VAR) {
        uint64_t offset = m->values[inst->args[1]].bits;
        if (m->code[inst->args[0]].op == TINCT_OP_FRAME)
            offset *= sizeof(int32_t); /* a cell for each byte */
        assert_in_range(offset / sizeof(int32_t), 0, cell->count - 1);
        cell = &cell->cells[offset / sizeof(int32_t)];
    }
    value old = *cell;
    if (inst->op == TINCT_OP_LOAD)
        return old;
    value given = m->values[inst->args[2]];
    if (inst->op == TINCT_OP_ATOMIC)
        given.bits = tinct_ir_evaluate(inst->update, TINCT_I32, TINCT_I32,
                                       (uint64_t[]){old.bits, given.bits});
    m->faulted |= given.tainted && m->code[inst->args[0]].op == TINCT_OP_BUFFER;
    *cell = given;
    return old;
}

static void run_check(model *m, const tinct_inst *check)
{
    bool failed = !m->values[check->args[0]].bits;
    if (check->order == TINCT_ORDER_RELAXED) {
        m->guard_failed = failed;
        m->may_fault |= failed;
    } else {
        m->faulted |= failed;
    }
}

/* These give the jump that ended the code, or TINCT_OP_END. */
static tinct_op run(model *m, tinct_ref from, tinct_ref to);

static tinct_op run_region(model *m, tinct_ref at)
{
    const tinct_inst *inst = &m->code[at];
    if (inst->op == TINCT_OP_IF)
        return m->values[inst->args[0]].bits
                   ? run(m, at + 1, inst->end)
                   : run(m, inst->end + 1, tinct_ir_region_end(m->code, at));
    int32_t start = inst->arg_count ? (int32_t)m->values[inst->args[0]].bits : 0;
    int32_t end = inst->arg_count ? (int32_t)m->values[inst->args[1]].bits : INT32_MAX;
    for (int32_t k = start; k < end && !m->faulted; k++) {
        m->values[at].bits = (uint32_t)k;
        m->index = inst->op == TINCT_OP_PARALLEL ? k : m->index;
        tinct_op jump = run(m, at + 1, inst->end);
        if (jump == TINCT_OP_RETURN && inst->op != TINCT_OP_PARALLEL)
            return jump;
        if (jump == TINCT_OP_BREAK)
            break;
    }
    return TINCT_OP_END;
}

static tinct_op run(model *m, tinct_ref from, tinct_ref to)
{
    for (tinct_ref at = from; at < to && !m->faulted; at++) {
        const tinct_inst *inst = &m->code[at];
        if (effect_of(inst) == TINCT_EFFECT_JUMPS)
            return inst->op;
        if (effect_of(inst) == TINCT_EFFECT_OPENS) {
            tinct_op jump = run_region(m, at);
            if (jump != TINCT_OP_END)
                return jump;
            at = tinct_ir_region_end(m->code, at);
            continue;
        }
        switch (inst->op) {
        case TINCT_OP_VAR:
        case TINCT_OP_GET: m->values[at] = m->values[inst->args[0]]; break;
        case TINCT_OP_SET: m->values[inst->args[0]] = m->values[inst->args[1]]; break;
        case TINCT_OP_LOCAL: m->values[at] = make_memory(m->arena, inst->count); break;
        case TINCT_OP_CHECK: run_check(m, inst); break;
        default: m->values[at] = is_access(inst) ? access(m, inst) : compute(m, inst);
        }
    }
    return TINCT_OP_END;
}

outcome run_model(draft *d, int32_t argument)
{
    model m = {.arena = &d->arena,
               .buffer = make_memory(&d->arena, ARRAYS * CELLS),
               .frame = make_memory(&d->arena, d->ir.frame_size),
               .argument = argument};
    for (int k = 0; k < ARRAYS * CELLS; k++)
        m.buffer.cells[k].bits = (uint32_t)(k % 11 - 2);
    for (uint32_t i = 0; i < d->ir.tasks.count; i++) {
        tinct_function *task = &d->ir.tasks.items[i];
        tinct_ir_link(&d->arena, task);
        m.code = task->body.items;
        m.values = TINCT_NEW(&d->arena, value, task->body.count);
        run(&m, 0, task->body.count);
    }
    outcome result = {.faulted = m.faulted, .may_fault = m.may_fault};
    for (int k = 0; k < ARRAYS * CELLS; k++)
        result.cells[k / CELLS][k % CELLS] = (int32_t)m.buffer.cells[k].bits;
    return result;
}
