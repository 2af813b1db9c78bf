/*
 * The addresses of elements of sparse fields. In a loop over active cells, the loop's own block
 * needs no lookup, and a neighbour needs one or two for a whole row.
 */
#include <stdlib.h>

#include "compiler/sparse/hooks.h"
#include "compiler/sparse/sparse.h"

/* How an index relates to the position of the loop. */
typedef struct relation {
    active_loop *loop;
    bool is_own; /* the cell is in a block that the loop knows to be active */

    bool in_row; /* it is `distance` from the ordinal on the lanes' axis */
    int64_t distance;
    bool row_is_own; /* it would be its own, but for that */
} relation;

static bool is_within(const layout_node *inner, const layout_node *outer)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
}

static relation relate(evaluator *ev, const layout_node *of, const value *relative)
{
    active_loop *in = sparse_state_of(ev)->loop;
    if (!in)
        return (relation){0};
    const layout_node *shared = of->holder ? of->holder : of->tree->root;
    relation found = {in, .row_is_own = !in->deactivates && is_within(in->node, shared)};
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++) {
        if (!layout_extent(of, axis))
            continue;
        int64_t distance;
        bool follows = follow_index(ev, in, *relative++, axis, &distance);
        bool is_lanes = follows && axis == in->lane_axis && in->lanes.lane.kind &&
                        layout_index_type(of) == layout_index_type(in->node);
        if (layout_extent(shared, axis) || of == in->node)
            found.row_is_own &= follows && (!distance || is_lanes) &&
                                layout_extent(of, axis) == layout_extent(in->node, axis);
        if (is_lanes) {
            found.in_row = true;
            found.distance = distance;
        }
    }
    found.is_own = found.row_is_own && !found.distance;
    return found;
}

/* The extent of a block, in cells of a node below its holder. */
static int64_t block_extent(const layout_node *of, uint32_t axis)
{
    int64_t above = layout_extent(of->holder, axis);
    return layout_extent(of, axis) / (above ? above : 1);
}

/* The address of the cell, in the lanes where `part` is in its range. It can be read in any. */
static value find_part(evaluator *ev, route *by, const layout_node *of, point at, uint32_t axis,
                       coordinate part, value known_block)
{
    part.high = by_constant(ev, OPERATOR_MOD, part.high, layout_extent(of, axis));
    at.on[axis] = part;
    spot cell = find_spot(ev, of, at);
    cell.at.on[axis] =
        (coordinate){.high = by_constant(ev, OPERATOR_FLOORDIV, part.high, block_extent(of, axis))};
    return place_in(ev, &cell,
                    known_block.kind ? known_block : find_block(ev, by, of->holder, cell.at));
}

/* A row that is moved along itself lies partly in the next row, which may be of another block. */
static value find_moved(evaluator *ev, route *by, const layout_node *of, point at, relation near)
{
    coordinate here = near.loop->lanes;
    value carry = emit_integer(ev, here.high.type, near.distance);
    if (here.scale > 1) {
        value low = number_binary(ev, OPERATOR_ADD, here.low, carry);
        here.low = by_constant(ev, OPERATOR_MOD, low, here.scale);
        carry = by_constant(ev, OPERATOR_FLOORDIV, low, here.scale);
    }
    here.lane = number_binary(ev, OPERATOR_ADD, here.lane, carry);
    coordinate next = here;
    int64_t span = near.distance < 0 ? -here.span : here.span;
    next.lane = by_constant(ev, OPERATOR_SUB, here.lane, span);
    next.high = by_constant(ev, OPERATOR_ADD, here.high, span * here.scale);
    value first = find_part(
        ev, by, of, at, near.loop->lane_axis, here,
        near.row_is_own && of->holder == near.loop->node->holder ? near.loop->block : ABSENT);
    value second = find_part(ev, by, of, at, near.loop->lane_axis, next, ABSENT);
    value stays =
        EMIT(ev, TINCT_OP_INSIDE, TINCT_U1, here.lane, emit_integer(ev, here.lane.type, here.span));
    return number_select(ev, stays, first, second);
}

