/* Opening and closing a device, its settings, and the driver's errors. */
#include <stdlib.h>
#include <string.h>

#include "executor.h"
#include "tinct/os.h"
#include "tinct/settings.h"

enum {
    RANK = 25, /* below the CPU, so that `auto` does not choose what no GPU has yet run */
    DEFAULT_STACK = 32 << 10,
    MOST_STACK = 96 << 10,
    SCRATCH_SHARE = 32, /* of the device's memory, by default */
    RESERVE_SHARE = 16
};

tinct_status gpu_check(tinct_device *device, gpu_result result, const char *doing,
                       tinct_error *error)
{
    if (!result)
        return TINCT_OK;
    return tinct_fail(error,
                      result == vendor->out_of_memory ? TINCT_ERROR_MEMORY : TINCT_ERROR_DEVICE,
                      "%s cannot %s: %s (error %d)", vendor->name, doing,
                      vendor->explain(device->driver, result), result);
}

tinct_status gpu_enter(tinct_device *device, tinct_error *error)
{
    return gpu_check(device, vendor->enter(device->driver), "reach the device", error);
}

tinct_status gpu_leave(tinct_device *device, tinct_status status)
{
    vendor->leave(device->driver);
    return status;
}

tinct_status gpu_drain(tinct_device *device, tinct_error *error)
{
    gpu_result result = vendor->wait(device->driver, device->stream);
    if (!result)
        device->staged = 0;
    return gpu_check(device, result, "finish its work", error);
}

/* A lost device refuses everything, and the host's memory must be freed all the same. */
void gpu_when_idle(tinct_device *device, void (*work)(tinct_device *device, void *data), void *data)
{
    tinct_error ignored;
    bool entered = !gpu_enter(device, &ignored);
    if (entered && device->own_stream)
        gpu_drain(device, &ignored);
    work(device, data);
    if (entered)
        vendor->leave(device->driver);
}

void *tinct_gpu_open_library(const char *file, const char **problem)
{
    void *library = os_open_library(file, OS_FOR_GOOD);
    *problem = library ? NULL : os_library_problem();
    return library;
}

tinct_status tinct_gpu_find_symbols(void *library, const char *file,
                                    const tinct_gpu_symbol *symbols, size_t count, void *table,
                                    tinct_error *error)
{
    for (size_t k = 0; k < count; k++) {
        void *address = os_find_symbol(library, symbols[k].name);
        if (!address)
            return tinct_fail(error, TINCT_ERROR_UNAVAILABLE, "%s is too old: it has no %s", file,
                              symbols[k].name);
        memcpy((char *)table + symbols[k].offset, &address, sizeof address);
    }
    return TINCT_OK;
}

tinct_status tinct_gpu_probe(uint32_t *devices, int32_t *rank, tinct_error *error)
{
    gpu_driver *driver = NULL;
    *devices = 0;
    *rank = RANK;
    tinct_status status = vendor->connect(&driver, devices, error);
    if (!status)
        vendor->disconnect(driver);
    return status;
}

static tinct_status read_settings(gpu_settings *s, const char *json, tinct_error *error)
{
    *s = (gpu_settings){.keep = 256 << 20, .print_buffer = 32 << 20, .stack = DEFAULT_STACK};
    const tinct_setting settings[] = {{"keep", .bytes = &s->keep},
                                      {"print_buffer", .bytes = &s->print_buffer},
                                      {"scratch", .bytes = &s->scratch},
                                      {"reserve", .bytes = &s->reserve},
                                      {"stack", .bytes = &s->stack}};

    if (tinct_settings_read(NULL, vendor->name, json, settings, TINCT_COUNT(settings), error))
        return error->status;
    if (s->stack > MOST_STACK)
        return tinct_fail(error, TINCT_ERROR_CONFIG, "%s: \"stack\" must be at most %dK",
                          vendor->name, MOST_STACK >> 10);
    return TINCT_OK;
}

