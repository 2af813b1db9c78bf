/* Runs a kernel's tasks, and shares out the iterations of the parallel ones. */
#ifndef TK_RUN_H
#define TK_RUN_H

#include <stdlib.h>
#include <string.h>

#ifndef TK_LAUNCH_H
#include "launch.h"
#endif

enum {
    TK_WORTH_A_THREAD = 1 << 18, /* instructions */
    TK_CHUNK_COST = 1 << 22,     /* a worker looks whether to stop about this often */
    TK_CHUNKS_PER_WORKER = 16,
    TK_LOCK_COST = 40,
    TK_LINE = 64
};

static inline uint64_t tk_least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Stops at a count that no run could reach, and to which chunks can be added without wrapping. */
static inline uint64_t tk_product(uint64_t a, uint64_t b)
{
    return b && a > INT64_MAX / b ? INT64_MAX : a * b;
}

/* A worker that is alone takes no locks. Others take one for each sum, or each cell of a copy. */
static inline uint64_t tk_workers_that_pay(const tk_job *job, uint64_t workers)
{
    const tk_plan *plan = &job->plan;
    uint64_t work = tk_product(job->points, plan->cost);
    workers = tk_least(workers, work / TK_WORTH_A_THREAD);
    uint64_t locks =
        tk_product(job->points, plan->locks) +
        tk_least(tk_product(job->points, plan->sums), tk_product(plan->copied / 4, workers));
    return workers > 1 && locks / (workers - 1) <= work / TK_LOCK_COST ? workers : 1;
}

static inline void tk_divide(tk_job *job)
{
    const tk_plan *plan = &job->plan;
    job->points = 1;
    for (uint32_t axis = 0; axis < plan->axes; axis++) {
        const int64_t *bounds = plan->bounds[axis];
        uint64_t extent = bounds[0] < bounds[1] ? (uint64_t)bounds[1] - (uint64_t)bounds[0] : 0;
        job->points = tk_product(job->points, extent);
    }
    uint64_t workers = tk_least(job->launch->threads, plan->threads ? plan->threads : UINT32_MAX);
    if (!job->launch->always_shares)
        workers = tk_workers_that_pay(job, workers);
    workers = tk_least(workers, job->points);
    job->workers = workers ? (uint32_t)workers : 1;
    uint64_t share = workers > 1 ? job->points / (workers * TK_CHUNKS_PER_WORKER) : job->points;
    uint64_t whole_strips = share >= 64 ? 64 : share >= 8 ? 8 : 1;
    uint64_t block = plan->block ? plan->block : whole_strips;
    job->chunk = (tk_least(share, TK_CHUNK_COST / plan->cost + 256) / block + 1) * block;
}

static inline void tk_work(void *data, uint32_t k)
{
    tk_job *job = data;
    tk_worker worker = {.launch = job->launch, .job = job, .alone = job->workers == 1};
    if (job->scratch)
        worker.scratch = job->scratch + k * job->plan.scratch;
    job->task(&worker);
}

static inline void tk_run_task(tk_launch *launch, tk_task *task)
{
    tk_job job = {.launch = launch, .task = task};
    task(&(tk_worker){.launch = launch, .job = &job, .planning = true, .alone = true});
    if (job.plan.axes)
        tk_divide(&job);
    if (!job.points)
        return;
    if (job.plan.scratch) {
        job.plan.scratch = tk_product(job.plan.scratch / TK_LINE + 1, TK_LINE);
        uint64_t size = tk_product(job.plan.scratch, job.workers);
        job.scratch = size < PTRDIFF_MAX / 2 ? malloc((size_t)size) : NULL;
        if (!job.scratch) {
            tk_stop(launch, TK_OUT_OF_MEMORY);
            return;
        }
    }
    if (job.workers == 1)
        tk_work(&job, 0);
    else
        launch->spread(launch->user, job.workers, tk_work, &job);
    free(job.scratch);
}

/* Gives TK_RUNNING if the kernel ran to its end. Its results are then at the start of the frame. */
static inline int tk_run(tk_launch *launch, const tk_kernel *kernel)
{
    memset(launch->frame, 0, kernel->frame_size);
    for (tk_task *const *task = kernel->tasks; *task && !atomic_load(&launch->state); task++)
        tk_run_task(launch, *task);
    return atomic_load(&launch->state);
}

#endif
