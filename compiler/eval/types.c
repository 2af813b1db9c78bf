/* Types as values, and values of a given type. */
#include "compiler/eval/builtin.h"
#include "compiler/sparse/hooks.h"

static const data_type *tuple_type(evaluator *ev, const group *items,
                                   const data_type *(*each)(evaluator *ev, value v))
{
    spend(ev, items->count);
    data_member *members = TINCT_NEW(ev->arena, data_member, items->count);
    for (uint32_t k = 0; k < items->count; k++)
        members[k].type = each(ev, items->items[k]);
    return data_record(ev->arena, DATA_TUPLE, members, items->count);
}

const data_type *as_type(evaluator *ev, value v)
{
    if (v.kind == VALUE_TYPE)
        return v.data;
    if (is_sequence(v))
        return tuple_type(ev, v.group, need_type);
    const language_options *options = &ev->compiler->options;
    if (is_builtin(v, "float"))
        return data_scalar(options->default_fp);
    if (is_builtin(v, "int"))
        return data_scalar(options->default_ip);
    return is_builtin(v, "bool") ? data_scalar(TINCT_U1) : NULL;
}

const data_type *need_type(evaluator *ev, value v)
{
    const data_type *type = as_type(ev, v);
    if (!type)
        fail_with(ev, ERROR_TYPE, "expected a type, not %s", describe_value(ev, v));
    if (type->kind == DATA_TENSOR && (!type->scalar || !type->leaf_count))
        fail_with(ev, ERROR_TYPE, "this vector or matrix type needs a size and a dtype");
    return type;
}

tinct_type need_scalar_type(evaluator *ev, value v)
{
    const data_type *type = need_type(ev, v);
    if (type->kind != DATA_SCALAR)
        fail_with(ev, ERROR_TYPE, "expected a scalar type, not %s", data_name(ev->arena, type));
    return type->scalar;
}

const data_type *type_of(evaluator *ev, value v)
{
    if (is_number(v))
        return data_scalar(number_type(ev, v));
    if (v.kind == VALUE_STRUCT)
        return v.group->record;
    if (is_sequence(v))
        return tuple_type(ev, v.group, type_of);
    if (v.kind != VALUE_TENSOR)
        fail_with(ev, ERROR_TYPE, "%s has no data type", describe_value(ev, v));
    return data_tensor(ev->arena, tensor_type(ev, v), v.group->rank, v.group->rows,
                       v.group->columns);
}

int32_t find_member(const data_type *record, const char *name)
{
    for (uint32_t k = 0; record->kind == DATA_STRUCT && k < record->member_count; k++)
        if (same_text(record->members[k].name, name))
            return (int32_t)k;
    return -1;
}

/* A tensor, struct or tuple whose items are yet to be set. */
static value make_shell(evaluator *ev, const data_type *type)
{
    if (type->kind == DATA_TENSOR)
        return make_tensor(ev, type->rank, type->shape[0], type->shape[1]);
    bool is_struct = type->kind == DATA_STRUCT;
    value shell = make_group(ev, is_struct ? VALUE_STRUCT : VALUE_TUPLE, NULL, type->member_count);
    shell.group->record = is_struct ? type : NULL;
    return shell;
}

static const data_type *item_type(const data_type *type, uint32_t k)
{
    return type->kind == DATA_TENSOR ? data_scalar(type->scalar) : type->members[k].type;
}

typedef struct builder {
    value (*leaf)(evaluator *ev, data_leaf at, uint32_t number, const void *data);
    const void *data;
    const data_leaf *leaves;
    uint32_t next;
} builder;

static value build_part(evaluator *ev, builder *from, const data_type *type)
{
    if (type->kind == DATA_SCALAR) {
        uint32_t number = from->next++;
        return from->leaf(ev, from->leaves[number], number, from->data);
    }
    value built = make_shell(ev, type);
    for (uint32_t k = 0; k < built.group->count; k++)
        built.group->items[k] = build_part(ev, from, item_type(type, k));
    return built;
}

value build_value(evaluator *ev, const data_type *type,
                  value (*leaf)(evaluator *ev, data_leaf at, uint32_t number, const void *data),
                  const void *data)
{
    return build_part(ev, &(builder){leaf, data, type->leaves, 0}, type);
}

static value filled_leaf(evaluator *ev, data_leaf at, uint32_t number, const void *filler)
{
    (void)number;
    return cast_number(ev, *(const value *)filler, at.type);
}

