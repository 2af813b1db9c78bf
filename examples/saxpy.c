/* A whole host: cc saxpy.c $(pkg-config --cflags --libs tinct) */
#include <stdio.h>
#include <tinct/tinct.h>

static const char SOURCE[] = "import tinct as ti\n"
                             "@ti.kernel\n"
                             "def saxpy(a: ti.f32, x: ti.types.ndarray(), y: ti.types.ndarray()):\n"
                             "    for i in y:\n"
                             "        y[i] += a * x[i]\n";

int main(void)
{
    float x[] = {1, 2, 3, 4}, y[] = {10, 20, 30, 40};
    const int64_t count = 4;
    tinct_view from = {.data = x, .type = TINCT_F32, .rank = 1, .shape = &count};
    tinct_view to = {.data = y, .type = TINCT_F32, .rank = 1, .shape = &count};
    tinct_value arguments[] = {tinct_float(0.5), tinct_of_view(&from), tinct_of_view(&to)};

    tinct_runtime *runtime; /* the user's config or environment picks the backend */
    tinct_module *module;
    tinct_kernel *saxpy;
    bool failed =
        tinct_runtime_create(NULL, &runtime) ||
        tinct_module_load_source(runtime, "saxpy.py", SOURCE, sizeof SOURCE - 1, NULL, &module) ||
        tinct_module_kernel(module, "saxpy", &saxpy) || tinct_launch(saxpy, arguments, 3, NULL, 0);
    if (failed)
        fprintf(stderr, "%s\n", tinct_last_error()->message);
    else
        printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
    tinct_runtime_destroy(runtime);
    return failed;
}