static gpu_result acquire(tinct_device *device)
{
    gpu_driver *driver = device->driver;
    void *memory = NULL;
    gpu_result result = vendor->create_stream(driver, &device->own_stream);
    device->stream = device->own_stream;
    for (int k = 0; k < EVENT_COUNT && !result; k++)
        result = vendor->create_event(driver, &device->events[k]);
    if (!result)
        result = vendor->allocate_host(driver, sizeof(pinned), &memory, &device->state.mailbox);
    device->pinned = memory;
    return result ? result : vendor->allocate(driver, sizeof(resident), &device->resident);
}

static tinct_status prepare(tinct_device *device, tinct_error *error)
{
    tinct_pool_source source = gpu_pool_source(device);
    if (gpu_check(device, acquire(device), "prepare the device", error) ||
        tinct_pool_create(&source, device->settings.keep, &device->pool, error) ||
        gpu_zero(device, device->resident, sizeof(resident), error))
        return error->status;
    device->pinned->mailbox = (gpu_mailbox){0};
    return gpu_upload(device, device->resident, &device->state, sizeof device->state, error);
}

static tinct_status attach(tinct_device *device, int index, tinct_error *error)
{
    uint32_t count = 0;
    if (vendor->connect(&device->driver, &count, error))
        return error->status;
    if (index < 0 || (uint32_t)index >= count)
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE,
                          "%s has no device %d: it found %u, numbered from 0", vendor->name, index,
                          count);
    if (gpu_check(device, vendor->open(device->driver, index, &device->facts), "open the device",
                  error)) {
        vendor->disconnect(device->driver);
        device->driver = NULL;
        return error->status;
    }
    if (!device->settings.scratch)
        device->settings.scratch = device->facts.memory / SCRATCH_SHARE;
    if (!device->settings.reserve)
        device->settings.reserve = device->facts.memory / RESERVE_SHARE;
    return GPU_WITHIN_DEVICE(device, error, prepare(device, error));
}

static void relinquish(tinct_device *device, void *unused)
{
    (void)unused;
    const uint64_t blocks[] = {device->resident, device->state.prints, device->state.scratch};
    tinct_pool_destroy(device->pool);
    for (size_t k = 0; k < TINCT_COUNT(blocks); k++)
        if (blocks[k])
            vendor->deallocate(device->driver, blocks[k]);
    if (device->pinned)
        vendor->deallocate_host(device->driver, device->pinned);
    for (int k = 0; k < EVENT_COUNT && device->events[k]; k++)
        vendor->destroy_event(device->driver, device->events[k]);
    if (device->own_stream)
        vendor->destroy_stream(device->driver, device->own_stream);
}

void tinct_gpu_close(tinct_device *device)
{
    if (device->facts.processors && device->driver)
        gpu_when_idle(device, relinquish, NULL);
    if (device->driver)
        vendor->disconnect(device->driver);
    tinct_cache_close(device->cache);
    free(device);
}

tinct_status tinct_gpu_open(const tinct_open_request *request, tinct_device **opened,
                            const tinct_device_info **info, tinct_error *error)
{
    tinct_device *device = calloc(1, sizeof *device);
    if (!device)
        return tinct_fail_no_memory(error);
    bool has_device = request->device != TINCT_NO_DEVICE;
    device->host = request->host;
    if (read_settings(&device->settings, request->config, error) ||
        (has_device && attach(device, request->device, error)) ||
        tinct_cache_open(request, vendor->name, &device->cache, error)) {
        tinct_gpu_close(device);
        return error->status;
    }
    device->info =
        (tinct_device_info){.header = TINCT_HEADER(tinct_device_info),
                            .name = has_device ? device->facts.name : "no device",
                            .target = has_device ? device->facts.target : vendor->default_target,
                            .features = GPU_FEATURES,
                            .memory = device->facts.memory};
    *opened = device;
    *info = &device->info;
    return TINCT_OK;
}
