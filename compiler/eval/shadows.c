/* The derivatives of fields and arrays, and where they are placed. */
#include "compiler/eval/gradients.h"

static uint32_t count_floats(const data_type *type)
{
    uint32_t count = 0;
    for (uint32_t leaf = 0; leaf < type->leaf_count; leaf++)
        count += tinct_type_is_float(type->leaves[leaf].type);
    return count;
}

/* Dense nodes that stand for others, so that a derivative is laid out as its field is but does not
 * come between its elements. It shares a sparse node, and so is active where its field is. */
typedef struct mirror {
    table nodes;
    layout_tree *tree, *leader; /* for the nodes of complete trees, and the first of those */
} mirror;

static layout_node *mirror_node(evaluator *ev, mirror *copies, layout_node *original)
{
    if (layout_is_sparse(original) && !original->tree->complete)
        return original;
    if (!original->parent && original->tree->complete && !copies->tree) {
        copies->tree = layout_new_tree(ev->arena);
        copies->tree->is_array = original->tree->is_array;
        copies->leader = original->tree;
    }
    if (!original->parent)
        return original->tree->complete ? copies->tree->root : original;
    value key = {.kind = VALUE_NODE, .node = original};
    if (!table_find(ev, &copies->nodes, key)) {
        layout_node *parent = mirror_node(ev, copies, original->parent);
        layout_node *copy = layout_add_dense(ev->arena, parent, original->extents);
        table_set(ev, &copies->nodes, key, (value){.kind = VALUE_NODE, .node = copy});
    }
    return table_find(ev, &copies->nodes, key)->node;
}

static bool is_under(const layout_node *cells, const layout_node *ancestor)
{
    while (cells && cells != ancestor)
        cells = cells->parent;
    return cells != NULL;
}

static const layout_node *nearest_sparse(const layout_node *cells)
{
    while (cells && !layout_is_sparse(cells))
        cells = cells->parent;
    return cells;
}

/* Places the shadow of each leaf under `ancestor`. NULL stands for all that can still get one. */
static void place_shadow(evaluator *ev, const field *of, shadow_kind which,
                         const layout_node *ancestor)
{
    field *shadow = of->shadows[which];
    mirror copies = {0};
    for (uint32_t leaf = 0; leaf < of->info.type->leaf_count; leaf++) {
        placement at = of->placements[leaf];
        if (!at.node || shadow->placements[leaf].node || at.node->tree->info.destroyed)
            continue;
        const layout_tree *tree = at.node->tree;
        if (ancestor
                ? is_under(at.node, ancestor)
                : (tree->complete && !nearest_sparse(at.node)) || tree == ev->compiler->open_tree)
            layout_place(ev->arena, mirror_node(ev, &copies, at.node), shadow, leaf, at.origin);
    }
    if (!copies.tree)
        return;
    complete_tree(ev, copies.tree);
    copies.tree->next_mirror = copies.leader->mirrors;
    copies.leader->mirrors = copies.tree;
}

void add_shadows(evaluator *ev, field *made, uint32_t wanted)
{
    const data_type *type = made->info.type;
    if (wanted && count_floats(type) < type->leaf_count)
        fail_with(ev, ERROR_RUNTIME, "only floats have derivatives, and %s is not all floats",
                  data_name(ev->arena, type));
    if (!count_floats(type))
        return;
    made->wanted_shadows = wanted;
    for (shadow_kind which = 0; which < SHADOW_COUNT; which++) {
        made->shadows[which] = field_new(ev->arena, type);
        made->shadows[which]->is_array = made->is_array;
        made->shadows[which]->shadow_of = 1U << which;
        if (wanted >> which & 1)
            place_shadow(ev, made, which, NULL);
    }
    TINCT_PUSH(ev->arena, ev->compiler->real_fields, made);
}

/* Gives whether all of the field is placed, so that it need not be checked again. */
static bool check_shadows(evaluator *ev, const field *of)
{
    bool is_placed = true;
    for (uint32_t leaf = 0; of->wanted_shadows && leaf < of->info.type->leaf_count; leaf++) {
        is_placed &= of->placements[leaf].node != NULL;
        for (shadow_kind which = 0; which < SHADOW_COUNT; which++)
            if (of->wanted_shadows >> which & 1 && of->placements[leaf].node &&
                !of->shadows[which]->placements[leaf].node)
                fail_with(ev, ERROR_RUNTIME,
                          "%s has needs_%s=True, but its %s is not placed; place it beside the "
                          "field, or call ti.root.lazy_%s()",
                          field_name(of), shadow_name(which), shadow_name(which),
                          shadow_name(which));
    }
    return is_placed;
}

void require_shadows(evaluator *ev)
{
    compiler *self = ev->compiler;
    for (uint32_t k = self->checked_fields; k < self->real_fields.count; k++)
        if (check_shadows(ev, self->real_fields.items[k]) && k == self->checked_fields)
            self->checked_fields++;
}

