/* From a tree of nodes to byte offsets. */
#include "compiler/layout/layout.h"

#include <string.h>

enum { CACHE_LINE = 64, PAGE = 4096, LARGE_PLANE = 16 << 10, PLANE_SKEW = 5 * CACHE_LINE };

layout_tree *layout_new_tree(tinct_arena *arena)
{
    layout_tree *tree = TINCT_NEW(arena, layout_tree, 1);
    tree->root = TINCT_NEW(arena, layout_node, 1);
    *tree->root = (layout_node){.tree = tree, .cells = 1};
    return tree;
}

void layout_attach(tinct_arena *arena, layout_node *parent, layout_node *node)
{
    node->tree = parent->tree;
    node->parent = parent;
    node->depth = parent->depth + 1;
    TINCT_PUSH(arena, parent->children, (layout_child){.node = node});
}

layout_node *layout_add_dense(tinct_arena *arena, layout_node *parent, const int64_t *extents)
{
    layout_node *node = TINCT_NEW(arena, layout_node, 1);
    memcpy(node->extents, extents, sizeof node->extents);
    node->cells = 1;
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        node->cells = layout_times(node->cells, extents[axis] ? extents[axis] : 1);
    layout_attach(arena, parent, node);
    return node;
}

void layout_place(tinct_arena *arena, layout_node *node, field *placed, uint32_t leaf,
                  const int64_t *origin)
{
    layout_child child = {.plane = &placed->planes[leaf],
                          .placement = &placed->placements[leaf],
                          .type = placed->info.type->leaves[leaf].type};
    TINCT_PUSH(arena, node->children, child);
    child.placement->node = node;
    child.placement->origin = origin;
}

int64_t layout_times(int64_t a, int64_t b)
{
    int64_t product;
    bool too_large = __builtin_mul_overflow(a, b, &product) || product > LAYOUT_MAX_BYTES;
    return too_large ? LAYOUT_MAX_BYTES + 1 : product;
}

static bool is_too_long(const layout_node *node)
{
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        if (layout_extent(node, axis) > LAYOUT_MAX_BYTES)
            return true;
    return node->cells > LAYOUT_MAX_BYTES;
}

/* The bytes of the whole box, or of as much of it as is in its parent's cell. */
static int64_t measure(tinct_arena *arena, layout_node *node)
{
    node->holder = layout_has_blocks(node) ? node : node->parent ? node->parent->holder : NULL;
    if (node->word)
        return node->size = node->alignment = tinct_type_size(node->word);
    int64_t end = 0;
    int64_t large_planes = 0;
    node->alignment = 1;
    for (uint32_t k = 0; k < node->children.count && end <= LAYOUT_MAX_BYTES; k++) {
        layout_child *child = &node->children.items[k];
        int64_t size = child->node ? measure(arena, child->node) : tinct_type_size(child->type);
        int64_t alignment = child->node ? child->node->alignment : size;
        child->offset = layout_round_up(end, alignment);
        /* Planes a whole number of pages apart would compete for the same sets of the cache.
         * Those of one size stay evenly spaced, so that a stride leads from component to component.
         */
        if (!node->parent && size >= LARGE_PLANE)
            child->offset = end + (large_planes++ * PLANE_SKEW % PAGE + PAGE - end % PAGE) % PAGE;
        end = child->offset + size;
        if (child->node)
            child->node->offset = child->offset;
        node->alignment = alignment > node->alignment ? alignment : node->alignment;
    }
    node->cell_size = layout_round_up(end, node->alignment);
    if (end > LAYOUT_MAX_BYTES || is_too_long(node))
        return LAYOUT_MAX_BYTES + 1;
    if (node->holder == node)
        return layout_plan_pools(arena, node);
    node->size = layout_times(node->cell_size + (node->kind == LAYOUT_BITMASKED), node->cells);
    if (layout_interleaves_lists(node))
        node->cell_size = SLOT_SIZE;
    return node->size;
}

int64_t layout_extent(const layout_node *node, uint32_t axis)
{
    int64_t total = 0;
    for (; node; node = node->parent)
        if (node->extents[axis])
            total = layout_times(total ? total : 1, node->extents[axis]);
    return total;
}

tinct_type layout_index_type(const layout_node *node)
{
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        if (layout_extent(node, axis) > INT32_MAX)
            return TINCT_I64;
    return TINCT_I32;
}

uint32_t layout_shape(const layout_node *node, int64_t *shape)
{
    uint32_t ndim = 0;
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        if (layout_extent(node, axis))
            shape[ndim++] = layout_extent(node, axis);
    return ndim;
}

/* Appends an axis's digits, innermost first. Levels that follow each other in memory make one. */
static uint32_t find_digits(const layout_node *node, uint32_t axis, uint32_t field_axis,
                            layout_digit *digits)
{
    uint32_t count = 0;
    int64_t divisor = 1;
    for (; node; node = node->parent) {
        int64_t extent = node->extents[axis];
        if (!extent || (extent == 1 && count))
            continue;
        int64_t stride = node->cell_size;
        for (uint32_t later = axis + 1; later < TINCT_IR_MAX_AXES; later++)
            stride *= node->extents[later] ? node->extents[later] : 1;
        layout_digit *inner = count ? &digits[count - 1] : NULL;
        if (inner && inner->extent == 1)
            *inner = (layout_digit){field_axis, divisor, extent, stride};
        else if (inner && inner->stride * inner->extent == stride)
            inner->extent *= extent;
        else
            digits[count++] = (layout_digit){field_axis, divisor, extent, stride};
        divisor *= extent;
    }
    return count;
}

