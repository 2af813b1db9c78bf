/* Writes expressions that are exact: every backend must give the same bits. */
#include "writer.h"

const char *const axis_names[] = {"i", "j", "k"};

int below(writer *w, int count)
{
    w->random = w->random * 6364136223846793005U + 1442695040888963407U;
    uint32_t high = (uint32_t)(w->random >> 32);
    return (int)((high ^ high >> 15) * 2654435761U >> 8) % count;
}

bool one_in(writer *w, int count)
{
    return below(w, count) == 0;
}

static const char *type_of(const writer *w, int slot)
{
    return tinct_type_name(w->palette[slot]);
}

/* Favours the last axis, along which the lanes lie. */
static const char *some_counter(writer *w)
{
    const variable *v = w->variable_count ? &w->variables[below(w, w->variable_count)] : NULL;
    if (v && v->is_counter && one_in(w, 2))
        return v->name;
    return axis_names[one_in(w, 3) ? below(w, w->rank) : w->rank - 1];
}

void write_linear(writer *w)
{
    static const char *const scales[] = {"", "", "", "", "2 * ", "3 * ", "4 * ", "-", "-2 * "};
    static const char *const shifts[] = {"",     "",     " + 1", " - 1",  " + 2",         " - 3",
                                         " + u", " - u", " + n", " + 17", " + 2147483600"};
    SAY(w, "(%s", PICK(w, scales));
    SAY(w, "%s", one_in(w, 8) ? w->flat : some_counter(w));
    SAY(w, "%s", PICK(w, shifts));
    if (one_in(w, 6))
        SAY(w, " + %s", some_counter(w));
    SAY(w, ")");
}

/* An i32 of any size, which is often one that a vectoriser can reason about. */
static void write_position(writer *w, int depth)
{
    static const char *const parts[] = {"// 2", "// 3", "// 8", "// n",
                                        "% 4",  "% 5",  "% n",  ">> 1"};
    int choice = below(w, 8);
    if (choice == 0 && depth > 0) {
        write_value(w, 0, depth - 1);
    } else if (choice == 1) {
        SAY(w, "u");
    } else if (choice == 2) {
        SAY(w, "(");
        write_linear(w);
        SAY(w, " %s)", PICK(w, parts));
    } else {
        write_linear(w);
    }
}

void write_index(writer *w, int bound, int depth)
{
    int choice = below(w, 4);
    bool clamps = choice == 0;
    SAY(w, clamps ? "ti.min(ti.max(" : "(");
    write_position(w, depth);
    if (clamps)
        SAY(w, ", 0), %d)", bound - 1);
    else if (choice == 1 && !(bound & (bound - 1)))
        SAY(w, " & %d)", bound - 1);
    else
        SAY(w, " %% %d)", bound);
}

static void write_neighbour(writer *w, int slot)
{
    tinct_text guard = {.arena = w->text.arena};
    SAY(w, "(grid%d[", slot);
    for (int axis = 0; axis < w->rank; axis++) {
        int step = below(w, 5) - 2, size = w->shape[axis], how = below(w, 4);
        const char *at = tinct_format(guard.arena, "%s + %d", axis_names[axis], step);
        SAY(w, axis ? ", " : "");
        if (step == 0 || how == 0)
            SAY(w, "%s", axis_names[axis]);
        else if (how == 1)
            SAY(w, "(%s) %% %d", at, size);
        else if (how == 2)
            SAY(w, step < 0 ? "ti.max(%s, %d)" : "ti.min(%s, %d)", at, step < 0 ? 0 : size - 1);
        else
            SAY(w, "%s", at);
        if (step && how == 3 && !(w->may_fault && one_in(w, 2)))
            tinct_appendf(&guard, step < 0 ? "%s%s >= %d" : "%s%s < %d", guard.size ? " and " : "",
                          at, step < 0 ? 0 : size);
    }
    SAY(w, "]");
    if (guard.size)
        SAY(w, " if %s else ti.cast(1, ti.%s)", guard.chars, type_of(w, slot));
    SAY(w, ")");
}

static void write_guarded_load(writer *w, int slot)
{
    SAY(w, "(table%d[", slot);
    size_t start = w->text.size;
    write_position(w, 0);
    const char *at = tinct_clone(w->text.arena, w->text.chars + start, w->text.size - start, 1);
    int bound = TABLE_SIZE + (w->may_fault && one_in(w, 2));
    SAY(w, "] if 0 <= %s < %d else ti.cast(2, ti.%s))", at, bound, type_of(w, slot));
}

