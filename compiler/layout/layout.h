/* Trees of layout nodes, and where they put the elements of fields. */
#ifndef TINCT_LAYOUT_H
#define TINCT_LAYOUT_H

#include "compiler/compiler.h"

#define LAYOUT_MAX_BYTES (INT64_C(1) << 48)
#define LAYOUT_MAX_DEPTH 64

typedef struct layout_node layout_node;

typedef struct layout_tree {
    tree_info info;
    layout_node *root;
    bool complete; /* it has its size and number, and takes no more nodes */
    bool is_root;  /* ti.root made it */
    bool is_array; /* it holds one ndarray, which starts at its first byte */
    struct layout_tree *mirrors, *next_mirror; /* trees of its fields' shadows, which go with it */
    bool wants_margins;                        /* its indices are not checked */
    int64_t granule, dump, counters;           /* see pools.c; `dump` is 0 if no node is sparse */
} layout_tree;

typedef struct quant_type {
    enum { QUANT_INT, QUANT_FIXED, QUANT_FLOAT } kind;
    tinct_type compute;
    bool is_signed;
    uint32_t bits, exponent_bits; /* the first include the sign */
    double scale;                 /* of a fixed-point type */
} quant_type;

/* Where a leaf of a field was placed; `node` is NULL until it is. */
typedef struct placement {
    layout_node *node;
    const int64_t *origin; /* one for each axis of the field; NULL for zeros */

    /* In the word of a quantised node. */
    const quant_type *quant;
    uint32_t shift, exponent_shift;
    const struct placement *sharing; /* the first of those that share its exponent; or NULL */
} placement;

/* A member of a struct field, or a component of a vector field, shares its whole's arrays. */
typedef struct field {
    field_info info; /* the shape is set by field_measure */
    plane_info *planes;
    placement *placements;
    bool measured;
    bool is_array;                       /* made by ti.ndarray */
    struct field *shadows[SHADOW_COUNT]; /* NULL if it has no floats, or is itself one */
    uint32_t wanted_shadows, shadow_of;  /* sets, with bit k for the shadow_kind k */
} field;

/* For messages. */
static inline const char *field_name(const field *of)
{
    return of->info.name ? of->info.name : "a field";
}

/* One thing in each cell of a node: a node, or else a scalar. */
typedef struct layout_child {
    layout_node *node;
    plane_info *plane;
    placement *placement;
    tinct_type type;
    int64_t offset; /* in the cell */
} layout_child;

typedef enum layout_kind {
    LAYOUT_DENSE,
    LAYOUT_BITMASKED, /* if its cells hold only scalars, a byte for each follows them; else blocks
                       */
    LAYOUT_POINTER,
    LAYOUT_HASH,
    LAYOUT_DYNAMIC,
    LAYOUT_QUANT_ARRAY,
    LAYOUT_BITPACKED /* has no axes */
} layout_kind;

/* Sizes in bytes that prelude/allocator.py relies on. */
enum { SLOT_SIZE = 4, ENTRY_HEAD = 16, POOL_COUNTERS = 256 };

/* Blocks of one size. Those of a node's last pool hold its cells, and the others more slots. */
typedef struct layout_pool {
    uint32_t shift; /* its slot for block number n is number n >> shift, modulo `slots` */
    int64_t slots, block_size;
    int64_t counters; /* from the tree's */
} layout_pool;

/* A box of cells. The root is a box with no axes, and so with one cell. */
struct layout_node {
    layout_kind kind;
    layout_tree *tree;
    layout_node *parent;
    uint32_t depth;
    int64_t extents[TINCT_IR_MAX_AXES]; /* 0 on an axis that it does not divide */
    TINCT_LIST(layout_child) children;
    int64_t cells, cell_size, alignment;
    int64_t size;   /* of its box, if it has no pools */
    int64_t offset; /* in its parent's cell; of the root, in the tree */

    const layout_node *holder; /* the nearest node that has pools, from itself upwards; or NULL */
    layout_pool *pools;
    uint32_t pool_count;
    int64_t chunk;       /* cells in a block: 1, but for a list */
    int64_t slot_stride; /* between the slots that it has in its parent's cell */
    int64_t entry_size;  /* in the registers of its pools */

    tinct_type word; /* of a quantised node */
    uint32_t used_bits;
    bool shares_exponent;     /* among the fields that are being placed */
    const placement *sharing; /* the first of those */
};

static inline bool layout_is_sparse(const layout_node *node)
{
    return node->kind >= LAYOUT_BITMASKED && node->kind <= LAYOUT_DYNAMIC;
}

/* A list has its length before its slots. */
static inline int64_t layout_first_slot(const layout_node *node)
{
    return node->kind == LAYOUT_DYNAMIC ? node->slot_stride : 0;
}

static inline int64_t layout_slot_stride(const layout_node *node, uint32_t pool)
{
    return pool ? SLOT_SIZE : node->slot_stride;
}

static inline uint32_t layout_list_axis(const layout_node *list)
{
    uint32_t axis = 0;
    while (!list->extents[axis])
        axis++;
    return axis;
}

static inline int64_t layout_round_up(int64_t size, int64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

/* Saturates, so that a size past the limit stays past it. */
int64_t layout_times(int64_t a, int64_t b);

/* The extent that `node`, which may be NULL, and its ancestors give an axis; 0 if none divides it.
 */
int64_t layout_extent(const layout_node *node, uint32_t axis);

/* i32, unless an axis is too long for it. */
tinct_type layout_index_type(const layout_node *node);

/* All of these may raise. */

layout_tree *layout_new_tree(tinct_arena *arena);
layout_node *layout_add_dense(tinct_arena *arena, layout_node *parent, const int64_t *extents);
void layout_attach(tinct_arena *arena, layout_node *parent, layout_node *node);
void layout_place(tinct_arena *arena, layout_node *node, field *placed, uint32_t leaf,
                  const int64_t *origin);

/* Sizes the tree and fills in its planes. False if it is larger than LAYOUT_MAX_BYTES. */
bool layout_complete(tinct_arena *arena, layout_tree *tree);

/* The extents of the axes that `node` and its ancestors divide, and how many those are. */
uint32_t layout_shape(const layout_node *node, int64_t *shape);

field *field_new(tinct_arena *arena, const data_type *type);
field *field_part(tinct_arena *arena, const field *whole, const data_type *type,
                  uint32_t first_leaf);

/* Sets the shape and origin. False if a leaf is not placed, or differs from the others in them. */
bool field_measure(field *measured);

/* pools.c, for layout_complete. */

bool layout_has_blocks(const layout_node *node);

/* Whether a dense node holds nothing but a list. The lists' lengths are then together, and so are
 * their first slots and so on, since short lists use only those. */
bool layout_interleaves_lists(const layout_node *node);

/* Needs the size of its cells. Gives the bytes that it takes in its parent's. */
int64_t layout_plan_pools(tinct_arena *arena, layout_node *node);

/* Needs the size of the root's cell in the tree's `info`, and adds what sparse nodes need. */
void layout_plan_heap(layout_tree *tree);

/* survey.c, likewise. */
void layout_list_nodes(tinct_arena *arena, layout_tree *tree);

#endif
