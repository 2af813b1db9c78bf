/* Writes the kernel under test, statement by statement. */
#include "statements.h"

static void write_block(author *a, int indent, bool in_loop);

static void begin_line(writer *w, int indent)
{
    SAY(w, "\n%*s", 4 * indent, "");
}

static const char *new_name(author *a)
{
    return tinct_format(a->w.text.arena, "v%d", a->names++);
}

static void declare(writer *w, variable v)
{
    if (w->variable_count < MAX_VARIABLES)
        w->variables[w->variable_count++] = v;
}

static int slot_of(const writer *w, const variable *v)
{
    int slot = 0;
    while (w->palette[slot] != v->type)
        slot++;
    return slot;
}

static void write_declaration(author *a)
{
    writer *w = &a->w;
    bool is_feature = w->has_features && w->variable_count && !one_in(w, 4);
    int slot = is_feature ? 1 : below(w, PALETTE);
    const char *name = new_name(a);
    SAY(w, "%s = ", name);
    if (is_feature)
        write_feature(w);
    else
        write_value(w, slot, below(w, 3));
    declare(w, (variable){name, w->palette[slot], false});
}

static void write_assignment(author *a)
{
    writer *w = &a->w;
    const variable *v = &w->variables[below(w, w->variable_count)];
    if (v->is_counter) {
        write_declaration(a);
        return;
    }
    SAY(w, "%s %s ", v->name, one_in(w, 2) ? "=" : "+=");
    write_value(w, slot_of(w, v), 2);
}

static void write_store(writer *w)
{
    if (one_in(w, 6)) {
        SAY(w, "triple[%s] = triple[%s].%s + ", w->own, w->own, one_in(w, 2) ? "zxy" : "yyx");
        write_value(w, 1, 1);
        return;
    }
    int choice = below(w, 8);
    int slot = choice < 2 ? 1 : choice < 4 ? 2 : below(w, PALETTE);
    /* `+=` is atomic, and so would leave the order of a sum of floats to the backend. */
    bool adds = choice == 4 && !tinct_type_is_float(w->palette[slot]);
    switch (choice) {
    case 0: SAY(w, "triple[%s][%d] = ", w->own, below(w, 3)); break;
    case 1: SAY(w, "spread[2 * %s + %d] = ", w->flat, below(w, 2)); break;
    case 2: SAY(w, "%s[%s] = ", one_in(w, 2) ? "x" : "y", w->flat); break;
    case 3: SAY(w, "shuffled[(%s * SHUFFLE + 1) %% %d] = ", w->flat, w->cells); break;
    default: SAY(w, "out%d[%s] %s ", slot, w->own, adds ? "+=" : "="); break;
    }
    write_value(w, slot, 2);
}

/* Floats take small whole numbers, whose sums are exact in any order. */
static void write_atomic(author *a)
{
    writer *w = &a->w;
    place where = (place)below(w, PLACE_COUNT);
    tinct_type type = w->palette[a->slots[where]];
    SAY(w, "ti.atomic_%s(%s", a->updates[where],
        where == TOTAL  ? "total[None]"
        : where == BINS ? "bins["
                        : "shared");
    if (where == BINS) {
        write_index(w, BIN_COUNT, 2);
        SAY(w, "]");
    }
    bool real = tinct_type_is_float(type);
    SAY(w, real ? ", ti.cast(" : ", ");
    write_value(w, real ? 0 : a->slots[where], 1);
    if (real)
        SAY(w, " %% 15 - 7, ti.%s)", tinct_type_name(type));
    SAY(w, ")");
}

static void write_local_vector(author *a, int indent)
{
    writer *w = &a->w;
    int slot = below(w, PALETTE);
    const char *vector = new_name(a), *name = new_name(a);
    SAY(w, "%s = ti.Vector([", vector);
    for (int k = 0; k < 3; k++) {
        write_value(w, slot, 0);
        SAY(w, k < 2 ? ", " : "])");
    }
    begin_line(w, indent);
    SAY(w, "%s[", vector);
    write_index(w, 3, 1);
    SAY(w, "] = ");
    write_value(w, slot, 0);
    begin_line(w, indent);
    SAY(w, "%s = %s[", name, vector);
    write_index(w, 3, 1);
    SAY(w, "]");
    declare(w, (variable){name, w->palette[slot], false});
}

