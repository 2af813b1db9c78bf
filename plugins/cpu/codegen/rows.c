/*
 * The loops around a parallel task's body. A call covers a run of steps, row by row. In each row
 * the full vectors where the interior's constraints hold run one version of the body, with no mask,
 * and the rest run the general one.
 */
#include "codegen.h"

/* All are i64. */
typedef struct axis {
    LLVMValueRef low, extent;
} axis;

static LLVMValueRef bound_of(lowering *l, uint32_t k, bool is_high)
{
    return as_i64(l, l->known->loop->args[2 * (size_t)k + is_high]);
}

static uint32_t points_per_step(const lowering *l, uint32_t k)
{
    return k + 1 == l->known->axis ? generator_of(l)->blocks.rows : 1;
}

/* The extent of the axis before the lanes' counts blocks of rows. */
static axis axis_of(lowering *l, uint32_t k)
{
    LLVMValueRef low = bound_of(l, k, false);
    LLVMValueRef high = combine(l, TINCT_OP_MAX, TINCT_I64, low, bound_of(l, k, true));
    LLVMValueRef extent = LLVMBuildSub(l->b, high, low, "");
    LLVMValueRef each = number(l, points_per_step(l, k));
    LLVMValueRef has_rest = LLVMBuildIsNotNull(l->b, LLVMBuildURem(l->b, extent, each, ""), "");
    return (axis){low, LLVMBuildAdd(l->b, LLVMBuildUDiv(l->b, extent, each, ""),
                                    LLVMBuildZExt(l->b, has_rest, l->i64, ""), "")};
}

/* A window may depend on a load that is safe only if the loop runs. */
static void measure_windows(lowering *l, const windows *found, LLVMValueRef measured)
{
    LLVMBasicBlockRef done = new_block(l, "measured");
    for (uint32_t k = 0; k < l->known->loop->arg_count / 2; k++)
        leave_if(l, LLVMBuildIsNull(l->b, axis_of(l, k).extent, ""), done, false);
    lower_invariants(l, true);
    store_windows(l, found, pointer_add(l, measured, number(l, offsetof(box, windows))));
    enter_block(l, done);
}

void lower_measure(lowering *l, const windows *found)
{
    LLVMValueRef measured = LLVMGetParam(l->function, 1);
    LLVMValueRef scratch = number(l, 0);
    lower_invariants(l, false);
    for (uint32_t k = 0; k < l->known->loop->arg_count / 2; k++)
        LLVMBuildStore(l->b, axis_of(l, k).extent,
                       pointer_add(l, measured, number(l, 8 * (int64_t)k)));
    for (const tinct_inst *inst = l->body; inst->op != TINCT_OP_PARALLEL; inst++)
        if (inst->op == TINCT_OP_SCRATCH)
            scratch = scalar_of(l, inst->args[0]);
    LLVMBuildStore(l->b, scratch, pointer_add(l, measured, number(l, offsetof(box, scratch))));
    if (found->reaches.count)
        measure_windows(l, found, measured);
}

/* The indices on every axis but the lanes', from the row's number. */
static void set_outer_indices(lowering *l, LLVMValueRef rest)
{
    uint32_t outermost = l->known->axis == 0;
    for (uint32_t k = l->known->loop->arg_count / 2; k-- > 0;) {
        if (k == l->known->axis)
            continue;
        axis a = axis_of(l, k);
        LLVMValueRef extent = combine(l, TINCT_OP_MAX, TINCT_U64, a.extent, number(l, 1));
        bool is_last = k == outermost && points_per_step(l, k) == 1;
        LLVMValueRef along = is_last ? rest : LLVMBuildURem(l->b, rest, extent, "");
        along = LLVMBuildMul(l->b, along, number(l, points_per_step(l, k)), "");
        l->indices[k] = LLVMBuildAdd(l->b, a.low, along, "");
        rest = LLVMBuildUDiv(l->b, rest, extent, "");
    }
}

static void go_down_band(lowering *l, const facts *known, LLVMValueRef mask)
{
    uint32_t k = known->axis - 1;
    LLVMValueRef top = l->indices[k];
    LLVMValueRef height = combine(l, TINCT_OP_MIN, TINCT_U64, number(l, points_per_step(l, k)),
                                  LLVMBuildSub(l->b, bound_of(l, k, true), top, ""));
    LLVMValueRef done = new_variable(l, number(l, 0));
    LLVMBasicBlockRef head = new_block(l, "band");
    enter_block(l, head);
    l->indices[k] = LLVMBuildAdd(l->b, top, load_slot(l, done), "");
    lower_iteration(l, known, mask);
    LLVMBuildStore(l->b, LLVMBuildAdd(l->b, load_slot(l, done), number(l, 1), ""), done);
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntULT, load_slot(l, done), height, ""), head, false);
}

/* Runs the body at a row's `position`, which it then moves on. */
static LLVMValueRef take_step(lowering *l, const row *r, LLVMValueRef position, const facts *known,
                              LLVMValueRef mask)
{
    block_plan blocks = generator_of(l)->blocks;
    LLVMValueRef here = is_one_vector(known) ? number(l, 0) : load_slot(l, position);
    l->indices[known->axis] = LLVMBuildAdd(l->b, r->start, here, "");
    if (blocks.opening)
        lower_block(l, known, mask, blocks);
    else if (blocks.rows > 1)
        go_down_band(l, known, mask);
    else
        lower_iteration(l, known, mask);
    LLVMValueRef next = LLVMBuildAdd(l->b, here, number(l, l->lanes), "");
    LLVMBuildStore(l->b, next, position);
    return next;
}

