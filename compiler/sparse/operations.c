/* What a kernel can do with a sparse node: activate, deactivate, append, and ask. */
#include <inttypes.h>

#include "compiler/sparse/hooks.h"
#include "compiler/sparse/sparse.h"

const layout_node *need_node(evaluator *ev, value v)
{
    if (v.kind == VALUE_FIELD) {
        need_field(ev, v.field, true);
        const layout_node *of = v.field->placements->node;
        return of->kind == LAYOUT_BITPACKED ? of->parent : of;
    }
    if (v.kind != VALUE_NODE)
        fail_with(ev, ERROR_TYPE, "expected a layout node, not %s", describe_value(ev, v));
    const layout_node *of = resolve_node(ev, v);
    if (of->tree == ev->compiler->open_tree)
        complete_tree(ev, of->tree);
    if (!of->tree->complete || of->tree->info.destroyed)
        fail_with(ev, ERROR_RUNTIME, "the FieldsBuilder of this node %s",
                  of->tree->complete ? "has been destroyed" : "needs finalize()");
    return of->kind == LAYOUT_BITPACKED ? of->parent : of;
}

static const layout_node *node_operand(evaluator *ev, const builtin_call *call)
{
    if (!ev->draft)
        fail_with(ev, ERROR_SYNTAX, "this works on a node only in a kernel");
    return need_node(ev, call->args[0]);
}

static const layout_node *list_operand(evaluator *ev, const builtin_call *call)
{
    const layout_node *list = node_operand(ev, call);
    if (list->kind != LAYOUT_DYNAMIC)
        fail_with(ev, ERROR_TYPE, "only a dynamic node has a length, or can be appended to");
    return list;
}

/* Checks the call's index as that of a field in `of`'s cells. A list is known by its parent's. */
static point locate_operand(evaluator *ev, const builtin_call *call, const layout_node *of)
{
    field *cells = field_new(ev->arena, data_scalar(TINCT_U1));
    value given = call->args[0];
    const int64_t *origin = given.kind == VALUE_FIELD ? given.field->placements->origin : NULL;
    *cells->placements = (placement){.node = (layout_node *)of, .origin = origin};
    cells->info.name = "the node";
    cursor state = {0};
    check_index(ev, &state, (value){.kind = VALUE_FIELD, .field = cells}, call->args[1]);
    return point_from(ev, of, state.relative);
}

static point locate_list(evaluator *ev, const builtin_call *call, const layout_node *list)
{
    point at = locate_operand(ev, call, list->parent);
    at.on[layout_list_axis(list)].high = emit_integer(ev, TINCT_I32, 0);
    return at;
}

static void refuse_gradient(evaluator *ev, const char *what)
{
    if (runs_backwards(ev))
        fail_with(ev, ERROR_RUNTIME, "%s has no gradient; do it in a kernel marked ti.ad.no_grad",
                  what);
}

static value activate(evaluator *ev, const builtin_call *call)
{
    const layout_node *of = node_operand(ev, call);
    spot cell = find_spot(ev, of, locate_operand(ev, call, of));
    value block = need_block(ev, of->holder, cell.at, false);
    if (cell.flag.kind)
        write_value(ev, flag_of(ev, &cell, block), make_bool(true));
    return NONE;
}

static value is_active(evaluator *ev, const builtin_call *call)
{
    const layout_node *of = node_operand(ev, call);
    spot cell = find_spot(ev, of, locate_operand(ev, call, of));
    return cell_is_active(ev, &(route){0}, &cell);
}

/* Stores to what a node's cell holds, with the tag that its field has. */
static void store_child(evaluator *ev, const layout_child *child, value cell, value stored)
{
    const layout_node *packed = child->node;
    if (packed && !packed->children.count)
        return;
    tinct_inst store = {.op = TINCT_OP_STORE,
                        .tag =
                            plane_tag(ev, packed ? packed->children.items->plane : child->plane)};
    const tree_info *tree = packed ? &packed->tree->info : child->plane->tree;
    value args[] = {tree_memory(ev, tree, true),
                    number_binary(ev, OPERATOR_ADD, cell, make_integer(child->offset)),
                    cast_number(ev, stored, packed ? packed->word : child->type)};
    emit_inst(ev, store, args, TINCT_COUNT(args));
}

