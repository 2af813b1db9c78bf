/* Where in a row the interior's constraints hold. */
#include "codegen.h"

/* Keeps the arithmetic on constraints from overflowing: a 64-bit index beyond it has no interior.
 */
static const int64_t MODEST = (int64_t)1 << 40;

static void forbid_unless(lowering *l, row *r, LLVMValueRef condition)
{
    r->interior_end = LLVMBuildSelect(l->b, condition, r->interior_end, number(l, 0), "");
}

static LLVMValueRef row_value(lowering *l, row *r, tinct_ref value)
{
    tinct_type type = l->body[value].type;
    LLVMValueRef first = as_i64(l, value);
    if (tinct_type_size(type) == 8) {
        LLVMValueRef shifted =
            LLVMBuildAdd(l->b, first, number(l, type == TINCT_I64 ? MODEST : 0), "");
        forbid_unless(l, r, LLVMBuildICmp(l->b, LLVMIntULT, shifted, number(l, 2 * MODEST), ""));
    }
    return first;
}

/* The highest or lowest that a value gets, over all rounds of inner loops, at the start of the row.
 */
static LLVMValueRef extreme(lowering *l, row *r, tinct_ref value, bool highest)
{
    if (value == TINCT_NO_REF)
        return number(l, 0);
    const tinct_inst *inst = &l->body[value];
    const fact *f = &l->known->of[value];
    if (f->level != LEVEL_SPAN || is_constant(f))
        return row_value(l, r, value);
    if (f->same != TINCT_NO_REF)
        return extreme(l, r, f->same, highest);
    switch (inst->op) {
    case TINCT_OP_CAST: return extreme(l, r, inst->args[0], highest);
    case TINCT_OP_NEG: return LLVMBuildNeg(l->b, extreme(l, r, inst->args[0], !highest), "");
    case TINCT_OP_FOR:
        return LLVMBuildSub(l->b, extreme(l, r, inst->args[highest], highest), number(l, highest),
                            "");
    default: {
        LLVMValueRef first = extreme(l, r, inst->args[0], highest);
        return combine(l, inst->op, TINCT_I64, first,
                       extreme(l, r, inst->args[1], highest != (inst->op == TINCT_OP_SUB)));
    }
    }
}

/* At position t the constraint holds if slack + slope * t >= 0. */
static void narrow_interior(lowering *l, row *r, const constraint *c)
{
    int64_t slope = slope_of(l->known, c);
    LLVMValueRef slack =
        LLVMBuildMul(l->b, extreme(l, r, c->large, false), number(l, c->times), "");
    slack = LLVMBuildSub(
        l->b, slack, LLVMBuildAdd(l->b, extreme(l, r, c->small, true), number(l, c->gap), ""), "");
    if (slope > 0) {
        LLVMValueRef first = LLVMBuildNeg(l->b, floor_divide(l, slack, number(l, slope)), "");
        r->interior_begin = combine(l, TINCT_OP_MAX, TINCT_I64, r->interior_begin, first);
    } else if (slope < 0) {
        LLVMValueRef end =
            LLVMBuildAdd(l->b, floor_divide(l, slack, number(l, -slope)), number(l, 1), "");
        r->interior_end = combine(l, TINCT_OP_MIN, TINCT_I64, r->interior_end, end);
    } else {
        forbid_unless(l, r, LLVMBuildICmp(l->b, LLVMIntSGE, slack, number(l, 0), ""));
    }
}

void find_interior(lowering *l, row *r, const facts *interior)
{
    r->interior_begin = number(l, 0);
    r->interior_end = r->length;
    l->indices[interior->axis] = r->start;
    lower_row_values(l, interior);
    for (uint32_t k = 0; k < interior->constraints.count; k++)
        narrow_interior(l, r, &interior->constraints.items[k]);
}
