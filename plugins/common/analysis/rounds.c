/*
 * How the address of an access changes from one round of an inner loop to the next. If a load's
 * stays, or is where the round before stored, the value can be kept in a register. If it moves on
 * by one cell, each lane is walking along a row of its own, and several rounds can be fetched or
 * stored at once in place of a gather or scatter in each.
 */
#include "analysis.h"

enum {
    SHORTEST_STREAM = 8,
    MAX_FOUND = 12,
    MAX_TRIED = 64,
    MAX_LOOPS = 48,
    MAX_EXPRESSION_DEPTH = 10
};

static const int64_t IRREGULAR = INT64_MIN;

/* Only what does not depend on the counter at all may count as standing still. */
static int64_t moving(wide advance)
{
    return advance && advance == (int32_t)advance ? (int64_t)advance : IRREGULAR;
}

static int64_t scaled(const fact *factor, int64_t advance)
{
    return is_constant(factor) ? moving(factor->range.low * advance) : IRREGULAR;
}

/* What a value gains, modulo 2^32, from one round of `loop` to the next. */
static int64_t advance_of(const facts *known, tinct_ref loop, tinct_ref value, uint32_t depth)
{
    const tinct_inst *inst = &known->function->body.items[value];
    if (value <= loop || known->of[value].level <= LEVEL_ROW)
        return value == loop;
    if (known->of[value].kept == value &&
        !is_written_in(known->function->body.items, loop, inst->tag))
        return 0;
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
    case TINCT_OP_ADD: return moving(x + y);
    case TINCT_OP_SUB: return moving(x - y);
    case TINCT_OP_MUL:
        return x ? scaled(&known->of[inst->args[1]], x) : scaled(&known->of[inst->args[0]], y);
    default: return IRREGULAR;
    }
}

static bool may_write(const tinct_inst *inst, uint32_t tag)
{
    bool stores =
        inst->op == TINCT_OP_STORE || inst->op == TINCT_OP_ATOMIC || inst->op == TINCT_OP_CAS;
    return (stores && inst->tag == tag) || inst->op == TINCT_OP_CALL ||
           inst->order > TINCT_ORDER_RELAXED;
}

bool is_written_in(const tinct_inst *body, tinct_ref region, uint32_t tag)
{
    for (tinct_ref at = region; at < body[region].end; at++)
        if (may_write(&body[at], tag))
            return true;
    return false;
}

/* The only instruction in the loop that may write what has this tag, if it is a plain store. */
static const tinct_inst *only_store(const tinct_inst *body, tinct_ref loop, uint32_t tag)
{
    const tinct_inst *found = NULL;
    for (const tinct_inst *inst = body + loop; inst < body + body[loop].end; inst++) {
        if (!may_write(inst, tag))
            continue;
        if (found || inst->op != TINCT_OP_STORE || inst->order)
            return NULL;
        found = inst;
    }
    return found;
}

/* By how many rounds a load comes to each cell before the store does, modulo 2^32 bytes. */
static int64_t lead_of(const facts *known, tinct_ref loop, const tinct_inst *load,
                       const tinct_inst *store)
{
    const tinct_inst *body = known->function->body.items;
    int64_t advance = advance_of(known, loop, load->args[1], 0);
    if (!store || !advance || advance == IRREGULAR || load->type != access_type(body, store) ||
        body[store->args[0]].op != TINCT_OP_BUFFER || body[load->args[0]].op != TINCT_OP_BUFFER ||
        body[store->args[0]].index != body[load->args[0]].index)
        return IRREGULAR;
    offset_sum loaded = sum_of(known, load->args[1]);
    offset_sum stored = sum_of(known, store->args[1]);
    int64_t distance = (int32_t)(loaded.constant - stored.constant);
    return have_same_terms(&loaded, &stored) && distance % advance == 0 ? distance / advance
                                                                        : IRREGULAR;
}

static bool reads_ahead(const facts *known, tinct_ref loop, const tinct_inst *load,
                        const tinct_inst *store)
{
    int64_t lead = lead_of(known, loop, load, store);
    return lead > 0 || (!lead && load < store);
}

/* Whether all lanes run every round to its end, so that stores which wait are sure to be made. */
static bool runs_through(const facts *known, tinct_ref loop)
{
    const tinct_inst *body = known->function->body.items;
    for (tinct_ref at = loop; at < body[loop].end; at = next_live(known, at))
        if (tinct_ops[body[at].op].effect == TINCT_EFFECT_JUMPS ||
            (body[at].op == TINCT_OP_CHECK && !known->of[body[at].args[0]].range.low))
            return false;
    return !known->of[loop].masked;
}

