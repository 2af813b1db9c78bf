/* Expressions, but for calls and those that branch. */
#include "compiler/eval/eval.h"

value look_up(evaluator *ev, const char *name)
{
    value key = make_string(name);
    for (const scope *in = ev->frame->scope; in; in = in->parent) {
        const value *holder = table_find(ev, &in->outer, key);
        const value *found = table_find(ev, holder ? &holder->scope->names : &in->names, key);
        value hosts = !found && in->host ? ev->compiler->host->look_up(ev, in->host, name) : ABSENT;
        if (found || hosts.kind)
            return found ? *found : hosts;
    }
    return find_in_namespace(ev, "", name);
}

static value evaluate_name(evaluator *ev, const node *name)
{
    value found = look_up(ev, name->text);
    if (!found.kind)
        fail_with(ev, ERROR_NAME, "name '%s' is not defined", name->text);
    return found;
}

/* Within ti.static a list may hold places, which a loop then assigns to. */
static value evaluate_item(evaluator *ev, const node *item)
{
    return ev->frame->static_depth ? evaluate_place(ev, item) : evaluate(ev, item);
}

static value evaluate_items(evaluator *ev, value_kind kind, const node_list *items)
{
    value list = make_group(ev, kind, NULL, items->count);
    list.group->count = 0;
    for (uint32_t k = 0; k < items->count; k++) {
        const node *item = items->items[k];
        if (item->kind != NODE_STARRED) {
            append_item(ev, list, evaluate_item(ev, item));
            continue;
        }
        const group *spread = as_list(ev, evaluate(ev, item->value)).group;
        for (uint32_t at = 0; at < spread->count; at++)
            append_item(ev, list, spread->items[at]);
    }
    return list;
}

static void add_pair(evaluator *ev, value dict, const node *pair)
{
    if (pair->kind == NODE_PAIR) {
        value key = evaluate(ev, pair->left);
        add_entry(ev, dict, key, evaluate_item(ev, pair->right));
        return;
    }
    value other = evaluate(ev, pair->value);
    if (other.kind != VALUE_DICT)
        fail_with(ev, ERROR_TYPE, "'**' takes a dict, not %s", describe_value(ev, other));
    for (uint32_t k = 0; k < other.table->entries.count; k++)
        set_item(ev, dict, other.table->entries.items[k].key, other.table->entries.items[k].item);
}

static value evaluate_dict(evaluator *ev, const node *display)
{
    value dict = make_dict(ev);
    for (uint32_t k = 0; k < display->items.count; k++)
        add_pair(ev, dict, display->items.items[k]);
    return dict;
}

static value evaluate_static(evaluator *ev, const node *expression)
{
    ev->frame->static_depth++;
    value result = evaluate(ev, expression);
    ev->frame->static_depth--;
    return result;
}

static void run_clause(evaluator *ev, const node *comprehension, uint32_t number, value result)
{
    if (number == comprehension->items.count) {
        if (result.kind == VALUE_DICT)
            add_pair(ev, result, comprehension->value);
        else
            append_item(ev, result, evaluate_item(ev, comprehension->value));
        return;
    }
    const node *clause = comprehension->items.items[number];
    value iterable = as_iterable(ev, evaluate_static(ev, clause->value));
    for (int64_t k = 0; k < length_of(ev, iterable); k++) {
        bind_loop_target(ev, clause->target, item_at(ev, iterable, k));
        bool wanted = true;
        for (uint32_t test = 0; wanted && test < clause->items.count; test++)
            wanted = need_truth(ev, evaluate_static(ev, clause->items.items[test]));
        if (wanted)
            run_clause(ev, comprehension, number + 1, result);
    }
}

static value evaluate_comprehension(evaluator *ev, const node *comprehension)
{
    value result =
        comprehension->kind == NODE_DICT_COMP ? make_dict(ev) : make_group(ev, VALUE_LIST, NULL, 0);
    ev->frame->scope = make_scope(ev, SCOPE_BLOCK, ev->frame->scope);
    run_clause(ev, comprehension, 0, result);
    ev->frame->scope = ev->frame->scope->parent;
    return result;
}

