/*
 * Writes kernels to differentiate, with the random choices of the differential tests' writer.
 *
 * Anyone may read x, v and w. Iteration i may write y[i], u[i] and the row path[_, i]; anyone may
 * add to bins and total, and raise peak. A later loop may read what an earlier one wrote.
 */
#include "generator.h"

#include "tests/differential/writer.h"

enum { MOST_NAMES = 24 };

typedef struct names {
    const char *items[MOST_NAMES];
    int count;
} names;

typedef struct author {
    writer w;
    names reals, counters;
    int assignable; /* the reals before this one are from outside the parallel loop */
    int budget, made;
    bool wrote_path, repeats_path;
    bool overwrites, parallel, late; /* late: the first loop's outputs are now inputs */
} author;

static void write_block(author *a, int indent, bool in_loop);

static void declare(names *all, const char *name)
{
    if (all->count < MOST_NAMES)
        all->items[all->count++] = name;
}

static const char *new_name(author *a)
{
    return tinct_format(a->w.text.arena, "v%d", a->made++);
}

static void begin_line(author *a, int indent)
{
    SAY(&a->w, "\n%*s", 4 * indent, "");
}

/* Expressions. */

static void write_real(author *a, int depth);

static void write_whole(author *a, const char *bound)
{
    writer *w = &a->w;
    SAY(w, "(%s", a->counters.items[below(w, a->counters.count)]);
    if (one_in(w, 2))
        SAY(w, " * %d + %s", 1 + below(w, 3), a->counters.items[below(w, a->counters.count)]);
    if (one_in(w, 8))
        SAY(w, " + int(4 * x[i])");
    SAY(w, ") %% %s", bound);
}

static void write_test(author *a)
{
    writer *w = &a->w;
    if (one_in(w, 2)) {
        write_whole(a, "3");
        SAY(w, one_in(w, 2) ? " == 1" : " != 0");
    } else {
        write_real(a, 1);
        SAY(w, " %s 0.%d1", one_in(w, 2) ? "<" : ">", below(w, 6));
    }
}

static void write_leaf(author *a)
{
    static const char *const outputs[] = {"y[i]", "u[i].y", "path[2, i]", "total[None]"};
    writer *w = &a->w;
    int choice = below(w, 14);
    if (choice < 6 && a->reals.count)
        SAY(w, "%s", a->reals.items[below(w, a->reals.count)]);
    else if (choice == 6)
        SAY(w, "%s", one_in(w, 3) ? "ti.random(ti.f64)" : one_in(w, 2) ? "0.37" : "1.27");
    else if (choice < 9 && a->late)
        SAY(w, "%s",
            a->overwrites && !a->parallel && one_in(w, 2) ? "peak[None]" : PICK(w, outputs));
    else if (choice < 9 && a->overwrites)
        SAY(w, "%s", outputs[below(w, 3)]);
    else if (choice < 11)
        SAY(w, "x[i]");
    else {
        SAY(w, choice == 11 ? "v[i][" : choice == 12 ? "w[" : "x[");
        write_whole(a, choice == 13 ? "N" : "3");
        SAY(w, "]");
    }
}

/* In a form, A stands for a number and C for a condition. */
static void write_form(author *a, const char *form, int depth)
{
    for (; *form; form++)
        if (*form == 'A')
            write_real(a, depth);
        else if (*form == 'C')
            write_test(a);
        else
            tinct_append(&a->w.text, form, 1);
}

static void write_real(author *a, int depth)
{
    static const char *const forms[] = {"(A + A)",
                                        "(A - A)",
                                        "(A * A)",
                                        "(A * A)",
                                        "(A * A)",
                                        "(A / (2 + ti.cos(A)))",
                                        "(-A)",
                                        "ti.sin(A)",
                                        "ti.tanh(A)",
                                        "ti.abs(A - 0.0123)",
                                        "ti.exp(ti.sin(A))",
                                        "ti.tan(0.5 * ti.sin(A))",
                                        "ti.log(1.5 + ti.sin(A))",
                                        "ti.sqrt(1 + A ** 2)",
                                        "ti.rsqrt(1 + A ** 2)",
                                        "ti.asin(0.8 * ti.tanh(A))",
                                        "ti.acos(0.8 * ti.sin(A))",
                                        "ti.atan2(A, 2 + ti.sin(A))",
                                        "(2 + ti.sin(A)) ** ti.cos(A)",
                                        "ti.min(A, A + 0.0123)",
                                        "ti.max(A + 0.0123, A)",
                                        "ti.select(C, A, A)",
                                        "(A if C else A)",
                                        "((A + 0.0123) % 0.75)"};
    if (depth <= 0 || one_in(&a->w, 5))
        write_leaf(a);
    else
        write_form(a, PICK(&a->w, forms), depth - 1);
}

