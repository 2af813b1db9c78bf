/* Buffers that notice an access outside them. */
#include <inttypes.h>
#include <string.h>

#include "trial.h"

enum { GUARD_SIZE = 512, GUARD_BYTE = 0xCD };

typedef struct guarded_buffer {
    tinct_word word;
    uint64_t before, after; /* guard bytes */
    tinct_buffer buffer;    /* if it is the device's */
    char *mapping;          /* if it is ours */
    size_t mapped;
} guarded_buffer;

static tinct_word adopt(trial *t, guarded_buffer guarded, const void *bytes)
{
    uint64_t size = guarded.word.size;
    uint64_t whole = guarded.before + size + guarded.after;
    char *image = memset(tinct_alloc(&t->arena, whole, 1), GUARD_BYTE, whole);
    if (bytes)
        memcpy(image + guarded.before, bytes, size);
    else
        memset(image + guarded.before, 0, size);
    EXECUTE(t, write, guarded.word.bits - guarded.before, image, whole);
    TINCT_PUSH(&t->arena, t->buffers, guarded);
    return guarded.word;
}

tinct_word trial_buffer(trial *t, const void *bytes, uint64_t size)
{
    guarded_buffer guarded = {.before = GUARD_SIZE, .after = GUARD_SIZE};
    EXECUTE(t, allocate, size + 2 * GUARD_SIZE, size + 2 * GUARD_SIZE, &guarded.buffer);
    guarded.word = (tinct_word){guarded.buffer.address + GUARD_SIZE, size};
    return adopt(t, guarded, bytes);
}

tinct_word trial_fenced_buffer(trial *t, const void *bytes, uint64_t size, bool at_start)
{
    if (!(t->info->flags & TINCT_DEVICE_HOST_MEMORY))
        return trial_buffer(t, bytes, size);
    size_t page = os_page_size();
    size_t usable = (size + GUARD_SIZE + page - 1) / page * page;
    guarded_buffer guarded = {.before = at_start ? 0 : GUARD_SIZE,
                              .after = at_start ? GUARD_SIZE : 0,
                              .mapped = usable + 2 * page};
    guarded.mapping = os_map(guarded.mapped, OS_RESERVED);
    if (!guarded.mapping || !os_commit(guarded.mapping + page, usable))
        tinct_raise_no_memory(&t->arena);
    uint64_t start = (uintptr_t)guarded.mapping + page + (at_start ? 0 : usable - size);
    guarded.word = (tinct_word){start, size};
    return adopt(t, guarded, bytes);
}

void *trial_fetch(trial *t, tinct_word buffer)
{
    const guarded_buffer *guarded = t->buffers.items;
    while (guarded->word.bits != buffer.bits)
        guarded++;
    uint64_t whole = guarded->before + buffer.size + guarded->after;
    unsigned char *image = tinct_alloc(&t->arena, whole, 1);
    EXECUTE(t, read, image, buffer.bits - guarded->before, whole);
    for (uint64_t k = 0; k < whole; k++) {
        uint64_t offset = k - guarded->before;
        REQUIRE(t, offset < buffer.size || image[k] == GUARD_BYTE,
                "a guard byte was overwritten, at offset %" PRId64 " of a buffer of %" PRIu64
                " bytes",
                (int64_t)offset, buffer.size);
    }
    return image + guarded->before;
}

void trial_expect_items(trial *t, tinct_type type, const void *expected, tinct_word buffer,
                        const char *what)
{
    const void *actual = trial_fetch(t, buffer);
    size_t count = buffer.size / tinct_type_size(type);
    for (size_t k = 0; k < count; k++)
        trial_expect(t, type, trial_item(type, expected, k), trial_item(type, actual, k),
                     "%s: item %zu of %zu", what, k, count);
}

void trial_free_buffers(trial *t)
{
    if (t->buffers.count)
        trial_expect_status(t, TINCT_OK, t->executor->synchronise(t->device, &t->error),
                            "synchronise");
    for (uint32_t k = 0; k < t->buffers.count; k++) {
        const guarded_buffer *guarded = &t->buffers.items[k];
        if (guarded->mapping)
            os_unmap(guarded->mapping, guarded->mapped);
        else
            t->executor->deallocate(t->device, &guarded->buffer);
    }
    t->buffers.count = 0;
}
