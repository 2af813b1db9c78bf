/* A kernel module, through the parser, the evaluator and the passes to verified IR. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    use_source((const char *)data, size);
    return 0;
}
