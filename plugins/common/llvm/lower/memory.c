/*
 * Loads and stores, by the cheapest means that their address allows: a scalar, a run of adjacent
 * cells, a wider run and a shuffle, a gather or scatter, or one lane at a time. Each helper does a
 * store if it is given a value, and a load if that is NULL.
 */
#include "lowering.h"

#include <llvm/Config/llvm-config.h>
#include <stdlib.h>

/* Beyond this many cells between lanes, a gather moves less than a wide load would. */
enum { MAX_INTERLEAVE = 4 };

static LLVMValueRef annotate(lowering *l, const address *where, LLVMValueRef access)
{
    LLVMSetAlignment(access, tinct_type_size(where->type));
    return with_tag(l, access, where->access->tag);
}

LLVMValueRef load_scalar(lowering *l, const address *where, LLVMValueRef pointer)
{
    return annotate(l, where, LLVMBuildLoad2(l->b, stored_type(l, where->type), pointer, ""));
}

LLVMValueRef store_scalar(lowering *l, const address *where, LLVMValueRef pointer,
                          LLVMValueRef value)
{
    return annotate(l, where, LLVMBuildStore(l->b, value, pointer));
}

static LLVMValueRef access_scalar(lowering *l, const address *where, LLVMValueRef pointer,
                                  LLVMValueRef value)
{
    LLVMValueRef access =
        value ? store_scalar(l, where, pointer, value) : load_scalar(l, where, pointer);
    LLVMSetOrdering(access,
                    ordering_of(where->access->op == TINCT_OP_ATOMIC ? TINCT_ORDER_PLAIN
                                                                     : where->access->order));
    return access;
}

static LLVMTypeRef cells(const lowering *l, const address *where, uint32_t count)
{
    return LLVMVectorType(stored_type(l, where->type), count);
}

static bool has_hardware(const address *where, uint32_t from)
{
    return from && tinct_type_size(where->type) >= from;
}

/* `to` is a pointer, or a vector of them. */
static LLVMValueRef access_masked(lowering *l, const address *where, LLVMValueRef to,
                                  LLVMValueRef mask, LLVMValueRef value)
{
    static const char *const names[2][2] = {{"llvm.masked.load", "llvm.masked.store"},
                                            {"llvm.masked.gather", "llvm.masked.scatter"}};
    LLVMTypeRef types[] = {cells(l, where, LLVMGetVectorSize(LLVMTypeOf(mask))), LLVMTypeOf(to)};
    LLVMValueRef args[4];
    uint32_t count = 0;
    if (value)
        args[count++] = value;
    args[count++] = to;
    if (LLVM_VERSION_MAJOR < 22)
        args[count++] = integer(l->i32, tinct_type_size(where->type));
    args[count++] = mask;
    if (!value)
        args[count++] = LLVMConstNull(types[0]);
    LLVMValueRef call =
        call_intrinsic(l, names[is_vector(to)][value != NULL], types, 2, args, count);
    return with_tag(l, call, where->access->tag);
}

static LLVMValueRef access_each_lane(lowering *l, const address *where, LLVMValueRef offsets,
                                     LLVMValueRef value)
{
    spilled places = spill(l, 0, offsets);
    spilled data = spill(l, 1, value ? value : LLVMConstNull(cells(l, where, l->lanes)));
    lane_loop loop = begin_lanes(l);
    LLVMValueRef pointer = pointer_add(l, where->base, read_lane(l, places, loop.lane));
    LLVMValueRef access =
        access_scalar(l, where, pointer, value ? read_lane(l, data, loop.lane) : NULL);
    if (!value)
        write_lane(l, data, loop.lane, access);
    end_lanes(l, &loop);
    return value ? NULL : unspill(l, data);
}

static LLVMValueRef access_anywhere(lowering *l, const address *where, LLVMValueRef offsets,
                                    LLVMValueRef value)
{
    if (!has_hardware(where, value ? l->target->scatter_from : l->target->gather_from))
        return access_each_lane(l, where, offsets, value);
    return access_masked(l, where, pointer_add(l, where->base, offsets), l->mask, value);
}

