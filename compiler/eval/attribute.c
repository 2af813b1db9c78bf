/* Attributes and methods. */
#include "compiler/eval/gradients.h"

static value search_class(evaluator *ev, const scope *class, const char *name)
{
    for (; class; class = class->parent) {
        value found = table_get(ev, &class->names, name);
        if (!found.kind && class->host)
            found = ev->compiler->host->look_up(ev, class->host, name);
        if (found.kind)
            return found;
    }
    return ABSENT;
}

/* `object` is absent when the member is reached through its class. */
static value bind_member(evaluator *ev, value member, value object, value class)
{
    if (member.kind == VALUE_HOST && object.kind)
        return GROUP(ev, VALUE_METHOD, member, object);
    if (member.kind != VALUE_FUNCTION || member.function->binding == BIND_NOTHING)
        return member;
    if (member.function->binding == BIND_CLASS)
        return GROUP(ev, VALUE_METHOD, member, class);
    if (!object.kind)
        return member;
    if (member.function->binding == BIND_PROPERTY)
        return apply_to(ev, member, &object, 1);
    return GROUP(ev, VALUE_METHOD, member, object);
}

value find_method(evaluator *ev, const char *prefix, value base, const char *name)
{
    value method = find_in_namespace(ev, prefix, name);
    return method.kind ? GROUP(ev, VALUE_METHOD, method, base) : ABSENT;
}

static value object_attribute(evaluator *ev, value object, const scope *from, const char *name)
{
    value class = {.kind = VALUE_CLASS, .scope = object.scope->parent};
    return bind_member(ev, search_class(ev, from, name), object, class);
}

value shape_attribute(const data_type *type, const char *name)
{
    if (type->kind == DATA_TENSOR && (same_text(name, "n") || same_text(name, "m")))
        return make_integer(type->shape[*name == 'm']);
    if (type->kind == DATA_TENSOR && same_text(name, "ndim"))
        return make_integer(type->rank);
    if (type->kind <= DATA_TENSOR && type->scalar && same_text(name, "dtype"))
        return make_type(data_scalar(type->scalar));
    return ABSENT;
}

static value tensor_attribute(evaluator *ev, value tensor, const char *name)
{
    const group *items = tensor.group;
    data_type shape = {DATA_TENSOR, .rank = items->rank, .shape = {items->rows, items->columns}};
    value found = shape_attribute(&shape, name);
    found = found.kind ? found : tensor_swizzle(ev, tensor, name, false);
    return found.kind ? found : find_method(ev, "tensor.", tensor, name);
}

static value struct_attribute(evaluator *ev, value base, const char *name)
{
    const data_type *record = base.group->record;
    int32_t member = find_member(record, name);
    if (member >= 0)
        return base.group->items[member];
    return bind_member(ev, search_class(ev, record->methods, name), base, make_type(record));
}

static value type_attribute(evaluator *ev, value type, const char *name)
{
    value found = bind_member(ev, search_class(ev, type.data->methods, name), ABSENT, type);
    found = found.kind ? found : shape_attribute(type.data, name);
    return found.kind ? found : find_method(ev, "type.", type, name);
}

static value super_attribute(evaluator *ev, const value *pair, const char *name)
{
    value member = search_class(ev, pair[0].scope, name);
    value class = pair[1];
    if (class.kind == VALUE_OBJECT)
        class = (value){.kind = VALUE_CLASS, .scope = class.scope->parent};
    value found = bind_member(ev, member, pair[1], class);
    return found.kind ? found : find_in_namespace(ev, "object.", name);
}

static value builtin_attribute(evaluator *ev, value base, const char *name)
{
    value found = find_in_namespace(ev, tinct_format(ev->arena, "%s.", base.builtin->name), name);
    return found.kind || !is_builtin(base, "ti.Vector") ? found
                                                        : find_in_namespace(ev, "ti.Matrix.", name);
}

/* Intrinsics trust their arguments, so they are only for the prelude and a host's own package. */
static bool is_hidden(const evaluator *ev, const char *name)
{
    return *name == '_' && name[1] != '_' && !ev->compiler->host && !ev->frame->scope->is_prelude;
}

