/* The cc backend: kernels as C, built by the system's compiler. */
#include <stdlib.h>
#include <string.h>

#include "code.h"
#include "device.h"
#include "tinct/settings.h"
#include "tinct/targets.h"

enum { RANK = 10, MOST_THREADS = 1024 };

/* Which compiler is meant is not known before `open`, and loading code needs none. */
static tinct_status probe(uint32_t *devices, int32_t *rank, tinct_error *error)
{
    (void)error;
    *devices = 1;
    *rank = RANK;
    return TINCT_OK;
}

static void examine_tools(void *data)
{
    tinct_device *device = data;
    check_toolchain(&device->arena, &device->tools);
    device->tools_identity = identify_toolchain(&device->arena, &device->tools);
}

static tinct_status configure(tinct_device *device, const char *config, tinct_error *error)
{
    int64_t threads = 0;
    device->tools = default_toolchain();
    const tinct_setting settings[] = {
        {"compiler", .string = &device->tools.compiler},
        {"compile", .strings = &device->tools.compile},
        {"link", .strings = &device->tools.link},
        {"threads", .integer = &threads, .most = MOST_THREADS},
        {"always_use_threads", .flag = &device->launch.always_shares}};
    tinct_status status =
        tinct_settings_read(&device->arena, "cc", config, settings, TINCT_COUNT(settings), error);
    device->launch.threads = threads ? (uint32_t)threads : team_default_size();
    device->team.helpers = device->launch.threads - 1;
    return status ? status : tinct_protect(&device->arena, examine_tools, device, error);
}

static void close_device(tinct_device *device)
{
    team_stop(&device->team);
    tinct_cache_close(device->cache);
    tinct_arena_free(&device->arena);
    free(device);
}

static tinct_status open_device(const tinct_open_request *request, tinct_device **opened,
                                const tinct_device_info **info, tinct_error *error)
{
    if (request->device != 0 && request->device != TINCT_NO_DEVICE)
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE, "cc has no device %d, only device 0",
                          request->device);
    tinct_device *device = calloc(1, sizeof *device);
    if (!device)
        return tinct_fail_no_memory(error);
    device->host = request->host;
    tinct_host_memory_init(&device->memory, request->host);
    device->info = (tinct_device_info){.header = TINCT_HEADER(tinct_device_info),
                                       .name = "the host's CPU",
                                       .target = native_target(),
                                       .features = "f16 f64 atomic64 foreign_c",
                                       .memory = device->memory.limit,
                                       .flags = TINCT_DEVICE_HOST_MEMORY};
    tinct_status status = configure(device, request->config, error);
    if (!status)
        status = tinct_cache_open(request, "cc", &device->cache, error);
    if (status) {
        close_device(device);
        return status;
    }
    *opened = device;
    *info = &device->info;
    return TINCT_OK;
}

static tinct_cache_counts count_cache(tinct_device *device)
{
    return tinct_cache_count(device->cache);
}

static const void *extension(const char *name, uint32_t version)
{
    static const tinct_cache_extension cache = {TINCT_HEADER(tinct_cache_extension), count_cache};
    static const tinct_targets_extension usual = {TINCT_HEADER(tinct_targets_extension),
                                                  usual_targets};
    if (!strcmp(name, TINCT_TARGETS_EXTENSION) && version == TINCT_TARGETS_EXTENSION_VERSION)
        return &usual;
    if (!strcmp(name, TINCT_CACHE_EXTENSION) && version == TINCT_CACHE_EXTENSION_VERSION)
        return &cache;
    if (!strcmp(name, TINCT_SOURCE_EXTENSION) && version == TINCT_SOURCE_EXTENSION_VERSION)
        return &cc_source_extension;
    return NULL;
}

const tinct_plugin *tinct_plugin_entry(void)
{
    static const tinct_plugin plugin = {
        .header = TINCT_HEADER(tinct_plugin),
        .description = "C source, built by the system's compiler (" TINCT_VERSION ")",
        .program = &cc_program_table,
        .executor = &cc_executor_table,
        .probe = probe,
        .open = open_device,
        .close = close_device,
        .extension = extension};
    return &plugin;
}
