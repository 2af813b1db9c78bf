/* Iteration and subscripts. */
#include "compiler/eval/draft.h"

static int64_t count_steps(big start, big stop, big step)
{
    big count = step > 0 ? (stop - start + step - 1) / step : (start - stop - step - 1) / -step;
    return count < 0 ? 0 : count > INT64_MAX ? INT64_MAX : (int64_t)count;
}

static int64_t bound_of(evaluator *ev, value range, uint32_t k)
{
    return need_integer(ev, range.group->items[k], "a bound of a compile-time range");
}

static int64_t axis_length(evaluator *ev, value box, uint32_t axis)
{
    return count_steps(bound_of(ev, box, 2 * axis), bound_of(ev, box, 2 * axis + 1), 1);
}

static value character_at(evaluator *ev, value string, int64_t k)
{
    const char *start = string.text;
    for (; k > 0 || !starts_character(*start); start++)
        k -= starts_character(*start);
    spend(ev, (start - string.text) / 64);
    uint32_t size = 1;
    while (!starts_character(start[size]))
        size++;
    return make_string(tinct_clone(ev->arena, start, size, 1));
}

int64_t length_of(evaluator *ev, value iterable)
{
    int64_t count = 0;
    switch (iterable.kind) {
    case VALUE_TUPLE:
    case VALUE_LIST: return iterable.group->count;
    case VALUE_TENSOR: return iterable.group->rows;
    case VALUE_DICT: return iterable.table->entries.count;
    case VALUE_GROUPED: return length_of(ev, iterable.group->items[0]);
    case VALUE_RANGE:
        return count_steps(bound_of(ev, iterable, 0), bound_of(ev, iterable, 1),
                           bound_of(ev, iterable, 2));
    case VALUE_STRING:
        spend(ev, iterable.size / 64);
        for (uint32_t k = 0; k < iterable.size; k++)
            count += starts_character(iterable.text[k]);
        return count;
    case VALUE_BOX:
        count = 1;
        for (uint32_t axis = 0; axis < iterable.group->count / 2; axis++)
            count = count_steps(0, (big)count * axis_length(ev, iterable, axis), 1);
        return count;
    default: break;
    }
    value length = call_special(ev, iterable, "__len__", NULL, 0);
    if (!length.kind)
        fail_with(ev, ERROR_TYPE, "%s is not a compile-time sequence",
                  describe_value(ev, iterable));
    return need_integer(ev, length, "a length");
}

static value point_at(evaluator *ev, value box, int64_t k)
{
    value point = make_group(ev, VALUE_TUPLE, NULL, box.group->count / 2);
    for (uint32_t axis = point.group->count; axis-- > 0;) {
        int64_t length = axis_length(ev, box, axis);
        if (!length)
            fail_with(ev, ERROR_INDEX, "the ndrange is empty");
        point.group->items[axis] = make_integer(bound_of(ev, box, 2 * axis) + k % length);
        k /= length;
    }
    return point;
}

value item_at(evaluator *ev, value iterable, int64_t k)
{
    spend(ev, 1);
    const group *items = iterable.group;
    switch (iterable.kind) {
    case VALUE_TUPLE:
    case VALUE_LIST: return items->items[k];
    case VALUE_DICT: return iterable.table->entries.items[k].key;
    case VALUE_STRING: return character_at(ev, iterable, k);
    case VALUE_RANGE:
        return make_integer(bound_of(ev, iterable, 0) + (big)k * bound_of(ev, iterable, 2));
    case VALUE_BOX: return point_at(ev, iterable, k);
    case VALUE_GROUPED: return as_tensor(ev, item_at(ev, items->items[0], k));
    case VALUE_TENSOR:
        if (items->rank == 1)
            return items->items[k];
        return make_group(ev, VALUE_LIST, items->items + k * items->columns, items->columns);
    default: return get_item(ev, iterable, make_integer(k));
    }
}

value as_iterable(evaluator *ev, value v)
{
    value items = call_special(ev, v, "__iter__", NULL, 0);
    return items.kind ? items : v;
}

