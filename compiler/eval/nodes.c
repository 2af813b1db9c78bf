/* Building layouts: ti.root, FieldsBuilder, their nodes, and placing fields in them. */
#include "compiler/eval/nodes.h"

#include "compiler/sparse/hooks.h"

static void finish_tree(evaluator *ev, void *data)
{
    compiler *self = ev->compiler;
    layout_tree *tree = data;
    tree->wants_margins = !self->options.check_bounds && !tree->is_array;
    if (!layout_complete(ev->arena, tree))
        fail_with(ev, ERROR_LIMIT, "the fields are past the limit of %d TiB",
                  (int)(LAYOUT_MAX_BYTES >> 40));
    tree->info.number = self->trees.count;
    TINCT_PUSH(ev->arena, self->trees, tree);
    self->trees.count--; /* until the core has it */
    tinct_error error;
    if (self->services.create_tree)
        check_service(ev, self->services.create_tree(self->services.user, &tree->info, &error),
                      &error);
    self->trees.count++;
    tree->complete = true;
    self->open_tree = self->open_tree == tree ? NULL : self->open_tree;
}

void complete_tree(evaluator *ev, layout_tree *tree)
{
    if (!tree->complete)
        run_lasting(ev, finish_tree, tree);
}

void need_top_level(evaluator *ev)
{
    if (ev->draft)
        fail_with(ev, ERROR_SYNTAX, "fields and layouts cannot be made or changed in a kernel");
}

layout_node *resolve_node(evaluator *ev, value v)
{
    compiler *self = ev->compiler;
    if (v.node)
        return v.node;
    if (!self->open_tree && ev->draft)
        return layout_new_tree(ev->arena)->root;
    self->open_tree = self->open_tree ? self->open_tree : layout_new_tree(ev->arena);
    self->open_tree->is_root = true;
    return self->open_tree->root;
}

static layout_node *need_open_node(evaluator *ev, value v)
{
    need_top_level(ev);
    layout_node *resolved = resolve_node(ev, v);
    if (resolved->tree->complete)
        fail_with(ev, ERROR_RUNTIME, "this layout is in use already, and cannot change");
    return resolved;
}

/* An integer or a sequence of them, as a new array. */
static int64_t *read_integers(evaluator *ev, value v, const char *what, uint32_t *count)
{
    const group *items = (is_number(v) ? GROUP(ev, VALUE_LIST, v) : as_list(ev, v)).group;
    if (items->count > TINCT_IR_MAX_AXES)
        fail_with(ev, ERROR_LIMIT, "%s has more than the limit of %d axes", what,
                  TINCT_IR_MAX_AXES);
    int64_t *integers = TINCT_NEW(ev->arena, int64_t, TINCT_IR_MAX_AXES);
    for (uint32_t k = 0; k < items->count; k++) {
        integers[k] = need_integer(ev, items->items[k], what);
        if (integers[k] > LAYOUT_MAX_BYTES || integers[k] < -LAYOUT_MAX_BYTES)
            fail_with(ev, ERROR_LIMIT, "%s is past the limit of 2^48", what);
    }
    *count = items->count;
    return integers;
}

int64_t *read_shape(evaluator *ev, value v, uint32_t *ndim)
{
    int64_t *shape = read_integers(ev, v, "a shape", ndim);
    for (uint32_t axis = 0; axis < *ndim; axis++)
        if (shape[axis] < 1)
            fail_with(ev, ERROR_RUNTIME, "every extent of a shape must be at least 1, not %lld",
                      (long long)shape[axis]);
    return shape;
}

layout_node *add_dense(evaluator *ev, layout_node *parent, const int64_t *extents)
{
    if (parent->word)
        fail_with(ev, ERROR_TYPE, "a quantised node holds only fields");
    if (parent->depth == LAYOUT_MAX_DEPTH)
        fail_with(ev, ERROR_LIMIT, "a layout nests past the limit of %d", LAYOUT_MAX_DEPTH);
    return layout_add_dense(ev->arena, parent, extents);
}

