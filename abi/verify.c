/* Checks every rule of the IR that can be checked without running it. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

typedef struct verifier {
    tinct_arena *arena;
    tinct_ir *ir;
    const uint32_t *lines; /* of this function's instructions, or NULL */
    const tinct_function *function;
    bool is_task;
    uint32_t number; /* of the function or task */
    tinct_ref at;
    tinct_ref parallel;
    tinct_ref *scope_end; /* where each value stops being visible */
    tinct_ref open[TINCT_IR_MAX_NESTING];
    uint32_t depth;
    uint32_t loops; /* among the open regions */
    uint64_t local_bytes, shared_bytes;
    bool has_scratch;
    TINCT_LIST(uint32_t) early_tags; /* loaded before `parallel` */
    uint32_t *visited_by;            /* for each function, 1 + the last task seen to call it */
} verifier;

static const tinct_inst *inst_at(const verifier *v, tinct_ref at)
{
    return &v->function->body.items[at];
}

TINCT_PRINTF(2, 3) static _Noreturn void refuse(const verifier *v, const char *format, ...)
{
    tinct_text text = {.arena = v->arena};
    if (v->lines)
        tinct_appendf(&text, "line %u: ", v->lines[v->at]);
    else
        tinct_appendf(&text, "%s %u, %%%u: ", v->is_task ? "task" : "function", v->number, v->at);
    tinct_op op = inst_at(v, v->at)->op;
    tinct_appendf(&text, "`%s` ", op < TINCT_OP_COUNT ? tinct_ops[op].name : "?");
    va_list args;
    va_start(args, format);
    tinct_appendv(&text, format, args);
    va_end(args);
    tinct_raise(v->arena, TINCT_ERROR_COMPILE, "%s", text.chars);
}

static void require(const verifier *v, bool holds, const char *rule)
{
    if (!holds)
        refuse(v, "%s", rule);
}

static bool is_among(tinct_type type, uint32_t types)
{
    return type <= TINCT_F64 && types >> type & 1;
}

/* Operands. */

/* 'M' for memory, 'V' for a variable, 'A' for a scalar, or '-' for nothing. */
static char kind_of(const tinct_inst *inst)
{
    char result = tinct_ops[inst->op].result;
    if (result == 'M' || result == 'V')
        return result;
    return inst->type == TINCT_VOID ? '-' : 'A';
}

static const char *describe(const verifier *v, char kind, tinct_type type)
{
    switch (kind) {
    case 'M': return "memory";
    case 'V': return "a variable";
    case '-': return "an instruction that gives no value";
    default: return type ? tinct_format(v->arena, "type %s", tinct_type_name(type)) : "a scalar";
    }
}

/* Checks operand `k`, and returns its type. TINCT_VOID accepts any. */
static tinct_type expect(const verifier *v, uint32_t k, char kind, tinct_type type)
{
    tinct_ref ref = inst_at(v, v->at)->args[k];
    if (ref >= v->at || v->scope_end[ref] <= v->at)
        refuse(v, "cannot see operand %u from here", k + 1);
    const tinct_inst *value = inst_at(v, ref);
    if (kind_of(value) != kind || (type != TINCT_VOID && value->type != type))
        refuse(v, "needs %s as operand %u, not %s", describe(v, kind, type), k + 1,
               describe(v, kind_of(value), value->type));
    return value->type;
}

static void expect_count(const verifier *v, size_t count, bool or_more)
{
    uint32_t given = inst_at(v, v->at)->arg_count;
    if (or_more ? given < count : given != count)
        refuse(v, "takes %s%zu operand%s, not %u", or_more ? "at least " : "", count,
               count == 1 ? "" : "s", given);
}

