/* Vectors and matrices: making, indexing and multiplying them, and their built-in methods. */
#include "compiler/eval/builtin.h"
#include "compiler/eval/draft.h"

value make_tensor(evaluator *ev, uint32_t rank, int64_t rows, int64_t columns)
{
    if ((big)rows * columns > DATA_MAX_LEAVES)
        fail_with(ev, ERROR_LIMIT, "a vector or matrix is past the limit of %d elements",
                  DATA_MAX_LEAVES);
    value tensor = make_group(ev, VALUE_TENSOR, NULL, rows * columns);
    tensor.group->rank = rank;
    tensor.group->rows = (uint32_t)rows;
    tensor.group->columns = (uint32_t)columns;
    return tensor;
}

tinct_type tensor_type(evaluator *ev, value tensor)
{
    tinct_type type = TINCT_VOID;
    for (uint32_t k = 0; k < tensor.group->count; k++)
        type = promote(type, number_type(ev, tensor.group->items[k]));
    return type ? type : ev->compiler->options.default_ip;
}

/* Its items keep their own types. */
static value gather(evaluator *ev, value list)
{
    const group *rows = list.group;
    bool nested = rows->count && !is_number(rows->items[0]);
    int64_t columns = nested ? length_of(ev, rows->items[0]) : 1;
    value tensor = make_tensor(ev, 1 + nested, rows->count, columns);
    for (uint32_t k = 0; k < rows->count; k++) {
        value row = read_value(ev, rows->items[k]);
        if (nested && (is_number(row) || length_of(ev, row) != columns))
            fail_with(ev, ERROR_TYPE, "the rows of a matrix must have one length");
        for (int64_t column = 0; column < columns; column++) {
            value item = nested ? read_value(ev, item_at(ev, row, column)) : row;
            if (!is_number(item))
                fail_with(ev, ERROR_TYPE, "a vector or matrix holds numbers, not %s",
                          describe_value(ev, item));
            tensor.group->items[k * columns + column] = item;
        }
    }
    return tensor;
}

/* Gives the items one type. Literals stay literal, so that they keep their precision. */
static value unify(evaluator *ev, value tensor)
{
    tinct_type type = tensor_type(ev, tensor);
    for (uint32_t k = 0; k < tensor.group->count; k++) {
        value *item = &tensor.group->items[k];
        if (number_type(ev, *item) == type)
            continue;
        if (is_literal(*item) && type == ev->compiler->options.default_fp)
            *item = make_float(real_of(*item));
        else
            *item = cast_number(ev, *item, type);
    }
    return tensor;
}

value as_tensor(evaluator *ev, value v)
{
    value listed = v.kind == VALUE_HOST ? call_special(ev, v, "tolist", NULL, 0) : ABSENT;
    v = listed.kind ? listed : v;
    return is_sequence(v) ? gather(ev, v) : v;
}

static value tensor_shape(evaluator *ev, value tensor)
{
    value extents[] = {make_integer(tensor.group->rows), make_integer(tensor.group->columns)};
    return make_group(ev, VALUE_TUPLE, extents, tensor.group->rank);
}

value tensor_matmul(evaluator *ev, value a, value b)
{
    if (a.kind != VALUE_TENSOR || b.kind != VALUE_TENSOR)
        fail_with(ev, ERROR_TYPE, "'@' takes vectors and matrices, not %s and %s",
                  describe_value(ev, a), describe_value(ev, b));
    uint32_t rows = a.group->rank == 1 ? 1 : a.group->rows;
    uint32_t inner = b.group->rows;
    uint32_t columns = b.group->columns;
    if (a.group->count != rows * inner || !inner)
        fail_with(ev, ERROR_TYPE, "the shapes of %s and %s do not match for '@'",
                  describe_value(ev, a), describe_value(ev, b));
    value product = a.group->rank == 1 ? make_tensor(ev, 1, columns, 1)
                                       : make_tensor(ev, b.group->rank, rows, columns);
    spend(ev, (uint64_t)product.group->count * inner);
    for (uint32_t at = 0; at < product.group->count; at++) {
        value *sum = &product.group->items[at];
        for (uint32_t k = 0; k < inner; k++) {
            value term = number_binary(ev, OPERATOR_MUL, a.group->items[at / columns * inner + k],
                                       b.group->items[k * columns + at % columns]);
            *sum = k ? number_binary(ev, OPERATOR_ADD, *sum, term) : term;
        }
    }
    return a.group->rank + b.group->rank == 2 ? product.group->items[0] : product;
}

static value pick(evaluator *ev, value tensor, value at, bool positions)
{
    if (is_literal(at))
        return positions ? at : tensor.group->items[at.low];
    if (positions)
        fail_with(ev, ERROR_TYPE, "a run-time index can assign only to a variable");
    return choose_item(ev, tensor, at);
}

