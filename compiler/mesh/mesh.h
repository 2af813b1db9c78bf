/* The topology of a mesh of triangles or tetrahedra. Everything here raises on the mesh's arena. */
#ifndef TINCT_MESH_H
#define TINCT_MESH_H

#include "tinct/arena.h"

#define MESH_MAX_ITEMS (INT32_C(1) << 30) /* in one relation */

/* A kind of element is its dimension. */
enum { MESH_VERTS, MESH_EDGES, MESH_FACES, MESH_CELLS, MESH_KINDS };

/* The neighbours of element k are items[starts[k]] up to items[starts[k + 1]]. */
typedef struct mesh_relation {
    int32_t *starts, *items;
} mesh_relation;

typedef struct mesh {
    tinct_arena *arena;
    uint32_t top; /* MESH_FACES or MESH_CELLS */
    int32_t counts[MESH_KINDS];
    const int32_t *corners;                          /* the vertices of each top element */
    mesh_relation relations[MESH_KINDS][MESH_KINDS]; /* those that have been needed */
} mesh;

/* From `count` elements of `top` + 1 vertices each. With a negative `vertex_count` the highest
 * index is the last vertex. Edges and faces are numbered in the order of their sorted vertices. */
mesh *mesh_create(tinct_arena *arena, uint32_t top, const int64_t *indices, int64_t count,
                  int64_t vertex_count);

/* Downwards the order follows the element's vertices. Otherwise it is ascending. */
mesh_relation mesh_relation_of(mesh *of, uint32_t from, uint32_t to);

/* For each kind: the elements, patch by patch; where each is in that order; and the patch of each.
 */
typedef struct mesh_patches {
    int32_t count;
    int32_t *order[MESH_KINDS], *rank[MESH_KINDS], *patch[MESH_KINDS];
} mesh_patches;

/* Divides the top elements into patches of `size` that are near each other. */
mesh_patches mesh_divide(mesh *of, int32_t size);

/* The relation with both of its kinds numbered by rank. */
mesh_relation mesh_reorder(mesh *of, const mesh_patches *patches, uint32_t from, uint32_t to);

#endif
