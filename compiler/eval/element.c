/* The elements of fields and arrays: their bounds checks, addresses and alias tags. */
#include <inttypes.h>

#include "compiler/autodiff/autodiff.h"
#include "compiler/eval/gradients.h"
#include "compiler/passes/passes.h"
#include "compiler/sparse/hooks.h"

tinct_type default_index_type(const evaluator *ev)
{
    return tinct_type_size(ev->compiler->options.default_ip) == 8 ? TINCT_I64 : TINCT_I32;
}

static value array_slot(evaluator *ev, const array *of, slot_kind kind, uint32_t axis)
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
    if (storage.kind == VALUE_ARRAY)
        return storage.array->name;
    return storage.field->info.name ? storage.field->info.name : "a field";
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

static void check_element(evaluator *ev, cursor *state, const element *of, bool only_reads)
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

void check_index(evaluator *ev, cursor *state, value storage, value key)
{
    value indices = make_group(ev, VALUE_LIST, NULL, 0);
    need_field(ev, storage.field, false);
    append_indices(ev, indices, key);
    check_element(ev, state, make_element(ev, storage, indices), false);
}

/* sum + index * stride, in i64. The sum may be absent. */
static value add_term(evaluator *ev, value sum, value index, value stride)
{
    value term = number_binary(ev, OPERATOR_MUL, cast_number(ev, index, TINCT_I64), stride);
    return sum.kind ? number_binary(ev, OPERATOR_ADD, sum, term) : term;
}

static value add_constant(evaluator *ev, value sum, uint64_t bytes)
{
    if (sum.kind && !bytes)
        return sum;
    value constant = emit_bits(ev, TINCT_I64, bytes);
    return sum.kind ? number_binary(ev, OPERATOR_ADD, sum, constant) : constant;
}

static bool same_digits(const plane_info *a, const plane_info *b)
{
    for (uint32_t k = 0; k < a->digit_count && k < b->digit_count; k++) {
        layout_digit x = a->digits[k];
        layout_digit y = b->digits[k];
        if (x.axis != y.axis || x.divisor != y.divisor || x.extent != y.extent ||
            x.stride != y.stride)
            return false;
    }
    if (a->indirect || b->indirect)
        return a->placement->node == b->placement->node && !a->placement->quant;
    return a->digit_count == b->digit_count;
}

static value offset_in_field(evaluator *ev, cursor *state, const field_info *info, uint32_t leaf)
{
    const plane_info *plane = &info->planes[leaf];
    if (!state->base.kind || !same_digits(state->plane, plane)) {
        state->plane = plane;
        state->base = ABSENT;
        for (uint32_t k = 0; k < plane->digit_count; k++) {
            layout_digit digit = plane->digits[k];
            value at = state->relative[digit.axis];
            if (digit.divisor > 1)
                at = number_binary(ev, OPERATOR_FLOORDIV, at, make_integer(digit.divisor));
            if (digit.divisor * digit.extent < info->shape[digit.axis])
                at = number_binary(ev, OPERATOR_MOD, at, make_integer(digit.extent));
            state->base = add_term(ev, state->base, at, make_integer(digit.stride));
        }
    }
    return add_constant(ev, state->base, plane->offset);
}

static value offset_in_array(evaluator *ev, cursor *state, const array *of, uint32_t leaf)
{
    const data_type *type = of->form.element;
    uint32_t ndim = of->form.ndim;
    if (!state->base.kind) {
        value strides[TINCT_IR_MAX_AXES];
        value stride = emit_integer(ev, TINCT_I64, type->size);
        for (uint32_t axis = ndim; axis-- > 0;) {
            strides[axis] = of->form.strided ? array_slot(ev, of, SLOT_STRIDE, axis) : stride;
            if (axis && !of->form.strided)
                stride = add_term(ev, ABSENT, array_slot(ev, of, SLOT_EXTENT, axis), stride);
        }
        state->base = of->form.strided ? array_slot(ev, of, SLOT_START, 0) : ABSENT;
        for (uint32_t axis = 0; axis < ndim; axis++)
            state->base = add_term(ev, state->base, state->relative[axis], strides[axis]);
    }
    if (!of->form.strided || type->kind != DATA_TENSOR)
        return add_constant(ev, state->base, type->leaves[leaf].offset);
    value offset = state->base;
    uint32_t within[] = {leaf / type->shape[1], leaf % type->shape[1]};
    for (uint32_t axis = 0; axis < type->rank && axis < TINCT_COUNT(within); axis++)
        if (within[axis])
            offset = add_term(ev, offset, make_integer(within[axis]),
                              array_slot(ev, of, SLOT_STRIDE, ndim + axis));
    return offset;
}

