/* A set of ranges of addresses that do not overlap, in which to find the one that meets another. */
#ifndef TINCT_CORE_RANGES_H
#define TINCT_CORE_RANGES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct address_range {
    uint64_t low, size;
} address_range;

/* All zeros is an empty one. Its ranges are the caller's, and must not move or change. */
typedef struct range_set {
    void *root;
} range_set;

/* False if there is no memory. A range of no bytes is passed over, here and below. */
bool ranges_add(range_set *self, const address_range *range);
void ranges_remove(range_set *self, const address_range *range);

/* One that overlaps `wanted`, or NULL. */
address_range *ranges_find(const range_set *self, address_range wanted);

#endif
