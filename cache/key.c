/* What names an entry: a hash of everything that could change its code. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "internal.h"

digest cache_digest_of(const void *bytes, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return (digest){hash.low64, hash.high64};
}

static digest digest_of_string(const char *string)
{
    return string ? cache_digest_of(string, strlen(string)) : cache_digest_of("", 0);
}

bool cache_find_build(digest *build)
{
    size_t size;
    const void *id = os_own_build_id(&size);
    if (id)
        *build = cache_digest_of(id, size);
    return id != NULL;
}

/* Each part is hashed alone, so that the end of one cannot pass for the start of the next. */
digest cache_key_for(const tinct_cache *cache, const tinct_cache_job *job)
{
    const digest parts[] = {cache->build, digest_of_string(cache->backend),
                            digest_of_string(job->target), digest_of_string(job->options),
                            cache_digest_of(job->request->ir, job->request->ir_size)};
    return cache_digest_of(parts, sizeof parts);
}

file_name cache_name_for(digest build, digest key, const char *form)
{
    file_name name;
    (void)snprintf(name.chars, sizeof name.chars, "%08" PRIx32 "-%016" PRIx64 "%016" PRIx64 ".%.*s",
                   (uint32_t)build.low, key.high, key.low, LONGEST_FORM, form);
    return name;
}
