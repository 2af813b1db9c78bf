/* From a cell's index to its block, and to its place there. Nothing here branches. */
#include "compiler/passes/passes.h"
#include "compiler/sparse/hooks.h"
#include "compiler/sparse/sparse.h"

sparse_state *sparse_state_of(evaluator *ev)
{
    if (!ev->draft->sparse)
        ev->draft->sparse = TINCT_NEW(ev->arena, sparse_state, 1);
    return ev->draft->sparse;
}

value tree_memory(evaluator *ev, const tree_info *tree, bool writes)
{
    kernel_slot slot = {.kind = SLOT_TREE, .source = tree->number, .written = writes};
    return emit_slot(ev, slot, tree->capacity ? tree->capacity : tree->size);
}

value word_at(evaluator *ev, const layout_node *of, node_part part, value offset, tinct_type type)
{
    element *word = TINCT_NEW(ev->arena, element, 1);
    *word = (element){.storage = node_value(of), .shift = cast_number(ev, offset, TINCT_I64)};
    return (value){.kind = VALUE_CELL, .type = type, .leaf = part, .element = word};
}

value load_word(evaluator *ev, const route *by, value word)
{
    tinct_inst load = {.op = TINCT_OP_LOAD,
                       .type = word.type,
                       .order = by->fresh ? TINCT_ORDER_RELAXED : TINCT_ORDER_PLAIN};
    load.site = by->guarded ? GUARDED_LOAD : 0;
    return access_cell(ev, &(cursor){0}, load, word, NULL);
}

value by_constant(evaluator *ev, operator_kind op, value a, int64_t b)
{
    return number_binary(ev, op, a, emit_integer(ev, a.type, b));
}

/* sum + term * stride, in i64. */
static value add_scaled(evaluator *ev, value sum, value term, int64_t stride)
{
    term = by_constant(ev, OPERATOR_MUL, cast_number(ev, term, TINCT_I64), stride);
    return number_binary(ev, OPERATOR_ADD, sum, term);
}

static value add_bytes(evaluator *ev, value sum, int64_t bytes)
{
    return number_binary(ev, OPERATOR_ADD, sum, emit_integer(ev, TINCT_I64, bytes));
}

point point_from(evaluator *ev, const layout_node *of, const value *index)
{
    point at = {0};
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        if (layout_extent(of, axis))
            at.on[axis].high = cast_number(ev, *index++, layout_index_type(of));
    return at;
}

value whole_coordinate(evaluator *ev, coordinate c)
{
    if (!c.lane.kind)
        return c.high;
    value high = c.scale > 1 ? number_binary(ev, OPERATOR_ADD, c.high, c.low) : c.high;
    return number_binary(ev, OPERATOR_ADD, high, by_constant(ev, OPERATOR_MUL, c.lane, c.scale));
}

value index_from(evaluator *ev, const layout_node *of, point at)
{
    value index = make_group(ev, VALUE_LIST, NULL, 0);
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        if (layout_extent(of, axis))
            append_item(ev, index,
                        cast_number(ev, whole_coordinate(ev, at.on[axis]), layout_index_type(of)));
    return index;
}

/* Leaves the quotient, and gives the remainder. With `fits` the number is below `extent`. */
static value divide(evaluator *ev, coordinate *c, int64_t extent, bool fits)
{
    coordinate was = *c;
    c->high = by_constant(ev, OPERATOR_FLOORDIV, was.high, extent);
    if (was.lane.kind && was.scale % extent == 0) {
        c->scale /= extent;
        c->low = by_constant(ev, OPERATOR_FLOORDIV, was.low, extent);
        return by_constant(ev, OPERATOR_MOD, was.low, extent);
    }
    *c = (coordinate){.high = c->high};
    if (was.lane.kind && was.scale == 1 && (fits || extent % was.span == 0)) {
        value rest = by_constant(ev, OPERATOR_MOD, was.high, extent);
        value lane = cast_number(ev, was.lane, TINCT_I64);
        return extent == was.span ? lane : add_scaled(ev, lane, rest, 1);
    }
    value whole = whole_coordinate(ev, was);
    c->high = by_constant(ev, OPERATOR_FLOORDIV, whole, extent);
    return fits ? whole : by_constant(ev, OPERATOR_MOD, whole, extent);
}

/* The number of a cell in its node's box. `at` becomes the cell of the parent. */
static value take_number(evaluator *ev, const layout_node *of, point *at)
{
    value number = emit_integer(ev, TINCT_I64, 0);
    int64_t stride = of->cells;
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++) {
        int64_t extent = of->extents[axis];
        if (extent <= 1)
            continue;
        stride /= extent;
        bool fits = layout_extent(of->parent, axis) <= 1;
        number = add_scaled(ev, number, divide(ev, &at->on[axis], extent, fits), stride);
    }
    return number;
}