value filled_value(evaluator *ev, const data_type *type, value number)
{
    return build_value(ev, type, filled_leaf, &number);
}

/* A member that is left out is zero. A number fills a tensor, and is the first member of a struct.
 */
static value convert_member(evaluator *ev, value v, const data_type *type)
{
    v = v.kind ? read_value(ev, v) : make_integer(0);
    if (is_number(v) && type->kind == DATA_STRUCT && type->member_count)
        return apply_to(ev, make_type(type), &v, 1);
    return is_number(v) ? filled_value(ev, type, v) : convert_value(ev, v, type);
}

static value construct_struct(evaluator *ev, const data_type *type, const arguments *given)
{
    value made = make_shell(ev, type);
    value *members = made.group->items;
    if (given->positional.count > type->member_count)
        fail_with(ev, ERROR_SYNTAX, "%s has only %u members", data_name(ev->arena, type),
                  type->member_count);
    for (uint32_t k = 0; k < given->positional.count; k++)
        members[k] = given->positional.items[k];
    for (uint32_t k = 0; k < given->keywords.entries.count; k++) {
        entry named = given->keywords.entries.items[k];
        const char *name = need_string(ev, named.key, "the name of a member");
        int32_t member = find_member(type, name);
        if (member < 0 || members[member].kind)
            fail_with(ev, ERROR_TYPE, "%s %s '%s'", data_name(ev->arena, type),
                      member < 0 ? "has no member" : "is given two values for", name);
        members[member] = named.item;
    }
    for (uint32_t k = 0; k < type->member_count; k++)
        members[k] = convert_member(ev, members[k], type->members[k].type);
    return made;
}

bool has_shape(value v, const data_type *type)
{
    switch (type->kind) {
    case DATA_SCALAR: return is_number(v);
    case DATA_TENSOR:
        return v.kind == VALUE_TENSOR && v.group->rows == type->shape[0] &&
               v.group->columns == type->shape[1];
    case DATA_TUPLE: return is_sequence(v) && v.group->count == type->member_count;
    default: break;
    }
    if (v.kind != VALUE_STRUCT || v.group->count != type->member_count)
        return false;
    for (uint32_t k = 0; k < type->member_count; k++)
        if (find_member(v.group->record, type->members[k].name) < 0)
            return false;
    return true;
}

value convert_value(evaluator *ev, value v, const data_type *type)
{
    v = read_value(ev, v);
    v = type->kind == DATA_TENSOR ? as_tensor(ev, v) : v;
    if (type->kind == DATA_STRUCT && v.kind == VALUE_DICT)
        return construct_struct(ev, type, &(arguments){.keywords = *v.table});
    if (!has_shape(v, type))
        fail_with(ev, ERROR_TYPE, "expected %s, not %s", data_name(ev->arena, type),
                  describe_value(ev, v));
    if (type->kind == DATA_SCALAR)
        return cast_number(ev, v, type->scalar);
    value result = make_shell(ev, type);
    for (uint32_t k = 0; k < result.group->count; k++) {
        uint32_t from = v.kind == VALUE_STRUCT
                            ? (uint32_t)find_member(v.group->record, type->members[k].name)
                            : k;
        result.group->items[k] = convert_value(ev, v.group->items[from], item_type(type, k));
    }
    return result;
}

void append_leaves(evaluator *ev, value list, value v)
{
    v = v.kind == VALUE_HOST ? as_tensor(ev, v) : read_value(ev, v);
    if (!is_compound(v) && !is_sequence(v)) {
        append_item(ev, list, v);
        return;
    }
    spend(ev, 1);
    for (uint32_t k = 0; k < v.group->count; k++)
        append_leaves(ev, list, v.group->items[k]);
}

/* From one number, or from any mix of numbers, vectors and lists that has enough elements. */
static value construct_tensor(evaluator *ev, const data_type *type, const arguments *given)
{
    value list = make_group(ev, VALUE_LIST, NULL, 0);
    const group *leaves = list.group;
    for (uint32_t k = 0; k < given->positional.count; k++)
        append_leaves(ev, list, given->positional.items[k]);
    bool fills = given->positional.count == 1 && is_number(given->positional.items[0]);
    if (!fills && leaves->count != type->leaf_count)
        fail_with(ev, ERROR_SYNTAX, "%s takes %u numbers, not %u", data_name(ev->arena, type),
                  type->leaf_count, leaves->count);
    value made = make_shell(ev, type);
    for (uint32_t k = 0; k < type->leaf_count; k++)
        made.group->items[k] = convert_value(ev, leaves->items[fills ? 0 : k], item_type(type, k));
    return made;
}

