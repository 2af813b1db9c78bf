/* Finding, loading and transposing a row for each lane. */
#include "tiles.h"

uint32_t cells_per_entry(const address *where)
{
    return tinct_type_size(where->type) < 4 ? 4 / tinct_type_size(where->type) : 1;
}

LLVMTypeRef entries_type(const lowering *l, const address *where, uint32_t count)
{
    return cells_per_entry(where) > 1 ? LLVMVectorType(l->i32, count) : cells_type(l, where, count);
}

LLVMValueRef row_pointer(lowering *l, const address *where, LLVMValueRef offsets, uint32_t lane)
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

void transpose(lowering *l, LLVMValueRef *vectors, uint32_t row)
{
    for (uint32_t bit = 1; bit < row; bit *= 2)
        for (uint32_t k = 0; k < row; k++)
            if (!(k & bit))
                exchange(l, &vectors[k], &vectors[k + bit], bit);
}

void load_transposed(lowering *l, const address *where, LLVMValueRef offsets, uint32_t row,
                     LLVMValueRef *vectors)
{
    for (uint32_t k = 0; k < row; k++)
        vectors[k] = load_rows(l, where, offsets, row, k, l->lanes / row);
    transpose(l, vectors, row);
}

LLVMValueRef row_offsets(lowering *l, const address *where, int64_t shift)
{
    offset_sum offset = sum_of(l->known, where->access->args[1]);
    offset.constant += (uint32_t)shift;
    LLVMValueRef offsets = lower_sum(l, &offset);
    return LLVMBuildSelect(l->b, l->mask, offsets, LLVMConstNull(LLVMTypeOf(offsets)), "");
}

LLVMValueRef count_starts(lowering *l, const address *where, uint32_t bytes)
{
    LLVMValueRef size = combine(l, TINCT_OP_MIN, TINCT_U64, buffer_size(l, where),
                                integer(l->i64, (int64_t)INT32_MAX + 1));
    return splat(l, call_simple(l, "llvm.usub.sat", LLVMBuildTrunc(l->b, size, l->i32, ""),
                                integer(l->i32, bytes - 1)));
}

LLVMValueRef rows_fit(lowering *l, const address *where, LLVMValueRef offsets, uint32_t row)
{
    LLVMValueRef starts = count_starts(l, where, row * tinct_type_size(where->type));
    return every_lane(l, LLVMBuildICmp(l->b, LLVMIntULT, offsets, starts, ""));
}