/* Checks what the op table says, and returns the working type. */
static tinct_type check_signature(const verifier *v, const tinct_inst *inst)
{
    const tinct_op_info *op = &tinct_ops[inst->op];
    bool named = tinct_op_names_type(inst->op);
    if (named ? !is_among(inst->type, op->types) : inst->type != tinct_op_fixed_type(inst->op))
        refuse(v, "cannot have type %s", tinct_type_name(inst->type));
    expect_count(v, strcspn(op->operands, "*"), strchr(op->operands, '*') != NULL);
    tinct_type working = named ? inst->type : TINCT_VOID;
    for (uint32_t k = 0; k < inst->arg_count; k++) {
        switch (tinct_op_operand(inst->op, k)) {
        case 'T': working = expect(v, k, 'A', working); break;
        case 'V': working = expect(v, k, 'V', working); break;
        case 'B': expect(v, k, 'A', TINCT_U1); break;
        case 'L': expect(v, k, 'A', TINCT_I64); break;
        case 'M': expect(v, k, 'M', TINCT_VOID); break;
        default: expect(v, k, 'A', inst->op == TINCT_OP_PARALLEL ? working : TINCT_VOID); break;
        }
    }
    if (op->types && !is_among(working, op->types))
        refuse(v, "does not work on type %s", tinct_type_name(working));
    return working;
}

static void check_unused_attributes(const verifier *v, const tinct_inst *inst)
{
    enum { FIRST = 1, SECOND = 2, ORDER = 4 }; /* `index` and its aliases; `site` and its aliases */
    static const uint8_t uses[] = {
        [TINCT_ATTRIBUTES_BITS] = FIRST | SECOND,
        [TINCT_ATTRIBUTES_INDEX] = FIRST,
        [TINCT_ATTRIBUTES_COUNT] = FIRST,
        [TINCT_ATTRIBUTES_ORDER] = ORDER,
        [TINCT_ATTRIBUTES_ACCESS] = FIRST | ORDER,
        [TINCT_ATTRIBUTES_UPDATE] = FIRST | SECOND | ORDER,
        [TINCT_ATTRIBUTES_HINTS] = FIRST | SECOND,
        [TINCT_ATTRIBUTES_SITE] = SECOND,
        [TINCT_ATTRIBUTES_CALL] = FIRST | SECOND,
    };
    int set = (inst->index ? FIRST : 0) | (inst->site ? SECOND : 0) | (inst->order ? ORDER : 0);
    require(v, !(set & ~uses[tinct_ops[inst->op].attributes]), "has an attribute of another op");
    require(v, inst->order <= TINCT_ORDER_SEQ_CST, "has an unknown order");
}

/* The rules of single ops. */

static void check_param(const verifier *v, const tinct_inst *inst, const tinct_params *params)
{
    if (inst->index >= params->count)
        refuse(v, "names parameter %u, but there are %u", inst->index, params->count);
    tinct_type type = params->items[inst->index].type;
    if (type != inst->type)
        refuse(v, "names parameter %u, which is %s", inst->index,
               describe(v, type == TINCT_VOID ? 'M' : 'A', type));
}

static void check_index(const verifier *v, const tinct_inst *inst)
{
    require(v, v->at > v->parallel, "must be inside `parallel`");
    const tinct_inst *parallel = inst_at(v, v->parallel);
    require(v, inst->index < parallel->arg_count / 2, "names an axis that `parallel` lacks");
    require(v, inst->type == inst_at(v, parallel->args[0])->type, "must have its bounds' type");
}

static void check_local(verifier *v, const tinct_inst *inst)
{
    require(v, inst->count > 0, "must hold at least one value");
    v->local_bytes += (uint64_t)inst->count * tinct_type_size(inst->type);
    if (v->local_bytes > TINCT_IR_MAX_LOCAL_BYTES)
        refuse(v, "takes the locals past %d bytes", TINCT_IR_MAX_LOCAL_BYTES);
}