uint32_t plane_tag(evaluator *ev, const plane_info *plane)
{
    const placement *placed = plane->placement;
    if (ev->draft->variant->may_alias)
        return tag_for(ev, 0, 0);
    return tag_for(ev, (uintptr_t)(placed->quant ? placed->node->children.items->plane : plane), 0);
}

static uint32_t cell_tag(evaluator *ev, value cell)
{
    value storage = cell.element->storage;
    if (storage.kind == VALUE_SCALAR)
        return tag_for(ev, 0, storage.ref);
    if (storage.kind == VALUE_NODE)
        return tag_for(ev, (uintptr_t)storage.node, cell.leaf);
    if (storage.kind == VALUE_FIELD)
        return plane_tag(ev, &storage.field->planes[cell.leaf]);
    if (ev->draft->variant->may_alias)
        return tag_for(ev, 0, 0);
    return tag_for(ev, storage.array->argument + 1,
                   cell.leaf + storage.array->part * DATA_MAX_LEAVES);
}

/* At a top level the core reads or writes the cell at once. */
static value access_now(evaluator *ev, value cell, value operand)
{
    const element *of = cell.element;
    const field_info *info = need_field(ev, of->storage.field, true);
    int64_t index[TINCT_IR_MAX_AXES];
    for (uint32_t axis = 0; axis < of->ndim; axis++) {
        index[axis] = need_integer(ev, of->index[axis], "an index");
        if (index[axis] >= info->origin[axis] &&
            index[axis] < info->origin[axis] + info->shape[axis])
            continue;
        value fault =
            describe_fault(ev, of, of->index, storage_shape(ev, of->storage).group->items);
        fail_with(ev, ERROR_INDEX, "%s", fault.group->items[0].text);
    }
    if (info->planes[cell.leaf].indirect)
        return access_by_kernel(ev, cell, operand);
    const compiler_services *core = &ev->compiler->services;
    if (!core->read || !core->write)
        fail_unsupported(ev, "using a field's elements at the top level of this host's modules");
    const tree_info *tree = info->planes[cell.leaf].tree;
    uint64_t offset = field_offset(info, cell.leaf, index);
    uint64_t bits = operand.kind ? literal_bits(operand, cell.type) : 0;
    uint32_t size = tinct_type_size(cell.type);
    tinct_error error;
    ev->compiler->device_reads++;
    check_service(ev,
                  operand.kind ? core->write(core->user, tree, offset, &bits, size, &error)
                               : core->read(core->user, tree, offset, &bits, size, &error),
                  &error);
    return literal_from_bits(cell.type, bits);
}

/* Appends the memory and the offset of a cell of a field or an array, and then its indices. */
static void address_cell(evaluator *ev, cursor *state, value cell, bool writes, group *address)
{
    const element *of = cell.element;
    value storage = of->storage;
    const layout_node *cells = NULL;
    value *args = address->items;
    if (state->element != of)
        check_element(ev, state, of, !writes);
    if (storage.kind == VALUE_FIELD) {
        const plane_info *plane = &storage.field->planes[cell.leaf];
        cells = plane->placement->node;
        args[0] = tree_memory(ev, plane->tree, writes);
        args[1] = plane->indirect ? offset_in_blocks(ev, state, storage.field, cell.leaf, writes)
                                  : offset_in_field(ev, state, &storage.field->info, cell.leaf);
    } else {
        kernel_slot slot = {SLOT_ARRAY, TINCT_VOID, storage.array->argument, storage.array->part,
                            writes};
        args[0] = emit_slot(ev, slot, ev->draft->variant->wide ? 0 : NARROW_ARRAY_BYTES);
        args[1] = offset_in_array(ev, state, storage.array, cell.leaf);
    }
    if (of->shift.kind)
        args[1] = number_binary(ev, OPERATOR_ADD, args[1], of->shift);
    if (!ev->draft->variant->may_alias)
        address->count += list_indices(ev, state, cells, args + 2);
    address->count += append_marks(ev, state, cell, writes, args + address->count);
}