value as_list(evaluator *ev, value iterable)
{
    iterable = as_iterable(ev, read_value(ev, iterable));
    value list = make_group(ev, VALUE_LIST, NULL, length_of(ev, iterable));
    for (uint32_t k = 0; k < list.group->count; k++)
        list.group->items[k] = item_at(ev, iterable, k);
    return list;
}

static int64_t slice_bound(evaluator *ev, value bound, int64_t count, int64_t step, bool is_start)
{
    int64_t lowest = step < 0 ? -1 : 0;
    int64_t highest = count + lowest;
    if (!is_given(bound))
        return is_start == (step > 0) ? lowest : highest;
    int64_t at = need_integer(ev, bound, "a bound of a slice");
    at += at < 0 ? count : 0;
    return at < lowest ? lowest : at > highest ? highest : at;
}

int64_t resolve_slice(evaluator *ev, value slice, int64_t count, int64_t *start, int64_t *step)
{
    const value *parts = slice.group->items;
    *step = is_given(parts[2]) ? need_integer(ev, parts[2], "the step of a slice") : 1;
    if (*step == 0)
        fail_with(ev, ERROR_VALUE, "the step of a slice cannot be zero");
    *start = slice_bound(ev, parts[0], count, *step, true);
    return count_steps(*start, slice_bound(ev, parts[1], count, *step, false), *step);
}

static value take_slice(evaluator *ev, value base, value slice)
{
    int64_t start, step;
    int64_t count = resolve_slice(ev, slice, length_of(ev, base), &start, &step);
    value part = make_group(ev, base.kind == VALUE_TUPLE ? VALUE_TUPLE : VALUE_LIST, NULL, count);
    for (int64_t k = 0; k < count; k++)
        part.group->items[k] = item_at(ev, base, start + k * step);
    return base.kind == VALUE_STRING ? join_text(ev, part.group->items, part.group->count) : part;
}

static int64_t position_in(evaluator *ev, value base, value key)
{
    if (is_number(key) && !is_literal(as_literal(ev, key)))
        fail_with(ev, ERROR_TYPE,
                  "the index of %s must be known at compile time; use ti.static or a ti.Vector",
                  describe_value(ev, base));
    int64_t count = length_of(ev, base);
    int64_t k = need_integer(ev, key, "an index");
    if (k < -count || k >= count)
        fail_with(ev, ERROR_INDEX, "index %lld is out of range for %s of length %lld", (long long)k,
                  describe_value(ev, base), (long long)count);
    return k < 0 ? k + count : k;
}

/* A copy with no run-time parts. */
static value need_key(evaluator *ev, value key)
{
    key = as_literal(ev, key);
    if (is_number(key) && !is_literal(key))
        fail_with(ev, ERROR_TYPE, "the key of a dict must be known at compile time");
    if (!is_sequence(key) && !is_compound(key))
        return key;
    key = copy_group(ev, key);
    for (uint32_t k = 0; k < key.group->count; k++)
        key.group->items[k] = need_key(ev, key.group->items[k]);
    return key;
}

value key_for(evaluator *ev, value dict, value key)
{
    if (dict.table->has_run_time_keys)
        fail_with(ev, ERROR_TYPE,
                  "the keys of this dict are not known at compile time, so it can only be listed");
    return need_key(ev, key);
}

/* How many entries a dict has is fixed at compile time, so the run checks that no two are one. */
static void require_new_key(evaluator *ev, const table *dict, value key)
{
    spend(ev, dict->entries.count);
    for (uint32_t k = 0; k < dict->entries.count; k++) {
        value earlier = dict->entries.items[k].key;
        if (is_number(earlier) && (earlier.kind == VALUE_SCALAR || key.kind == VALUE_SCALAR))
            emit_site(ev, SITE_ASSERT, number_binary(ev, OPERATOR_NE, earlier, key),
                      make_string("two keys of a dict turned out to be equal"));
    }
}

void add_entry(evaluator *ev, value dict, value key, value item)
{
    key = as_literal(ev, key);
    key = key.kind == VALUE_SCALAR ? key : need_key(ev, key);
    dict.table->has_run_time_keys |= key.kind == VALUE_SCALAR;
    if (dict.table->has_run_time_keys && is_number(key) && !table_find(ev, dict.table, key))
        require_new_key(ev, dict.table, key);
    table_set(ev, dict.table, key, item);
}

