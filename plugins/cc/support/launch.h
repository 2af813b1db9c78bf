/* What generated kernels share with the code that runs them. */
#ifndef TK_LAUNCH_H
#define TK_LAUNCH_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TK_MAX_AXES = 12, TK_MAX_CALL_DEPTH = 1024, TK_FAULT_VALUES = 32 };

enum { TK_RUNNING, TK_FAULTED, TK_CANCELLED, TK_OUT_OF_MEMORY };

/* A scalar's bits; or an address and the number of bytes after it. */
typedef struct tk_word {
    uint64_t bits, size;
} tk_word;

typedef struct tk_launch {
    const tk_word *params;
    unsigned char *frame;
    uint64_t seed, counter;
    uint32_t threads;
    bool always_shares; /* even loops that would be faster on one thread */

    void *user;
    void (*print)(void *user, uint32_t site, const uint64_t *values, uint32_t count);
    /* Calls work(data, k) for each k below count, on that many threads if it can. */
    void (*spread)(void *user, uint32_t count, void (*work)(void *data, uint32_t k), void *data);
    size_t (*stack_room)(void); /* the bytes of stack that the calling thread has left */

    atomic_int state;
    uint32_t site, count; /* of the first fault */
    uint64_t values[TK_FAULT_VALUES];
} tk_launch;

/* What a parallel task says about itself. */
typedef struct tk_plan {
    uint32_t axes;
    int64_t bounds[TK_MAX_AXES][2];
    uint64_t cost;        /* of an iteration, roughly in instructions */
    uint64_t locks, sums; /* its atomics: those that are sure to lock, and those for copies */
    uint64_t copied;      /* the bytes of the buffers that a worker may copy */
    uint64_t scratch;     /* bytes for each worker */
    uint32_t threads, block;
} tk_plan;

struct tk_worker;

/* Called first with `planning` set: a serial task then runs, and a parallel one only fills in its
 * plan, to be called again by each worker. */
typedef void tk_task(struct tk_worker *worker);

/* The points of a task's box are numbered in row-major order, and taken a chunk at a time. */
typedef struct tk_job {
    tk_launch *launch;
    tk_task *task;
    tk_plan plan;
    uint64_t points, chunk;
    uint32_t workers;
    unsigned char *scratch;
    _Alignas(64) _Atomic uint64_t next;
} tk_job;

typedef struct tk_worker {
    tk_launch *launch;
    tk_job *job;
    bool planning;
    bool alone; /* no other thread is running the task */
    unsigned char *scratch;
    uint64_t left;                    /* the points of its chunk that it has not begun */
    int64_t at[TK_MAX_AXES], row_end; /* the run of points along the last axis that it is on */
    uint32_t depth;                   /* of calls */
    uintptr_t stack_start;
    size_t stack_room;
} tk_worker;

typedef struct tk_kernel {
    uint32_t frame_size, result_size;
    tk_task *const *tasks; /* ends with NULL */
} tk_kernel;

/* Gives whether this is the first reason for the launch to stop. */
static inline bool tk_stop(tk_launch *launch, int reason)
{
    int running = TK_RUNNING;
    return atomic_compare_exchange_strong(&launch->state, &running, reason);
}

#endif