static void write_if(author *a, int indent, bool in_loop)
{
    writer *w = &a->w;
    SAY(w, "if ");
    write_condition(w, 1);
    SAY(w, ":");
    bool jumps = one_in(w, in_loop ? 2 : 6);
    if (!jumps || one_in(w, 2))
        write_block(a, indent + 1, in_loop);
    if (jumps) {
        begin_line(w, indent + 1);
        SAY(w, in_loop && one_in(w, 2) ? "break" : "continue");
    }
    if (one_in(w, 3)) {
        begin_line(w, indent);
        SAY(w, "else:");
        write_block(a, indent + 1, in_loop);
    }
}

static void write_trip_count(writer *w)
{
    if (one_in(w, 3))
        SAY(w, one_in(w, 2) ? "3" : "u %% 4");
    else
        write_index(w, 5, 1);
}

static void write_loop(author *a, int indent)
{
    writer *w = &a->w;
    const char *name = new_name(a);
    int outer = w->variable_count;
    if (one_in(w, 3)) {
        SAY(w, "%s = 0", name);
        begin_line(w, indent);
        SAY(w, "while %s < ", name);
        write_trip_count(w);
        SAY(w, ":");
        begin_line(w, indent + 1);
        SAY(w, "%s += 1  " KEEP_MARK, name);
        outer++; /* the counter outlives the loop */
    } else {
        SAY(w, "for %s in range(", name);
        if (one_in(w, 3)) {
            write_index(w, 2, 0);
            SAY(w, " - 1, ");
        }
        write_trip_count(w);
        SAY(w, "):");
    }
    declare(w, (variable){name, TINCT_I32, true});
    write_block(a, indent + 1, true);
    w->variable_count = outer < w->variable_count ? outer : w->variable_count;
}

/* A loop over a window of a table, as in a dot product or a convolution. */
static void write_walk(author *a, int indent)
{
    static const char *const lengths[] = {"3", "9", "20", "u + 8"};
    writer *w = &a->w;
    int outer = w->variable_count, slot = below(w, PALETTE);
    const char *start = new_name(a), *name = new_name(a);
    bool is_clamped = one_in(w, 2);
    SAY(w, "%s = ", start);
    if (is_clamped)
        write_linear(w);
    else
        write_index(w, TABLE_SIZE - 20, 1);
    begin_line(w, indent);
    SAY(w, "for %s in range(%s, %s + ", name, start, start);
    if (one_in(w, 4))
        write_index(w, 20, 1);
    else
        SAY(w, "%s", PICK(w, lengths));
    SAY(w, "):");
    begin_line(w, indent + 1);
    SAY(w, "out%d[%s] = out%d[%s] + table%d[", slot, w->own, slot, w->own, slot);
    if (is_clamped)
        SAY(w, "ti.min(ti.max(%s, 0), %d)]", name, TABLE_SIZE - 1);
    else
        SAY(w, "%s]", name);
    declare(w, (variable){name, TINCT_I32, true});
    if (one_in(w, 2))
        write_block(a, indent + 1, true);
    w->variable_count = outer;
}

/* Cells around one that depends on the data, as in interpolating from a grid or depositing on one.
 * The last may be past the end, and is then either guarded or a fault. */
static void write_neighbours(author *a, int indent)
{
    writer *w = &a->w;
    bool deposits = one_in(w, 3);
    int slot = below(w, PALETTE), size = deposits ? BIN_COUNT : TABLE_SIZE;
    const char *centre = new_name(a);
    SAY(w, "%s = 1 + ", centre);
    write_index(w, size - 2, 1);
    declare(w, (variable){centre, TINCT_I32, true});
    for (int count = 2 + below(w, 4); count > 0; count--) {
        int distance = below(w, 5) - 1;
        begin_line(w, indent);
        if (distance > 1 && !w->may_fault)
            SAY(w, "if %s < %d: ", centre, size - distance);
        if (deposits)
            SAY(w, "ti.atomic_%s(bins[%s + %d], %d)", a->updates[BINS], centre, distance, count);
        else
            SAY(w, "out%d[%s] = out%d[%s] * 3 + table%d[%s + %d]", slot, w->own, slot, w->own, slot,
                centre, distance);
    }
}

