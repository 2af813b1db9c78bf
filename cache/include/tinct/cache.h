/*
 * The offline cache, as a plugin uses it. Link Tinct::cache; each plugin then has its own writer
 * and sub-folder. A fault in the cache costs a recompile, and never a wrong kernel or a failed
 * call.
 */
#ifndef TINCT_CACHE_H
#define TINCT_CACHE_H

#include "tinct/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Any number of threads may use one at once. NULL is a cache that is turned off. */
typedef struct tinct_cache tinct_cache;

/* Fails only for wrong settings or lack of memory. `backend` names the sub-folder. */
tinct_status tinct_cache_open(const tinct_open_request *request, const char *backend,
                              tinct_cache **cache, tinct_error *error);

void tinct_cache_close(tinct_cache *cache);

/* The key is a hash of the IR, `target`, `options`, and the build of the plugin that links this. */
typedef struct tinct_cache_job {
    tinct_device *device;
    const tinct_compile_request *request;
    const char *target; /* the request's, or else the device's, with the features that it implies */
    const char *options; /* all else that changes the code, such as the compiler's version */

    /* As in tinct_program_table. The first does the work on a miss. The second makes the further
     * forms that the setting "keep" names. Either may be NULL: without the first, the second does
     * its work, with a NULL format. */
    tinct_status (*compile)(tinct_device *device, const tinct_compile_request *request,
                            const tinct_sink *code, tinct_error *error);
    tinct_status (*export_as)(tinct_device *device, const tinct_compile_request *request,
                              const char *format, const tinct_sink *text, tinct_error *error);
} tinct_cache_job;

/* Writes the stored code to `code`; or compiles, stores and writes it. */
tinct_status tinct_cache_compile(tinct_cache *cache, const tinct_cache_job *job,
                                 const tinct_sink *code, tinct_error *error);

typedef struct tinct_cache_counts {
    uint64_t hits, misses;
} tinct_cache_counts;

/* Since the cache was opened. One that is turned off counts nothing. */
tinct_cache_counts tinct_cache_count(const tinct_cache *cache);

/* The extension by which a host reads a device's counts. */
#define TINCT_CACHE_EXTENSION "tinct.cache"
#define TINCT_CACHE_EXTENSION_VERSION 1

typedef struct tinct_cache_extension {
    tinct_header header;
    tinct_cache_counts (*count)(tinct_device *device); /* concurrent */
} tinct_cache_extension;

#ifdef __cplusplus
}
#endif

#endif
