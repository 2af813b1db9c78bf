/* The pooling allocator, over a pretend device that only counts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tinct/arena.h"
#include "tinct/pool.h"

#define MIB (UINT64_C(1) << 20)

typedef struct vendor {
    uint64_t capacity, held, next, calls;
} vendor;

static tinct_error error;

static tinct_status take(void *user, uint64_t size, uint64_t *address, tinct_error *failure)
{
    vendor *v = user;
    v->calls++;
    if (size > v->capacity - v->held)
        return tinct_fail(failure, TINCT_ERROR_MEMORY, "the device is full");
    v->held += size;
    *address = v->next;
    v->next += size;
    return TINCT_OK;
}

static void give(void *user, uint64_t address, uint64_t size)
{
    vendor *v = user;
    assert_true(address + size <= v->next && size <= v->held);
    v->held -= size;
}

static tinct_pool *pool_for(vendor *v, uint64_t keep)
{
    tinct_pool *pool;
    assert_int_equal(tinct_pool_create(&(tinct_pool_source){v, take, give}, keep, &pool, &error),
                     0);
    return pool;
}

static void use_briefly(tinct_pool *pool, uint64_t size)
{
    tinct_buffer buffer;
    assert_int_equal(tinct_pool_allocate(pool, size, &buffer, &error), TINCT_OK);
    tinct_pool_deallocate(pool, &buffer);
}

static void freed_memory_is_reused_up_to_a_limit(void **state)
{
    (void)state;
    vendor v = {.capacity = UINT64_MAX};
    tinct_pool *pool = pool_for(&v, 16 * MIB);
    for (int k = 0; k < 100; k++) {
        use_briefly(pool, 1000);
        use_briefly(pool, 5 * MIB - (uint64_t)k);
    }
    assert_int_equal(v.calls, 2);
    uint64_t kept = v.held;
    use_briefly(pool, 100 * MIB);
    assert_int_equal(v.held, kept);
    tinct_pool_trim(pool);
    assert_int_equal(v.held, 0);
    tinct_pool_destroy(pool);
}

static void a_full_device_gets_the_unused_memory_back(void **state)
{
    (void)state;
    vendor v = {.capacity = 10 * MIB};
    tinct_pool *pool = pool_for(&v, UINT64_MAX);
    use_briefly(pool, 8 * MIB);
    use_briefly(pool, 9 * MIB);
    tinct_buffer buffer;
    assert_int_equal(tinct_pool_allocate(pool, 11 * MIB, &buffer, &error), TINCT_ERROR_MEMORY);
    assert_string_equal(error.message, "the device is full");
    assert_int_equal(tinct_pool_allocate(pool, UINT64_MAX, &buffer, &error), TINCT_ERROR_MEMORY);
    v.capacity = 1024;
    use_briefly(pool, 1000);
    tinct_pool_destroy(pool);
    assert_int_equal(v.held, 0);
}

static void live_buffers_never_overlap(void **state)
{
    (void)state;
    vendor v = {.capacity = UINT64_MAX};
    tinct_pool *pool = pool_for(&v, 8 * MIB);
    tinct_buffer live[300] = {0};
    uint64_t random = 1;
    for (int step = 0; step < 20000; step++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        tinct_buffer *mine = &live[(random >> 20) % TINCT_COUNT(live)];
        if (mine->handle)
            tinct_pool_deallocate(pool, mine);
        assert_int_equal(
            tinct_pool_allocate(pool, random >> (40 + (random >> 32) % 24), mine, &error), 0);
        assert_int_equal(mine->address % TINCT_POOL_ALIGNMENT, 0);
        for (const tinct_buffer *other = live; other < live + TINCT_COUNT(live); other++)
            if (other != mine && other->handle && other->address < mine->address + mine->size &&
                mine->address < other->address + other->size)
                fail_msg("overlap at step %d", step);
    }
    for (size_t k = 0; k < TINCT_COUNT(live); k++)
        tinct_pool_deallocate(pool, &live[k]);
    assert_in_range(v.held, 0, 8 * MIB);
    tinct_pool_destroy(pool);
    assert_int_equal(v.held, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(freed_memory_is_reused_up_to_a_limit),
                                       cmocka_unit_test(a_full_device_gets_the_unused_memory_back),
                                       cmocka_unit_test(live_buffers_never_overlap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