value get_item(evaluator *ev, value base, value key)
{
    switch (base.kind) {
    case VALUE_FIELD:
    case VALUE_ARRAY: return index_storage(ev, base, key);
    case VALUE_TENSOR: return tensor_item(ev, base, key, false);
    case VALUE_TUPLE:
    case VALUE_LIST:
    case VALUE_RANGE:
    case VALUE_STRING:
        if (key.kind == VALUE_SLICE)
            return take_slice(ev, base, key);
        return item_at(ev, base, position_in(ev, base, key));
    case VALUE_STRUCT:
        if (key.kind == VALUE_STRING)
            return get_attribute(ev, base, key.text);
        break;
    case VALUE_DICT: {
        const value *found = table_find(ev, base.table, key_for(ev, base, key));
        if (!found)
            fail_with(ev, ERROR_KEY, "the dict has no such key: %s",
                      is_literal(key) || key.kind == VALUE_STRING
                          ? format_value(ev, key, "", true).text
                          : describe_value(ev, key));
        return *found;
    }
    case VALUE_BUILTIN: /* the annotation tuple[a, b] */
        return is_sequence(key) ? key : GROUP(ev, VALUE_TUPLE, key);
    default: break;
    }
    value item = call_special(ev, base, "__getitem__", &key, 1);
    if (!item.kind)
        fail_with(ev, ERROR_TYPE, "%s cannot be indexed", describe_value(ev, base));
    return item;
}

/* Replaces `count` items of a list. */
static void splice(evaluator *ev, value list, int64_t start, int64_t count, value items)
{
    check_owner(ev, list.group->owner);
    const group *old = copy_group(ev, list).group;
    list.group->count = (uint32_t)start;
    for (uint32_t k = 0; k < items.group->count; k++)
        append_item(ev, list, items.group->items[k]);
    for (int64_t k = start + count; k < old->count; k++)
        append_item(ev, list, old->items[k]);
}

static void set_slice(evaluator *ev, value list, value slice, value items)
{
    int64_t start, step;
    int64_t count = resolve_slice(ev, slice, list.group->count, &start, &step);
    if (step != 1)
        fail_unsupported(ev, "changing a slice of a list that has a step");
    splice(ev, list, start, count, as_list(ev, items));
}

void set_item(evaluator *ev, value base, value key, value item)
{
    if (base.kind == VALUE_DICT) {
        table_set(ev, base.table, key_for(ev, base, key), item);
    } else if (base.kind == VALUE_LIST && key.kind == VALUE_SLICE) {
        set_slice(ev, base, key, item);
    } else if (base.kind == VALUE_LIST) {
        check_owner(ev, base.group->owner);
        base.group->items[position_in(ev, base, key)] = item;
    } else if (base.kind == VALUE_STRUCT) {
        set_attribute(ev, base, need_string(ev, key, "the name of a member"), item);
    } else if (base.kind == VALUE_TENSOR && !is_assignable(base)) {
        tensor_replace(ev, base, tensor_item(ev, base, key, true), item);
    } else if (!call_special(ev, base, "__setitem__", (value[]){key, item}, 2).kind) {
        write_value(ev, get_item(ev, base, key), item);
    }
}

void delete_item(evaluator *ev, value base, value key)
{
    if (base.kind == VALUE_DICT) {
        table_remove(ev, base.table, key_for(ev, base, key));
    } else if (base.kind != VALUE_LIST) {
        fail_with(ev, ERROR_TYPE, "cannot delete from %s", describe_value(ev, base));
    } else if (key.kind == VALUE_SLICE) {
        set_slice(ev, base, key, make_group(ev, VALUE_LIST, NULL, 0));
    } else {
        check_owner(ev, base.group->owner);
        int64_t at = position_in(ev, base, key);
        value *items = base.group->items;
        spend(ev, (--base.group->count - at) / 64);
        memmove(items + at, items + at + 1, (base.group->count - at) * sizeof *items);
    }
}