/* An element of an ndarray with boundary="clamp" clamps the indices of its components too. */
static bool is_clamped(value tensor)
{
    const value *first = tensor.group->items;
    return tensor.group->count && first->kind == VALUE_CELL &&
           first->element->storage.kind == VALUE_ARRAY && first->element->storage.array->clamps;
}

/* An index that is in range, or else is checked at run time. */
static value checked_index(evaluator *ev, value tensor, value index, uint32_t extent)
{
    index = as_literal(ev, read_value(ev, index));
    if (!is_number(index) || tinct_type_is_float(number_type(ev, index)))
        fail_with(ev, ERROR_TYPE, "an index must be an integer, not %s", describe_value(ev, index));
    if (is_clamped(tensor)) {
        index = number_function(ev, TINCT_OP_MAX, index, make_integer(0));
        index = number_function(ev, TINCT_OP_MIN, index, make_integer(extent - 1));
    }
    if (is_literal(index)) {
        big at = integer_of(index);
        at += at < 0 && !ev->frame->emits ? extent : 0;
        if (at >= 0 && at < extent)
            return make_integer(at);
        /* An unrolled loop may put such an index in a branch that never runs. */
        if (!ev->draft || !ev->draft->branches || !extent)
            fail_with(ev, at < 0 ? ERROR_SYNTAX : ERROR_INDEX, "index %s is out of range for %s",
                      format_value(ev, index, "", false).text, describe_value(ev, tensor));
    }
    index = cast_number(ev, index, promote(number_type(ev, index), TINCT_I32));
    if (ev->compiler->options.check_bounds) {
        const char *format = tinct_format(ev->arena, "index {%s} is out of range for %s",
                                          tinct_type_name(index.type), describe_value(ev, tensor));
        value limit = emit_integer(ev, index.type, extent);
        value check = emit_site(ev, SITE_INDEX, EMIT(ev, TINCT_OP_INSIDE, TINCT_U1, index, limit),
                                GROUP(ev, VALUE_MESSAGE, make_string(format), index));
        /* The check gives the index, so that a select can defer it: see passes.h. */
        inst_at(ev, check.ref)->order = TINCT_ORDER_RELAXED;
        inst_at(ev, check.ref)->type = index.type;
        index.ref = check.ref;
    }
    return index;
}

/* The indices that an index or a slice takes on one axis. */
static const group *axis_indices(evaluator *ev, value tensor, value key, uint32_t extent)
{
    if (key.kind != VALUE_SLICE)
        return GROUP(ev, VALUE_LIST, checked_index(ev, tensor, key, extent)).group;
    int64_t start, step;
    group *indices =
        make_group(ev, VALUE_LIST, NULL, resolve_slice(ev, key, extent, &start, &step)).group;
    for (uint32_t k = 0; k < indices->count; k++)
        indices->items[k] = make_integer(start + k * step);
    return indices;
}

value tensor_item(evaluator *ev, value tensor, value key, bool positions)
{
    const group *whole = tensor.group;
    if (key.kind == VALUE_INTEGER && whole->rank == 1 && !key.high && key.low < whole->count)
        return pick(ev, tensor, key, positions);
    bool several = is_sequence(key) || key.kind == VALUE_TENSOR;
    uint32_t count = several ? key.group->count : 1;
    const value *keys = several ? key.group->items : &key;
    if (count != whole->rank && (count != 1 || whole->columns != 1))
        fail_with(ev, ERROR_INDEX, "%s takes %s, not %u", describe_value(ev, tensor),
                  whole->rank == 1 ? "one index" : "two indices", count);
    value second = count == 2 ? keys[1] : make_integer(0);
    const group *rows = axis_indices(ev, tensor, keys[0], whole->rows);
    const group *columns = axis_indices(ev, tensor, second, whole->columns);
    uint32_t rank = (keys[0].kind == VALUE_SLICE) + (second.kind == VALUE_SLICE);
    value part = rank == 2 ? make_tensor(ev, 2, rows->count, columns->count)
                           : make_tensor(ev, 1, rows->count * columns->count, 1);
    for (uint32_t k = 0; k < part.group->count; k++) {
        value at = rows->items[k / columns->count];
        if (count == 2)
            at = number_binary(ev, OPERATOR_ADD,
                               number_binary(ev, OPERATOR_MUL, at, make_integer(whole->columns)),
                               columns->items[k % columns->count]);
        part.group->items[k] = pick(ev, tensor, at, positions);
    }
    return rank ? part : part.group->items[0];
}

value tensor_swizzle(evaluator *ev, value tensor, const char *name, bool positions)
{
    static const char *const alphabets[] = {"xyzw", "rgba", "stpq"};
    size_t count = strlen(name);
    for (size_t k = 0; k < TINCT_COUNT(alphabets) && count <= 4; k++) {
        if (strspn(name, alphabets[k]) != count || tensor.group->columns != 1)
            continue;
        value part = make_tensor(ev, 1, (int64_t)count, 1);
        for (size_t letter = 0; letter < count; letter++) {
            int64_t at = strchr(alphabets[k], name[letter]) - alphabets[k];
            if (at >= tensor.group->count)
                fail_with(ev, ERROR_SYNTAX, "%s has no component '%c'", describe_value(ev, tensor),
                          name[letter]);
            part.group->items[letter] = pick(ev, tensor, make_integer(at), positions);
        }
        return count == 1 ? part.group->items[0] : part;
    }
    return ABSENT;
}

