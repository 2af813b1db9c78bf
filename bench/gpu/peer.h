/* What the measuring program and the hand-written kernels agree on. */
#ifndef BENCH_GPU_PEER_H
#define BENCH_GPU_PEER_H

/* Full sizes are beyond a GPU's caches. Small ones are for testing the program itself. */
#ifdef SMALL
#define SIZE(full, small) (small)
#else
#define SIZE(full, small) (full)
#endif

enum {
    ADVECT = SIZE(4096, 47),
    HISTOGRAM = SIZE(1 << 26, 5003),
    LIFE = SIZE(12000, 67),
    MANDELBROT = SIZE(4096, 41),
    MPM = SIZE(1 << 20, 301),
    NBODY = SIZE(65536, 67),
    OPTIONS = SIZE(1 << 25, 1003),
    RAYMARCH = SIZE(2048, 21),
    REDUCE = SIZE(1 << 26, 9001),
    SAXPY = SIZE(1 << 26, 9001),
    STENCIL = SIZE(8192, 67),

    BLOCK = 256,
    STRIDING_THREADS = SIZE(1024, 2) * BLOCK, /* for the kernels that reduce */
    BINS = 256,
    CELLS = 128,
    MOST_FIELDS = 5
};

/* A module's fields in the order of their definitions, each row-major with no gaps. */
typedef struct fields {
    void *at[MOST_FIELDS];
} fields;

#endif