static bool can_move(const layout_node *of, relation near)
{
    if (!near.in_row || !near.distance)
        return false;
    int64_t row = near.loop->lanes.span * near.loop->lanes.scale;
    return llabs(near.distance) < row && block_extent(of, near.loop->lane_axis) % row == 0;
}

static bool is_frozen(evaluator *ev, const layout_node *of)
{
    const sparse_state *state = sparse_state_of(ev);
    for (uint32_t k = 0; k < state->frozen.count; k++)
        if (is_within(of, state->frozen.items[k]))
            return true;
    return false;
}

static value find_cell(evaluator *ev, cursor *state, const layout_node *of, bool writes)
{
    const layout_node *holder = of->holder;
    route by = {.guarded = !writes && ev->compiler->options.check_bounds};
    relation near = relate(ev, of, state->relative);
    point at = point_from(ev, of, state->relative);
    if (near.in_row && !near.distance)
        at.on[near.loop->lane_axis] = near.loop->lanes;
    spot cell = find_spot(ev, of, at);
    state->number = cell.number;
    state->is_active = ABSENT;
    if (near.row_is_own)
        near.loop->relied_on_at = next_ref(ev);
    if (!writes && !state->may_write && can_move(of, near))
        return find_moved(ev, &by, of, at, near);
    if (writes ? is_frozen(ev, of) : state->may_write) {
        state->is_active = cell_is_active(ev, &(route){0}, &cell);
        value address = place_in(ev, &cell, find_block(ev, &by, holder, cell.at));
        return number_select(ev, state->is_active, address,
                             emit_integer(ev, TINCT_I64, of->tree->dump));
    }
    value block = near.is_own && holder == near.loop->node->holder ? near.loop->block
                  : near.is_own || !writes ? find_block(ev, &by, holder, cell.at)
                                           : need_block(ev, holder, cell.at, near.in_row);
    if (writes && cell.flag.kind && !(near.is_own && of == near.loop->node))
        write_value(ev, flag_of(ev, &cell, block), make_bool(true));
    return place_in(ev, &cell, block);
}

value offset_in_blocks(evaluator *ev, cursor *state, const field *in, uint32_t leaf, bool writes)
{
    const plane_info *plane = &in->planes[leaf];
    const layout_node *of = in->placements[leaf].node;
    if (!state->base.kind || !state->plane->indirect || state->plane->placement->node != of) {
        state->base = find_cell(ev, state, of, writes);
        state->plane = plane;
    }
    return number_binary(ev, OPERATOR_ADD, state->base,
                         emit_integer(ev, TINCT_I64, (int64_t)plane->offset));
}

static bool is_at_position(evaluator *ev, active_loop *in, const value *relative, uint32_t ndim)
{
    uint32_t matched = 0;
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++) {
        int64_t distance = 0;
        if (!in->position[axis].kind)
            continue;
        if (matched == ndim || !follow_index(ev, in, relative[matched], axis, &distance) ||
            distance)
            return false;
        matched++;
    }
    return true;
}

bool has_same_words(const layout_node *a, const layout_node *b)
{
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        if (!layout_extent(a, axis) != !layout_extent(b, axis) ||
            a->extents[axis] != b->extents[axis])
            return false;
    return a->kind == b->kind;
}

uint32_t list_indices(evaluator *ev, const cursor *state, const layout_node *of, value *indices)
{
    active_loop *in = ev->draft->sparse ? ev->draft->sparse->loop : NULL;
    uint32_t ndim = state->element->ndim;
    bool shares_words = of && of->kind == LAYOUT_QUANT_ARRAY;
    uint32_t count = shares_words ? 0 : ndim;
    memcpy(indices, state->relative, count * sizeof *indices);
    if (!in || !is_at_position(ev, in, state->relative, ndim) ||
        (shares_words && !has_same_words(of, in->node)))
        return count;
    memcpy(indices + count, in->box, in->box_axes * sizeof *indices);
    return count + in->box_axes;
}
