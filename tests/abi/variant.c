/* A plugin built against the headers of ABI 1.0, which departs from them as VARIANT says. */
#include <stdio.h>
#include <string.h>

#include "frozen/tinct/plugin.h"

const tinct_plugin *inner_entry(void);

static int is(const char *variant)
{
    return strcmp(VARIANT, variant) == 0;
}

static tinct_status refuse_to_open(const tinct_open_request *request, tinct_device **device,
                                   const tinct_device_info **info, tinct_error *error)
{
    (void)request;
    (void)device;
    (void)info;
    snprintf(error->message, sizeof error->message, "the device is asleep");
    return error->status = TINCT_ERROR_DEVICE;
}

/* Each table is followed by room for what a later version might add. */
#define ROOM 64
#define DECLARE(type, name)                                                                        \
    static struct {                                                                                \
        type table;                                                                                \
        char room[ROOM];                                                                           \
    } name

static void stamp(tinct_header *header, uint32_t size)
{
    *header = (tinct_header){1, is("later") ? 9 : 0, is("later") ? size + ROOM : size};
    memset((char *)header + size, 0xEE, ROOM);
}

const tinct_plugin *tinct_plugin_entry(void)
{
    DECLARE(tinct_plugin, plugin);
    DECLARE(tinct_program_table, program);
    DECLARE(tinct_executor_table, executor);
    plugin.table = *inner_entry();
    program.table = *plugin.table.program;
    executor.table = *plugin.table.executor;
    plugin.table.program = &program.table;
    plugin.table.executor = &executor.table;
    stamp((tinct_header *)&plugin, sizeof plugin.table);
    stamp((tinct_header *)&program, sizeof program.table);
    stamp((tinct_header *)&executor, sizeof executor.table);
    if (is("major"))
        plugin.table.header.major = 2;
    if (is("short"))
        executor.table.header.size -= 8;
    if (is("slotless"))
        executor.table.launch = NULL;
    if (is("asleep"))
        plugin.table.open = refuse_to_open;
    return &plugin.table;
}