static LLVMValueRef is_past_interior(lowering *l, const row *r, LLVMValueRef here)
{
    return LLVMBuildICmp(l->b, LLVMIntSGT, LLVMBuildAdd(l->b, here, number(l, l->lanes), ""),
                         r->interior_end, "");
}

static void run_interior(lowering *l, const row *r, LLVMValueRef position, const facts *interior)
{
    LLVMBasicBlockRef inside = new_block(l, "interior");
    LLVMBasicBlockRef edge = new_block(l, "edge");
    LLVMValueRef here = load_slot(l, position);
    LLVMValueRef is_early = LLVMBuildICmp(l->b, LLVMIntSLT, here, r->interior_begin, "");
    LLVMBuildCondBr(l->b, LLVMBuildOr(l->b, is_early, is_past_interior(l, r, here), ""), edge,
                    inside);
    LLVMPositionBuilderAtEnd(l->b, inside);
    LLVMValueRef next = take_step(l, r, position, interior, l->all_lanes);
    LLVMBuildCondBr(l->b, is_past_interior(l, r, next), edge, inside);
    LLVMPositionBuilderAtEnd(l->b, edge);
}

static void run_row(lowering *l, row *r, const facts *everywhere, const facts *interior)
{
    LLVMBasicBlockRef step = new_block(l, "step");
    LLVMBasicBlockRef done = new_block(l, "row_done");
    LLVMValueRef position = new_slot(l, l->i64);
    LLVMBuildStore(l->b, number(l, 0), position);
    if (interior)
        find_interior(l, r, interior);
    enter_block(l, step);
    if (interior)
        run_interior(l, r, position, interior);
    LLVMValueRef left = LLVMBuildSub(l->b, r->length, load_slot(l, position), "");
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntSLE, left, number(l, 0), ""), done, false);
    l->is_quiet = interior != NULL;
    take_step(l, r, position, everywhere,
              has_tail(everywhere) ? first_lanes(l, left) : l->all_lanes);
    LLVMBuildBr(l->b, step);
    LLVMPositionBuilderAtEnd(l->b, done);
}

static void run_rows(lowering *l, const facts *everywhere, const facts *interior)
{
    axis along = axis_of(l, everywhere->axis);
    LLVMValueRef lanes = number(l, l->lanes);
    LLVMValueRef first = LLVMGetParam(l->function, 1);
    LLVMValueRef row_steps =
        LLVMBuildUDiv(l->b, LLVMBuildSub(l->b, along.extent, number(l, 1), ""), lanes, "");
    row_steps = combine(l, TINCT_OP_MAX, TINCT_U64, LLVMBuildAdd(l->b, row_steps, number(l, 1), ""),
                        number(l, 1));
    bool is_one_row = l->known->loop->arg_count == 2;
    LLVMValueRef row_number = new_variable(l, LLVMBuildUDiv(l->b, first, row_steps, ""));
    LLVMValueRef skipped =
        new_variable(l, is_one_row ? first : LLVMBuildURem(l->b, first, row_steps, ""));
    LLVMValueRef left = new_variable(l, LLVMGetParam(l->function, 2));
    LLVMBasicBlockRef head = new_block(l, "row");
    enter_block(l, head);

    LLVMValueRef offset = is_one_vector(everywhere)
                              ? number(l, 0)
                              : LLVMBuildMul(l->b, load_slot(l, skipped), lanes, "");
    LLVMValueRef allowed = LLVMBuildMul(l->b, load_slot(l, left), lanes, "");
    row r = {.start = LLVMBuildAdd(l->b, along.low, offset, ""),
             .length = combine(l, TINCT_OP_MIN, TINCT_U64,
                               LLVMBuildSub(l->b, along.extent, offset, ""), allowed)};
    set_outer_indices(l, load_slot(l, row_number));
    run_row(l, &r, everywhere, interior);
    if (is_one_row)
        return;

    LLVMValueRef taken = LLVMBuildSub(l->b, row_steps, load_slot(l, skipped), "");
    LLVMValueRef rest = LLVMBuildSub(l->b, load_slot(l, left), taken, "");
    LLVMBuildStore(l->b, rest, left);
    LLVMBuildStore(l->b, number(l, 0), skipped);
    LLVMBuildStore(l->b, LLVMBuildAdd(l->b, load_slot(l, row_number), number(l, 1), ""),
                   row_number);
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntSGT, rest, number(l, 0), ""), head, false);
}

void lower_steps(lowering *l, const updates *plan, const facts *interior)
{
    llvm_note(l->unit, l->known->loop, "parallel loop with %u lanes along axis %u%s", l->lanes,
              l->known->axis,
              interior ? "; the edges of each row run slower code than is reported here" : "");
    lower_invariants(l, true);
    begin_updates(l, plan);
    run_rows(l, l->known, interior);
    flush_accumulators(l, 0);
}
