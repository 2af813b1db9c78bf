/*
 * In place of several gathers, each lane fetches a row of adjacent cells with one plain load, and
 * the rows are transposed. A row holds the cells for the next few rounds of a loop, or neighbours.
 * Stores go the other way.
 */
#include "lowering.h"

enum { STREAM_BYTES = 32, MAX_ROW = STREAM_BYTES / 4 };

/* What is transposed is a cell, or a word of small ones. */
static uint32_t cells_per_entry(const address *where)
{
    return tinct_type_size(where->type) < 4 ? 4 / tinct_type_size(where->type) : 1;
}

static LLVMTypeRef entries_type(const lowering *l, const address *where, uint32_t count)
{
    return cells_per_entry(where) > 1 ? LLVMVectorType(l->i32, count) : cells_type(l, where, count);
}

static LLVMValueRef row_pointer(lowering *l, const address *where, LLVMValueRef offsets,
                                uint32_t lane)
{
    LLVMValueRef offset = LLVMBuildExtractElement(l->b, offsets, integer(l->i32, lane), "");
    return pointer_add(l, where->base, LLVMBuildZExt(l->b, offset, l->i64, ""));
}

/* The rows of `count` lanes, end to end: of `first`, and of those a row's length further on. */
static LLVMValueRef load_rows(lowering *l, const address *where, LLVMValueRef offsets, uint32_t row,
                              uint32_t first, uint32_t count)
{
    if (count == 1) {
        LLVMValueRef cells = load_cells(l, where, row_pointer(l, where, offsets, first),
                                        row * cells_per_entry(where));
        return LLVMBuildBitCast(l->b, cells, entries_type(l, where, row), "");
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

static void transpose(lowering *l, LLVMValueRef *vectors, uint32_t row)
{
    for (uint32_t bit = 1; bit < row; bit *= 2)
        for (uint32_t k = 0; k < row; k++)
            if (!(k & bit))
                exchange(l, &vectors[k], &vectors[k + bit], bit);
}

/* Gives each of the rows' cells as a vector. */
static void load_transposed(lowering *l, const address *where, LLVMValueRef offsets, uint32_t row,
                            LLVMValueRef *vectors)
{
    for (uint32_t k = 0; k < row; k++)
        vectors[k] = load_rows(l, where, offsets, row, k, l->lanes / row);
    transpose(l, vectors, row);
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
    LLVMValueRef size = combine(l, TINCT_OP_MIN, TINCT_U64, buffer_size(l, where),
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

static int direction_of(const lowering *l, const address *where)
{
    return fact_of(l, (tinct_ref)(where->access - l->body))->streams;
}

bool can_stream(const lowering *l, const address *where)
{
    return direction_of(l, where) && l->lanes * cells_per_entry(where) >= tile_rounds(where) &&
           is_narrow(l, where->access->args[0]);
}

/* The values of some rounds, as vectors. Where it is not in use, the rounds go to memory singly. */
typedef struct tile {
    address where;
    uint32_t rounds, entries;
    bool is_backward;
    LLVMValueRef vectors, is_used; /* slots */
    LLVMValueRef round, cell;      /* the second in the order of memory */
} tile;

static tile new_tile(lowering *l, address where)
{
    tile t = {where, tile_rounds(&where), tile_rounds(&where) / cells_per_entry(&where),
              direction_of(l, &where) < 0, .is_used = new_slot(l, l->i1)};
    LLVMValueRef last = integer(l->i32, t.rounds - 1);
    t.vectors = new_slot(l, LLVMArrayType2(entries_type(l, &where, l->lanes), t.entries));
    t.round = LLVMBuildAnd(l->b, l->round, last, "");
    t.cell = t.is_backward ? LLVMBuildSub(l->b, last, t.round, "") : t.round;
    return t;
}

/* It is a load if `vector` is NULL. */
static LLVMValueRef access_tile(lowering *l, const tile *t, LLVMValueRef entry, LLVMValueRef vector)
{
    LLVMTypeRef type = entries_type(l, &t->where, l->lanes);
    LLVMValueRef pointer = LLVMBuildGEP2(l->b, type, t->vectors, &entry, 1, "");
    return with_tag(
        l, vector ? LLVMBuildStore(l->b, vector, pointer) : LLVMBuildLoad2(l->b, type, pointer, ""),
        TAG_TILE);
}

static LLVMValueRef read_tile(lowering *l, const tile *t)
{
    LLVMValueRef each = integer(l->i32, cells_per_entry(&t->where));
    LLVMValueRef entry = access_tile(l, t, LLVMBuildUDiv(l->b, t->cell, each, ""), NULL);
    if (t->rounds == t->entries)
        return entry;
    LLVMValueRef shift =
        LLVMBuildMul(l->b, LLVMBuildURem(l->b, t->cell, each, ""),
                     integer(l->i32, 8 * (int64_t)tinct_type_size(t->where.type)), "");
    return LLVMBuildTrunc(l->b, LLVMBuildLShr(l->b, entry, splat(l, shift), ""),
                          cells_type(l, &t->where, l->lanes), "");
}

/* Where the rows start, seen from the tile's first round or its last. */
static LLVMValueRef tile_offsets(lowering *l, const tile *t, bool is_last)
{
    int64_t length = STREAM_BYTES - tinct_type_size(t->where.type);
    return row_offsets(l, &t->where, is_last == t->is_backward ? 0 : -length);
}

/* What follows runs in only one of a tile's rounds, up to the block that this gives. */
static LLVMBasicBlockRef only_in_round(lowering *l, const tile *t, uint32_t round)
{
    LLVMBasicBlockRef done = new_block(l, "tile");
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntNE, t->round, integer(l->i32, round), ""), done, false);
    return done;
}

/* Fills the tile unless a row would run past an end of the buffer. */
static void refill(lowering *l, const tile *t)
{
    LLVMBasicBlockRef done = only_in_round(l, t, 0);
    LLVMValueRef offsets = tile_offsets(l, t, false);
    LLVMValueRef fits = rows_fit(l, &t->where, offsets, t->rounds);
    LLVMBuildStore(l->b, fits, t->is_used);
    leave_if(l, LLVMBuildNot(l->b, fits, ""), done, true);
    LLVMValueRef vectors[MAX_ROW];
    load_transposed(l, &t->where, offsets, t->entries, vectors);
    for (uint32_t k = 0; k < t->entries; k++)
        access_tile(l, t, integer(l->i32, k), vectors[k]);
    enter_block(l, done);
}

LLVMValueRef load_streaming(lowering *l, address where)
{
    tile t = new_tile(l, where);
    refill(l, &t);
    choice c = choose_if(l, load_slot(l, t.is_used), cells_type(l, &where, l->lanes));
    end_way(l, &c, read_tile(l, &t), c.other);
    return end_choice(l, &c, load_lanes(l, where));
}

/* A tile of stores is used if every lane will fill its row. */
static void open_tile(lowering *l, const tile *t)
{
    LLVMBasicBlockRef done = only_in_round(l, t, 0);
    LLVMValueRef left = LLVMBuildSub(l->b, scalar_of(l, l->body[l->loop->at].args[1]),
                                     scalar_of(l, l->loop->at), "");
    LLVMValueRef lasts =
        LLVMBuildICmp(l->b, LLVMIntUGE, left, integer(LLVMTypeOf(left), t->rounds), "");
    LLVMBuildStore(l->b, LLVMBuildAnd(l->b, lasts, every_lane(l, l->mask), ""), t->is_used);
    enter_block(l, done);
}

static void write_back(lowering *l, const tile *t)
{
    LLVMBasicBlockRef done = only_in_round(l, t, t->rounds - 1);
    LLVMValueRef offsets = tile_offsets(l, t, true);
    LLVMValueRef vectors[MAX_ROW];
    for (uint32_t k = 0; k < t->rounds; k++)
        vectors[k] = access_tile(l, t, integer(l->i32, k), NULL);
    transpose(l, vectors, t->rounds);
    for (uint32_t lane = 0; lane < l->lanes; lane++) {
        uint32_t k = lane % t->rounds;
        store_scalar(l, &t->where, row_pointer(l, &t->where, offsets, lane),
                     pick_lanes(l, vectors[k], NULL, t->rounds, (int)(lane - k), 1));
    }
    enter_block(l, done);
}

void store_streaming(lowering *l, address where, LLVMValueRef vector)
{
    tile t = new_tile(l, where);
    open_tile(l, &t);
    choice c = choose_if(l, load_slot(l, t.is_used), NULL);
    access_tile(l, &t, t.cell, vector);
    write_back(l, &t);
    end_way(l, &c, NULL, c.other);
    store_lanes(l, where, vector);
    end_choice(l, &c, NULL);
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
