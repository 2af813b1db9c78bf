/* Compiling on other threads. They end when the queue is empty, so an idle runtime has none. */
#ifndef TINCT_CORE_WORKERS_H
#define TINCT_CORE_WORKERS_H

#include "tinct/arena.h"

/* What a plugin writes, with a terminator. It is outside the arena, since a sink must not raise. */
typedef struct plugin_output {
    char *bytes;
    size_t size, capacity;
} plugin_output;

/* The `write` of a sink whose user is a plugin_output. */
tinct_status collect_output(void *user, const void *bytes, size_t size);

typedef enum job_state { JOB_IDLE, JOB_QUEUED, JOB_RUNNING, JOB_DONE } job_state;

/* One call of a plugin's `compile`. Fill in the first three members, and zero the rest. */
typedef struct compile_job {
    const tinct_program_table *table;
    tinct_device *device;
    tinct_compile_request request;

    tinct_status status;
    tinct_error error;
    plugin_output code;

    job_state state;
    int64_t process; /* that queued it */
    struct compile_job *next;
} compile_job;

/* Any thread may use it. The child of a fork finds it empty, and does its own work. */
typedef struct workers workers;

/* NULL if there is no memory. Every job must have been ended before it is destroyed. */
workers *workers_create(void);
void workers_destroy(workers *self);

/* Queues the job, unless it has been started. It must not move until it is ended. */
void job_start(workers *self, compile_job *job);

/* Waits for the job's result, and does the work itself if no worker has begun it. */
tinct_status job_finish(workers *self, compile_job *job);

/* Withdraws the job or waits for it, and frees its code. It may then be started again. */
void job_end(workers *self, compile_job *job);

#endif