field *placed_shadow(evaluator *ev, const field *of, shadow_kind which, uint32_t leaf)
{
    const field *shadow = of->shadows[which];
    tinct_type type = of->info.type->leaves[leaf].type;
    if (!shadow || !shadow->placements[leaf].node || !tinct_type_is_float(type))
        return NULL;
    field *part = field_part(ev->arena, shadow, data_scalar(type), leaf);
    const field_info *info = need_field(ev, part, true);
    if (memcmp(info->shape, of->info.shape, sizeof info->shape) != 0 ||
        memcmp(info->origin, of->info.origin, sizeof info->origin) != 0)
        fail_with(ev, ERROR_RUNTIME, "%s and its %s are placed with different shapes or offsets",
                  field_name(of), shadow_name(which));
    const layout_node *sparse = nearest_sparse(part->placements->node);
    if (sparse && sparse != nearest_sparse(of->placements[leaf].node))
        fail_with(ev, ERROR_RUNTIME, "the %s of %s must be dense, or under the same sparse node",
                  shadow_name(which), field_name(of));
    return part;
}

static value array_shadow(evaluator *ev, const array *of, shadow_kind which)
{
    array *shadow = tinct_clone(ev->arena, of, 1, sizeof *shadow);
    shadow->name = tinct_format(ev->arena, "%s.%s", of->name, shadow_name(which));
    shadow->part = 1 + which;
    shadow->form.differentiated = false;
    return (value){.kind = VALUE_ARRAY, .array = shadow};
}

typedef struct naming {
    field *shadow;
    const char *name, *suffix;
} naming;

static void name_shadow(evaluator *ev, void *data)
{
    const naming *job = data;
    job->shadow->info.name = tinct_format(ev->arena, "%s.%s", job->name, job->suffix);
}

value shadow_attribute(evaluator *ev, value storage, const char *name)
{
    shadow_kind which = same_text(name, "dual") ? SHADOW_DUAL : SHADOW_GRAD;
    if (!same_text(name, shadow_name(which)))
        return ABSENT;
    if (storage.kind == VALUE_ARRAY)
        return storage.array->part ? ABSENT : array_shadow(ev, storage.array, which);
    field *shadow = storage.field->shadows[which];
    if (!shadow)
        return NONE;
    if (!shadow->info.name && storage.field->info.name)
        run_lasting(ev, name_shadow, &(naming){shadow, storage.field->info.name, name});
    if (ev->draft && !shadow->placements->node)
        fail_with(ev, ERROR_ATTRIBUTE, "%s has no %s; make it with needs_%s=True",
                  field_name(storage.field), name, name);
    return (value){.kind = VALUE_FIELD, .field = shadow};
}

static value lazy_shadows(evaluator *ev, const builtin_call *call)
{
    const layout_node *ancestor = call->args[0].node;
    if (ev->draft || call->args[0].kind != VALUE_NODE)
        fail_with(ev, ERROR_SYNTAX, "lazy_%s is a method of a layout, outside kernels",
                  shadow_name(call->variant));
    for (uint32_t k = 0; k < ev->compiler->real_fields.count; k++)
        if (!ev->compiler->real_fields.items[k]->is_array)
            place_shadow(ev, ev->compiler->real_fields.items[k], call->variant, ancestor);
    return NONE;
}

value list_shadowed(evaluator *ev, shadow_kind which)
{
    value found = make_group(ev, VALUE_LIST, NULL, 0);
    for (uint32_t k = 0; k < ev->compiler->real_fields.count; k++) {
        field *of = ev->compiler->real_fields.items[k], *shadow = of->shadows[which];
        const layout_node *cells = shadow->placements->node;
        if (field_measure(shadow) && field_measure(of) &&
            !of->placements->node->tree->info.destroyed && !cells->tree->info.destroyed &&
            (cells->tree->complete || cells->tree == ev->compiler->open_tree))
            append_item(ev, found, (value){.kind = VALUE_FIELD, .field = of});
    }
    return found;
}

static value clear_all_gradients(evaluator *ev, const builtin_call *call)
{
    (void)call;
    const group *fields = list_shadowed(ev, SHADOW_GRAD).group;
    for (uint32_t k = 0; k < fields->count; k++)
        apply_to(ev, get_attribute(ev, shadow_attribute(ev, fields->items[k], "grad"), "fill"),
                 (value[]){make_integer(0)}, 1);
    return NONE;
}

const builtin shadow_builtins[] = {
    {"node.lazy_grad", "self", lazy_shadows, SHADOW_GRAD},
    {"node.lazy_dual", "self", lazy_shadows, SHADOW_DUAL},
    {"ti.ad.clear_all_gradients", "", clear_all_gradients, 0},
    {0},
};