value emit_access(evaluator *ev, tinct_inst access, const group *address, const value *operands)
{
    value args[4 + MAX_CELL_INDICES + MARK_OPERANDS] = {address->items[0], address->items[1]};
    uint32_t count = 2;
    for (; operands && tinct_ops[access.op].operands[count]; count++)
        args[count] = operands[count - 2];
    memcpy(args + count, address->items + 2, (address->count - 2) * sizeof *args);
    return emit_inst(ev, access, args, count + address->count - 2);
}

value access_cell(evaluator *ev, cursor *state, tinct_inst access, value cell,
                  const value *operands)
{
    if (!ev->draft)
        return access_now(ev, cell, operands ? *operands : ABSENT);
    const element *of = cell.element;
    value storage = of->storage;
    bool writes = access.op != TINCT_OP_LOAD;
    group address = {.items = (value[2 + MAX_CELL_INDICES + MARK_OPERANDS]){storage, of->shift},
                     .count = 2};
    if (storage.kind == VALUE_NODE)
        address.items[0] = tree_memory(ev, &storage.node->tree->info, writes);
    else if (storage.kind != VALUE_SCALAR)
        address_cell(ev, state, cell, writes, &address);
    if (!writes && of->ndim && ev->compiler->options.check_bounds)
        access.site = GUARDED_LOAD;
    access.tag = cell_tag(ev, cell);
    if (storage.kind != VALUE_FIELD)
        return emit_access(ev, access, &address, operands);
    const placement *placed = &storage.field->placements[cell.leaf];
    value old = placed->quant ? access_packed(ev, state, placed, access, &address, operands)
                              : emit_access(ev, access, &address, operands);
    bool may_be_dropped = writes && access.op != TINCT_OP_STORE && state->is_active.kind;
    return may_be_dropped ? number_select(ev, state->is_active, old, emit_bits(ev, old.type, 0))
                          : old;
}

bool plane_distance(const plane_info *from, const plane_info *to, int64_t *bytes)
{
    *bytes = (int64_t)(to->offset - from->offset);
    return from->tree == to->tree && same_digits(from, to);
}

/* The bytes from one cell to another of the same element; false if that is no constant. */
static bool cell_distance(value from, value to, int64_t *bytes)
{
    if (from.kind != VALUE_CELL || to.kind != VALUE_CELL || from.element != to.element ||
        from.element->shift.kind)
        return false;
    value storage = from.element->storage;
    if (storage.kind == VALUE_ARRAY) {
        const data_leaf *leaves = storage.array->form.element->leaves;
        *bytes = (int64_t)leaves[to.leaf].offset - leaves[from.leaf].offset;
        return !storage.array->form.strided;
    }
    return plane_distance(&storage.field->planes[from.leaf], &storage.field->planes[to.leaf],
                          bytes);
}

value choose_cell(evaluator *ev, const group *cells, value index)
{
    value first = cells->items[0];
    int64_t spacing = 0;
    for (uint32_t k = 0; k < cells->count; k++) {
        int64_t bytes;
        if (!cell_distance(first, cells->items[k], &bytes) || (k > 1 && bytes != k * spacing))
            return ABSENT;
        spacing = k == 1 ? bytes : spacing;
    }
    if (!shadows_are_spaced_alike(ev, cells, spacing))
        return ABSENT;
    for (uint32_t k = 1; k < cells->count; k++)
        share_tags(ev, cell_tag(ev, first), cell_tag(ev, cells->items[k]));
    element *shifted = tinct_clone(ev->arena, first.element, 1, sizeof *shifted);
    shifted->shift = add_term(ev, ABSENT, index, emit_integer(ev, TINCT_I64, spacing));
    first.element = shifted;
    return first;
}
