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
} layout_tree;

/* Where a leaf of a field was placed; `node` is NULL until it is. */
typedef struct placement {
    layout_node *node;
    const int64_t *origin; /* one for each axis of the field; NULL for zeros */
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

/* One thing in each cell of a node: a node, or else a scalar. */
typedef struct layout_child {
    layout_node *node;
    plane_info *plane;
    tinct_type type;
    int64_t offset; /* in the cell */
} layout_child;

/* A dense box of cells. The root is a box with no axes, and so with one cell. */
struct layout_node {
    layout_tree *tree;
    layout_node *parent;
    uint32_t depth;
    int64_t extents[TINCT_IR_MAX_AXES]; /* 0 on an axis that it does not divide */
    TINCT_LIST(layout_child) children;
    int64_t cell_size, alignment;
};

/* All of these may raise. */

layout_tree *layout_new_tree(tinct_arena *arena);
layout_node *layout_add_dense(tinct_arena *arena, layout_node *parent, const int64_t *extents);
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

#endif
