/* Gathers of cells that lie side by side, as one row for each lane. */
#include "tiles.h"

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
