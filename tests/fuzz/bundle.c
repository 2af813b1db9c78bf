/* A bundle: its framing, manifest, initial values and IR. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tinct_runtime *runtime = open_inert("inert");
    tinct_module *module;
    if (accepted(tinct_module_load(runtime, as_archive(data, size, 'B'), NULL, &module)))
        use_module(module);
    tinct_runtime_destroy(runtime);
    return 0;
}
