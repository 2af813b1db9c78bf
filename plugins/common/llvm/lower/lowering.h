/* What the parts of the lowering share with each other, and not with backends. */
#ifndef TINCT_LOWERING_H
#define TINCT_LOWERING_H

#include "tinct/lower.h"

/* A function takes the launch and its depth before its own parameters. */
#define HIDDEN_ARGS 2

#define TAG_SPILL (TAG_LAUNCH + 1)
#define TAG_TILE (TAG_LAUNCH + 2)
#define TAG_ANY UINT64_MAX

typedef struct open_loop {
    tinct_ref at;
    LLVMBasicBlockRef latch, exit;
    LLVMValueRef continued; /* a slot with the lanes that wait for the next round */
} open_loop;

static inline const fact *fact_of(const lowering *l, tinct_ref value)
{
    return &l->known->of[value];
}

static inline bool is_uniform(const lowering *l, tinct_ref value)
{
    return fact_of(l, value)->shape == SHAPE_UNIFORM;
}

static inline bool is_vector(LLVMValueRef value)
{
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
}

/* Whether every lane is known to be active. */
static inline bool is_full(const lowering *l)
{
    return l->mask == l->all_lanes;
}

/* build.c */
LLVMTypeRef element_type(LLVMTypeRef type);
LLVMValueRef constant(const lowering *l, tinct_type type, uint64_t bits);

/* For an intrinsic whose operands and result have one type. y may be NULL. */
LLVMValueRef call_simple(const lowering *l, const char *name, LLVMValueRef x, LLVMValueRef y);

/* A choice at run time between two ways to do one thing, which gives a `result` unless that is
 * NULL. The code for the first way follows; end_way(..., c.other) starts the second. */
typedef struct choice {
    LLVMBasicBlockRef other, join;
    LLVMValueRef slot;
} choice;

choice choose_if(lowering *l, LLVMValueRef condition, LLVMTypeRef result);
choice choose_usually(lowering *l, LLVMValueRef condition);
void end_way(lowering *l, const choice *c, LLVMValueRef result, LLVMBasicBlockRef next);
LLVMValueRef end_choice(lowering *l, const choice *c, LLVMValueRef result);

/* slots.c */
struct spares *new_spares(tinct_arena *arena, const tinct_function *function); /* or NULL */

/* As new_variable, for a slot that only this `var` or loop needs. */
LLVMValueRef variable_for(const lowering *l, tinct_ref at, LLVMValueRef first);

/* lanes.c */

/* A vector as it is, or the one that has this scalar in lane 0. */
LLVMValueRef in_lanes(lowering *l, LLVMValueRef held, int64_t stride);

/* A vector if `as_vector`, else a scalar. */
LLVMValueRef value_as(lowering *l, tinct_ref value, bool as_vector);
void set_mask(lowering *l, LLVMValueRef mask);
LLVMValueRef every_lane(const lowering *l, LLVMValueRef mask);

/* A vector on the stack, where a lane loop can index it cheaply. Its lanes must be whole bytes. */
typedef struct spilled {
    LLVMValueRef slot;
    LLVMTypeRef element;
} spilled;

spilled spill(lowering *l, uint32_t slot, LLVMValueRef vector);
spilled spill_at(lowering *l, LLVMValueRef slot, LLVMValueRef vector);
LLVMValueRef read_lane(const lowering *l, spilled vector, LLVMValueRef lane);
void write_lane(const lowering *l, spilled vector, LLVMValueRef lane, LLVMValueRef value);
LLVMValueRef unspill(const lowering *l, spilled vector);

/* arithmetic.c, divide.c, convert.c */
LLVMValueRef lower_arithmetic(lowering *l, tinct_ref at);
LLVMValueRef lower_division(lowering *l, const tinct_inst *inst, LLVMValueRef x, LLVMValueRef y);

/* Memory holds a u1 as a byte, and an f16 as an integer, which every target can move under a mask.
 */
LLVMTypeRef stored_type(const lowering *l, tinct_type type);
LLVMValueRef to_stored(lowering *l, tinct_type type, LLVMValueRef value);
LLVMValueRef from_stored(lowering *l, tinct_type type, LLVMValueRef stored);

/* address.c */

/* Where an access goes in each lane. */
typedef struct address {
    const tinct_inst *access;
    tinct_type type;
    uint64_t tag;
    LLVMValueRef base;
    shape shape;
    int64_t stride; /* in bytes, if it is linear; if it varies, its usual stride or 0 */
} address;

LLVMValueRef lower_local(lowering *l, tinct_ref at);
address address_of(lowering *l, const tinct_inst *access);

/* Where a uniform or linear address points in lane 0. */
LLVMValueRef first_pointer(lowering *l, const address *where);

/* No access goes past this many bytes. */
uint64_t limit_of(const lowering *l, tinct_ref memory);

/* The bytes in a buffer, as an i64. */
LLVMValueRef buffer_size(lowering *l, const address *where);

