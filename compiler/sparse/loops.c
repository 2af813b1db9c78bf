/*
 * Loops over the active cells of a node. Such a loop runs over the box (block, row, lane): an entry
 * of the holder's register, a row of that block, and a cell of that row. So all that a backend
 * vectorises is the last, along which addresses are linear.
 */
#include "compiler/sparse/hooks.h"
#include "compiler/sparse/sparse.h"

/* One axis of one node within a block. */
typedef struct digit {
    uint32_t axis;
    int64_t extent, scale;
} digit;

static void add_digits(evaluator *ev, active_loop *active, const layout_node *level)
{
    const layout_node *of = active->node;
    if (level != of->holder && level->parent)
        add_digits(ev, active, level->parent);
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++) {
        int64_t extent = level == of->holder ? level->chunk : level->extents[axis];
        if (!level->extents[axis] || extent == 1)
            continue;
        digit added = {axis, extent, layout_extent(of, axis) / layout_extent(level, axis)};
        TINCT_PUSH(ev->arena, active->digits, added);
        active->parallel_digits += level->kind != LAYOUT_QUANT_ARRAY;
    }
}

static bool is_box(const layout_node *of)
{
    for (const layout_node *level = of; level; level = level->parent)
        if (layout_is_sparse(level) || level->kind == LAYOUT_QUANT_ARRAY)
            return false;
    return true;
}

static tinct_type loop_index_type(evaluator *ev, const active_loop *active)
{
    tinct_type type = default_index_type(ev);
    int64_t shape[TINCT_IR_MAX_AXES];
    for (uint32_t axis = 0, ndim = layout_shape(active->node, shape); axis < ndim; axis++) {
        int64_t origin = active->origin ? active->origin[axis] : 0;
        if (!integer_fits(origin, type) || !integer_fits(origin + shape[axis] - 1, type))
            fail_with(ev, ERROR_TYPE,
                      "an axis is too long for the loop's index; set default_ip=ti.i64 in ti.init");
    }
    return type;
}

static void add_axis(value *bounds, uint32_t *axes, value extent)
{
    bounds[2 * (size_t)*axes] = make_integer(0);
    bounds[2 * (size_t)*axes + 1] = extent;
    ++*axes;
}

active_loop *cover_active(evaluator *ev, value storage, value *bounds, uint32_t *axes)
{
    if (storage.kind == VALUE_FIELD)
        need_field(ev, storage.field, true);
    else if (storage.kind != VALUE_NODE)
        return NULL;
    if (is_box(storage.kind == VALUE_FIELD ? storage.field->placements->node
                                           : resolve_node(ev, storage)))
        return NULL;
    active_loop *active = TINCT_NEW(ev->arena, active_loop, 1);
    const layout_node *of = active->node = need_node(ev, storage);
    active->origin = storage.kind == VALUE_FIELD ? storage.field->placements->origin : NULL;
    add_digits(ev, active, of);
    active->rows = 1;
    for (uint32_t k = 0; k + 1 < active->parallel_digits; k++)
        active->rows *= active->digits.items[k].extent;
    *axes = 0;
    if (of->holder) {
        const group *found = call_allocator(ev, "survey", of->holder, NULL, 0).group;
        add_axis(bounds, axes, found->items[0]);
        active->stale = found->items[1];
    }
    if (active->rows > 1)
        add_axis(bounds, axes,
                 emit_integer(ev, active->rows > INT32_MAX ? TINCT_I64 : TINCT_I32, active->rows));
    if (active->parallel_digits)
        add_axis(bounds, axes,
                 make_integer(active->digits.items[active->parallel_digits - 1].extent));
    return active;
}

static void skip_unless(evaluator *ev, value condition)
{
    emit_if(ev, number_unary(ev, OPERATOR_NOT, condition));
    emit_plain(ev, continue_op(ev->frame->loop), TINCT_VOID);
    emit_end_if(ev);
}

/* Changes nothing, but shows a backend that the bounds checks on the loop's own index pass. */
static value in_range(evaluator *ev, value index, int64_t extent)
{
    index = number_function(ev, TINCT_OP_MAX, index, emit_integer(ev, index.type, 0));
    return number_function(ev, TINCT_OP_MIN, index, emit_integer(ev, index.type, extent - 1));
}

/* The first cell of the block that entry `n` of the register has. */
static point enter_block(evaluator *ev, active_loop *active, value n)
{
    const layout_node *of = active->node;
    tinct_type type = layout_index_type(of);
    point first = {0};
    if (of->holder) {
        value given[] = {cast_number(ev, n, TINCT_I32), active->stale};
        const group *found = call_allocator(ev, "visit", of->holder, given, 2).group;
        skip_unless(ev, read_value(ev, found->items[0]));
        active->block = read_value(ev, found->items[1]);
        first = point_from(ev, of->holder, read_value(ev, found->items[2]).group->items);
    }
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++) {
        value *high = &first.on[axis].high;
        int64_t above = layout_extent(of->holder, axis);
        if (high->kind)
            *high = by_constant(ev, OPERATOR_MUL, in_range(ev, cast_number(ev, *high, type), above),
                                layout_extent(of, axis) / above);
        else if (layout_extent(of, axis))
            *high = emit_integer(ev, type, 0);
    }
    return first;
}