static bool can_update(tinct_op update, tinct_type type)
{
    switch (update) {
    case TINCT_OP_STORE: return true;
    case TINCT_OP_ADD:
    case TINCT_OP_MUL:
    case TINCT_OP_MIN:
    case TINCT_OP_MAX:
    case TINCT_OP_AND:
    case TINCT_OP_OR:
    case TINCT_OP_XOR: return is_among(type, tinct_ops[update].types);
    default: return false;
    }
}

static void check_access(const verifier *v, const tinct_inst *inst, tinct_type type)
{
    const tinct_inst *memory = inst_at(v, inst->args[0]);
    require(v, memory->op != TINCT_OP_LOCAL || memory->type == type, "must use its local's type");
    if (inst->op == TINCT_OP_ATOMIC && !can_update(inst->update, type))
        refuse(v, "has no such update for type %s", tinct_type_name(type));
    if (inst->op == TINCT_OP_ATOMIC || inst->op == TINCT_OP_CAS) {
        require(v, inst->order != TINCT_ORDER_PLAIN, "needs an order, such as `relaxed`");
    } else if (inst->order != TINCT_ORDER_PLAIN) {
        tinct_order other = inst->op == TINCT_OP_LOAD ? TINCT_ORDER_RELEASE : TINCT_ORDER_ACQUIRE;
        require(v, tinct_type_is_integer(type), "can have an order only on an integer");
        if (inst->order == other || inst->order == TINCT_ORDER_ACQ_REL)
            refuse(v, "cannot have the order `%s`", tinct_order_names[inst->order]);
    }
}

static void check_parallel(const verifier *v, const tinct_inst *inst)
{
    require(v, v->is_task && v->depth == 0, "must be at the top level of a task");
    require(v, inst->end == v->function->body.count - 1, "must reach to the end of its task");
    if (inst->arg_count % 2 || inst->arg_count > 2 * TINCT_IR_MAX_AXES)
        refuse(v, "takes a pair of bounds for each of at most %d axes", TINCT_IR_MAX_AXES);
}

static void check_cooperation(verifier *v, const tinct_inst *inst)
{
    require(v, v->at > v->parallel && !v->has_scratch,
            "must be inside a `parallel` with no `scratch`");
    uint32_t block = inst_at(v, v->parallel)->block;
    if (!block || block > TINCT_IR_MAX_BLOCK)
        refuse(v, "needs its `parallel` to have a `block` from 1 to %d", TINCT_IR_MAX_BLOCK);
    require(v, inst->op != TINCT_OP_BARRIER || inst->order == TINCT_ORDER_ACQ_REL,
            "needs the order `acq_rel`");
    if (inst->op != TINCT_OP_SHARED)
        return;
    v->shared_bytes += tinct_ir_shared_size(inst);
    if (!inst->count || v->shared_bytes > TINCT_IR_MAX_SHARED_BYTES)
        refuse(v, "must hold a value, and a task may share at most %d bytes",
               TINCT_IR_MAX_SHARED_BYTES);
}

static void check_call(const verifier *v, const tinct_inst *inst)
{
    require(v, inst->index < v->ir->functions.count, "names a function that does not exist");
    const tinct_function *callee = &v->ir->functions.items[inst->index];
    if (inst->type != callee->result)
        refuse(v, "must have its function's type, %s", tinct_type_name(callee->result));
    expect_count(v, callee->params.count, false);
    for (uint32_t k = 0; k < inst->arg_count; k++) {
        tinct_type type = callee->params.items[k].type;
        expect(v, k, type == TINCT_VOID ? 'M' : 'A', type);
    }
}

static void check_return(const verifier *v, const tinct_inst *inst)
{
    require(v, inst->type == TINCT_VOID, "has no type of its own");
    expect_count(v, v->function->result != TINCT_VOID, false);
    if (inst->arg_count)
        expect(v, 0, 'A', v->function->result);
}

