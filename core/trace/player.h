/* A trace being replayed on one runtime or two. The functions raise in its arena. */
#ifndef TINCT_CORE_PLAYER_H
#define TINCT_CORE_PLAYER_H

#include "core.h"
#include "format/archive.h"
#include "format/descriptions.h"
#include "tinct/trace.h"

enum { MAX_SIDES = 2 };

typedef struct played_buffer {
    tinct_buffer on[MAX_SIDES];
    uint32_t sides;                        /* how many of those are allocated */
    uint64_t size;                         /* as recorded; a device may have given more */
    TINCT_LIST(const field_info *) fields; /* those with a plane in it */
} played_buffer;

typedef struct played_kernel {
    const char *name;
    TINCT_LIST(const char *) parameters;
    const tinct_data_type *result;
    tinct_ir *ir;
    specialisation on[MAX_SIDES];
} played_kernel;

typedef struct recorded_outcome {
    tinct_status status;
    const char *message;
    const char *result; /* NULL if the host did not ask for it */
    size_t result_size;
} recorded_outcome;

typedef struct player {
    tinct_arena arena;
    tinct_arena scratch; /* freed after each event */
    byte_span contents;
    tinct_replay_options options;
    tinct_runtime *runtimes[MAX_SIDES];
    uint32_t sides;

    /* Read before anything runs, since they follow what they describe. */
    TINCT_LIST(const tree_info *) trees; /* one for each buffer */
    TINCT_LIST(recorded_outcome) outcomes;

    TINCT_LIST(played_buffer) buffers;
    TINCT_LIST(played_kernel *) kernels;
    uint64_t launch_count;
    bool parted; /* the error is the verdict, and not a failure to replay */
} player;

/* Those below raise in `scratch`. */

/* replay.c. The buffer that the member "buffer" names, which must be allocated. */
played_buffer *buffer_named(player *self, const cJSON *from);

/* play_launch.c */
void play_launch(player *self, const cJSON *event);

#endif
