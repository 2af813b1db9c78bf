/* A kernel module, through the parser, the evaluator and the passes to verified IR. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tinct_runtime *runtime = open_inert();
    tinct_module *module;
    if (accepted(tinct_module_load_source(runtime, INERT_FOLDER "/input.py", (const char *)data,
                                          size, NULL, &module)))
        use_module(module);
    tinct_runtime_destroy(runtime);
    return 0;
}
