/* An access that moves on by one cell in each round of a loop goes through a tile of rounds. */
#include "tiles.h"

enum { STREAM_BYTES = 32, MAX_ROW = STREAM_BYTES / 4 };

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
    LLVMValueRef vectors[MAX_ROW] = {0};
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
    LLVMValueRef vectors[MAX_ROW] = {0};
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
