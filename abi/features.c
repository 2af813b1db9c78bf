/* The optional parts of the IR, and which of them a kernel uses. */
#include <string.h>

#include "internal.h"

enum { F16, F64, ATOMIC64, FOREIGN_C, FOREIGN_LLVM, FOREIGN_ASM, BLOCKS, FEATURE_COUNT };

static const char *const names[FEATURE_COUNT] = {
    "f16", "f64", "atomic64", "foreign_c", "foreign_llvm", "foreign_asm", "blocks"};

bool tinct_feature_known(const char *name)
{
    for (int k = 0; k < FEATURE_COUNT; k++)
        if (strcmp(name, names[k]) == 0)
            return true;
    return false;
}

static uint32_t of_type(tinct_type type)
{
    return type == TINCT_F16 ? 1U << F16 : type == TINCT_F64 ? 1U << F64 : 0;
}

static uint32_t of_params(const tinct_params *params)
{
    uint32_t set = 0;
    for (uint32_t k = 0; k < params->count; k++)
        set |= of_type(params->items[k].type);
    return set;
}

static bool is_atomic64(const tinct_function *function, const tinct_inst *inst)
{
    if (inst->order == TINCT_ORDER_PLAIN)
        return false;
    tinct_type type = inst->type;
    if (inst->op == TINCT_OP_STORE && inst->arg_count > 2 && inst->args[2] < function->body.count)
        type = function->body.items[inst->args[2]].type;
    return type == TINCT_I64 || type == TINCT_U64 || type == TINCT_F64;
}

static uint32_t of_functions(const tinct_function *functions, uint32_t count)
{
    uint32_t set = 0;
    for (uint32_t k = 0; k < count; k++) {
        const tinct_function *function = &functions[k];
        set |= of_params(&function->params) | of_type(function->result);
        set |= tinct_ir_cooperates(function) ? 1U << BLOCKS : 0;
        set |= function->foreign ? 1U << (FOREIGN_C + function->foreign - TINCT_FOREIGN_C) : 0;
        for (tinct_ref at = 0; at < function->body.count; at++) {
            const tinct_inst *inst = &function->body.items[at];
            set |= of_type(inst->type) | (is_atomic64(function, inst) ? 1U << ATOMIC64 : 0);
        }
    }
    return set;
}

static uint32_t of_kernel(const tinct_ir *ir)
{
    return of_params(&ir->params) | of_functions(ir->functions.items, ir->functions.count) |
           of_functions(ir->tasks.items, ir->tasks.count);
}

const char *tinct_ir_features(tinct_arena *arena, const tinct_ir *ir)
{
    uint32_t set = of_kernel(ir);
    tinct_text text = {.arena = arena};
    for (int k = 0; k < FEATURE_COUNT; k++)
        if (set >> k & 1)
            tinct_appendf(&text, "%s%s", text.size ? " " : "", names[k]);
    return text.size ? text.chars : "";
}

const char *tinct_ir_missing_feature(tinct_arena *arena, const tinct_ir *ir, const char *offered)
{
    uint32_t set = of_kernel(ir);
    const char *list = tinct_format(arena, " %s ", offered ? offered : "");
    for (int k = 0; k < FEATURE_COUNT; k++)
        if (set >> k & 1 && !strstr(list, tinct_format(arena, " %s ", names[k])))
            return names[k];
    return NULL;
}
