/*
 * A plugin's folder holds, with no index and no lock:
 *
 *     BUILD-KEY.tinct        an entry; its time of modification is when it was last used
 *     BUILD-KEY.FORM         a further form of it, for people
 *     BUILD-KEY.NUMBER.tmp   one of those, until it is complete and renamed
 *     tinct-usage            the ledger: a byte for each KiB stored
 *
 * Functions that return an int give 0 or an errno value.
 */
#ifndef TINCT_CACHE_INTERNAL_H
#define TINCT_CACHE_INTERNAL_H

#include "tinct/cache.h"
#include "tinct/os.h"
#include "tinct/store.h"

#define ENTRY_FORM "tinct"
#define LEDGER_NAME "tinct-usage"
#define FORM_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789"

enum {
    BUILD_DIGITS = 8,
    KEY_DIGITS = 32,
    STEM_LENGTH = BUILD_DIGITS + 1 + KEY_DIGITS,
    LONGEST_FORM = 16,
    TEMPORARY_DIGITS = 16
};

typedef struct digest {
    uint64_t low, high;
} digest;

typedef struct span {
    const void *bytes;
    size_t size;
} span;

typedef struct file_name {
    char chars[STEM_LENGTH + LONGEST_FORM + sizeof "..tmp"];
} file_name;

struct tinct_cache {
    tinct_arena arena;
    tinct_store_settings settings;
    const tinct_host *host;
    const char *backend;
    digest build;
    _Atomic uint64_t hits, misses;
    atomic_bool warned;
};

/* key.c */

digest cache_digest_of(const void *bytes, size_t size);

/* Of the executable or shared library that this code is linked into. */
bool cache_find_build(digest *build);

digest cache_key_for(const tinct_cache *cache, const tinct_cache_job *job);
file_name cache_name_for(digest build, digest key, const char *form);

/* folder.c */

/* Opens or makes the plugin's folder. EPERM means that it or its parent is not private. */
int cache_open_folder(const tinct_cache *cache, os_file *folder);

/* Opens a regular file. It gives EPERM if that is not private. */
int cache_open_file(os_file folder, const char *name, os_access access, os_file *file,
                    uint64_t *size);

/* Makes the file appear whole, or not at all. */
int cache_publish(os_file folder, const file_name *name, span contents);

/* entry.c */

/* Raises. */
span cache_pack_entry(tinct_arena *arena, digest key, const tinct_cache_job *job, span code);

/* Gives the code of a sound entry and marks it as used. The caller frees `*memory`. */
bool cache_read_entry(os_file folder, const file_name *name, digest key, span *code, void **memory);

/* Raises. Fills in the name, target and time of creation, if the entry's header is sound. */
void cache_describe_entry(tinct_arena *arena, os_file folder, tinct_store_entry *entry);

/* scan.c */

typedef struct stored {
    tinct_store_entry entry;
    const struct stored_file *files;
    uint32_t file_count;
} stored;

typedef TINCT_LIST(stored) stored_list;

/* Gathers the folder's files by entry. Only with `describe` does it open any. */
tinct_status cache_scan_folder(tinct_arena *arena, os_file folder, bool describe,
                               stored_list *found, tinct_error *error);

int cache_remove_stored(os_file folder, const stored *item);

/* clean.c */

/* Enters `size` bytes in the ledger, and cleans the folder if that takes it past the limit. */
void cache_account_for(const tinct_cache *cache, os_file folder, uint64_t size);

#endif
