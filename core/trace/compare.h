/*
 * Compares what two backends made of one launch. Integers must be equal. Floats may differ by
 * `tolerance` times their size, or times the mean size of their field or array, since a sum that
 * cancels keeps the error of its terms. Each function raises in `arena`, and returns the first
 * difference as text, or NULL.
 */
#ifndef TINCT_CORE_COMPARE_H
#define TINCT_CORE_COMPARE_H

#include "compiler/info.h"

typedef struct comparison {
    tinct_arena *arena;
    double tolerance;
    const char *names[2];
    const char *first;
    char *second; /* a value that is close enough is made equal, so that it is judged only once */
    uint64_t size;
} comparison;

/* The bytes are a value of that type. */
const char *compare_value(const comparison *c, const data_type *type);

/* The bytes are the tree that holds this leaf of the field. */
const char *compare_plane(const comparison *c, const field_info *field, uint32_t leaf);

/* The bytes are what the kernel has as the buffer `param`, and the types that it stores there are
 * all that is known of them. */
const char *compare_buffer(const comparison *c, const tinct_ir *ir, uint32_t param,
                           const char *name);

#endif
