/* What names an entry: a hash of everything that could change its code. */
#include <inttypes.h>
#include <link.h>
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

static size_t padded(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static bool find_in_notes(const char *notes, const ElfW(Phdr) * segment, digest *build)
{
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        ElfW(Nhdr) note;
        memcpy(&note, notes + at, sizeof note);
        size_t contents = padded(at + sizeof note + note.n_namesz, alignment);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            !strcmp(notes + at + sizeof note, ELF_NOTE_GNU)) {
            *build = cache_digest_of(notes + contents, note.n_descsz);
            return true;
        }
        at = padded(contents + note.n_descsz, alignment);
    }
    return false;
}

static bool holds_this_code(const struct dl_phdr_info *object)
{
    uintptr_t here = (uintptr_t)holds_this_code - object->dlpi_addr;
    for (int k = 0; k < object->dlpi_phnum; k++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[k];
        if (segment->p_type == PT_LOAD && here - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *build)
{
    (void)size;
    if (!holds_this_code(object))
        return 0;
    for (int k = 0; k < object->dlpi_phnum; k++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[k];
        const char *notes = (const char *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE && find_in_notes(notes, segment, build))
            return 1;
    }
    return 0;
}

bool cache_find_build(digest *build)
{
    return dl_iterate_phdr(visit_object, build) != 0;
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
