/* Writes uses of real functions, textures, meshes and hints. */
#include "writer.h"

/* T is the type of the palette's second slot. */
static const char definitions[] =
    "@ti.real_func\n"
    "def fold(acc: ti.ref(T), x: T, depth: ti.i32) -> T:\n"
    "    if depth <= 0:\n"
    "        return x\n"
    "    acc += x\n"
    "    for k in range(depth):\n"
    "        if table0[k] & 1:\n"
    "            return fold(acc, x * table1[depth], k) - acc\n"
    "    return fold(acc, acc, depth - 2)\n\n\n"
    "@ti.real_func\n"
    "def spin(v: ti.types.vector(3, T), turns: ti.i32) -> ti.types.vector(3, T):\n"
    "    return spin(v.zxy, turns - 1) + v if turns > 0 else v\n\n\n"
    "@ti.func\n"
    "def ring(vertex):\n"
    "    total = 0\n"
    "    for f in mesh.verts[vertex].faces:\n"
    "        total = total * 7 + f.weight + f.verts[vertex % 3].id\n"
    "    return total\n\n\n"
    "@ti.kernel\n"
    "def prepare(level: ti.types.rw_texture(2)):\n"
    "    for i, j in level:\n"
    "        level.store([i, j], [noise(i, j) % 100 * 0.01, i, 0, 0])\n"
    "    for f in mesh.faces:\n"
    "        f.weight = noise(f.id, 1)\n\n\n"
    "prepare(image)\n"
    "image.generate_mipmaps()\n";

void write_definitions(writer *w)
{
    static const char *const formats[] = {"r8", "rgba8", "rg16", "rg32f"};
    static const char *const wraps[] = {"repeat", "clamp", "mirror"};
    SAY(w, "\nT = ti.%s\n", tinct_type_name(w->palette[1]));
    SAY(w, "image = ti.Texture(ti.Format.%s, (8, 5), 3, ", PICK(w, formats));
    SAY(w, "\"%s\")\n", PICK(w, wraps));
    SAY(w,
        "mesh = ti.Mesh([[k, (k * k + 1) %% 7 + 9, 16 + k %% 2] for k in range(9)], reorder=%s, "
        "patch_size=4)\n",
        one_in(w, 2) ? "True" : "False");
    SAY(w, "mesh.faces.place({\"weight\": ti.i32})\n\n\n%s", definitions);
}

static void write_fold(writer *w)
{
    const variable *v = &w->variables[below(w, w->variable_count)];
    if (!v->is_counter && v->type == w->palette[1])
        SAY(w, "fold(%s, ", v->name);
    else
        SAY(w, "fold(out1[%s], ", w->own);
    write_value(w, 1, 1);
    SAY(w, ", ");
    write_index(w, 6, 1);
    SAY(w, ")");
}

static void write_sample(writer *w)
{
    SAY(w, "ti.cast(image.sample_lod([");
    write_index(w, 40, 1);
    SAY(w, " * 0.07 - 1, ");
    write_index(w, 40, 1);
    SAY(w, " * 0.11], ");
    write_index(w, 9, 0);
    SAY(w, " * 0.3).x * 100, T)");
}

void write_feature(writer *w)
{
    switch (below(w, 6)) {
    case 0:
        SAY(w, "spin(triple[%s], ", w->own);
        write_index(w, 4, 1);
        SAY(w, ").y");
        break;
    case 1: write_sample(w); break;
    case 2:
        SAY(w, "ti.cast(ring(");
        write_index(w, 18, 1);
        SAY(w, "), T)");
        break;
    case 3:
        SAY(w, "table1[ti.assume_in_range(ti.loop_unique(");
        write_index(w, TABLE_SIZE, 1);
        SAY(w, "), i, 0, 1)]");
        break;
    default: write_fold(w); break;
    }
}