static void clear_masked(evaluator *ev, const layout_node *of, point at)
{
    spot cell = find_spot(ev, of, at);
    value block = find_block(ev, &(route){0}, of->holder, cell.at);
    value flag = flag_of(ev, &cell, block);
    emit_if(ev, read_value(ev, flag));
    write_value(ev, flag, make_bool(false));
    value start = place_in(ev, &cell, block);
    for (uint32_t k = 0; k < of->children.count; k++)
        store_child(ev, &of->children.items[k], start, make_integer(0));
    emit_end_if(ev);
}

static void note_deactivation(evaluator *ev, const layout_node *of)
{
    sparse_state *state = sparse_state_of(ev);
    state->stores = (table){0};
    for (active_loop *in = state->loop; in; in = in->outer)
        in->deactivates |= in->node->tree == of->tree;
    for (uint32_t k = 0; k < state->untidy.count; k++)
        if (state->untidy.items[k] == of)
            return;
    if (of->pool_count)
        TINCT_PUSH(ev->arena, state->untidy, of);
}

static value deactivate(evaluator *ev, const builtin_call *call)
{
    const layout_node *of = node_operand(ev, call);
    refuse_gradient(ev, "deactivating a cell");
    if (!layout_is_sparse(of))
        fail_with(ev, ERROR_TYPE, "a dense node cannot be deactivated; use a sparse one above it");
    point at =
        of->kind == LAYOUT_DYNAMIC ? locate_list(ev, call, of) : locate_operand(ev, call, of);
    if (of->pool_count) {
        value index = as_tensor(ev, index_from(ev, of, at));
        call_allocator(ev, "deactivate", of, &index, 1);
    } else {
        clear_masked(ev, of, at);
    }
    note_deactivation(ev, of);
    return NONE;
}

void sweep_blocks(evaluator *ev)
{
    sparse_state *state = ev->draft->sparse;
    if (!state || !state->untidy.count || ev->draft->regions)
        return;
    loop_options next = ev->draft->next_loop;
    uint32_t count = state->untidy.count;
    ev->draft->next_loop = (loop_options){0};
    state->untidy.count = 0;
    for (uint32_t k = 0; k < count; k++)
        call_allocator(ev, "sweep", state->untidy.items[k], NULL, 0);
    ev->draft->next_loop = next;
}

static value length(evaluator *ev, const builtin_call *call)
{
    const layout_node *list = list_operand(ev, call);
    value number;
    value home = find_home(ev, &(route){0}, list, locate_list(ev, call, list), &number);
    value found = read_value(ev, word_at(ev, list, PART_LENGTH, home, TINCT_I32));
    found = number_function(ev, TINCT_OP_MIN, found, emit_integer(ev, TINCT_I32, list->cells));
    note_length(ev, list, found);
    return found;
}

