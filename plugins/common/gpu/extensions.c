/* Copies between devices, the host's own streams and memory, timing, and the cache's counts. */
#include "tinct/extensions.h"

#include <inttypes.h>
#include <string.h>

#include "executor.h"

/* Marks the end of the work that is queued so far. */
static tinct_status mark(tinct_device *device, int event, tinct_error *error)
{
    return gpu_check(device, vendor->record(device->driver, device->events[event], device->stream),
                     "record an event", error);
}

/* Makes later work on `stream`, which is one of `device`, wait for all that `other` has queued. */
static tinct_status queue_behind(tinct_device *device, void *stream, tinct_device *other,
                                 tinct_error *error)
{
    if (GPU_WITHIN_DEVICE(other, error, mark(other, EVENT_ORDER, error)) ||
        gpu_enter(device, error))
        return error->status;
    gpu_result result = vendor->follow(device->driver, other->events[EVENT_ORDER], stream);
    return gpu_leave(device, gpu_check(device, result, "order its streams", error));
}

static tinct_status copy_peer(tinct_device *device, uint64_t to, tinct_device *source,
                              uint64_t from, uint64_t size, tinct_error *error)
{
    if (!size)
        return TINCT_OK;
    if (queue_behind(device, device->stream, source, error) || gpu_enter(device, error))
        return error->status;
    gpu_result result =
        vendor->copy_peer(device->driver, to, source->driver, from, size, device->stream);
    if (gpu_leave(device, gpu_check(device, result, "copy between devices", error)))
        return error->status;
    return queue_behind(source, source->stream, device, error);
}

static void *current_stream(tinct_device *device)
{
    return device->stream;
}

static tinct_status use_stream(tinct_device *device, void *stream, tinct_error *error)
{
    if (stream != device->stream && queue_behind(device, stream, device, error))
        return error->status;
    device->stream = stream;
    return TINCT_OK;
}

static tinct_status check_ends(tinct_device *device, uint64_t address, uint64_t size,
                               tinct_error *error)
{
    if (!size || (address + size > address && vendor->reaches(device->driver, address) &&
                  vendor->reaches(device->driver, address + size - 1)))
        return TINCT_OK;
    return tinct_fail(error, TINCT_ERROR_ARGUMENT,
                      "the %" PRIu64 " bytes at %#" PRIx64 " are not memory of %s", size, address,
                      device->facts.name);
}

static tinct_status check_memory(tinct_device *device, uint64_t address, uint64_t size,
                                 tinct_error *error)
{
    return GPU_WITHIN_DEVICE(device, error, check_ends(device, address, size, error));
}

static tinct_status start_timer(tinct_device *device, tinct_error *error)
{
    tinct_status status = GPU_WITHIN_DEVICE(device, error, mark(device, EVENT_START, error));
    device->is_timing = !status;
    return status;
}

static tinct_status measure(tinct_device *device, double *seconds, tinct_error *error)
{
    if (mark(device, EVENT_END, error) || gpu_settle(device, error))
        return error->status;
    float milliseconds = 0;
    gpu_result result = vendor->elapsed(device->driver, device->events[EVENT_START],
                                        device->events[EVENT_END], &milliseconds);
    *seconds = milliseconds / 1e3;
    return gpu_check(device, result, "time its work", error);
}

static tinct_status read_timer(tinct_device *device, double *seconds, tinct_error *error)
{
    if (!device->is_timing)
        return tinct_fail(error, TINCT_ERROR_ARGUMENT, "the timer has not been started");
    return GPU_WITHIN_DEVICE(device, error, measure(device, seconds, error));
}

static tinct_cache_counts count_cache(tinct_device *device)
{
    return tinct_cache_count(device->cache);
}

const void *tinct_gpu_extension(const char *name, uint32_t version)
{
    static const tinct_peer_extension peer = {TINCT_HEADER(tinct_peer_extension), copy_peer};
    static const tinct_native_extension native = {TINCT_HEADER(tinct_native_extension),
                                                  current_stream, use_stream, check_memory};
    static const tinct_timer_extension timer = {TINCT_HEADER(tinct_timer_extension), start_timer,
                                                read_timer};
    static const tinct_cache_extension cache = {TINCT_HEADER(tinct_cache_extension), count_cache};
    static const struct {
        const char *name;
        uint32_t version;
        const void *table;
    } offered[] = {
        {TINCT_PEER_EXTENSION, TINCT_PEER_EXTENSION_VERSION, &peer},
        {TINCT_NATIVE_EXTENSION, TINCT_NATIVE_EXTENSION_VERSION, &native},
        {TINCT_TIMER_EXTENSION, TINCT_TIMER_EXTENSION_VERSION, &timer},
        {TINCT_CACHE_EXTENSION, TINCT_CACHE_EXTENSION_VERSION, &cache},
        {TINCT_TARGETS_EXTENSION, TINCT_TARGETS_EXTENSION_VERSION, &tinct_gpu_vendor.bundled}};
    for (size_t k = 0; k < TINCT_COUNT(offered); k++)
        if (strcmp(name, offered[k].name) == 0 && version == offered[k].version)
            return offered[k].table;
    return NULL;
}
