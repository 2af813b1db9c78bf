/* What a kernel can do with a sparse node: activate, deactivate, and ask. */
#include "compiler/eval/real.h"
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

const layout_node *node_operand(evaluator *ev, const builtin_call *call)
{
    if (!ev->draft)
        fail_with(ev, ERROR_SYNTAX, "this works on a node only in a kernel");
    return need_node(ev, call->args[0]);
}

point locate_operand(evaluator *ev, const builtin_call *call, const layout_node *of)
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

void refuse_gradient(evaluator *ev, const char *what)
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

void store_child(evaluator *ev, const layout_child *child, value cell, value stored)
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

bool missed_deactivation(evaluator *ev)
{
    return ev->draft->sparse && ev->draft->sparse->has_missed_deactivation;
}

void expect_deactivation(evaluator *ev)
{
    sparse_state_of(ev)->is_wary = true;
}

static void note_deactivation(evaluator *ev, const layout_node *of)
{
    sparse_state *state = sparse_state_of(ev);
    state->stores = (table){0};
    if (ev->draft->real && ev->draft->real->open) /* whose later calls do not come here */
        expect_deactivation(ev);
    for (active_loop *in = state->loop; in; in = in->outer) {
        if (in->node->tree != of->tree)
            continue;
        in->deactivates = true;
        state->has_missed_deactivation |= may_come_back_to(ev, in, in->relied_on_at);
    }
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
    {"ti.append", "node indices val", append_to_list, 0},
    {"ti.length", "node indices", list_length, 0},
    {"ti.no_activate", "*", no_activate, 0},
    {"ti.get_addr", "f indices", get_addr, 0},
    {"ti._nodes", "node?", sparse_roots, 0},
    {0},
};
