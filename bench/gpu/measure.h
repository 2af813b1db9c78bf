/* What the parts of the GPU benchmark share. Any failure ends the program. */
#ifndef BENCH_GPU_MEASURE_H
#define BENCH_GPU_MEASURE_H

#include <tinct/tinct.h>

#include "peer.h"

typedef struct peer_launch {
    const char *kernel;
    int threads;
} peer_launch;

enum { MOST_LAUNCHES = 4 };

typedef struct workload {
    const char *name;
    int size;
    double bytes; /* that a step must move, if memory bounds it; else 0 */
    const char *step[MOST_LAUNCHES];
    const char *fields[MOST_FIELDS];
    peer_launch peer[MOST_LAUNCHES];
} workload;

/* measure.c */
void must(tinct_status status);

/* The best time for one call of `work`, over batches of `count` that each end with `wait`. */
double time_of(void (*work)(void *data), void (*wait)(void *data), void *data, int count);

/* cuda_peer.c, or no_peer.c where it cannot be built. */
typedef struct peer peer;

/* NULL if there is none. */
peer *open_peer(const char *path, int device);
void close_peer(peer *p);

/* Takes one step from the module's fields into them, then times `count` more on copies. */
double run_peer(peer *p, const workload *w, tinct_module *module, int count);

#endif
