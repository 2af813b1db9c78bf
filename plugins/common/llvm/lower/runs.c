/*
 * Accesses whose lanes are a few cells apart, as plain vector loads and stores. Where components
 * are interleaved, the cells from the first lane's to the last's are cut into vectors and shuffled.
 */
#include "lowering.h"

/* With more cells than this for each one that is wanted, a gather moves less. */
enum { MAX_SPARSENESS = 4 };

static int step_of(const run *r)
{
    return (int)(r->where.stride / tinct_type_size(r->where.type));
}

static bool has_holes(const run *r)
{
    return step_of(r) > (int)r->count;
}

bool suits_run(const lowering *l, const run *r)
{
    int64_t size = tinct_type_size(r->where.type);
    int64_t stride = r->where.stride;
    return stride && stride % size == 0 && stride >= -size &&
           stride <= MAX_SPARSENESS * size * r->count &&
           (!r->stores || !has_holes(r) || l->target->mask_registers);
}

/* One vector of adjacent cells. */
static LLVMValueRef access_piece(lowering *l, const run *r, LLVMValueRef pointer, LLVMValueRef mask,
                                 LLVMValueRef value)
{
    if (mask != l->all_lanes)
        return access_masked(l, &r->where, pointer, mask, value);
    return value ? store_scalar(l, &r->where, pointer, value)
                 : load_cells(l, &r->where, pointer, l->lanes);
}

static LLVMValueRef cell_pointer(lowering *l, const run *r, LLVMValueRef first, int64_t cell)
{
    return pointer_add(l, first, integer(l->i64, cell * tinct_type_size(r->where.type)));
}

static LLVMValueRef reversed(lowering *l, LLVMValueRef vector)
{
    return vector ? pick_lanes(l, vector, NULL, l->lanes, (int)l->lanes - 1, -1) : NULL;
}

static LLVMValueRef shuffle(lowering *l, LLVMValueRef x, LLVMValueRef y, const uint32_t *picks)
{
    LLVMValueRef constants[MAX_LANES];
    for (uint32_t k = 0; k < l->lanes; k++)
        constants[k] = integer(l->i32, picks[k]);
    return LLVMBuildShuffleVector(l->b, x, y, LLVMConstVector(constants, l->lanes), "");
}

/* Puts into `piece`, whose first cell is `start`, the lanes of a component that belong there. */
static LLVMValueRef deposit(lowering *l, const run *r, uint32_t start, LLVMValueRef piece,
                            uint32_t place, LLVMValueRef lanes)
{
    uint32_t step = (uint32_t)step_of(r);
    uint32_t picks[MAX_LANES];
    for (uint32_t k = 0; k < l->lanes; k++)
        picks[k] = (start + k) % step == place ? l->lanes + (start + k) / step : k;
    return shuffle(l, piece, lanes, picks);
}

/* The reverse: takes the lanes of a component that `piece` holds. */
static LLVMValueRef withdraw(lowering *l, const run *r, uint32_t start, LLVMValueRef piece,
                             uint32_t place, LLVMValueRef lanes)
{
    uint32_t picks[MAX_LANES];
    for (uint32_t k = 0; k < l->lanes; k++) {
        uint32_t cell = k * (uint32_t)step_of(r) + place;
        picks[k] = cell >= start && cell < start + l->lanes ? l->lanes + cell - start : k;
    }
    return shuffle(l, lanes, piece, picks);
}

static LLVMValueRef piece_mask(lowering *l, const run *r, uint32_t start, LLVMValueRef mask)
{
    uint32_t step = (uint32_t)step_of(r);
    uint32_t wanted = 0;
    uint32_t picks[MAX_LANES];
    for (uint32_t k = 0; k < r->count; k++)
        wanted |= 1U << r->places[k];
    for (uint32_t k = 0; k < l->lanes; k++)
        picks[k] = wanted >> (start + k) % step & 1 ? (start + k) / step : l->lanes;
    return shuffle(l, mask, LLVMConstNull(LLVMTypeOf(mask)), picks);
}

/* The cells from the first lane's first to the last lane's last. */
static uint32_t span_of(const lowering *l, const run *r)
{
    uint32_t last = 0;
    for (uint32_t k = 0; k < r->count; k++)
        last = r->places[k] > last ? r->places[k] : last;
    return step_of(r) * (l->lanes - 1) + last + 1;
}

/* The last piece overlaps the one before it, so as not to reach past the last lane's element. Even
 * under a mask, a store there would stall the next step's loads. */
static uint32_t piece_start(const lowering *l, const run *r, uint32_t next)
{
    return next + l->lanes > span_of(l, r) ? span_of(l, r) - l->lanes : next;
}

static void store_interleaved(lowering *l, const run *r, LLVMValueRef first, LLVMValueRef mask)
{
    for (uint32_t next = 0; next < span_of(l, r); next += l->lanes) {
        uint32_t start = piece_start(l, r, next);
        LLVMValueRef piece = LLVMGetPoison(LLVMTypeOf(r->values[0]));
        for (uint32_t k = 0; k < r->count; k++)
            piece = deposit(l, r, start, piece, r->places[k], r->values[k]);
        access_piece(l, r, cell_pointer(l, r, first, start), piece_mask(l, r, start, mask), piece);
    }
}

/* With every lane active the cells between are readable too. */
static void load_interleaved(lowering *l, run *r, LLVMValueRef first, LLVMValueRef mask)
{
    for (uint32_t k = 0; k < r->count; k++)
        r->values[k] = LLVMGetPoison(cells_type(l, &r->where, l->lanes));
    for (uint32_t next = 0; next < span_of(l, r); next += l->lanes) {
        uint32_t start = piece_start(l, r, next);
        LLVMValueRef piece =
            access_piece(l, r, cell_pointer(l, r, first, start),
                         mask == l->all_lanes ? mask : piece_mask(l, r, start, mask), NULL);
        for (uint32_t k = 0; k < r->count; k++)
            r->values[k] = withdraw(l, r, start, piece, r->places[k], r->values[k]);
    }
}

void access_run(lowering *l, run *r, LLVMValueRef first, LLVMValueRef mask)
{
    LLVMValueRef value = r->stores ? r->values[0] : NULL;
    if (step_of(r) > 1 && r->stores) {
        store_interleaved(l, r, first, mask);
    } else if (step_of(r) > 1) {
        load_interleaved(l, r, first, mask);
    } else if (step_of(r) == 1) {
        LLVMValueRef loaded = access_piece(l, r, first, mask, value);
        r->values[0] = value ? value : loaded;
    } else {
        first = cell_pointer(l, r, first, 1 - (int64_t)l->lanes);
        LLVMValueRef loaded = access_piece(l, r, first, reversed(l, mask), reversed(l, value));
        r->values[0] = value ? value : reversed(l, loaded);
    }
}
