/*
 * Buffers that grow without moving: their addresses are reserved at once, and backed with memory as
 * they grow. A device that cannot do that allocates up to the setting "reserve" at the start.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "executor.h"

typedef struct extent {
    struct extent *earlier;
    uint64_t offset, size, handle;
} extent;

typedef struct reservation {
    uint64_t address, size;
    extent *last;
} reservation;

static reservation *reservation_of(void *handle)
{
    return (reservation *)((char *)handle - 1);
}

static uint64_t whole_pages(const tinct_device *device, uint64_t size)
{
    uint64_t page = device->facts.page;
    return (size + page - 1) / page * page;
}

static tinct_status commit(tinct_device *device, reservation *r, uint64_t size, tinct_error *error)
{
    uint64_t committed = r->last ? r->last->offset + r->last->size : 0;
    if (size <= committed)
        return TINCT_OK;
    extent *added = malloc(sizeof *added);
    if (!added)
        return tinct_fail_no_memory(error);
    *added = (extent){r->last, committed, whole_pages(device, size) - committed, 0};
    gpu_result result =
        vendor->commit(device->driver, r->address, committed, added->size, &added->handle);
    if (result == vendor->out_of_memory) {
        tinct_pool_trim(device->pool);
        result = vendor->commit(device->driver, r->address, committed, added->size, &added->handle);
    }
    if (result) {
        free(added);
        return gpu_check_allocation(device, result, size - committed, error);
    }
    r->last = added;
    return TINCT_OK;
}

tinct_status gpu_extend(tinct_device *device, tinct_buffer *buffer, uint64_t size,
                        tinct_error *error)
{
    reservation *r = reservation_of(buffer->handle);
    if (size > r->size)
        return tinct_fail(error, TINCT_ERROR_MEMORY,
                          "a buffer cannot grow to %" PRIu64 " bytes: %s has no virtual memory, "
                          "so raise the %s setting \"reserve\" from %" PRIu64,
                          size, device->facts.name, vendor->name, device->settings.reserve);
    if (device->facts.page && commit(device, r, size, error))
        return error->status;
    if (gpu_zero(device, buffer->address + buffer->size, size - buffer->size, error))
        return error->status;
    buffer->size = size;
    return TINCT_OK;
}

static gpu_result take_addresses(tinct_device *device, reservation *r, uint64_t size,
                                 uint64_t capacity)
{
    if (device->facts.page) {
        r->size = whole_pages(device, capacity);
        return vendor->reserve(device->driver, r->size, &r->address);
    }
    uint64_t allowed = size > device->settings.reserve ? size : device->settings.reserve;
    r->size = capacity < allowed ? capacity : allowed;
    tinct_pool_trim(device->pool);
    return vendor->allocate(device->driver, r->size, &r->address);
}

tinct_status gpu_reserve(tinct_device *device, uint64_t size, uint64_t capacity,
                         tinct_buffer *buffer, tinct_error *error)
{
    if (capacity > INT64_MAX)
        return gpu_check_allocation(device, vendor->out_of_memory, capacity, error);
    reservation *r = calloc(1, sizeof *r);
    if (!r)
        return tinct_fail_no_memory(error);
    gpu_result result = take_addresses(device, r, size, capacity);
    if (result) {
        gpu_check_allocation(device, result, r->size, error);
        free(r);
        return error->status;
    }
    *buffer = (tinct_buffer){r->address, 0, capacity, (char *)r + 1};
    tinct_status status = gpu_extend(device, buffer, size, error);
    if (status)
        gpu_when_idle(device, gpu_unreserve, buffer->handle);
    return status;
}

void gpu_unreserve(tinct_device *device, void *handle)
{
    reservation *r = reservation_of(handle);
    while (r->last) {
        extent *last = r->last;
        vendor->decommit(device->driver, r->address + last->offset, last->size, last->handle);
        r->last = last->earlier;
        free(last);
    }
    if (device->facts.page)
        vendor->unreserve(device->driver, r->address, r->size);
    else
        vendor->deallocate(device->driver, r->address);
    free(r);
}
