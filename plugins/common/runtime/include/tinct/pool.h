/*
 * A pooling allocator, for device memory that is slow to get and to return. It never touches the
 * memory, so what it hands out is not zeroed. One thread uses a pool at a time. Link
 * Tinct::runtime.
 */
#ifndef TINCT_POOL_H
#define TINCT_POOL_H

#include "tinct/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Of every buffer, provided that the source's memory is aligned so. */
#define TINCT_POOL_ALIGNMENT 256

typedef struct tinct_pool_source {
    void *user;
    /* After TINCT_ERROR_MEMORY the pool gives back what it can, and asks again for less. */
    tinct_status (*allocate)(void *user, uint64_t size, uint64_t *address, tinct_error *error);
    void (*deallocate)(void *user, uint64_t address, uint64_t size);
} tinct_pool_source;

typedef struct tinct_pool tinct_pool;

/* The pool keeps at most `keep` bytes of wholly unused memory, and returns the oldest first. */
tinct_status tinct_pool_create(const tinct_pool_source *source, uint64_t keep, tinct_pool **pool,
                               tinct_error *error);

/* Every buffer must have been deallocated. NULL is allowed. */
void tinct_pool_destroy(tinct_pool *pool);

/* Fills in a buffer that cannot grow. */
tinct_status tinct_pool_allocate(tinct_pool *pool, uint64_t size, tinct_buffer *buffer,
                                 tinct_error *error);

/* The memory may be handed out again at once, which is safe if all work is on one ordered queue. */
void tinct_pool_deallocate(tinct_pool *pool, const tinct_buffer *buffer);

/* Returns all unused memory to the source. */
void tinct_pool_trim(tinct_pool *pool);

#ifdef __cplusplus
}
#endif

#endif
