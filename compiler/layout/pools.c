/*
 * Where sparse nodes keep their blocks. A tree that has any is laid out as
 *
 *     zeros | dump | counters | the root's cell | blocks, as they are needed ...
 *
 * A slot holds the offset of a block in granules. An empty one so leads to the zeros, and reading
 * an inactive cell takes no branch. Writes that must have no effect go to the dump.
 */
#include "compiler/layout/layout.h"

enum {
    LEAST_GRANULE = 16,
    LINE = 64,
    LEAST_ZEROS = 256, /* room for any entry of a register */
    MOST_CHUNK = 1 << 20
};

/* Up to this, offsets have 32 bits, which makes gathers twice as wide. */
static const int64_t NARROW_CAPACITY = INT64_C(1) << 31;
static const int64_t LEAST_CAPACITY = INT64_C(1) << 28;
static const int64_t MOST_CAPACITY = INT64_C(1) << 37;

/* A node with more than 2^`own` blocks reaches them through directories of 2^`directory` slots. */
static const struct {
    uint32_t own, directory;
} slot_bits[] = {[LAYOUT_BITMASKED] = {18, 8},
                 [LAYOUT_POINTER] = {18, 8},
                 [LAYOUT_HASH] = {8, 8},
                 [LAYOUT_DYNAMIC] = {6, 6}};

static uint32_t bits_to_count(int64_t count)
{
    return count > 1 ? 64 - __builtin_clzll(count - 1) : 0;
}

static int64_t divide_up(int64_t count, int64_t unit)
{
    return (count + unit - 1) / unit;
}

bool layout_has_blocks(const layout_node *node)
{
    bool has_nodes = false;
    for (uint32_t k = 0; k < node->children.count; k++) {
        const layout_node *child = node->children.items[k].node;
        has_nodes |= child && child->kind != LAYOUT_BITPACKED;
    }
    return layout_is_sparse(node) && (node->kind != LAYOUT_BITMASKED || has_nodes);
}

bool layout_interleaves_lists(const layout_node *node)
{
    const layout_node *only = node->children.count == 1 ? node->children.items->node : NULL;
    return node->kind == LAYOUT_DENSE && only && only->kind == LAYOUT_DYNAMIC;
}

int64_t layout_plan_pools(tinct_arena *arena, layout_node *node)
{
    int64_t wanted = node->chunk < MOST_CHUNK ? node->chunk : MOST_CHUNK;
    node->chunk = INT64_C(1) << bits_to_count(wanted);
    int64_t blocks = divide_up(node->cells, node->chunk);
    uint32_t own = slot_bits[node->kind].own;
    uint32_t step = slot_bits[node->kind].directory;
    uint32_t bits = bits_to_count(blocks);
    node->pool_count = 1 + (bits > own ? divide_up(bits - own, step) : 0);
    node->pools = TINCT_NEW(arena, layout_pool, node->pool_count);
    for (uint32_t k = 0; k < node->pool_count; k++) {
        uint32_t shift = (node->pool_count - 1 - k) * step;
        node->pools[k] = (layout_pool){
            .shift = shift,
            .slots = k ? INT64_C(1) << step : divide_up(blocks, INT64_C(1) << shift),
            .block_size = shift ? SLOT_SIZE << step : layout_times(node->chunk, node->cell_size)};
    }
    int64_t shape[TINCT_IR_MAX_AXES];
    node->entry_size =
        ENTRY_HEAD + (int64_t)layout_shape(node, shape) * tinct_type_size(layout_index_type(node));
    node->alignment = SLOT_SIZE;
    node->slot_stride =
        SLOT_SIZE * (layout_interleaves_lists(node->parent) ? node->parent->cells : 1);
    return ((node->kind == LAYOUT_DYNAMIC) + node->pools->slots) * SLOT_SIZE;
}

static int64_t plus(int64_t a, int64_t b)
{
    return layout_times(a + b, 1);
}

/* The bytes of blocks that `count` instances of a node take when all their cells are active. */
static int64_t most_needed(const layout_node *node, int64_t count)
{
    int64_t bytes = 0;
    int64_t blocks = count;
    for (uint32_t k = 0; k < node->pool_count; k++) {
        blocks = layout_times(blocks, node->pools[k].slots);
        bytes = plus(bytes,
                     layout_times(blocks, node->pools[k].block_size + LINE + 2 * node->entry_size));
    }
    for (uint32_t k = 0; k < node->children.count; k++)
        if (node->children.items[k].node)
            bytes = plus(
                bytes, most_needed(node->children.items[k].node, layout_times(count, node->cells)));
    return bytes;
}

/* A block that is freed is reused only after its loop has ended, so the most is not enough. */
static int64_t choose_capacity(int64_t needed)
{
    int64_t capacity = LEAST_CAPACITY;
    while (capacity < MOST_CAPACITY && capacity < (capacity == NARROW_CAPACITY ? 2 : 4) * needed)
        capacity *= 2;
    return capacity;
}

typedef struct survey {
    int64_t largest_block, counters;
    bool is_sparse;
} survey;

/* Rounds the blocks up, and numbers the counters from 0. */
static void survey_pools(layout_node *node, survey *found)
{
    found->is_sparse |= layout_is_sparse(node);
    for (uint32_t k = 0; k < node->pool_count; k++) {
        layout_pool *pool = &node->pools[k];
        int64_t unit = pool->block_size > LINE ? LINE : node->tree->granule;
        pool->block_size = layout_round_up(pool->block_size ? pool->block_size : 1, unit);
        if (pool->block_size > found->largest_block)
            found->largest_block = pool->block_size;
        pool->counters = found->counters;
        found->counters += POOL_COUNTERS;
    }
    for (uint32_t k = 0; k < node->children.count; k++)
        if (node->children.items[k].node)
            survey_pools(node->children.items[k].node, found);
}

void layout_plan_heap(layout_tree *tree)
{
    int64_t needed = most_needed(tree->root, 1);
    int64_t capacity = needed ? choose_capacity(needed + (int64_t)tree->info.size) : 0;
    tree->granule = capacity >> 31 > LEAST_GRANULE ? capacity >> 31 : LEAST_GRANULE;
    survey found = {0};
    survey_pools(tree->root, &found);
    if (!found.is_sparse)
        return;
    tree->dump = layout_round_up(found.largest_block + LEAST_ZEROS, LINE);
    tree->info.full = needed;
    tree->info.cursor = 2 * tree->dump;
    tree->counters = 2 * tree->dump + LINE;
    tree->root->offset = tree->counters + found.counters;
    tree->info.size = layout_round_up(tree->root->offset + (int64_t)tree->info.size, LINE);
    tree->info.capacity =
        needed && tree->info.size > (uint64_t)capacity ? tree->info.size : (uint64_t)capacity;
}
