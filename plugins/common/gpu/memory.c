/* Buffers, copies and fills, and the executor's table. */
#include <inttypes.h>
#include <string.h>

#include "executor.h"

/* A fill with a pattern that the driver cannot store starts from this many words. */
enum { FILL_SEED = 512 };

tinct_status gpu_check_allocation(tinct_device *device, gpu_result result, uint64_t size,
                                  tinct_error *error)
{
    if (result != vendor->out_of_memory)
        return gpu_check(device, result, "allocate memory", error);
    return tinct_fail(error, TINCT_ERROR_MEMORY,
                      "out of device memory: cannot allocate %" PRIu64
                      " bytes on %s, which has %" PRIu64 " in all",
                      size, device->facts.name, device->facts.memory);
}

static tinct_status take_chunk(void *user, uint64_t size, uint64_t *address, tinct_error *error)
{
    tinct_device *device = user;
    return gpu_check_allocation(device, vendor->allocate(device->driver, size, address), size,
                                error);
}

static void free_chunk(tinct_device *device, void *address)
{
    vendor->deallocate(device->driver, (uintptr_t)address);
}

static void return_chunk(void *device, uint64_t address, uint64_t size)
{
    (void)size;
    gpu_when_idle(device, free_chunk, (void *)(uintptr_t)address);
}

tinct_pool_source gpu_pool_source(tinct_device *device)
{
    return (tinct_pool_source){device, take_chunk, return_chunk};
}

static tinct_status copy_bytes(tinct_device *device, gpu_direction direction, uint64_t to,
                               uint64_t from, uint64_t size, tinct_error *error)
{
    if (!size)
        return TINCT_OK;
    return gpu_check(device,
                     vendor->copy(device->driver, direction, to, from, size, device->stream),
                     "copy", error);
}

/* The driver may read pinned memory long after the call, and the host's own may be pinned. */
tinct_status gpu_upload(tinct_device *device, uint64_t to, const void *from, uint64_t size,
                        tinct_error *error)
{
    if (!size)
        return TINCT_OK;
    if (size > sizeof device->pinned->staging)
        return copy_bytes(device, GPU_TO_DEVICE, to, (uintptr_t)from, size, error)
                   ? error->status
                   : gpu_drain(device, error);
    if (size > sizeof device->pinned->staging - device->staged && gpu_drain(device, error))
        return error->status;
    char *staged = memcpy(device->pinned->staging + device->staged, from, size);
    device->staged += (size + 63) / 64 * 64;
    return copy_bytes(device, GPU_TO_DEVICE, to, (uintptr_t)staged, size, error);
}

tinct_status gpu_download(tinct_device *device, void *to, uint64_t from, uint64_t size,
                          tinct_error *error)
{
    return copy_bytes(device, GPU_TO_HOST, (uintptr_t)to, from, size, error);
}

static tinct_status fill_by_doubling(tinct_device *device, uint64_t to, uint64_t pattern,
                                     uint64_t count, tinct_error *error)
{
    uint64_t seed[FILL_SEED];
    uint64_t done = count < FILL_SEED ? count : FILL_SEED;
    for (uint64_t k = 0; k < FILL_SEED; k++)
        seed[k] = pattern;
    tinct_status status = gpu_upload(device, to, seed, 8 * done, error);
    for (; done < count && !status; done *= 2)
        status = copy_bytes(device, GPU_WITHIN, to + 8 * done, to,
                            8 * (count - done < done ? count - done : done), error);
    return status;
}

static tinct_status fill_cells(tinct_device *device, uint64_t to, uint64_t pattern, uint32_t width,
                               uint64_t count, tinct_error *error)
{
    if (!count)
        return TINCT_OK;
    if (width == 8)
        return pattern >> 32 == (uint32_t)pattern
                   ? fill_cells(device, to, pattern, 4, 2 * count, error)
                   : fill_by_doubling(device, to, pattern, count, error);
    return gpu_check(
        device, vendor->fill(device->driver, to, (uint32_t)pattern, width, count, device->stream),
        "fill memory", error);
}

tinct_status gpu_zero(tinct_device *device, uint64_t address, uint64_t size, tinct_error *error)
{
    return fill_cells(device, address, 0, 1, size, error);
}

static tinct_status allocate_fixed(tinct_device *device, uint64_t size, tinct_buffer *buffer,
                                   tinct_error *error)
{
    if (tinct_pool_allocate(device->pool, size, buffer, error))
        return error->status;
    tinct_status status = gpu_zero(device, buffer->address, size, error);
    if (status)
        tinct_pool_deallocate(device->pool, buffer);
    return status;
}

static tinct_status allocate(tinct_device *device, uint64_t size, uint64_t capacity,
                             tinct_buffer *buffer, tinct_error *error)
{
    return GPU_WITHIN_DEVICE(device, error,
                             capacity > size ? gpu_reserve(device, size, capacity, buffer, error)
                                             : allocate_fixed(device, size, buffer, error));
}

static tinct_status grow(tinct_device *device, tinct_buffer *buffer, uint64_t size,
                         tinct_error *error)
{
    if (size <= buffer->size)
        return TINCT_OK;
    if (size > buffer->capacity)
        return tinct_fail(error, TINCT_ERROR_ARGUMENT,
                          "a buffer cannot grow past its capacity of %" PRIu64 " bytes",
                          buffer->capacity);
    return GPU_WITHIN_DEVICE(device, error, gpu_extend(device, buffer, size, error));
}

static void deallocate(tinct_device *device, const tinct_buffer *buffer)
{
    if (gpu_can_grow(buffer))
        gpu_when_idle(device, gpu_unreserve, buffer->handle);
    else
        tinct_pool_deallocate(device->pool, buffer);
}

static tinct_status write_buffer(tinct_device *device, uint64_t to, const void *from, uint64_t size,
                                 tinct_error *error)
{
    return GPU_WITHIN_DEVICE(device, error, gpu_upload(device, to, from, size, error));
}

static tinct_status settle_and_read(tinct_device *device, void *to, uint64_t from, uint64_t size,
                                    tinct_error *error)
{
    if (gpu_settle(device, error) || gpu_download(device, to, from, size, error))
        return error->status;
    return gpu_drain(device, error);
}

static tinct_status read_buffer(tinct_device *device, void *to, uint64_t from, uint64_t size,
                                tinct_error *error)
{
    return GPU_WITHIN_DEVICE(device, error, settle_and_read(device, to, from, size, error));
}

static tinct_status copy(tinct_device *device, uint64_t to, uint64_t from, uint64_t size,
                         tinct_error *error)
{
    return GPU_WITHIN_DEVICE(device, error, copy_bytes(device, GPU_WITHIN, to, from, size, error));
}

static tinct_status fill(tinct_device *device, uint64_t to, uint64_t pattern, uint32_t width,
                         uint64_t count, tinct_error *error)
{
    return GPU_WITHIN_DEVICE(device, error, fill_cells(device, to, pattern, width, count, error));
}

const tinct_executor_table tinct_gpu_executor = {
    .header = TINCT_HEADER(tinct_executor_table),
    .allocate = allocate,
    .grow = grow,
    .deallocate = deallocate,
    .write = write_buffer,
    .read = read_buffer,
    .copy = copy,
    .fill = fill,
    .launch = gpu_launch,
    .synchronise = gpu_synchronise,
    .cancel = gpu_cancel,
};
