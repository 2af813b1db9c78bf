/* Whole files, with the core's messages. */
#include "files.h"

#include <errno.h>
#include <string.h>

char *read_file(tinct_arena *arena, const char *path, size_t limit, size_t *size)
{
    tinct_text text = {.arena = arena};
    bool opened;
    int failure = os_read_file(&text, path, limit, &opened);
    if (failure == EFBIG)
        tinct_raise(arena, TINCT_ERROR_LIMIT, "%s is larger than the limit of %zu MiB", path,
                    limit >> 20);
    if (failure)
        tinct_raise(arena, TINCT_ERROR_IO, "cannot %s %s: %s", opened ? "read" : "open", path,
                    strerror(failure));
    *size = text.size;
    return text.chars;
}

const char *map_file(const char *path, byte_span *contents)
{
    int failure = os_map_file(path, &contents->bytes, &contents->size);
    return failure == ENODEV ? "it is not a regular file" : failure ? strerror(failure) : NULL;
}

void unmap_file(byte_span contents)
{
    os_unmap(contents.bytes, contents.size);
}

void replace_file(tinct_arena *arena, const char *path, void (*fill)(FILE *file, const void *data),
                  const void *data)
{
    os_replacement file;
    int failure = os_begin_replacing(&file, path, NULL);
    if (!failure) {
        fill(file.stream, data);
        failure = os_end_replacing(&file, OS_REPLACE);
    }
    if (failure)
        tinct_raise(arena, TINCT_ERROR_IO, "cannot write %s: %s", path, strerror(failure));
}
