/* What the rest of the evaluator asks about sparse and quantised fields. These may raise. */
#ifndef TINCT_SPARSE_HOOKS_H
#define TINCT_SPARSE_HOOKS_H

#include "compiler/eval/builtin.h"
#include "compiler/eval/draft.h"

typedef struct active_loop active_loop;

extern const builtin sparse_builtins[], allocator_builtins[], quant_builtins[];

/* A cell's own, and those of a loop over active cells. */
#define MAX_CELL_INDICES (TINCT_IR_MAX_AXES + 3)

static inline value node_value(const layout_node *of)
{
    return (value){.kind = VALUE_NODE, .node = (layout_node *)of};
}

/* cells.c */

/* The offset in its tree of an indirect leaf of the cursor's element. A write activates it. */
value offset_in_blocks(evaluator *ev, cursor *state, const field *in, uint32_t leaf, bool writes);

/* The indices that an access to the cursor's element carries: see passes.h. `of` may be NULL. */
uint32_t list_indices(evaluator *ev, const cursor *state, const layout_node *of, value *indices);

/* packed.c */

/* Like access_cell. `address` is the memory, the offset of the word, and then those indices. */
value access_packed(evaluator *ev, const cursor *state, const placement *bits, tinct_inst access,
                    const group *address, const value *operands);

/* words.c */

/* Tells a loop over bits of an access to a quantised cell, which was emitted from `first` on. */
void note_packed(evaluator *ev, const cursor *state, tinct_ref first, tinct_inst access, value cell,
                 const value *operands, value result);

/* quant.c */

/* `dtype` may be quantised, and may be a list with a type for each component. */
const data_type *tensor_of(evaluator *ev, value dtype, uint32_t rank, uint32_t rows,
                           uint32_t columns);
const data_type *type_of_leaf(evaluator *ev, data_leaf leaf);
tinct_type read_word_type(evaluator *ev, value bits);

/* Gives a leaf its bits, and refuses it unless both it and the node are quantised. */
void place_bits(evaluator *ev, layout_node *word, field *placed, uint32_t leaf);

/* lookup.c */

value tree_memory(evaluator *ev, const tree_info *tree, bool writes);

/* loops.c */

/* NULL if a plain box covers the field or node. If not, it sets the bounds of up to three axes. */
active_loop *cover_active(evaluator *ev, value storage, value *bounds, uint32_t *axes);

/* Starts the body at a point of that box, and replaces it with the index of the cell. */
void enter_active(evaluator *ev, active_loop *active, value *index, uint32_t *ndim);

/* After the end of any inner loop that enter_active began. */
void leave_active(evaluator *ev, active_loop *active);

/* strips.c */

/* A range that is run in pieces; or, with no `width`, whole. */
typedef struct strips {
    value length;
    int64_t width;
} strips;

/* If these bounds of a serial loop are 0 and a list's length, makes them count its blocks. */
strips cover_strips(evaluator *ev, value *bounds);

/* Opens an inner loop over one of them, and gives the index in the whole range. */
value enter_strip(evaluator *ev, strips of, value number);

/* operations.c */

/* Where a kernel is in no loop or branch: makes the blocks that it has deactivated reusable. */
void sweep_blocks(evaluator *ev);

/* Whether the draft is wrong, since an inner loop used a cell as active and later deactivated it.
 * The kernel must then be written again, in a draft that has been told to expect that. */
bool missed_deactivation(evaluator *ev);
void expect_deactivation(evaluator *ev);

/* lists.c */

/* For an index that lacks the last axis of a dynamic field, the list there; else absent. */
value index_list(evaluator *ev, value storage, value indices);

/* accessors.c */

function *find_accessor(evaluator *ev, const field_info *of, accessor_kind kind);

/* Reads a cell at a top level, or writes it if there is an operand. */
value access_by_kernel(evaluator *ev, value cell, value operand);

#endif