/* A cell of the iteration's own row: beside the counter, at a distance that is known only at run
 * time, or standing still. */
static void write_row_cell(writer *w, int slot, const char *position)
{
    static const char *const shifts[] = {"",     "",     "",     "",     " - 1", " - 1",
                                         " + 1", " - 2", " + 9", " + u", " - u"};
    SAY(w, "rows%d[%s, ", slot, w->own);
    if (one_in(w, 10))
        SAY(w, one_in(w, 2) ? "n %% %d]" : "%d - 20]", ROW_LENGTH);
    else
        SAY(w, "%s%s]", position, PICK(w, shifts));
}

/* Combines a cell of a row into a variable, and sometimes in a way that has an order. */
static void write_total(writer *w, const variable *v, const char *position)
{
    static const char *const forms[] = {"+= ", "-= ", "+= ", "^= ", "*= ", "|= "};
    int slot = slot_of(w, v);
    bool is_extreme = one_in(w, 3), is_real = tinct_type_is_float(v->type);
    if (is_extreme)
        SAY(w, "%s = ti.%s(%s, ", v->name, one_in(w, 2) ? "min" : "max", v->name);
    else
        SAY(w, "%s %s", v->name, forms[below(w, is_real ? 2 : TINCT_COUNT(forms))]);
    write_row_cell(w, slot, position);
    if (one_in(w, 8))
        SAY(w, " + %s", v->name);
    SAY(w, is_extreme ? ")" : "");
}

/* A loop along rows that the iteration has to itself, as in a recurrence or an elimination. */
static void write_sweep(author *a, int indent)
{
    static const char *const starts[] = {"0", "0", "1", "u & 7", "i % 5"};
    static const char *const ends[] = {"64", "64", "37", "n % 64", "64 - i % 3"};
    writer *w = &a->w;
    int outer = w->variable_count;
    const char *name = new_name(a), *start = PICK(w, starts);
    const char *position = tinct_format(w->text.arena, one_in(w, 4) ? "73 - %s" : "%s + 10", name);
    SAY(w, "for %s in range(%s, %s%s):", name, start, PICK(w, ends),
        w->may_fault && one_in(w, 2) ? " + u * 4" : "");
    declare(w, (variable){name, TINCT_I32, true});
    for (int count = 1 + below(w, 3) / 2; count > 0; count--) {
        int slot = below(w, PALETTE);
        begin_line(w, indent + 1);
        if (one_in(w, 5)) {
            SAY(w, "if ");
            write_condition(w, 0);
            SAY(w, ": ");
        }
        const variable *v = &w->variables[below(w, outer)];
        if (!v->is_counter && one_in(w, 3)) {
            write_total(w, v, position);
            continue;
        }
        write_row_cell(w, slot, position);
        SAY(w, " = ");
        for (int terms = below(w, 3); terms > 0; terms--) {
            write_row_cell(w, slot, position);
            SAY(w, " - ");
        }
        if (one_in(w, 2))
            write_value(w, slot, below(w, 2));
        else
            SAY(w, "ti.cast(%s + u, ti.%s)", name, tinct_type_name(w->palette[slot]));
    }
    a->in_sweep = true;
    if (one_in(w, 5))
        write_block(a, indent + 1, true);
    a->in_sweep = false;
    w->variable_count = outer;
}

/* A branch that few lanes take, with a chain of gathers. It may use a value from before it. */
static void write_chase(author *a, int indent, bool in_loop)
{
    writer *w = &a->w;
    const char *old = new_name(a);
    SAY(w, "%s = out0[%s]", old, w->own);
    declare(w, (variable){old, TINCT_I32, true});
    begin_line(w, indent);
    bool is_guard = one_in(w, 3);
    SAY(w, "if (%s + %s) %% %d%s", old, w->flat, 2 + below(w, 14),
        is_guard ? ": continue" : " == 0:");
    indent -= is_guard;
    begin_line(w, indent + 1);
    SAY(w, "out0[%s] = %s + table0[table0[table0[table0[", w->own, old);
    write_index(w, TABLE_SIZE, 1);
    SAY(w, "] & 63] & 63] & 63]");
    if (one_in(w, 2))
        write_block(a, indent + 1, in_loop);
}

