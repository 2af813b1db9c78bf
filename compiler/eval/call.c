/* Calls. Any function but a real one is inlined: its body is evaluated afresh for each. */
#include "compiler/eval/builtin.h"
#include "compiler/eval/real.h"

static void add_keyword(evaluator *ev, arguments *given, value key, value item)
{
    if (table_find(ev, &given->keywords, key))
        fail_with(ev, ERROR_SYNTAX, "the argument '%s' is given twice", key.text);
    table_set(ev, &given->keywords, key, item);
}

void collect_arguments(evaluator *ev, const node_list *written, arguments *given)
{
    for (uint32_t k = 0; k < written->count; k++) {
        const node *argument = written->items[k];
        bool is_plain = argument->kind != NODE_KEYWORD && argument->kind != NODE_STARRED &&
                        argument->kind != NODE_DOUBLE_STARRED;
        value v = evaluate_place(ev, is_plain ? argument : argument->value);
        if (is_plain) {
            TINCT_PUSH(ev->arena, given->positional, v);
        } else if (argument->kind == NODE_KEYWORD) {
            add_keyword(ev, given, make_string(argument->text), v);
        } else {
            const group *items = as_list(ev, v).group;
            for (uint32_t at = 0; at < items->count; at++) {
                value item = items->items[at];
                if (argument->kind == NODE_STARRED)
                    TINCT_PUSH(ev->arena, given->positional, item);
                else
                    add_keyword(ev, given, make_string(need_string(ev, item, "a keyword")),
                                get_item(ev, v, item));
            }
        }
    }
}

value evaluate_call(evaluator *ev, const node *call)
{
    value callee = evaluate(ev, call->value);
    bool is_static = is_builtin(callee, "ti.static");
    bool static_arguments = is_static || is_builtin(callee, "ti.static_assert");
    arguments given = {0};
    ev->frame->static_depth += static_arguments;
    collect_arguments(ev, &call->items, &given);
    ev->frame->static_depth -= static_arguments;
    ev->at = call->at;
    value result = apply(ev, callee, &given);
    ev->at = call->at;
    if (is_static)
        ev->static_call = call;
    return result;
}

static void match_keyword(evaluator *ev, const node *definition, value *values, entry keyword)
{
    const node_list *parameters = &definition->items;
    for (uint32_t k = 0; k < parameters->count; k++) {
        const node *parameter = parameters->items[k];
        if (parameter->parameter == PARAMETER_DOUBLE_STAR) {
            table_set(ev, values[k].table, keyword.key, read_value(ev, keyword.item));
            return;
        }
        if (parameter->parameter == PARAMETER_STAR ||
            parameter->parameter == PARAMETER_POSITIONAL_ONLY ||
            !same_text(parameter->text, keyword.key.text))
            continue;
        if (values[k].kind)
            fail_with(ev, ERROR_SYNTAX, "%s is given '%s' twice", definition->text,
                      parameter->text);
        values[k] = keyword.item;
        return;
    }
    fail_with(ev, ERROR_SYNTAX, "%s has no parameter '%s'", definition->text, keyword.key.text);
}

value *match_arguments(evaluator *ev, const function *callee, const arguments *given)
{
    const node *definition = callee->definition;
    value *values = TINCT_NEW(ev->arena, value, definition->items.count);
    uint32_t used = 0;
    for (uint32_t k = 0; k < definition->items.count; k++) {
        parameter_kind kind = definition->items.items[k]->parameter;
        if (kind == PARAMETER_DOUBLE_STAR) {
            values[k] = make_dict(ev);
        } else if (kind == PARAMETER_STAR) {
            values[k] = make_group(ev, VALUE_TUPLE, NULL, 0);
            while (used < given->positional.count)
                append_item(ev, values[k], read_value(ev, given->positional.items[used++]));
        } else if (kind != PARAMETER_KEYWORD_ONLY && used < given->positional.count) {
            values[k] = given->positional.items[used++];
        }
    }
    if (used < given->positional.count)
        fail_with(ev, ERROR_SYNTAX, "%s takes %u argument%s, not %u", definition->text, used,
                  used == 1 ? "" : "s", given->positional.count);
    for (uint32_t k = 0; k < given->keywords.entries.count; k++)
        match_keyword(ev, definition, values, given->keywords.entries.items[k]);
    for (uint32_t k = 0; k < definition->items.count; k++) {
        values[k] = values[k].kind ? values[k] : callee->defaults[k];
        if (!values[k].kind)
            fail_with(ev, ERROR_SYNTAX, "%s needs the argument '%s'", definition->text,
                      definition->items.items[k]->text);
    }
    return values;
}

