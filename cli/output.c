/* Files that are written beside their place, and renamed into it once they are whole. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

static mode_t default_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_temporary(output *self, const struct stat *old)
{
    if (old && access(self->path, W_OK))
        return NULL;
    self->target = old ? realpath(self->path, NULL) : strdup(self->path);
    if (!self->target)
        return NULL;
    size_t size = strlen(self->target) + sizeof ".XXXXXX";
    self->temporary = allocate(size, 1);
    snprintf(self->temporary, size, "%s.XXXXXX", self->target);
    int descriptor = mkstemp(self->temporary);
    if (descriptor < 0)
        return NULL;
    fchmod(descriptor, old ? old->st_mode & 0777 : default_mode());
    return fdopen(descriptor, "wb");
}

bool output_open(output *self, const char *path)
{
    *self = (output){.path = path};
    struct stat old;
    bool exists = !stat(path, &old);
    /* /dev/stdout may lead to a regular file, which the shell has open. */
    bool stream = exists && (!S_ISREG(old.st_mode) || !strncmp(path, "/dev/std", 8) ||
                             !strncmp(path, "/dev/fd/", 8));
    self->stream = stream ? fopen(path, "ab") : open_temporary(self, exists ? &old : NULL);
    if (self->stream)
        return true;
    complain("cannot write %s: %s", path, strerror(errno));
    free(self->target);
    free(self->temporary);
    return false;
}

bool output_close(output *self, bool keep)
{
    bool whole = !fflush(self->stream) && !ferror(self->stream);
    whole = !fclose(self->stream) && whole;
    if (keep && whole && self->temporary)
        whole = !rename(self->temporary, self->target);
    if (keep && !whole)
        complain("cannot write %s: %s", self->path, strerror(errno));
    if (self->temporary && !(keep && whole))
        unlink(self->temporary);
    free(self->target);
    free(self->temporary);
    self->stream = NULL;
    return keep && whole;
}