static void write_statement(author *a, int indent, bool in_loop)
{
    writer *w = &a->w;
    bool may_nest = --a->budget > 0 && indent < 5;
    int choice = below(w, !may_nest ? 11 : a->in_sweep ? 25 : 35);
    begin_line(w, indent);
    if (w->has_features && one_in(w, 4))
        choice = 9; /* a declaration, which is where they appear */
    if (choice < 4)
        write_assignment(a);
    else if (choice < 7)
        write_store(w);
    else if (choice < 9)
        write_atomic(a);
    else if (choice == 9 || (choice == 10 && one_in(w, 2)))
        write_declaration(a);
    else if (choice == 10)
        write_local_vector(a, indent);
    else if (choice < 15)
        write_if(a, indent, in_loop);
    else if (choice < 18)
        write_loop(a, indent);
    else if (choice < 20)
        write_walk(a, indent);
    else if (choice < 22)
        write_neighbours(a, indent);
    else if (choice < 25)
        write_chase(a, indent, in_loop);
    else
        write_sweep(a, indent);
}

static void write_block(author *a, int indent, bool in_loop)
{
    int outer = a->w.variable_count;
    do
        write_statement(a, indent, in_loop);
    while (a->budget > 0 && !one_in(&a->w, 2));
    a->w.variable_count = outer;
}

/* The parallel loop, over all of the shape or a part of it. */
static void write_header(writer *w)
{
    static const char *const starts[] = {"0", "0", "1", "u & 3"};
    int last = w->rank - 1, choice = below(w, 5);
    if (choice == 0) {
        SAY(w, "    for %s in out0:", w->own);
    } else if (choice == 1 && w->rank == 2) {
        const char *width = one_in(w, 2) ? "n" : tinct_format(w->text.arena, "%d", w->shape[1]);
        SAY(w, "    for t in range(%d * %s):\n", w->shape[0], width);
        SAY(w, "        i = t // %s  " KEEP_MARK "\n        j = t %% %s  " KEEP_MARK, width, width);
    } else if (choice == 2 && w->rank == 2) {
        SAY(w, "    for i in range(%d):\n      for j in range(%s, n):  " KEEP_MARK, w->shape[0],
            PICK(w, starts));
    } else {
        SAY(w, "    for %s in %s", w->own, last ? "ti.ndrange(" : "range");
        for (int axis = 0; axis < last; axis++)
            SAY(w, "(%d, %d), ", one_in(w, 5), w->shape[axis]);
        SAY(w, "(%s, ", PICK(w, starts));
        SAY(w, one_in(w, 3) ? "%d)" : "n)", w->shape[last]);
        SAY(w, last ? "):" : ":");
    }
}

void write_kernel(author *a)
{
    writer *w = &a->w;
    SAY(w, "\n\n@ti.kernel\n" KERNEL_MARK "n: ti.i32, u: ti.i32, x: ti.types.ndarray(), "
           "y: ti.types.ndarray()):\n    shared = result[None]\n");
    if (w->has_features)
        SAY(w, "    ti.loop_config(block_dim=%d)\n", 1 + below(w, 100));
    else if (a->is_serial)
        SAY(w, "    ti.loop_config(serialize=True)\n");
    write_header(w);
    for (int k = 0; k < 2; k++) {
        begin_line(w, 2);
        write_declaration(a);
    }
    while (a->budget > 0)
        write_statement(a, 2, false);
    /* Whatever was computed must reach memory, or it would not be tested. */
    for (int k = 0; k < w->variable_count; k++) {
        int slot = slot_of(w, &w->variables[k]);
        begin_line(w, 2);
        SAY(w, "out%d[%s] = out%d[%s] + %s", slot, w->own, slot, w->own, w->variables[k].name);
    }
    SAY(w, "\n    result[None] = shared\n");
}
