/* The op table, and building and navigating functions. */
#include <string.h>

#include "internal.h"

const tinct_op_info tinct_ops[TINCT_OP_COUNT] = {
#define TINCT_OP(name, text, result, operands, types, attributes, effect)                          \
    {text,                                                                                         \
     result,                                                                                       \
     operands,                                                                                     \
     TINCT_TYPES_##types,                                                                          \
     TINCT_ATTRIBUTES_##attributes,                                                                \
     TINCT_EFFECT_##effect},
#include "tinct/ir_ops.def"
#undef TINCT_OP
};

const char *const tinct_order_names[] = {"plain",   "relaxed", "acquire",
                                         "release", "acq_rel", "seq_cst"};
const char *const tinct_math_names[] = {"strict", "fused", "fast"};

const char *const tinct_foreign_names[] = {"c", "llvm", "asm"};

char tinct_op_operand(tinct_op op, uint32_t k)
{
    const char *letters = tinct_ops[op].operands;
    size_t fixed = strcspn(letters, "*");
    return letters[k < fixed ? k : fixed];
}

tinct_ref tinct_ir_append(tinct_arena *arena, tinct_function *function, tinct_inst inst)
{
    if (function->body.count == TINCT_IR_MAX_INSTS)
        tinct_raise(arena, TINCT_ERROR_LIMIT, "the kernel has more than %d instructions",
                    TINCT_IR_MAX_INSTS);
    inst.args = tinct_clone(arena, inst.args, inst.arg_count, sizeof *inst.args);
    TINCT_PUSH(arena, function->body, inst);
    return function->body.count - 1;
}

void tinct_ir_link(tinct_arena *arena, tinct_function *function)
{
    tinct_inst *open[TINCT_IR_MAX_NESTING];
    uint32_t depth = 0;
    for (tinct_ref at = 0; at < function->body.count; at++) {
        tinct_inst *inst = &function->body.items[at];
        tinct_effect effect = tinct_ops[inst->op].effect;
        if (effect == TINCT_EFFECT_CLOSES) {
            if (depth == 0 || (inst->op == TINCT_OP_ELSE && open[depth - 1]->op != TINCT_OP_IF))
                tinct_raise(arena, TINCT_ERROR_COMPILE, "`%s` has nothing to close",
                            tinct_ops[inst->op].name);
            open[--depth]->end = at;
        }
        if (effect == TINCT_EFFECT_OPENS || inst->op == TINCT_OP_ELSE) {
            if (depth == TINCT_IR_MAX_NESTING)
                tinct_raise(arena, TINCT_ERROR_LIMIT, "branches and loops nest more than %d deep",
                            TINCT_IR_MAX_NESTING);
            open[depth++] = inst;
        }
    }
    if (depth)
        tinct_raise(arena, TINCT_ERROR_COMPILE, "`%s` has no `end`",
                    tinct_ops[open[depth - 1]->op].name);
}

tinct_ref tinct_ir_parallel(const tinct_function *task)
{
    for (tinct_ref at = 0; at < task->body.count; at++)
        if (task->body.items[at].op == TINCT_OP_PARALLEL)
            return at;
    return TINCT_NO_REF;
}

bool tinct_ir_cooperates(const tinct_function *task)
{
    for (tinct_ref at = 0; at < task->body.count; at++)
        if (task->body.items[at].op >= TINCT_OP_SHARED &&
            task->body.items[at].op <= TINCT_OP_BALLOT)
            return true;
    return false;
}