value construct_value(evaluator *ev, const data_type *type, const arguments *given)
{
    need_type(ev, make_type(type));
    if (type->kind == DATA_STRUCT)
        return construct_struct(ev, type, given);
    if (given->keywords.entries.count)
        fail_with(ev, ERROR_SYNTAX, "%s takes no keywords", data_name(ev->arena, type));
    if (type->kind == DATA_TENSOR)
        return construct_tensor(ev, type, given);
    if (given->positional.count != 1 || !is_number(given->positional.items[0]))
        fail_with(ev, ERROR_SYNTAX, "ti.%s takes one number; for a vector or matrix use ti.cast",
                  data_name(ev->arena, type));
    value number = given->positional.items[0];
    if (number.kind == VALUE_INTEGER && !integer_fits(integer_of(number), type->scalar))
        fail_with(ev, ERROR_TYPE, "the integer %s does not fit %s; ti.cast would wrap it",
                  format_value(ev, number, "", false).text, data_name(ev->arena, type));
    return convert_value(ev, number, type);
}

void value_to_bytes(evaluator *ev, value v, const data_type *type, void *bytes)
{
    value given = make_group(ev, VALUE_LIST, NULL, 0);
    value leaves = make_group(ev, VALUE_LIST, NULL, 0);
    append_leaves(ev, given, v);
    append_leaves(ev, leaves, convert_value(ev, v, type));
    memset(bytes, 0, type->size);
    for (uint32_t k = 0; k < type->leaf_count; k++) {
        data_leaf leaf = type->leaves[k];
        value was = type->kind <= DATA_TENSOR ? given.group->items[k] : leaves.group->items[k];
        if (tinct_type_is_integer(leaf.type) &&
            (!is_integer(was) || !integer_fits(integer_of(was), leaf.type)))
            fail_with(ev, ERROR_TYPE, "%s is not a value of type %s",
                      format_value(ev, was, "", false).text, tinct_type_name(leaf.type));
        uint64_t bits = literal_bits(leaves.group->items[k], leaf.type);
        memcpy((char *)bytes + leaf.offset, &bits, tinct_type_size(leaf.type));
    }
}

static value leaf_from_bytes(evaluator *ev, data_leaf at, uint32_t number, const void *bytes)
{
    (void)ev;
    (void)number;
    uint64_t bits = 0;
    memcpy(&bits, (const char *)bytes + at.offset, tinct_type_size(at.type));
    return literal_from_bits(at.type, bits);
}

value value_from_bytes(evaluator *ev, const data_type *type, const void *bytes)
{
    return build_value(ev, type, leaf_from_bytes, bytes);
}

static uint32_t optional_extent(evaluator *ev, value extent)
{
    int64_t size =
        is_given(extent) ? need_integer(ev, extent, "the size of a vector or matrix") : 0;
    if (is_given(extent) && (size < 1 || size > DATA_MAX_LEAVES))
        fail_with(ev, ERROR_VALUE, "the size of a vector or matrix must be from 1 to %d",
                  DATA_MAX_LEAVES);
    return (uint32_t)size;
}

/* What is left out matches anything, in an annotation. */
static value make_tensor_type(evaluator *ev, const builtin_call *call)
{
    uint32_t rank = call->variant;
    value dtype = call->args[rank];
    uint32_t rows = optional_extent(ev, call->args[0]);
    uint32_t columns = rank == 2 ? optional_extent(ev, call->args[1]) : 1;
    return make_type(is_given(dtype) ? tensor_of(ev, dtype, rank, rows, columns)
                                     : data_tensor(ev->arena, TINCT_VOID, rank, rows, columns));
}

data_type *struct_type(evaluator *ev, const table *members)
{
    uint32_t count = members->entries.count;
    data_member *typed = TINCT_NEW(ev->arena, data_member, count);
    for (uint32_t k = 0; k < count; k++) {
        entry member = members->entries.items[k];
        typed[k].name = need_string(ev, member.key, "the name of a member");
        typed[k].type = need_type(ev, member.item);
    }
    return data_record(ev->arena, DATA_STRUCT, typed, count);
}

static value make_struct_type(evaluator *ev, const builtin_call *call)
{
    return make_type(struct_type(ev, &call->rest.keywords));
}

