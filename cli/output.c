/* Files that appear whole or not at all, and what to say when they cannot. */
#include <string.h>

#include "cli.h"

static bool went_well(const output *self, int failure)
{
    if (failure)
        complain("cannot write %s: %s", self->path, strerror(failure));
    return !failure;
}

bool output_open(output *self, const char *path)
{
    self->path = path;
    return went_well(self, os_begin_replacing(&self->file, path, NULL));
}

bool output_close(output *self, bool keep)
{
    int failure = os_end_replacing(&self->file, keep ? OS_REPLACE : OS_DISCARD);
    return keep && went_well(self, failure);
}

bool output_is_possible(const char *path)
{
    output trial;
    if (!output_open(&trial, path))
        return false;
    output_close(&trial, false);
    return true;
}
