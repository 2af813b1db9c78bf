/*
 * The recorder. A host may write device memory in ways that the core never sees, so it keeps a hash
 * of each page, and before a launch records the pages that have changed. These functions raise in
 * the recorder's arena.
 */
#ifndef TINCT_CORE_RECORDER_H
#define TINCT_CORE_RECORDER_H

#include "core.h"
#include "format/archive.h"
#include "format/descriptions.h"

/* A buffer of the trace: one of the device's, or memory that the host has lent to launches. */
typedef struct region {
    address_range room; /* first, so that the recorder's `ranges` lead here */
    LIST_ENTRY(region) link;
    uint32_t number;
    uint64_t address, size;
    uint64_t skew; /* bytes before it in the trace's buffer, so that it is aligned the same */
    uint64_t *hashes;
    uint64_t last_launch;
    bool lent;
    bool changed; /* the core has written to it since it was last recorded */
} region;

typedef struct recorder {
    tinct_runtime *runtime;
    archive_writer archive;
    char *path;
    os_replacement file;
    tinct_arena arena;                 /* freed after each action */
    LIST_HEAD(, region) regions, lent; /* the device's, and the host's */
    range_set ranges;                  /* of the device's */
    uint32_t region_count, kernel_count;
    uint64_t launch_count;
    tinct_error failure; /* after which nothing more is recorded */
} recorder;

/* record.c */

tinct_text begin_event(recorder *self, const char *kind);
void end_event(recorder *self, tinct_text *event, byte_span data);

/* regions.c */

/* The device's buffer that holds this address, or NULL. */
region *region_at(const recorder *self, uint64_t address);
void region_track(recorder *self, const tinct_buffer *buffer);
region *region_borrow(recorder *self, uint64_t address, uint64_t size);
void region_release(recorder *self, region *gone);
void regions_free(recorder *self); /* records nothing */

/* So that these bytes are recorded, even if they are as they were. */
void region_touch(region *self, uint64_t address, uint64_t size);

/* Hashes it afresh, and unless a kernel made the changes, records them as writes. */
void region_update(recorder *self, region *which, bool by_kernel);

#endif
