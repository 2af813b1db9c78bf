/* Listing and clearing the folders of all plugins. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

typedef struct survey {
    tinct_arena *arena;
    const char *directory;
    bool clear;
    tinct_store_entries *entries;
    const char *backend; /* and its open folder */
    int folder;
} survey;

static void survey_folder(void *data)
{
    const survey *s = data;
    stored_list found;
    tinct_error error;
    if (cache_scan_folder(s->arena, s->folder, !s->clear, &found, &error))
        tinct_raise(s->arena, error.status, "cannot read %s/%s: %s", s->directory, s->backend,
                    error.message);
    const char *backend = tinct_clone(s->arena, s->backend, strlen(s->backend), 1);
    for (uint32_t k = 0; k < found.count; k++) {
        stored *item = &found.items[k];
        int failure = s->clear ? cache_remove_stored(s->folder, item) : 0;
        if (failure)
            tinct_raise(s->arena, TINCT_ERROR_IO, "cannot remove %s/%s/%s: %s", s->directory,
                        backend, item->entry.stem, strerror(failure));
        item->entry.backend = backend;
        TINCT_PUSH(s->arena, *s->entries, item->entry);
    }
    if (s->clear)
        (void)unlinkat(s->folder, LEDGER_NAME, 0);
}

static int by_backend_and_use(const void *a, const void *b)
{
    const tinct_store_entry *first = a;
    const tinct_store_entry *second = b;
    int order = strcmp(first->backend, second->backend);
    return order ? order : (first->used < second->used) - (first->used > second->used);
}

static tinct_status survey_all(survey *s, tinct_error *error)
{
    *s->entries = (tinct_store_entries){0};
    DIR *root = s->directory ? opendir(s->directory) : NULL;
    if (!root && (!s->directory || errno == ENOENT))
        return TINCT_OK;
    if (!root)
        return tinct_fail(error, TINCT_ERROR_IO, "cannot read the cache %s: %s", s->directory,
                          strerror(errno));
    tinct_status status = TINCT_OK;
    int base = dirfd(root);
    for (const struct dirent *item; base >= 0 && !status && (item = readdir(root));) {
        if (item->d_name[0] == '.')
            continue;
        s->backend = item->d_name;
        s->folder = openat(base, item->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (s->folder < 0)
            continue;
        status = tinct_protect(s->arena, survey_folder, s, error);
        (void)close(s->folder);
    }
    (void)closedir(root);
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
