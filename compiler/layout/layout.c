/* From a tree of nodes to byte offsets. */
#include "compiler/layout/layout.h"

#include <string.h>

enum { CACHE_LINE = 64, PAGE = 4096, LARGE_PLANE = 16 << 10, PLANE_SKEW = 5 * CACHE_LINE };

layout_tree *layout_new_tree(tinct_arena *arena)
{
    layout_tree *tree = TINCT_NEW(arena, layout_tree, 1);
    tree->root = TINCT_NEW(arena, layout_node, 1);
    tree->root->tree = tree;
    return tree;
}

layout_node *layout_add_dense(tinct_arena *arena, layout_node *parent, const int64_t *extents)
{
    layout_node *node = TINCT_NEW(arena, layout_node, 1);
    *node = (layout_node){.tree = parent->tree, .parent = parent, .depth = parent->depth + 1};
    memcpy(node->extents, extents, sizeof node->extents);
    TINCT_PUSH(arena, parent->children, (layout_child){.node = node});
    return node;
}

void layout_place(tinct_arena *arena, layout_node *node, field *placed, uint32_t leaf,
                  const int64_t *origin)
{
    layout_child child = {.plane = &placed->planes[leaf],
                          .type = placed->info.type->leaves[leaf].type};
    TINCT_PUSH(arena, node->children, child);
    placed->placements[leaf] = (placement){node, origin};
}

/* Saturates, so that a size past the limit stays past it. */
static int64_t times(int64_t a, int64_t b)
{
    int64_t product;
    bool too_large = __builtin_mul_overflow(a, b, &product) || product > LAYOUT_MAX_BYTES;
    return too_large ? LAYOUT_MAX_BYTES + 1 : product;
}

static int64_t round_up(int64_t size, int64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

/* The bytes of the whole box. */
static int64_t measure(layout_node *node)
{
    int64_t end = 0;
    int64_t large_planes = 0;
    node->alignment = 1;
    for (uint32_t k = 0; k < node->children.count && end <= LAYOUT_MAX_BYTES; k++) {
        layout_child *child = &node->children.items[k];
        int64_t size = child->node ? measure(child->node) : tinct_type_size(child->type);
        int64_t alignment = child->node ? child->node->alignment : size;
        child->offset = round_up(end, alignment);
        /* Planes a whole number of pages apart would compete for the same sets of the cache. */
        if (!node->parent && size >= LARGE_PLANE)
            child->offset = round_up(end, PAGE) + large_planes++ * PLANE_SKEW % PAGE;
        end = child->offset + size;
        node->alignment = alignment > node->alignment ? alignment : node->alignment;
    }
    int64_t size = node->cell_size = round_up(end, node->alignment);
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        size = times(size, node->extents[axis] ? node->extents[axis] : 1);
    return size;
}

/* The extent that `node` and its ancestors give an axis; 0 if none divides it. */
static int64_t total_extent(const layout_node *node, uint32_t axis)
{
    int64_t total = 0;
    for (; node; node = node->parent)
        if (node->extents[axis])
            total = times(total ? total : 1, node->extents[axis]);
    return total;
}

uint32_t layout_shape(const layout_node *node, int64_t *shape)
{
    uint32_t ndim = 0;
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        if (total_extent(node, axis))
            shape[ndim++] = total_extent(node, axis);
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
        if (total_extent(node, axis))
            count += find_digits(node, axis, field_axis++, digits + count);
    for (uint32_t k = 1; k < count; k++)
        for (uint32_t at = k; at > 0 && digits[at - 1].stride < digits[at].stride; at--) {
            layout_digit outer = digits[at];
            digits[at] = digits[at - 1];
            digits[at - 1] = outer;
        }
    return (plane_info){.tree = &node->tree->info, .digit_count = count, .digits = digits};
}

static void fill_planes(tinct_arena *arena, const layout_node *node, int64_t start)
{
    plane_info cells = describe_cells(arena, node);
    for (uint32_t k = 0; k < node->children.count; k++) {
        const layout_child *child = &node->children.items[k];
        cells.offset = start + child->offset;
        if (child->node)
            fill_planes(arena, child->node, start + child->offset);
        else
            *child->plane = cells;
    }
}

bool layout_complete(tinct_arena *arena, layout_tree *tree)
{
    tree->info.size = measure(tree->root);
    if (tree->info.size > LAYOUT_MAX_BYTES)
        return false;
    fill_planes(arena, tree->root, 0);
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
        if (!placed.node)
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
