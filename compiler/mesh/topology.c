/* Finding the edges and faces of a mesh, and which elements meet. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/mesh/mesh.h"

/* The corners of each edge or face of an element. Face k is opposite corner k, and is anticlockwise
 * from outside if the tetrahedron's volume is positive. */
typedef struct parts {
    int32_t count, size;
    uint8_t corners[6][3];
} parts;

static const parts triangle_edges = {3, 2, {{0, 1}, {1, 2}, {2, 0}}};
static const parts cell_edges = {6, 2, {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}}};
static const parts cell_faces = {4, 3, {{1, 2, 3}, {0, 3, 2}, {0, 1, 3}, {0, 2, 1}}};

static int32_t *new_items(const mesh *m, int64_t count)
{
    if (count > MESH_MAX_ITEMS)
        tinct_raise(m->arena, TINCT_ERROR_LIMIT,
                    "a relation of the mesh has more than the limit of %d items", MESH_MAX_ITEMS);
    return TINCT_NEW(m->arena, int32_t, (size_t)count + 1);
}

static mesh_relation new_regular(const mesh *m, int64_t count, int32_t each)
{
    mesh_relation made = {.items = new_items(m, count * each)};
    made.starts = new_items(m, count);
    for (int32_t k = 0; k <= count; k++)
        made.starts[k] = k * each;
    return made;
}