static value replace_one(evaluator *ev, int unused, const value *operands)
{
    (void)unused;
    return GROUP(ev, VALUE_TUPLE, operands[0], operands[1]);
}

void tensor_replace(evaluator *ev, value tensor, value positions, value item)
{
    if (is_number(positions) && !is_number(item))
        fail_with(ev, ERROR_TYPE, "cannot assign %s to one element", describe_value(ev, item));
    value pairs = map_elements(ev, replace_one, 0, (value[]){positions, item}, 2);
    if (is_number(positions))
        pairs = GROUP(ev, VALUE_LIST, pairs);
    for (uint32_t k = 0; k < pairs.group->count; k++) {
        const value *pair = pairs.group->items[k].group->items;
        tinct_type type = tensor.group->items[pair[0].low].type;
        replace_item(ev, tensor.group, pair[0].low,
                     type ? cast_number(ev, pair[1], type) : pair[1]);
    }
}

static value construct(evaluator *ev, const builtin_call *call)
{
    value from = call->args[0].kind == VALUE_HOST ? as_tensor(ev, call->args[0]) : call->args[0];
    if (!is_sequence(from) && from.kind != VALUE_TENSOR && from.kind != VALUE_RANGE)
        fail_with(ev, ERROR_TYPE, "a vector or matrix is made from a list, not %s",
                  describe_value(ev, from));
    value tensor = gather(ev, as_list(ev, from));
    if (is_given(call->args[1]))
        return apply_cast(ev, tensor, need_scalar_type(ev, call->args[1]));
    return unify(ev, tensor);
}

static value reduce(evaluator *ev, const builtin_call *call)
{
    const group *items = call->args[0].group;
    if (!items->count)
        fail_with(ev, ERROR_VALUE, "the vector is empty");
    value total = ABSENT;
    for (uint32_t k = 0; k < items->count; k++) {
        value item = items->items[k];
        if (call->variant == TINCT_OP_MIN || call->variant == TINCT_OP_MAX) {
            total = k ? number_function(ev, call->variant, total, item) : item;
        } else if (call->variant == TINCT_OP_ADD) {
            total = k ? number_binary(ev, OPERATOR_ADD, total, item) : item;
        } else {
            operator_kind op = call->variant == TINCT_OP_AND ? OPERATOR_AND : OPERATOR_OR;
            item = as_truth(ev, item);
            total = k ? number_binary(ev, op, total, item) : item;
        }
    }
    return total;
}

static value cast(evaluator *ev, const builtin_call *call)
{
    return apply_cast(ev, call->args[0], need_scalar_type(ev, call->args[1]));
}

static value fill(evaluator *ev, const builtin_call *call)
{
    value tensor = call->args[0];
    if (is_assignable(tensor)) {
        write_value(ev, tensor, call->args[1]);
        return NONE;
    }
    for (uint32_t k = 0; k < tensor.group->count; k++)
        tensor_replace(ev, tensor, make_integer(k), call->args[1]);
    return NONE;
}

static value to_list(evaluator *ev, const builtin_call *call)
{
    return as_list(ev, call->args[0]);
}

static value shape(evaluator *ev, const builtin_call *call)
{
    value v = as_tensor(ev, call->args[0]);
    return v.kind == VALUE_TENSOR ? tensor_shape(ev, v) : make_group(ev, VALUE_TUPLE, NULL, 0);
}

static value dtype(evaluator *ev, const builtin_call *call)
{
    value v = as_tensor(ev, call->args[0]);
    return make_type(
        data_scalar(v.kind == VALUE_TENSOR ? tensor_type(ev, v) : type_of(ev, v)->scalar));
}

const builtin tensor_builtins[] = {
    {"ti.Vector", "arr dt?", construct, 0},
    {"ti.Matrix", "arr dt?", construct, 0},
    {"tensor.sum", "self", reduce, TINCT_OP_ADD},
    {"tensor.min", "self", reduce, TINCT_OP_MIN},
    {"tensor.max", "self", reduce, TINCT_OP_MAX},
    {"tensor.all", "self", reduce, TINCT_OP_AND},
    {"tensor.any", "self", reduce, TINCT_OP_OR},
    {"tensor.cast", "self dtype", cast, 0},
    {"ti.cast", "obj dtype", cast, 0},
    {"tensor.fill", "&self val", fill, 0},
    {"tensor.to_list", "self", to_list, 0},
    {"tensor.get_shape", "&self", shape, 0},
    {"tensor.element_type", "&self", dtype, 0},
    {"ti._shape", "&x", shape, 0},
    {"ti._dtype", "&x", dtype, 0},
    {0},
};
