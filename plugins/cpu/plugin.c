/* The CPU plugin's tables, settings and devices. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu.h"
#include "tinct/codegen.h"
#include "tinct/settings.h"
#include "tinct/targets.h"

static const char *const targets[] = {TARGET_NAMES};

static tinct_status find_level(const char *target, uint32_t *level, tinct_status otherwise,
                               tinct_error *error)
{
    for (*level = 0; *level < TINCT_COUNT(targets); ++*level)
        if (strcmp(target, targets[*level]) == 0)
            return TINCT_OK;
    return tinct_fail(error, otherwise, "cpu has no target '%s'; it has %s, %s, %s, %s and %s",
                      target, targets[0], targets[1], targets[2], targets[3], targets[4]);
}

static tinct_status export_as(tinct_device *device, const tinct_compile_request *request,
                              const char *format, const tinct_sink *text, tinct_error *error)
{
    codegen_settings settings = device->settings;
    tinct_codegen_job job = {
        request->ir, request->ir_size, tinct_codegen_target(request, &device->info),
        format,      &settings,        sizeof settings};
    tinct_status status = find_level(job.target, &settings.level, TINCT_ERROR_UNSUPPORTED, error);
    return status ? status : tinct_codegen_run(&job, text, error);
}

static tinct_status compile(tinct_device *device, const tinct_compile_request *request,
                            const tinct_sink *code, tinct_error *error)
{
    char options[128];
    (void)snprintf(options, sizeof options, "%s lanes %u", tinct_codegen_build,
                   device->settings.lanes);
    tinct_cache_job job = {device, request, tinct_codegen_target(request, &device->info), options,
                           .export_as = export_as};
    return tinct_cache_compile(device->cache, &job, code, error);
}

static void cancel(tinct_device *device)
{
    atomic_fetch_or(&device->stop, STOP_CANCEL);
}

static tinct_status check_processor(tinct_error *error)
{
    if (newest_target() < OLDEST_TARGET)
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE, "this processor is older than %s",
                          targets[OLDEST_TARGET]);
    return TINCT_OK;
}

static tinct_status probe(uint32_t *devices, int32_t *rank, tinct_error *error)
{
    *devices = 1;
    *rank = 50;
    return check_processor(error);
}

static tinct_status read_settings(tinct_device *device, const char *json, tinct_error *error)
{
    static const char *const choices[] = {"native", TARGET_NAMES, NULL};
    int64_t threads = 0;
    int64_t lanes = 0;
    int target = 0;
    const tinct_setting settings[] = {{"threads", .integer = &threads, .most = MAX_THREADS},
                                      {"lanes", .integer = &lanes, .most = 64},
                                      {"target", .choice = &target, .choices = choices},
                                      {"always_use_threads", .flag = &device->always_shares}};
    tinct_status status =
        tinct_settings_read(NULL, "cpu", json, settings, TINCT_COUNT(settings), error);
    if (status)
        return status;
    if (lanes & (lanes - 1))
        return tinct_fail(error, TINCT_ERROR_CONFIG,
                          "cpu: \"lanes\" must be a power of two, or 0 to let Tinct choose");
    device->settings = (codegen_settings){target ? (uint32_t)target - 1 : (uint32_t)newest_target(),
                                          (uint32_t)lanes};
    device->seat_count = threads ? (uint32_t)threads : os_core_limit();
    return TINCT_OK;
}

static void *allocate_aligned(size_t size)
{
    void *memory = aligned_alloc(alignof(seat), size);
    return memory ? memset(memory, 0, size) : NULL;
}

static tinct_status add_seats(tinct_device *device, tinct_error *error)
{
    device->seats = allocate_aligned(device->seat_count * sizeof(seat));
    device->pool = create_pool();
    if (!device->seats || !device->pool)
        return tinct_fail_no_memory(error);
    for (uint32_t k = 0; k < device->seat_count; k++) {
        device->seats[k].device = device;
        device->seats[k].worker.stop = &device->stop;
    }
    return TINCT_OK;
}

static void describe(tinct_device *device)
{
    const char *target = targets[device->settings.level];
    (void)snprintf(device->name, sizeof device->name, "%u thread%s, %s", device->seat_count,
                   device->seat_count == 1 ? "" : "s", target);
    device->info =
        (tinct_device_info){.header = TINCT_HEADER(tinct_device_info),
                            .name = device->name,
                            .target = target,
                            .features = "f16 f64 atomic64 foreign_c foreign_llvm foreign_asm",
                            .memory = device->memory.limit,
                            .flags = TINCT_DEVICE_HOST_MEMORY};
}

static void close_device(tinct_device *device)
{
    destroy_pool(device->pool);
    for (uint32_t k = 0; device->seats && k < device->seat_count; k++) {
        free(device->seats[k].scratch.bytes);
        free(device->seats[k].copies.bytes);
    }
    free(device->seats);
    os_close_library(device->vector_maths);
    tinct_cache_close(device->cache);
    free(device);
}

static tinct_status open_device(const tinct_open_request *request, tinct_device **opened,
                                const tinct_device_info **info, tinct_error *error)
{
    if (request->device != 0 && request->device != TINCT_NO_DEVICE)
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE, "cpu has no device %d, only 0",
                          request->device);
    if (check_processor(error))
        return error->status;
    tinct_device *device = allocate_aligned(sizeof *device);
    if (!device)
        return tinct_fail_no_memory(error);
    tinct_host_memory_init(&device->memory, request->host);
    if (read_settings(device, request->config, error) || add_seats(device, error) ||
        tinct_cache_open(request, "cpu", &device->cache, error)) {
        close_device(device);
        return error->status;
    }
    describe(device);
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
    if (strcmp(name, TINCT_TARGETS_EXTENSION) == 0 && version == TINCT_TARGETS_EXTENSION_VERSION)
        return &usual;
    if (strcmp(name, TINCT_CACHE_EXTENSION) == 0 && version == TINCT_CACHE_EXTENSION_VERSION)
        return &cache;
    return NULL;
}

const tinct_plugin *tinct_plugin_entry(void)
{
    static const tinct_program_table program = {
        .header = TINCT_HEADER(tinct_program_table),
        .compile = compile,
        .export_as = export_as,
        .load = load_program,
        .release = release_program,
    };
    static const tinct_executor_table executor = {
        .header = TINCT_HEADER(tinct_executor_table),
        .allocate = tinct_host_allocate,
        .grow = tinct_host_grow,
        .deallocate = tinct_host_deallocate,
        .write = write_bytes,
        .read = read_bytes,
        .copy = copy_bytes,
        .fill = fill_bytes,
        .synchronise = tinct_host_synchronise,
        .launch = launch_program,
        .cancel = cancel,
    };
    static const tinct_plugin plugin = {
        .header = TINCT_HEADER(tinct_plugin),
        .description = "CPU " TINCT_VERSION ": SIMD machine code on every core",
        .program = &program,
        .executor = &executor,
        .probe = probe,
        .open = open_device,
        .close = close_device,
        .extension = extension,
    };
    return &plugin;
}
