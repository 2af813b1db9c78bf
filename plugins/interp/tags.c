/* Holds a program to its promise that a byte which is written has only one tag. */
#include <string.h>

#include "interp.h"

enum { PAGE_BYTES = 256, BUCKETS = 1 << 16 };

/* What has happened to a byte. */
typedef struct mark {
    uint32_t tag; /* the first to touch it */
    bool touched, written, has_other_tags;
} mark;

typedef struct tag_page {
    struct tag_page *next; /* in its bucket */
    uint64_t number;
    uint32_t task; /* whose marks these are */
    mark marks[PAGE_BYTES];
} tag_page;

static tag_page *page_at(tinct_arena *arena, tag_map *map, uint64_t number)
{
    if (!map->buckets)
        map->buckets = TINCT_NEW(arena, tag_page *, BUCKETS);
    tag_page **bucket = &map->buckets[number % BUCKETS];
    for (tag_page *page = *bucket; page; page = page->next)
        if (page->number == number)
            return page;
    tag_page *page = TINCT_NEW(arena, tag_page, 1);
    *page = (tag_page){*bucket, number, .task = map->task};
    return *bucket = page;
}

void interp_mark_tag(tinct_arena *arena, tag_map *map, uint64_t address, uint32_t size,
                     uint32_t tag, bool writes)
{
    tag_page *page = page_at(arena, map, address / PAGE_BYTES);
    if (page->task != map->task)
        memset(page->marks, 0, sizeof page->marks);
    page->task = map->task;
    for (mark *byte = &page->marks[address % PAGE_BYTES]; size--; byte++) {
        byte->tag = byte->touched ? byte->tag : tag;
        byte->touched = true;
        byte->written |= writes;
        byte->has_other_tags |= tag != byte->tag;
        if (byte->written && byte->has_other_tags)
            tinct_raise(arena, TINCT_ERROR_ARGUMENT,
                        "task %u of the kernel writes a byte that has the tag %u and another",
                        map->task, byte->tag);
    }
}
