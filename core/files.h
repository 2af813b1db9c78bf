/* Whole files, with the core's messages. */
#ifndef TINCT_CORE_FILES_H
#define TINCT_CORE_FILES_H

#include "tinct/os.h"

/* The whole file, with a terminator. Raises if it cannot be read or is longer than `limit`. */
char *read_file(tinct_arena *arena, const char *path, size_t limit, size_t *size);

typedef struct byte_span {
    const char *bytes;
    uint64_t size;
} byte_span;

/* Makes a regular file readable in place. NULL if all is well, and otherwise what is wrong. */
const char *map_file(const char *path, byte_span *contents);
void unmap_file(byte_span contents);

/* Replaces the file with what `fill` writes, or raises and leaves it as it was. */
void replace_file(tinct_arena *arena, const char *path, void (*fill)(FILE *file, const void *data),
                  const void *data);

#endif
