/* Python's lists, tuples, dicts and strings. What would be an iterator is a list. */
#include "compiler/eval/builtin.h"

static value to_sequence(evaluator *ev, const builtin_call *call)
{
    value made =
        call->args[0].kind ? as_list(ev, call->args[0]) : make_group(ev, VALUE_LIST, NULL, 0);
    made.kind = call->variant;
    return made;
}

static value update_dict(evaluator *ev, value dict, value from, const table *keywords)
{
    const group *items = from.kind ? as_list(ev, from).group : NULL;
    for (uint32_t k = 0; items && k < items->count; k++) {
        value item = items->items[k];
        if (from.kind == VALUE_DICT)
            set_item(ev, dict, item, get_item(ev, from, item));
        else
            set_item(ev, dict, get_item(ev, item, make_integer(0)),
                     get_item(ev, item, make_integer(1)));
    }
    for (uint32_t k = 0; k < keywords->entries.count; k++)
        set_item(ev, dict, keywords->entries.items[k].key, keywords->entries.items[k].item);
    return dict;
}

static value to_dict(evaluator *ev, const builtin_call *call)
{
    return update_dict(ev, make_dict(ev), call->args[0], &call->rest.keywords);
}

static value update(evaluator *ev, const builtin_call *call)
{
    update_dict(ev, call->args[0], call->args[1], &call->rest.keywords);
    return NONE;
}

/* With a function, this is `map`. */
static value zip(evaluator *ev, const builtin_call *call)
{
    uint32_t width = call->rest.positional.count;
    int64_t count = width ? INT64_MAX : 0;
    value *columns = TINCT_NEW(ev->arena, value, width);
    for (uint32_t k = 0; k < width; k++) {
        columns[k] = as_iterable(ev, call->rest.positional.items[k]);
        int64_t length = length_of(ev, columns[k]);
        count = length < count ? length : count;
    }
    value rows = make_group(ev, VALUE_LIST, NULL, count);
    for (int64_t at = 0; at < count; at++) {
        value row = make_group(ev, VALUE_TUPLE, NULL, width);
        for (uint32_t k = 0; k < width; k++)
            row.group->items[k] = item_at(ev, columns[k], at);
        rows.group->items[at] =
            call->args[0].kind ? apply_to(ev, call->args[0], row.group->items, width) : row;
    }
    return rows;
}

static value filter(evaluator *ev, const builtin_call *call)
{
    const group *items = as_list(ev, call->args[1]).group;
    value kept = make_group(ev, VALUE_LIST, NULL, 0);
    for (uint32_t k = 0; k < items->count; k++) {
        value item = items->items[k];
        if (need_truth(ev, is_given(call->args[0]) ? apply_to(ev, call->args[0], &item, 1) : item))
            append_item(ev, kept, item);
    }
    return kept;
}

static value enumerate(evaluator *ev, const builtin_call *call)
{
    big first = call->args[1].kind ? need_integer(ev, call->args[1], "start") : 0;
    value pairs = as_list(ev, call->args[0]);
    for (uint32_t k = 0; k < pairs.group->count; k++)
        pairs.group->items[k] =
            GROUP(ev, VALUE_TUPLE, make_integer(first + k), pairs.group->items[k]);
    return pairs;
}

static value reversed(evaluator *ev, const builtin_call *call)
{
    return get_item(ev, as_list(ev, call->args[0]),
                    GROUP(ev, VALUE_SLICE, NONE, NONE, make_integer(-1)));
}

/* A stable merge sort of pairs by their keys. qsort cannot be raised through. */
static void sort_entries(evaluator *ev, entry *entries, entry *spare, uint32_t count,
                         operator_kind before)
{
    uint32_t half = count / 2;
    if (!half)
        return;
    sort_entries(ev, entries, spare, half, before);
    sort_entries(ev, entries + half, spare, count - half, before);
    spend(ev, count);
    memcpy(spare, entries, half * sizeof *spare);
    for (uint32_t left = 0, right = half, out = 0; left < half; out++) {
        bool takes_right =
            right < count &&
            need_truth(ev, apply_binary(ev, before, entries[right].key, spare[left].key));
        entries[out] = takes_right ? entries[right++] : spare[left++];
    }
}

static value sorted(evaluator *ev, const builtin_call *call)
{
    value list = as_list(ev, call->args[0]);
    uint32_t count = list.group->count;
    entry *entries = TINCT_NEW(ev->arena, entry, 2 * (size_t)count);
    for (uint32_t k = 0; k < count; k++) {
        value item = list.group->items[k];
        entries[k] =
            (entry){is_given(call->args[1]) ? apply_to(ev, call->args[1], &item, 1) : item, item};
    }
    sort_entries(ev, entries, entries + count, count,
                 need_truth(ev, call->args[2]) ? OPERATOR_GT : OPERATOR_LT);
    for (uint32_t k = 0; k < count; k++)
        list.group->items[k] = entries[k].item;
    return list;
}

static value reorder(evaluator *ev, const builtin_call *call)
{
    value items = call->variant ? sorted(ev, call) : reversed(ev, call);
    set_item(ev, call->args[0], GROUP(ev, VALUE_SLICE, NONE, NONE, NONE), items);
    return NONE;
}

static value append(evaluator *ev, const builtin_call *call)
{
    append_item(ev, call->args[0], call->args[1]);
    return NONE;
}

static value extend(evaluator *ev, const builtin_call *call)
{
    const group *items = as_list(ev, call->args[1]).group;
    for (uint32_t k = 0; k < items->count; k++)
        append_item(ev, call->args[0], items->items[k]);
    return NONE;
}