/* How many cells lie between one lane and the next, or 0 if that is too many for a run. */
static int interleave(const address *where)
{
    int64_t size = tinct_type_size(where->type);
    int64_t step = where->stride / size;
    return where->stride % size == 0 && step >= -1 && step <= MAX_INTERLEAVE ? (int)step : 0;
}

/* Puts the lanes of `vector` `step` apart, with zeros between. */
static LLVMValueRef spread(lowering *l, LLVMValueRef vector, int step)
{
    if (abs(step) == 1)
        return step == 1 ? vector : pick_lanes(l, vector, NULL, l->lanes, (int)l->lanes - 1, -1);
    LLVMValueRef picks[MAX_INTERLEAVE * MAX_LANES];
    for (uint32_t k = 0; k < step * l->lanes; k++)
        picks[k] = integer(l->i32, k % step ? l->lanes : k / step);
    return LLVMBuildShuffleVector(l->b, vector, LLVMConstNull(LLVMTypeOf(vector)),
                                  LLVMConstVector(picks, step * l->lanes), "");
}

LLVMValueRef load_cells(lowering *l, const address *where, LLVMValueRef pointer, uint32_t count)
{
    return annotate(l, where, LLVMBuildLoad2(l->b, cells(l, where, count), pointer, ""));
}

/* Two overlapping loads, so that nothing past the last lane's cell is read. */
static LLVMValueRef load_interleaved(lowering *l, const address *where, LLVMValueRef pointer,
                                     int step)
{
    uint32_t half = l->lanes / 2;
    int64_t second = (int64_t)(step * half - (step - 1)) * tinct_type_size(where->type);
    LLVMValueRef low = load_cells(l, where, pointer, step * half);
    LLVMValueRef high =
        load_cells(l, where, pointer_add(l, pointer, integer(l->i64, second)), step * half);
    return pick_lanes(l, pick_lanes(l, low, NULL, half, 0, step),
                      pick_lanes(l, high, NULL, half, step - 1, step), l->lanes, 0, 1);
}

/* `first` is lane 0's cell. Unless the mask is full, the hardware must have masked accesses. */
static LLVMValueRef access_run(lowering *l, const address *where, LLVMValueRef first,
                               LLVMValueRef mask, LLVMValueRef value)
{
    int step = interleave(where);
    bool full = mask == l->all_lanes;
    if (step < 0)
        first = pointer_add(l, first, integer(l->i64, where->stride * (l->lanes - 1)));
    if (value && full && abs(step) == 1)
        return store_scalar(l, where, first, spread(l, value, step));
    if (value)
        return access_masked(l, where, first, spread(l, mask, step), spread(l, value, step));
    if (full && step > 1)
        return load_interleaved(l, where, first, step);
    LLVMValueRef run = full ? load_cells(l, where, first, l->lanes)
                            : access_masked(l, where, first, spread(l, mask, step), NULL);
    return step > 1 ? pick_lanes(l, run, NULL, l->lanes, 0, step) : spread(l, run, step);
}

static LLVMValueRef access_linear(lowering *l, address where, LLVMValueRef value)
{
    LLVMValueRef first = first_pointer(l, &where);
    bool can_mask = has_hardware(&where, l->target->masked_from);
    if (is_full(l) || (can_mask && (!value || l->target->mask_registers)))
        return access_run(l, &where, first, l->mask, value);

    /* Without mask registers a masked store is slow, and most masks turn out full. */
    choice c = choose_if(l, every_lane(l, l->mask), value ? NULL : cells(l, &where, l->lanes));
    end_way(l, &c, access_run(l, &where, first, l->all_lanes, value), c.other);
    if (can_mask)
        return end_choice(l, &c, access_run(l, &where, first, l->mask, value));
    where.base = first;
    return end_choice(l, &c,
                      access_each_lane(l, &where, lane_steps(l, l->i32, where.stride), value));
}

