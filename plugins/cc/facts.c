/* The little that the C compiler cannot find out once the IR's guarantees are lost in C. */
#include "emit.h"

enum {
    MANY_TRIPS = 1 << 16, /* what a loop of unknown length is taken to run */
    LONG_RUN = 1 << 16,   /* instructions, after which a loop looks whether to stop */
    COSTLY = 1 << 24,
    LIBRARY_COST = 20,
    MOST_REDUCTIONS = 64,
    MOST_COPIES = 8,
    TAG_BUCKETS = 1024
};

typedef struct analysis {
    const tinct_ir *ir;
    const tinct_inst *body;
    uint32_t count;
    tinct_ref parallel;
    fact *facts;
} analysis;

static void set_range_of_type(fact *f, tinct_type type)
{
    uint32_t bits = type == TINCT_U1 ? 1 : 8 * tinct_type_size(type) - tinct_type_is_signed(type);
    f->most = bits >= 63 ? INT64_MAX : (INT64_C(1) << bits) - 1;
    f->least = tinct_type_is_signed(type) || bits == 64 ? -f->most - 1 : 0;
}

/* The range of a sum, difference or product is spanned by those of the ends. */
static bool combine_ends(tinct_op op, const fact *a, const fact *b, fact *result)
{
    *result = (fact){.least = INT64_MAX, .most = INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t x = corner & 1 ? a->least : a->most;
        int64_t y = corner & 2 ? b->least : b->most;
        int64_t z;
        if (op == TINCT_OP_ADD   ? __builtin_add_overflow(x, y, &z)
            : op == TINCT_OP_SUB ? __builtin_sub_overflow(x, y, &z)
                                 : __builtin_mul_overflow(x, y, &z))
            return false;
        result->least = z < result->least ? z : result->least;
        result->most = z > result->most ? z : result->most;
    }
    return true;
}

/* A loop that never runs may claim any range. */
static fact counter_range(const fact *from, const fact *to)
{
    return (fact){.least = from->least,
                  .most = to->most > from->least ? to->most - 1 : from->least};
}

/* The range that an integer op would have if nothing wrapped. */
static bool unwrapped_range(const analysis *a, const tinct_inst *inst, fact *range)
{
    const tinct_ref *args = inst->args;
    const fact *facts = a->facts;
    switch (inst->op) {
    case TINCT_OP_CONST:
        range->least = range->most = tinct_bits_to_integer(inst->type, inst->bits);
        return true;
    case TINCT_OP_INDEX:
        args = &a->body[a->parallel].args[2 * inst->index];
        *range = counter_range(&facts[args[0]], &facts[args[1]]);
        return true;
    case TINCT_OP_FOR: *range = counter_range(&facts[args[0]], &facts[args[1]]); return true;
    case TINCT_OP_CAST: *range = facts[args[0]]; return a->body[args[0]].type < TINCT_U64;
    case TINCT_OP_ADD:
    case TINCT_OP_SUB:
    case TINCT_OP_MUL: return combine_ends(inst->op, &facts[args[0]], &facts[args[1]], range);
    case TINCT_OP_DIV:
    case TINCT_OP_MOD:
        range->least = 0;
        range->most = facts[args[inst->op == TINCT_OP_MOD]].most;
        return facts[args[0]].least >= 0 && facts[args[1]].least > 0;
    default: return false;
    }
}

static void find_range(const analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    fact *f = &a->facts[at];
    fact range;
    set_range_of_type(f, inst->type);
    /* Only a signed type is sure to be computed in one at least as wide as the range. */
    if (tinct_type_is_signed(inst->type) && unwrapped_range(a, inst, &range) &&
        range.least >= f->least && range.most <= f->most)
        *f = (fact){.least = range.least, .most = range.most, .exact = true};
}

static bool is_uniform(const analysis *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    bool uniform = inst->op != TINCT_OP_INDEX && (tinct_ops[inst->op].effect == TINCT_EFFECT_PURE ||
                                                  (inst->op == TINCT_OP_LOAD && at < a->parallel));
    for (uint32_t k = 0; k < inst->arg_count; k++)
        uniform = uniform && a->facts[inst->args[k]].uniform;
    return uniform;
}

static int8_t find_fusion(const analysis *a, const tinct_inst *inst)
{
    if (a->ir->math == TINCT_MATH_STRICT || inst->type < TINCT_F32 ||
        (inst->op != TINCT_OP_ADD && inst->op != TINCT_OP_SUB))
        return 0;
    for (int8_t k = 2; k > 0; k--)
        if (a->body[inst->args[k - 1]].op == TINCT_OP_MUL)
            return k;
    return 0;
}

bool is_needed(const tinct_inst *inst, const fact *known)
{
    return known->used || inst->order != TINCT_ORDER_PLAIN ||
           tinct_ops[inst->op].effect >= TINCT_EFFECT_WRITES;
}