spot find_spot(evaluator *ev, const layout_node *of, point at)
{
    spot found = {.node = of, .at = at, .inner = emit_integer(ev, TINCT_I64, 0)};
    value flag = ABSENT;
    for (const layout_node *level = of; level != of->holder; level = level->parent) {
        value number = take_number(ev, level, &found.at);
        found.number = level == of ? number : found.number;
        if (level->kind == LAYOUT_BITMASKED)
            flag = add_scaled(ev, emit_integer(ev, TINCT_I64, level->cells * level->cell_size),
                              number, 1 - level->cell_size);
        found.inner =
            add_bytes(ev, add_scaled(ev, found.inner, number, level->cell_size), level->offset);
    }
    if (of->holder && of->holder->chunk > 1) {
        coordinate ordinal = found.at.on[layout_list_axis(of->holder)];
        value within = divide(ev, &ordinal, of->holder->chunk, false);
        found.inner = add_scaled(ev, found.inner, within, of->holder->cell_size);
    }
    if (flag.kind)
        found.flag = number_binary(ev, OPERATOR_ADD, found.inner, flag);
    return found;
}

static value block_start(evaluator *ev, const layout_node *holder, value block)
{
    value start = emit_integer(ev, TINCT_I64, 0);
    return holder ? add_scaled(ev, start, block, holder->tree->granule) : start;
}

value place_in(evaluator *ev, const spot *cell, value block)
{
    return number_binary(ev, OPERATOR_ADD, block_start(ev, cell->node->holder, block), cell->inner);
}

spot find_above(evaluator *ev, const layout_node *holder, point at, value *number)
{
    if (holder->kind == LAYOUT_DYNAMIC) {
        coordinate chunk = at.on[layout_list_axis(holder)];
        divide(ev, &chunk, holder->chunk, false);
        *number = whole_coordinate(ev, chunk);
    } else {
        *number = take_number(ev, holder, &at);
    }
    spot above = find_spot(ev, holder->parent, at);
    above.inner = add_bytes(ev, above.inner, holder->offset);
    return above;
}

value find_home(evaluator *ev, route *by, const layout_node *holder, point at, value *number)
{
    spot above = find_above(ev, holder, at, number);
    value home = place_in(ev, &above, find_block(ev, by, above.node->holder, above.at));
    if (holder->kind == LAYOUT_DYNAMIC && by->listed.kind) {
        value ordinal = whole_coordinate(ev, at.on[layout_list_axis(holder)]);
        value length = load_word(ev, by, word_at(ev, holder, PART_LENGTH, home, TINCT_I32));
        by->listed = number_binary(ev, OPERATOR_BIT_AND, by->listed,
                                   number_binary(ev, OPERATOR_LT, ordinal, length));
    }
    return home;
}

static value read_slot(evaluator *ev, const route *by, const layout_node *holder, value slot)
{
    return load_word(ev, by, word_at(ev, holder, PART_SLOTS, slot, TINCT_I32));
}

value find_slot(evaluator *ev, route *by, const layout_node *holder, point at, uint32_t pool)
{
    value number;
    value slot = add_bytes(ev, find_home(ev, by, holder, at, &number), layout_first_slot(holder));
    if (holder->pool_count > 1 && holder->cells <= INT32_MAX)
        number = cast_number(ev, number, TINCT_I32);
    for (uint32_t k = 0; k <= pool; k++) {
        const layout_pool *through = &holder->pools[k];
        value digit = by_constant(ev, OPERATOR_FLOORDIV, number, INT64_C(1) << through->shift);
        if (k) {
            slot = block_start(ev, holder, read_slot(ev, by, holder, slot));
            digit = by_constant(ev, OPERATOR_MOD, digit, through->slots);
        }
        slot = add_scaled(ev, slot, digit, layout_slot_stride(holder, k));
    }
    return slot;
}

value find_block(evaluator *ev, route *by, const layout_node *holder, point at)
{
    if (!holder)
        return ABSENT;
    return read_slot(ev, by, holder, find_slot(ev, by, holder, at, holder->pool_count - 1));
}

value cell_is_active(evaluator *ev, route *by, const spot *cell)
{
    const layout_node *holder = cell->node->holder;
    by->listed = emit_bits(ev, TINCT_U1, 1);
    value block = find_block(ev, by, holder, cell->at);
    value active = by->listed;
    if (holder)
        active = number_binary(ev, OPERATOR_BIT_AND, active,
                               number_binary(ev, OPERATOR_GT, block, make_integer(CLAIMED)));
    if (!cell->flag.kind)
        return active;
    value flag = load_word(ev, by, flag_of(ev, cell, block));
    return number_binary(ev, OPERATOR_BIT_AND, active, flag);
}

value flag_of(evaluator *ev, const spot *cell, value block)
{
    const layout_node *masked =
        cell->node->kind == LAYOUT_BITMASKED ? cell->node : cell->node->parent;
    value start = block_start(ev, masked->holder, block);
    return word_at(ev, masked, PART_FLAGS, number_binary(ev, OPERATOR_ADD, start, cell->flag),
                   TINCT_U1);
}