static void check_bitcast(const verifier *v, const tinct_inst *inst)
{
    tinct_type from = inst_at(v, inst->args[0])->type;
    require(v, from != TINCT_U1 && tinct_type_size(from) == tinct_type_size(inst->type),
            "needs numbers of equal width");
}

static void check_op(verifier *v, const tinct_inst *inst)
{
    bool has_own_signature = inst->op == TINCT_OP_CALL || inst->op == TINCT_OP_RETURN;
    tinct_type type = has_own_signature ? TINCT_VOID : check_signature(v, inst);
    switch (inst->op) {
    case TINCT_OP_CONST:
        require(v, inst->bits <= tinct_bits_from_integer(type, -1), "has bits beyond its type");
        break;
    case TINCT_OP_PARAM:
    case TINCT_OP_BUFFER: check_param(v, inst, &v->ir->params); break;
    case TINCT_OP_ARG:
    case TINCT_OP_REF: check_param(v, inst, &v->function->params); break;
    case TINCT_OP_INDEX: check_index(v, inst); break;
    case TINCT_OP_BITCAST: check_bitcast(v, inst); break;
    case TINCT_OP_LOCAL: check_local(v, inst); break;
    case TINCT_OP_SCRATCH:
        require(v, v->parallel != TINCT_NO_REF && v->at < v->parallel && !v->has_scratch,
                "comes at most once, before `parallel`");
        v->has_scratch = true;
        break;
    case TINCT_OP_SIZE:
        require(v, inst_at(v, inst->args[0])->op == TINCT_OP_BUFFER, "needs a `buffer`");
        break;
    case TINCT_OP_LOAD:
    case TINCT_OP_STORE:
    case TINCT_OP_ATOMIC:
    case TINCT_OP_CAS: check_access(v, inst, type); break;
    case TINCT_OP_FENCE:
        require(v, inst->order > TINCT_ORDER_RELAXED, "needs an order stronger than `relaxed`");
        break;
    case TINCT_OP_PARALLEL: check_parallel(v, inst); break;
    case TINCT_OP_BREAK:
    case TINCT_OP_CONTINUE: require(v, v->loops > 0, "must be inside `loop` or `for`"); break;
    case TINCT_OP_RETURN: check_return(v, inst); break;
    case TINCT_OP_SHARED:
    case TINCT_OP_BARRIER:
    case TINCT_OP_SHUFFLE:
    case TINCT_OP_BALLOT: check_cooperation(v, inst); break;
    case TINCT_OP_CALL: check_call(v, inst); break;
    case TINCT_OP_CHECK:
        if (inst->arg_count > 1 + TINCT_FAULT_VALUES)
            refuse(v, "records at most %d values", TINCT_FAULT_VALUES);
        break;
    default: break;
    }
}

/* What comes before `parallel`. */

static void check_early(verifier *v, const tinct_inst *inst)
{
    if (inst->op == TINCT_OP_LOAD && inst->order == TINCT_ORDER_PLAIN) {
        require(v, inst_at(v, inst->args[0])->op != TINCT_OP_SCRATCH,
                "cannot read `scratch` before `parallel`");
        TINCT_PUSH(v->arena, v->early_tags, inst->tag);
    } else {
        require(v, tinct_ops[inst->op].effect == TINCT_EFFECT_PURE || inst->op == TINCT_OP_SCRATCH,
                "cannot come before `parallel`");
    }
}

