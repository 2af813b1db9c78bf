/*
 * In place of a gather among so few cells that they fit in some registers, such as a palette's, all
 * of them are loaded as words, and each lane picks its own.
 */
#include "lowering.h"

/* The words of a buffer that a load can reach. */
typedef struct table {
    address where;
    uint64_t first, count;
} table;

static table table_of(lowering *l, tinct_ref load)
{
    const fact *f = fact_of(l, load);
    address where = address_of(l, &l->body[load]);
    uint64_t end = (uint64_t)f->last_offset + tinct_type_size(where.type);
    uint64_t limit = limit_of(l, where.access->args[0]);
    uint64_t first = f->first_offset / 4;
    return (table){where, first, ((end < limit ? end : limit) + 3) / 4 - first};
}

bool is_table(lowering *l, tinct_ref at)
{
    const tinct_inst *load = &l->body[at];
    if (!l->target->permute || l->lanes < l->target->permute_lanes || load->op != TINCT_OP_LOAD ||
        load->order || tinct_type_size(load->type) > 4 ||
        l->body[load->args[0]].op != TINCT_OP_BUFFER)
        return false;
    table t = table_of(l, at);
    return t.count && t.count <= l->target->table_bytes / 4 &&
           t.first + t.count <= limit_of(l, load->args[0]) / 4;
}

/* A register's worth of its words from `first` on, of which there may be fewer. */
static LLVMValueRef load_words(lowering *l, const table *t, uint32_t first)
{
    uint32_t width = l->target->permute_lanes;
    address where = t->where;
    LLVMValueRef pointer =
        pointer_add(l, where.base, integer(l->i64, 4 * (int64_t)(t->first + first)));
    LLVMValueRef present[MAX_LANES];
    for (uint32_t k = 0; k < width; k++)
        present[k] = integer(l->i1, first + k < t->count);
    where.type = TINCT_U32;
    return access_masked(l, &where, pointer, LLVMConstVector(present, width), NULL);
}

/* From the `span` words that start at `first`. The indices' higher bits have led here. */
static LLVMValueRef pick_words(lowering *l, const table *t, LLVMValueRef indices, uint32_t first,
                               uint32_t span)
{
    if (span == l->target->permute_lanes)
        return call_intrinsic(l, l->target->permute, NULL, 0,
                              (LLVMValueRef[]){load_words(l, t, first), indices}, 2);
    LLVMValueRef low = pick_words(l, t, indices, first, span / 2);
    if (first + span / 2 >= t->count)
        return low;
    LLVMValueRef high = pick_words(l, t, indices, first + span / 2, span / 2);
    LLVMValueRef bit = LLVMBuildAnd(l->b, indices, integer(LLVMTypeOf(indices), span / 2), "");
    return LLVMBuildSelect(l->b, LLVMBuildIsNull(l->b, bit, ""), low, high, "");
}

static LLVMValueRef pick_for_lanes(lowering *l, const table *t, LLVMValueRef indices,
                                   uint32_t first, uint32_t count)
{
    if (count == l->target->permute_lanes)
        return pick_words(l, t, pick_lanes(l, indices, NULL, count, (int)first, 1), 0,
                          l->target->table_bytes / 4);
    LLVMValueRef low = pick_for_lanes(l, t, indices, first, count / 2);
    LLVMValueRef high = pick_for_lanes(l, t, indices, first + count / 2, count / 2);
    return pick_lanes(l, low, high, count, 0, 1);
}

static LLVMValueRef pick_cells(lowering *l, const table *t)
{
    offset_sum offset = sum_of(l->known, t->where.access->args[1]);
    offset.constant -= 4 * (uint32_t)t->first;
    LLVMValueRef offsets = lower_sum(l, &offset);
    LLVMTypeRef words = LLVMTypeOf(offsets);
    LLVMValueRef cells =
        pick_for_lanes(l, t, LLVMBuildLShr(l->b, offsets, integer(words, 2), ""), 0, l->lanes);
    if (tinct_type_size(t->where.type) < 4) {
        LLVMValueRef byte = LLVMBuildAnd(l->b, offsets, integer(words, 3), "");
        cells = LLVMBuildLShr(l->b, cells, LLVMBuildShl(l->b, byte, integer(words, 3), ""), "");
    }
    return LLVMBuildTruncOrBitCast(l->b, cells, cells_type(l, &t->where, l->lanes), "");
}

/* A buffer may be shorter than its limit. */
LLVMValueRef look_up(lowering *l, tinct_ref at)
{
    table t = table_of(l, at);
    note(l, t.where.access, "load from a small table, with permutes");
    LLVMValueRef end = integer(l->i64, 4 * (int64_t)(t.first + t.count));
    LLVMValueRef cells = new_slot(l, cells_type(l, &t.where, l->lanes));
    choice c =
        choose_usually(l, LLVMBuildICmp(l->b, LLVMIntUGE, buffer_size(l, &t.where), end, ""));
    LLVMBuildStore(l->b, pick_cells(l, &t), cells);
    end_way(l, &c, NULL, c.other);
    LLVMValueRef offsets = lane_offsets(l, &t.where);
    LLVMBuildStore(l->b, gather_cells(l, &t.where, offsets), cells);
    end_choice(l, &c, NULL);
    return load_slot(l, cells);
}