static void mark_used(const analysis *a, const tinct_inst *inst, int8_t fused)
{
    for (uint32_t k = 0; k < inst->arg_count; k++)
        if (fused && (int)k == fused - 1)
            mark_used(a, &a->body[inst->args[k]], 0);
        else
            a->facts[inst->args[k]].used = true;
}

static uint64_t trips_of(const analysis *a, const tinct_inst *loop)
{
    if (loop->op == TINCT_OP_LOOP)
        return MANY_TRIPS;
    int64_t from = a->facts[loop->args[0]].least;
    int64_t to = a->facts[loop->args[1]].most;
    uint64_t trips = from < to ? (uint64_t)to - (uint64_t)from : 0;
    return trips < MANY_TRIPS ? trips : MANY_TRIPS;
}

/* Of the instructions from `at` up to `end`. It also fills in that of each loop among them. */
static uint64_t find_cost(const analysis *a, tinct_ref at, tinct_ref end)
{
    uint64_t cost = 2;
    for (; at < end; at++) {
        const tinct_inst *inst = &a->body[at];
        fact *f = &a->facts[at];
        if (inst->op == TINCT_OP_LOOP || inst->op == TINCT_OP_FOR || at == a->parallel) {
            f->cost = find_cost(a, at + 1, inst->end);
            uint64_t run = at == a->parallel ? 0 : trips_of(a, inst) * f->cost;
            f->polls = run > LONG_RUN;
            cost += run;
            at = inst->end;
        } else if (inst->op == TINCT_OP_CALL) {
            cost += LONG_RUN;
        } else {
            cost += inst->op >= TINCT_OP_EXP && inst->op <= TINCT_OP_POW ? LIBRARY_COST : 1;
        }
    }
    return cost < COSTLY ? cost : COSTLY;
}

static bool only_contributes(const tinct_inst *inst, const fact *f)
{
    return inst->op == TINCT_OP_ATOMIC && inst->order == TINCT_ORDER_RELAXED &&
           inst->update != TINCT_OP_STORE && !f->used;
}

/* Sums of one type into one buffer share a copy. `firsts` has the first of each, then zeros. */
static void assign_copy(const analysis *a, tinct_ref at, tinct_ref *firsts)
{
    const tinct_inst *inst = &a->body[at];
    const tinct_inst *memory = &a->body[inst->args[0]];
    if (inst->update != TINCT_OP_ADD || memory->op != TINCT_OP_BUFFER ||
        tinct_type_size(inst->type) < 4)
        return;
    for (int k = 0; k < MOST_COPIES; k++) {
        firsts[k] = firsts[k] ? firsts[k] : at;
        const tinct_inst *first = &a->body[firsts[k]];
        if (first->type == inst->type && a->body[first->args[0]].index == memory->index) {
            a->facts[at].copy = firsts[k];
            a->facts[firsts[k]].sites++;
            return;
        }
    }
}

/* Tags that share a bucket are taken for one, which only loses a reduction. */
static void find_reductions(const analysis *a)
{
    bool observed[TAG_BUCKETS] = {0};
    for (tinct_ref at = 0; at < a->count; at++) {
        const tinct_inst *inst = &a->body[at];
        if (inst->op == TINCT_OP_CALL)
            return;
        if (tinct_op_is_access(inst->op) && !only_contributes(inst, &a->facts[at]))
            observed[inst->tag % TAG_BUCKETS] = true;
    }
    tinct_ref firsts[MOST_COPIES] = {0};
    for (tinct_ref at = a->parallel, found = 0; at < a->count; at++) {
        const tinct_inst *inst = &a->body[at];
        fact *f = &a->facts[at];
        if (!only_contributes(inst, f) || observed[inst->tag % TAG_BUCKETS])
            continue;
        f->reduces = found < MOST_REDUCTIONS && inst->type != TINCT_F16 &&
                     a->facts[inst->args[0]].uniform && a->facts[inst->args[1]].uniform;
        found += f->reduces;
        if (!f->reduces)
            assign_copy(a, at, firsts);
    }
}

fact *find_facts(tinct_arena *arena, const tinct_ir *ir, const tinct_function *function)
{
    const analysis a = {ir, function->body.items, function->body.count, tinct_ir_parallel(function),
                        TINCT_NEW(arena, fact, function->body.count)};
    for (tinct_ref at = 0; at < a.count; at++) {
        find_range(&a, at);
        a.facts[at].uniform = is_uniform(&a, at);
        a.facts[at].fused = find_fusion(&a, &a.body[at]);
    }
    for (tinct_ref at = a.count; at--;)
        if (is_needed(&a.body[at], &a.facts[at]))
            mark_used(&a, &a.body[at], a.facts[at].fused);
    find_cost(&a, 0, a.count);
    if (a.parallel != TINCT_NO_REF)
        find_reductions(&a);
    return a.facts;
}
