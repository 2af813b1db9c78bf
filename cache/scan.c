/* Finding and removing the files that Tinct wrote, which it knows by their names. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

typedef struct stored_file {
    const char *name;
    uint64_t size;
    int64_t modified;
} stored_file;

typedef struct scan {
    tinct_arena *arena;
    int folder;
    DIR *listing;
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
    for (const struct dirent *item; (item = readdir(s->listing));) {
        struct stat status;
        if (!is_ours(item->d_name) ||
            fstatat(s->folder, item->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
            !S_ISREG(status.st_mode))
            continue;
        const char *name = tinct_clone(s->arena, item->d_name, strlen(item->d_name), 1);
        TINCT_PUSH(
            s->arena, files,
            (stored_file){name, (uint64_t)status.st_size, cache_nanoseconds(status.st_mtim)});
    }
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, by_name);
    for (uint32_t at = 0; at < files.count;) {
        stored item = gather(s, &files.items[at], files.count - at);
        TINCT_PUSH(s->arena, *s->found, item);
        at += item.file_count;
    }
}

tinct_status cache_scan_folder(tinct_arena *arena, int folder, bool describe, stored_list *found,
                               tinct_error *error)
{
    *found = (stored_list){0};
    int own = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    scan s = {arena, folder, own < 0 ? NULL : fdopendir(own), describe, found};
    if (!s.listing) {
        tinct_fail(error, TINCT_ERROR_IO, "%s", strerror(errno));
        if (own >= 0)
            (void)close(own);
        return TINCT_ERROR_IO;
    }
    tinct_status status = tinct_protect(arena, read_folder, &s, error);
    (void)closedir(s.listing);
    return status;
}

/* Another process may be removing the same files. */
int cache_remove_stored(int folder, const stored *item)
{
    for (uint32_t k = 0; k < item->file_count; k++)
        if (unlinkat(folder, item->files[k].name, 0) && errno != ENOENT)
            return errno;
    return 0;
}