/* Gives the cells in each block of a list. */
static int64_t check_list(evaluator *ev, const layout_node *parent, const group *axes,
                          int64_t length, value chunk_size)
{
    enum { DEFAULT_CHUNK = 64 };
    if (axes->count != 1 || length > INT32_MAX / 2)
        fail_with(ev, ERROR_VALUE, "a dynamic node has one axis, of less than 2^30 cells");
    for (uint32_t axis = (uint32_t)axes->items[0].low; axis < TINCT_IR_MAX_AXES; axis++)
        if (layout_extent(parent, axis))
            fail_with(ev, ERROR_VALUE, "a dynamic node's axis must come after those above it");
    int64_t chunk =
        is_given(chunk_size) ? need_integer(ev, chunk_size, "chunk_size") : DEFAULT_CHUNK;
    if (chunk < 1)
        fail_with(ev, ERROR_VALUE, "chunk_size must be at least 1");
    return chunk < length ? chunk : length;
}

static value add_node(evaluator *ev, const builtin_call *call)
{
    layout_node *parent = need_open_node(ev, call->args[0]);
    const group *axes = call->args[1].group;
    if (call->args[1].kind != VALUE_AXES)
        fail_with(ev, ERROR_TYPE, "a node takes axes such as ti.ij, not %s",
                  describe_value(ev, call->args[1]));
    uint32_t count;
    const int64_t *shape = read_shape(ev, call->args[2], &count);
    if (count != axes->count && count != 1)
        fail_with(ev, ERROR_RUNTIME, "a node is given %u axes but %u extents", axes->count, count);
    int64_t extents[TINCT_IR_MAX_AXES] = {0};
    for (uint32_t k = 0; k < axes->count; k++)
        extents[axes->items[k].low] = shape[count == 1 ? 0 : k];
    layout_kind kind = call->variant;
    if (kind != LAYOUT_DENSE && !axes->count)
        fail_with(ev, ERROR_VALUE, "only a dense node can have no axes");
    int64_t chunk =
        kind == LAYOUT_DYNAMIC ? check_list(ev, parent, axes, *shape, call->args[3]) : 1;
    tinct_type word = kind == LAYOUT_QUANT_ARRAY ? read_word_type(ev, call->args[3]) : TINCT_VOID;
    layout_node *added = add_dense(ev, parent, extents);
    added->kind = kind;
    added->chunk = chunk;
    added->word = word;
    return node_value(added);
}

const int64_t *read_origin(evaluator *ev, value offset, uint32_t ndim)
{
    uint32_t count = 0;
    const int64_t *origin =
        is_given(offset) ? read_integers(ev, offset, "an offset", &count) : NULL;
    if (count && count != ndim)
        fail_with(ev, ERROR_SYNTAX, "the offset has %u axes, but the shape has %u", count, ndim);
    return count ? origin : NULL;
}

void place_leaf(evaluator *ev, layout_node *cells, field *placed, uint32_t leaf,
                const int64_t *origin)
{
    if (placed->placements[leaf].node)
        fail_with(ev, ERROR_RUNTIME, "this field is placed already");
    if (cells->word || placed->info.type->leaves[leaf].quant)
        place_bits(ev, cells, placed, leaf);
    layout_place(ev->arena, cells, placed, leaf, origin);
}

static void place_pack(evaluator *ev, layout_node *cells, layout_node *pack, const int64_t *origin)
{
    if (pack->parent || cells->word)
        fail_with(ev, ERROR_RUNTIME, "a ti.BitpackedFields is placed once, and not in a word");
    layout_attach(ev->arena, cells, pack);
    for (uint32_t k = 0; k < pack->children.count; k++)
        pack->children.items[k].placement->origin = origin;
}

static void place_all(evaluator *ev, layout_node *cells, value what, const int64_t *origin)
{
    spend(ev, 1);
    for (uint32_t k = 0; is_sequence(what) && k < what.group->count; k++)
        place_all(ev, cells, what.group->items[k], origin);
    if (is_sequence(what))
        return;
    if (what.kind == VALUE_NODE && what.node && what.node->kind == LAYOUT_BITPACKED) {
        place_pack(ev, cells, what.node, origin);
        return;
    }
    if (what.kind != VALUE_FIELD)
        fail_with(ev, ERROR_TYPE, "place takes fields, not %s", describe_value(ev, what));
    for (uint32_t leaf = 0; leaf < what.field->info.type->leaf_count; leaf++)
        place_leaf(ev, cells, what.field, leaf, origin);
}

