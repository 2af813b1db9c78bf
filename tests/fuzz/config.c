/* A config file. It is only read: no plugin is loaded from the folders that it names. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tinct_options options = {.config_file = as_file(data, size)};
    char *settings;
    if (accepted(tinct_backend_settings(&options, "cpu", &settings)))
        free(settings);
    return 0;
}
