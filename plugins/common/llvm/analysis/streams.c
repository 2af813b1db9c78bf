/*
 * Finds the loads by which each lane walks along a row of its own, one cell in each round of an
 * inner loop. Across the lanes such a load is a gather, but several rounds can be fetched at once.
 */
#include "analysis.h"

enum { SHORTEST_STREAM = 8, MAX_STREAMS = 8, MAX_EXPRESSION_DEPTH = 10 };

static const int64_t IRREGULAR = INT64_MIN;

static int64_t scaled(const fact *factor, int64_t advance)
{
    return advance != IRREGULAR && is_constant(factor) ? (int32_t)(factor->range.low * advance)
                                                       : IRREGULAR;
}

/* What a value gains, modulo 2^32, from one round of `loop` to the next. */
static int64_t advance_of(const facts *known, tinct_ref loop, tinct_ref value, uint32_t depth)
{
    const tinct_inst *inst = &known->function->body.items[value];
    if (value <= loop || known->of[value].level != LEVEL_BODY)
        return value == loop;
    if (tinct_ops[inst->op].effect != TINCT_EFFECT_PURE || inst->arg_count > 2 ||
        depth == MAX_EXPRESSION_DEPTH)
        return IRREGULAR;
    int64_t x = advance_of(known, loop, inst->args[0], depth + 1);
    int64_t y = inst->arg_count > 1 ? advance_of(known, loop, inst->args[1], depth + 1) : 0;
    if (!x && !y)
        return 0;
    if (x == IRREGULAR || y == IRREGULAR || !tinct_type_is_integer(inst->type) ||
        tinct_type_size(inst->type) < 4)
        return IRREGULAR;
    switch (inst->op) {
    case TINCT_OP_CAST: return x;
    case TINCT_OP_ADD: return (int32_t)(x + y);
    case TINCT_OP_SUB: return (int32_t)(x - y);
    case TINCT_OP_MUL:
        return x ? scaled(&known->of[inst->args[1]], x) : scaled(&known->of[inst->args[0]], y);
    default: return IRREGULAR;
    }
}

static bool is_written_in(const tinct_inst *body, tinct_ref loop, uint32_t tag)
{
    for (const tinct_inst *inst = body + loop; inst < body + body[loop].end; inst++) {
        bool stores =
            inst->op == TINCT_OP_STORE || inst->op == TINCT_OP_ATOMIC || inst->op == TINCT_OP_CAS;
        if ((stores && inst->tag == tag) || inst->op == TINCT_OP_CALL ||
            inst->order > TINCT_ORDER_RELAXED)
            return true;
    }
    return false;
}

static bool is_stream(const facts *known, tinct_ref loop, const tinct_inst *load)
{
    const tinct_inst *body = known->function->body.items;
    const fact *offset = &known->of[load->args[1]];
    int64_t size = tinct_type_size(load->type);
    bool is_scattered =
        offset->shape != SHAPE_UNIFORM && (offset->stride > 4 * size || !offset->stride);
    return is_scattered && size >= 4 && !load->order && body[load->args[0]].op == TINCT_OP_BUFFER &&
           advance_of(known, loop, load->args[1], 0) == size &&
           !is_written_in(body, loop, load->tag);
}

/* Only a load that every lane reaches in every round will do. */
static void find_in_loop(facts *known, tinct_ref loop)
{
    const tinct_inst *body = known->function->body.items;
    uint32_t depth = 0;
    uint32_t count = 0;
    for (tinct_ref at = loop + 1; at < body[loop].end && body[at].op != TINCT_OP_CONTINUE; at++) {
        depth += tinct_ops[body[at].op].effect == TINCT_EFFECT_OPENS;
        depth -= body[at].op == TINCT_OP_END;
        if (!depth && body[at].op == TINCT_OP_LOAD && count < MAX_STREAMS)
            count += known->of[at].streams = is_stream(known, loop, &body[at]);
    }
}

void find_streams(facts *known)
{
    const tinct_function *function = known->function;
    for (tinct_ref at = 0; at < function->body.count; at = next_live(known, at))
        if (function->body.items[at].op == TINCT_OP_FOR &&
            most_trips(known, &function->body.items[at]) >= SHORTEST_STREAM)
            find_in_loop(known, at);
}
