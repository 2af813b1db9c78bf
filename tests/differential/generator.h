/* Random kernel modules whose results do not depend on the order of iterations. */
#ifndef GENERATOR_H
#define GENERATOR_H

#include "tinct/arena.h"

enum { CALLS = 3 };

/* The line after which the kernel under test starts, and the end of a line that it needs to stop.
 */
#define KERNEL_MARK "def run("
#define KEEP_MARK "# keep"

/* A module with the kernel `setup`, which fills its fields, and the kernel `run`. */
typedef struct sample {
    const char *source;
    const char *calls[CALLS]; /* of `run`, as `tinct run` takes them */
    bool is_serial;           /* so that even a fault leaves the fields in one certain state */
} sample;

/* Raises only for lack of memory. */
sample generate(tinct_arena *arena, uint64_t seed);

#endif
