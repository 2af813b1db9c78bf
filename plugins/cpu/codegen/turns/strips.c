/*
 * The code of a turned loop. It goes in strips, between which it looks for a cancellation. Rounds
 * run as vectors where they can, and else one by one: where they meet, where there are only a few,
 * and where one is about to fault, which so happens just as it would in order.
 */
#include "turns.h"

enum { STRIP = 1 << 16, FEWEST_ROUNDS = 6 };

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

static void run_body(const strip *s, lowering *l, const facts *known, LLVMValueRef mask)
{
    l->indices[0] = LLVMBuildAdd(l->b, s->row.start, load_slot(l, s->position), "");
    lower_iteration(l, known, mask);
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
    leave_if(l, is_less(l, left, number(l, FEWEST_ROUNDS)), s->singly, false);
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

static void run_strips(strip *s, LLVMValueRef first, LLVMValueRef end)
{
    lowering *l = s->vector;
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

void run_turned_loop(lowering *l, tinct_ref at, LLVMValueRef lane)
{
    const turn_plan *t = l->known->of[at].turn;
    const tinct_inst *loop = &l->body[at];
    LLVMValueRef first = convert(l, TINCT_I64, loop->type, lane_of(l, loop->args[0], lane));
    LLVMValueRef end = convert(l, TINCT_I64, loop->type, lane_of(l, loop->args[1], lane));
    LLVMBasicBlockRef done = new_block(l, "turned");
    leave_if(l, LLVMBuildICmp(l->b, LLVMIntSGE, first, end, ""), done, false);
    const LLVMValueRef *inputs = inputs_of_lane(l, t, lane);
    strip s = {t, .vector = begin_version(l, t, t->general, inputs)};
    s.scalar = begin_version(l, t, t->scalar, inputs);
    run_strips(&s, first, end);
    flush_accumulators(s.vector);
    enter_block(l, done);
}
