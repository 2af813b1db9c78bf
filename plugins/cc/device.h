/* An open device of the cc backend. */
#ifndef TINCT_CC_DEVICE_H
#define TINCT_CC_DEVICE_H

#include "support/launch.h"
#include "team.h"
#include "tinct/cache.h"
#include "tinct/host_memory.h"
#include "tinct/source.h"
#include "toolchain.h"

struct tinct_device {
    tinct_host_memory memory;
    tinct_device_info info;
    const tinct_host *host;
    tinct_arena arena; /* holds the settings */
    toolchain tools;
    const char *tools_identity;
    tinct_cache *cache;
    team team;
    tk_launch launch; /* the one that is running, or the last */
};

extern const tinct_program_table cc_program_table;
extern const tinct_executor_table cc_executor_table;
extern const tinct_source_extension cc_source_extension;

#endif
