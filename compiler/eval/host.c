/* The operations that a host asks of the evaluator by name. */
#include "compiler/eval/host.h"

static operator_kind spelt(evaluator *ev, value spelling, operator_kind first)
{
    const char *text = need_string(ev, spelling, "an operator");
    for (operator_kind op = first; op < OPERATOR_COUNT; op++)
        if (same_text(operator_spelling(op), text))
            return op;
    fail_with(ev, ERROR_VALUE, "'%s' is not an operator", text);
}

static value binary(evaluator *ev, const builtin_call *call)
{
    operator_kind op = spelt(ev, call->args[0], OPERATOR_ADD);
    return apply_binary(ev, op, call->args[1], call->args[2]);
}

static value unary(evaluator *ev, const builtin_call *call)
{
    return apply_unary(ev, spelt(ev, call->args[0], OPERATOR_NOT), call->args[1]);
}

static value same(evaluator *ev, const builtin_call *call)
{
    return call->variant ? as_literal(ev, call->args[0]) : call->args[0];
}

static value truth(evaluator *ev, const builtin_call *call)
{
    return make_bool(need_truth(ev, call->args[0]));
}

static value items(evaluator *ev, const builtin_call *call)
{
    return as_list(ev, call->args[0]);
}

static value named(evaluator *ev, const builtin_call *call)
{
    const char *prefix = need_string(ev, call->args[0], "a namespace");
    return get_attribute(ev, make_text(VALUE_NAMESPACE, prefix),
                         need_string(ev, call->args[1], "a name"));
}

static value attribute(evaluator *ev, const builtin_call *call)
{
    const char *name = need_string(ev, call->args[1], "a name");
    if (!call->args[2].kind)
        return get_attribute(ev, call->args[0], name);
    set_attribute(ev, call->args[0], name, read_value(ev, call->args[2]));
    return NONE;
}

static value item(evaluator *ev, const builtin_call *call)
{
    value key = read_value(ev, call->args[1]);
    if (!call->args[2].kind)
        return get_item(ev, call->args[0], key);
    set_item(ev, call->args[0], key, read_value(ev, call->args[2]));
    return NONE;
}

static value invoke(evaluator *ev, const builtin_call *call)
{
    const value *args = call->args + call->variant;
    value callee = call->args[0];
    if (call->variant)
        callee = get_attribute(ev, callee, need_string(ev, call->args[1], "a name"));
    const group *positional = as_list(ev, args[1]).group;
    arguments given = {.positional = {positional->items, positional->count, positional->count}};
    if (args[2].kind == VALUE_DICT)
        given.keywords = *args[2].table;
    return apply(ev, callee, &given);
}

static value data_type_of(evaluator *ev, const builtin_call *call)
{
    return make_type(need_type(ev, call->args[0]));
}

/* The names that some top-level statements bind, such as an import of `*`. */
static value bound_names(evaluator *ev, const builtin_call *call)
{
    const char *text = need_string(ev, call->args[0], "a module's source");
    scope *names = make_scope(ev, SCOPE_MODULE, NULL);
    run_module(ev, names, "<host>", text, strlen(text));
    return as_list(ev, (value){.kind = VALUE_DICT, .table = &names->names});
}

static value method(evaluator *ev, const builtin_call *call)
{
    return make_group(ev, VALUE_METHOD, call->args, 2);
}

/* A constant is converted as the top level would, so that it emits nothing and stays a literal. */
static value convert_quietly(evaluator *ev, value v, const data_type *type)
{
    value leaves = make_group(ev, VALUE_LIST, NULL, 0);
    if (is_assignable(v))
        return v;
    append_leaves(ev, leaves, v);
    evaluator there = *ev;
    there.draft = NULL;
    for (uint32_t k = 0; k < leaves.group->count; k++)
        there.draft = is_literal(leaves.group->items[k]) ? there.draft : ev->draft;
    return convert_value(&there, v, type);
}

/* Its items may be places, and are taken as they are. */
static value tensor(evaluator *ev, const builtin_call *call)
{
    const group *numbers = as_list(ev, call->args[0]).group;
    uint32_t rank = (uint32_t)need_integer(ev, call->args[1], "a rank");
    int64_t columns = need_integer(ev, call->args[2], "a count of columns");
    value made = make_tensor(ev, rank, columns > 0 ? numbers->count / columns : 0, columns);
    for (uint32_t k = 0; k < made.group->count; k++) {
        value number = numbers->items[k];
        if (!is_number(number))
            fail_with(ev, ERROR_TYPE, "a vector or matrix holds numbers, not %s",
                      describe_value(ev, number));
        made.group->items[k] = is_given(call->args[3])
                                   ? convert_quietly(ev, number, need_type(ev, call->args[3]))
                                   : number;
    }
    return made;
}

static value record(evaluator *ev, const builtin_call *call)
{
    const data_type *type = need_type(ev, call->args[0]);
    value made = as_list(ev, call->args[1]);
    if (type->kind != DATA_STRUCT || made.group->count != type->member_count)
        fail_with(ev, ERROR_TYPE, "these are not the members of %s", data_name(ev->arena, type));
    made.kind = VALUE_STRUCT;
    made.group->record = type;
    for (uint32_t k = 0; k < type->member_count; k++)
        made.group->items[k] = convert_quietly(ev, made.group->items[k], type->members[k].type);
    return made;
}