static int compare_tags(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a;
    uint32_t y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

/* Looks through the task and all that it calls for a write to a tag that it has loaded early. */
static void check_early_tags(verifier *v)
{
    uint32_t *tags = v->early_tags.items;
    qsort(tags, v->early_tags.count, sizeof *tags, compare_tags);
    TINCT_LIST(const tinct_function *) pending = {0};
    TINCT_PUSH(v->arena, pending, v->function);
    v->at = v->parallel;
    while (pending.count) {
        const tinct_function *function = pending.items[--pending.count];
        for (tinct_ref at = 0; at < function->body.count; at++) {
            const tinct_inst *inst = &function->body.items[at];
            bool writes = inst->op == TINCT_OP_STORE || inst->op == TINCT_OP_ATOMIC ||
                          inst->op == TINCT_OP_CAS;
            if (writes &&
                bsearch(&inst->tag, tags, v->early_tags.count, sizeof *tags, compare_tags))
                refuse(v, "writes tag %u, which is loaded before it", inst->tag);
            if (inst->op == TINCT_OP_CALL && v->visited_by[inst->index] != v->number + 1) {
                v->visited_by[inst->index] = v->number + 1;
                TINCT_PUSH(v->arena, pending, &v->ir->functions.items[inst->index]);
            }
        }
    }
}

/* Functions. */

static bool is_loop(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_LOOP || inst->op == TINCT_OP_FOR;
}

static void track_regions(verifier *v, const tinct_inst *inst)
{
    tinct_effect effect = tinct_ops[inst->op].effect;
    if (effect == TINCT_EFFECT_CLOSES)
        v->loops -= is_loop(inst_at(v, v->open[--v->depth]));
    if (effect == TINCT_EFFECT_OPENS || inst->op == TINCT_OP_ELSE) {
        v->open[v->depth++] = v->at;
        v->loops += is_loop(inst);
    }
    tinct_ref end = v->depth ? inst_at(v, v->open[v->depth - 1])->end : v->function->body.count;
    require(v, effect != TINCT_EFFECT_JUMPS || v->at + 1 == end, "must come last in its region");
    v->scope_end[v->at] = end;
}

/* Finds what tinct_ir_link would, but can say where. */
static void check_nesting(verifier *v)
{
    for (v->at = 0; v->at < v->function->body.count; v->at++) {
        tinct_op op = inst_at(v, v->at)->op;
        require(v, op < TINCT_OP_COUNT, "is no op");
        if (tinct_ops[op].effect == TINCT_EFFECT_CLOSES) {
            require(v, v->depth > 0, "has nothing to close");
            tinct_op closed = inst_at(v, v->open[--v->depth])->op;
            require(v, op != TINCT_OP_ELSE || closed == TINCT_OP_IF, "has no `if`");
        }
        if (tinct_ops[op].effect == TINCT_EFFECT_OPENS || op == TINCT_OP_ELSE) {
            if (v->depth == TINCT_IR_MAX_NESTING)
                return;
            v->open[v->depth++] = v->at;
        }
    }
    if (v->depth) {
        v->at = v->open[v->depth - 1];
        refuse(v, "has no `end`");
    }
}

static void check_function(verifier *v, tinct_function *function)
{
    v->function = function;
    v->local_bytes = v->shared_bytes = v->early_tags.count = 0;
    v->has_scratch = false;
    check_nesting(v);
    tinct_ir_link(v->arena, function);
    v->parallel = v->is_task ? tinct_ir_parallel(function) : TINCT_NO_REF;
    v->scope_end = TINCT_NEW(v->arena, tinct_ref, function->body.count);
    for (v->at = 0; v->at < function->body.count; v->at++) {
        const tinct_inst *inst = inst_at(v, v->at);
        check_unused_attributes(v, inst);
        check_op(v, inst);
        if (v->parallel != TINCT_NO_REF && v->at < v->parallel)
            check_early(v, inst);
        track_regions(v, inst);
    }
    if (v->early_tags.count)
        check_early_tags(v);
    if (v->lines)
        v->lines += function->body.count;
}

/* The kernel. */

static void require_of_kernel(tinct_arena *arena, bool holds, const char *rule)
{
    if (!holds)
        tinct_raise(arena, TINCT_ERROR_COMPILE, "%s", rule);
}

static void check_params(tinct_arena *arena, const tinct_params *params, bool of_kernel)
{
    for (uint32_t k = 0; k < params->count; k++) {
        tinct_param param = params->items[k];
        require_of_kernel(arena, param.type <= TINCT_F64, "a parameter has an unknown type");
        require_of_kernel(arena, !param.limit || (of_kernel && param.type == TINCT_VOID),
                          "only a kernel's memory can have a limit");
    }
}

static void check_foreign(tinct_arena *arena, const tinct_function *function)
{
    const tinct_params *params = &function->params;
    uint32_t strings = function->strings.count;
    require_of_kernel(arena, !function->body.count, "a foreign function has no instructions");
    if (params->count > TINCT_IR_MAX_FOREIGN_PARAMS)
        tinct_raise(arena, TINCT_ERROR_LIMIT, "a foreign function has more than %d parameters",
                    TINCT_IR_MAX_FOREIGN_PARAMS);
    if (function->foreign != TINCT_FOREIGN_C) {
        bool fits = function->foreign == TINCT_FOREIGN_LLVM
                        ? strings == 2
                        : function->foreign == TINCT_FOREIGN_ASM && strings && strings % 3 == 0;
        require_of_kernel(
            arena, fits,
            "`foreign llvm` takes two strings, and `foreign asm` three for each architecture");
        return;
    }
    require_of_kernel(arena, !strings && params->count && params->items[0].type == TINCT_U64,
                      "`foreign c` takes no string, and its first parameter is a u64");
    bool has_half = function->result == TINCT_F16;
    for (uint32_t k = 0; k < params->count; k++)
        has_half |= params->items[k].type == TINCT_F16;
    require_of_kernel(arena, !has_half, "`foreign c` passes no f16");
}

static void check_declarations(tinct_arena *arena, const tinct_ir *ir)
{
    require_of_kernel(arena, ir->math <= TINCT_MATH_FAST, "the kernel has an unknown math mode");
    require_of_kernel(arena, ir->result_size <= ir->frame_size, "the results overrun the frame");
    if (ir->frame_size > TINCT_IR_MAX_FRAME_BYTES)
        tinct_raise(arena, TINCT_ERROR_COMPILE, "the frame has more than %d bytes",
                    TINCT_IR_MAX_FRAME_BYTES);
    check_params(arena, &ir->params, true);
    uint64_t insts = 0;
    for (uint32_t k = 0; k < ir->functions.count; k++) {
        const tinct_function *function = &ir->functions.items[k];
        check_params(arena, &function->params, false);
        require_of_kernel(arena, function->result <= TINCT_F64, "a result has an unknown type");
        if (function->foreign)
            check_foreign(arena, function);
        insts += function->body.count;
    }
    for (uint32_t k = 0; k < ir->tasks.count; k++) {
        const tinct_function *task = &ir->tasks.items[k];
        require_of_kernel(arena, !task->params.count && task->result == TINCT_VOID,
                          "a task has neither parameters nor a result");
        require_of_kernel(arena, !task->foreign, "a task cannot be foreign");
        insts += task->body.count;
    }
    if (insts > TINCT_IR_MAX_INSTS)
        tinct_raise(arena, TINCT_ERROR_LIMIT, "the kernel has more than %d instructions",
                    TINCT_IR_MAX_INSTS);
}

void tinct_ir_verify_lines(tinct_arena *arena, tinct_ir *ir, const uint32_t *lines)
{
    check_declarations(arena, ir);
    verifier v = {.arena = arena, .ir = ir, .lines = lines};
    v.visited_by = TINCT_NEW(arena, uint32_t, ir->functions.count);
    for (v.number = 0; v.number < ir->functions.count; v.number++)
        check_function(&v, &ir->functions.items[v.number]);
    v.is_task = true;
    for (v.number = 0; v.number < ir->tasks.count; v.number++)
        check_function(&v, &ir->tasks.items[v.number]);
}

void tinct_ir_verify(tinct_arena *arena, tinct_ir *ir)
{
    tinct_ir_verify_lines(arena, ir, NULL);
}