static value place(evaluator *ev, const builtin_call *call)
{
    layout_node *cells = need_open_node(ev, call->args[0]);
    int64_t shape[TINCT_IR_MAX_AXES];
    const int64_t *origin = read_origin(ev, call->args[1], layout_shape(cells, shape));
    uint32_t before = cells->children.count;
    cells->shares_exponent = need_truth(ev, call->args[2]);
    cells->sharing = NULL;
    for (uint32_t k = 0; k < call->rest.positional.count; k++)
        place_all(ev, cells, call->rest.positional.items[k], origin);
    if (cells->shares_exponent && (!cells->word || cells->children.count < before + 2))
        fail_with(ev, ERROR_SYNTAX,
                  "shared_exponent is for two or more fields of a ti.BitpackedFields");
    return node_value(cells);
}

static value make_builder(evaluator *ev, const builtin_call *call)
{
    (void)call;
    need_top_level(ev);
    return node_value(layout_new_tree(ev->arena)->root);
}

static value finalize(evaluator *ev, const builtin_call *call)
{
    layout_node *root = need_open_node(ev, call->args[0]);
    complete_tree(ev, root->tree);
    return node_value(root);
}

static value destroy(evaluator *ev, const builtin_call *call)
{
    need_top_level(ev);
    const layout_tree *tree = resolve_node(ev, call->args[0])->tree;
    if (!tree->complete || tree->info.destroyed)
        fail_with(ev, ERROR_RUNTIME, "this tree is not finalized, or is destroyed already");
    compiler_destroy_tree(ev->compiler, tree->info.number);
    return NONE;
}

static value parent(evaluator *ev, const builtin_call *call)
{
    value of = call->args[0];
    int64_t levels = call->args[1].kind ? need_integer(ev, call->args[1], "n") : 1;
    if (of.kind == VALUE_ARRAY)
        fail_with(ev, ERROR_TYPE, "an ndarray has no layout nodes");
    if (of.kind == VALUE_FIELD)
        need_field(ev, of.field, false);
    layout_node *at = of.kind == VALUE_FIELD ? of.field->placements[0].node : resolve_node(ev, of);
    for (levels -= of.kind == VALUE_FIELD; at && levels > 0; levels--)
        at = at->parent;
    return at ? node_value(at) : NONE;
}

static value make_axes(evaluator *ev, const builtin_call *call)
{
    value axes = make_group(ev, VALUE_AXES, NULL, call->rest.positional.count);
    for (uint32_t k = 0; k < axes.group->count; k++) {
        int64_t axis = need_integer(ev, call->rest.positional.items[k], "an axis");
        if (axis < 0 || axis >= TINCT_IR_MAX_AXES)
            fail_with(ev, ERROR_VALUE, "an axis must be from 0 to %d", TINCT_IR_MAX_AXES - 1);
        axes.group->items[k] = make_integer(axis);
    }
    return axes;
}

value node_attribute(evaluator *ev, value base, const char *name)
{
    return same_text(name, "shape") ? storage_shape(ev, base)
                                    : find_method(ev, "node.", base, name);
}

const builtin node_builtins[] = {
    {"ti.FieldsBuilder", "", make_builder, 0},
    {"ti.axes", "*", make_axes, 0},
    {"node.dense", "self axes dimensions", add_node, LAYOUT_DENSE},
    {"node.bitmasked", "self axes dimensions", add_node, LAYOUT_BITMASKED},
    {"node.pointer", "self axes dimensions", add_node, LAYOUT_POINTER},
    {"node.hash", "self axes dimensions", add_node, LAYOUT_HASH},
    {"node.dynamic", "self axis dimension chunk_size?", add_node, LAYOUT_DYNAMIC},
    {"node.quant_array", "self axes dimensions max_num_bits", add_node, LAYOUT_QUANT_ARRAY},
    {"node.place", "self * offset? shared_exponent?", place, 0},
    {"node.finalize", "self raise_warning?", finalize, 0},
    {"node.destroy", "self", destroy, 0},
    {"node.parent", "self n?", parent, 0},
    {"field.parent", "self n?", parent, 0},
    {0},
};
