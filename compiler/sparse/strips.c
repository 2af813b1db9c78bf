/*
 * `for k in range(x[i].length())` runs block by block. Within one, the lookup stays the same and
 * the address moves on by a cell, so a backend can hoist the first and stream the second. This is
 * right for any bound, so it does no harm if the variable that held the length has changed since.
 */
#include "compiler/sparse/hooks.h"
#include "compiler/sparse/sparse.h"

enum { SHORTEST_STRIP = 4 };

void note_length(evaluator *ev, const layout_node *list, value length)
{
    if (list->chunk >= SHORTEST_STRIP && list->chunk < list->cells)
        table_set(ev, &sparse_state_of(ev)->chunks, make_integer(length.ref), node_value(list));
}

static const layout_node *measured_list(evaluator *ev, value length)
{
    if (!ev->draft->sparse || length.kind != VALUE_SCALAR || length.type != TINCT_I32)
        return NULL;
    tinct_ref at = length.ref;
    while (inst_at(ev, at)->op == TINCT_OP_GET || inst_at(ev, at)->op == TINCT_OP_VAR)
        at = inst_at(ev, at)->args[0];
    const value *found = table_find(ev, &ev->draft->sparse->chunks, make_integer(at));
    return found ? found->node : NULL;
}

strips cover_strips(evaluator *ev, value *bounds)
{
    const layout_node *list = measured_list(ev, bounds[1]);
    if (!list || !is_integer(bounds[0]) || integer_of(bounds[0]) ||
        default_index_type(ev) != TINCT_I32)
        return (strips){0};
    strips found = {bounds[1], list->chunk};
    value last = number_binary(ev, OPERATOR_SUB,
                               number_function(ev, TINCT_OP_MAX, found.length, make_integer(0)),
                               make_integer(1));
    value count =
        by_constant(ev, OPERATOR_ADD, by_constant(ev, OPERATOR_FLOORDIV, last, found.width), 1);
    /* The minimum changes nothing, but shows that an index cannot overflow. */
    bounds[1] = number_function(ev, TINCT_OP_MIN, count, make_integer(INT32_MAX / found.width + 1));
    return found;
}

value enter_strip(evaluator *ev, strips of, value number)
{
    value first = by_constant(ev, OPERATOR_MUL, number, of.width);
    value left = number_binary(ev, OPERATOR_SUB, of.length, first);
    value end = number_function(ev, TINCT_OP_MIN, left, make_integer(of.width));
    value zero = emit_integer(ev, TINCT_I32, 0);
    ev->frame->loop->has_inner = true;
    return number_binary(ev, OPERATOR_ADD, first, EMIT(ev, TINCT_OP_FOR, TINCT_I32, zero, end));
}
