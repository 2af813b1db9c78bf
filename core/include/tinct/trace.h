/* Traces: all that a runtime did, in a file that any backend can run again. See docs/replay.md. */
#ifndef TINCT_TRACE_H
#define TINCT_TRACE_H

#include "tinct/tinct.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* May be called at any time: what the runtime holds already is recorded when a launch needs it.
 * Until the recording stops, every launch waits for itself, and the trace is at `path` followed by
 * ".unfinished". It stays there if the process ends first. */
tinct_status tinct_record_start(tinct_runtime *runtime, const char *path);

/* Ends the trace and replaces the file at its path, as destroying the runtime would. A failure to
 * record never fails a launch: it is logged, is returned here, and leaves the trace unfinished. */
tinct_status tinct_record_stop(tinct_runtime *runtime);

/* Stops and keeps nothing, so that an older trace stays. */
void tinct_record_discard(tinct_runtime *runtime);

typedef struct tinct_replayed_launch {
    uint64_t number; /* from 1 */
    const char *kernel;
    const char *failure;         /* NULL if it succeeded */
    const tinct_data_type *type; /* of what it returned; NULL for nothing */
    const void *result;
    const char *difference; /* how its result or failure differs from the recorded one, or NULL */
} tinct_replayed_launch;

#define TINCT_USUAL_TOLERANCE 1e-4

/* Every member may be zero. */
typedef struct tinct_replay_options {
    tinct_runtime *other; /* also runs each launch, from the same memory, to be compared */
    double tolerance;     /* by which floats may differ, as a part of their size */
    bool unfinished;      /* accepts a trace that stops short, as one does if its process died */

    /* After each launch on the first runtime. It must call neither runtime. */
    void *user;
    void (*launched)(void *user, const tinct_replayed_launch *launch);

    uint64_t reserved[8]; /* must be zero, as in tinct_options */
} tinct_replay_options;

/* A launch that fails does not stop it. The first one where the two runtimes part does, with
 * TINCT_ERROR_FAULT and a message that names it and the first value that differs. A trace holds IR,
 * so it must be trusted like machine code. `options` may be NULL. */
tinct_status tinct_replay(tinct_runtime *runtime, const char *path,
                          const tinct_replay_options *options);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
