/*
 * Sparse and quantised fields in kernels. The code here emits what runs for every element: lookups,
 * and loops over the active cells. What runs once for a block is in prelude/allocator.py.
 *
 * A node's `holder` is the nearest node, itself or above it, that keeps its cells in blocks. Any
 * function here may raise.
 */
#ifndef TINCT_SPARSE_H
#define TINCT_SPARSE_H

#include "compiler/eval/builtin.h"
#include "compiler/eval/draft.h"

/* A slot that holds this has no block yet, but some iteration is making one. */
enum { CLAIMED = 1 };

/* The parts of a node that have alias tags of their own. */
typedef enum node_part {
    PART_SLOTS,
    PART_LENGTH,
    PART_FLAGS,
    PART_REGISTER,
    PART_CURSOR
} node_part;

/* The number high + lane * scale + low, where `high` is a multiple of span * scale, `lane` is below
 * `span` and `low` below `scale`. In that form, dividing by the extent of a block leaves nothing
 * that differs along a row. Without a `lane` the number is just `high`. */
typedef struct coordinate {
    value high, lane, low;
    int64_t span, scale;
} coordinate;

/* A cell of some node. The axes are ti.i, ti.j and so on, whichever of them the node has. */
typedef struct point {
    coordinate on[TINCT_IR_MAX_AXES];
} point;

/* A cell as a place in a block. */
typedef struct spot {
    const layout_node *node;
    point at;     /* the cell of the holder */
    value inner;  /* bytes from the start of the block */
    value number; /* of the cell in its node's box, row by row, as an i64 */
    value flag;   /* of a bitmasked node without blocks: like `inner`, the cell's flag */
} spot;

/* How a lookup reads the slots. */
typedef struct route {
    bool guarded; /* see GUARDED_LOAD */
    bool fresh;   /* it sees what other iterations have just activated */
    value listed; /* if not absent, it is cleared when the cell is past the end of a list */
} route;

/* The loop over active cells that is being emitted. */
typedef struct active_loop {
    struct active_loop *outer;
    const layout_node *node;
    const int64_t *origin; /* may be NULL */
    value stale;           /* whether its register may list blocks that are no longer active */

    /* The box is (block, row, lane), less those that it does not need. */
    TINCT_LIST(struct digit) digits;
    uint32_t parallel_digits; /* the last is the lane; any after it are within a word */
    int64_t rows;
    value box[3];
    uint32_t box_axes;

    value block;
    value position[TINCT_IR_MAX_AXES]; /* from the origin, on each of ti.i, ti.j and so on */
    uint32_t lane_axis;
    coordinate lanes;       /* the position on that axis */
    struct word_loop *word; /* if it may take all the bits of a word at once; else NULL */

    /* Until the body deactivates, it takes the loop's own cell for active. */
    bool deactivates;
    tinct_ref relied_on_at; /* where it last did; or 0 */

    /* What the body has done up to `scanned`: see follow_index. */
    tinct_ref start, scanned;
    table assigned;
    TINCT_LIST(tinct_ref) open;
    bool has_locals;
} active_loop;

/* What a draft knows of sparse nodes. */
typedef struct sparse_state {
    active_loop *loop;
    table chunks; /* for each value that is the length of a list, that list */
    table stores; /* see packed.c */
    TINCT_LIST(const layout_node *) frozen; /* by ti.no_activate */
    TINCT_LIST(const layout_node *) untidy; /* deactivated since their last sweep */
    bool is_wary;                           /* no loop may take its own cell for active */
    bool has_missed_deactivation;
    bool is_appending;
} sparse_state;

sparse_state *sparse_state_of(evaluator *ev);

/* Whether the draft becomes a gradient, which leaves the active cells as they are. */
static inline bool runs_backwards(const evaluator *ev)
{
    kernel_mode mode = ev->draft->variant->kernel->mode;
    return ev->draft->deriving && (mode == MODE_REVERSE || mode == MODE_REWIND);
}

/* lookup.c */

value by_constant(evaluator *ev, operator_kind op, value a, int64_t b); /* in the type of `a` */
value word_at(evaluator *ev, const layout_node *of, node_part part, value offset, tinct_type type);
value load_word(evaluator *ev, const route *by, value word);

