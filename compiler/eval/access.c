/* Accesses to the cells of fields and arrays: their addresses and alias tags. */
#include "compiler/autodiff/autodiff.h"
#include "compiler/eval/gradients.h"
#include "compiler/passes/passes.h"
#include "compiler/sparse/hooks.h"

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
    check_element_now(ev, of, index);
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

value array_memory(evaluator *ev, const array *of, bool writes)
{
    kernel_slot slot = {SLOT_ARRAY, TINCT_VOID, of->argument, of->part, writes};
    return emit_slot(ev, slot, ev->draft->variant->wide ? 0 : NARROW_ARRAY_BYTES);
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
        args[0] = array_memory(ev, storage.array, writes);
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
    tinct_ref first = next_ref(ev);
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
    if (storage.kind != VALUE_FIELD || of->is_whole_word)
        return emit_access(ev, access, &address, operands);
    const placement *placed = &storage.field->placements[cell.leaf];
    value old = placed->quant ? access_packed(ev, state, placed, access, &address, operands)
                              : emit_access(ev, access, &address, operands);
    bool may_be_dropped = writes && access.op != TINCT_OP_STORE && state->is_active.kind;
    if (may_be_dropped)
        old = number_select(ev, state->is_active, old, emit_bits(ev, old.type, 0));
    if (placed->quant)
        note_packed(ev, state, first, access, cell, operands, old);
    return old;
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
