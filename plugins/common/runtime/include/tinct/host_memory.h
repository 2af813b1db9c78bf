/*
 * The memory slots of the executor table, for a device that runs on the host's CPU and finishes
 * each launch before it returns. Link Tinct::runtime.
 *
 *     struct tinct_device { tinct_host_memory memory; ... };     it must be the first member
 *     tinct_host_memory_init(&device->memory, request->host);    in open; close has nothing to do
 *     static const tinct_executor_table executor = {
 *         TINCT_HEADER(tinct_executor_table), TINCT_HOST_MEMORY_SLOTS, .launch = ...};
 *
 * A buffer that cannot grow comes from the host's allocator, if there is one. A buffer that can is
 * usable at once up to what the machine could hold, and takes memory only where it is touched.
 */
#ifndef TINCT_HOST_MEMORY_H
#define TINCT_HOST_MEMORY_H

#include "tinct/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tinct_host_memory {
    const tinct_host *host;
    uint64_t limit; /* the machine's memory, or the control group's; for tinct_device_info */
    uint64_t used;  /* the sum of the sizes that were asked for, which stays within the limit */
    uint32_t mappings;
} tinct_host_memory;

void tinct_host_memory_init(tinct_host_memory *memory, const tinct_host *host);

tinct_status tinct_host_allocate(tinct_device *device, uint64_t size, uint64_t capacity,
                                 tinct_buffer *buffer, tinct_error *error);
tinct_status tinct_host_grow(tinct_device *device, tinct_buffer *buffer, uint64_t size,
                             tinct_error *error);
void tinct_host_deallocate(tinct_device *device, const tinct_buffer *buffer);
tinct_status tinct_host_write(tinct_device *device, uint64_t to, const void *from, uint64_t size,
                              tinct_error *error);
tinct_status tinct_host_read(tinct_device *device, void *to, uint64_t from, uint64_t size,
                             tinct_error *error);
tinct_status tinct_host_copy(tinct_device *device, uint64_t to, uint64_t from, uint64_t size,
                             tinct_error *error);
tinct_status tinct_host_fill(tinct_device *device, uint64_t to, uint64_t pattern, uint32_t width,
                             uint64_t count, tinct_error *error);
tinct_status tinct_host_synchronise(tinct_device *device, tinct_error *error);

/* Every slot of the executor table but launch and cancel. */
#define TINCT_HOST_MEMORY_SLOTS                                                                    \
    .allocate = tinct_host_allocate, .grow = tinct_host_grow, .deallocate = tinct_host_deallocate, \
    .write = tinct_host_write, .read = tinct_host_read, .copy = tinct_host_copy,                   \
    .fill = tinct_host_fill, .synchronise = tinct_host_synchronise

static inline void *tinct_host_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

#ifdef __cplusplus
}
#endif

#endif