static scope *host_scope(evaluator *ev, scope_kind kind, value names)
{
    if (names.kind != VALUE_HOST)
        fail_with(ev, ERROR_TYPE, "expected an object, not %s", describe_value(ev, names));
    scope *made = make_scope(ev, kind, NULL);
    made->host = names.pointer;
    return made;
}

static value record_type(evaluator *ev, const builtin_call *call)
{
    if (call->args[0].kind != VALUE_DICT)
        fail_with(ev, ERROR_TYPE, "a struct's members are a dict");
    data_type *type = struct_type(ev, call->args[0].table);
    if (is_given(call->args[1]))
        type->methods = host_scope(ev, SCOPE_CLASS, call->args[1]);
    return make_type(type);
}

/* An expression for what the host has evaluated already: a name that no program can spell. */
static node *stand_in(evaluator *ev, scope *names, position at, value given, const char *key)
{
    value v = table_get(ev, given.table, key);
    if (!v.kind)
        return NULL;
    node *name = TINCT_NEW(ev->arena, node, 1);
    *name = (node){.kind = NODE_NAME, .at = at};
    name->text = tinct_format(ev->arena, "<%u>", names->names.entries.count);
    table_set(ev, &names->names, make_string(name->text), v);
    return name;
}

static node *parse_definition(evaluator *ev, const value *args)
{
    const char *path = need_string(ev, args[0], "a path");
    uint32_t line = (uint32_t)need_integer(ev, args[1], "a line");
    const char *text = need_string(ev, args[2], "a function's source");
    const node *module = parse_text(ev, path, text, args[2].size, line);
    if (!module->body.count || module->body.items[0]->kind != NODE_DEF)
        fail_with(ev, ERROR_SYNTAX, "%s:%u: this is not a `def`", path, line);
    return module->body.items[0];
}

/* The source of one `def`, with its annotations and defaults by name. The decorator takes the place
 * of those in the source. */
static value define(evaluator *ev, const builtin_call *call)
{
    node *definition = parse_definition(ev, call->args);
    scope *names = host_scope(ev, SCOPE_MODULE, call->args[3]);
    value annotations = call->args[4], defaults = call->args[5];
    if (annotations.kind != VALUE_DICT || defaults.kind != VALUE_DICT)
        fail_with(ev, ERROR_TYPE, "annotations and defaults are dicts");
    for (uint32_t k = 0; k < definition->items.count; k++) {
        node *parameter = definition->items.items[k];
        parameter->annotation = stand_in(ev, names, parameter->at, annotations, parameter->text);
        parameter->value = stand_in(ev, names, parameter->at, defaults, parameter->text);
    }
    definition->annotation = stand_in(ev, names, definition->at, annotations, "return");
    push_frame(ev, NULL, names)->called_at = (position){0};
    value made = define_function(ev, definition);
    made = apply_to(ev, call->args[6], &made, 1);
    pop_frame(ev);
    return made;
}

/* The host knows which of its objects are alike, so each call gives a new number. */
static value constant(evaluator *ev, const builtin_call *call)
{
    compiler *self = ev->compiler;
    if (ev->arena != &self->arena)
        fail_with(ev, ERROR_RUNTIME, "a kernel cannot be called while another is being compiled");
    TINCT_PUSH(ev->arena, self->constants, call->args[0]);
    return make_integer(self->constants.count);
}

static const builtin host_operations[] = {
    {"name", "namespace name", named, 0},
    {"tensor", "&items rank columns dtype", tensor, 0},
    {"binary", "operator a b", binary, 0},
    {"call", "&callee arguments keywords?", invoke, 0},
    {"call_method", "&base name arguments keywords?", invoke, 1},
    {"type", "dtype", data_type_of, 0},
    {"names", "source", bound_names, 0},
    {"attribute", "&base name value?", attribute, 0},
    {"item", "&base key value?", item, 0},
    {"same", "&value", same, false},
    {"literal", "value", same, true},
    {"unary", "operator a", unary, 0},
    {"truth", "value", truth, 0},
    {"list", "iterable", items, 0},
    {"method", "&function object", method, 0},
    {"struct", "&type members", record, 0},
    {"struct_type", "members methods", record_type, 0},
    {"function", "path line source names annotations defaults decorator", define, 0},
    {"constant", "value", constant, 0},
};

value apply_host_operation(evaluator *ev, const char *name, const arguments *given)
{
    position at = ev->at;
    for (size_t k = 0; k < TINCT_COUNT(host_operations); k++) {
        if (!same_text(host_operations[k].name, name))
            continue;
        value result = call_builtin(ev, &host_operations[k], given);
        ev->at = at;
        return result;
    }
    fail_with(ev, ERROR_NAME, "there is no operation '%s'", name);
}

void element_to_bytes(evaluator *ev, value v, const data_type *type, void *bytes)
{
    v = is_number(v) ? filled_value(ev, type, v) : convert_value(ev, v, type);
    value_to_bytes(ev, v, type, bytes);
}
