/* The lists of dynamic nodes: their lengths, and appending. */
#include <inttypes.h>

#include "compiler/sparse/hooks.h"
#include "compiler/sparse/sparse.h"

static const layout_node *list_operand(evaluator *ev, const builtin_call *call)
{
    const layout_node *list = node_operand(ev, call);
    if (list->kind != LAYOUT_DYNAMIC)
        fail_with(ev, ERROR_TYPE, "only a dynamic node has a length, or can be appended to");
    return list;
}

point locate_list(evaluator *ev, const builtin_call *call, const layout_node *list)
{
    point at = locate_operand(ev, call, list->parent);
    at.on[layout_list_axis(list)].high = emit_integer(ev, TINCT_I32, 0);
    return at;
}

value list_length(evaluator *ev, const builtin_call *call)
{
    const layout_node *list = list_operand(ev, call);
    value number;
    value home = find_home(ev, &(route){0}, list, locate_list(ev, call, list), &number);
    value found = read_value(ev, word_at(ev, list, PART_LENGTH, home, TINCT_I32));
    found = number_function(ev, TINCT_OP_MIN, found, emit_integer(ev, TINCT_I32, list->cells));
    note_length(ev, list, found);
    return found;
}

/* The block for a position that has been drawn from a list's length; 0 if there is no room. */
static value make_room(evaluator *ev, const layout_node *list, point at, value fits)
{
    value block = emit_variable(ev, emit_integer(ev, TINCT_I32, 0));
    emit_if(ev, fits);
    value found = find_block(ev, &(route){0}, list, at);
    write_value(ev, block, found);
    emit_if(ev, number_binary(ev, OPERATOR_LE, found, make_integer(CLAIMED)));
    write_value(ev, block, call_activator(ev, list, at));
    emit_end_if(ev);
    emit_end_if(ev);
    return read_value(ev, block);
}

/* What an appended value fills: the field that was named, or else all that the cells hold. */
static value appended_leaves(evaluator *ev, const builtin_call *call, const layout_node *list)
{
    value leaves = make_group(ev, VALUE_LIST, NULL, 0);
    value item = call->args[2];
    if (call->args[0].kind == VALUE_FIELD)
        item = convert_value(ev, item, call->args[0].field->info.type);
    else
        for (uint32_t k = 0; k < list->children.count; k++)
            if (list->children.items[k].node)
                fail_with(ev, ERROR_TYPE, "ti.append needs a node that holds only plain fields");
    append_leaves(ev, leaves, item);
    for (uint32_t k = 0; k < leaves.group->count; k++)
        convert_value(ev, leaves.group->items[k], data_scalar(TINCT_F32));
    if (call->args[0].kind != VALUE_FIELD && leaves.group->count != list->children.count)
        fail_with(ev, ERROR_TYPE, "the list's items hold %u numbers, not %u", list->children.count,
                  leaves.group->count);
    return leaves;
}

static bool fills_cell(value target, const layout_node *list)
{
    if (target.kind != VALUE_FIELD)
        return true;
    bool fills = target.field->info.type->leaf_count == list->children.count;
    for (uint32_t k = 0; fills && k < list->children.count; k++)
        fills = list->children.items[k].plane == &target.field->planes[k];
    return fills;
}

static void store_item(evaluator *ev, const builtin_call *call, const layout_node *list, point at,
                       value block)
{
    const group *leaves = appended_leaves(ev, call, list).group;
    if (!ev->draft->deriving && fills_cell(call->args[0], list)) {
        spot cell = find_spot(ev, list, at);
        value address = place_in(ev, &cell, block);
        for (uint32_t k = 0; k < leaves->count; k++)
            store_child(ev, &list->children.items[k], address, leaves->items[k]);
        return;
    }
    const field_info *info = &call->args[0].field->info;
    value last = number_binary(ev, OPERATOR_ADD, at.on[layout_list_axis(list)].high,
                               make_integer(info->origin[info->ndim - 1]));
    set_item(ev, call->args[0], GROUP(ev, VALUE_TUPLE, call->args[1], last), call->args[2]);
}

/* Each iteration that draws a position must either store its item or give the position back. So one
 * that fails must not stop the others. */
value append_to_list(evaluator *ev, const builtin_call *call)
{
    const layout_node *list = list_operand(ev, call);
    refuse_gradient(ev, "appending to a list");
    if (ev->draft->deriving && call->args[0].kind != VALUE_FIELD)
        fail_unsupported(ev, "differentiating ti.append on a node, as opposed to x[i].append,");
    point at = locate_list(ev, call, list);
    sparse_state_of(ev)->is_appending = true;
    spot above = find_above(ev, list, at, &(value){0});
    value home = place_in(ev, &above, need_block(ev, above.node->holder, above.at, false));
    value length = word_at(ev, list, PART_LENGTH, home, TINCT_I32);
    value ordinal = update_value(ev, TINCT_OP_ADD, length, make_integer(1));
    at.on[layout_list_axis(list)].high = ordinal;
    value capacity = emit_integer(ev, TINCT_I32, list->cells);
    value fits = EMIT(ev, TINCT_OP_INSIDE, TINCT_U1, ordinal, capacity);
    value block = make_room(ev, list, at, fits);

    value has_room = number_binary(ev, OPERATOR_NE, block, make_integer(0));
    emit_if(ev, has_room);
    store_item(ev, call, list, at, block);
    emit_end_if(ev);

    emit_if(ev, number_unary(ev, OPERATOR_NOT, has_room));
    update_value(ev, TINCT_OP_MIN, length, number_select(ev, fits, ordinal, capacity));
    const char *full = tinct_format(
        ev->arena, "cannot append to a list that is full, with %" PRId64 " items", list->cells);
    check_after_loop(ev, SITE_ASSERT, fits, full);
    check_memory(ev, block);
    emit_end_if(ev);
    sparse_state_of(ev)->is_appending = false;
    return ordinal;
}

value index_list(evaluator *ev, value storage, value indices)
{
    if (storage.kind != VALUE_FIELD || storage.field->info.ndim != indices.group->count + 1 ||
        need_node(ev, storage)->kind != LAYOUT_DYNAMIC)
        return ABSENT;
    return apply_to(ev, find_in_namespace(ev, "accessors.", "List"), (value[]){storage, indices},
                    2);
}
