/* A trace, replayed on two runtimes so that the comparison reads its layouts too. */
#include "tinct/trace.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tinct_runtime *runtime = open_inert("inert");
    tinct_replay_options options = {.other = open_inert(size % 4 < 2 ? "inert" : "stained"),
                                    .unfinished = size % 2};
    accepted(tinct_replay(runtime, as_archive(data, size, 'T'), &options));
    tinct_runtime_destroy(options.other);
    tinct_runtime_destroy(runtime);
    return 0;
}
