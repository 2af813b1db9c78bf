/* What the profiler's files share. */
#ifndef TINCT_CORE_PROFILER_H
#define TINCT_CORE_PROFILER_H

#include "core.h"
#include "tinct/profile.h"

enum { MOST_EVENTS = 1 << 20 };

/* All the launches of kernels with one name, or of one of their tasks. */
typedef struct timer {
    tinct_time_use use;
    TINCT_LIST(struct timer *) tasks;
} timer;

typedef struct timed_event {
    const timer *of;
    double start, end; /* from the profiler's start */
} timed_event;

typedef struct profiler {
    tinct_arena arena;
    double start;
    TINCT_LIST(timer *) kernels;
    map kernels_by_name;
    TINCT_LIST(timed_event) events;
    uint64_t dropped; /* events past MOST_EVENTS */
} profiler;

/* memory.c. This raises. */
void survey_memory(tinct_runtime *runtime, tinct_arena *arena, tinct_profile *into);

#endif
