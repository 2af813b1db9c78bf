/* A few statements among names of every kind, at the top level and then in a kernel. Nearly any
 * change to a whole module is a syntax error, so these reach far more of the evaluator. */
#include <stdio.h>

#include "fuzz.h"

static const char NAMES[] = "import tinct as ti\n"
                            "t = ti.types.struct(a=ti.f32, v=ti.types.vector(2, ti.i32))\n"
                            "x = ti.field(ti.f32, 4, needs_grad=True)\n"
                            "y = ti.Vector.field(2, ti.i32, (2, 2))\n"
                            "z, s = ti.field(ti.i32), t.field(shape=2)\n"
                            "p = ti.root.pointer(ti.i, 2)\n"
                            "p.dynamic(ti.j, 8).place(z)\n"
                            "a, b, c, i, j, n = 1.5, 2, 'c', 0, 1, 3\n"
                            "d, l = {'a': x, 1: 2}, [1, 2.0, (3, 4)]\n"
                            "v, m = ti.Vector([1, 2, 3]), ti.Matrix([[1.0, 2], [3, 4]])\n"
                            "def g(a=0, *b, **c): return a\n"
                            "@ti.func\n"
                            "def f(a): return a * 2\n";

static const char KERNEL[] = "@ti.kernel\n"
                             "def run(a: ti.f32, b: ti.u8, v: ti.types.vector(3, ti.f32),\n"
                             "        c: ti.types.ndarray(ti.f32, 1)):\n"
                             " for i, j in y:\n"
                             "  m = ti.Matrix([[a, 2], [3, i]])\n"
                             "  ";

static void try_after(const char *start, const char *indentation, const uint8_t *data, size_t size)
{
    char *source;
    size_t length;
    FILE *text = open_memstream(&source, &length);
    if (!text)
        abort();
    fprintf(text, "%s%s", NAMES, start);
    for (size_t k = 0; k < size; k++)
        fprintf(text, "%c%s", data[k], data[k] == '\n' ? indentation : "");
    fclose(text);
    use_source(source, length);
    free(source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_after("", "", data, size);
    try_after(KERNEL, "  ", data, size);
    return 0;
}