/* An address that is usually linear, such as a clamped one, is tested for that. */
static LLVMValueRef access_likely_linear(lowering *l, address where, LLVMValueRef value)
{
    LLVMValueRef offsets = lane_offsets(l, &where);
    LLVMValueRef first = LLVMBuildExtractElement(l->b, offsets, integer(l->i32, 0), "");
    LLVMValueRef expected = in_lanes(l, first, where.stride);
    LLVMValueRef agrees = LLVMBuildICmp(l->b, LLVMIntEQ, offsets, expected, "");
    bool can_mask = has_hardware(&where, l->target->masked_from);
    agrees = can_mask ? LLVMBuildOr(l->b, agrees, LLVMBuildNot(l->b, l->mask, ""), "")
                      : LLVMBuildAnd(l->b, agrees, l->mask, "");
    choice c = choose_if(l, every_lane(l, agrees), value ? NULL : cells(l, &where, l->lanes));
    LLVMValueRef pointer = pointer_add(l, where.base, first);
    end_way(l, &c, access_run(l, &where, pointer, can_mask ? l->mask : l->all_lanes, value),
            c.other);
    return end_choice(l, &c, access_anywhere(l, &where, offsets, value));
}

static LLVMValueRef access_lanes(lowering *l, address where, LLVMValueRef value)
{
    int step = interleave(&where);
    bool is_ordered = where.access->op != TINCT_OP_ATOMIC && where.access->order;
    bool is_run = step && !is_ordered && (!value || step < 2 || l->target->mask_registers);
    if (is_run && where.shape == SHAPE_LINEAR) {
        if (step > 1)
            note(l, where.access, "access to interleaved cells, with shuffles");
        return access_linear(l, where, value);
    }
    if (is_run && step > 0) {
        note(l, where.access, "access that tests whether its cells are adjacent");
        return access_likely_linear(l, where, value);
    }
    note(l, where.access,
         fact_of(l, (tinct_ref)(where.access - l->body))->streams
             ? "load of several rounds at once, transposed"
         : value ? "scatter"
                 : "gather");
    LLVMValueRef offsets = lane_offsets(l, &where);
    return is_ordered ? access_each_lane(l, &where, offsets, value)
                      : access_anywhere(l, &where, offsets, value);
}

LLVMValueRef load_lanes(lowering *l, address where)
{
    if (where.shape == SHAPE_UNIFORM)
        return access_scalar(l, &where, first_pointer(l, &where), NULL);
    return access_lanes(l, where, NULL);
}

void store_lanes(lowering *l, address where, LLVMValueRef vector)
{
    access_lanes(l, where, vector);
}

/* Only a loop's first round reads the cell. Its stores still reach memory, in case of a fault. */
static LLVMValueRef load_kept(lowering *l, tinct_ref at, address where)
{
    LLVMBasicBlockRef known = new_block(l, "kept");
    l->kept[at] = new_slot(l, cells(l, &where, l->lanes));
    leave_if(l, LLVMBuildIsNotNull(l->b, l->round, ""), known, false);
    LLVMBuildStore(l->b, load_lanes(l, where), l->kept[at]);
    enter_block(l, known);
    return load_slot(l, l->kept[at]);
}

static void update_kept(lowering *l, tinct_ref at, LLVMValueRef stored)
{
    tinct_ref load = fact_of(l, at)->kept;
    if (fact_of(l, at)->depth)
        stored = LLVMBuildSelect(l->b, l->mask, stored, load_slot(l, l->kept[load]), "");
    LLVMBuildStore(l->b, stored, l->kept[load]);
}

LLVMValueRef lower_load(lowering *l, tinct_ref at)
{
    address where = address_of(l, &l->body[at]);
    if (fact_of(l, at)->kept)
        return from_stored(l, where.type, load_kept(l, at, where));
    bool streams = fact_of(l, at)->streams && can_stream(l, &where);
    return from_stored(l, where.type, streams ? load_streaming(l, where) : load_lanes(l, where));
}

void lower_store(lowering *l, tinct_ref at)
{
    tinct_ref value = l->body[at].args[2];
    address where = address_of(l, &l->body[at]);
    if (where.shape != SHAPE_UNIFORM) {
        LLVMValueRef stored = to_stored(l, where.type, vector_of(l, value));
        store_lanes(l, where, stored);
        if (fact_of(l, at)->kept)
            update_kept(l, at, stored);
        return;
    }

    /* The lanes race for one cell, and any of them may win. */
    LLVMValueRef winner =
        is_uniform(l, value) ? scalar_of(l, value) : lane_of(l, value, first_lane(l, l->mask));
    access_scalar(l, &where, first_pointer(l, &where), to_stored(l, where.type, winner));
}
