/* Making, comparing, hashing and naming values. */
#include "compiler/eval/builtin.h"
#include "compiler/eval/draft.h"

enum { FEW_ENTRIES = 8 };

value make_group(evaluator *ev, value_kind kind, const value *items, size_t count)
{
    spend(ev, count);
    group *made = TINCT_NEW(ev->arena, group, 1);
    made->items = TINCT_NEW(ev->arena, value, count);
    made->count = made->capacity = (uint32_t)count;
    made->owner = ev->arena;
    if (items && count)
        memcpy(made->items, items, count * sizeof *items);
    return (value){.kind = kind, .group = made};
}

value copy_group(evaluator *ev, value original)
{
    const group *from = original.group;
    value copy = make_group(ev, original.kind, from->items, from->count);
    if (original.kind == VALUE_STRUCT) {
        copy.group->record = from->record;
    } else {
        copy.group->rank = from->rank;
        copy.group->rows = from->rows;
        copy.group->columns = from->columns;
    }
    return copy;
}

void check_owner(evaluator *ev, const tinct_arena *owner)
{
    if (owner && owner != ev->arena)
        fail_with(ev, ERROR_SYNTAX, "a kernel cannot change an object that was made outside it");
}

void append_item(evaluator *ev, value list, value item)
{
    check_owner(ev, list.group->owner);
    spend(ev, 1);
    TINCT_PUSH(ev->arena, *list.group, item);
}

value make_dict(evaluator *ev)
{
    table *made = TINCT_NEW(ev->arena, table, 1);
    made->owner = ev->arena;
    return (value){.kind = VALUE_DICT, .table = made};
}

scope *make_scope(evaluator *ev, scope_kind kind, scope *parent)
{
    scope *made = TINCT_NEW(ev->arena, scope, 1);
    *made = (scope){.kind = kind, .parent = parent, .is_prelude = parent && parent->is_prelude};
    made->names.owner = ev->arena;
    return made;
}

static bool has_group(value v)
{
    return v.kind >= VALUE_CHOICE && v.kind <= VALUE_MESSAGE;
}

static bool has_text(value v)
{
    return v.kind >= VALUE_STRING && v.kind <= VALUE_MISSING;
}

static bool groups_equal(evaluator *ev, value a, value b, bool exact)
{
    spend(ev, 1);
    if (a.group->count != b.group->count)
        return false;
    if (a.kind == VALUE_TENSOR &&
        (a.group->rank != b.group->rank || a.group->rows != b.group->rows))
        return false;
    if (a.kind == VALUE_STRUCT && (!data_equal(a.group->record, b.group->record) ||
                                   a.group->record->methods != b.group->record->methods))
        return false;
    for (uint32_t k = 0; k < a.group->count; k++)
        if (!values_equal(ev, a.group->items[k], b.group->items[k], exact))
            return false;
    return true;
}

static bool tables_equal(evaluator *ev, const table *a, const table *b, bool exact)
{
    spend(ev, 1);
    for (uint32_t k = 0; k < a->entries.count; k++) {
        const value *other = table_find(ev, b, a->entries.items[k].key);
        if (!other || !values_equal(ev, a->entries.items[k].item, *other, exact))
            return false;
    }
    return a->entries.count == b->entries.count;
}

bool values_equal(evaluator *ev, value a, value b, bool exact)
{
    if (is_literal(a) && is_literal(b) && !exact)
        return is_integer(a) && is_integer(b) ? integer_of(a) == integer_of(b)
                                              : real_of(a) == real_of(b);
    if (a.kind != b.kind)
        return false;
    if (has_text(a))
        return a.size == b.size && memcmp(a.text, b.text, a.size) == 0;
    if (has_group(a))
        return groups_equal(ev, a, b, exact);
    if (a.kind == VALUE_DICT)
        return tables_equal(ev, a.table, b.table, exact);
    if (a.kind == VALUE_TYPE)
        return data_equal(a.data, b.data) && a.data->methods == b.data->methods;
    if (a.kind == VALUE_FIELD)
        return a.field->planes == b.field->planes && a.field->info.type == b.field->info.type;
    return a.type == b.type && a.ref == b.ref && a.low == b.low;
}