/* Between a node's points and indices, which have a number for each axis that it has. */
point point_from(evaluator *ev, const layout_node *of, const value *index);
value index_from(evaluator *ev, const layout_node *of, point at);
value whole_coordinate(evaluator *ev, coordinate c);

spot find_spot(evaluator *ev, const layout_node *of, point at);
value place_in(evaluator *ev, const spot *cell, value block);

/* A holder's home, where it keeps its length and slots; and the number of a cell's block. */
spot find_above(evaluator *ev, const layout_node *holder, point at, value *number);
value find_home(evaluator *ev, route *by, const layout_node *holder, point at, value *number);
value find_slot(evaluator *ev, route *by, const layout_node *holder, point at, uint32_t pool);

/* The holder's block for a cell: above CLAIMED if it is active, and absent without a holder. */
value find_block(evaluator *ev, route *by, const layout_node *holder, point at);
value cell_is_active(evaluator *ev, route *by, const spot *cell);
value flag_of(evaluator *ev, const spot *cell, value block);

/* activate.c */

/* An object for the prelude to read. */
value new_record(evaluator *ev);
void set_number(evaluator *ev, value record, const char *name, int64_t number);

/* Calls a function of allocator.py with the node's `level`, and then the rest. */
value call_allocator(evaluator *ev, const char *name, const layout_node *of, const value *rest,
                     uint32_t count);

/* Calls the function that activates a cell. It gives the block, or 0 if memory has run out. */
value call_activator(evaluator *ev, const layout_node *holder, point at);
void check_memory(evaluator *ev, value block);

/* Like find_block, but activates the cell. With `is_uniform`, so is the result if `at` is. */
value need_block(evaluator *ev, const layout_node *holder, point at, bool is_uniform);

/* neighbours.c */

/* How far an index is from the loop's position on an axis; false if that is not a constant. */
bool follow_index(evaluator *ev, active_loop *in, value index, uint32_t axis, int64_t *distance);

/* Whether a loop within the body, and still open, may come back to what was emitted at `earlier`.
 */
bool may_come_back_to(evaluator *ev, active_loop *in, tinct_ref earlier);

/* cells.c */

bool has_same_words(const layout_node *a, const layout_node *b);

/* loops.c */

/* Makes a cell the loop's position, for the body that follows. */
void move_to(evaluator *ev, active_loop *active, point at);

/* planes.c */

/* An integer for each cell of a word. `of` has a word for each of its bits, or is NULL for none. */
typedef struct planes {
    tinct_type type;
    value *of;
} planes;

planes constant_planes(evaluator *ev, tinct_type word, tinct_type type, uint64_t bits);
planes planes_of_bit(evaluator *ev, value plane, tinct_type type, bool is_signed);
planes choose_planes(evaluator *ev, value mask, planes yes, planes no);

/* None if it cannot do that op. `args` has at least two, of which the op may use one. */
planes compute_planes(evaluator *ev, tinct_op op, tinct_type type, const planes *args);

/* words.c */

/* Just before the `for` through the cells of a word, and just after it. */
void begin_word(evaluator *ev, active_loop *in, point start, uint32_t axis);
void end_word(evaluator *ev, active_loop *in);

/* strips.c */

void note_length(evaluator *ev, const layout_node *list, value length);

/* operations.c */

/* A node, or that of a field. Its tree is complete. */
const layout_node *need_node(evaluator *ev, value v);

/* The first two arguments of a call. The index is checked as that of a field in `of`'s cells. */
const layout_node *node_operand(evaluator *ev, const builtin_call *call);
point locate_operand(evaluator *ev, const builtin_call *call, const layout_node *of);

void refuse_gradient(evaluator *ev, const char *what);

/* Stores to what a node's cell holds, with the tag that its field has. */
void store_child(evaluator *ev, const layout_child *child, value cell, value stored);

/* lists.c */

/* The first cell of the list that a call names, by its parent's index. */
point locate_list(evaluator *ev, const builtin_call *call, const layout_node *list);
value list_length(evaluator *ev, const builtin_call *call);
value append_to_list(evaluator *ev, const builtin_call *call);

#endif
