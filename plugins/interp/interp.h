/* The reference interpreter. Every scalar is held as its bits, zero-extended. */
#ifndef INTERP_H
#define INTERP_H

#include <stdatomic.h>

#include <tinct/ir.h>

/* An op with the operands T or TT, such as `neg`, `add` or `lt`. */
uint64_t interp_apply(tinct_op op, tinct_type type, uint64_t a, uint64_t b);

uint64_t interp_cast(tinct_type to, tinct_type from, uint64_t bits);

/* Runs a kernel to its end on the calling thread, or until `cancelled` is set. */
tinct_status interp_run(const tinct_ir *ir, const tinct_launch_request *request,
                        const tinct_host *host, const atomic_bool *cancelled, tinct_error *error);

#endif