static void write_constant(writer *w, int slot)
{
    static const char *const reals[] = {"0.0", "-0.0", "1.0",    "-1.5",
                                        "0.1", "3.0",  "1000.0", "0.5"};
    static const int numbers[] = {0, 1, 2, 3, 5, 8, 31, 100, 127, -1, -2, -128};
    if (tinct_type_is_float(w->palette[slot])) {
        SAY(w, "ti.%s(%s)", type_of(w, slot), PICK(w, reals));
    } else {
        int number = PICK(w, numbers);
        SAY(w, "ti.%s(%d)", type_of(w, slot),
            number < 0 && !tinct_type_is_signed(w->palette[slot]) ? 127 - number : number);
    }
}

static bool write_variable(writer *w, int slot)
{
    for (int tries = 0; tries < 3 && w->variable_count; tries++) {
        const variable *v = &w->variables[below(w, w->variable_count)];
        if (v->type == w->palette[slot]) {
            SAY(w, "%s", v->name);
            return true;
        }
    }
    return false;
}

static void write_leaf(writer *w, int slot, int depth)
{
    if (one_in(w, 2) && write_variable(w, slot))
        return;
    switch (below(w, 10)) {
    case 0: write_constant(w, slot); break;
    case 1: SAY(w, "ti.cast(u, ti.%s)", type_of(w, slot)); break;
    case 2:
        SAY(w, "ti.cast(");
        write_position(w, 0);
        SAY(w, ", ti.%s)", type_of(w, slot));
        break;
    case 3:
    case 4: write_neighbour(w, slot); break;
    case 5: write_guarded_load(w, slot); break;
    case 6: SAY(w, "out%d[%s]", slot, w->own); break;
    case 7:
        if (slot == 1)
            SAY(w, "triple[%s][%d]", w->own, below(w, 3));
        else if (slot == 2)
            SAY(w, "%s[%s]", one_in(w, 2) ? "x" : "y", w->flat);
        else
            SAY(w, "grid0[%s]", w->own);
        break;
    default:
        SAY(w, "table%d[", slot);
        write_index(w, TABLE_SIZE, depth);
        SAY(w, "]");
        break;
    }
}

/* In a form, A is a value of the slot's type, C a condition, and O a value of any type. */
static void write_form(writer *w, const char *form, int slot, int depth)
{
    for (const char *c = form; *c; c++) {
        switch (*c) {
        case 'A': write_value(w, slot, depth - 1); break;
        case 'C': write_condition(w, depth - 1); break;
        case 'O': write_value(w, below(w, PALETTE), depth - 1); break;
        case 'L': write_linear(w); break;
        case 'T': SAY(w, "ti.%s", type_of(w, slot)); break;
        default: tinct_append(&w->text, c, 1); break;
        }
    }
}

void write_value(writer *w, int slot, int depth)
{
    static const char *const common[] = {"(A + A)",
                                         "(A - A)",
                                         "(A * A)",
                                         "(-A)",
                                         "abs(A)",
                                         "(A if C else A)",
                                         "ti.select(C, A, A)",
                                         "ti.cast(O, T)",
                                         "ti.cast(C, T)"};
    static const char *const integer[] = {
        "(A & A)",           "(A | A)",          "(A ^ A)",      "(~A)",
        "(A << A)",          "(A >> A)",         "(A // T(7))",  "(A % T(6))",
        "(A // (A | T(1)))", "(A % (A | T(1)))", "ti.min(A, A)", "ti.max(A, A)"};
    /* Of two zeros, min and max may give either; adding zero makes that positive. */
    static const char *const real[] = {"ti.cast(A / A, T)",
                                       "ti.sqrt(A)",
                                       "ti.floor(A)",
                                       "ti.ceil(A)",
                                       "ti.round(A)",
                                       "(ti.min(A, A) + T(0.0))",
                                       "(ti.max(A, A) + T(0.0))",
                                       "(A * A + A)"};
    if (depth <= 0 || one_in(w, 4))
        write_leaf(w, slot, depth);
    else if (one_in(w, 2))
        write_form(w, PICK(w, common), slot, depth);
    else if (tinct_type_is_float(w->palette[slot]))
        write_form(w, PICK(w, real), slot, depth);
    else
        write_form(w, PICK(w, integer), slot, depth);
}

void write_condition(writer *w, int depth)
{
    static const char *const simple[] = {
        "(L < n)",      "(L >= 2)",           "(0 < L < n - 1)", "(L == u)", "(L != 5)", "(L > L)",
        "(L % 3 == 0)", "(L & 4 != 0)",       "(u > 1)",         "(A < A)",  "(A >= A)", "(A != A)",
        "(A == A)",     "(A > ti.cast(3, T))"};
    static const char *const compound[] = {"(C and C)", "(C or C)", "(not C)", "(C & C)",
                                           "(C != C)"};
    const char *form = depth > 0 && one_in(w, 4) ? PICK(w, compound) : PICK(w, simple);
    write_form(w, form, below(w, PALETTE), depth);
}