static value infer_struct(evaluator *ev, const table *members)
{
    table types = {0};
    value made = make_group(ev, VALUE_STRUCT, NULL, members->entries.count);
    for (uint32_t k = 0; k < members->entries.count; k++) {
        entry member = members->entries.items[k];
        value item = member.item.kind == VALUE_DICT ? infer_struct(ev, member.item.table)
                                                    : as_tensor(ev, read_value(ev, member.item));
        made.group->items[k] = item;
        table_set(ev, &types, member.key, make_type(type_of(ev, item)));
    }
    made.group->record = struct_type(ev, &types);
    return made;
}

static value make_struct(evaluator *ev, const builtin_call *call)
{
    if (call->rest.positional.count == 0)
        return infer_struct(ev, &call->rest.keywords);
    value members = call->rest.positional.items[0];
    if (members.kind != VALUE_DICT || call->rest.positional.count > 1 ||
        call->rest.keywords.entries.count)
        fail_with(ev, ERROR_SYNTAX, "ti.Struct takes either one dict or keywords");
    return infer_struct(ev, members.table);
}

static value make_annotation(evaluator *ev, const builtin_call *call)
{
    annotation *made = TINCT_NEW(ev->arena, annotation, 1);
    *made = (annotation){.kind = call->variant, .ndim = -1};
    if (is_given(call->args[0])) {
        const data_type *pattern = as_type(ev, call->args[0]);
        made->element = pattern ? pattern : need_type(ev, call->args[0]);
    }
    if (is_given(call->args[1])) {
        int64_t ndim = need_integer(ev, call->args[1], "ndim");
        if (ndim < 0 || ndim > TINCT_IR_MAX_AXES)
            fail_with(ev, ERROR_VALUE, "ndim must be from 0 to %d", TINCT_IR_MAX_AXES);
        made->ndim = (int32_t)ndim;
    }
    made->needs_grad = need_truth(ev, call->args[2]);
    made->is_constant = is_given(call->args[2]) && !made->needs_grad;
    const char *boundary =
        is_given(call->args[3]) ? need_string(ev, call->args[3], "boundary") : "unsafe";
    made->clamps = same_text(boundary, "clamp");
    if (!made->clamps && !same_text(boundary, "unsafe"))
        fail_with(ev, ERROR_VALUE, "boundary must be \"unsafe\" or \"clamp\"");
    return (value){.kind = VALUE_ANNOTATION, .annotation = made};
}

static value make_adapted(evaluator *ev, const builtin_call *call)
{
    annotation made = {.kind = ARGUMENT_TEMPLATE, .ndim = -1, .adapter = call->args[0]};
    return (value){.kind = VALUE_ANNOTATION,
                   .annotation = tinct_clone(ev->arena, &made, 1, sizeof made)};
}

enum { IS_FLOAT, IS_INTEGRAL, IS_SIGNED, BITS };

static value type_fact(evaluator *ev, const builtin_call *call)
{
    tinct_type type = need_scalar_type(ev, call->args[0]);
    switch (call->variant) {
    case IS_FLOAT: return make_bool(tinct_type_is_float(type));
    case IS_INTEGRAL: return make_bool(!tinct_type_is_float(type));
    case IS_SIGNED: return make_bool(tinct_type_is_signed(type));
    default: return make_integer(type == TINCT_U1 ? 1 : 8 * tinct_type_size(type));
    }
}

const builtin type_builtins[] = {
    {"ti.types.vector", "n? dtype?", make_tensor_type, 1},
    {"ti.types.matrix", "n? m? dtype?", make_tensor_type, 2},
    {"ti.types.struct", "**", make_struct_type, 0},
    {"ti.Struct", "* **", make_struct, 0},
    {"ti.template", "", make_annotation, ARGUMENT_TEMPLATE},
    {"ti._adapted", "adapter", make_adapted, 0},
    {"ti.ref", "tp", make_annotation, ARGUMENT_TEMPLATE},
    {"ti.types.template", "", make_annotation, ARGUMENT_TEMPLATE},
    {"ti.types.ndarray", "dtype? ndim? needs_grad? boundary?", make_annotation, ARGUMENT_ARRAY},
    {"ti.types.is_real", "dtype", type_fact, IS_FLOAT},
    {"ti.types.is_integral", "dtype", type_fact, IS_INTEGRAL},
    {"ti.types.is_signed", "dtype", type_fact, IS_SIGNED},
    {"ti._is_float", "dtype", type_fact, IS_FLOAT},
    {"ti._is_signed", "dtype", type_fact, IS_SIGNED},
    {"ti._bits", "dtype", type_fact, BITS},
    {0},
};
