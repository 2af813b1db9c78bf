/* An entry of the cache. The input is XORed over a sound one, whose length it may change: only the
 * sound one may be a hit. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"
#include "internal.h"

static const char CODE[] = "the code";
static const digest KEY = {1, 2};

typedef struct job {
    tinct_arena arena;
    span changes;
    int folder;
} job;

static void damage_and_read(void *data)
{
    job *j = data;
    tinct_cache_job compiled = {.request = &(tinct_compile_request){.name = "step"}, .target = "t"};
    span sound = cache_pack_entry(&j->arena, KEY, &compiled, (span){CODE, sizeof CODE}), code;
    uint8_t *bytes = tinct_clone(&j->arena, j->changes.bytes, j->changes.size, 1);
    for (size_t k = 0; k < j->changes.size && k < sound.size; k++)
        bytes[k] ^= ((const uint8_t *)sound.bytes)[k];
    bool unchanged = j->changes.size == sound.size && !memcmp(bytes, sound.bytes, sound.size);

    file_name name = {"entry." ENTRY_FORM};
    void *memory = NULL;
    if (cache_publish(j->folder, &name, (span){bytes, j->changes.size}) ||
        cache_read_entry(j->folder, &name, KEY, &code, &memory) != unchanged ||
        (unchanged && (code.size != sizeof CODE || memcmp(code.bytes, CODE, sizeof CODE) != 0)))
        abort();
    free(memory);
    tinct_store_entry entry = {.stem = "entry", .name = "", .target = ""};
    cache_describe_entry(&j->arena, j->folder, &entry);
    tinct_format(&j->arena, "%s %s", entry.name, entry.target);
    unlinkat(j->folder, name.chars, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "/tmp/tinct-fuzz-XXXXXX";
    if (!mkdtemp(folder))
        abort();
    job j = {.changes = {data, size}, .folder = open(folder, O_DIRECTORY | O_CLOEXEC)};
    tinct_error error;
    if (j.folder < 0 || tinct_protect(&j.arena, damage_and_read, &j, &error))
        abort();
    tinct_arena_free(&j.arena);
    close(j.folder);
    rmdir(folder);
    return 0;
}