/* Moves `at` by the digits from `first` up to `end`, which `number` holds, the last one lowest. */
static void add_number(evaluator *ev, const active_loop *active, point *at, value number,
                       uint32_t first, uint32_t end)
{
    for (uint32_t k = end; k-- > first;) {
        digit each = active->digits.items[k];
        coordinate *c = &at->on[each.axis];
        value *sum = c->lane.kind ? &c->low : &c->high;
        value here = k == first ? number : by_constant(ev, OPERATOR_MOD, number, each.extent);
        here = by_constant(ev, OPERATOR_MUL, cast_number(ev, here, sum->type), each.scale);
        *sum = number_binary(ev, OPERATOR_ADD, *sum, here);
        number = by_constant(ev, OPERATOR_FLOORDIV, number, each.extent);
    }
}

/* One iteration has a whole word of a quant_array, so that it needs no atomics. */
static void enter_word(evaluator *ev, active_loop *active, point *at)
{
    value first = emit_integer(ev, TINCT_I32, 0);
    value end = emit_integer(ev, TINCT_I32, active->node->cells);
    begin_word(ev, active, *at, active->digits.items[active->parallel_digits].axis);
    value number = EMIT(ev, TINCT_OP_FOR, TINCT_I32, first, end);
    ev->frame->loop->has_inner = true;
    add_number(ev, active, at, number, active->parallel_digits, active->digits.count);
}

static point enter_cell(evaluator *ev, active_loop *active)
{
    const value *box = active->box;
    uint32_t digits = active->parallel_digits;
    point at = enter_block(ev, active, *box);
    box += active->node->holder != NULL;
    if (active->rows > 1)
        add_number(ev, active, &at, *box++, 0, digits - 1);
    if (digits) {
        digit last = active->digits.items[digits - 1];
        value high = at.on[active->lane_axis = last.axis].high;
        at.on[last.axis] = (coordinate){high, cast_number(ev, *box, high.type),
                                        emit_integer(ev, high.type, 0), last.extent, last.scale};
    }
    if (digits < active->digits.count)
        enter_word(ev, active, &at);
    return at;
}

void move_to(evaluator *ev, active_loop *active, point at)
{
    active->lanes = at.on[active->lane_axis];
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        if (at.on[axis].high.kind)
            active->position[axis] = whole_coordinate(ev, at.on[axis]);
    active->start = active->scanned = emit_bits(ev, TINCT_U1, 0).ref;
    active->open.count = 0;
}

/* A block may hold cells that are masked, or past the end of a list. */
static void skip_inactive(evaluator *ev, const active_loop *active, point at)
{
    const layout_node *holder = active->node->holder;
    spot cell = find_spot(ev, active->node, at);
    if (holder && holder->kind == LAYOUT_DYNAMIC) {
        value number;
        route by = {.listed = emit_bits(ev, TINCT_U1, 1)};
        find_home(ev, &by, holder, cell.at, &number);
        skip_unless(ev, by.listed);
    }
    if (cell.flag.kind)
        skip_unless(ev, read_value(ev, flag_of(ev, &cell, active->block)));
}

void enter_active(evaluator *ev, active_loop *active, value *index, uint32_t *ndim)
{
    sparse_state *state = sparse_state_of(ev);
    tinct_type type = loop_index_type(ev, active);
    memcpy(active->box, index, *ndim * sizeof *index);
    active->box_axes = *ndim;
    point at = enter_cell(ev, active);
    skip_inactive(ev, active, at);
    move_to(ev, active, at);
    *ndim = 0;
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++) {
        value ordinal = active->position[axis];
        if (!ordinal.kind)
            continue;
        value origin = emit_integer(ev, type, active->origin ? active->origin[*ndim] : 0);
        index[(*ndim)++] = number_binary(ev, OPERATOR_ADD, cast_number(ev, ordinal, type), origin);
    }
    if (ev->frame->loop->kind == LOOP_PARALLEL)
        ev->draft->iteration = (iteration){index, *ndim, emit_bits(ev, TINCT_U1, 0).ref};
    active->deactivates = state->is_wary;
    active->outer = state->loop;
    state->loop = active;
}

void leave_active(evaluator *ev, active_loop *active)
{
    if (active->word)
        end_word(ev, active);
    sparse_state_of(ev)->loop = active->outer;
}