static int compare_items(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* Edges and faces. */

/* One use of an edge or a face: part `slot % count` of element `slot / count`. */
typedef struct use {
    int32_t verts[3]; /* ascending */
    int32_t slot;
} use;

static int32_t corner_of(const mesh *m, const parts *kind, int32_t slot, int32_t k)
{
    return m->corners[slot / kind->count * (m->top + 1) + kind->corners[slot % kind->count][k]];
}

/* A stable counting sort by each vertex, from the last. */
static use *sort_uses(const mesh *m, const parts *kind, int32_t count)
{
    use *uses = TINCT_NEW(m->arena, use, count);
    use *spare = TINCT_NEW(m->arena, use, count);
    for (int32_t slot = 0; slot < count; slot++) {
        uses[slot].slot = slot;
        for (int32_t k = 0; k < kind->size; k++)
            uses[slot].verts[k] = corner_of(m, kind, slot, k);
        qsort(uses[slot].verts, kind->size, sizeof(int32_t), compare_items);
    }
    for (int32_t digit = kind->size; digit-- > 0;) {
        int32_t *next = new_items(m, m->counts[MESH_VERTS]);
        for (int32_t k = 0; k < count; k++)
            next[uses[k].verts[digit] + 1]++;
        for (int32_t vertex = 0; vertex < m->counts[MESH_VERTS]; vertex++)
            next[vertex + 1] += next[vertex];
        for (int32_t k = 0; k < count; k++)
            spare[next[uses[k].verts[digit]]++] = uses[k];
        use *sorted = spare;
        spare = uses;
        uses = sorted;
    }
    return uses;
}

/* Numbers the parts of the top elements, and returns the first use of each. */
static const use *find_parts(mesh *m, const parts *kind)
{
    uint32_t found = kind->size - 1;
    mesh_relation down = m->relations[m->top][found] =
        new_regular(m, m->counts[m->top], kind->count);
    int32_t total = m->counts[m->top] * kind->count, count = 0;
    use *uses = sort_uses(m, kind, total);
    for (int32_t k = 0; k < total; k++) {
        if (!count || memcmp(uses[k].verts, uses[count - 1].verts, sizeof uses->verts) != 0)
            uses[count++] = uses[k];
        down.items[uses[k].slot] = count - 1;
    }
    m->counts[found] = count;
    mesh_relation verts = m->relations[found][MESH_VERTS] = new_regular(m, count, kind->size);
    for (int32_t part = 0; part < count; part++)
        for (int32_t k = 0; k < kind->size; k++)
            verts.items[verts.starts[part] + k] =
                found == MESH_EDGES ? uses[part].verts[k] : corner_of(m, kind, uses[part].slot, k);
    return uses;
}

static void find_faces(mesh *m)
{
    static const uint8_t edge_between[4][4] = {{0, 0, 1, 2}, {0, 0, 3, 4}, {1, 3, 0, 5}, {2, 4, 5}};
    const use *first = find_parts(m, &cell_faces);
    const int32_t *of_cells = m->relations[MESH_CELLS][MESH_EDGES].items;
    m->relations[MESH_FACES][MESH_EDGES] = new_regular(m, m->counts[MESH_FACES], 3);
    int32_t *edges = m->relations[MESH_FACES][MESH_EDGES].items;
    for (int32_t face = 0; face < m->counts[MESH_FACES]; face++) {
        const uint8_t *corners = cell_faces.corners[first[face].slot % 4];
        for (int k = 0; k < 3; k++)
            *edges++ =
                of_cells[first[face].slot / 4 * 6 + edge_between[corners[k]][corners[(k + 1) % 3]]];
    }
}

static void check_element(const mesh *m, const int64_t *verts, int64_t number, int64_t vertex_count)
{
    for (uint32_t k = 0; k <= m->top; k++) {
        bool repeats = false;
        for (uint32_t before = 0; before < k; before++)
            repeats |= verts[before] == verts[k];
        if (repeats || verts[k] < 0 || verts[k] >= vertex_count)
            tinct_raise(m->arena, TINCT_ERROR_ARGUMENT,
                        "%s %" PRId64 " has the vertex %" PRId64 "%s",
                        m->top == MESH_FACES ? "triangle" : "tetrahedron", number, verts[k],
                        repeats ? " twice" : ", which is out of range");
    }
}

mesh *mesh_create(tinct_arena *arena, uint32_t top, const int64_t *indices, int64_t count,
                  int64_t vertex_count)
{
    mesh *m = TINCT_NEW(arena, mesh, 1);
    *m = (mesh){.arena = arena, .top = top};
    if (vertex_count > MESH_MAX_ITEMS)
        tinct_raise(arena, TINCT_ERROR_LIMIT, "the mesh has more than the limit of %d vertices",
                    MESH_MAX_ITEMS);
    mesh_relation verts = m->relations[top][MESH_VERTS] = new_regular(m, count, (int32_t)top + 1);
    for (int64_t k = 0; k < count; k++)
        check_element(m, indices + verts.starts[k], k,
                      vertex_count < 0 ? MESH_MAX_ITEMS : vertex_count);
    for (int32_t k = 0; k < verts.starts[count]; k++) {
        verts.items[k] = (int32_t)indices[k];
        vertex_count = indices[k] < vertex_count ? vertex_count : indices[k] + 1;
    }
    m->corners = verts.items;
    m->counts[MESH_VERTS] = (int32_t)vertex_count;
    m->counts[top] = (int32_t)count;
    find_parts(m, top == MESH_FACES ? &triangle_edges : &cell_edges);
    if (top == MESH_CELLS)
        find_faces(m);
    return m;
}

/* The other relations. */

static mesh_relation transpose(const mesh *m, uint32_t from, uint32_t to)
{
    mesh_relation down = m->relations[to][from];
    int32_t total = down.starts[m->counts[to]];
    mesh_relation up = {new_items(m, m->counts[from]), new_items(m, total)};
    for (int32_t k = 0; k < total; k++)
        up.starts[down.items[k]]++;
    for (int32_t k = 0; k < m->counts[from]; k++)
        up.starts[k + 1] += up.starts[k];
    for (int32_t whole = m->counts[to]; whole-- > 0;)
        for (int32_t k = down.starts[whole]; k < down.starts[whole + 1]; k++)
            up.items[--up.starts[down.items[k]]] = whole;
    return up;
}

/* Sorts the items, and drops repeats and `own`. Returns how many are left. */
static int32_t keep_others(int32_t *items, int32_t count, int32_t own)
{
    int32_t kept = 0;
    qsort(items, count, sizeof *items, compare_items);
    for (int32_t k = 0; k < count; k++)
        if (items[k] != own && (!kept || items[k] != items[kept - 1]))
            items[kept++] = items[k];
    return kept;
}

/* Vertices are neighbours along an edge, and other elements across a part of their boundary. */
static mesh_relation find_neighbours(mesh *m, uint32_t kind)
{
    uint32_t bridge = kind == MESH_VERTS ? MESH_EDGES : kind - 1;
    mesh_relation out = mesh_relation_of(m, kind, bridge), back = mesh_relation_of(m, bridge, kind);
    int64_t most = 0;
    for (int32_t k = 0; k < out.starts[m->counts[kind]]; k++)
        most += back.starts[out.items[k] + 1] - back.starts[out.items[k]];
    mesh_relation met = {new_items(m, m->counts[kind]), new_items(m, most)};
    for (int32_t own = 0; own < m->counts[kind]; own++) {
        int32_t *items = met.items + met.starts[own], count = 0;
        for (int32_t k = out.starts[own]; k < out.starts[own + 1]; k++)
            for (int32_t at = back.starts[out.items[k]]; at < back.starts[out.items[k] + 1]; at++)
                items[count++] = back.items[at];
        met.starts[own + 1] = met.starts[own] + keep_others(items, count, own);
    }
    return met;
}

mesh_relation mesh_relation_of(mesh *of, uint32_t from, uint32_t to)
{
    if (!of->relations[from][to].starts)
        of->relations[from][to] = from == to ? find_neighbours(of, from) : transpose(of, from, to);
    return of->relations[from][to];
}
