/* The pool of threads that compile. */
#include "workers.h"

#include <stdlib.h>
#include <string.h>

#include "tinct/os.h"

/* Each holds a compiler's working memory. */
enum { MAX_WORKERS = 16 };

typedef struct worker {
    workers *pool;
    os_thread thread;
    bool joinable, busy;
} worker;

/* All zeros is an empty pool. */
struct workers {
    os_mutex mutex;
    os_condition finished;
    compile_job *queue;
    worker members[MAX_WORKERS];
};

tinct_status collect_output(void *user, const void *bytes, size_t size)
{
    plugin_output *self = user;
    if (self->capacity - self->size <= size) {
        size_t capacity = 2 * self->size + size + 1;
        char *larger = realloc(self->bytes, capacity);
        if (!larger)
            return TINCT_ERROR_MEMORY;
        self->bytes = larger;
        self->capacity = capacity;
    }
    if (size)
        memcpy(self->bytes + self->size, bytes, size);
    self->size += size;
    self->bytes[self->size] = '\0';
    return TINCT_OK;
}

workers *workers_create(void)
{
    return os_map(sizeof(workers), OS_UNFORKED);
}

static void join(worker *self)
{
    if (self->joinable)
        os_join(self->thread);
    self->joinable = false;
}

void workers_destroy(workers *self)
{
    for (int k = 0; self && k < MAX_WORKERS; k++)
        join(&self->members[k]);
    os_unmap(self, sizeof *self);
}

/* The static functions from here on expect the mutex to be held. */

/* Where the queue points to `job`, or its end for NULL. */
static compile_job **link_to(workers *self, const compile_job *job)
{
    compile_job **link = &self->queue;
    while (*link != job)
        link = &(*link)->next;
    return link;
}

static void withdraw(workers *self, compile_job *job)
{
    *link_to(self, job) = job->next;
    job->state = JOB_IDLE;
}

static void run(workers *self, compile_job *job)
{
    job->state = JOB_RUNNING;
    job->process = os_process_id();
    os_unlock(&self->mutex);
    job->status = job->table->compile(job->device, &job->request,
                                      &(tinct_sink){&job->code, collect_output}, &job->error);
    os_lock(&self->mutex);
    job->state = JOB_DONE;
    os_notify_all(&self->finished);
}

static void *work(void *data)
{
    worker *self = data;
    workers *pool = self->pool;
    os_lock(&pool->mutex);
    for (compile_job *job; (job = pool->queue);) {
        withdraw(pool, job);
        run(pool, job);
    }
    self->busy = false;
    os_unlock(&pool->mutex);
    return NULL;
}

/* If no thread can be had, whoever needs a job does it. */
static void add_worker(workers *self)
{
    uint32_t cores = os_core_count();
    worker *spare = self->members, *end = spare + (cores < MAX_WORKERS ? cores : MAX_WORKERS);
    while (spare < end && spare->busy)
        spare++;
    if (spare == end)
        return;
    join(spare);
    spare->pool = self;
    spare->busy = spare->joinable = os_start_thread(&spare->thread, work, spare, NULL, 0);
}

/* Leaves the job idle or done. */
static void take_back(workers *self, compile_job *job)
{
    if (job->state != JOB_IDLE && job->state != JOB_DONE && job->process != os_process_id()) {
        job->state = JOB_IDLE;
        job->code = (plugin_output){0}; /* a thread of the parent may have been changing it */
    }
    if (job->state == JOB_QUEUED)
        withdraw(self, job);
    while (job->state == JOB_RUNNING)
        os_wait(&self->finished, &self->mutex);
}

void job_start(workers *self, compile_job *job)
{
    os_lock(&self->mutex);
    if (job->state == JOB_IDLE) {
        job->state = JOB_QUEUED;
        job->process = os_process_id();
        job->next = NULL;
        *link_to(self, NULL) = job;
        add_worker(self);
    }
    os_unlock(&self->mutex);
}

tinct_status job_finish(workers *self, compile_job *job)
{
    os_lock(&self->mutex);
    take_back(self, job);
    if (job->state == JOB_IDLE)
        run(self, job);
    os_unlock(&self->mutex);
    return job->status;
}

void job_end(workers *self, compile_job *job)
{
    os_lock(&self->mutex);
    take_back(self, job);
    job->state = JOB_IDLE;
    os_unlock(&self->mutex);
    free(job->code.bytes);
    job->code = (plugin_output){0};
}
