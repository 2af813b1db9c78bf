/* A pool of threads that spin briefly between jobs, and then sleep. */
#ifndef TINCT_CPU_THREADS_H
#define TINCT_CPU_THREADS_H

#include <stdint.h>

#define MAX_THREADS 1024

typedef struct thread_pool thread_pool;

/* Threads start when they are first needed, and again in the child of a fork. NULL means no memory.
 */
thread_pool *create_pool(void);
void destroy_pool(thread_pool *pool);

/*
 * Calls job(data, 0), and offers job(data, k) to a thread for each other k below `count`. A thread
 * that is late misses its call, and one may make it twice, so any one call must be able to do all
 * the work. In return a busy machine never makes the caller wait for a thread to be scheduled.
 */
void run_on_pool(thread_pool *pool, uint32_t count, void (*job)(void *data, uint32_t k),
                 void *data);

#endif