frame *push_frame(evaluator *ev, const function *callee, scope *names)
{
    uint32_t depth = ev->frame ? ev->frame->depth + 1 : 0;
    if (depth > MAX_CALL_DEPTH)
        fail_with(ev, ERROR_LIMIT, "calls nest past the limit of %d%s", MAX_CALL_DEPTH,
                  ev->frame->emits ? "; a @ti.func can recurse only under ti.static" : "");
    frame *pushed = TINCT_NEW(ev->arena, frame, 1);
    *pushed = (frame){.caller = ev->frame,
                      .function = callee,
                      .called_at = ev->at,
                      .scope = names,
                      .depth = depth,
                      .regions = ev->draft ? ev->draft->regions : 0,
                      .is_prelude = names->is_prelude};
    return ev->frame = pushed;
}

void pop_frame(evaluator *ev)
{
    ev->at = ev->frame->called_at;
    ev->frame = ev->frame->caller;
}

value convert_result(evaluator *ev, const function *callee, value result)
{
    value wanted = callee->annotations[callee->definition->items.count];
    if (needs_annotations(callee) && is_given(result) && !is_given(wanted))
        fail_with(ev, ERROR_SYNTAX,
                  "a %s that returns a value needs an annotation, such as `-> ti.f32`",
                  callee->kind == FUNCTION_KERNEL ? "kernel" : "real function");
    const data_type *type = as_type(ev, wanted);
    if (!type || !type->size)
        return result;
    if (type->kind == DATA_SCALAR && result.kind == VALUE_TENSOR && !needs_annotations(callee))
        return apply_cast(ev, result, type->scalar);
    return convert_value(ev, result, type);
}

value run_function(evaluator *ev, const function *callee, const value *values, bool emits)
{
    const node *definition = callee->definition;
    frame *in = push_frame(ev, callee, make_scope(ev, SCOPE_FUNCTION, callee->closure));
    in->emits = emits;
    for (uint32_t k = 0; k < definition->items.count; k++)
        table_set(ev, &in->scope->names, make_string(definition->items.items[k]->text), values[k]);
    execute_block(ev, &definition->body);
    if (emits && !in->result.kind && as_type(ev, callee->annotations[definition->items.count])) {
        ev->at = definition->at;
        fail_with(ev, ERROR_SYNTAX, "%s has a return type but returns nothing", definition->text);
    }
    pop_frame(ev);
    return in->result.kind ? in->result : NONE;
}

bool is_template(const function *callee, uint32_t parameter)
{
    value wanted = callee->annotations[parameter];
    if (!wanted.kind)
        return parameter == 0 && callee->owner;
    return wanted.kind == VALUE_ANNOTATION && wanted.annotation->kind == ARGUMENT_TEMPLATE;
}

value bind_template(evaluator *ev, const function *callee, uint32_t parameter, value given)
{
    value wanted = callee->annotations[parameter];
    if (wanted.kind != VALUE_ANNOTATION || !wanted.annotation->adapter.kind)
        return given;
    return apply_to(ev, wanted.annotation->adapter, &given, 1);
}

/* A tensor type may leave its sizes or its scalar open. */
static bool matches(const data_type *pattern, const data_type *type)
{
    if (pattern->kind != DATA_TENSOR || type->kind != DATA_TENSOR)
        return data_equal(pattern, type);
    return pattern->rank == type->rank && (!pattern->scalar || pattern->scalar == type->scalar) &&
           (!pattern->shape[0] || pattern->shape[0] == type->shape[0]) &&
           (!pattern->shape[1] || pattern->shape[1] == type->shape[1]);
}

void check_array(evaluator *ev, const char *name, const annotation *wanted, value given)
{
    bool is_array = given.kind == VALUE_ARRAY;
    if (!is_array && (given.kind != VALUE_FIELD || !given.field->is_array))
        fail_with(ev, ERROR_TYPE, "'%s' takes an ndarray, not %s", name, describe_value(ev, given));
    const data_type *type = is_array ? given.array->form.element : given.field->info.type;
    uint32_t ndim = is_array ? given.array->form.ndim : given.field->info.ndim;
    if (wanted->element && !matches(wanted->element, type))
        fail_with(ev, ERROR_TYPE, "'%s' takes an ndarray of %s, not of %s", name,
                  data_name(ev->arena, wanted->element), data_name(ev->arena, type));
    if (wanted->ndim >= 0 && (uint32_t)wanted->ndim != ndim)
        fail_with(ev, ERROR_TYPE, "'%s' takes an ndarray with ndim=%d, not %u", name, wanted->ndim,
                  ndim);
}

