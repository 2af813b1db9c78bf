/* Operators on values of every kind. */
#include "compiler/eval/draft.h"

enum { MAX_OPERANDS = 3 };

static bool same_shape(value a, value b)
{
    if (a.kind != b.kind || a.group->count != b.group->count)
        return false;
    return a.kind == VALUE_STRUCT || a.group->rows == b.group->rows;
}

value map_elements(evaluator *ev, element_function *each, int variant, const value *operands,
                   uint32_t count)
{
    value whole[MAX_OPERANDS] = {0};
    value model = ABSENT;
    for (uint32_t k = 0; k < count; k++) {
        whole[k] = as_tensor(ev, read_value(ev, operands[k]));
        if (is_number(whole[k]))
            continue;
        if (!is_compound(whole[k]))
            fail_with(ev, ERROR_TYPE, "expected a number, a vector or a matrix, not %s",
                      describe_value(ev, whole[k]));
        if (model.kind && !same_shape(model, whole[k]))
            fail_with(ev, ERROR_TYPE, "the shapes of %s and %s do not match",
                      describe_value(ev, model), describe_value(ev, whole[k]));
        model = model.kind ? model : whole[k];
    }
    if (!model.kind)
        return each(ev, variant, whole);
    value result = copy_group(ev, model);
    for (uint32_t at = 0; at < result.group->count; at++) {
        value parts[MAX_OPERANDS];
        for (uint32_t k = 0; k < count; k++)
            parts[k] = is_compound(whole[k]) ? whole[k].group->items[at] : whole[k];
        result.group->items[at] = map_elements(ev, each, variant, parts, count);
    }
    return result;
}

static value each_binary(evaluator *ev, int op, const value *operands)
{
    return number_binary(ev, op, operands[0], operands[1]);
}

static value each_unary(evaluator *ev, int op, const value *operands)
{
    return number_unary(ev, op, operands[0]);
}

static value each_select(evaluator *ev, int unused, const value *operands)
{
    (void)unused;
    return number_select(ev, operands[0], operands[1], operands[2]);
}

static value each_cast(evaluator *ev, int type, const value *operands)
{
    return cast_number(ev, operands[0], type);
}

/* The methods of the left operand, and of the right. */
static const char *const special_names[OPERATOR_COUNT][2] = {
    [OPERATOR_ADD] = {"__add__", "__radd__"},
    [OPERATOR_SUB] = {"__sub__", "__rsub__"},
    [OPERATOR_MUL] = {"__mul__", "__rmul__"},
    [OPERATOR_MATMUL] = {"__matmul__", "__rmatmul__"},
    [OPERATOR_DIV] = {"__truediv__", "__rtruediv__"},
    [OPERATOR_FLOORDIV] = {"__floordiv__", "__rfloordiv__"},
    [OPERATOR_MOD] = {"__mod__", "__rmod__"},
    [OPERATOR_POW] = {"__pow__", "__rpow__"},
    [OPERATOR_SHL] = {"__lshift__", "__rlshift__"},
    [OPERATOR_SHR] = {"__rshift__", "__rrshift__"},
    [OPERATOR_BIT_AND] = {"__and__", "__rand__"},
    [OPERATOR_BIT_OR] = {"__or__", "__ror__"},
    [OPERATOR_BIT_XOR] = {"__xor__", "__rxor__"},
    [OPERATOR_EQ] = {"__eq__", "__eq__"},
    [OPERATOR_NE] = {"__ne__", "__ne__"},
    [OPERATOR_LT] = {"__lt__", "__gt__"},
    [OPERATOR_LE] = {"__le__", "__ge__"},
    [OPERATOR_GT] = {"__gt__", "__lt__"},
    [OPERATOR_GE] = {"__ge__", "__le__"}};

static value special_binary(evaluator *ev, operator_kind op, value a, value b)
{
    if (!special_names[op][0])
        return ABSENT;
    value result = call_special(ev, a, special_names[op][0], &b, 1);
    return result.kind ? result : call_special(ev, b, special_names[op][1], &a, 1);
}

static value whole_equal(evaluator *ev, value a, value b);

static value dicts_equal(evaluator *ev, value a, value b)
{
    spend(ev, 1 + a.table->entries.count);
    value all = make_bool(a.table->entries.count == b.table->entries.count);
    for (uint32_t k = 0; k < a.table->entries.count && (!is_literal(all) || all.low); k++) {
        entry own = a.table->entries.items[k];
        const value *other = table_find(ev, b.table, key_for(ev, b, own.key));
        all = number_binary(ev, OPERATOR_AND, all,
                            other ? whole_equal(ev, own.item, *other) : make_bool(false));
    }
    return all;
}

