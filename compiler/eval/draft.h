/* The kernel being written: a draft, as passes.h describes it, and its plan. */
#ifndef TINCT_DRAFT_H
#define TINCT_DRAFT_H

#include "compiler/eval/eval.h"

/* Instructions that were emitted late, and belong just before an earlier one. */
typedef struct hoist {
    tinct_ref first, end, before;
} hoist;

/* The state of ti.random in one iteration, or in the serial code. Absent until it is used. */
typedef struct random_stream {
    value counter, key;
} random_stream;

/* What tells the iterations of the open parallel loop apart, and an instruction that follows it. */
typedef struct iteration {
    const value *index;
    uint32_t ndim;
    tinct_ref known_at;
} iteration;

typedef struct loop_options {
    bool serial;
    uint32_t threads, block;
} loop_options;

/* What ti.simt must know of the open parallel loop. */
typedef struct block_use {
    uint32_t shared_bytes;
    bool skips; /* it has had a `continue` */
    bool meets; /* it has had a barrier, a shuffle or a vote */
} block_use;

typedef struct draft {
    const kernel_variant *variant;
    tinct_ir ir;
    tinct_function task;
    TINCT_LIST(kernel_slot) slots;
    TINCT_LIST(kernel_site) sites;
    TINCT_LIST(hoist) hoists;
    TINCT_LIST(struct postponed_fault) postponed; /* of the open parallel loop */
    table slot_numbers, tag_numbers;
    TINCT_LIST(uint32_t) tag_parents; /* tags that must be shared, as disjoint sets */
    uint32_t regions, branches;       /* how many are open */
    tinct_ref parallel;               /* the open parallel loop; 0 for none */
    uint32_t parallel_count, unrolled, local_bytes;
    const char *origin; /* the latest, and where that was */
    position origin_at;
    loop_options next_loop; /* from ti.loop_config */
    value visited;          /* the item of the outermost loop over an object; or absent */
    iteration iteration;
    struct sparse_state *sparse; /* NULL until it is needed */
    block_use block_use;
    random_stream serial_random, parallel_random;
    uint32_t draws;              /* from those, so far */
    struct real_functions *real; /* NULL until one is called */
    struct deriving *deriving;   /* NULL unless it is to be differentiated */
} draft;

/* An element of a field or an array. Each access to one of its cells checks the index again. */
typedef struct element {
    value storage; /* a field, an array, a node's own words, or a scalar whose `ref` is memory */
    const value *index;
    uint32_t ndim;
    value shift; /* bytes to add, for a component chosen at run time; or absent */
    position at;
    frame *frame;
    bool is_private;    /* memory that a real function was lent, and no other iteration can reach */
    bool is_whole_word; /* it stands for the word that a quantised cell is in */
} element;

/* What one read or write of several cells has emitted so far, and need not repeat. */
typedef struct cursor {
    const element *element;
    value relative[TINCT_IR_MAX_AXES]; /* the index, from the origin */
    const plane_info *plane;
    value base;

    /* Of an indirect plane. */
    value number;    /* of the cell in its node */
    value is_active; /* if a write is dropped unless it is; else absent */
    bool may_write;  /* to the address of a read, which must then not be that of the zeros */
} cursor;

/* draft.c */

void begin_draft(evaluator *ev, const kernel_variant *variant);

/* Only the `ref` of each operand is read. The result is a scalar, whatever the op. */
value emit_inst(evaluator *ev, tinct_inst inst, const value *operands, uint32_t count);

#define EMIT(ev, op_, type_, ...)                                                                  \
    emit_inst(ev, (tinct_inst){.op = (op_), .type = (type_)}, (value[]){__VA_ARGS__},              \
              sizeof((value[]){__VA_ARGS__}) / sizeof(value))

value emit_plain(evaluator *ev, tinct_op op, tinct_type type); /* with no operands */
value emit_bits(evaluator *ev, tinct_type type, uint64_t bits);
value emit_integer(evaluator *ev, tinct_type type, int64_t integer);
value emit_variable(evaluator *ev, value initial);
value emit_if(evaluator *ev, value condition);
void emit_end_if(evaluator *ev);
void emit_break_if(evaluator *ev, value condition);

static inline tinct_inst *inst_at(evaluator *ev, tinct_ref ref)
{
    return &ev->draft->task.body.items[ref];
}

static inline tinct_ref next_ref(const evaluator *ev)
{
    return ev->draft->task.body.count;
}

/* Moves all that has been emitted since `first`. */
void hoist_before(evaluator *ev, tinct_ref first, tinct_ref before);

/* A parameter of the kernel. `limit` is that of a buffer. */
value emit_slot(evaluator *ev, kernel_slot slot, uint64_t limit);

/* The alias tag of a part of anything that has an address. */
uint32_t tag_for(evaluator *ev, uintptr_t whole, uint32_t part);
void share_tags(evaluator *ev, uint32_t a, uint32_t b);
uint32_t shared_tag(draft *out, uint32_t tag); /* the one that stands for all it shares with */

uint32_t add_site(evaluator *ev, site_kind kind, const char *format);

/* Emits a `print`, or a `check` of `condition`, whose site shows a string or a message. */
value emit_site(evaluator *ev, site_kind kind, value condition, value text);

/* postponed.c */

/* A check that, in a parallel loop, ends only its own iteration, and faults when the loop ends. */
void check_after_loop(evaluator *ev, site_kind kind, value condition, const char *message);
void raise_postponed(evaluator *ev); /* just after that end */

/* finish.c */

tinct_ir *finish_draft(evaluator *ev);

/* call.c */

/* What a template parameter is bound to: see `adapter`. */
value bind_template(evaluator *ev, const function *callee, uint32_t parameter, value given);

/* place.c */

/* Whether no other iteration can reach a place. */
bool is_private(evaluator *ev, value place);

/* A copy of a number or a tensor, as a tensor whose `storage` is a local. */
value declare_in_memory(evaluator *ev, value v);

/* element.c */

/* An extent, a stride or the start of an array. */
value array_slot(evaluator *ev, const array *of, slot_kind kind, uint32_t axis);

/* Checks an element's index, and leaves it in the cursor. ti.select may defer a read's check. */
void check_element(evaluator *ev, cursor *state, const element *of, bool only_reads);

/* The same from a subscript, as a write would. The field need not be stored. */
void check_index(evaluator *ev, cursor *state, value storage, value key);

/* The same at a top level, where the index is known. */
void check_element_now(evaluator *ev, const element *of, int64_t *index);

/* access.c */

/* The buffer of an array that is passed at launch. */
value array_memory(evaluator *ev, const array *of, bool writes);
uint32_t plane_tag(evaluator *ev, const plane_info *plane);

/* Emits a load, a store, an atomic or a `cas`, with its check. `operands` follow the address. */
value access_cell(evaluator *ev, cursor *state, tinct_inst access, value cell,
                  const value *operands);

/* The bytes from an element's cell in one plane to its cell in another; false if that varies. */
bool plane_distance(const plane_info *from, const plane_info *to, int64_t *bytes);

/* `address` is the memory, the offset, and then any indices of the cell. */
value emit_access(evaluator *ev, tinct_inst access, const group *address, const value *operands);

/* The cell at a run-time position among cells that are evenly spaced; else absent. */
value choose_cell(evaluator *ev, const group *cells, value index);

#endif