/* Whether nothing in the loop could tell that the access is made early, or the store late. */
static bool can_move(const facts *known, tinct_ref loop, const tinct_inst *access)
{
    const tinct_inst *body = known->function->body.items;
    const tinct_inst *store = only_store(body, loop, access->tag);
    if (access->op == TINCT_OP_LOAD)
        return !is_written_in(body, loop, access->tag) || reads_ahead(known, loop, access, store);
    for (tinct_ref at = loop; store && at < body[loop].end; at++)
        if (body[at].op == TINCT_OP_LOAD && body[at].tag == access->tag && !known->of[at].carried &&
            !reads_ahead(known, loop, &body[at], store))
            return false;
    return store && runs_through(known, loop);
}

/* Which way an access streams: 1, -1, or 0 if it does not. */
static int8_t stream_of(const facts *known, tinct_ref loop, const tinct_inst *access)
{
    const tinct_inst *body = known->function->body.items;
    const fact *offset = &known->of[access->args[1]];
    int64_t size = tinct_type_size(access_type(body, access));
    bool is_scattered =
        offset->shape != SHAPE_UNIFORM && (offset->stride > 4 * size || !offset->stride);
    if (!is_scattered || (size < 4 && access->op == TINCT_OP_STORE) ||
        most_trips(known, &body[loop]) < SHORTEST_STREAM)
        return 0;
    int64_t advance = advance_of(known, loop, access->args[1], 0);
    if ((advance != size && advance != -size) || !can_move(known, loop, access))
        return 0;
    return advance > 0 ? 1 : -1;
}

/* Hands what a store writes to a load of that cell in the next round. */
static void carry_cell(facts *known, tinct_ref loop, const tinct_ref *before, uint32_t count,
                       tinct_ref at)
{
    const tinct_inst *body = known->function->body.items;
    if (known->of[body[at].args[1]].shape == SHAPE_UNIFORM || !only_store(body, loop, body[at].tag))
        return;
    for (uint32_t k = 0; k < count && !known->of[at].kept; k++) {
        const tinct_inst *load = &body[before[k]];
        fact *f = &known->of[before[k]];
        if (load->op == TINCT_OP_LOAD && load->tag == body[at].tag &&
            lead_of(known, loop, load, &body[at]) == -1) {
            f->kept = known->of[at].kept = before[k];
            f->carried = true;
        }
    }
}

static bool is_same_cell(const tinct_inst *body, const tinct_inst *store, const tinct_inst *load)
{
    return store->op == TINCT_OP_STORE && store->args[0] == load->args[0] &&
           store->args[1] == load->args[1] && body[store->args[2]].type == load->type;
}

/* Keeps a cell if the loop changes it only by stores that follow the load and name it as that does.
 */
static bool keep_cell(facts *known, tinct_ref loop, tinct_ref at)
{
    const tinct_inst *body = known->function->body.items;
    const tinct_inst *load = &body[at];
    const fact *offset = &known->of[load->args[1]];
    if (offset->shape == SHAPE_UNIFORM || advance_of(known, loop, load->args[1], 0))
        return false;
    bool pays = offset->shape == SHAPE_VARYING || offset->stride != tinct_type_size(load->type);
    for (tinct_ref k = loop; k < body[loop].end; k++) {
        if (!may_write(&body[k], load->tag))
            continue;
        if (k < at || known->of[k].kept || body[k].order || !is_same_cell(body, &body[k], load))
            return false;
        pays = true;
    }
    for (tinct_ref k = at; k < body[loop].end && pays; k++)
        if (k == at || may_write(&body[k], load->tag))
            known->of[k].kept = at;
    return pays;
}

static bool is_plain_access(const tinct_inst *body, const tinct_inst *inst)
{
    return (inst->op == TINCT_OP_LOAD || inst->op == TINCT_OP_STORE) && !inst->order &&
           body[inst->args[0]].op == TINCT_OP_BUFFER;
}

/* Only an access that every lane reaches in every round will do. */
static void study_loop(facts *known, tinct_ref loop)
{
    const tinct_inst *body = known->function->body.items;
    tinct_ref tried[MAX_TRIED];
    uint32_t count = 0;
    uint32_t depth = 0;
    uint32_t found = 0;
    for (tinct_ref at = loop + 1; at < body[loop].end && body[at].op != TINCT_OP_CONTINUE; at++) {
        depth += tinct_ops[body[at].op].effect == TINCT_EFFECT_OPENS;
        depth -= body[at].op == TINCT_OP_END;
        if (depth || !is_plain_access(body, &body[at]))
            continue;
        bool is_load = body[at].op == TINCT_OP_LOAD;
        if (!is_load)
            carry_cell(known, loop, tried, count, at);
        known->of[at].streams = stream_of(known, loop, &body[at]);
        found += known->of[at].streams || (is_load && keep_cell(known, loop, at));
        tried[count++] = at;
        if (found == MAX_FOUND || count == MAX_TRIED)
            return;
    }
}

/* Tiles are much code, so of very many loops only the first get them. */
void study_rounds(facts *known)
{
    uint32_t count = 0;
    for (tinct_ref at = 0; at < known->function->body.count; at = next_live(known, at))
        if (known->function->body.items[at].op == TINCT_OP_FOR && count++ < MAX_LOOPS)
            study_loop(known, at);
}
