/* The offline cache as a host sees it. The plugins do the caching. */
#include <stdlib.h>

#include "core.h"
#include "tinct/cache.h"
#include "tinct/store.h"

tinct_cache_use tinct_runtime_cache_use(const tinct_runtime *runtime)
{
    const tinct_cache_extension *cache =
        runtime_extension(runtime, TINCT_CACHE_EXTENSION, TINCT_CACHE_EXTENSION_VERSION);
    tinct_cache_counts counts = cache ? cache->count(runtime->device) : (tinct_cache_counts){0};
    return (tinct_cache_use){counts.hits, counts.misses};
}

typedef struct cache_list {
    tinct_cache_list list;
    tinct_arena arena;
    tinct_store_entries entries;
} cache_list;

static void publish_entries(void *data)
{
    cache_list *self = data;
    tinct_cache_entry *entries = TINCT_NEW(&self->arena, tinct_cache_entry, self->entries.count);
    for (uint32_t k = 0; k < self->entries.count; k++) {
        const tinct_store_entry *from = &self->entries.items[k];
        entries[k] = (tinct_cache_entry){from->backend, from->stem,    from->name, from->target,
                                         from->size,    from->created, from->used};
        self->list.size += from->size;
    }
    self->list.entries = entries;
    self->list.count = self->entries.count;
}

static tinct_status gather(cache_list *self, const tinct_options *options, bool clear)
{
    settings config;
    tinct_status status = settings_read(&self->arena, options, &config);
    if (status)
        return status;
    tinct_store_settings store;
    tinct_error error;
    if (tinct_store_read_settings(&self->arena, config.cache, &store, &error) ||
        (clear ? tinct_store_clear : tinct_store_list)(&self->arena, store.directory,
                                                       &self->entries, &error))
        return report_error(&error);
    self->list.directory = store.directory;
    return attempt(&self->arena, publish_entries, self);
}

static tinct_status make_list(const tinct_options *options, bool clear, tinct_cache_list **list)
{
    cache_list *self = calloc(1, sizeof *self);
    tinct_status status = self ? gather(self, options, clear) : report_no_memory();
    if (list)
        *list = status ? NULL : (tinct_cache_list *)self;
    if (status || !list)
        tinct_cache_list_destroy((tinct_cache_list *)self);
    return status;
}

tinct_status tinct_cache_list_create(const tinct_options *options, tinct_cache_list **list)
{
    return make_list(options, false, list);
}

tinct_status tinct_cache_clean(const tinct_options *options, tinct_cache_list **removed)
{
    return make_list(options, true, removed);
}

void tinct_cache_list_destroy(tinct_cache_list *list)
{
    if (list)
        tinct_arena_free(&((cache_list *)list)->arena);
    free(list);
}
