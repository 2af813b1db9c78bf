/* From what the evaluator emits to a verified kernel. */
#ifndef TINCT_PASSES_H
#define TINCT_PASSES_H

#include "tinct/ir.h"

enum { GUARDED_LOAD = 1 };

/*
 * Finishes a draft. That is a kernel with a single task, in which the evaluator has written the
 * whole body as it met it, with these freedoms beyond the IR's rules:
 *
 * - Any number of `parallel` regions stand at the top level, between any serial code. They may use
 *   its values, variables and locals, which the passes recompute or move to the frame. `return`
 *   outside them comes only after the last of them.
 * - `atomic` may have a variable as its memory, with any offset. It may also be on a variable or a
 *   local of the iteration itself, and is then made a plain update. `cas` may have a variable that
 *   the parallel loop shares.
 * - An access to a buffer may carry further operands: the indices of the cell. Accesses with one
 *   tag and one buffer whose indices differ in some position never touch the same byte.
 * - A `check` whose `order` is TINCT_ORDER_RELAXED guards nothing but the loads, up to the next
 *   such check, whose `site` is GUARDED_LOAD. If they feed only sides of `select`s, it faults only
 *   when one of those sides is chosen.
 * - Such a check that has a type guards no loads, but gives its second operand, an index. It is
 *   deferred along with what uses that result, which is 0 meanwhile if the check would fail.
 * - A `call` that is given a local that tasks share takes an offset into it as its next operand.
 * - Code may follow a jump in its region, and is dropped.
 *
 * Results are stores to the frame with tag 0, within `result_size`, which `frame_size` starts at.
 * Tags index tables, so they are small. Parameters and site numbers are kept as they are.
 */
void run_passes(tinct_arena *arena, tinct_ir *draft);

#endif
