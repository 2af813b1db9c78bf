/* A hash map in an arena, from strings of bytes to pointers. */
#ifndef TINCT_CORE_MAP_H
#define TINCT_CORE_MAP_H

#include "tinct/arena.h"

/* All zeros is an empty one. Nothing is ever removed, but a value may be set back to NULL. */
typedef struct map {
    struct map_entry **buckets;
    size_t count, capacity;
} map;

/* Where the key's value is, or NULL if the key is new. The place never moves. */
void **map_find(const map *self, const void *key, size_t size);

/* The same, but it copies in a key that is new, with the value NULL. It raises. */
void **map_place(tinct_arena *arena, map *self, const void *key, size_t size);

/* The value of a key that is text, or NULL. */
void *map_get_text(const map *self, const char *key);

#endif
