/*
 * Streaming loads. Every few rounds each lane fetches its next cells with one plain load, and the
 * rows are transposed into a tile that serves those rounds.
 */
#include "lowering.h"

enum { ROW_BYTES = 32, MAX_ROUNDS = ROW_BYTES / 4 };

static uint32_t tile_rounds(const address *where)
{
    return ROW_BYTES / tinct_type_size(where->type);
}

bool can_stream(const lowering *l, const address *where)
{
    return l->lanes >= tile_rounds(where) && is_narrow(l, where->access->args[0]);
}

/* The rows of `count` lanes, end to end: of `first`, and of those a row's length further on. */
static LLVMValueRef load_rows(lowering *l, const address *where, spilled offsets, uint32_t first,
                              uint32_t count)
{
    uint32_t row = tile_rounds(where);
    if (count == 1) {
        LLVMValueRef offset = read_lane(l, offsets, integer(l->i64, first));
        return load_cells(l, where, pointer_add(l, where->base, offset), row);
    }
    LLVMValueRef low = load_rows(l, where, offsets, first, count / 2);
    LLVMValueRef high = load_rows(l, where, offsets, first + row * count / 2, count / 2);
    return pick_lanes(l, low, high, row * count, 0, 1);
}

/* Swaps one bit of the vectors' numbers with the same bit of the lanes' numbers. */
static void exchange(lowering *l, LLVMValueRef *low, LLVMValueRef *high, uint32_t bit)
{
    LLVMValueRef picks[2][MAX_LANES];
    for (uint32_t k = 0; k < l->lanes; k++) {
        picks[0][k] = integer(l->i32, k & bit ? l->lanes + k - bit : k);
        picks[1][k] = integer(l->i32, k & bit ? l->lanes + k : k + bit);
    }
    LLVMValueRef x = *low;
    *low = LLVMBuildShuffleVector(l->b, x, *high, LLVMConstVector(picks[0], l->lanes), "");
    *high = LLVMBuildShuffleVector(l->b, x, *high, LLVMConstVector(picks[1], l->lanes), "");
}

static LLVMValueRef tile_entry(const lowering *l, LLVMValueRef tile, LLVMValueRef round)
{
    return LLVMBuildGEP2(l->b, LLVMGetElementType(LLVMGetAllocatedType(tile)), tile, &round, 1, "");
}

static void fill_tile(lowering *l, const address *where, LLVMValueRef offsets, LLVMValueRef tile)
{
    uint32_t rounds = tile_rounds(where);
    spilled places = spill(l, 0, offsets);
    LLVMValueRef vectors[MAX_ROUNDS];
    for (uint32_t k = 0; k < rounds; k++)
        vectors[k] = load_rows(l, where, places, k, l->lanes / rounds);
    for (uint32_t bit = 1; bit < rounds; bit *= 2)
        for (uint32_t k = 0; k < rounds; k++)
            if (!(k & bit))
                exchange(l, &vectors[k], &vectors[k + bit], bit);
    for (uint32_t k = 0; k < rounds; k++)
        with_tag(l, LLVMBuildStore(l->b, vectors[k], tile_entry(l, tile, integer(l->i32, k))),
                 TAG_TILE);
}

/* Fills the tile unless a row would run past the buffer's end, and says whether it did. */
static void refill(lowering *l, address where, LLVMValueRef tile, LLVMValueRef is_filled)
{
    LLVMValueRef start = where.base;
    LLVMValueRef offsets = lane_offsets(l, &where);
    LLVMTypeRef type = LLVMTypeOf(offsets);
    LLVMValueRef moved =
        LLVMBuildTrunc(l->b, LLVMBuildPtrDiff2(l->b, l->i8, where.base, start, ""), l->i32, "");
    offsets = LLVMBuildSelect(l->b, l->mask, LLVMBuildAdd(l->b, offsets, splat(l, moved), ""),
                              integer(type, 0), "");
    where.base = start;

    tinct_inst measure = {.op = TINCT_OP_SIZE, .args = where.access->args, .arg_count = 1};
    LLVMValueRef size = combine(l, TINCT_OP_MIN, TINCT_U64, l->target->launch_value(l, &measure),
                                integer(l->i64, INT32_MAX));
    LLVMValueRef last =
        LLVMBuildSub(l->b, LLVMBuildTrunc(l->b, size, l->i32, ""), integer(l->i32, ROW_BYTES), "");
    LLVMValueRef fits = every_lane(l, LLVMBuildICmp(l->b, LLVMIntSLE, offsets, splat(l, last), ""));
    LLVMBuildStore(l->b, fits, is_filled);
    LLVMBasicBlockRef done = new_block(l, "refilled");
    leave_if(l, LLVMBuildNot(l->b, fits, ""), done, true);
    fill_tile(l, &where, offsets, tile);
    enter_block(l, done);
}

LLVMValueRef load_streaming(lowering *l, address where)
{
    LLVMTypeRef type = LLVMVectorType(stored_type(l, where.type), l->lanes);
    LLVMValueRef tile = new_slot(l, LLVMArrayType2(type, tile_rounds(&where)));
    LLVMValueRef is_filled = new_slot(l, l->i1);
    LLVMValueRef round = LLVMBuildAnd(l->b, l->round, integer(l->i32, tile_rounds(&where) - 1), "");
    LLVMBasicBlockRef ready = new_block(l, "tile");
    leave_if(l, LLVMBuildIsNotNull(l->b, round, ""), ready, false);
    refill(l, where, tile, is_filled);
    enter_block(l, ready);

    choice c = choose_if(l, load_slot(l, is_filled), type);
    end_way(l, &c,
            with_tag(l, LLVMBuildLoad2(l->b, type, tile_entry(l, tile, round), ""), TAG_TILE),
            c.other);
    return end_choice(l, &c, load_lanes(l, where));
}
