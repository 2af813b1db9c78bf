/*
 * The helpers are one long OpenMP region, which a thread of our own enters, and never the host's.
 * So they inherit blocked signals and end with that thread. And a child of fork, in which OpenMP
 * would wait for ever on the workers of the thread that forked, just starts another leader.
 *
 * Between loops they sleep on a semaphore. OpenMP's own barriers spin, which on a busy machine
 * costs whole time slices.
 */
#include "team.h"

#include <stdlib.h>

/* What is assumed of a stack that is not the thread's own, such as a fibre's. */
enum { UNKNOWN_STACK = 64 << 10 };

uint32_t team_default_size(void)
{
#ifdef _OPENMP
    return os_core_limit();
#else
    return 1;
#endif
}

static void take_job(team *self)
{
    self->work(self->data, self->next++);
}

#ifdef _OPENMP
/* As OpenMP 5.0 has them. Clang's tools cannot read GCC's omp.h. */
typedef enum omp_pause_resource_t { omp_pause_soft = 1 } omp_pause_resource_t;
int omp_pause_resource_all(omp_pause_resource_t kind);

static void *stand_by(void *dismissed)
{
    os_semaphore_take(dismissed);
    return NULL;
}

/* OpenMP ends the process if it cannot start a thread. So this tries first, and settles for half of
 * what the system would give, which leaves some for the host and for threads slow to be reaped. */
static uint32_t affordable_helpers(uint32_t wanted)
{
    uint32_t sought = 2 * (wanted - 1), started = 0;
    os_thread *threads = calloc(sought + 1, sizeof *threads);
    os_semaphore dismissed;
    os_semaphore_reset(&dismissed);
    while (threads && started < sought &&
           os_start_thread(&threads[started], stand_by, &dismissed, NULL, 0))
        started++;
    for (uint32_t k = 0; k < started; k++)
        os_semaphore_post(&dismissed);
    for (uint32_t k = 0; k < started; k++)
        os_join(threads[k]);
    free(threads);
    return 1 + started / 2;
}
#endif

static void serve(team *self)
{
#ifdef _OPENMP
#pragma omp barrier
#pragma omp single nowait
#endif
    os_semaphore_post(&self->ended); /* all have started */
    for (os_semaphore_take(&self->begun); self->work; os_semaphore_take(&self->begun)) {
        take_job(self);
        os_semaphore_post(&self->ended);
    }
}

static void *lead(void *data)
{
    team *self = data;
#ifdef _OPENMP
#pragma omp parallel num_threads(affordable_helpers(self->helpers))
#endif
    serve(self);
#ifdef _OPENMP
    /* This waits for the helpers to end. Left to themselves they would do so later, and load a
     * library on the way; a fork at that moment gives a child in which dlopen aborts. */
    omp_pause_resource_all(omp_pause_soft);
#endif
    return NULL;
}

/* It waits for the helpers to start, in which they allocate: a fork at that moment would leave a
 * lock held in the child, if the host's allocator does not guard against that. */
static void start(team *self)
{
    os_semaphore_reset(&self->begun);
    os_semaphore_reset(&self->ended);
    self->process = os_start_thread(&self->leader, lead, self, NULL, 0) ? os_process_id() : 0;
    if (self->process)
        os_semaphore_take(&self->ended);
}

static void wake(team *self, uint32_t count)
{
    while (count--)
        os_semaphore_post(&self->begun);
}

/* The caller also does the jobs that no helper has taken, so it never waits for one to wake. */
void team_run(team *self, uint32_t count, void (*work)(void *data, uint32_t k), void *data)
{
    if (self->process != os_process_id())
        start(self);
    self->work = work;
    self->data = data;
    self->next = 0;
    uint32_t offered = count - 1;
    wake(self, offered);
    take_job(self);
    for (; os_semaphore_try(&self->begun); offered--)
        take_job(self);
    while (offered--)
        os_semaphore_take(&self->ended);
}

void team_stop(team *self)
{
    if (self->process != os_process_id())
        return;
    self->work = NULL;
    wake(self, self->helpers);
    os_join(self->leader);
    self->process = 0;
}

size_t stack_room(void)
{
    static _Thread_local os_stack known;
    size_t room = os_stack_room(&known, (uintptr_t)__builtin_frame_address(0));
    return room ? room : UNKNOWN_STACK;
}
