/* Emitting IR, and numbering its parameters, tags and sites by first use. */
#include "compiler/eval/draft.h"

#include <stdlib.h>

#include "compiler/eval/gradients.h"
#include "compiler/eval/real.h"
#include "compiler/passes/passes.h"

/* The passes and the backends add regions of their own. */
enum { MAX_REGIONS = TINCT_IR_MAX_NESTING - 16, MAX_INSTS = TINCT_IR_MAX_INSTS / 2 };

void begin_draft(evaluator *ev, const kernel_variant *variant)
{
    const language_options *options = &ev->compiler->options;
    ev->draft = TINCT_NEW(ev->arena, draft, 1);
    ev->draft->variant = variant;
    ev->draft->ir.math = options->fast_math ? TINCT_MATH_FAST
                         : options->fma     ? TINCT_MATH_FUSED
                                            : TINCT_MATH_STRICT;
    TINCT_PUSH(ev->arena, ev->draft->tag_parents, 0); /* the results' */
    emit_bits(ev, TINCT_U1, 0);                       /* so that the ref 0 can mean "none" */
}

/* The user's present line, as "FILE:LINE". */
static const char *origin_of(evaluator *ev)
{
    draft *out = ev->draft;
    position at = ev->at;
    locate(ev, ev->frame, &at);
    if (at.source && (at.source != out->origin_at.source || at.line != out->origin_at.line)) {
        out->origin = tinct_format(ev->arena, "%s:%u", at.source->name, at.line);
        out->origin_at = at;
    }
    return out->origin;
}

value emit_inst(evaluator *ev, tinct_inst inst, const value *operands, uint32_t count)
{
    draft *out = ev->draft;
    if (out->task.body.count == MAX_INSTS)
        fail_with(ev, ERROR_LIMIT, "the kernel is past the limit of %d instructions", MAX_INSTS);
    if (tinct_ops[inst.op].effect == TINCT_EFFECT_OPENS && ++out->regions > MAX_REGIONS)
        fail_with(ev, ERROR_LIMIT, "branches and loops nest past the limit of %d", MAX_REGIONS);
    out->regions -= inst.op == TINCT_OP_END;
    if (tinct_ops[inst.op].effect != TINCT_EFFECT_PURE && inst.op != TINCT_OP_GET &&
        inst.op != TINCT_OP_SET && inst.op != TINCT_OP_VAR)
        inst.origin = origin_of(ev);
    inst.arg_count = count;
    inst.args = TINCT_NEW(ev->arena, tinct_ref, count);
    for (uint32_t k = 0; k < count; k++)
        inst.args[k] = operands[k].ref;
    TINCT_PUSH(ev->arena, out->task.body, inst);
    return (value){.kind = VALUE_SCALAR, .type = inst.type, .ref = out->task.body.count - 1};
}

value emit_plain(evaluator *ev, tinct_op op, tinct_type type)
{
    return emit_inst(ev, (tinct_inst){.op = op, .type = type}, NULL, 0);
}

value emit_bits(evaluator *ev, tinct_type type, uint64_t bits)
{
    return emit_inst(ev, (tinct_inst){.op = TINCT_OP_CONST, .type = type, .bits = bits}, NULL, 0);
}

value emit_integer(evaluator *ev, tinct_type type, int64_t integer)
{
    return emit_bits(ev, type, literal_bits(make_integer(integer), type));
}

value emit_variable(evaluator *ev, value initial)
{
    value variable = EMIT(ev, TINCT_OP_VAR, initial.type, initial);
    variable.kind = VALUE_VARIABLE;
    return variable;
}

value emit_if(evaluator *ev, value condition)
{
    ev->draft->branches++;
    return EMIT(ev, TINCT_OP_IF, TINCT_VOID, condition);
}

void emit_end_if(evaluator *ev)
{
    ev->draft->branches--;
    emit_plain(ev, TINCT_OP_END, TINCT_VOID);
}

void emit_break_if(evaluator *ev, value condition)
{
    emit_if(ev, condition);
    emit_plain(ev, TINCT_OP_BREAK, TINCT_VOID);
    emit_end_if(ev);
}

void hoist_before(evaluator *ev, tinct_ref first, tinct_ref before)
{
    if (first != before && first != next_ref(ev))
        TINCT_PUSH(ev->arena, ev->draft->hoists, (hoist){first, next_ref(ev), before});
}

/* The number of a pair of words in a table, which is `next` if it is new. */
static uint32_t number_pair(evaluator *ev, table *numbers, uint64_t a, uint32_t b, uint32_t next)
{
    value key = {.kind = VALUE_HOST, .ref = b, .low = a};
    const value *found = table_find(ev, numbers, key);
    if (found)
        return (uint32_t)found->low;
    table_set(ev, numbers, key, make_integer(next));
    return next;
}

