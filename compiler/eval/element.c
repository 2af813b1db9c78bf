/* The elements of fields and arrays: their indices, and the checks on those. */
#include <inttypes.h>

#include "compiler/sparse/hooks.h"

tinct_type default_index_type(const evaluator *ev)
{
    return tinct_type_size(ev->compiler->options.default_ip) == 8 ? TINCT_I64 : TINCT_I32;
}

value array_slot(evaluator *ev, const array *of, slot_kind kind, uint32_t axis)
{
    tinct_type type = kind == SLOT_EXTENT ? default_index_type(ev) : TINCT_I64;
    if (kind == SLOT_EXTENT && axis + 1 == of->form.ndim && of->form.last_extent)
        return emit_integer(ev, type, of->form.last_extent);
    return emit_slot(ev, (kernel_slot){kind, type, of->argument, axis, false}, 0);
}

value storage_shape(evaluator *ev, value storage)
{
    value shape = make_group(ev, VALUE_TUPLE, NULL, 0);
    if (storage.kind == VALUE_ARRAY) {
        for (uint32_t axis = 0; axis < storage.array->form.ndim; axis++)
            append_item(ev, shape, array_slot(ev, storage.array, SLOT_EXTENT, axis));
        return shape;
    }
    int64_t extents[TINCT_IR_MAX_AXES];
    if (storage.kind == VALUE_FIELD)
        need_field(ev, storage.field, false);
    const layout_node *cells =
        storage.kind == VALUE_FIELD ? storage.field->placements[0].node : resolve_node(ev, storage);
    for (uint32_t axis = 0, ndim = layout_shape(cells, extents); axis < ndim; axis++)
        append_item(ev, shape, make_integer(extents[axis]));
    return shape;
}

static void append_indices(evaluator *ev, value indices, value key)
{
    key = read_value(ev, key);
    if (is_sequence(key) || key.kind == VALUE_TENSOR) {
        spend(ev, 1);
        for (uint32_t k = 0; k < key.group->count; k++)
            append_indices(ev, indices, key.group->items[k]);
    } else if (key.kind == VALUE_SLICE) {
        fail_with(ev, ERROR_SYNTAX, "a field or an ndarray cannot be sliced");
    } else if (key.kind != VALUE_NONE) {
        if (!is_number(key) || tinct_type_is_float(number_type(ev, key)))
            fail_with(ev, ERROR_TYPE, "an index must be an integer, not %s",
                      describe_value(ev, key));
        append_item(ev, indices, key);
    }
}

static const char *storage_name(value storage)
{
    return storage.kind == VALUE_ARRAY ? storage.array->name : field_name(storage.field);
}

static value make_cell(evaluator *ev, data_leaf at, uint32_t number, const void *of)
{
    (void)ev;
    return (value){.kind = VALUE_CELL, .type = at.type, .leaf = number, .element = of};
}

static const element *make_element(evaluator *ev, value storage, value indices)
{
    uint32_t ndim =
        storage.kind == VALUE_FIELD ? storage.field->info.ndim : storage.array->form.ndim;
    if (indices.group->count != ndim)
        fail_with(ev, ERROR_INDEX, "%s has %u dimension%s, but the index has %u",
                  storage_name(storage), ndim, ndim == 1 ? "" : "s", indices.group->count);
    element *chosen = TINCT_NEW(ev->arena, element, 1);
    *chosen = (element){storage, indices.group->items, ndim, .at = ev->at, .frame = ev->frame};
    return chosen;
}

value index_storage(evaluator *ev, value storage, value key)
{
    const data_type *type = storage.kind == VALUE_FIELD ? need_field(ev, storage.field, true)->type
                                                        : storage.array->form.element;
    value indices = make_group(ev, VALUE_LIST, NULL, 0);
    append_indices(ev, indices, key);
    value list = index_list(ev, storage, indices);
    return list.kind ? list : build_value(ev, type, make_cell, make_element(ev, storage, indices));
}

/* "(a, b)", with a hole for each number that is known only at run time. */
static void append_tuple(tinct_text *text, const value *numbers, uint32_t count)
{
    tinct_append(text, "(", 1);
    for (uint32_t k = 0; k < count; k++) {
        tinct_append(text, ", ", k ? 2 : 0);
        if (is_literal(numbers[k]))
            tinct_appendf(text, "%" PRId64, (int64_t)numbers[k].low);
        else
            tinct_appendf(text, "{%s}", tinct_type_name(numbers[k].type));
    }
    tinct_append(text, ")", 1);
}