/* One truth for two whole values, which is known only at run time if a number in them is. */
static value whole_equal(evaluator *ev, value a, value b)
{
    if (is_number(a) && is_number(b))
        return apply_binary(ev, OPERATOR_EQ, as_literal(ev, a), as_literal(ev, b));
    if (a.kind == VALUE_DICT && b.kind == VALUE_DICT)
        return dicts_equal(ev, a, b);
    if ((!is_sequence(a) && !is_compound(a)) || !same_shape(a, b)) {
        bool same = values_equal(ev, a, b, false);
        value said = same ? ABSENT : special_binary(ev, OPERATOR_EQ, a, b);
        return said.kind ? as_truth(ev, said) : make_bool(same);
    }
    spend(ev, 1 + a.group->count);
    value all = make_bool(true);
    for (uint32_t k = 0; k < a.group->count && (!is_literal(all) || all.low); k++)
        all = number_binary(ev, OPERATOR_AND, all,
                            whole_equal(ev, a.group->items[k], b.group->items[k]));
    return all;
}

bool need_equal(evaluator *ev, value a, value b)
{
    return need_truth(ev, whole_equal(ev, a, b));
}

static bool contains(evaluator *ev, value whole, value part)
{
    if (whole.kind == VALUE_DICT)
        return table_find(ev, whole.table, key_for(ev, whole, part)) != NULL;
    if (whole.kind == VALUE_STRING)
        return strstr(whole.text, need_string(ev, part, "what is sought in a string")) != NULL;
    value said = call_special(ev, whole, "__contains__", &part, 1);
    if (said.kind)
        return need_truth(ev, said);
    whole = as_iterable(ev, whole);
    for (int64_t k = 0, count = length_of(ev, whole); k < count; k++)
        if (need_equal(ev, item_at(ev, whole, k), part))
            return true;
    return false;
}

static bool is_identical(evaluator *ev, value a, value b)
{
    if (is_sequence(a) || is_compound(a) || a.kind == VALUE_DICT)
        return a.kind == b.kind && a.pointer == b.pointer;
    return values_equal(ev, a, b, true);
}

static bool is_text(value v)
{
    return v.kind == VALUE_STRING || v.kind == VALUE_MESSAGE;
}

static value concatenate(evaluator *ev, const value *parts, uint32_t count)
{
    if (is_text(parts[0]))
        return join_text(ev, parts, count);
    value whole = make_group(ev, parts[0].kind, NULL, 0);
    for (uint32_t k = 0; k < count; k++)
        for (uint32_t at = 0; at < parts[k].group->count; at++)
            append_item(ev, whole, parts[k].group->items[at]);
    return whole;
}

static value repeat(evaluator *ev, value part, value times)
{
    int64_t count = need_integer(ev, times, "a count of repeats");
    if (count <= 0)
        return is_text(part) ? make_string("") : make_group(ev, part.kind, NULL, 0);
    group *parts = make_group(ev, VALUE_LIST, NULL, count).group;
    for (uint32_t k = 0; k < parts->count; k++)
        parts->items[k] = part;
    return concatenate(ev, parts->items, parts->count);
}

/* By the first items that differ, as Python orders strings and sequences. */
static value compare_in_order(evaluator *ev, operator_kind op, value a, value b)
{
    if (a.kind == VALUE_STRING)
        return literal_binary(ev, op, make_integer(strcmp(a.text, b.text)), make_integer(0));
    for (uint32_t k = 0; k < a.group->count && k < b.group->count; k++)
        if (!need_equal(ev, a.group->items[k], b.group->items[k]))
            return apply_binary(ev, op, a.group->items[k], b.group->items[k]);
    return literal_binary(ev, op, make_integer(a.group->count), make_integer(b.group->count));
}

/* Python's operators on strings, tuples and lists; absent if none applies. */
static value sequence_binary(evaluator *ev, operator_kind op, value a, value b)
{
    bool a_repeats = is_sequence(a) || a.kind == VALUE_STRING;
    bool b_repeats = is_sequence(b) || b.kind == VALUE_STRING;
    bool alike = a_repeats && a.kind == b.kind;
    if (op == OPERATOR_ADD && (alike || (is_text(a) && is_text(b))))
        return concatenate(ev, (value[]){a, b}, 2);
    if (op == OPERATOR_MUL && ((a_repeats && is_integer(b)) || (b_repeats && is_integer(a))))
        return a_repeats ? repeat(ev, a, b) : repeat(ev, b, a);
    if (op == OPERATOR_MOD && a.kind == VALUE_STRING)
        return format_percent(ev, a, b);
    if (op >= OPERATOR_LT && op <= OPERATOR_GE && alike)
        return compare_in_order(ev, op, a, b);
    return ABSENT;
}

