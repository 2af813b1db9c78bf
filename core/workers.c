/* The pool of threads that compile. */
#include "workers.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system.h"

/* Each holds a compiler's working memory. */
enum { MAX_WORKERS = 16 };

typedef struct worker {
    workers *pool;
    pthread_t thread;
    bool joinable, busy;
} worker;

/* All zeros is an empty pool. */
struct workers {
    pthread_mutex_t mutex;
    pthread_cond_t finished;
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
    return unforked_allocate(sizeof(workers));
}

static void join(worker *self)
{
    if (self->joinable)
        pthread_join(self->thread, NULL);
    self->joinable = false;
}

void workers_destroy(workers *self)
{
    for (int k = 0; self && k < MAX_WORKERS; k++)
        join(&self->members[k]);
    unforked_free(self, sizeof *self);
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
    job->process = getpid();
    pthread_mutex_unlock(&self->mutex);
    job->status = job->table->compile(job->device, &job->request,
                                      &(tinct_sink){&job->code, collect_output}, &job->error);
    pthread_mutex_lock(&self->mutex);
    job->state = JOB_DONE;
    pthread_cond_broadcast(&self->finished);
}

static void *work(void *data)
{
    worker *self = data;
    workers *pool = self->pool;
    pthread_mutex_lock(&pool->mutex);
    for (compile_job *job; (job = pool->queue);) {
        withdraw(pool, job);
        run(pool, job);
    }
    self->busy = false;
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

/* If no thread can be had, whoever needs a job does it. The host's signals are not for workers. */
static void add_worker(workers *self)
{
    worker *spare = self->members, *end = spare + core_count(MAX_WORKERS);
    while (spare < end && spare->busy)
        spare++;
    if (spare == end)
        return;
    join(spare);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    spare->pool = self;
    spare->busy = spare->joinable = !pthread_create(&spare->thread, NULL, work, spare);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Leaves the job idle or done. */
static void take_back(workers *self, compile_job *job)
{
    if (job->state != JOB_IDLE && job->state != JOB_DONE && job->process != getpid()) {
        job->state = JOB_IDLE;
        job->code = (plugin_output){0}; /* a thread of the parent may have been changing it */
    }
    if (job->state == JOB_QUEUED)
        withdraw(self, job);
    while (job->state == JOB_RUNNING)
        pthread_cond_wait(&self->finished, &self->mutex);
}

void job_start(workers *self, compile_job *job)
{
    pthread_mutex_lock(&self->mutex);
    if (job->state == JOB_IDLE) {
        job->state = JOB_QUEUED;
        job->process = getpid();
        job->next = NULL;
        *link_to(self, NULL) = job;
        add_worker(self);
    }
    pthread_mutex_unlock(&self->mutex);
}

tinct_status job_finish(workers *self, compile_job *job)
{
    pthread_mutex_lock(&self->mutex);
    take_back(self, job);
    if (job->state == JOB_IDLE)
        run(self, job);
    pthread_mutex_unlock(&self->mutex);
    return job->status;
}

void job_end(workers *self, compile_job *job)
{
    pthread_mutex_lock(&self->mutex);
    take_back(self, job);
    job->state = JOB_IDLE;
    pthread_mutex_unlock(&self->mutex);
    free(job->code.bytes);
    job->code = (plugin_output){0};
}