static value describe_fault(evaluator *ev, const element *of, const value *index,
                            const value *extents)
{
    tinct_text text = {.arena = ev->arena};
    tinct_appendf(&text, "index ");
    append_tuple(&text, index, of->ndim);
    tinct_appendf(&text, " is out of range for %s, of shape ",
                  as_message(ev, make_string(storage_name(of->storage))).group->items[0].text);
    append_tuple(&text, extents, of->ndim);
    if (of->storage.kind == VALUE_FIELD && of->storage.field->placements[0].origin) {
        value origin[TINCT_IR_MAX_AXES];
        for (uint32_t axis = 0; axis < of->ndim; axis++)
            origin[axis] = make_integer(of->storage.field->info.origin[axis]);
        tinct_appendf(&text, " and offset ");
        append_tuple(&text, origin, of->ndim);
    }
    if (ev->draft)
        tinct_appendf(&text, " (check_out_of_bound=False turns this check off)");
    value message = GROUP(ev, VALUE_MESSAGE, make_string(text.chars));
    for (uint32_t k = 0; k < 2 * of->ndim; k++) {
        value shown = k < of->ndim ? index[k] : extents[k - of->ndim];
        if (!is_literal(shown))
            append_item(ev, message, shown);
    }
    return message;
}

/* The narrowest of i32, u32, i64 and u64 in which an index can be compared with its range. */
static tinct_type index_type(evaluator *ev, value index, int64_t origin, value extent)
{
    tinct_type type = promote(number_type(ev, index), TINCT_I32);
    if (is_literal(index) && !integer_fits(integer_of(index), type))
        return TINCT_I64;
    if (!is_literal(extent))
        return promote(type, extent.type);
    bool fits = integer_fits(origin, type) && integer_fits(integer_of(extent), type) &&
                integer_fits(origin + integer_of(extent), type);
    return fits ? type : TINCT_I64;
}

void check_element(evaluator *ev, cursor *state, const element *of, bool only_reads)
{
    bool is_field = of->storage.kind == VALUE_FIELD;
    bool clamps = !is_field && of->storage.array->clamps;
    value index[TINCT_IR_MAX_AXES];
    value extents[TINCT_IR_MAX_AXES];
    value inside = ABSENT;
    for (uint32_t axis = 0; axis < of->ndim; axis++) {
        int64_t origin = is_field ? of->storage.field->info.origin[axis] : 0;
        value extent = extents[axis] = is_field
                                           ? make_integer(of->storage.field->info.shape[axis])
                                           : array_slot(ev, of->storage.array, SLOT_EXTENT, axis);
        tinct_type type = index_type(ev, of->index[axis], origin, extent);
        value at = index[axis] = cast_number(ev, of->index[axis], type);
        extent = cast_number(ev, extent, type);
        if (origin)
            at = number_binary(ev, OPERATOR_SUB, at, emit_integer(ev, type, origin));
        if (clamps) {
            value last = number_binary(ev, OPERATOR_SUB, extent, emit_integer(ev, type, 1));
            at = number_function(ev, TINCT_OP_MAX, at, emit_integer(ev, type, 0));
            at = number_function(ev, TINCT_OP_MIN, at, last);
        }
        state->relative[axis] = at;
        value here = EMIT(ev, TINCT_OP_INSIDE, TINCT_U1, at, extent);
        inside = axis ? EMIT(ev, TINCT_OP_AND, TINCT_U1, inside, here) : here;
    }
    state->element = of;
    state->may_write = false;
    state->base = state->is_active = ABSENT;
    if (!of->ndim || !ev->compiler->options.check_bounds)
        return;
    evaluator there = *ev;
    there.at = of->at;
    there.frame = of->frame;
    value check = emit_site(&there, SITE_INDEX, inside, describe_fault(ev, of, index, extents));
    inst_at(ev, check.ref)->order = only_reads ? TINCT_ORDER_RELAXED : TINCT_ORDER_PLAIN;
}

void check_element_now(evaluator *ev, const element *of, int64_t *index)
{
    const field_info *info = &of->storage.field->info;
    for (uint32_t axis = 0; axis < of->ndim; axis++) {
        index[axis] = need_integer(ev, of->index[axis], "an index");
        if (index[axis] >= info->origin[axis] &&
            index[axis] < info->origin[axis] + info->shape[axis])
            continue;
        const value *extents = storage_shape(ev, of->storage).group->items;
        fail_with(ev, ERROR_INDEX, "%s", static_text(describe_fault(ev, of, of->index, extents)));
    }
}

void check_index(evaluator *ev, cursor *state, value storage, value key)
{
    value indices = make_group(ev, VALUE_LIST, NULL, 0);
    need_field(ev, storage.field, false);
    append_indices(ev, indices, key);
    check_element(ev, state, make_element(ev, storage, indices), false);
}
