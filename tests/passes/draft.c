/* Building drafts. */
#include "draft.h"

typedef struct job {
    draft draft;
    void (*body)(draft *d);
} job;

static void run_job(void *data)
{
    job *work = data;
    draft *d = &work->draft;
    TINCT_PUSH(&d->arena, d->ir.params, (tinct_param){.type = TINCT_VOID});
    TINCT_PUSH(&d->arena, d->ir.params, (tinct_param){.type = TINCT_I32});
    TINCT_PUSH(&d->arena, d->ir.tasks, (tinct_function){0});
    work->body(d);
}

void with_draft(void (*body)(draft *d), uint32_t seed)
{
    job work = {.draft.seed = seed, .body = body};
    tinct_error error;
    tinct_status status = tinct_protect(&work.draft.arena, run_job, &work, &error);
    tinct_arena_free(&work.draft.arena);
    if (status)
        fail_msg("seed %u: %s", seed, error.message);
}

tinct_ref emit(draft *d, tinct_inst inst)
{
    return tinct_ir_append(&d->arena, d->ir.tasks.items, inst);
}

tinct_ref constant(draft *d, tinct_type type, int64_t value)
{
    uint64_t bits = tinct_type_is_float(type) ? tinct_bits_from_float(type, (double)value)
                                              : tinct_bits_from_integer(type, value);
    return emit(d, (tinct_inst){.op = TINCT_OP_CONST, .type = type, .bits = bits});
}

tinct_ref integer(draft *d, int64_t value)
{
    return constant(d, TINCT_I32, value);
}

tinct_ref parameter(draft *d)
{
    return emit(d, (tinct_inst){.op = TINCT_OP_PARAM, .type = TINCT_I32, .index = 1});
}

tinct_ref offset_of(draft *d, tinct_ref index)
{
    return EMIT(d, MUL, I64, EMIT(d, CAST, I64, index), constant(d, TINCT_I64, sizeof(int32_t)));
}

tinct_ref begin_parallel(draft *d, tinct_ref end)
{
    EMIT(d, PARALLEL, VOID, integer(d, 0), end);
    return emit(d, (tinct_inst){.op = TINCT_OP_INDEX, .type = TINCT_I32});
}

static tinct_ref checked_offset(draft *d, uint32_t array, tinct_ref index, tinct_order order)
{
    tinct_ref inside = EMIT(d, INSIDE, U1, index, integer(d, CELLS));
    emit(d, (tinct_inst){.op = TINCT_OP_CHECK, REFS(inside, index), .order = order});
    return offset_of(d, EMIT(d, ADD, I32, index, integer(d, array * CELLS)));
}

tinct_ref read_cell(draft *d, uint32_t array, tinct_ref index)
{
    tinct_ref offset = checked_offset(d, array, index, TINCT_ORDER_RELAXED);
    return emit(d, (tinct_inst){.op = TINCT_OP_LOAD,
                                .type = TINCT_I32,
                                REFS(MARK(d, BUFFER), offset, index),
                                .tag = array + 1,
                                .site = GUARDED_LOAD});
}

tinct_ref write_cell(draft *d, tinct_op op, uint32_t array, tinct_ref index, tinct_ref value)
{
    tinct_ref offset = checked_offset(d, array, index, TINCT_ORDER_PLAIN);
    tinct_inst inst = {.op = op, REFS(MARK(d, BUFFER), offset, value, index), .tag = array + 1};
    if (op != TINCT_OP_STORE) {
        inst.op = TINCT_OP_ATOMIC;
        inst.type = TINCT_I32;
        inst.update = op;
        inst.order = TINCT_ORDER_RELAXED;
    }
    return emit(d, inst);
}