/* Statements. */

static void write_declaration(author *a)
{
    const char *name = new_name(a);
    SAY(&a->w, "%s = ", name);
    write_real(a, below(&a->w, 3));
    declare(&a->reals, name);
}

/* These keep a loop's values from growing without bound. */
static void write_assignment(author *a)
{
    static const char *const forms[] = {" = ti.sin(A)", " += ti.tanh(A)", " *= ti.cos(A)",
                                        " -= 0.3 * ti.sin(A)"};
    int count = a->reals.count - a->assignable;
    if (!count) {
        write_declaration(a);
        return;
    }
    SAY(&a->w, "%s", a->reals.items[a->assignable + below(&a->w, count)]);
    write_form(a, PICK(&a->w, forms), 1);
}

static void write_output(author *a, int indent)
{
    static const char *const early[] = {
        "y[i] = A",    "y[i] += A",        "y[i] *= 0.75", "u[i] = [A, A]",
        "u[i].y -= A", "total[None] += A", "shared += A",  "ti.atomic_max(highest, A)"};
    static const char *const late[] = {"z[i] = A", "z[i] += A", "ti.atomic_max(peak[None], A)"};
    writer *w = &a->w;
    int choice = below(w, 8);
    if (choice == 0) {
        SAY(w, "bins[");
        write_whole(a, "4");
        write_form(a, "] += A", 2);
    } else if (choice == 1 && !a->late) {
        SAY(w, "for t in range(2):");
        begin_line(a, indent + 1);
        write_form(a, "path[t + 1, i] = ti.sin(path[t, i] + A)", 0);
        a->repeats_path |= a->wrote_path || indent > 2;
        a->wrote_path = true;
    } else {
        write_form(a, a->late ? PICK(w, late) : PICK(w, early), 1 + (choice > 4));
    }
}

static void write_local_vector(author *a, int indent)
{
    writer *w = &a->w;
    const char *vector = new_name(a), *name = new_name(a);
    SAY(w, "%s = ", vector);
    write_form(a, "ti.Vector([A, A, A])", 0);
    begin_line(a, indent);
    SAY(w, "for %s in range(n):", name);
    begin_line(a, indent + 1);
    SAY(w, "%s[%s] += ti.sin(%s[", vector, name, vector);
    write_whole(a, "3");
    write_form(a, "] * A)", 0);
    begin_line(a, indent);
    SAY(w, "%s = %s[", name, vector);
    write_whole(a, "3");
    SAY(w, "]");
    declare(&a->reals, name);
}

static void write_if(author *a, int indent, bool in_loop)
{
    writer *w = &a->w;
    write_form(a, "if C:", 0);
    bool jumps = (in_loop || a->parallel) && one_in(w, in_loop ? 2 : 6);
    if (!jumps || one_in(w, 2))
        write_block(a, indent + 1, in_loop);
    if (jumps) {
        begin_line(a, indent + 1);
        SAY(w, in_loop && one_in(w, 2) ? "break" : "continue");
    }
    if (one_in(w, 3)) {
        begin_line(a, indent);
        SAY(w, "else:");
        write_block(a, indent + 1, in_loop);
    }
}

static void write_loop(author *a, int indent)
{
    writer *w = &a->w;
    const char *name = new_name(a);
    int outer = a->counters.count;
    if (one_in(w, 3)) {
        SAY(w, "%s = 0", name);
        begin_line(a, indent);
        SAY(w, "while %s < 3", name);
        write_form(a, one_in(w, 2) ? " and C:" : ":", 0);
        begin_line(a, indent + 1);
        SAY(w, "%s += 1", name);
    } else {
        SAY(w, "for %s in range(%s", name, one_in(w, 3) ? "1, " : "");
        if (one_in(w, 2))
            write_whole(a, "4");
        else
            SAY(w, one_in(w, 2) ? "n" : "3");
        SAY(w, "):");
    }
    declare(&a->counters, name);
    write_block(a, indent + 1, true);
    a->counters.count = outer;
}

