/*
 * A runtime's lock. A mutex takes two atomic updates, which are half of a small launch. So a thread
 * that has long had the lock to itself becomes its favourite, and from then on only raises a flag.
 * The first other thread to come ends that for good. All zeros is a lock that is free.
 */
#ifndef TINCT_CORE_LOCK_H
#define TINCT_CORE_LOCK_H

#include "tinct/os.h"

/* How many times in a row a thread takes the mutex before it is the favourite. */
enum { LOCK_STREAK = 1 << 14 };

typedef struct lock {
    void *_Atomic favourite; /* threads are known by their thread pointers */
    atomic_bool favourite_inside;
    bool has_mutex; /* whoever holds the lock */

    os_mutex mutex; /* it guards the rest */
    void *last;
    uint32_t streak;
} lock;

void lock_take_mutex(lock *self);

/* The fence that belongs between the store and the load comes from the thread that ends favour. */
static inline void lock_take(lock *self)
{
    void *thread = __builtin_thread_pointer();
    if (atomic_load_explicit(&self->favourite, memory_order_relaxed) == thread) {
        atomic_store_explicit(&self->favourite_inside, true, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst);
        if (atomic_load_explicit(&self->favourite, memory_order_acquire) == thread)
            return;
        atomic_store_explicit(&self->favourite_inside, false, memory_order_release);
    }
    lock_take_mutex(self);
}

static inline void lock_release(lock *self)
{
    if (self->has_mutex) {
        self->has_mutex = false;
        os_unlock(&self->mutex);
    } else {
        atomic_store_explicit(&self->favourite_inside, false, memory_order_release);
    }
}

#endif
