/* Assignments. */
#include "compiler/eval/eval.h"

static value overridden(evaluator *ev, const char *name, value original)
{
    compiler *self = ev->compiler;
    value text = table_get(ev, &self->overrides, name);
    if (!text.kind)
        return original;
    table_set(ev, &self->assigned_overrides, make_string(name), NONE);
    const node *expression = parse_argument(ev, text.text);
    if (expression->kind == NODE_NAME && !look_up(ev, expression->text).kind &&
        !is_literal(original))
        return text;
    value v = evaluate(ev, expression);
    return original.kind == VALUE_FLOAT && v.kind == VALUE_INTEGER ? make_float(real_of(v)) : v;
}

void bind_name(evaluator *ev, const char *name, value v)
{
    scope *in = ev->frame->scope;
    value holder = table_get(ev, &in->outer, name);
    in = holder.kind ? holder.scope : in;
    if (in == ev->compiler->main)
        v = overridden(ev, name, v);
    if (v.kind == VALUE_FIELD && !ev->draft && !v.field->info.name && in->kind == SCOPE_MODULE)
        v.field->info.name = name;
    table_set(ev, &in->names, make_string(name), v);
}

value find_local(evaluator *ev, const char *name)
{
    for (const scope *in = ev->frame->scope;; in = in->parent) {
        value found = table_get(ev, &in->names, name);
        if (found.kind || in->kind != SCOPE_BLOCK)
            return found;
    }
}

static void check_variable(evaluator *ev, const node *target, value place)
{
    if (target->kind == NODE_NAME && !is_assignable(place) && !is_sequence(place))
        fail_with(ev, ERROR_SYNTAX,
                  "'%s' is an argument of the kernel or a compile-time value, and cannot be "
                  "assigned to; copy it to a new variable",
                  target->text);
}

static void assign_name(evaluator *ev, const node *target, value v, bool as_is)
{
    value old = ev->frame->emits ? find_local(ev, target->text) : ABSENT;
    if (ev->frame->emits && as_is && table_get(ev, &ev->frame->scope->names, target->text).kind)
        fail_with(ev, ERROR_SYNTAX, "'%s' exists already, so ti.static cannot bind it",
                  target->text);
    if (as_is || !old.kind) {
        bind_name(ev, target->text, as_is || !ev->frame->emits ? v : declare_value(ev, v));
        return;
    }
    check_variable(ev, target, old);
    write_value(ev, old, v);
}

/* One value for each target of a tuple; a starred one gets a list. */
static const value *unpack(evaluator *ev, const node_list *targets, value v)
{
    if (is_number(v) || (v.kind == VALUE_TENSOR && v.group->columns > 1 && ev->frame->emits))
        fail_with(ev, ERROR_SYNTAX, "cannot unpack %s", describe_value(ev, v));
    const group *items = v.kind == VALUE_STRUCT ? v.group : as_list(ev, v).group;
    uint32_t star = 0;
    while (star < targets->count && targets->items[star]->kind != NODE_STARRED)
        star++;
    if (star == targets->count ? items->count != targets->count : items->count + 1 < targets->count)
        fail_with(ev, ERROR_SYNTAX, "cannot unpack %u values into %u targets", items->count,
                  targets->count);
    if (star == targets->count)
        return items->items;
    uint32_t taken = items->count + 1 - targets->count;
    value *values = TINCT_NEW(ev->arena, value, targets->count);
    for (uint32_t k = 0; k < targets->count; k++)
        values[k] = k == star ? make_group(ev, VALUE_LIST, items->items + k, taken)
                              : items->items[k < star ? k : k + taken - 1];
    return values;
}

static bool is_pattern(const node *target)
{
    return target->kind == NODE_TUPLE || target->kind == NODE_LIST;
}

static const node *unstarred(const node *target)
{
    return target->kind == NODE_STARRED ? target->value : target;
}

void bind_loop_target(evaluator *ev, const node *target, value v)
{
    if (target->kind == NODE_NAME) {
        bind_name(ev, target->text, v);
    } else if (is_pattern(target)) {
        const value *values = unpack(ev, &target->items, v);
        for (uint32_t k = 0; k < target->items.count; k++)
            bind_loop_target(ev, unstarred(target->items.items[k]), values[k]);
    } else {
        assign_target(ev, target, v, false);
    }
}

/* What an attribute or a subscript refers to, evaluated once. */
typedef struct reference {
    const node *target;
    value base, key;
} reference;

static reference refer(evaluator *ev, const node *target)
{
    reference to = {.target = target};
    if (target->kind != NODE_NAME)
        to.base = evaluate_place(ev, target->value);
    if (target->kind == NODE_SUBSCRIPT)
        to.key = evaluate(ev, target->right);
    ev->at = target->at;
    return to;
}

static value follow(evaluator *ev, const reference *to)
{
    if (to->target->kind == NODE_NAME)
        return evaluate_place(ev, to->target);
    return to->key.kind ? get_item(ev, to->base, to->key)
                        : get_attribute(ev, to->base, to->target->text);
}

