/* A .npy file, loaded into fields of three types and shapes. */
#include "formats.h"
#include "fuzz.h"

static const char SOURCE[] = "import tinct as ti\n"
                             "a = ti.field(ti.f16, shape=(2, 3))\n"
                             "b = ti.Vector.field(3, ti.i32, shape=2)\n"
                             "c = ti.field(ti.u1, shape=())\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static tinct_module *module;
    if (!module && tinct_module_load_source(open_inert("inert"), "npy.py", SOURCE,
                                            sizeof SOURCE - 1, NULL, &module))
        abort();
    const tinct_module_info *info = tinct_module_describe(module);
    const char *path = as_file(data, size);
    for (size_t k = 0; k < info->field_count; k++)
        npy_load(info->fields[k], path);
    return 0;
}
