/* How a thread becomes a lock's favourite, and how another ends that. */
#include "lock.h"

/* After the fence, either the favourite will see that it is one no more, or its flag is seen here.
 * This happens once in a lock's life, so polling will do. */
static void end_favour(lock *self)
{
    self->favourite = NULL;
    os_fence_all_threads();
    while (self->favourite_inside)
        os_sleep(200);
}

static void count_streak(lock *self, void *thread)
{
    self->streak = self->last == thread ? self->streak + 1 : 1;
    self->last = thread;
    if (self->streak == LOCK_STREAK && os_can_fence_all_threads())
        self->favourite = thread;
}

void lock_take_mutex(lock *self)
{
    os_lock(&self->mutex);
    if (self->favourite)
        end_favour(self);
    if (self->streak < LOCK_STREAK)
        count_streak(self, __builtin_thread_pointer());
    self->has_mutex = true;
}
