/* Where a runtime's time and memory go. See docs/profiling.md. */
#ifndef TINCT_PROFILE_H
#define TINCT_PROFILE_H

#include "tinct/tinct.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Until it stops, every launch is timed and waits for itself. A kernel that is compiled in that
 * time is timed task by task. Stopping keeps what has been measured, and clearing forgets it. */
tinct_status tinct_profile_start(tinct_runtime *runtime);
void tinct_profile_stop(tinct_runtime *runtime);
void tinct_profile_clear(tinct_runtime *runtime);

typedef struct tinct_time_use {
    const char *kernel;
    const char *task; /* such as "0 parallel demo.py:12"; NULL for the whole kernel */
    uint64_t count;
    double total, least, most; /* in seconds */
} tinct_time_use;

typedef struct tinct_memory_use {
    const char *name; /* of a tree, with its fields; or of a node, such as "pointer(ij, 8x8)" */
    uint32_t depth;   /* 0 for a tree, or for all the runtime's ndarrays */
    bool has_blocks;
    uint64_t blocks; /* that are allocated to it now */
    uint64_t bytes;  /* a tree's include all its nodes, and the spare blocks that it will reuse */
} tinct_memory_use;

typedef struct tinct_profile {
    size_t time_count, memory_count;
    const tinct_time_use *times;    /* the costliest kernel first, each followed by its tasks */
    const tinct_memory_use *memory; /* each tree followed by its nodes, depth first */
    const char *time_table, *memory_table; /* the same, for people */
} tinct_profile;

/* How things stand. The memory is there whether or not profiling has been started. */
tinct_status tinct_profile_create(tinct_runtime *runtime, tinct_profile **profile);
void tinct_profile_destroy(tinct_profile *profile);

/* Writes the launches in the Trace Event format, which Perfetto and Chrome open. */
tinct_status tinct_profile_save_timeline(tinct_runtime *runtime, const char *path);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
