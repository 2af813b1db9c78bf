/* Finding and removing the files that Tinct wrote, which it knows by their names. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

typedef struct stored_file {
    const char *name;
    uint64_t size;
    int64_t modified;
} stored_file;

typedef struct scan {
    tinct_arena *arena;
    os_file folder;
    bool describe;
    stored_list *found;
} scan;

/* What follows `count` hexadecimal digits and then `end`, or NULL. */
static const char *after_digits(const char *text, size_t count, char end)
{
    bool matches = text && strspn(text, "0123456789abcdef") == count && text[count] == end;
    return matches ? text + count + 1 : NULL;
}

static bool is_ours(const char *name)
{
    const char *form = after_digits(after_digits(name, BUILD_DIGITS, '-'), KEY_DIGITS, '.');
    if (!form)
        return false;
    const char *suffix = after_digits(form, TEMPORARY_DIGITS, '.');
    size_t length = strspn(form, FORM_LETTERS);
    return suffix ? !strcmp(suffix, "tmp") : length && length <= LONGEST_FORM && !form[length];
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const stored_file *)a)->name, ((const stored_file *)b)->name);
}

/* Takes the files that share the first one's stem. */
static stored gather(const scan *s, const stored_file *files, uint32_t count)
{
    stored item = {.entry = {.name = "", .target = "", .used = files->modified}, .files = files};
    tinct_store_entry *entry = &item.entry;
    entry->stem = tinct_clone(s->arena, files->name, STEM_LENGTH, 1);
    while (item.file_count < count &&
           !strncmp(files[item.file_count].name, entry->stem, STEM_LENGTH)) {
        const stored_file *file = &files[item.file_count++];
        entry->size += file->size;
        entry->used = file->modified > entry->used ? file->modified : entry->used;
    }
    entry->created = entry->used;
    if (s->describe)
        cache_describe_entry(s->arena, s->folder, entry);
    /* The kernel stamps a new file by a clock that lags. */
    entry->used = entry->created > entry->used ? entry->created : entry->used;
    return item;
}

static void read_folder(void *data)
{
    const scan *s = data;
    TINCT_LIST(stored_file) files = {0};
    os_names names;
    int failure = os_list(s->arena, s->folder, ".", &names);
    if (failure)
        tinct_raise(s->arena, TINCT_ERROR_IO, "%s", strerror(failure));
    for (uint32_t k = 0; k < names.count; k++) {
        const char *name = names.items[k];
        os_facts facts;
        if (is_ours(name) && !os_examine(s->folder, name, false, &facts) && facts.is_regular)
            TINCT_PUSH(s->arena, files, (stored_file){name, facts.size, facts.modified});
    }
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, by_name);
    for (uint32_t at = 0; at < files.count;) {
        stored item = gather(s, &files.items[at], files.count - at);
        TINCT_PUSH(s->arena, *s->found, item);
        at += item.file_count;
    }
}

tinct_status cache_scan_folder(tinct_arena *arena, os_file folder, bool describe,
                               stored_list *found, tinct_error *error)
{
    *found = (stored_list){0};
    return tinct_protect(arena, read_folder, &(scan){arena, folder, describe, found}, error);
}

/* Another process may be removing the same files. */
int cache_remove_stored(os_file folder, const stored *item)
{
    for (uint32_t k = 0; k < item->file_count; k++) {
        int failure = os_remove(folder, item->files[k].name);
        if (failure && failure != ENOENT)
            return failure;
    }
    return 0;
}
