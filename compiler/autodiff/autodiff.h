/*
 * Differentiation, as a transform from one draft (see passes.h) to another. The draft that goes in
 * has these further marks:
 *
 * - An access to a field or an array ends with three more operands: the memory and the offset of
 *   the cell's derivative, its *shadow*, and a `param` of no type whose index numbers its plane. If
 *   the plane has no shadow, all three are that `param`.
 * - A `fence` whose operand is such a `param` makes the reads of that plane constants
 *   throughout the region that holds it.
 * - An `add` whose bits are SURROGATE has the value of its first operand and the derivative of its
 *   second.
 */
#ifndef TINCT_AUTODIFF_H
#define TINCT_AUTODIFF_H

#include "compiler/compiler.h"

enum { MARK_OPERANDS = 3, SURROGATE = 1 };

/* One scalar of each element of a field or an array. */
typedef struct plane_role {
    const char *name;
    uint32_t storage; /* the same for all planes of one field or array */
    bool has_shadow;
    bool is_derivative; /* it is itself the shadow of another */
} plane_role;

typedef struct derivation {
    kernel_mode mode;
    TINCT_LIST(plane_role) planes;
    bool may_alias;      /* a shadow may overlap any other cell */
    uint32_t sums_param; /* on a tape, the buffer of the launch's checksums */
    uint32_t sum_count;  /* how many u32 that holds; set by `differentiate` */

    TINCT_LIST(kernel_site) sites;   /* the draft's, to which it adds */
    compiler_diagnostic *diagnostic; /* gets the place of a refusal */
} derivation;

/* Raises TINCT_ERROR_COMPILE for what has no derivative. */
void differentiate(tinct_arena *arena, tinct_ir *draft, derivation *job);

#endif