value find_attribute(evaluator *ev, value base, const char *name)
{
    switch (base.kind) {
    case VALUE_TENSOR: return tensor_attribute(ev, base, name);
    case VALUE_STRUCT: return struct_attribute(ev, base, name);
    case VALUE_TYPE: return type_attribute(ev, base, name);
    case VALUE_FIELD:
    case VALUE_ARRAY: return field_attribute(ev, base, name);
    case VALUE_NODE: return node_attribute(ev, base, name);
    case VALUE_LIST: return find_method(ev, "list.", base, name);
    case VALUE_TUPLE: return find_method(ev, "tuple.", base, name);
    case VALUE_DICT: return find_method(ev, "dict.", base, name);
    case VALUE_STRING: return find_method(ev, "str.", base, name);
    case VALUE_INTEGER: return find_method(ev, "int.", base, name);
    case VALUE_NAMESPACE:
        return is_hidden(ev, name) ? ABSENT : find_in_namespace(ev, base.text, name);
    case VALUE_FUNCTION:
    case VALUE_METHOD: return derivative_attribute(ev, base, name);
    case VALUE_BUILTIN: return builtin_attribute(ev, base, name);
    case VALUE_MODULE: return table_get(ev, &base.scope->names, name);
    case VALUE_CLASS: return bind_member(ev, search_class(ev, base.scope, name), ABSENT, base);
    case VALUE_SUPER: return super_attribute(ev, base.group->items, name);
    case VALUE_HOST: return ev->compiler->host->attribute(ev, base, name);
    case VALUE_MISSING: refuse_missing(ev, base);
    case VALUE_OBJECT: {
        value own = table_get(ev, &base.scope->names, name);
        return own.kind ? own : object_attribute(ev, base, base.scope->parent, name);
    }
    default: return ABSENT;
    }
}

/* Whether a name is one of Taichi's that Tinct lacks, and not a mistake. */
static bool is_unsupported(evaluator *ev, value base, const char *name)
{
    static const char in_module[] = " ArgPack GUI algorithms aot argpack experimental graph linalg "
                                    "profiler reset sparse_matrix_builder tools ui ";
    static const char of_objects[] = " from_numpy from_torch to_numpy to_torch ";
    const char *word = tinct_format(ev->arena, " %s ", name);
    if (base.kind == VALUE_NAMESPACE)
        return strstr(in_module, word) != NULL;
    return base.kind >= VALUE_FIELD && base.kind <= VALUE_FUNCTION && strstr(of_objects, word);
}

/* A host's own form of such a value may have more attributes than the evaluator's. */
static bool is_hosts_too(value v)
{
    return is_literal(v) || is_sequence(v) || v.kind == VALUE_STRING || v.kind == VALUE_DICT ||
           v.kind == VALUE_FIELD;
}

value get_attribute(evaluator *ev, value base, const char *name)
{
    value found = find_attribute(ev, base, name);
    if (!found.kind && base.kind == VALUE_OBJECT)
        found = call_special(ev, base, "__getattr__", (value[]){make_string(name)}, 1);
    if (!found.kind && ev->compiler->host && ev->draft && is_hosts_too(base))
        found = ev->compiler->host->attribute(ev, base, name);
    if (found.kind)
        return found;
    const char *owner = describe_value(ev, base);
    if (is_unsupported(ev, base, name))
        fail_unsupported(ev, base.kind == VALUE_NAMESPACE
                                 ? tinct_format(ev->arena, "%s.%s", owner, name)
                                 : tinct_format(ev->arena, "'%s' of %s", name, owner));
    fail_with(ev, ERROR_ATTRIBUTE, "%s has no attribute '%s'", owner, name);
}

void set_attribute(evaluator *ev, value base, const char *name, value item)
{
    /* An attribute of a mesh's element, say, is written and not replaced. */
    bool is_open = base.kind == VALUE_OBJECT && (!base.scope->is_prelude || ev->frame->is_prelude);
    if (is_open || base.kind == VALUE_CLASS || base.kind == VALUE_MODULE) {
        table_set(ev, &base.scope->names, make_string(name), item);
        return;
    }
    value old = get_attribute(ev, base, name);
    int32_t member = base.kind == VALUE_STRUCT ? find_member(base.group->record, name) : -1;
    value positions = base.kind == VALUE_TENSOR ? tensor_swizzle(ev, base, name, true) : ABSENT;
    if (is_assignable(old) || (member < 0 && !positions.kind)) {
        write_value(ev, old, item);
    } else if (positions.kind) {
        tensor_replace(ev, base, positions, item);
    } else {
        replace_item(ev, base.group, member, convert_value(ev, item, type_of(ev, old)));
    }
}

value call_special(evaluator *ev, value object, const char *name, const value *others,
                   uint32_t count)
{
    if (object.kind == VALUE_MISSING)
        refuse_missing(ev, object);
    if (object.kind != VALUE_OBJECT && object.kind != VALUE_STRUCT && object.kind != VALUE_HOST)
        return ABSENT;
    value method = find_attribute(ev, object, name);
    return method.kind ? apply_to(ev, method, others, count) : ABSENT;
}
