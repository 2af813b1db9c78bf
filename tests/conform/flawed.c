/*
 * The interpreter with one flaw, which the environment variable FLAW names. One of the form
 * "OLD=>NEW" replaces that text in the IR, and so is a miscompile.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "inner.h"
#include "tinct/arena.h"

static const char *flaw(void)
{
    const char *name = getenv("FLAW");
    return name ? name : "";
}

static bool has(const char *name)
{
    return strcmp(flaw(), name) == 0;
}

static tinct_status compile(tinct_device *device, const tinct_compile_request *request,
                            const tinct_sink *code, tinct_error *error)
{
    const char *arrow = strstr(flaw(), "=>");
    if (has("lacks-f64") && strstr(request->ir, "f64"))
        return tinct_fail(error, TINCT_ERROR_UNSUPPORTED, "this plugin was sent an f64");
    if (!arrow)
        return inner_entry()->program->compile(device, request, code, error);
    size_t old_size = arrow - flaw();
    const char *rest = request->ir;
    for (const char *at; (at = memmem(rest, strlen(rest), flaw(), old_size));
         rest = at + old_size) {
        code->write(code->user, rest, at - rest);
        code->write(code->user, arrow + 2, strlen(arrow + 2));
    }
    return code->write(code->user, rest, strlen(rest));
}

static void release(tinct_device *device, tinct_program *program)
{
    if (!has("leaks-programs"))
        inner_entry()->program->release(device, program);
}

static tinct_status allocate(tinct_device *device, uint64_t size, uint64_t capacity,
                             tinct_buffer *buffer, tinct_error *error)
{
    tinct_status status = inner_entry()->executor->allocate(device, size, capacity, buffer, error);
    if (!status && size && has("dirty"))
        status = inner_entry()->executor->fill(device, buffer->address + size - 1, 1, 1, 1, error);
    return status;
}

static void deallocate(tinct_device *device, const tinct_buffer *buffer)
{
    if (!has("leaks-buffers"))
        inner_entry()->executor->deallocate(device, buffer);
}

static tinct_status launch(tinct_device *device, tinct_program *program,
                           const tinct_launch_request *request, tinct_error *error)
{
    if (has("crashes"))
        raise(SIGTRAP);
    if (has("exits"))
        exit(0);
    if (has("hangs"))
        pause();
    if (has("prints"))
        fputs("launching\n", stderr);
    if (has("overruns"))
        *(char *)(uintptr_t)(request->params[0].bits + request->params[0].size) = 0;
    tinct_status status = inner_entry()->executor->launch(device, program, request, error);
    if (status == TINCT_ERROR_FAULT && has("loses-origin"))
        error->fault.origin = NULL;
    return has("hides-errors") ? TINCT_OK : status;
}

static tinct_status open_device(const tinct_open_request *request, tinct_device **device,
                                const tinct_device_info **info, tinct_error *error)
{
    static const tinct_device_info modest = {
        TINCT_HEADER(tinct_device_info), "no doubles", "ir", "f16 atomic64 foreign_c", 0,
        TINCT_DEVICE_HOST_MEMORY};
    tinct_open_request changed = *request;
    /* A miscompile can stand in for another backend, whose settings it then gets. */
    changed.config = has("ignores-settings") || strstr(flaw(), "=>") ? "{}" : request->config;
    tinct_status status = inner_entry()->open(&changed, device, info, error);
    if (has("lacks-f64"))
        *info = &modest;
    return status;
}

const tinct_plugin *tinct_plugin_entry(void)
{
    static tinct_program_table program;
    static tinct_executor_table executor;
    static tinct_plugin plugin;
    plugin = *inner_entry();
    program = *plugin.program;
    executor = *plugin.executor;
    program.compile = compile;
    program.release = release;
    executor.allocate = allocate;
    executor.deallocate = deallocate;
    executor.launch = launch;
    plugin.program = &program;
    plugin.executor = &executor;
    plugin.open = open_device;
    return &plugin;
}
