/* Random modules whose kernel `run` is a smooth function of its fields, almost everywhere. */
#ifndef GRADIENT_GENERATOR_H
#define GRADIENT_GENERATOR_H

#include "tinct/arena.h"

typedef struct smooth_sample {
    const char *source;
    bool overwrites; /* perhaps what its gradient needs, so reverse mode may refuse it */
} smooth_sample;

/* All fields are f64, with a grad and a dual. `run` takes an i32 from 0 to 3. */
smooth_sample generate_smooth(tinct_arena *arena, uint64_t seed);

#endif
