/*
 * The helpers are one long OpenMP region, which a thread of our own enters, and never the host's.
 * So they inherit blocked signals and end with that thread. And a child of fork, in which OpenMP
 * would wait for ever on the workers of the thread that forked, just starts another leader.
 *
 * Between loops they sleep on a semaphore. OpenMP's own barriers spin, which on a busy machine
 * costs whole time slices.
 */
#include "team.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tinct/machine.h"

/* What is assumed of a stack that is not the thread's own, such as a fibre's. */
enum { UNKNOWN_STACK = 64 << 10 };

uint32_t team_default_size(void)
{
#ifdef _OPENMP
    return tinct_core_limit();
#else
    return 1;
#endif
}

static void await(sem_t *event)
{
    (void)TEMP_FAILURE_RETRY(sem_wait(event));
}

static void take_job(team *self)
{
    self->work(self->data, self->next++);
}

#ifdef _OPENMP
static void *stand_by(void *dismissed)
{
    await(dismissed);
    return NULL;
}

/* OpenMP ends the process if it cannot start a thread. So this tries first, and settles for half of
 * what the system would give, which leaves some for the host and for threads slow to be reaped. */
static uint32_t affordable_helpers(uint32_t wanted)
{
    uint32_t sought = 2 * (wanted - 1), started = 0;
    pthread_t *threads = calloc(sought + 1, sizeof *threads);
    sem_t dismissed;
    (void)sem_init(&dismissed, 0, 0);
    while (threads && started < sought &&
           !pthread_create(&threads[started], NULL, stand_by, &dismissed))
        started++;
    for (uint32_t k = 0; k < started; k++)
        (void)sem_post(&dismissed);
    for (uint32_t k = 0; k < started; k++)
        (void)pthread_join(threads[k], NULL);
    free(threads);
    return 1 + started / 2;
}
#endif

static void *lead(void *data)
{
    team *self = data;
#ifdef _OPENMP
#pragma omp parallel num_threads(affordable_helpers(self->helpers))
#endif
    for (await(&self->begun); self->work; await(&self->begun)) {
        take_job(self);
        (void)sem_post(&self->ended);
    }
    return NULL;
}

static void start(team *self)
{
    sigset_t all;
    sigset_t hosts;
    (void)sem_init(&self->begun, 0, 0);
    (void)sem_init(&self->ended, 0, 0);
    sigfillset(&all);
    /* These belong to the thread that causes them, and blocking them would bypass a crash handler.
     */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &hosts);
    self->process = pthread_create(&self->leader, NULL, lead, self) ? 0 : getpid();
    pthread_sigmask(SIG_SETMASK, &hosts, NULL);
}

static void wake(team *self, uint32_t count)
{
    while (count--)
        (void)sem_post(&self->begun);
}

/* The caller also does the jobs that no helper has taken, so it never waits for one to wake. */
void team_run(team *self, uint32_t count, void (*work)(void *data, uint32_t k), void *data)
{
    if (self->process != getpid())
        start(self);
    self->work = work;
    self->data = data;
    self->next = 0;
    uint32_t offered = count - 1;
    wake(self, offered);
    take_job(self);
    for (; !sem_trywait(&self->begun); offered--)
        take_job(self);
    while (offered--)
        await(&self->ended);
}

void team_stop(team *self)
{
    if (self->process != getpid())
        return;
    self->work = NULL;
    wake(self, self->helpers);
    (void)pthread_join(self->leader, NULL);
    self->process = 0;
}

size_t stack_room(void)
{
    /* Kept, because for the main thread the answer takes a reading of /proc. */
    static _Thread_local void *lowest;
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (!lowest && !pthread_getattr_np(pthread_self(), &attributes)) {
        (void)pthread_attr_getstack(&attributes, &lowest, &size);
        (void)pthread_attr_destroy(&attributes);
    }
    size_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    return room < size ? room : UNKNOWN_STACK;
}
