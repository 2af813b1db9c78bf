/* Runs the bundle that test_bundles.py exports: steps it twice, and prints its field and total. */
#include <stdio.h>

#include "tinct/tinct.h"

static tinct_status run(tinct_runtime *runtime, const char *path)
{
    tinct_module *module;
    tinct_kernel *step, *total;
    tinct_array *height;
    tinct_value rate = tinct_float(0.5);
    float heights[4], sum;
    if (tinct_module_load(runtime, path, NULL, &module) ||
        tinct_module_kernel(module, "step", &step) ||
        tinct_module_kernel(module, "total", &total) ||
        tinct_module_field(module, "height", &height) || tinct_launch(step, &rate, 1, NULL, 0) ||
        tinct_launch(step, &rate, 1, NULL, 0) || tinct_launch(total, NULL, 0, &sum, sizeof sum) ||
        tinct_array_read(height, heights, sizeof heights))
        return tinct_last_error()->status;
    printf("%g %g %g %g %g\n", heights[0], heights[1], heights[2], heights[3], sum);
    return TINCT_OK;
}

int main(int count, char **words)
{
    tinct_runtime *runtime = NULL;
    bool failed = count != 2 ||
                  tinct_runtime_create(&(tinct_options){.backend = "cpu"}, &runtime) ||
                  run(runtime, words[1]);
    if (failed)
        fprintf(stderr, "%s\n", tinct_last_error()->message);
    tinct_runtime_destroy(runtime);
    return failed;
}