static value insert(evaluator *ev, const builtin_call *call)
{
    set_item(ev, call->args[0], GROUP(ev, VALUE_SLICE, call->args[1], call->args[1], NONE),
             GROUP(ev, VALUE_LIST, call->args[2]));
    return NONE;
}

static value pop(evaluator *ev, const builtin_call *call)
{
    value key = call->args[1].kind ? call->args[1] : make_integer(-1);
    if (call->args[2].kind && !table_find(ev, call->args[0].table, key_for(ev, call->args[0], key)))
        return call->args[2];
    value item = get_item(ev, call->args[0], key);
    delete_item(ev, call->args[0], key);
    return item;
}

enum { INDEX, COUNT };

static value search(evaluator *ev, const builtin_call *call)
{
    const group *items = call->args[0].group;
    uint32_t count = 0;
    spend(ev, items->count);
    for (uint32_t k = 0; k < items->count; k++) {
        count += need_equal(ev, items->items[k], call->args[1]);
        if (count && call->variant == INDEX)
            return make_integer(k);
    }
    if (call->variant == INDEX)
        fail_with(ev, ERROR_VALUE, "the item is not in the sequence");
    return make_integer(count);
}

enum { KEYS, VALUES, ITEMS };

static value dict_view(evaluator *ev, const builtin_call *call)
{
    const table *dict = call->args[0].table;
    value view = make_group(ev, VALUE_LIST, NULL, dict->entries.count);
    for (uint32_t k = 0; k < dict->entries.count; k++) {
        entry pair = dict->entries.items[k];
        view.group->items[k] = call->variant == KEYS ? pair.key
                               : call->variant == VALUES
                                   ? pair.item
                                   : GROUP(ev, VALUE_TUPLE, pair.key, pair.item);
    }
    return view;
}

static value dict_get(evaluator *ev, const builtin_call *call)
{
    const value *found =
        table_find(ev, call->args[0].table, key_for(ev, call->args[0], call->args[1]));
    value result = found ? *found : call->args[2].kind ? call->args[2] : NONE;
    if (call->variant)
        set_item(ev, call->args[0], call->args[1], result);
    return result;
}

static value join(evaluator *ev, const builtin_call *call)
{
    const group *items = as_list(ev, call->args[1]).group;
    value parts = make_group(ev, VALUE_LIST, NULL, 0);
    for (uint32_t k = 0; k < items->count; k++) {
        if (items->items[k].kind != VALUE_MESSAGE)
            need_string(ev, items->items[k], "what is joined");
        if (k)
            append_item(ev, parts, call->args[0]);
        append_item(ev, parts, items->items[k]);
    }
    return join_text(ev, parts.group->items, parts.group->count);
}

static value format(evaluator *ev, const builtin_call *call)
{
    return format_braces(ev, call->args[0], &call->rest);
}

static value split(evaluator *ev, const builtin_call *call)
{
    static const char spaces[] = " \t\n\r\f\v";
    const char *separator = is_given(call->args[1]) ? need_string(ev, call->args[1], "sep") : NULL;
    if (separator && !*separator)
        fail_with(ev, ERROR_VALUE, "the separator is empty");
    value words = make_group(ev, VALUE_LIST, NULL, 0);
    for (const char *at = call->args[0].text; at;) {
        const char *end = separator ? strstr(at, separator) : strpbrk(at, spaces);
        size_t size = end ? (size_t)(end - at) : strlen(at);
        if (size || separator)
            append_item(ev, words, make_string(tinct_clone(ev->arena, at, size, 1)));
        at = end ? end + (separator ? strlen(separator) : 1) : NULL;
    }
    return words;
}

const builtin container_builtins[] = {
    {"list", "iterable?", to_sequence, VALUE_LIST},
    {"tuple", "iterable?", to_sequence, VALUE_TUPLE},
    {"typing.Tuple", "iterable?", to_sequence, VALUE_TUPLE},
    {"dict", "iterable? **", to_dict, 0},
    {"zip", "*", zip, 0},
    {"map", "function *", zip, 0},
    {"filter", "function iterable", filter, 0},
    {"enumerate", "iterable start?", enumerate, 0},
    {"reversed", "sequence", reversed, 0},
    {"sorted", "iterable key? reverse?", sorted, 0},
    {"list.sort", "self key? reverse?", reorder, true},
    {"list.reverse", "self", reorder, false},
    {"list.append", "self item", append, 0},
    {"list.extend", "self iterable", extend, 0},
    {"list.insert", "self index item", insert, 0},
    {"list.pop", "self index?", pop, 0},
    {"list.copy", "self", to_sequence, VALUE_LIST},
    {"list.index", "self item", search, INDEX},
    {"list.count", "self item", search, COUNT},
    {"tuple.index", "self item", search, INDEX},
    {"tuple.count", "self item", search, COUNT},
    {"dict.keys", "self", dict_view, KEYS},
    {"dict.values", "self", dict_view, VALUES},
    {"dict.items", "self", dict_view, ITEMS},
    {"dict.get", "self key default?", dict_get, false},
    {"dict.setdefault", "self key default?", dict_get, true},
    {"dict.pop", "self key default?", pop, 0},
    {"dict.copy", "self", to_dict, 0},
    {"dict.update", "self other? **", update, 0},
    {"str.join", "self iterable", join, 0},
    {"str.format", "self * **", format, 0},
    {"str.split", "self sep?", split, 0},
    {0},
};