static void write_statement(author *a, int indent, bool in_loop)
{
    int choice = below(&a->w, --a->budget > 0 && indent < 5 ? 17 : 10);
    begin_line(a, indent);
    if (choice < 5)
        write_assignment(a);
    else if (choice < 8)
        write_output(a, indent);
    else if (choice < 9)
        write_declaration(a);
    else if (choice < 10)
        write_local_vector(a, indent);
    else if (choice < 13)
        write_if(a, indent, in_loop);
    else
        write_loop(a, indent);
}

static void write_block(author *a, int indent, bool in_loop)
{
    int outer = a->reals.count;
    do
        write_statement(a, indent, in_loop);
    while (a->budget > 0 && !one_in(&a->w, 3));
    a->reals.count = outer;
}

/* Some statements, and then a use of every value that they leave. */
static void write_part(author *a, int indent, int budget)
{
    int first = a->reals.count;
    begin_line(a, indent);
    write_declaration(a);
    for (a->budget = budget; a->budget > 0;)
        write_statement(a, indent, false);
    for (int k = first; k < a->reals.count; k++) {
        begin_line(a, indent);
        SAY(&a->w, "%s[i] += ti.sin(%s)", a->late ? "z" : "y", a->reals.items[k]);
    }
}

static void write_parallel(author *a, int budget)
{
    int outer = a->assignable = a->reals.count;
    a->parallel = !one_in(&a->w, 6);
    SAY(&a->w, "\n    ti.loop_config(serialize=%s)", a->parallel ? "False" : "True");
    SAY(&a->w, "\n    for i in range(%s):", one_in(&a->w, 2) ? "N" : "N - n");
    write_part(a, 2, budget);
    a->reals.count = outer;
    a->assignable = a->parallel = 0;
}

/* Serial code has an `i` too, in a scope of its own. */
static void write_serial(author *a)
{
    int outer = a->reals.count;
    SAY(&a->w, "\n    if n >= 0:\n        i = n");
    write_part(a, 2, 1 + below(&a->w, 3));
    a->reals.count = outer;
}

static const char preamble[] =
    "import taichi as ti\n\n"
    "ti.init(default_fp=ti.f64)\n"
    "both = dict(needs_grad=True, needs_dual=True)\n"
    "x, y, z = [ti.field(float, N, **both) for _ in range(3)]\n"
    "v, u = ti.Vector.field(3, float, N, **both), ti.Vector.field(2, float, N, **both)\n"
    "w, bins, path = [ti.field(float, shape, **both) for shape in (3, 4, (3, N))]\n"
    "total, peak = [ti.field(float, (), **both) for _ in range(2)]\n\n\n"
    "@ti.kernel\n"
    "def run(n: ti.i32):\n"
    "    shared, highest, scale = w[0], w[1], ti.sin(w[2])";

smooth_sample generate_smooth(tinct_arena *arena, uint64_t seed)
{
    static const int sizes[] = {4, 7, 9, 17};
    author a = {.w = {.text = {.arena = arena}, .random = seed * 0x9E3779B97F4A7C15}};
    writer *w = &a.w;
    a.overwrites = one_in(w, 6);
    declare(&a.counters, "i");
    declare(&a.counters, "n");
    declare(&a.reals, "scale");
    SAY(w, "N = %d\n%s", PICK(w, sizes), preamble);
    if (one_in(w, 4))
        write_serial(&a);
    write_parallel(&a, 2 + below(w, 7));
    a.late = true;
    declare(&a.reals, "shared");
    declare(&a.reals, "highest");
    if (one_in(w, 4))
        write_serial(&a);
    if (one_in(w, 3))
        write_parallel(&a, 1 + below(w, 3));
    SAY(w, "\n    bins[0] += shared * highest\n");
    return (smooth_sample){w->text.chars, a.overwrites || a.repeats_path};
}