static value evaluate_fstring(evaluator *ev, const node *string)
{
    group *parts = make_group(ev, VALUE_LIST, NULL, string->items.count).group;
    for (uint32_t k = 0; k < parts->count; k++) {
        const node *part = string->items.items[k];
        if (part->kind != NODE_FORMATTED) {
            parts->items[k] = evaluate(ev, part);
            continue;
        }
        value shown = evaluate(ev, part->value);
        const char *spec =
            part->right ? need_string(ev, evaluate(ev, part->right), "a format") : "";
        ev->at = part->at;
        parts->items[k] = format_part(ev, shown, spec, part->conversion == 'r');
    }
    return join_text(ev, parts->items, parts->count);
}

static value evaluate_slice(evaluator *ev, const node *slice)
{
    const node *parts[] = {slice->left, slice->right, slice->value};
    value made = make_group(ev, VALUE_SLICE, NULL, TINCT_COUNT(parts));
    for (size_t k = 0; k < TINCT_COUNT(parts); k++)
        made.group->items[k] = parts[k] ? evaluate(ev, parts[k]) : NONE;
    return made;
}

static value evaluate_binary(evaluator *ev, const node *binary)
{
    value left = evaluate(ev, binary->left);
    value right = evaluate(ev, binary->right);
    ev->at = binary->at;
    return apply_binary(ev, binary->op, left, right);
}

/* A unary operator, an attribute or a subscript. */
static value evaluate_suffix(evaluator *ev, const node *expression)
{
    value base = evaluate_place(ev, expression->value);
    value key = expression->kind == NODE_SUBSCRIPT ? evaluate(ev, expression->right) : ABSENT;
    ev->at = expression->at;
    if (expression->kind == NODE_UNARY)
        return apply_unary(ev, expression->op, base);
    return key.kind ? get_item(ev, base, key) : get_attribute(ev, base, expression->text);
}

static value evaluate_constant(evaluator *ev, const node *constant)
{
    switch (constant->kind) {
    case NODE_INTEGER: return make_integer(constant->integer);
    case NODE_FLOAT: return make_float(constant->real);
    case NODE_STRING:
        if (strlen(constant->text) != constant->size)
            fail_unsupported(ev, "a string with a null character");
        return make_string(constant->text);
    case NODE_TRUE:
    case NODE_FALSE: return make_bool(constant->kind == NODE_TRUE);
    case NODE_NONE: return NONE;
    case NODE_ELLIPSIS: return (value){.kind = VALUE_ELLIPSIS};
    case NODE_SET:
    case NODE_SET_COMP: fail_unsupported(ev, "a set");
    case NODE_UNSUPPORTED: fail_unsupported(ev, constant->text);
    default: fail_with(ev, ERROR_SYNTAX, "this expression is not allowed here");
    }
}

value evaluate_place(evaluator *ev, const node *expression)
{
    ev->at = expression->at;
    spend(ev, 1);
    switch (expression->kind) {
    case NODE_NAME: return evaluate_name(ev, expression);
    case NODE_FSTRING: return evaluate_fstring(ev, expression);
    case NODE_TUPLE: return evaluate_items(ev, VALUE_TUPLE, &expression->items);
    case NODE_LIST: return evaluate_items(ev, VALUE_LIST, &expression->items);
    case NODE_DICT: return evaluate_dict(ev, expression);
    case NODE_LIST_COMP:
    case NODE_DICT_COMP:
    case NODE_GENERATOR: return evaluate_comprehension(ev, expression);
    case NODE_BINARY: return evaluate_binary(ev, expression);
    case NODE_LOGICAL: return evaluate_logical(ev, expression);
    case NODE_COMPARE: return evaluate_comparison(ev, expression);
    case NODE_TERNARY: return evaluate_ternary(ev, expression);
    case NODE_WALRUS: return evaluate_walrus(ev, expression);
    case NODE_UNARY:
    case NODE_ATTRIBUTE:
    case NODE_SUBSCRIPT: return evaluate_suffix(ev, expression);
    case NODE_SLICE: return evaluate_slice(ev, expression);
    case NODE_CALL: return evaluate_call(ev, expression);
    case NODE_LAMBDA: return define_function(ev, expression);
    default: return evaluate_constant(ev, expression);
    }
}

value evaluate(evaluator *ev, const node *expression)
{
    return read_value(ev, evaluate_place(ev, expression));
}
