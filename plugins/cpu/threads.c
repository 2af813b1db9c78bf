#include "threads.h"

#include <immintrin.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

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
    pthread_t thread;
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

    alignas(128) pid_t owner;
    uint32_t started;
    member members[MAX_THREADS];
};

static void sleep_while(atomic_uint *word, uint32_t value)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL);
}

static void wake_all(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* False if the word still has that value when it is time to sleep. */
static bool spin_while(atomic_uint *word, uint32_t value)
{
    for (int64_t start = 0;;) {
        for (int k = 0; k < 32; k++) {
            if (atomic_load_explicit(word, memory_order_acquire) != value)
                return true;
            _mm_pause();
        }
        int64_t now = nanoseconds();
        start = start ? start : now;
        if (now - start > SPIN_NANOSECONDS)
            return false;
        if (now - start > BUSY_NANOSECONDS)
            sched_yield();
    }
}

static uint32_t await_round(thread_pool *pool, uint32_t seen)
{
    if (!spin_while(&pool->round, seen)) {
        pool->sleepers++;
        while (pool->round == seen)
            sleep_while(&pool->round, seen);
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
        wake_all(&pool->door);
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
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes))
        return;
    sigset_t all;
    sigset_t hosts;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &hosts); /* the host's signals stay on its own threads */
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pool->owner = getpid();
    for (; pool->started < count; pool->started++) {
        member *next = &pool->members[pool->started];
        next->pool = pool;
        if (pthread_create(&next->thread, &attributes, serve, next))
            break;
        pthread_setname_np(next->thread, "tinct-cpu");
    }
    pthread_sigmask(SIG_SETMASK, &hosts, NULL);
    pthread_attr_destroy(&attributes);
}

static void next_round(thread_pool *pool)
{
    pool->round++;
    if (pool->sleepers)
        wake_all(&pool->round);
}

static void close_door(thread_pool *pool)
{
    for (uint32_t inside = pool->door &= ~(uint32_t)OPEN; inside & ~CALLER_ASLEEP;
         inside = pool->door)
        if (!spin_while(&pool->door, inside) &&
            atomic_compare_exchange_strong(&pool->door, &inside, inside | CALLER_ASLEEP))
            sleep_while(&pool->door, inside | CALLER_ASLEEP);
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
    void *pool =
        mmap(NULL, sizeof(thread_pool), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pool == MAP_FAILED)
        return NULL;
    madvise(pool, sizeof(thread_pool), MADV_WIPEONFORK); /* without it, a child works alone */
    return pool;
}

void destroy_pool(thread_pool *pool)
{
    if (!pool)
        return;
    pool->closing = true;
    next_round(pool);
    for (uint32_t k = 0; k < pool->started && pool->owner == getpid(); k++)
        pthread_join(pool->members[k].thread, NULL);
    munmap(pool, sizeof *pool);
}
