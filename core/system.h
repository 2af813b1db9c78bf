/* What the core asks of the operating system. */
#ifndef TINCT_CORE_SYSTEM_H
#define TINCT_CORE_SYSTEM_H

#include <pthread.h>
#include <stdio.h>

#include "tinct/arena.h"

/* Zeros, which the child of a fork finds zero again: so a mutex there is unlocked. NULL if there is
 * no memory. */
void *unforked_allocate(size_t size);
void unforked_free(void *memory, size_t size);

/* Has every thread of the process pass a full memory fence. The first time takes milliseconds. */
bool can_fence_all_threads(void);
void fence_all_threads(void);

/* How many cores this thread may run on, from 1 to `most`. */
int core_count(int most);

/* The variable's value, or NULL if it is unset or empty, or the process is privileged. */
const char *environment(const char *name);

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

/* The folder that holds `path`, which is "." for a bare name. */
char *folder_of(tinct_arena *arena, const char *path);

/* `path` itself if it is absolute, and otherwise taken from the current directory. */
char *absolute_path(tinct_arena *arena, const char *path);

/* The folder that libtinct was loaded from, or NULL. */
char *library_folder(tinct_arena *arena);

#endif
