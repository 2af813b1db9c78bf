#include "threads.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "processor/processor.h"
#include "tinct/os.h"

enum {
    BUSY_NANOSECONDS = 20000,  /* spinning on the core */
    SPIN_NANOSECONDS = 300000, /* from then on, offering it to others */
    STACK_SIZE = 8 << 20,

    /* In `door`, above the number of threads that are in the job. */
    OPEN = 1 << 30,
    CALLER_ASLEEP = 1 << 29
};

typedef struct member {
    thread_pool *pool;
    os_thread thread;
} member;

/* All zeros is a pool with no threads, which is how the child of a fork finds it. */
struct thread_pool {
    atomic_uint round; /* counts jobs */
    atomic_uint door;
    atomic_uint sleepers;
    atomic_bool closing;
    uint32_t count;
    void (*job)(void *data, uint32_t k);
    void *data;

    alignas(128) int64_t owner;
    uint32_t started;
    member members[MAX_THREADS];
};

/* False if the word still has that value when it is time to sleep. */
static bool spin_while(atomic_uint *word, uint32_t value)
{
    for (int64_t start = 0;;) {
        for (int k = 0; k < 32; k++) {
            if (atomic_load_explicit(word, memory_order_acquire) != value)
                return true;
            pause_spinning();
        }
        int64_t now = os_nanoseconds();
        start = start ? start : now;
        if (now - start > SPIN_NANOSECONDS)
            return false;
        if (now - start > BUSY_NANOSECONDS)
            os_yield();
    }
}

static uint32_t await_round(thread_pool *pool, uint32_t seen)
{
    if (!spin_while(&pool->round, seen)) {
        pool->sleepers++;
        while (pool->round == seen)
            os_sleep_while(&pool->round, seen);
        pool->sleepers--;
    }
    return pool->round;
}

static void join_job(thread_pool *pool, uint32_t k)
{
    uint32_t door = OPEN;
    while (!atomic_compare_exchange_weak(&pool->door, &door, door + 1))
        if (!(door & OPEN))
            return;
    if (k < pool->count)
        pool->job(pool->data, k);
    if (pool->door-- == CALLER_ASLEEP + 1)
        os_wake_all(&pool->door);
}

static void *serve(void *data)
{
    member *self = data;
    thread_pool *pool = self->pool;
    for (uint32_t seen = pool->round; !pool->closing; seen = await_round(pool, seen))
        join_job(pool, 1 + (uint32_t)(self - pool->members));
    return NULL;
}

/* With fewer threads than it asks for, a job only takes longer. */
static void start_threads(thread_pool *pool, uint32_t count)
{
    pool->owner = os_process_id();
    for (; pool->started < count; pool->started++) {
        member *next = &pool->members[pool->started];
        next->pool = pool;
        if (!os_start_thread(&next->thread, serve, next, "tinct-cpu", STACK_SIZE))
            break;
    }
}

static void next_round(thread_pool *pool)
{
    pool->round++;
    if (pool->sleepers)
        os_wake_all(&pool->round);
}

static void close_door(thread_pool *pool)
{
    for (uint32_t inside = pool->door &= ~(uint32_t)OPEN; inside & ~CALLER_ASLEEP;
         inside = pool->door)
        if (!spin_while(&pool->door, inside) &&
            atomic_compare_exchange_strong(&pool->door, &inside, inside | CALLER_ASLEEP))
            os_sleep_while(&pool->door, inside | CALLER_ASLEEP);
}

void run_on_pool(thread_pool *pool, uint32_t count, void (*job)(void *data, uint32_t k), void *data)
{
    if (pool->started + 1 < count)
        start_threads(pool, count - 1);
    pool->count = count;
    pool->job = job;
    pool->data = data;
    atomic_store_explicit(&pool->door, OPEN, memory_order_release);
    next_round(pool);
    job(data, 0);
    close_door(pool);
}

thread_pool *create_pool(void)
{
    return os_map(sizeof(thread_pool), OS_UNFORKED);
}

void destroy_pool(thread_pool *pool)
{
    if (!pool)
        return;
    pool->closing = true;
    next_round(pool);
    for (uint32_t k = 0; k < pool->started && pool->owner == os_process_id(); k++)
        os_join(pool->members[k].thread);
    os_unmap(pool, sizeof *pool);
}