static plane_info describe_cells(tinct_arena *arena, const layout_node *node)
{
    layout_digit *digits = TINCT_NEW(arena, layout_digit, node->depth * TINCT_IR_MAX_AXES);
    uint32_t count = 0;
    for (uint32_t axis = 0, field_axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        if (layout_extent(node, axis))
            count += find_digits(node, axis, field_axis++, digits + count);
    for (uint32_t k = 1; k < count; k++)
        for (uint32_t at = k; at > 0 && digits[at - 1].stride < digits[at].stride; at--) {
            layout_digit outer = digits[at];
            digits[at] = digits[at - 1];
            digits[at - 1] = outer;
        }
    return (plane_info){.tree = &node->tree->info, .digit_count = count, .digits = digits};
}

/* An indirect plane's offset is only that in its cell. */
static void fill_planes(tinct_arena *arena, const layout_node *node, int64_t start, bool indirect)
{
    indirect |= node->kind != LAYOUT_DENSE;
    plane_info cells = indirect ? (plane_info){.tree = &node->tree->info, .indirect = true}
                                : describe_cells(arena, node);
    for (uint32_t k = 0; k < node->children.count; k++) {
        const layout_child *child = &node->children.items[k];
        cells.offset = (indirect ? 0 : start) + child->offset;
        cells.placement = child->placement;
        if (child->node)
            fill_planes(arena, child->node, start + child->offset, indirect);
        else
            *child->plane = cells;
    }
}

/* A program that turns the checks off often reads a row past an edge, which Taichi mostly survives
 * since all its fields share a buffer. Unused bytes at both ends let it do so here. */
static void add_margins(layout_tree *tree)
{
    uint64_t margin = (tree->info.size / 8 / PAGE + 1) * PAGE;
    tree->root->offset += (int64_t)margin;
    tree->info.size += 2 * margin;
}

bool layout_complete(tinct_arena *arena, layout_tree *tree)
{
    tree->info.size = measure(arena, tree->root);
    if (tree->info.size > LAYOUT_MAX_BYTES)
        return false;
    layout_plan_heap(tree);
    if (tree->wants_margins && !tree->dump)
        add_margins(tree);
    layout_list_nodes(arena, tree);
    fill_planes(arena, tree->root, tree->root->offset, false);
    return true;
}

field *field_new(tinct_arena *arena, const data_type *type)
{
    field whole = {.planes = TINCT_NEW(arena, plane_info, type->leaf_count),
                   .placements = TINCT_NEW(arena, placement, type->leaf_count)};
    return field_part(arena, &whole, type, 0);
}

field *field_part(tinct_arena *arena, const field *whole, const data_type *type,
                  uint32_t first_leaf)
{
    field *part = TINCT_NEW(arena, field, 1);
    part->planes = whole->planes + first_leaf;
    part->placements = whole->placements + first_leaf;
    part->shadow_of = whole->shadow_of;
    for (shadow_kind which = 0; which < SHADOW_COUNT; which++)
        if (whole->shadows[which])
            part->shadows[which] = field_part(arena, whole->shadows[which], type, first_leaf);
    part->info = (field_info){.name = whole->info.name, .type = type, .planes = part->planes};
    return part;
}

bool field_measure(field *measured)
{
    field_info *info = &measured->info;
    for (uint32_t leaf = 0; leaf < info->type->leaf_count; leaf++) {
        placement placed = measured->placements[leaf];
        if (!placed.node || (placed.node->kind == LAYOUT_BITPACKED && !placed.node->parent))
            return false;
        int64_t shape[TINCT_IR_MAX_AXES] = {0};
        int64_t origin[TINCT_IR_MAX_AXES] = {0};
        uint32_t ndim = layout_shape(placed.node, shape);
        if (placed.origin)
            memcpy(origin, placed.origin, ndim * sizeof *origin);
        if (leaf && (memcmp(shape, info->shape, sizeof shape) != 0 ||
                     memcmp(origin, info->origin, sizeof origin) != 0))
            return false;
        info->ndim = ndim;
        memcpy(info->shape, shape, sizeof shape);
        memcpy(info->origin, origin, sizeof origin);
    }
    return measured->measured = true;
}

uint64_t field_offset(const field_info *stored, uint32_t leaf, const int64_t *index)
{
    const plane_info *plane = &stored->planes[leaf];
    uint64_t offset = plane->offset;
    for (uint32_t k = 0; k < plane->digit_count; k++) {
        layout_digit digit = plane->digits[k];
        int64_t at = index[digit.axis] - stored->origin[digit.axis];
        offset += at / digit.divisor % digit.extent * digit.stride;
    }
    return offset;
}
