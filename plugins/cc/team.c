/*
 * OpenMP is entered only from a thread of our own, never from the host's. Its workers then inherit
 * blocked signals and end with that thread. And a child of fork, in which OpenMP would wait for
 * ever on the workers of the thread that forked, just starts another leader.
 */
#include "team.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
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

static void *lead(void *data)
{
    team *self = data;
    for (await(&self->begun); self->work; await(&self->begun)) {
#ifdef _OPENMP
#pragma omp parallel for num_threads(self->count)
#endif
        for (uint32_t k = 0; k < self->count; k++)
            self->work(self->data, k);
        (void)sem_post(&self->ended);
    }
    return NULL;
}

static bool start(team *self)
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
    return self->process != 0;
}

void team_run(team *self, uint32_t count, void (*work)(void *data, uint32_t k), void *data)
{
    if (self->process != getpid() && !start(self)) {
        for (uint32_t k = 0; k < count; k++)
            work(data, k);
        return;
    }
    self->count = count;
    self->work = work;
    self->data = data;
    (void)sem_post(&self->begun);
    await(&self->ended);
}

void team_stop(team *self)
{
    if (self->process != getpid())
        return;
    self->work = NULL;
    (void)sem_post(&self->begun);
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