/* The block for a position that has been drawn from a list's length, which a fault gives back. */
static value make_room(evaluator *ev, const layout_node *list, point at, value length)
{
    value ordinal = at.on[layout_list_axis(list)].high;
    value capacity = emit_integer(ev, TINCT_I32, list->cells);
    value fits = EMIT(ev, TINCT_OP_INSIDE, TINCT_U1, ordinal, capacity);
    emit_if(ev, number_unary(ev, OPERATOR_NOT, fits));
    update_value(ev, TINCT_OP_MIN, length, capacity);
    emit_end_if(ev);
    emit_site(ev, SITE_ASSERT, fits,
              make_string(tinct_format(
                  ev->arena, "cannot append to a list that is full, with %" PRId64 " items",
                  list->cells)));
    value found = find_block(ev, &(route){0}, list, at);
    value block = emit_variable(ev, found);
    emit_if(ev, number_binary(ev, OPERATOR_LE, found, make_integer(CLAIMED)));
    value made = call_activator(ev, list, at);
    emit_if(ev, number_unary(ev, OPERATOR_NOT, made));
    update_value(ev, TINCT_OP_MIN, length, ordinal);
    emit_end_if(ev);
    check_memory(ev, made);
    write_value(ev, block, made);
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

static value append(evaluator *ev, const builtin_call *call)
{
    const layout_node *list = list_operand(ev, call);
    refuse_gradient(ev, "appending to a list");
    if (ev->draft->deriving && call->args[0].kind != VALUE_FIELD)
        fail_unsupported(ev, "differentiating ti.append on a node, as opposed to x[i].append,");
    const group *leaves = appended_leaves(ev, call, list).group;
    point at = locate_list(ev, call, list);
    spot above = find_above(ev, list, at, &(value){0});
    value home = place_in(ev, &above, need_block(ev, above.node->holder, above.at, false));
    value length = word_at(ev, list, PART_LENGTH, home, TINCT_I32);
    value ordinal = update_value(ev, TINCT_OP_ADD, length, make_integer(1));
    at.on[layout_list_axis(list)].high = ordinal;
    value start = block_start(ev, list, make_room(ev, list, at, length));
    if (!ev->draft->deriving && fills_cell(call->args[0], list)) {
        value cell = number_binary(ev, OPERATOR_ADD, start, find_spot(ev, list, at).inner);
        for (uint32_t k = 0; k < leaves->count; k++)
            store_child(ev, &list->children.items[k], cell, leaves->items[k]);
        return ordinal;
    }
    const field_info *info = &call->args[0].field->info;
    value last =
        number_binary(ev, OPERATOR_ADD, ordinal, make_integer(info->origin[info->ndim - 1]));
    set_item(ev, call->args[0], GROUP(ev, VALUE_TUPLE, call->args[1], last), call->args[2]);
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

static value no_activate(evaluator *ev, const builtin_call *call)
{
    for (uint32_t k = 0; k < call->rest.positional.count; k++) {
        const layout_node *of =
            node_operand(ev, &(builtin_call){.args = {call->rest.positional.items[k]}});
        while (of && !layout_is_sparse(of))
            of = of->parent;
        sparse_state *state = sparse_state_of(ev);
        if (of)
            TINCT_PUSH(ev->arena, state->frozen, of);
    }
    return NONE;
}

/* IR holds no addresses, so each tree counts as starting at its number times 2^48. */
static value get_addr(evaluator *ev, const builtin_call *call)
{
    if (call->args[0].kind != VALUE_FIELD)
        fail_with(ev, ERROR_TYPE, "ti.get_addr takes a field");
    node_operand(ev, call);
    const field *in = call->args[0].field;
    const layout_node *of = in->placements->node;
    spot cell = find_spot(ev, of, locate_operand(ev, call, of));
    value address = place_in(ev, &cell, find_block(ev, &(route){0}, of->holder, cell.at));
    int64_t rest = (of->tree->info.number + 1) * LAYOUT_MAX_BYTES;
    for (uint32_t k = 0; k < of->children.count; k++)
        rest += of->children.items[k].plane == in->planes ? of->children.items[k].offset : 0;

    return cast_number(
        ev, number_binary(ev, OPERATOR_ADD, address, emit_integer(ev, TINCT_I64, rest)), TINCT_U64);
}

/* The nodes that one stands for: ti.root is the root of several trees, and none that of all. */
static value sparse_roots(evaluator *ev, const builtin_call *call)
{
    compiler *self = ev->compiler;
    value roots = make_group(ev, VALUE_LIST, NULL, 0);
    if (call->args[0].kind && (call->args[0].kind != VALUE_NODE || call->args[0].node))
        return GROUP(ev, VALUE_LIST, node_value(need_node(ev, call->args[0])));
    if (self->open_tree && self->open_tree->root->children.count)
        complete_tree(ev, self->open_tree);
    for (uint32_t k = 0; k < self->trees.count; k++) {
        const layout_tree *tree = self->trees.items[k];
        if (tree->dump && !tree->info.destroyed && (tree->is_root || !call->args[0].kind))
            append_item(ev, roots, node_value(tree->root));
    }
    return roots;
}

const builtin sparse_builtins[] = {
    {"ti.activate", "node indices", activate, 0},
    {"ti.deactivate", "node indices", deactivate, 0},
    {"ti.is_active", "node indices", is_active, 0},
    {"ti.append", "node indices val", append, 0},
    {"ti.length", "node indices", length, 0},
    {"ti.no_activate", "*", no_activate, 0},
    {"ti.get_addr", "f indices", get_addr, 0},
    {"ti._nodes", "node?", sparse_roots, 0},
    {0},
};