static uint64_t stir(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

static uint64_t hash_value(evaluator *ev, value v)
{
    uint64_t hash = 0;
    if (is_literal(v))
        return stir(stir(0, make_float(real_of(v) + 0.0).low), 0);
    if (has_text(v)) {
        for (uint32_t k = 0; k < v.size; k++)
            hash = stir(hash, (unsigned char)v.text[k]);
    } else if (has_group(v)) {
        spend(ev, 1);
        for (uint32_t k = 0; k < v.group->count; k++)
            hash = stir(hash + 1, hash_value(ev, v.group->items[k]));
    } else if (v.kind != VALUE_DICT && v.kind != VALUE_TYPE) {
        hash = stir(v.ref, v.kind == VALUE_FIELD ? (uintptr_t)v.field->planes : v.low);
    }
    return hash;
}

/* The bucket that holds `key`, or the empty one where it belongs. */
static uint32_t *find_bucket(evaluator *ev, const table *in, value key)
{
    uint32_t mask = 2 * in->entries.capacity - 1;
    uint32_t at = hash_value(ev, key) & mask;
    while (in->buckets[at] &&
           !values_equal(ev, in->entries.items[in->buckets[at] - 1].key, key, false))
        at = (at + 1) & mask;
    return &in->buckets[at];
}

static void index_entries(evaluator *ev, table *in)
{
    for (uint32_t k = 0; k < in->entries.count; k++)
        *find_bucket(ev, in, in->entries.items[k].key) = k + 1;
}

static entry *find_entry(evaluator *ev, const table *in, value key)
{
    if (in->buckets) {
        uint32_t found = *find_bucket(ev, in, key);
        return found ? &in->entries.items[found - 1] : NULL;
    }
    for (uint32_t k = 0; k < in->entries.count; k++)
        if (values_equal(ev, in->entries.items[k].key, key, false))
            return &in->entries.items[k];
    return NULL;
}

value *table_find(evaluator *ev, const table *in, value key)
{
    entry *found = find_entry(ev, in, key);
    return found ? &found->item : NULL;
}

value table_get(evaluator *ev, const table *in, const char *name)
{
    const value *found = in->entries.count ? table_find(ev, in, make_string(name)) : NULL;
    return found ? *found : ABSENT;
}

void table_set(evaluator *ev, table *in, value key, value item)
{
    check_owner(ev, in->owner);
    value *found = table_find(ev, in, key);
    if (found) {
        *found = item;
        return;
    }
    if (in->entries.count == in->entries.capacity)
        in->buckets = NULL;
    TINCT_PUSH(ev->arena, in->entries, (entry){key, item});
    if (in->buckets) {
        *find_bucket(ev, in, key) = in->entries.count;
    } else if (in->entries.count > FEW_ENTRIES) {
        in->buckets = TINCT_NEW(ev->arena, uint32_t, 2 * in->entries.capacity);
        index_entries(ev, in);
    }
}

void table_remove(evaluator *ev, table *from, value key)
{
    check_owner(ev, from->owner);
    entry *found = find_entry(ev, from, key);
    if (!found)
        fail_with(ev, ERROR_KEY, "there is no %s to remove", format_value(ev, key, "", true).text);
    spend(ev, from->entries.count);
    memmove(found, found + 1,
            (from->entries.items + --from->entries.count - found) * sizeof *found);
    if (from->buckets) {
        memset(from->buckets, 0, 2 * sizeof *from->buckets * from->entries.capacity);
        index_entries(ev, from);
    }
}

const char *describe_value(evaluator *ev, value v)
{
    static const char *const names[] = {
        [VALUE_ABSENT] = "nothing",
        [VALUE_NONE] = "None",
        [VALUE_ELLIPSIS] = "an ellipsis",
        [VALUE_BOOL] = "a bool",
        [VALUE_INTEGER] = "an int",
        [VALUE_FLOAT] = "a float",
        [VALUE_TUPLE] = "a tuple",
        [VALUE_LIST] = "a list",
        [VALUE_SLICE] = "a slice",
        [VALUE_RANGE] = "a range",
        [VALUE_BOX] = "an ndrange",
        [VALUE_GROUPED] = "a grouped range",
        [VALUE_AXES] = "a set of axes",
        [VALUE_METHOD] = "a method",
        [VALUE_SUPER] = "the base class",
        [VALUE_MESSAGE] = "a string with run-time parts",
        [VALUE_STRING] = "a string",
        [VALUE_DICT] = "a dict",
        [VALUE_ANNOTATION] = "an annotation",
        [VALUE_FIELD] = "a field",
        [VALUE_ARRAY] = "an ndarray",
        [VALUE_NODE] = "a layout node",
        [VALUE_FUNCTION] = "a function",
        [VALUE_MODULE] = "a module",
        [VALUE_CLASS] = "a class",
        [VALUE_OBJECT] = "an object",
        [VALUE_HOST] = "an object",
    };
    if (names[v.kind])
        return names[v.kind];
    switch (v.kind) {
    case VALUE_TENSOR:
    case VALUE_STRUCT: return data_name(ev->arena, type_of(ev, v));
    case VALUE_TYPE: return tinct_format(ev->arena, "the type %s", data_name(ev->arena, v.data));
    case VALUE_BUILTIN: return v.builtin->name;
    case VALUE_SYMBOL: return v.text;
    case VALUE_NAMESPACE: return tinct_clone(ev->arena, v.text, v.size - 1, 1);
    case VALUE_MISSING: return tinct_format(ev->arena, "'%s', which cannot be imported", v.text);
    default: return tinct_format(ev->arena, "a run-time %s", tinct_type_name(v.type));
    }
}

value as_literal(evaluator *ev, value v)
{
    v = is_place(v) && !ev->draft ? read_value(ev, v) : v;
    if (v.kind != VALUE_SCALAR || inst_at(ev, v.ref)->op != TINCT_OP_CONST)
        return v;
    return literal_from_bits(v.type, inst_at(ev, v.ref)->bits);
}

bool need_truth(evaluator *ev, value v)
{
    v = as_literal(ev, v);
    if (is_literal(v))
        return real_of(v) != 0;
    if (is_number(v) || v.kind == VALUE_TENSOR || v.kind == VALUE_MISSING)
        fail_with(ev, ERROR_TYPE, "this condition must be a compile-time constant, not %s",
                  describe_value(ev, v));
    if (is_sequence(v) || v.kind == VALUE_STRING || v.kind == VALUE_DICT || v.kind == VALUE_RANGE)
        return length_of(ev, v) != 0;
    value special = call_special(ev, v, "__bool__", NULL, 0);
    special = special.kind ? special : call_special(ev, v, "__len__", NULL, 0);
    return special.kind ? need_truth(ev, special) : is_given(v);
}

int64_t need_integer(evaluator *ev, value v, const char *what)
{
    v = as_literal(ev, v);
    if (!is_integer(v))
        fail_with(ev, ERROR_TYPE, "%s must be a compile-time integer, not %s", what,
                  describe_value(ev, v));
    if (!integer_fits(integer_of(v), TINCT_I64))
        fail_with(ev, ERROR_VALUE, "%s is too large", what);
    return (int64_t)v.low;
}

double need_real(evaluator *ev, value v, const char *what)
{
    v = as_literal(ev, v);
    if (!is_literal(v))
        fail_with(ev, ERROR_TYPE, "%s must be a compile-time number, not %s", what,
                  describe_value(ev, v));
    return real_of(v);
}

const char *need_string(evaluator *ev, value v, const char *what)
{
    if (v.kind != VALUE_STRING)
        fail_with(ev, ERROR_TYPE, "%s must be a string, not %s", what, describe_value(ev, v));
    return v.text;
}
