/* The memory slots that plugins on the host's CPU share. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "tinct/arena.h"
#include "tinct/host_memory.h"

struct tinct_device {
    tinct_host_memory memory;
};

static tinct_error error;

static tinct_device device_for(const tinct_host *host)
{
    tinct_device device;
    tinct_host_memory_init(&device.memory, host);
    return device;
}

static tinct_buffer allocate(tinct_device *device, uint64_t size, uint64_t capacity)
{
    tinct_buffer buffer;
    assert_int_equal(tinct_host_allocate(device, size, capacity, &buffer, &error), TINCT_OK);
    assert_int_equal(buffer.address % TINCT_BUFFER_ALIGNMENT, 0);
    assert_in_range(buffer.size, size, capacity);
    return buffer;
}

/* 1 if the address is in memory, 0 if it is only mapped, and -1 if not even that. */
static int residence(uint64_t address)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    unsigned char resident;
    return mincore(tinct_host_pointer(address / page * page), 1, &resident) ? -1 : resident & 1;
}

static void buffers_are_zero_even_when_reused(void **state)
{
    (void)state;
    tinct_device device = device_for(NULL);
    const uint64_t sizes[] = {0, 1, 100, 100, 65535, 65536, 65537, 3 << 20, 3 << 20};
    for (size_t k = 0; k < TINCT_COUNT(sizes); k++) {
        tinct_buffer buffer = allocate(&device, sizes[k], sizes[k]);
        char *bytes = tinct_host_pointer(buffer.address);
        assert_true(!sizes[k] || (!bytes[0] && !memcmp(bytes, bytes + 1, sizes[k] - 1)));
        memset(bytes, 1, sizes[k]);
        tinct_host_deallocate(&device, &buffer);
    }
    assert_int_equal(device.memory.used, 0);
}

static void large_buffers_are_staggered_and_returned(void **state)
{
    (void)state;
    tinct_device device = device_for(NULL);
    tinct_buffer a = allocate(&device, 4 << 20, 4 << 20);
    tinct_buffer b = allocate(&device, 4 << 20, 4 << 20);
    assert_int_not_equal(a.address % 4096, b.address % 4096);
    tinct_host_deallocate(&device, &a);
    assert_int_equal(residence(a.address), -1);
    tinct_host_deallocate(&device, &b);
}

static void a_growable_buffer_takes_memory_where_it_is_touched(void **state)
{
    (void)state;
    tinct_device device = device_for(NULL);
    tinct_buffer buffer = allocate(&device, 16, UINT64_C(1) << 40);
    uint64_t address = buffer.address;
    assert_in_range(buffer.size, 16, device.memory.limit);
    assert_int_equal(tinct_host_grow(&device, &buffer, 64 << 20, &error), TINCT_OK);
    assert_int_equal(buffer.address, address);
    assert_int_equal((*(char *)tinct_host_pointer(address + (60 << 20)))++, 0);
    assert_int_equal(residence(address + (60 << 20)), 1);
    assert_int_equal(residence(address + (30 << 20)), 0);
    assert_int_equal(tinct_host_grow(&device, &buffer, buffer.capacity + 1, &error),
                     TINCT_ERROR_ARGUMENT);
    device.memory.limit = 100 << 20;
    assert_int_equal(tinct_host_grow(&device, &buffer, 101 << 20, &error), TINCT_ERROR_MEMORY);
    tinct_host_deallocate(&device, &buffer);
    assert_int_equal(device.memory.used, 0);
}

static void more_than_the_machine_has_is_refused(void **state)
{
    (void)state;
    tinct_device device = device_for(NULL);
    tinct_buffer buffer;
    assert_int_equal(tinct_host_allocate(&device, UINT64_MAX, UINT64_MAX, &buffer, &error),
                     TINCT_ERROR_MEMORY);
    assert_int_equal(tinct_host_allocate(&device, 1, UINT64_MAX, &buffer, &error),
                     TINCT_ERROR_MEMORY);
    device.memory.limit = 1000;
    tinct_buffer first = allocate(&device, 600, 600);
    assert_int_equal(tinct_host_allocate(&device, 600, 600, &buffer, &error), TINCT_ERROR_MEMORY);
    assert_non_null(strstr(error.message, "600 bytes"));
    tinct_host_deallocate(&device, &first);
    buffer = allocate(&device, 600, 600);
    tinct_host_deallocate(&device, &buffer);
}

static void *take(void *user, size_t size, size_t alignment)
{
    void *memory = size <= 1 << 20 ? aligned_alloc(alignment, size) : NULL;
    *(size_t *)user += memory ? size : 0;
    return memory ? memset(memory, 0xff, size) : NULL;
}

static void give(void *user, void *memory, size_t size)
{
    *(size_t *)user -= size;
    free(memory);
}

static void the_hosts_allocator_is_used(void **state)
{
    (void)state;
    size_t held = 0;
    const tinct_host host = {.user = &held, .allocate = take, .deallocate = give};
    tinct_device device = device_for(&host);
    tinct_buffer buffer = allocate(&device, 1 << 20, 1 << 20);
    assert_int_equal(held, 1 << 20);
    assert_int_equal(*(char *)tinct_host_pointer(buffer.address + 999999), 0);
    tinct_host_deallocate(&device, &buffer);
    assert_int_equal(held, 0);
    assert_int_equal(tinct_host_allocate(&device, 2 << 20, 2 << 20, &buffer, &error),
                     TINCT_ERROR_MEMORY);
    assert_non_null(strstr(error.message, "host's allocator"));
}

static void fill_writes_exactly_its_range(void **state)
{
    (void)state;
    const uint64_t patterns[] = {0x0102030405060708, 0x0909090909090909, 0xff00000000};
    const uint64_t counts[] = {0, 1, 3, 1024, 5001};
    static unsigned char bytes[8 * 5003];
    for (uint32_t width = 1; width <= 8; width *= 2) {
        for (size_t k = 0; k < TINCT_COUNT(patterns) * TINCT_COUNT(counts); k++) {
            uint64_t pattern = patterns[k % TINCT_COUNT(patterns)];
            uint64_t count = counts[k / TINCT_COUNT(patterns)];
            memset(bytes, 0xee, sizeof bytes);
            tinct_host_fill(NULL, (uintptr_t)bytes + 8, pattern, width, count, &error);
            for (uint64_t at = 0; at < sizeof bytes; at++)
                assert_int_equal(bytes[at], at >= 8 && at < 8 + count * width
                                                ? pattern >> at % width * 8 & 0xff
                                                : 0xee);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_are_zero_even_when_reused),
        cmocka_unit_test(large_buffers_are_staggered_and_returned),
        cmocka_unit_test(a_growable_buffer_takes_memory_where_it_is_touched),
        cmocka_unit_test(more_than_the_machine_has_is_refused),
        cmocka_unit_test(the_hosts_allocator_is_used),
        cmocka_unit_test(fill_writes_exactly_its_range)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