value emit_slot(evaluator *ev, kernel_slot slot, uint64_t limit)
{
    draft *out = ev->draft;
    uint32_t index = number_pair(ev, &out->slot_numbers, (uint64_t)slot.kind << 32 | slot.source,
                                 slot.at, out->slots.count);
    if (index == out->slots.count) {
        TINCT_PUSH(ev->arena, out->slots, slot);
        TINCT_PUSH(ev->arena, out->ir.params, (tinct_param){slot.type, limit});
    }
    out->slots.items[index].written |= slot.written;
    tinct_op op = slot.type == TINCT_VOID ? TINCT_OP_BUFFER : TINCT_OP_PARAM;
    return emit_inst(ev, (tinct_inst){.op = op, .type = slot.type, .index = index}, NULL, 0);
}

uint32_t tag_for(evaluator *ev, uintptr_t whole, uint32_t part)
{
    draft *out = ev->draft;
    uint32_t tag = number_pair(ev, &out->tag_numbers, whole, part, out->tag_parents.count);
    if (tag == out->tag_parents.count)
        TINCT_PUSH(ev->arena, out->tag_parents, tag);
    return tag;
}

static uint32_t shared_tag(draft *out, uint32_t tag)
{
    uint32_t *parents = out->tag_parents.items;
    while (parents[tag] != tag)
        tag = parents[tag] = parents[parents[tag]];
    return tag;
}

void share_tags(evaluator *ev, uint32_t a, uint32_t b)
{
    a = shared_tag(ev->draft, a);
    b = shared_tag(ev->draft, b);
    ev->draft->tag_parents.items[a > b ? a : b] = a > b ? b : a;
}

uint32_t add_site(evaluator *ev, site_kind kind, const char *format)
{
    position at = ev->at;
    const char *trace = locate(ev, ev->frame, &at);
    kernel_site site = {kind, at.source->name, at.line, format, trace};
    TINCT_PUSH(ev->arena, ev->draft->sites, site);
    return ev->draft->sites.count - 1;
}

value emit_site(evaluator *ev, site_kind kind, value condition, value text)
{
    group *message = copy_group(ev, as_message(ev, text)).group;
    if (kind != SITE_PRINT && message->count - 1 > TINCT_FAULT_VALUES)
        fail_with(ev, ERROR_LIMIT, "a message shows more than the limit of %d run-time numbers",
                  TINCT_FAULT_VALUES);
    tinct_inst inst = {.op = kind == SITE_PRINT ? TINCT_OP_PRINT : TINCT_OP_CHECK,
                       .site = add_site(ev, kind, message->items[0].text)};
    message->items[0] = condition;
    uint32_t skipped = kind == SITE_PRINT;
    return emit_inst(ev, inst, message->items + skipped, message->count - skipped);
}

/* Turns the variables of a tensor that has been given a `local` into stores to it. Each follows
 * the constant that is its offset: see declare_tensor. */
static void store_tensors(evaluator *ev)
{
    for (tinct_ref at = 0; at < next_ref(ev); at++) {
        tinct_inst *inst = inst_at(ev, at);
        for (uint32_t k = 0; inst->op == TINCT_OP_LOCAL && k < inst->count; k++) {
            tinct_ref variable = at + 2 + 2 * k;
            tinct_ref args[] = {at, variable - 1, inst_at(ev, variable)->args[0]};
            *inst_at(ev, variable) =
                (tinct_inst){.op = TINCT_OP_STORE,
                             .args = tinct_clone(ev->arena, args, 3, sizeof *args),
                             .arg_count = 3,
                             .tag = tag_for(ev, 0, at)};
        }
    }
}

/* Turns the uses of a variable that has become a store into accesses to the same place. */
static void follow_stored_variables(evaluator *ev)
{
    for (tinct_ref at = 0; at < next_ref(ev); at++) {
        tinct_inst *inst = inst_at(ev, at);
        bool is_update = inst->op == TINCT_OP_ATOMIC || inst->op == TINCT_OP_CAS;
        if (inst->op != TINCT_OP_GET && inst->op != TINCT_OP_SET && !is_update)
            continue;
        const tinct_inst *first_store = inst_at(ev, inst->args[0]);
        if (first_store->op != TINCT_OP_STORE)
            continue;
        if (!is_update) {
            tinct_ref operand = inst->args[inst->arg_count - 1];
            inst->args = TINCT_NEW(ev->arena, tinct_ref, 3);
            inst->args[2] = operand;
            inst->arg_count++;
            inst->op = inst->op == TINCT_OP_GET ? TINCT_OP_LOAD : TINCT_OP_STORE;
        }
        memcpy(inst->args, first_store->args, 2 * sizeof *inst->args);
        inst->tag = first_store->tag;
    }
}

