/* The interpreter with the one change that FLAW names. */
#include <dlfcn.h>
#include <string.h>

#include "tinct/arena.h"

#ifndef FLAW
#define FLAW ""
#define INTERP ""
#endif

static const tinct_plugin *real;
static tinct_plugin plugin;
static tinct_executor_table executor;
static tinct_device_info device_info;

static bool is(const char *flaw)
{
    return !strcmp(flaw, FLAW);
}

static tinct_status open_device(const tinct_open_request *request, tinct_device **device,
                                const tinct_device_info **info, tinct_error *error)
{
    if (is("closed"))
        return tinct_fail(error, TINCT_ERROR_DEVICE, "the lid is shut");
    tinct_status status = real->open(request, device, info, error);
    if (status)
        return status;
    device_info = **info;
    device_info.features = is("plain") ? "" : device_info.features;
    device_info.flags = is("remote") ? 0 : device_info.flags;
    *info = &device_info;
    return TINCT_OK;
}

const tinct_plugin *tinct_plugin_entry(void)
{
    if (real)
        return &plugin;
    const tinct_plugin *(*entry)(void) = dlsym(dlopen(INTERP, RTLD_NOW), "tinct_plugin_entry");
    real = entry();
    plugin = *real;
    executor = *real->executor;
    plugin.executor = &executor;
    plugin.open = open_device;
    plugin.header.major += is("major");
    executor.header.size = is("short") ? 16 : executor.header.size;
    executor.fill = is("slot") ? NULL : executor.fill;
    return &plugin;
}
