/* A tree's nodes as the memory profiler shows them. */
#include <inttypes.h>

#include "compiler/layout/layout.h"

typedef TINCT_LIST(node_info) node_list;

static const char *name_node(tinct_arena *arena, const layout_node *node)
{
    static const char *const kinds[] = {
        [LAYOUT_DENSE] = "dense",        [LAYOUT_BITMASKED] = "bitmasked",
        [LAYOUT_POINTER] = "pointer",    [LAYOUT_HASH] = "hash",
        [LAYOUT_DYNAMIC] = "dynamic",    [LAYOUT_QUANT_ARRAY] = "quant_array",
        [LAYOUT_BITPACKED] = "bitpacked"};
    tinct_text axes = {.arena = arena}, extents = {.arena = arena};
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++) {
        if (!node->extents[axis])
            continue;
        tinct_appendf(&extents, "%s%" PRId64, axes.size ? "x" : "", node->extents[axis]);
        tinct_appendf(&axes, "%c", 'i' + axis);
    }
    return axes.size
               ? tinct_format(arena, "%s(%s, %s)", kinds[node->kind], axes.chars, extents.chars)
               : kinds[node->kind];
}

/* The node's box is there `copies` times for each block that `counter` counts. */
static void list_node(tinct_arena *arena, node_list *list, const layout_node *node,
                      uint64_t counter, int64_t copies)
{
    const char *name = name_node(arena, node);
    for (uint32_t k = 0; k < node->pool_count; k++) {
        const layout_pool *pool = &node->pools[k];
        counter = node->tree->counters + pool->counters;
        node_info blocks = {pool->shift ? tinct_format(arena, "directory of %s", name) : name,
                            node->depth, true, pool->block_size, counter};
        TINCT_PUSH(arena, *list, blocks);
    }

    if (node->parent && !node->pool_count)
        TINCT_PUSH(
            arena, *list,
            (node_info){name, node->depth, false, layout_times(copies, node->size), counter});
    for (uint32_t k = 0; k < node->children.count; k++)
        if (node->children.items[k].node)
            list_node(arena, list, node->children.items[k].node, counter,
                      node->pool_count ? node->chunk : layout_times(copies, node->cells));
}

void layout_list_nodes(tinct_arena *arena, layout_tree *tree)
{
    node_list list = {0};
    list_node(arena, &list, tree->root, 0, 1);
    tree->info.nodes = list.items;
    tree->info.node_count = list.count;
}
