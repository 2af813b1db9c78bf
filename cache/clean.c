/*
 * Keeping a folder within its limit. Appending to the ledger is atomic, so any number of processes
 * keep one running total with no lock. That total only says when to look: a cleaning measures the
 * folder itself, and frees enough that its cost is spread over many insertions.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

enum { LEDGER_UNIT = 1024 };

static uint64_t units_of(uint64_t size)
{
    return (size + LEDGER_UNIT - 1) / LEDGER_UNIT;
}

static uint64_t length_of(os_file ledger)
{
    os_facts facts;
    return os_examine_file(ledger, &facts) ? 0 : facts.size;
}

static void append_units(os_file ledger, uint64_t units)
{
    static const char marks[4096];
    for (size_t size; units; units -= size) {
        size = units < sizeof marks ? units : sizeof marks;
        if (os_write(ledger, marks, size))
            return;
    }
}

static int by_use(const void *a, const void *b)
{
    int64_t first = ((const stored *)a)->entry.used;
    int64_t second = ((const stored *)b)->entry.used;
    return (first > second) - (first < second);
}

/* Removes entries until the rest take at most `goal` bytes, and gives what they take. */
static uint64_t evict(const tinct_cache *cache, os_file folder, stored_list *found, uint64_t total,
                      uint64_t goal)
{
    tinct_store_policy policy = cache->settings.policy;
    file_name ours = cache_name_for(cache->build, (digest){0}, ENTRY_FORM);
    for (uint32_t k = 0; policy == TINCT_STORE_FIFO && k < found->count; k++)
        found->items[k].entry.used = found->items[k].entry.created;
    qsort(found->items, found->count, sizeof *found->items, by_use);
    for (uint32_t k = 0; k < found->count; k++) {
        const stored *item = &found->items[k];
        bool goes = policy == TINCT_STORE_VERSION
                        ? strncmp(item->entry.stem, ours.chars, BUILD_DIGITS) != 0
                        : total > goal;
        if (goes && !cache_remove_stored(folder, item))
            total -= item->entry.size;
    }
    return total;
}

/* Measures the folder, cleans it if it is due, and gives the bytes to enter in the ledger. */
static uint64_t clean(const tinct_cache *cache, os_file folder, bool due)
{
    const tinct_store_settings *settings = &cache->settings;
    uint64_t goal = (uint64_t)((double)settings->max_size * (1 - settings->cleaning_factor));
    tinct_arena arena = {0};
    tinct_error ignored;
    stored_list found;
    uint64_t total = goal;
    if (!cache_scan_folder(&arena, folder, settings->policy == TINCT_STORE_FIFO, &found,
                           &ignored)) {
        total = 0;
        for (uint32_t k = 0; k < found.count; k++)
            total += found.items[k].entry.size;
        due = due || total > settings->max_size;
        if (due && found.count)
            total = evict(cache, folder, &found, total, goal);
    }
    tinct_arena_free(&arena);
    /* What could not be removed must not make every insertion try again. */
    return due && total > goal ? goal : total;
}

void cache_account_for(const tinct_cache *cache, os_file folder, uint64_t size)
{
    os_file ledger;
    uint64_t length;
    int failure = cache_open_file(folder, LEDGER_NAME, OS_APPEND, &ledger, &length);
    if (failure == EPERM || failure == EACCES)
        os_remove(folder, LEDGER_NAME);
    if (failure)
        return;
    uint64_t entered = length + units_of(size);
    if (os_may_write(entered))
        append_units(ledger, units_of(size));
    bool due = entered > cache->settings.max_size / LEDGER_UNIT;
    bool lost = length == 0; /* the ledger is new, but the folder may not be */
    if (cache->settings.policy != TINCT_STORE_NEVER && (due || lost)) {
        uint64_t units = units_of(clean(cache, folder, due));
        uint64_t now = length_of(ledger);
        units += now > entered ? now - entered : 0; /* what others stored meanwhile */
        os_resize(ledger, units);
    }
    os_close(ledger);
}
