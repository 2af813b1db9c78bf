/* What the prelude's ti.simt needs from C. */
#include "compiler/eval/builtin.h"
#include "compiler/eval/draft.h"

enum { DEFAULT_BLOCK = 128 };

static tinct_inst *need_parallel(evaluator *ev)
{
    if (!ev->draft || !ev->draft->parallel)
        fail_with(ev, ERROR_SYNTAX,
                  "this works only in a parallel loop, and not in a real function");
    return inst_at(ev, ev->draft->parallel);
}

/* Makes the size of the loop's blocks a fact, and no longer a hint. */
static uint32_t fix_block(evaluator *ev)
{
    tinct_inst *parallel = need_parallel(ev);
    if (parallel->block > TINCT_IR_MAX_BLOCK)
        fail_with(ev, ERROR_LIMIT, "block_dim is past the limit of %d", TINCT_IR_MAX_BLOCK);
    return parallel->block = parallel->block ? parallel->block : DEFAULT_BLOCK;
}

static void cooperate(evaluator *ev)
{
    fix_block(ev);
    if (ev->draft->deriving)
        fail_unsupported(ev, "the derivative of a kernel whose threads cooperate");
}

static value wide_bound(evaluator *ev, tinct_ref bound)
{
    value v = {.kind = VALUE_SCALAR, .type = inst_at(ev, bound)->type, .ref = bound};
    return cast_number(ev, v, TINCT_I64);
}

/* The points of the box are numbered row by row. The variant asks for the place within the block.
 */
static value thread_index(evaluator *ev, const builtin_call *call)
{
    const tinct_inst parallel = *need_parallel(ev);
    value number = emit_integer(ev, TINCT_I64, 0);
    for (uint32_t axis = 0; axis < parallel.arg_count / 2; axis++) {
        value low = wide_bound(ev, parallel.args[2 * axis]);
        value extent =
            number_binary(ev, OPERATOR_SUB, wide_bound(ev, parallel.args[2 * axis + 1]), low);
        tinct_inst index = {
            .op = TINCT_OP_INDEX, .type = inst_at(ev, parallel.args[0])->type, .index = axis};
        value at = number_binary(ev, OPERATOR_SUB, emit_inst(ev, index, NULL, 0), low);
        number =
            number_binary(ev, OPERATOR_ADD, number_binary(ev, OPERATOR_MUL, number, extent), at);
    }
    if (call->variant)
        number = number_binary(ev, OPERATOR_MOD, number, make_integer(fix_block(ev)));
    return cast_number(ev, number, call->variant ? TINCT_I32 : inst_at(ev, parallel.args[0])->type);
}

static value shared_array(evaluator *ev, const builtin_call *call)
{
    cooperate(ev);
    const data_type *type = need_type(ev, call->args[0]);
    int64_t count = need_integer(ev, call->args[1], "the size of a shared array");
    if (type->kind > DATA_TENSOR)
        fail_with(ev, ERROR_TYPE, "a shared array holds numbers, vectors or matrices");
    uint32_t *used = &ev->draft->block_use.shared_bytes;
    if (count < 1 || count > (TINCT_IR_MAX_SHARED_BYTES - *used) / type->size)
        fail_with(ev, ERROR_LIMIT, "a loop's shared arrays take from 1 to %d bytes",
                  TINCT_IR_MAX_SHARED_BYTES);
    tinct_inst shared = {
        .op = TINCT_OP_SHARED, .type = type->scalar, .count = (uint32_t)count * type->leaf_count};
    *used += (uint32_t)tinct_ir_shared_size(&shared);
    return emit_inst(ev, shared, NULL, 0);
}

static value shared_leaf(evaluator *ev, data_leaf at, uint32_t number, const void *first)
{
    (void)number;
    element *own = tinct_clone(ev->arena, first, 1, sizeof *own);
    own->shift = number_binary(ev, OPERATOR_ADD, own->shift, make_integer(at.offset));
    return (value){.kind = VALUE_CELL, .type = at.type, .element = own};
}

/* The prelude has checked the position, but a module can reach this too. */
static value shared_element(evaluator *ev, const builtin_call *call)
{
    value memory = call->args[0];
    need_parallel(ev);
    if (memory.kind != VALUE_SCALAR || memory.ref < ev->draft->parallel ||
        inst_at(ev, memory.ref)->op != TINCT_OP_SHARED)
        fail_with(ev, ERROR_SYNTAX, "a shared array lasts only for the loop that made it");
    const data_type *type = need_type(ev, call->args[1]);
    tinct_inst shared = *inst_at(ev, memory.ref);
    if (type->kind > DATA_TENSOR || type->scalar != shared.type || type->leaf_count > shared.count)
        fail_with(ev, ERROR_TYPE, "this shared array holds another type");
    value last = emit_integer(ev, TINCT_U32, shared.count / type->leaf_count - 1);
    value within =
        number_function(ev, TINCT_OP_MIN, cast_number(ev, call->args[2], TINCT_U32), last);
    element first = {.storage = memory,
                     .shift = number_binary(ev, OPERATOR_MUL, cast_number(ev, within, TINCT_I64),
                                            make_integer(type->size))};
    return build_value(ev, type, shared_leaf, &first);
}

/* `barrier`, `shuffle` or `ballot`. */
static value meet(evaluator *ev, const builtin_call *call)
{
    cooperate(ev);
    if (ev->draft->block_use.skips)
        fail_with(ev, ERROR_SYNTAX,
                  "threads that `continue` the parallel loop would never get here, and the others "
                  "would wait; use an `if`");
    ev->draft->block_use.meets = true;
    tinct_inst inst = {.op = call->variant, .type = TINCT_U32};
    if (inst.op == TINCT_OP_BARRIER) {
        emit_inst(ev, (tinct_inst){.op = inst.op, .order = TINCT_ORDER_ACQ_REL}, NULL, 0);
        return NONE;
    }
    const char *letters = tinct_ops[inst.op].operands;
    value operands[3];
    for (uint32_t k = 0; letters[k]; k++)
        operands[k] =
            convert_value(ev, call->args[k], data_scalar(letters[k] == 'B' ? TINCT_U1 : TINCT_U32));
    return emit_inst(ev, inst, operands, (uint32_t)strlen(letters));
}

static value fence(evaluator *ev, const builtin_call *call)
{
    (void)call;
    need_parallel(ev);
    emit_inst(ev, (tinct_inst){.op = TINCT_OP_FENCE, .order = TINCT_ORDER_SEQ_CST}, NULL, 0);
    return NONE;
}

const builtin simt_builtins[] = {
    {"ti.global_thread_idx", "", thread_index, false},
    {"ti._thread_in_block", "", thread_index, true},
    {"ti._shared", "dtype count", shared_array, 0},
    {"ti._shared_element", "memory dtype position", shared_element, 0},
    {"ti._barrier", "", meet, TINCT_OP_BARRIER},
    {"ti._shuffle", "mask value lane", meet, TINCT_OP_SHUFFLE},
    {"ti._ballot", "mask predicate", meet, TINCT_OP_BALLOT},
    {"ti._fence", "", fence, 0},
    {0},
};
