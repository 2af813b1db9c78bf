#include "tinct/child.h"

#include <errno.h>
#include <string.h>

#include "tinct/os.h"

void tinct_child_run(const tinct_child *child, tinct_text *output)
{
    tinct_arena *arena = output->arena;
    tinct_text log = {.arena = arena};
    os_command command = {NULL, child->arguments, child->input, output, &log};
    for (const char *const *name = child->programs; *name && !command.program; name++)
        command.program = os_find_program(arena, *name);
    os_ending ending;
    int failure = command.program ? os_run(&command, &ending) : ENOENT;
    if (failure)
        tinct_raise(arena, failure == ENOMEM ? TINCT_ERROR_MEMORY : TINCT_ERROR_UNAVAILABLE,
                    "cannot run %s, which %s: %s", child->programs[0], child->purpose,
                    strerror(failure));

    /* A host may have hidden the status, which is why no output counts as failure. */
    if (ending.status || ending.signal || !output->size)
        tinct_raise(arena, TINCT_ERROR_COMPILE, "%s %s: %s", child->arguments[0],
                    ending.signal ? "crashed" : "failed",
                    log.size ? log.chars : "it gave no reason");
}
