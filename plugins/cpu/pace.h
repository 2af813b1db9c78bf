/*
 * Whether a loop runs faster alone or shared out. Where threads fight over cache lines, or a loop
 * is short, that depends on the data and on how far apart the cores are, so each such task times
 * its launches and now and then tries the other way.
 */
#ifndef TINCT_CPU_PACE_H
#define TINCT_CPU_PACE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct pace {
    double alone, shared; /* nanoseconds a step; 0 if not known */
    uint64_t launches;
} pace;

/* Starts a launch. `guess` serves until both ways are known. */
bool should_run_alone(pace *p, bool guess);

/* Whether a run alone, which has come this far, should hand the rest to all the seats. */
bool has_fallen_behind(const pace *p, uint64_t steps, uint64_t done, int64_t nanoseconds);

void note_pace(pace *p, bool alone, uint64_t steps, int64_t nanoseconds);

/* Whether a loop is so long that sharing it out is sure to pay, if it has no atomics. */
bool is_long(const pace *p, uint64_t steps);

#endif
