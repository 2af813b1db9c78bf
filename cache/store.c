/* Listing and clearing the folders of all plugins. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

typedef struct survey {
    tinct_arena *arena;
    const char *directory;
    bool clear;
    tinct_store_entries *entries;
    const char *backend; /* and its open folder */
    os_file folder;
} survey;

static void survey_folder(const survey *s)
{
    stored_list found;
    tinct_error error;
    if (cache_scan_folder(s->arena, s->folder, !s->clear, &found, &error))
        tinct_raise(s->arena, error.status, "cannot read %s/%s: %s", s->directory, s->backend,
                    error.message);
    for (uint32_t k = 0; k < found.count; k++) {
        stored *item = &found.items[k];
        int failure = s->clear ? cache_remove_stored(s->folder, item) : 0;
        if (failure)
            tinct_raise(s->arena, TINCT_ERROR_IO, "cannot remove %s/%s/%s: %s", s->directory,
                        s->backend, item->entry.stem, strerror(failure));
        item->entry.backend = s->backend;
        TINCT_PUSH(s->arena, *s->entries, item->entry);
    }
    if (s->clear)
        os_remove(s->folder, LEDGER_NAME);
}

static int by_backend_and_use(const void *a, const void *b)
{
    const tinct_store_entry *first = a;
    const tinct_store_entry *second = b;
    int order = strcmp(first->backend, second->backend);
    return order ? order : (first->used < second->used) - (first->used > second->used);
}

static void survey_folders(void *data)
{
    survey *s = data;
    os_names names = {0};
    int failure = s->directory ? os_list(s->arena, OS_NO_FILE, s->directory, &names) : 0;
    if (failure && failure != ENOENT)
        tinct_raise(s->arena, TINCT_ERROR_IO, "cannot read the cache %s: %s", s->directory,
                    strerror(failure));
    for (uint32_t k = 0; k < names.count; k++) {
        s->backend = names.items[k];
        const char *path = tinct_format(s->arena, "%s/%s", s->directory, s->backend);
        if (*s->backend == '.' || os_open(OS_NO_FILE, path, OS_LIST, &s->folder))
            continue;
        survey_folder(s);
        os_close(s->folder);
        s->folder = OS_NO_FILE;
    }
}

static tinct_status survey_all(survey *s, tinct_error *error)
{
    *s->entries = (tinct_store_entries){0};
    s->folder = OS_NO_FILE;
    tinct_status status = tinct_protect(s->arena, survey_folders, s, error);
    if (s->folder != OS_NO_FILE)
        os_close(s->folder);
    if (s->entries->count)
        qsort(s->entries->items, s->entries->count, sizeof(tinct_store_entry), by_backend_and_use);
    return status;
}

tinct_status tinct_store_list(tinct_arena *arena, const char *directory,
                              tinct_store_entries *entries, tinct_error *error)
{
    return survey_all(&(survey){.arena = arena, .directory = directory, .entries = entries}, error);
}

tinct_status tinct_store_clear(tinct_arena *arena, const char *directory,
                               tinct_store_entries *removed, tinct_error *error)
{
    survey s = {.arena = arena, .directory = directory, .clear = true, .entries = removed};
    return survey_all(&s, error);
}
