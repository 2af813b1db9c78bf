/* The interpreter with little memory, and with launches that do nothing: IR from a fuzzer may write
 * anywhere or never end, and it is the readers that are on trial. */
#include "../conform/inner.h"
#include "tinct/arena.h"

enum { LARGEST_BUFFER = 1 << 20 };

static tinct_status allocate(tinct_device *device, uint64_t size, uint64_t capacity,
                             tinct_buffer *buffer, tinct_error *error)
{
    if (size > LARGEST_BUFFER)
        return tinct_fail(error, TINCT_ERROR_MEMORY, "out of memory");
    tinct_status status = inner_entry()->executor->allocate(device, size, capacity, buffer, error);
    if (STAINS && !status && size) /* so that a replay has a difference to find and describe */
        ((uint8_t *)buffer->address)[size - 1] = 0x40;
    return status;
}

static tinct_status launch(tinct_device *device, tinct_program *program,
                           const tinct_launch_request *request, tinct_error *error)
{
    (void)device, (void)program, (void)request, (void)error;
    return TINCT_OK;
}

const tinct_plugin *tinct_plugin_entry(void)
{
    static tinct_executor_table executor;
    static tinct_plugin plugin;
    plugin = *inner_entry();
    executor = *plugin.executor;
    executor.allocate = allocate;
    executor.launch = launch;
    plugin.executor = &executor;
    return &plugin;
}
