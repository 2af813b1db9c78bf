/* The pool takes chunks from its source, and cuts each into at most 64 blocks of one size. */
#include "tinct/pool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "tinct/arena.h"

enum { CHUNK_SIZE = 2 << 20, MOST_BLOCKS = 64, BUCKET_BITS = 8 };

typedef struct chunk {
    LIST_ENTRY(chunk) in_bucket; /* while any block is free */
    TAILQ_ENTRY(chunk) in_idle;  /* while all are */
    uint64_t address, block_size, size;
    uint64_t all, free; /* a bit for each block */
} chunk;

LIST_HEAD(bucket, chunk);

struct tinct_pool {
    tinct_pool_source source;
    uint64_t keep, idle_size;
    TAILQ_HEAD(, chunk) idle; /* oldest first */
    struct bucket buckets[1 << BUCKET_BITS];
};

/* Eight sizes to each doubling waste at most an eighth, and a large block at most CHUNK_SIZE. */
static uint64_t block_size_for(uint64_t size)
{
    uint64_t step = TINCT_POOL_ALIGNMENT;
    while (step < CHUNK_SIZE && step * 16 < size)
        step *= 2;
    return size ? (size + step - 1) / step * step : step;
}

static struct bucket *bucket_for(tinct_pool *pool, uint64_t block_size)
{
    return &pool->buckets[block_size * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static void enter_idle(tinct_pool *pool, chunk *unused)
{
    TAILQ_INSERT_TAIL(&pool->idle, unused, in_idle);
    pool->idle_size += unused->size;
}

static void leave_idle(tinct_pool *pool, chunk *unused)
{
    TAILQ_REMOVE(&pool->idle, unused, in_idle);
    pool->idle_size -= unused->size;
}

static void give_back(tinct_pool *pool, chunk *unused)
{
    leave_idle(pool, unused);
    LIST_REMOVE(unused, in_bucket);
    pool->source.deallocate(pool->source.user, unused->address, unused->size);
    free(unused);
}

static void shrink_to(tinct_pool *pool, uint64_t size)
{
    for (chunk *oldest = TAILQ_FIRST(&pool->idle), *next; pool->idle_size > size; oldest = next) {
        next = TAILQ_NEXT(oldest, in_idle);
        give_back(pool, oldest);
    }
}

static tinct_status add_chunk(tinct_pool *pool, uint64_t block_size, uint64_t blocks,
                              tinct_error *error)
{
    chunk *added = malloc(sizeof *added);
    if (!added)
        return tinct_fail_no_memory(error);
    uint64_t all = UINT64_MAX >> (MOST_BLOCKS - blocks);
    *added =
        (chunk){.block_size = block_size, .size = block_size * blocks, .all = all, .free = all};
    tinct_status status =
        pool->source.allocate(pool->source.user, added->size, &added->address, error);
    if (status) {
        free(added);
        return status;
    }
    LIST_INSERT_HEAD(bucket_for(pool, block_size), added, in_bucket);
    enter_idle(pool, added);
    return TINCT_OK;
}

static tinct_status replenish(tinct_pool *pool, uint64_t block_size, tinct_error *error)
{
    uint64_t blocks = block_size < CHUNK_SIZE ? CHUNK_SIZE / block_size : 1;
    tinct_status status =
        add_chunk(pool, block_size, blocks < MOST_BLOCKS ? blocks : MOST_BLOCKS, error);
    if (status != TINCT_ERROR_MEMORY)
        return status;
    tinct_pool_trim(pool);
    return add_chunk(pool, block_size, 1, error);
}

static chunk *find_chunk(tinct_pool *pool, uint64_t block_size)
{
    chunk *found = LIST_FIRST(bucket_for(pool, block_size));
    while (found && found->block_size != block_size)
        found = LIST_NEXT(found, in_bucket);
    return found;
}

tinct_status tinct_pool_create(const tinct_pool_source *source, uint64_t keep, tinct_pool **pool,
                               tinct_error *error)
{
    *pool = malloc(sizeof **pool);
    if (!*pool)
        return tinct_fail_no_memory(error);
    **pool = (tinct_pool){.source = *source, .keep = keep};
    TAILQ_INIT(&(*pool)->idle);
    return TINCT_OK;
}

void tinct_pool_destroy(tinct_pool *pool)
{
    if (pool)
        tinct_pool_trim(pool);
    free(pool);
}

tinct_status tinct_pool_allocate(tinct_pool *pool, uint64_t size, tinct_buffer *buffer,
                                 tinct_error *error)
{
    if (size > INT64_MAX)
        return tinct_fail(error, TINCT_ERROR_MEMORY,
                          "out of memory: cannot allocate %" PRIu64 " bytes", size);
    uint64_t block_size = block_size_for(size);
    chunk *from;
    while (!(from = find_chunk(pool, block_size))) {
        tinct_status status = replenish(pool, block_size, error);
        if (status)
            return status;
    }
    if (from->free == from->all)
        leave_idle(pool, from);
    uint64_t block = (uint64_t)__builtin_ctzll(from->free);
    from->free &= from->free - 1;
    if (!from->free)
        LIST_REMOVE(from, in_bucket);
    *buffer = (tinct_buffer){from->address + block * block_size, size, size, from};
    return TINCT_OK;
}

void tinct_pool_deallocate(tinct_pool *pool, const tinct_buffer *buffer)
{
    chunk *owner = buffer->handle;
    if (!owner->free)
        LIST_INSERT_HEAD(bucket_for(pool, owner->block_size), owner, in_bucket);
    owner->free |= UINT64_C(1) << (buffer->address - owner->address) / owner->block_size;
    if (owner->free != owner->all)
        return;
    enter_idle(pool, owner);
    /* A chunk that could not stay should not push the others out first. */
    if (owner->size > pool->keep)
        give_back(pool, owner);
    else
        shrink_to(pool, pool->keep);
}

void tinct_pool_trim(tinct_pool *pool)
{
    shrink_to(pool, 0);
}
