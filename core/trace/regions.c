/* Records the life of each buffer, and what the host writes to it. */
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "numbers.h"
#include "recorder.h"

enum {
    PAGE = 4096,
    PIECE = 1 << 20, /* the most that one write holds */
    PERIOD = 48,     /* a fill with any scalar, or a vector of up to four, repeats after this */
    MOST_LENT = 32,  /* regions of the host's to remember, beyond those of the latest launch */
    HASH_OF_ZEROS = 0,
    HASH_UNKNOWN = 2 /* any other page's is odd */
};

static uint64_t pages_in(uint64_t size)
{
    return (size + PAGE - 1) / PAGE;
}

static tinct_text begin_region_event(recorder *self, const char *kind, const region *about)
{
    tinct_text event = begin_event(self, kind);
    json_put_integer(&event, "buffer", about->number);
    return event;
}

static void resize(recorder *self, region *which, uint64_t size)
{
    uint64_t *hashes = calloc(pages_in(size) + 1, sizeof *hashes);
    if (!hashes)
        tinct_raise_no_memory(&self->arena);
    if (which->hashes)
        memcpy(hashes, which->hashes, pages_in(which->size) * sizeof *hashes);
    free(which->hashes);
    which->hashes = hashes;
    which->size = size;
}

static region *add_region(recorder *self, const tinct_buffer *buffer, bool lent)
{
    region *made = malloc(sizeof *made);
    if (!made)
        tinct_raise_no_memory(&self->arena);
    *made = (region){.room = {buffer->address, lent ? 0 : buffer->capacity},
                     .number = self->region_count++,
                     .address = buffer->address,
                     .skew = buffer->address % TINCT_BUFFER_ALIGNMENT,
                     .lent = lent};
    LIST_INSERT_HEAD(lent ? &self->lent : &self->regions, made, link);
    if (!ranges_add(&self->ranges, &made->room))
        tinct_raise_no_memory(&self->arena);
    resize(self, made, buffer->size);
    tinct_text event = begin_region_event(self, "allocate", made);
    json_put_integer(&event, "size", (int64_t)(made->skew + buffer->size));
    json_put_integer(&event, "capacity", (int64_t)(made->skew + buffer->capacity));
    end_event(self, &event, (byte_span){0});
    return made;
}

region *region_at(const recorder *self, uint64_t address)
{
    region *found = (region *)ranges_find(&self->ranges, (address_range){address, 1});
    return found && (address == found->address || address - found->address < found->size) ? found
                                                                                          : NULL;
}

void region_track(recorder *self, const tinct_buffer *buffer)
{
    region *known = region_at(self, buffer->address);
    if (!known && buffer->capacity) {
        add_region(self, buffer, false);
    } else if (known && buffer->size > known->size) {
        resize(self, known, buffer->size);
        tinct_text event = begin_region_event(self, "grow", known);
        json_put_integer(&event, "size", (int64_t)buffer->size);
        end_event(self, &event, (byte_span){0});
    }
}

/* A host tends to lend the same arrays again, and then only their changes need recording. */
region *region_borrow(recorder *self, uint64_t address, uint64_t size)
{
    region *each, *stalest = NULL;
    uint32_t idle = 0;
    LIST_FOREACH (each, &self->lent, link) {
        if (each->address == address && each->size == size)
            return each;
        if (each->last_launch == self->launch_count)
            continue;
        idle++;
        if (!stalest || each->last_launch < stalest->last_launch)
            stalest = each;
    }
    if (idle >= MOST_LENT)
        region_release(self, stalest);
    return add_region(self, &(tinct_buffer){address, size, size, NULL}, true);
}

static void region_free(recorder *self, region *gone)
{
    ranges_remove(&self->ranges, &gone->room);
    LIST_REMOVE(gone, link);
    free(gone->hashes);
    free(gone);
}

void regions_free(recorder *self)
{
    while (!LIST_EMPTY(&self->regions))
        region_free(self, LIST_FIRST(&self->regions));
    while (!LIST_EMPTY(&self->lent))
        region_free(self, LIST_FIRST(&self->lent));
}

void region_release(recorder *self, region *gone)
{
    if (gone->changed && !gone->lent)
        region_update(self, gone, false);
    tinct_text event = begin_region_event(self, "free", gone);
    region_free(self, gone);
    end_event(self, &event, (byte_span){0});
}

void region_touch(region *self, uint64_t address, uint64_t size)
{
    uint64_t start = address - self->address, end = least(start + size, self->size);
    for (uint64_t page = start / PAGE; page < pages_in(end); page++)
        self->hashes[page] = HASH_UNKNOWN;
    self->changed = true;
}

/* Returns whether the page has changed. */
static bool rehash(uint64_t *hash, const char *bytes, uint64_t size)
{
    uint64_t before = *hash;
    *hash = !*bytes && repeats_every(bytes, size, 1) ? HASH_OF_ZEROS : XXH3_64bits(bytes, size) | 1;
    return *hash != before;
}

static void record_write(recorder *self, const region *to, uint64_t offset, byte_span written)
{
    tinct_text event = begin_region_event(self, "write", to);
    json_put_integer(&event, "offset", (int64_t)(to->skew + offset));
    json_put_integer(&event, "size", (int64_t)written.size);
    if (written.size > PERIOD && repeats_every(written.bytes, written.size, PERIOD))
        written.size = PERIOD;
    end_event(self, &event, written);
}

static void update_piece(recorder *self, region *which, uint64_t start, byte_span piece,
                         bool by_kernel)
{
    for (uint64_t at = 0, end; at < piece.size; at = end + PAGE) {
        end = at;
        while (end < piece.size && rehash(&which->hashes[(start + end) / PAGE], piece.bytes + end,
                                          least(PAGE, piece.size - end)))
            end += PAGE;
        if (end > at && !by_kernel)
            record_write(self, which, start + at,
                         (byte_span){piece.bytes + at, least(end, piece.size) - at});
    }
}

void region_update(recorder *self, region *which, bool by_kernel)
{
    const tinct_runtime *runtime = self->runtime;
    bool direct = runtime->info.host_memory;
    char *copy = direct ? NULL : tinct_alloc(&self->arena, least(PIECE, which->size), 1);
    tinct_error error;
    if (runtime->executor->synchronise(runtime->device, &error))
        tinct_raise(&self->arena, error.status, "%s", error.message);
    for (uint64_t start = 0; start < which->size; start += PIECE) {
        uint64_t address = which->address + start, size = least(PIECE, which->size - start);
        if (!direct && runtime->executor->read(runtime->device, copy, address, size, &error))
            tinct_raise(&self->arena, error.status, "%s", error.message);
        update_piece(self, which, start, (byte_span){direct ? (const char *)address : copy, size},
                     by_kernel);
    }
    which->changed = false;
}
