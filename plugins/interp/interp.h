/* The reference interpreter. Every scalar is held as its bits, zero-extended. */
#ifndef INTERP_H
#define INTERP_H

#include <stdatomic.h>

#include <tinct/ir.h>

/* An op with the operands T or TT, such as `neg`, `add` or `lt`. */
uint64_t interp_apply(tinct_op op, tinct_type type, uint64_t a, uint64_t b);

uint64_t interp_cast(tinct_type to, tinct_type from, uint64_t bits);

/* Which tag has touched each byte in the present task. Start from zeros. */
typedef struct tag_map {
    struct tag_page **buckets;
    uint32_t task;
} tag_map;

/* Raises once a byte has been written and has two tags. The address is aligned to the size. */
void interp_mark_tag(tinct_arena *arena, tag_map *map, uint64_t address, uint32_t size,
                     uint32_t tag, bool writes);

uint64_t interp_call_c(tinct_arena *arena, const tinct_function *function, tinct_word *args);

/* Runs a kernel to its end on the calling thread, or until `cancelled` is set. */
tinct_status interp_run(const tinct_ir *ir, const tinct_launch_request *request,
                        const tinct_host *host, bool checks_tags, const atomic_bool *cancelled,
                        tinct_error *error);

#endif
