/* What the rest of the evaluator asks about derivatives. Any of these may raise. */
#ifndef TINCT_GRADIENTS_H
#define TINCT_GRADIENTS_H

#include "compiler/eval/builtin.h"
#include "compiler/eval/draft.h"

extern const builtin shadow_builtins[], derivative_builtins[];

/* shadows.c: the fields `x.grad` and `x.dual`. */

/* Gives a new field both, not yet placed. Those in the set `wanted` are placed as the field is, if
 * it is; and if not, they must be by the time that a kernel is compiled. */
void add_shadows(evaluator *ev, field *made, uint32_t wanted);
void require_shadows(evaluator *ev);

/* `grad` or `dual` of a field or an array; else absent. */
value shadow_attribute(evaluator *ev, value storage, const char *name);

/* The fields that have a whole shadow of that kind. */
value list_shadowed(evaluator *ev, shadow_kind which);

/* One leaf of a shadow, as a field; NULL if it is not placed. */
field *placed_shadow(evaluator *ev, const field *of, shadow_kind which, uint32_t leaf);

/* derivatives.c: kernels. */

/* `grad` or `dual` of a function or a method; else absent. */
value derivative_attribute(evaluator *ev, value callee, const char *name);

/* Returns the function whose body the variant runs, which is NULL if it does nothing. */
const function *begin_derivation(evaluator *ev, const kernel_variant *variant);
void finish_derivation(evaluator *ev);

/* Writes the operands that end an access in a derivative's draft, and returns how many. */
uint32_t append_marks(evaluator *ev, const cursor *state, value cell, bool writes, value *args);

/* Whether the derivatives of these cells are as evenly spaced as the cells. */
bool shadows_are_spaced_alike(evaluator *ev, const group *cells, int64_t spacing);

#endif
