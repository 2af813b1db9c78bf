/*
 * The code of a turned loop. It goes in strips, between which it looks for a cancellation. Rounds
 * run as vectors where they can, and else one by one: where they meet, where there are only a few,
 * and where one is about to fault, which so happens just as it would in order.
 */
#include "turns.h"

typedef struct strip {
    const turn_plan *plan;
    lowering *vector, *scalar; /* which write into the same function */
    row row;
    danger danger;
    LLVMValueRef position; /* a slot */
    LLVMBasicBlockRef step, singly;
} strip;

static LLVMValueRef is_less(lowering *l, LLVMValueRef x, LLVMValueRef y)
{
    return combine(l, TINCT_OP_LT, TINCT_I64, x, y);
}

/* The position `count` further on, but no further than `limit`. */
static LLVMValueRef ahead(const strip *s, uint32_t count, LLVMValueRef limit)
{
    lowering *l = s->vector;
    LLVMValueRef next = LLVMBuildAdd(l->b, load_slot(l, s->position), number(l, count), "");
    return limit ? combine(l, TINCT_OP_MIN, TINCT_I64, next, limit) : next;
}

static bool holds_loop(const tinct_function *task)
{
    for (tinct_ref at = 0; at < task->body.count; at++)
        if (task->body.items[at].op == TINCT_OP_FOR)
            return true;
    return false;
}

static void run_body(const strip *s, lowering *l, const facts *known, LLVMValueRef mask)
{
    l->indices[0] = LLVMBuildAdd(l->b, s->row.start, load_slot(l, s->position), "");
    lower_iteration(l, known, mask);
    if (holds_loop(known->function))
        leave_if_stopped(l);
}

static void run_whole_vectors(const strip *s, LLVMValueRef limit)
{
    lowering *l = s->vector;
    LLVMBasicBlockRef inside = new_block(l, "rounds");
    LLVMBasicBlockRef edge = new_block(l, "edge");
    limit = combine(l, TINCT_OP_MIN, TINCT_I64, limit, s->row.interior_end);
    leave_if(l, is_less(l, load_slot(l, s->position), s->row.interior_begin), edge, false);
    leave_if(l, is_less(l, limit, ahead(s, l->lanes, NULL)), edge, false);
    enter_block(l, inside);
    run_body(s, l, s->plan->full, l->all_lanes);
    LLVMBuildStore(l->b, ahead(s, l->lanes, NULL), s->position);
    LLVMBuildCondBr(l->b, is_less(l, limit, ahead(s, l->lanes, NULL)), edge, inside);
    LLVMPositionBuilderAtEnd(l->b, edge);
}

static void run_edge(const strip *s, LLVMValueRef limit)
{
    lowering *l = s->vector;
    LLVMValueRef left = LLVMBuildSub(l->b, limit, load_slot(l, s->position), "");
    leave_if(l, LLVMBuildIsNull(l->b, left, ""), s->step, false);
    if (!s->plan->has_edges) {
        LLVMBuildBr(l->b, s->singly);
        return;
    }
    leave_if(l, is_less(l, left, number(l, SHORTEST_EDGE)), s->singly, false);
    l->is_quiet = true;
    run_body(s, l, s->plan->general, first_lanes(l, left));
    LLVMBuildStore(l->b, ahead(s, l->lanes, limit), s->position);
    LLVMBuildBr(l->b, s->step);
}

static void run_singly(const strip *s, LLVMValueRef until)
{
    lowering *l = s->scalar;
    LLVMBasicBlockRef head = new_block(l, "round");
    enter_block(l, head);
    run_body(s, l, l->known, l->all_lanes);
    LLVMBuildStore(l->b, ahead(s, 1, NULL), s->position);
    LLVMBuildCondBr(l->b, is_less(l, load_slot(l, s->position), until), head, s->step);
}

static void run_strip(strip *s)
{
    lowering *l = s->vector;
    LLVMBasicBlockRef done = new_block(l, "strip_done");
    s->step = new_block(l, "step");
    s->singly = l->retry = new_block(l, "singly");
    s->position = new_variable(l, number(l, 0));
    s->danger = lower_hazards(l, &s->plan->hazards, &s->row);
    find_interior(l, &s->row, s->plan->full);
    enter_block(l, s->step);
    LLVMValueRef here = load_slot(l, s->position);
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntSGE, here, s->row.length, ""), done, false);
    LLVMValueRef is_before = is_less(l, here, s->danger.begin);
    LLVMValueRef limit = LLVMBuildSelect(l->b, is_before, s->danger.begin, s->row.length, "");
    LLVMValueRef is_within =
        LLVMBuildAnd(l->b, LLVMBuildNot(l->b, is_before, ""), is_less(l, here, s->danger.end), "");
    leave_if(l, is_within, s->singly, false);
    run_whole_vectors(s, limit);
    run_edge(s, limit);
    LLVMPositionBuilderAtEnd(l->b, s->singly);
    run_singly(s, LLVMBuildSelect(l->b, is_within, s->danger.end, ahead(s, l->lanes, limit), ""));
    LLVMPositionBuilderAtEnd(l->b, done);
}

void run_rounds(const turn_plan *t, lowering *vector, lowering *scalar, LLVMValueRef first,
                LLVMValueRef end)
{
    strip *s = &(strip){t, vector, scalar, .position = NULL};
    lowering *l = vector;
    bool is_long = most_extent(s->plan->general, 0) > STRIP;
    LLVMValueRef start = new_variable(l, first);
    LLVMBasicBlockRef head = new_block(l, "strip");
    enter_block(l, head);
    s->row.start = load_slot(l, start);
    s->row.length = combine(l, TINCT_OP_MIN, TINCT_U64, LLVMBuildSub(l->b, end, s->row.start, ""),
                            number(l, STRIP));
    run_strip(s);
    if (!is_long)
        return;
    LLVMBasicBlockRef done = new_block(l, "strips_done");
    LLVMBuildStore(l->b, LLVMBuildAdd(l->b, s->row.start, s->row.length, ""), start);
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntEQ, load_slot(l, start), end, ""), done, false);
    leave_if_stopped(l);
    LLVMBuildBr(l->b, head);
    LLVMPositionBuilderAtEnd(l->b, done);
}