static bool is_arithmetic(value v, value other)
{
    return is_number(v) || is_compound(v) || (is_sequence(v) && other.kind == VALUE_TENSOR);
}

value apply_binary(evaluator *ev, operator_kind op, value a, value b)
{
    if (a.kind == VALUE_MISSING || b.kind == VALUE_MISSING)
        refuse_missing(ev, a.kind == VALUE_MISSING ? a : b);
    a = read_value(ev, a);
    b = read_value(ev, b);
    if (op == OPERATOR_IS || op == OPERATOR_IS_NOT)
        return make_bool(is_identical(ev, a, b) == (op == OPERATOR_IS));
    if (op == OPERATOR_IN || op == OPERATOR_NOT_IN)
        return make_bool(contains(ev, b, a) == (op == OPERATOR_IN));
    if (is_number(a) && is_number(b) && op != OPERATOR_MATMUL)
        return number_binary(ev, op, a, b);
    if (a.kind == VALUE_HOST && (b.kind == VALUE_TENSOR || b.kind == VALUE_SCALAR))
        a = as_tensor(ev, a);
    if (b.kind == VALUE_HOST && (a.kind == VALUE_TENSOR || a.kind == VALUE_SCALAR))
        b = as_tensor(ev, b);
    value result = special_binary(ev, op, a, b);
    result = result.kind ? result : sequence_binary(ev, op, a, b);
    if (result.kind)
        return result;
    if (is_arithmetic(a, b) && is_arithmetic(b, a))
        return op == OPERATOR_MATMUL ? tensor_matmul(ev, as_tensor(ev, a), as_tensor(ev, b))
                                     : map_elements(ev, each_binary, op, (value[]){a, b}, 2);
    if (op == OPERATOR_EQ)
        return whole_equal(ev, a, b);
    if (op == OPERATOR_NE)
        return number_unary(ev, OPERATOR_NOT, whole_equal(ev, a, b));
    fail_with(ev, ERROR_TYPE, "'%s' cannot take %s and %s", operator_spelling(op),
              describe_value(ev, a), describe_value(ev, b));
}

value apply_in_place(evaluator *ev, operator_kind op, value a, value b)
{
    if (a.kind == VALUE_LIST && op == OPERATOR_ADD && b.kind != VALUE_TENSOR) {
        apply_to(ev, get_attribute(ev, a, "extend"), &b, 1);
        return a;
    }
    value result = ABSENT;
    if (a.kind == VALUE_OBJECT) /* __add__ gives __iadd__ */
        result =
            call_special(ev, a, tinct_format(ev->arena, "__i%s", special_names[op][0] + 2), &b, 1);
    return result.kind ? result : apply_binary(ev, op, a, b);
}

value apply_unary(evaluator *ev, operator_kind op, value a)
{
    value result = op == OPERATOR_NEG ? call_special(ev, a, "__neg__", NULL, 0) : ABSENT;
    if (result.kind)
        return result;
    if (is_number(a) || is_compound(a))
        return map_elements(ev, each_unary, op, &a, 1);
    if (op != OPERATOR_NOT)
        fail_with(ev, ERROR_TYPE, "'%s' cannot take %s", operator_spelling(op),
                  describe_value(ev, a));
    return make_bool(!need_truth(ev, a));
}

value apply_select(evaluator *ev, value condition, value a, value b)
{
    if (!is_sequence(a) || a.kind != b.kind || a.group->count != b.group->count ||
        !is_number(condition))
        return map_elements(ev, each_select, 0, (value[]){condition, a, b}, 3);
    value result = copy_group(ev, a);
    for (uint32_t k = 0; k < a.group->count; k++)
        result.group->items[k] = apply_select(ev, condition, a.group->items[k], b.group->items[k]);
    return result;
}

value apply_cast(evaluator *ev, value v, tinct_type type)
{
    return map_elements(ev, each_cast, type, &v, 1);
}

value as_condition(evaluator *ev, value v)
{
    if (v.kind == VALUE_TENSOR)
        fail_with(ev, ERROR_SYNTAX,
                  "a condition must be a scalar, not %s; use .any(), .all() or ti.select",
                  describe_value(ev, v));
    if (is_number(v) && !is_literal(v))
        return cast_number(ev, read_value(ev, v), TINCT_U1);
    return emit_bits(ev, TINCT_U1, need_truth(ev, v));
}

value as_truth(evaluator *ev, value v)
{
    return v.kind == VALUE_SCALAR ? as_condition(ev, v) : make_bool(need_truth(ev, v));
}
