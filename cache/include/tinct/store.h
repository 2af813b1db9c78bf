/* The offline cache as a whole, for the core: its settings, and all plugins' entries. */
#ifndef TINCT_STORE_H
#define TINCT_STORE_H

#include "tinct/arena.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What goes when a plugin's entries outgrow the limit. */
typedef enum tinct_store_policy {
    TINCT_STORE_NEVER,
    TINCT_STORE_VERSION, /* those of the plugin's other builds */
    TINCT_STORE_LRU,
    TINCT_STORE_FIFO
} tinct_store_policy;

typedef struct tinct_store_settings {
    bool enabled;
    const char *directory; /* absolute; NULL if none is set and the user has no home */
    tinct_store_policy policy;
    uint64_t max_size;       /* for each plugin */
    double cleaning_factor;  /* the part of max_size that a cleaning leaves free */
    const char *const *keep; /* the forms to store beside the code; ends with NULL */
} tinct_store_settings;

/* These return errors, and never raise. What they give lives in `arena`. */

/* `json` may be NULL. The default directory is TINCT_CACHE_DIR, or tinct in XDG's cache folder. */
tinct_status tinct_store_read_settings(tinct_arena *arena, const char *json,
                                       tinct_store_settings *settings, tinct_error *error);

typedef struct tinct_store_entry {
    const char *backend;
    const char *stem;          /* of the names of its files */
    const char *name, *target; /* as first compiled; empty if the entry is damaged */
    uint64_t size;             /* of all its files */
    int64_t created, used;     /* nanoseconds since 1970 */
} tinct_store_entry;

typedef TINCT_LIST(tinct_store_entry) tinct_store_entries;

/* By backend, the most recently used first. A directory that does not exist is empty. */
tinct_status tinct_store_list(tinct_arena *arena, const char *directory,
                              tinct_store_entries *entries, tinct_error *error);

/* Removes every file that Tinct wrote and no other, and says which entries those were. */
tinct_status tinct_store_clear(tinct_arena *arena, const char *directory,
                               tinct_store_entries *removed, tinct_error *error);

#ifdef __cplusplus
}
#endif

#endif
