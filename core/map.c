/* A hash map in an arena, with a chain for each bucket. */
#include "map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct map_entry {
    struct map_entry *next;
    void *value;
    size_t size;
    char key[];
} map_entry;

static map_entry **bucket_of(const map *self, const void *key, size_t size)
{
    return &self->buckets[XXH3_64bits(key, size) & (self->capacity - 1)];
}

static void link_entry(map *self, map_entry *added)
{
    map_entry **bucket = bucket_of(self, added->key, added->size);
    added->next = *bucket;
    *bucket = added;
}

static void grow(tinct_arena *arena, map *self)
{
    map before = *self;
    size_t capacity = before.capacity ? 2 * before.capacity : 8;
    *self = (map){TINCT_NEW(arena, map_entry *, capacity), before.count, capacity};
    for (size_t k = 0; k < before.capacity; k++)
        for (map_entry *each = before.buckets[k], *next; each; each = next) {
            next = each->next;
            link_entry(self, each);
        }
}

void **map_find(const map *self, const void *key, size_t size)
{
    for (map_entry *each = self->count ? *bucket_of(self, key, size) : NULL; each;
         each = each->next)
        if (each->size == size && !memcmp(each->key, key, size))
            return &each->value;
    return NULL;
}

void *map_get_text(const map *self, const char *key)
{
    void **found = map_find(self, key, strlen(key));
    return found ? *found : NULL;
}

void **map_place(tinct_arena *arena, map *self, const void *key, size_t size)
{
    void **found = map_find(self, key, size);
    if (found)
        return found;
    if (self->count == self->capacity)
        grow(arena, self);
    map_entry *added = tinct_alloc(arena, 1, sizeof *added + size);
    added->size = size;
    memcpy(added->key, key, size);
    link_entry(self, added);
    self->count++;
    return &added->value;
}
