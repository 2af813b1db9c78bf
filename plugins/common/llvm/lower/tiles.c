/*
 * In place of several gathers, each lane fetches a row of adjacent cells with one plain load, and
 * the rows are transposed. A row holds the cells for the next few rounds of a loop, or neighbours.
 */
#include "lowering.h"

enum { STREAM_BYTES = 32, MAX_ROW = STREAM_BYTES / 4 };

/* The rows of `count` lanes, end to end: of `first`, and of those a row's length further on. */
static LLVMValueRef load_rows(lowering *l, const address *where, LLVMValueRef offsets, uint32_t row,
                              uint32_t first, uint32_t count)
{
    if (count == 1) {
        LLVMValueRef offset = LLVMBuildExtractElement(l->b, offsets, integer(l->i32, first), "");
        offset = LLVMBuildZExt(l->b, offset, l->i64, "");
        return load_cells(l, where, pointer_add(l, where->base, offset), row);
    }
    LLVMValueRef low = load_rows(l, where, offsets, row, first, count / 2);
    LLVMValueRef high = load_rows(l, where, offsets, row, first + row * count / 2, count / 2);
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

/* Gives each of the rows' cells as a vector. */
static void load_transposed(lowering *l, const address *where, LLVMValueRef offsets, uint32_t row,
                            LLVMValueRef *vectors)
{
    for (uint32_t k = 0; k < row; k++)
        vectors[k] = load_rows(l, where, offsets, row, k, l->lanes / row);
    for (uint32_t bit = 1; bit < row; bit *= 2)
        for (uint32_t k = 0; k < row; k++)
            if (!(k & bit))
                exchange(l, &vectors[k], &vectors[k + bit], bit);
}

/* Each lane's offset from the start of the buffer, plus `shift`. An idle lane's is 0. */
static LLVMValueRef row_offsets(lowering *l, const address *where, int64_t shift)
{
    offset_sum offset = sum_of(l->known, where->access->args[1]);
    offset.constant += (uint32_t)shift;
    LLVMValueRef offsets = lower_sum(l, &offset);
    return LLVMBuildSelect(l->b, l->mask, offsets, LLVMConstNull(LLVMTypeOf(offsets)), "");
}

/* How many offsets there are from which `bytes` stay within the buffer, in every lane. */
static LLVMValueRef count_starts(lowering *l, const address *where, uint32_t bytes)
{
    tinct_inst measure = {.op = TINCT_OP_SIZE, .args = where->access->args, .arg_count = 1};
    LLVMValueRef size = combine(l, TINCT_OP_MIN, TINCT_U64, l->target->launch_value(l, &measure),
                                integer(l->i64, (int64_t)INT32_MAX + 1));
    return splat(l, call_simple(l, "llvm.usub.sat", LLVMBuildTrunc(l->b, size, l->i32, ""),
                                integer(l->i32, bytes - 1)));
}

static LLVMValueRef rows_fit(lowering *l, const address *where, LLVMValueRef offsets, uint32_t row)
{
    LLVMValueRef starts = count_starts(l, where, row * tinct_type_size(where->type));
    return every_lane(l, LLVMBuildICmp(l->b, LLVMIntULT, offsets, starts, ""));
}

static uint32_t tile_rounds(const address *where)
{
    return STREAM_BYTES / tinct_type_size(where->type);
}

bool can_stream(const lowering *l, const address *where)
{
    return l->lanes >= tile_rounds(where) && is_narrow(l, where->access->args[0]);
}

static LLVMValueRef tile_entry(const lowering *l, LLVMValueRef tile, LLVMValueRef round)
{
    return LLVMBuildGEP2(l->b, LLVMGetElementType(LLVMGetAllocatedType(tile)), tile, &round, 1, "");
}

/* Fills the tile unless a row would run past the buffer's end, and says whether it did. */
static void refill(lowering *l, const address *where, LLVMValueRef tile, LLVMValueRef is_filled)
{
    uint32_t rounds = tile_rounds(where);
    LLVMValueRef offsets = row_offsets(l, where, 0);
    LLVMValueRef fits = rows_fit(l, where, offsets, rounds);
    LLVMBuildStore(l->b, fits, is_filled);
    LLVMBasicBlockRef done = new_block(l, "refilled");
    leave_if(l, LLVMBuildNot(l->b, fits, ""), done, true);
    LLVMValueRef vectors[MAX_ROW];
    load_transposed(l, where, offsets, rounds, vectors);
    for (uint32_t k = 0; k < rounds; k++)
        with_tag(l, LLVMBuildStore(l->b, vectors[k], tile_entry(l, tile, integer(l->i32, k))),
                 TAG_TILE);
    enter_block(l, done);
}

LLVMValueRef load_streaming(lowering *l, address where)
{
    LLVMTypeRef type = cells_type(l, &where, l->lanes);
    LLVMValueRef tile = new_slot(l, LLVMArrayType2(type, tile_rounds(&where)));
    LLVMValueRef is_filled = new_slot(l, l->i1);
    LLVMValueRef round = LLVMBuildAnd(l->b, l->round, integer(l->i32, tile_rounds(&where) - 1), "");
    LLVMBasicBlockRef ready = new_block(l, "tile");
    leave_if(l, LLVMBuildIsNotNull(l->b, round, ""), ready, false);
    refill(l, &where, tile, is_filled);
    enter_block(l, ready);

    choice c = choose_if(l, load_slot(l, is_filled), type);
    end_way(l, &c,
            with_tag(l, LLVMBuildLoad2(l->b, type, tile_entry(l, tile, round), ""), TAG_TILE),
            c.other);
    return end_choice(l, &c, load_lanes(l, where));
}

bool can_load_neighbours(const lowering *l, tinct_ref at)
{
    return l->lanes >= NEIGHBOURS && is_narrow(l, l->body[at].args[0]);
}

/* Cells so small that a row is one word come from one gather. */
static void load_words(lowering *l, address where, LLVMValueRef offsets, uint32_t row,
                       LLVMValueRef *cells)
{
    LLVMTypeRef type = cells_type(l, &where, l->lanes);
    int64_t bits = 8 * (int64_t)tinct_type_size(where.type);
    where.type = row * bits > 32 ? TINCT_U64 : TINCT_U32;
    LLVMValueRef words = gather_cells(l, &where, offsets);
    for (uint32_t k = 0; k < row; k++)
        cells[k] = LLVMBuildTrunc(
            l->b, LLVMBuildLShr(l->b, words, integer(LLVMTypeOf(words), k * bits), ""), type, "");
}

/* At the ends of the buffer. A lane whose cell is outside will fault before it uses the value. */
static LLVMValueRef gather_if_inside(lowering *l, const address *where, LLVMValueRef offsets)
{
    LLVMValueRef outer = l->mask;
    LLVMValueRef starts = count_starts(l, where, tinct_type_size(where->type));
    l->mask = LLVMBuildAnd(l->b, outer, LLVMBuildICmp(l->b, LLVMIntULT, offsets, starts, ""), "");
    LLVMValueRef cells = gather_cells(l, where, offsets);
    l->mask = outer;
    return cells;
}

void load_neighbours(lowering *l, tinct_ref first)
{
    address where = address_of(l, &l->body[first]);
    int size = (int)tinct_type_size(where.type);
    int low = 0;
    int high = 0;
    for (tinct_ref at = first; at; at = fact_of(l, at)->next_in_group) {
        low = fact_of(l, at)->distance < low ? fact_of(l, at)->distance : low;
        high = fact_of(l, at)->distance > high ? fact_of(l, at)->distance : high;
    }
    int count = (high - low) / size + 1;
    bool is_pair = count <= 2 && (size == 2 || size == 8); /* which fills a word, or 16 bytes */
    uint32_t row = is_pair ? 2 : NEIGHBOURS;
    note(l, where.access, "load of neighbouring cells at once, transposed");
    where.tag = TAG_ANY;

    LLVMValueRef offsets = row_offsets(l, &where, low);
    LLVMValueRef cells[NEIGHBOURS];
    LLVMValueRef slots[NEIGHBOURS];
    choice c = choose_usually(l, rows_fit(l, &where, offsets, row));
    if (size < 4)
        load_words(l, where, offsets, row, cells);
    else
        load_transposed(l, &where, offsets, row, cells);
    for (int k = 0; k < count; k++)
        slots[k] = new_variable(l, cells[k]);
    end_way(l, &c, NULL, c.other);
    for (int k = 0; k < count; k++)
        LLVMBuildStore(l->b, gather_if_inside(l, &where, row_offsets(l, &where, low + k * size)),
                       slots[k]);
    end_choice(l, &c, NULL);

    for (tinct_ref at = first; at; at = fact_of(l, at)->next_in_group) {
        LLVMTypeRef type = LLVMVectorType(stored_type(l, l->body[at].type), l->lanes);
        LLVMValueRef held = load_slot(l, slots[(fact_of(l, at)->distance - low) / size]);
        l->values[at] = from_stored(l, l->body[at].type, LLVMBuildBitCast(l->b, held, type, ""));
    }
}
