/* The interpreter, but it logs each kernel's name before compiling it, so that a test's log can
 * hold it up. It refuses a kernel called "refused". */
#include <string.h>

#include "../conform/inner.h"
#include "tinct/arena.h"
#include "tinct/host_memory.h"

static tinct_status compile(tinct_device *device, const tinct_compile_request *request,
                            const tinct_sink *code, tinct_error *error)
{
    const tinct_host *host = ((const tinct_host_memory *)device)->host;
    host->log(host->user, TINCT_LOG_DEBUG, request->name);
    if (!strcmp(request->name, "refused"))
        return tinct_fail(error, TINCT_ERROR_COMPILE, "not this one");
    return inner_entry()->program->compile(device, request, code, error);
}

const tinct_plugin *tinct_plugin_entry(void)
{
    static tinct_program_table program;
    static tinct_plugin plugin;
    plugin = *inner_entry();
    program = *plugin.program;
    program.compile = compile;
    plugin.program = &program;
    return &plugin;
}