/* Whether every offset into the memory fits an i32. */
bool is_narrow(const lowering *l, tinct_ref memory);

/* Takes the constant out of a narrow offset if the rest still fits an i32, so that neighbouring
 * cells share one vector of offsets. */
int64_t take_shift(const lowering *l, tinct_ref memory, offset_sum *offset);
LLVMValueRef lower_sum(lowering *l, const offset_sum *offset);

/* Each lane's bytes from where->base, which this may move. They are i32 if that is enough. */
LLVMValueRef lane_offsets(lowering *l, address *where);

/* Where the memory of one lane starts, to pass it to a function. */
LLVMValueRef lane_memory(lowering *l, tinct_ref memory, LLVMValueRef lane);

/* runs.c */

/* Loads or stores of some components of one element, whose address in lane 0 is `where`. */
typedef struct run {
    address where;
    bool stores;
    uint32_t count;
    uint32_t places[MAX_GROUP];     /* in cells */
    LLVMValueRef values[MAX_GROUP]; /* as stored */
} run;

/* Whether its stride is short enough, and the hardware able. */
bool suits_run(const lowering *l, const run *r);

/* Unless the mask is full, the hardware must have masked accesses. */
void access_run(lowering *l, run *r, LLVMValueRef first, LLVMValueRef mask);

/* memory.c */
LLVMValueRef lower_load(lowering *l, tinct_ref at);
void lower_store(lowering *l, tinct_ref at);

/* These take and give stored values. A load gives a scalar if the address is uniform. */
LLVMValueRef load_scalar(lowering *l, const address *where, LLVMValueRef pointer);
LLVMValueRef store_scalar(lowering *l, const address *where, LLVMValueRef pointer,
                          LLVMValueRef value);
LLVMValueRef load_cells(lowering *l, const address *where, LLVMValueRef pointer, uint32_t count);
LLVMTypeRef cells_type(const lowering *l, const address *where, uint32_t count);

/* `to` is a pointer, or a vector of them. It is a load if `value` is NULL. */
LLVMValueRef access_masked(lowering *l, const address *where, LLVMValueRef to, LLVMValueRef mask,
                           LLVMValueRef value);
LLVMValueRef gather_cells(lowering *l, const address *where, LLVMValueRef offsets);
LLVMValueRef load_lanes(lowering *l, address where);
void store_lanes(lowering *l, address where, LLVMValueRef vector);

/* tables.c */
bool is_table(lowering *l, tinct_ref at); /* for an access whose address varies */
LLVMValueRef look_up(lowering *l, tinct_ref at);

/* streams.c */
bool can_stream(const lowering *l, const address *where);
LLVMValueRef load_streaming(lowering *l, address where);
void store_streaming(lowering *l, address where, LLVMValueRef vector);

/* neighbours.c */
bool can_load_neighbours(const lowering *l, tinct_ref at);

/* Sets the values of all the loads in the group. */
void load_neighbours(lowering *l, tinct_ref first);

/* atomics.c */
LLVMAtomicOrdering ordering_of(tinct_order order);
LLVMValueRef lower_atomic(lowering *l, tinct_ref at);

/* A loop around compare-and-swap, which serves every op and type. It gives the old value. */
LLVMValueRef update_by_retrying(lowering *l, const tinct_inst *inst, LLVMValueRef pointer,
                                LLVMValueRef operand);

/* Whether other threads may update a cell meanwhile. */
typedef enum ownership { CELL_OWN, CELL_SHARED, CELL_EITHER } ownership;

/* Updates one cell, and gives its old value. `operands` has the expected value second, for `cas`.
 */
LLVMValueRef update_cell(lowering *l, const address *where, LLVMValueRef pointer,
                         const LLVMValueRef *operands, ownership owner);

/* Has `update` go to the thread's copy, as CELL_OWN, if it has one, and else to the shared cells.
 */
typedef void (*updater)(lowering *l, const void *data, ownership owner);
void update_where_cheapest(lowering *l, uint32_t copy, updater update, const void *data);

/* batches.c */
void add_to_batch(lowering *l, tinct_ref at);

/* Before the mask changes, or control branches. */
void apply_batch(lowering *l);

/* reports.c */
void lower_check(lowering *l, const tinct_inst *inst);
void lower_print(lowering *l, const tinct_inst *inst);

/* foreign.c */

/* The linked form of a function in LLVM; NULL for any other foreign one. */
LLVMValueRef link_foreign(lowering *l, uint32_t index);
LLVMValueRef call_foreign(lowering *l, uint32_t index, LLVMValueRef *args);

/* tasks.c */
void enter_function(lowering *l, LLVMValueRef function, const facts *known);

/* functions.c */
LLVMValueRef lower_call(lowering *l, tinct_ref at);

/* control.c */
void lower_inst(lowering *l, tinct_ref at);
void lower_region(lowering *l, tinct_ref begin, tinct_ref end);

#endif
