/* Living beside other devices and their hosts: copies between runtimes, streams, and timing. */
#include <stdlib.h>
#include <string.h>

#include "core.h"
#include "tinct/extensions.h"

static const tinct_native_extension *native_of(const tinct_runtime *runtime)
{
    return runtime_extension(runtime, TINCT_NATIVE_EXTENSION, TINCT_NATIVE_EXTENSION_VERSION);
}

tinct_status runtime_check_memory(tinct_runtime *runtime, uint64_t address, uint64_t size,
                                  tinct_error *error)
{
    const tinct_native_extension *native = native_of(runtime);
    if (!native || runtime->options.compile_only)
        return TINCT_OK;
    return native->check_memory(runtime->device, address, size, error);
}

/* Copies. */

/* In the order of their addresses, so that copies in both directions cannot deadlock. */
void runtimes_lock(const tinct_runtime *a, const tinct_runtime *b)
{
    runtime_lock((uintptr_t)a < (uintptr_t)b ? a : b);
    if (a != b)
        runtime_lock((uintptr_t)a < (uintptr_t)b ? b : a);
}

tinct_status runtimes_unlock(const tinct_runtime *a, const tinct_runtime *b, tinct_status status)
{
    return runtime_unlock(a, a == b ? status : runtime_unlock(b, status));
}

static tinct_status copy_through_host(tinct_runtime *target, uint64_t to, tinct_runtime *source,
                                      uint64_t from, uint64_t size)
{
    void *between = malloc(size);
    if (!between)
        return report_no_memory();
    tinct_status status = runtime_read(source, between, from, size);
    if (!status)
        status = runtime_write(target, to, between, size);
    free(between);
    return status;
}

/* The source is waited for even where it need not be, or its fault would pass on unnoticed. */
tinct_status runtimes_copy(tinct_runtime *target, uint64_t to, tinct_runtime *source, uint64_t from,
                           uint64_t size)
{
    tinct_error error;
    if (to < from + size && from < to + size) /* wrapped arrays may overlap */
        return copy_through_host(target, to, source, from, size);
    record_change(target, to, size);
    if (target == source)
        return device_result(target->executor->copy(target->device, to, from, size, &error),
                             &error);
    tinct_status status = runtime_wait(source);
    if (status)
        return status;
    if (source->info.host_memory)
        return runtime_write(target, to, (void *)from, size);
    if (target->info.host_memory)
        return (status = runtime_wait(target)) ? status
                                               : runtime_read(source, (void *)to, from, size);
    const tinct_peer_extension *peer =
        runtime_extension(target, TINCT_PEER_EXTENSION, TINCT_PEER_EXTENSION_VERSION);
    if (!peer || target->plugin != source->plugin)
        return copy_through_host(target, to, source, from, size);
    return device_result(peer->copy(target->device, to, source->device, from, size, &error),
                         &error);
}

tinct_status runtime_fill(tinct_runtime *runtime, uint64_t to, uint64_t total, const char *element,
                          size_t size)
{
    for (uint32_t width = 1; width <= sizeof(uint64_t) && !((to | size) % width); width *= 2) {
        if (!repeats_every(element, size, width))
            continue;
        tinct_error error;
        uint64_t pattern = 0;
        memcpy(&pattern, element, width);
        record_change(runtime, to, total);
        return device_result(
            runtime->executor->fill(runtime->device, to, pattern, width, total / width, &error),
            &error);
    }
    tinct_status status = runtime_write(runtime, to, element, size);
    for (uint64_t done = size; done < total && !status; done *= 2)
        status = runtimes_copy(runtime, to + done, runtime, to,
                               done < total - done ? done : total - done);
    return status;
}

/* Streams. */

static tinct_status need_streams(const tinct_runtime *runtime)
{
    if (!native_of(runtime))
        return report(TINCT_ERROR_UNSUPPORTED, "the backend %s has no streams",
                      runtime->info.backend);
    return runtime_need_device(runtime);
}

tinct_status tinct_runtime_stream(tinct_runtime *runtime, void **stream)
{
    *stream = NULL;
    tinct_status status = need_streams(runtime);
    if (status)
        return status;
    runtime_lock(runtime);
    *stream = native_of(runtime)->stream(runtime->device);
    return runtime_unlock(runtime, TINCT_OK);
}

tinct_status tinct_runtime_use_stream(tinct_runtime *runtime, void *stream)
{
    tinct_error error;
    tinct_status status = need_streams(runtime);
    if (status)
        return status;
    runtime_lock(runtime);
    status = native_of(runtime)->use_stream(runtime->device, stream, &error);
    return runtime_unlock(runtime, device_result(status, &error));
}

/* Timing. A device with no clock of its own is waited for, and timed by the host's. */

static const tinct_timer_extension *timer_of(const tinct_runtime *runtime)
{
    return runtime_extension(runtime, TINCT_TIMER_EXTENSION, TINCT_TIMER_EXTENSION_VERSION);
}

tinct_status tinct_runtime_start_timer(tinct_runtime *runtime)
{
    tinct_error error;
    const tinct_timer_extension *timer = timer_of(runtime);
    tinct_status status = runtime_need_device(runtime);
    if (status)
        return status;
    runtime_lock(runtime);
    status = timer ? device_result(timer->start(runtime->device, &error), &error)
                   : runtime_wait(runtime);
    runtime->timer_started = status ? 0 : os_seconds();
    return runtime_unlock(runtime, status);
}

static tinct_status read_timer(tinct_runtime *runtime, double *seconds)
{
    tinct_error error;
    const tinct_timer_extension *timer = timer_of(runtime);
    if (!runtime->timer_started)
        return report(TINCT_ERROR_ARGUMENT, "the timer has not been started");
    if (timer)
        return device_result(timer->read(runtime->device, seconds, &error), &error);
    tinct_status status = runtime_wait(runtime);
    *seconds = os_seconds() - runtime->timer_started;
    return status;
}

tinct_status tinct_runtime_read_timer(tinct_runtime *runtime, double *seconds)
{
    *seconds = 0;
    runtime_lock(runtime);
    return runtime_unlock(runtime, read_timer(runtime, seconds));
}