static void apply_hoists(evaluator *ev)
{
    draft *out = ev->draft;
    uint32_t count = next_ref(ev);
    uint32_t *inserted = TINCT_NEW(ev->arena, uint32_t, count); /* how many come before each */
    tinct_ref *moved = TINCT_NEW(ev->arena, tinct_ref, count);
    for (uint32_t k = 0; k < out->hoists.count; k++) {
        hoist range = out->hoists.items[k];
        inserted[range.before] += range.end - range.first;
        for (tinct_ref at = range.first; at < range.end; at++)
            moved[at] = TINCT_NO_REF;
    }
    for (tinct_ref at = 0, next = 0; at < count; at++) {
        next += inserted[at];
        inserted[at] = next - inserted[at]; /* now where the first of them goes */
        if (moved[at] != TINCT_NO_REF)
            moved[at] = next++;
    }
    for (uint32_t k = 0; k < out->hoists.count; k++) {
        hoist range = out->hoists.items[k];
        for (tinct_ref at = range.first; at < range.end; at++)
            moved[at] = inserted[range.before]++;
    }
    tinct_inst *body = TINCT_NEW(ev->arena, tinct_inst, count);
    for (tinct_ref at = 0; at < count; at++) {
        tinct_inst inst = body[moved[at]] = *inst_at(ev, at);
        for (uint32_t k = 0; k < inst.arg_count; k++)
            inst.args[k] = moved[inst.args[k]];
    }
    out->task.body.items = body;
    out->task.body.capacity = count;
}

static _Noreturn void refuse_escape(evaluator *ev, const tinct_inst *region)
{
    const char *colon = strrchr(region->origin, ':');
    ev->compiler->diagnostic = (compiler_diagnostic){
        ERROR_SYNTAX, tinct_clone(ev->arena, region->origin, colon - region->origin, 1),
        (uint32_t)strtoul(colon + 1, NULL, 10), 0};
    tinct_raise(ev->arena, TINCT_ERROR_COMPILE,
                "%s: a value from this branch or loop is used outside it. A list, a dict or an "
                "object cannot carry one out; assign it to a variable that is declared before",
                region->origin);
}

/* Names end with their block, but what compile-time code puts in a container does not. */
static void check_escapes(evaluator *ev, const tinct_function *code)
{
    const tinct_inst *body = code->body.items;
    tinct_ref *homes = TINCT_NEW(ev->arena, tinct_ref, code->body.count); /* 1 + its region, or 0 */
    tinct_ref *ends = TINCT_NEW(ev->arena, tinct_ref, code->body.count + 1); /* of each home */
    tinct_ref open = 0;
    for (tinct_ref at = 0; at < code->body.count; at++) {
        for (uint32_t k = 0; k < body[at].arg_count; k++) {
            tinct_ref operand = body[at].args[k];
            tinct_ref home = body[operand].op == TINCT_OP_FOR ? operand + 1 : homes[operand];
            if (ends[home])
                refuse_escape(ev, &body[home - 1]);
        }
        if (tinct_ops[body[at].op].effect == TINCT_EFFECT_CLOSES) {
            ends[open] = at;
            open = homes[open - 1];
        }
        homes[at] = open;
        if (tinct_ops[body[at].op].effect == TINCT_EFFECT_OPENS || body[at].op == TINCT_OP_ELSE)
            open = at + 1;
    }
}

tinct_ir *finish_draft(evaluator *ev)
{
    draft *out = ev->draft;
    store_tensors(ev);
    store_lent_variables(ev);
    follow_stored_variables(ev);
    if (out->hoists.count)
        apply_hoists(ev);
    for (tinct_ref at = 0; at < next_ref(ev); at++) {
        tinct_inst *inst = inst_at(ev, at);
        tinct_attributes attributes = tinct_ops[inst->op].attributes;
        if (attributes == TINCT_ATTRIBUTES_ACCESS || attributes == TINCT_ATTRIBUTES_UPDATE)
            inst->tag = shared_tag(out, inst->tag);
    }
    cut_out_functions(ev);
    check_escapes(ev, &out->task);
    for (uint32_t k = 0; k < out->ir.functions.count; k++)
        check_escapes(ev, &out->ir.functions.items[k]);
    TINCT_PUSH(ev->arena, out->ir.tasks, out->task);
    if (out->deriving)
        finish_derivation(ev);
    run_passes(ev->arena, &out->ir);
    return &out->ir;
}
