/* Emitting IR, and numbering its parameters, tags and sites by first use. */
#include "compiler/eval/draft.h"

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

uint32_t shared_tag(draft *out, uint32_t tag)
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