/* As Python assigns, replacing what was there. */
static void rebind(evaluator *ev, const reference *to, value v)
{
    if (to->target->kind == NODE_NAME)
        bind_name(ev, to->target->text, v);
    else if (to->key.kind)
        set_item(ev, to->base, to->key, v);
    else
        set_attribute(ev, to->base, to->target->text, v);
}

void assign_target(evaluator *ev, const node *target, value v, bool as_is)
{
    ev->at = target->at;
    if (target->kind == NODE_NAME) {
        assign_name(ev, target, v, as_is);
    } else if (is_pattern(target)) {
        const value *values = unpack(ev, &target->items, v);
        for (uint32_t k = 0; k < target->items.count; k++)
            assign_target(ev, unstarred(target->items.items[k]), values[k], as_is);
    } else if (as_is && ev->frame->emits) {
        fail_with(ev, ERROR_SYNTAX, "ti.static can be assigned only to a name");
    } else {
        reference to = refer(ev, target);
        if (ev->frame->emits)
            write_value(ev, follow(ev, &to), v);
        else
            rebind(ev, &to, v);
    }
}

/* Reads the variables in a list, so that assigning to one does not change the rest. */
static value snapshot(evaluator *ev, value v)
{
    if (!is_sequence(v) || !is_assignable(v))
        return read_value(ev, v);
    value copy = copy_group(ev, v);
    for (uint32_t k = 0; k < v.group->count; k++)
        copy.group->items[k] = snapshot(ev, v.group->items[k]);
    return copy;
}

void execute_assignment(evaluator *ev, const node *statement)
{
    value v = evaluate_place(ev, statement->value);
    bool as_is = ev->static_call == statement->value;
    v = as_is ? v : snapshot(ev, v);
    for (uint32_t k = 0; k < statement->items.count; k++)
        assign_target(ev, statement->items.items[k], v, as_is);
}

/* CONST if the operator has none. */
static tinct_op atomic_op(operator_kind op)
{
    switch (op) {
    case OPERATOR_ADD: return TINCT_OP_ADD;
    case OPERATOR_SUB: return TINCT_OP_SUB;
    case OPERATOR_MUL: return TINCT_OP_MUL;
    case OPERATOR_BIT_AND: return TINCT_OP_AND;
    case OPERATOR_BIT_OR: return TINCT_OP_OR;
    case OPERATOR_BIT_XOR: return TINCT_OP_XOR;
    default: return TINCT_OP_CONST;
    }
}

/* A plain function that a kernel calls shares elements as the kernel does. */
static bool updates_place(const evaluator *ev, const reference *to, value place)
{
    bool in_container = is_sequence(to->base) || to->base.kind == VALUE_DICT;
    return ev->frame->emits || (ev->draft && to->base.kind && !in_container &&
                                !is_sequence(place) && is_assignable(place));
}

void execute_augmented(evaluator *ev, const node *statement)
{
    reference to = refer(ev, statement->target);
    value place = follow(ev, &to);
    bool updates = updates_place(ev, &to, place);
    place = updates ? place : read_value(ev, place);
    value v = evaluate(ev, statement->value);
    ev->at = statement->at;
    if (!updates) {
        value result = apply_in_place(ev, statement->op, place, v);
        if (result.kind != VALUE_LIST || result.group != place.group)
            rebind(ev, &to, result);
        return;
    }
    check_variable(ev, statement->target, place);
    if (atomic_op(statement->op) != TINCT_OP_CONST)
        update_value(ev, atomic_op(statement->op), place, v);
    else
        write_value(ev, place, apply_binary(ev, statement->op, place, v));
}

void execute_annotated(evaluator *ev, const node *statement)
{
    const node *target = statement->target;
    scope *in = ev->frame->scope;
    if (in->kind == SCOPE_CLASS && target->kind == NODE_NAME)
        table_set(ev, &in->annotations, make_string(target->text),
                  (value){.kind = VALUE_HOST, .pointer = statement->annotation});
    if (!statement->value && !ev->frame->emits)
        return;
    if (!statement->value)
        fail_with(ev, ERROR_SYNTAX, "a variable needs a first value");
    value v = evaluate(ev, statement->value);
    if (ev->frame->emits) {
        if (ev->static_call == statement->value)
            fail_with(ev, ERROR_SYNTAX, "a name that ti.static binds takes no annotation");
        const data_type *type = need_type(ev, evaluate(ev, statement->annotation));
        value old = target->kind == NODE_NAME ? find_local(ev, target->text) : ABSENT;
        if (old.kind && !data_equal(type_of(ev, old), type))
            fail_with(ev, ERROR_SYNTAX, "'%s' has another type already", target->text);
        v = type->kind == DATA_SCALAR ? apply_cast(ev, v, type->scalar)
                                      : convert_value(ev, v, type);
    }
    assign_target(ev, target, v, false);
}
