/*
 * Loads and stores, by the cheapest means that their address allows: a scalar, a run of adjacent
 * cells, a wider run and a shuffle, a gather or scatter, or one lane at a time. Each helper does a
 * store if it is given a value, and a load if that is NULL.
 */
#include "lowering.h"

#include <llvm/Config/llvm-config.h>

static LLVMValueRef annotate(lowering *l, const address *where, LLVMValueRef access)
{
    LLVMSetAlignment(access, tinct_type_size(where->type));
    return with_tag(l, access, where->tag);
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

LLVMTypeRef cells_type(const lowering *l, const address *where, uint32_t count)
{
    return LLVMVectorType(stored_type(l, where->type), count);
}

static bool is_wide_enough(const address *where, uint32_t from)
{
    return from && tinct_type_size(where->type) >= from;
}

LLVMValueRef access_masked(lowering *l, const address *where, LLVMValueRef to, LLVMValueRef mask,
                           LLVMValueRef value)
{
    static const char *const names[2][2] = {{"llvm.masked.load", "llvm.masked.store"},
                                            {"llvm.masked.gather", "llvm.masked.scatter"}};
    LLVMTypeRef types[] = {cells_type(l, where, LLVMGetVectorSize(LLVMTypeOf(mask))),
                           LLVMTypeOf(to)};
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
    return with_tag(l, call, where->tag);
}

static LLVMValueRef access_each_lane(lowering *l, const address *where, LLVMValueRef offsets,
                                     LLVMValueRef value)
{
    spilled places = spill(l, 0, offsets);
    spilled data = spill(l, 1, value ? value : LLVMConstNull(cells_type(l, where, l->lanes)));
    lane_loop loop = begin_lanes(l);
    LLVMValueRef pointer = pointer_add(l, where->base, read_lane(l, places, loop.lane));
    LLVMValueRef access =
        access_scalar(l, where, pointer, value ? read_lane(l, data, loop.lane) : NULL);
    if (!value)
        write_lane(l, data, loop.lane, access);
    end_lanes(l, &loop);
    return value ? NULL : unspill(l, data);
}

LLVMValueRef load_cells(lowering *l, const address *where, LLVMValueRef pointer, uint32_t count)
{
    return annotate(l, where, LLVMBuildLoad2(l->b, cells_type(l, where, count), pointer, ""));
}

/* The components of a run, one after another, each in the slow way. */
static void access_apart(lowering *l, run *r, LLVMValueRef offsets)
{
    bool is_ordered = r->where.access->op != TINCT_OP_ATOMIC && r->where.access->order;
    for (uint32_t k = 0; k < r->count; k++) {
        address where = r->where;
        LLVMValueRef value = r->stores ? r->values[k] : NULL;
        where.base = pointer_add(
            l, where.base, integer(l->i64, (int64_t)r->places[k] * tinct_type_size(where.type)));
        bool has_hardware = !is_ordered && is_wide_enough(&where, value ? l->target->scatter_from
                                                                        : l->target->gather_from);
        LLVMValueRef loaded =
            has_hardware
                ? access_masked(l, &where, pointer_add(l, where.base, offsets), l->mask, value)
                : access_each_lane(l, &where, offsets, value);
        r->values[k] = value ? value : loaded;
    }
}

LLVMValueRef gather_cells(lowering *l, const address *where, LLVMValueRef offsets)
{
    run r = {*where, .count = 1};
    access_apart(l, &r, offsets);
    return r.values[0];
}

/* The run at `first` with `mask`, if `condition` holds. The caller then writes the other way. */
static choice try_run(lowering *l, run *r, LLVMValueRef condition, LLVMValueRef first,
                      LLVMValueRef mask, LLVMValueRef *slots)
{
    choice c = choose_if(l, condition, NULL);
    access_run(l, r, first, mask);
    for (uint32_t k = 0; k < r->count && !r->stores; k++)
        LLVMBuildStore(l->b, r->values[k], slots[k] = new_slot(l, LLVMTypeOf(r->values[k])));
    end_way(l, &c, NULL, c.other);
    return c;
}

static void end_try(lowering *l, run *r, const choice *c, LLVMValueRef *slots)
{
    for (uint32_t k = 0; k < r->count && !r->stores; k++)
        LLVMBuildStore(l->b, r->values[k], slots[k]);
    end_choice(l, c, NULL);
    for (uint32_t k = 0; k < r->count && !r->stores; k++)
        r->values[k] = load_slot(l, slots[k]);
}

static void access_linear(lowering *l, run *r)
{
    LLVMValueRef first = first_pointer(l, &r->where);
    bool can_mask = is_wide_enough(&r->where, l->target->masked_from);
    if (is_full(l) || (can_mask && (!r->stores || l->target->mask_registers))) {
        access_run(l, r, first, l->mask);
        return;
    }

    /* Without mask registers a masked store is slow, and most masks turn out full. */
    LLVMValueRef slots[MAX_GROUP];
    choice c = try_run(l, r, every_lane(l, l->mask), first, l->all_lanes, slots);
    r->where.base = first;
    if (can_mask)
        access_run(l, r, first, l->mask);
    else
        access_apart(l, r, lane_steps(l, l->i32, r->where.stride));
    end_try(l, r, &c, slots);
}

/* An address that is usually linear, such as a clamped one, is tested for that. */
static void access_likely_linear(lowering *l, run *r)
{
    LLVMValueRef offsets = lane_offsets(l, &r->where);
    LLVMValueRef first = LLVMBuildExtractElement(l->b, offsets, integer(l->i32, 0), "");
    LLVMValueRef agrees =
        LLVMBuildICmp(l->b, LLVMIntEQ, offsets, in_lanes(l, first, r->where.stride), "");
    bool can_mask = is_wide_enough(&r->where, l->target->masked_from);
    agrees = can_mask ? LLVMBuildOr(l->b, agrees, LLVMBuildNot(l->b, l->mask, ""), "")
                      : LLVMBuildAnd(l->b, agrees, l->mask, "");
    LLVMValueRef slots[MAX_GROUP];
    choice c = try_run(l, r, every_lane(l, agrees), pointer_add(l, r->where.base, first),
                       can_mask ? l->mask : l->all_lanes, slots);
    access_apart(l, r, offsets);
    end_try(l, r, &c, slots);
}

/* The `select` between two linear addresses that a load's offset is, but for a constant; or NULL.
 * That is a row which runs on into another block. */
static const tinct_inst *find_two_runs(const lowering *l, const run *r, int64_t *shift)
{
    const tinct_inst *offset = &l->body[r->where.access->args[1]];
    *shift = 0;
    if (offset->op == TINCT_OP_ADD && is_constant(fact_of(l, offset->args[1]))) {
        *shift = (int64_t)fact_of(l, offset->args[1])->range.low;
        offset = &l->body[offset->args[0]];
    }
    if (offset->op != TINCT_OP_SELECT || r->stores || !is_uniform(l, r->where.access->args[0]) ||
        !is_wide_enough(&r->where, l->target->masked_from))
        return NULL;
    for (uint32_t side = 1; side <= 2; side++) {
        const fact *f = fact_of(l, offset->args[side]);
        if (f->shape != SHAPE_LINEAR || f->stride != r->where.stride)
            return NULL;
    }
    return offset;
}

static void load_two_runs(lowering *l, run *r, const tinct_inst *choice_of, int64_t shift)
{
    LLVMValueRef chosen = vector_of(l, choice_of->args[0]);
    LLVMValueRef base = pointer_add(l, r->where.base, integer(l->i64, shift));
    run other = *r;
    access_run(l, r, pointer_add(l, base, scalar_of(l, choice_of->args[1])),
               LLVMBuildAnd(l->b, l->mask, chosen, ""));
    access_run(l, &other, pointer_add(l, base, scalar_of(l, choice_of->args[2])),
               LLVMBuildAnd(l->b, l->mask, LLVMBuildNot(l->b, chosen, ""), ""));
    for (uint32_t k = 0; k < r->count; k++)
        r->values[k] = LLVMBuildSelect(l->b, chosen, r->values[k], other.values[k], "");
}

static bool is_kept(const lowering *l, tinct_ref at)
{
    tinct_ref load = fact_of(l, at)->kept;
    return load && (!fact_of(l, load)->carried || is_narrow(l, l->body[load].args[0]));
}

static const char *describe_scattered(const lowering *l, const run *r)
{
    if (can_stream(l, &r->where))
        return r->stores ? "store of several rounds at once, transposed"
                         : "load of several rounds at once, transposed";
    if (r->stores)
        return "scatter";
    return is_kept(l, (tinct_ref)(r->where.access - l->body)) ? "gather in the first round only"
                                                              : "gather";
}

static void access_all(lowering *l, run *r)
{
    const tinct_inst *access = r->where.access;
    tinct_ref at = (tinct_ref)(access - l->body);
    bool is_run = (access->op == TINCT_OP_ATOMIC || !access->order) && suits_run(l, r);
    int64_t shift;
    const tinct_inst *two_runs = is_run ? find_two_runs(l, r, &shift) : NULL;
    if (is_run && r->where.shape == SHAPE_LINEAR) {
        if (r->where.stride > tinct_type_size(r->where.type))
            note(l, access, "access to interleaved cells, with shuffles");
        access_linear(l, r);
    } else if (r->count == 1 && is_table(l, at)) {
        r->values[0] = look_up(l, at);
    } else if (two_runs) {
        note(l, access, "load of two runs of cells, blended");
        load_two_runs(l, r, two_runs, shift);
    } else if (is_run && r->where.stride > 0) {
        note(l, access, "access that tests whether its cells are adjacent");
        access_likely_linear(l, r);
    } else {
        note(l, access, describe_scattered(l, r));
        access_apart(l, r, lane_offsets(l, &r->where));
    }
}

static LLVMValueRef access_lanes(lowering *l, address where, LLVMValueRef value)
{
    run r = {where, .stores = value != NULL, .count = 1, .values = {value}};
    access_all(l, &r);
    return r.values[0];
}

/* Does all the accesses of a group, where its leader stands. */
static void lower_group(lowering *l, tinct_ref leader)
{
    int64_t lowest = INT64_MAX;
    for (tinct_ref at = leader; at; at = fact_of(l, at)->next_in_group) {
        int64_t shift = constant_shift(l->known, &l->body[at]);
        lowest = shift < lowest ? shift : lowest;
    }
    run r = {address_of(l, &l->body[leader]), .stores = l->body[leader].op == TINCT_OP_STORE};
    r.where.base = pointer_add(
        l, r.where.base, integer(l->i64, lowest - constant_shift(l->known, &l->body[leader])));
    r.where.tag = TAG_ANY;
    for (tinct_ref at = leader; at; at = fact_of(l, at)->next_in_group, r.count++) {
        int64_t distance = constant_shift(l->known, &l->body[at]) - lowest;
        r.places[r.count] = (uint32_t)distance / tinct_type_size(r.where.type);
        r.values[r.count] =
            r.stores ? to_stored(l, r.where.type, vector_of(l, l->body[at].args[2])) : NULL;
    }
    access_all(l, &r);
    uint32_t k = 0;
    for (tinct_ref at = leader; at && !r.stores; at = fact_of(l, at)->next_in_group)
        l->values[at] = from_stored(l, r.where.type, r.values[k++]);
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
    l->kept[at] = new_slot(l, cells_type(l, &where, l->lanes));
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

/* Neighbours are loaded together for the sake of those that are not from a table. */
static bool is_loaded_with_others(lowering *l, tinct_ref at)
{
    const fact *f = fact_of(l, at);
    if (!f->is_neighbour)
        return f->is_grouped;
    bool is_wanted = !is_table(l, at);
    for (tinct_ref k = f->next_in_group; k && !f->follows; k = fact_of(l, k)->next_in_group)
        is_wanted |= !is_table(l, k);
    return is_wanted && can_load_neighbours(l, at);
}

LLVMValueRef lower_load(lowering *l, tinct_ref at)
{
    const fact *f = fact_of(l, at);
    if (is_loaded_with_others(l, at)) {
        if (!f->follows)
            (f->is_neighbour ? load_neighbours : lower_group)(l, at);
        return l->values[at];
    }
    address where = address_of(l, &l->body[at]);
    if (is_kept(l, at))
        return from_stored(l, where.type, load_kept(l, at, where));
    bool streams = can_stream(l, &where);
    return from_stored(l, where.type, streams ? load_streaming(l, where) : load_lanes(l, where));
}

void lower_store(lowering *l, tinct_ref at)
{
    if (fact_of(l, at)->is_grouped) {
        if (!fact_of(l, at)->follows)
            lower_group(l, at);
        return;
    }
    tinct_ref value = l->body[at].args[2];
    address where = address_of(l, &l->body[at]);
    if (where.shape != SHAPE_UNIFORM) {
        LLVMValueRef stored = to_stored(l, where.type, vector_of(l, value));
        (can_stream(l, &where) ? store_streaming : store_lanes)(l, where, stored);
        if (is_kept(l, at))
            update_kept(l, at, stored);
        return;
    }

    /* The lanes race for one cell, and any of them may win. */
    LLVMValueRef winner =
        is_uniform(l, value) ? scalar_of(l, value) : lane_of(l, value, first_lane(l, l->mask));
    access_scalar(l, &where, first_pointer(l, &where), to_stored(l, where.type, winner));
}
