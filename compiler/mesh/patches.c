/* Patches: each grows outwards from an element at the edge of those before it. */
#include "compiler/mesh/mesh.h"

enum { NO_PATCH = -1 };

typedef struct divider {
    mesh *m;
    int32_t size;
    mesh_patches out;
    int32_t placed[MESH_KINDS];
    int32_t next_vertex; /* by rank: the first whose elements may not all have a patch */
    int32_t next_element;
    int32_t *seen; /* for each vertex, how many of its elements are known to have one */
} divider;

static void place(divider *d, uint32_t kind, int32_t element, int32_t patch)
{
    if (d->out.patch[kind][element] != NO_PATCH)
        return;
    d->out.patch[kind][element] = patch;
    d->out.rank[kind][element] = d->placed[kind];
    d->out.order[kind][d->placed[kind]++] = element;
}

/* A vertex, edge or face goes with the first element that has it. */
static void place_with_parts(divider *d, int32_t element)
{
    uint32_t top = d->m->top;
    int32_t patch = d->placed[top] / d->size;
    place(d, top, element, patch);
    for (uint32_t kind = 0; kind < top; kind++) {
        mesh_relation parts = mesh_relation_of(d->m, top, kind);
        for (int32_t k = parts.starts[element]; k < parts.starts[element + 1]; k++)
            place(d, kind, parts.items[k], patch);
    }
}

/* An element at the vertex that has no patch, or -1. */
static int32_t free_element_at(divider *d, int32_t vertex)
{
    mesh_relation up = mesh_relation_of(d->m, MESH_VERTS, d->m->top);
    for (; up.starts[vertex] + d->seen[vertex] < up.starts[vertex + 1]; d->seen[vertex]++) {
        int32_t element = up.items[up.starts[vertex] + d->seen[vertex]];
        if (d->out.patch[d->m->top][element] == NO_PATCH)
            return element;
    }
    return -1;
}

static int32_t find_seed(divider *d)
{
    for (; d->next_vertex < d->placed[MESH_VERTS]; d->next_vertex++) {
        int32_t element = free_element_at(d, d->out.order[MESH_VERTS][d->next_vertex]);
        if (element >= 0)
            return element;
    }
    while (d->out.patch[d->m->top][d->next_element] != NO_PATCH)
        d->next_element++;
    return d->next_element;
}

/* Breadth first, until the patch is full or has no free neighbour. */
static void grow(divider *d)
{
    uint32_t top = d->m->top;
    mesh_relation verts = mesh_relation_of(d->m, top, MESH_VERTS);
    int32_t rank = d->placed[top];
    place_with_parts(d, find_seed(d));
    for (; rank < d->placed[top]; rank++) {
        int32_t from = d->out.order[top][rank];
        for (int32_t k = verts.starts[from]; k < verts.starts[from + 1]; k++)
            for (int32_t next;
                 d->placed[top] % d->size && (next = free_element_at(d, verts.items[k])) >= 0;)
                place_with_parts(d, next);
    }
}

mesh_patches mesh_divide(mesh *of, int32_t size)
{
    divider d = {of, size, .seen = TINCT_NEW(of->arena, int32_t, of->counts[MESH_VERTS])};
    for (uint32_t kind = 0; kind <= of->top; kind++) {
        d.out.order[kind] = TINCT_NEW(of->arena, int32_t, of->counts[kind]);
        d.out.rank[kind] = TINCT_NEW(of->arena, int32_t, of->counts[kind]);
        d.out.patch[kind] = TINCT_NEW(of->arena, int32_t, of->counts[kind]);
        for (int32_t k = 0; k < of->counts[kind]; k++)
            d.out.patch[kind][k] = NO_PATCH;
    }
    while (d.placed[of->top] < of->counts[of->top])
        grow(&d);
    d.out.count = (of->counts[of->top] - 1) / size + 1;
    for (int32_t unused = 0; unused < of->counts[MESH_VERTS]; unused++)
        place(&d, MESH_VERTS, unused, d.out.count - 1);
    return d.out;
}

mesh_relation mesh_reorder(mesh *of, const mesh_patches *patches, uint32_t from, uint32_t to)
{
    mesh_relation old = mesh_relation_of(of, from, to);
    int32_t count = of->counts[from];
    mesh_relation made = {TINCT_NEW(of->arena, int32_t, count + 1),
                          TINCT_NEW(of->arena, int32_t, old.starts[count] + 1)};
    for (int32_t rank = 0, next = 0; rank < count; made.starts[++rank] = next) {
        int32_t element = patches->order[from][rank];
        for (int32_t k = old.starts[element]; k < old.starts[element + 1]; k++)
            made.items[next++] = patches->rank[to][old.items[k]];
    }
    return made;
}