static value pass_to_func(evaluator *ev, const function *callee, uint32_t parameter, value v)
{
    value wanted = callee->annotations[parameter];
    if (is_template(callee, parameter))
        return bind_template(ev, callee, parameter, v);
    const char *name = callee->definition->items.items[parameter]->text;
    if (wanted.kind == VALUE_ANNOTATION) {
        check_array(ev, name, wanted.annotation, v);
        return v;
    }
    const data_type *type = as_type(ev, wanted);
    if (type && type->kind == DATA_TENSOR && type->size && v.kind == VALUE_TENSOR &&
        !has_shape(v, type))
        fail_with(ev, ERROR_SYNTAX, "the parameter '%s' of %s takes %s, not %s", name,
                  callee->definition->text, data_name(ev->arena, type), describe_value(ev, v));
    if (type && type->kind == DATA_SCALAR)
        v = apply_cast(ev, v, type->scalar);
    else if (type && type->size)
        v = convert_value(ev, v, type);
    return declare_value(ev, v);
}

static value call_function(evaluator *ev, function *callee, const arguments *given)
{
    const char *name = callee->definition->text;
    if (callee->kind == FUNCTION_KERNEL && ev->draft)
        fail_with(ev, ERROR_SYNTAX, "a kernel cannot call the kernel %s; make that a @ti.func",
                  name);
    bool is_real = callee->kind == FUNCTION_REAL;
    if ((callee->kind == FUNCTION_FUNC || is_real) && !ev->draft && !callee->is_prelude)
        fail_with(ev, ERROR_SYNTAX, "%s is a @ti.%s, which only a kernel can call", name,
                  is_real ? "real_func" : "func");
    value *values = match_arguments(ev, callee, given);
    if (is_real)
        return call_real(ev, callee, values);
    bool emits = callee->kind != FUNCTION_PLAIN && ev->draft;
    for (uint32_t k = 0; k < callee->definition->items.count; k++)
        values[k] = emits ? pass_to_func(ev, callee, k, values[k]) : read_value(ev, values[k]);
    if (!ev->draft && (callee->kind == FUNCTION_KERNEL || callee->kind == FUNCTION_FUNC))
        return launch_kernel(ev, callee, values);
    return run_function(ev, callee, values, emits);
}

static value call_method(evaluator *ev, const group *method, const arguments *given)
{
    arguments all = {.keywords = given->keywords};
    TINCT_PUSH(ev->arena, all.positional, method->items[1]);
    for (uint32_t k = 0; k < given->positional.count; k++)
        TINCT_PUSH(ev->arena, all.positional, given->positional.items[k]);
    return apply(ev, method->items[0], &all);
}

static value instantiate(evaluator *ev, scope *class, const arguments *given)
{
    value object = {.kind = VALUE_OBJECT, .scope = make_scope(ev, SCOPE_CLASS, class)};
    value initialiser = find_attribute(ev, object, "__init__");
    if (initialiser.kind)
        apply(ev, initialiser, given);
    else if (given->positional.count || given->keywords.entries.count)
        fail_with(ev, ERROR_TYPE, "%s takes no arguments", class->name);
    return object;
}

value apply(evaluator *ev, value callee, const arguments *given)
{
    spend(ev, 1);
    switch (callee.kind) {
    case VALUE_BUILTIN: return call_builtin(ev, callee.builtin, given);
    case VALUE_FUNCTION: return call_function(ev, callee.function, given);
    case VALUE_METHOD: return call_method(ev, callee.group, given);
    case VALUE_TYPE: return construct_value(ev, callee.data, given);
    case VALUE_CLASS: return instantiate(ev, callee.scope, given);
    case VALUE_HOST: return ev->compiler->host->call(ev, callee.pointer, given);
    case VALUE_OBJECT: return apply(ev, get_attribute(ev, callee, "__call__"), given);
    case VALUE_TENSOR: /* m(i, j) is an older spelling of m[i, j] */
        return get_item(
            ev, callee,
            make_group(ev, VALUE_TUPLE, given->positional.items, given->positional.count));
    case VALUE_MISSING: refuse_missing(ev, callee);
    default: fail_with(ev, ERROR_TYPE, "%s cannot be called", describe_value(ev, callee));
    }
}

value apply_to(evaluator *ev, value callee, const value *positional, uint32_t count)
{
    return apply(ev, callee, &(arguments){.positional = {(value *)positional, count, count}});
}
