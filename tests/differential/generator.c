/* Chooses the data, and writes the module around the kernel. */
#include "statements.h"

static const char preamble[] = "import taichi as ti\n\n"
                               "ti.init(fma=False)\n"
                               "SHUFFLE = 1009  # a prime beyond the number of cells\n\n\n"
                               "@ti.func\n"
                               "def noise(index, salt):\n"
                               "    h = ti.u32(index + salt * 4099) * ti.u32(747796405)\n"
                               "    h = (h ^ (h >> 15)) * ti.u32(73244475)\n"
                               "    return ti.i32(h) >> ti.i32(h >> 9) % 30\n\n\n";

static void write_field(writer *w, tinct_text *setup, const char *name, int slot, const char *shape)
{
    const char *type = tinct_type_name(w->palette[slot]);
    SAY(w, "%s = ti.field(ti.%s, shape=%s)\n", name, type, shape);
    if (setup)
        tinct_appendf(setup,
                      "    for I in ti.grouped(%s):\n"
                      "        %s[I] = ti.cast(noise(I.sum() * 31 + I[0], %d)%s, ti.%s)\n",
                      name, name, below(w, 1000),
                      tinct_type_is_float(w->palette[slot]) ? " % 4001 * 0.01 - 20" : "", type);
}

static void write_fields(author *a)
{
    writer *w = &a->w;
    tinct_arena *arena = w->text.arena;
    tinct_text setup = {.arena = arena}, shape = {.arena = arena};
    for (int axis = 0; axis < w->rank; axis++)
        tinct_appendf(&shape, "%s%d,%s", axis ? " " : "(", w->shape[axis],
                      axis == w->rank - 1 ? ")" : "");
    const char *cells = tinct_format(arena, "%d", w->cells);
    for (int slot = 0; slot < PALETTE; slot++) {
        write_field(w, &setup, tinct_format(arena, "table%d", slot), slot,
                    tinct_format(arena, "%d", TABLE_SIZE));
        write_field(w, &setup, tinct_format(arena, "grid%d", slot), slot, shape.chars);
        write_field(w, NULL, tinct_format(arena, "out%d", slot), slot, shape.chars);
        write_field(w, &setup, tinct_format(arena, "rows%d", slot), slot,
                    tinct_format(arena, "%s + (%d,)", shape.chars, ROW_LENGTH));
    }
    write_field(w, &setup, "p", 2, cells);
    write_field(w, NULL, "q", 2, cells);
    write_field(w, NULL, "shuffled", 2, cells);
    write_field(w, NULL, "spread", 1, tinct_format(arena, "%d", 2 * w->cells));
    write_field(w, NULL, "total", a->slots[TOTAL], "()");
    write_field(w, NULL, "bins", a->slots[BINS], tinct_format(arena, "%d", BIN_COUNT));
    write_field(w, NULL, "result", a->slots[SHARED], "()");
    SAY(w, "triple = ti.Vector.field(3, ti.%s)\n", tinct_type_name(w->palette[1]));
    SAY(w, "ti.root.dense(ti.%.*s, %s).place(triple%s)\n", w->rank, "ijk", shape.chars,
        one_in(w, 3) ? ", ti.field(ti.i64)" : "");
    SAY(w, "\n\n@ti.kernel\ndef setup():\n%s    total[None] = result[None] = 5\n", setup.chars);
    SAY(w, "    for b in bins:\n        bins[b] = 12 * b + 3\n");
}

static void choose_data(author *a)
{
    static const int widths[] = {1,  3,  4,  7,  8,  9,  15, 16,  17,
                                 31, 32, 33, 47, 63, 64, 65, 100, 131};
    static const char *const owns[] = {"i", "i, j", "i, j, k"};
    static const char *const updates[] = {"min", "max", "add", "add", "sub",
                                          "mul", "and", "or",  "xor"};
    writer *w = &a->w;
    w->palette[0] = TINCT_I32;
    for (int slot = 1; slot < PALETTE; slot++)
        w->palette[slot] = one_in(w, 4) ? TINCT_F32 : TINCT_I8 + below(w, TINCT_F64 - TINCT_U1);
    w->rank = 1 + below(w, 5) / 2;
    w->cells = 1;
    for (int axis = 0; axis < w->rank; axis++)
        w->cells *= w->shape[axis] =
            axis == w->rank - 1 ? PICK(w, widths) : 1 + below(w, 6 - w->rank);
    const char *flats[] = {
        "i", tinct_format(w->text.arena, "(i * %d + j)", w->shape[1]),
        tinct_format(w->text.arena, "((i * %d + j) * %d + k)", w->shape[1], w->shape[2])};
    w->own = owns[w->rank - 1];
    w->flat = flats[w->rank - 1];
    w->may_fault = one_in(w, 12);
    for (place where = TOTAL; where < PLACE_COUNT; where++) {
        tinct_type type = w->palette[a->slots[where] = below(w, PALETTE)];
        int usable = type == TINCT_F16 ? 2 : tinct_type_is_float(type) ? 5 : TINCT_COUNT(updates);
        a->updates[where] = updates[below(w, usable)];
    }
}

sample generate(tinct_arena *arena, uint64_t seed)
{
    author a = {.w = {.text = {.arena = arena}, .random = seed * 0x9E3779B97F4A7C15}};
    writer *w = &a.w;
    choose_data(&a);
    a.budget = 1 + below(w, 7);
    SAY(w, "%s", preamble);
    write_fields(&a);
    w->has_features = one_in(w, 8);
    if (w->has_features)
        write_definitions(w);
    a.is_serial = !w->has_features && one_in(w, 6);
    w->may_fault |= a.is_serial && one_in(w, 3);
    write_kernel(&a);
    sample made = {.source = w->text.chars, .is_serial = a.is_serial};
    bool aliased = one_in(w, 2); /* in all calls alike, which then share one compilation */
    for (int k = 0; k < CALLS; k++) {
        int width = w->shape[w->rank - 1], n = k ? 1 + below(w, width) : width;
        made.calls[k] =
            tinct_format(arena, "run(%d, %d, p, %s)", n, below(w, 9) - 2, aliased ? "p" : "q");
    }
    return made;
}
