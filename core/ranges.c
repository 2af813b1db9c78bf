/* Ranges of addresses, in the C library's balanced tree. */
#include "ranges.h"

#include <search.h>
#include <stddef.h>

static bool precedes(const address_range *a, const address_range *b)
{
    return a->low < b->low && b->low - a->low >= a->size;
}

static int compare_ranges(const void *a, const void *b)
{
    return precedes(b, a) - precedes(a, b);
}

bool ranges_add(range_set *self, const address_range *range)
{
    return !range->size || tsearch(range, &self->root, compare_ranges);
}

void ranges_remove(range_set *self, const address_range *range)
{
    if (ranges_find(self, *range) == range)
        tdelete(range, &self->root, compare_ranges);
}

address_range *ranges_find(const range_set *self, address_range wanted)
{
    address_range **found =
        self->root && wanted.size ? tfind(&wanted, &self->root, compare_ranges) : NULL;
    return found ? *found : NULL;
}
