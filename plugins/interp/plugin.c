/* The plugin's tables. Its "code" is the IR's own text, and its memory is the host's. */
#include <stdlib.h>
#include <string.h>

#include <tinct/host_memory.h>
#include <tinct/settings.h>

#include "interp.h"

#define TARGET "ir"

struct tinct_device {
    tinct_host_memory memory; /* first, where the memory slots look for it */
    tinct_device_info info;
    bool checks_tags;
    atomic_bool cancelled;
};

struct tinct_program {
    tinct_arena arena;
    const char *text; /* only while it loads */
    size_t size;
    const tinct_ir *ir;
};

/* Programs. */

static tinct_status compile(tinct_device *device, const tinct_compile_request *request,
                            const tinct_sink *code, tinct_error *error)
{
    (void)device;
    if (request->target && strcmp(request->target, TARGET) != 0)
        return tinct_fail(error, TINCT_ERROR_UNSUPPORTED,
                          BACKEND_NAME " has no target '%s', only '" TARGET "'", request->target);
    return code->write(code->user, request->ir, request->ir_size) ? tinct_fail_no_memory(error)
                                                                  : TINCT_OK;
}

static void parse(void *data)
{
    tinct_program *program = data;
    program->ir = tinct_ir_read(&program->arena, program->text, program->size);
}

static void release(tinct_device *device, tinct_program *program)
{
    (void)device;
    tinct_arena_free(&program->arena);
    free(program);
}

static tinct_status load(tinct_device *device, const void *code, size_t size,
                         tinct_program **loaded, tinct_error *error)
{
    tinct_program *program = malloc(sizeof *program);
    if (!program)
        return tinct_fail_no_memory(error);
    *program = (tinct_program){.text = code, .size = size};
    tinct_status status = tinct_protect(&program->arena, parse, program, error);
    if (status == TINCT_OK) {
        *loaded = program;
        return TINCT_OK;
    }
    release(device, program);
    if (status == TINCT_ERROR_MEMORY)
        return status;
    return tinct_fail(error, TINCT_ERROR_UNSUPPORTED, BACKEND_NAME " cannot run this code: %s",
                      error->message);
}

/* Launches. */

static tinct_status launch(tinct_device *device, tinct_program *program,
                           const tinct_launch_request *request, tinct_error *error)
{
    atomic_store(&device->cancelled, false); /* a request from before this launch has lapsed */
    return interp_run(program->ir, request, device->memory.host, device->checks_tags,
                      &device->cancelled, error);
}

static void cancel(tinct_device *device)
{
    atomic_store(&device->cancelled, true);
}

/* Devices. */

static tinct_status probe(uint32_t *devices, int32_t *rank, tinct_error *error)
{
    (void)error;
    *devices = 1;
    *rank = 0; /* the last resort */
    return TINCT_OK;
}

static tinct_status open_device(const tinct_open_request *request, tinct_device **opened,
                                const tinct_device_info **info, tinct_error *error)
{
    if (request->device != 0 && request->device != TINCT_NO_DEVICE)
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE, BACKEND_NAME " has no device %d, only 0",
                          request->device);
    bool checks_tags = false;
    const tinct_setting settings[] = {{"check_tags", .flag = &checks_tags}};
    tinct_status status = tinct_settings_read(NULL, BACKEND_NAME, request->config, settings,
                                              TINCT_COUNT(settings), error);
    if (status)
        return status;
    tinct_device *device = calloc(1, sizeof *device);
    if (!device)
        return tinct_fail_no_memory(error);
    tinct_host_memory_init(&device->memory, request->host);
    device->checks_tags = checks_tags;
    device->info = (tinct_device_info){
        .header = TINCT_HEADER(tinct_device_info),
        .name = "one thread of the host",
        .target = TARGET,
        .features = "f16 f64 atomic64 foreign_c",
        .memory = device->memory.limit,
        .flags = TINCT_DEVICE_HOST_MEMORY,
    };
    *opened = device;
    *info = &device->info;
    return TINCT_OK;
}

static void close_device(tinct_device *device)
{
    free(device);
}

const tinct_plugin *tinct_plugin_entry(void)
{
    static const tinct_program_table program = {
        .header = TINCT_HEADER(tinct_program_table),
        .compile = compile,
        .load = load,
        .release = release,
    };
    static const tinct_executor_table executor = {
        .header = TINCT_HEADER(tinct_executor_table),
        TINCT_HOST_MEMORY_SLOTS,
        .launch = launch,
        .cancel = cancel,
    };
    static const tinct_plugin plugin = {
        .header = TINCT_HEADER(tinct_plugin),
        .description = "Reference interpreter 1.0: slow, and checks every access",
        .program = &program,
        .executor = &executor,
        .probe = probe,
        .open = open_device,
        .close = close_device,
    };
    return &plugin;
}
