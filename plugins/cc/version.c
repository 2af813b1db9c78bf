/* Applies the facts that the C compiler cannot find out once the IR's guarantees are lost in C. */
#include "emit.h"

enum {
    MANY_TRIPS = 1 << 16, /* what a loop of unknown length is taken to run */
    LONG_RUN = 1 << 16,   /* instructions, after which a loop looks whether to stop */
    COSTLY = 1 << 24,
    LIBRARY_COST = 20
};

bool keeps_total(const tinct_inst *first)
{
    return first->type != TINCT_F16;
}

bool keeps_copy(const private_copy *copy)
{
    return copy->update == TINCT_OP_ADD;
}

static void simplify(tinct_arena *arena, version *self, tinct_ref at)
{
    tinct_inst *inst = &self->body[at];
    const fact *f = &self->known->of[at];
    inst->args = tinct_clone(arena, inst->args, inst->arg_count, sizeof *inst->args);
    for (uint32_t k = 0; k < inst->arg_count; k++)
        inst->args[k] = self->names[inst->args[k]];
    self->names[at] = at;
    if (tinct_ops[inst->op].effect != TINCT_EFFECT_PURE || !inst->arg_count)
        return;
    if (is_constant(f))
        *inst = (tinct_inst){TINCT_OP_CONST, inst->type,
                             .bits = tinct_bits_from_integer(inst->type, (int64_t)f->range.low)};
    else if (f->same != TINCT_NO_REF)
        self->names[at] = self->names[f->same];
    else if (f->one_period)
        inst->op = TINCT_OP_SUB;
}

version make_bare_version(tinct_arena *arena, const facts *known)
{
    const tinct_function *function = known->function;
    uint32_t count = function->body.count;
    version self = {known,
                    tinct_clone(arena, function->body.items, count, sizeof(tinct_inst)),
                    TINCT_NEW(arena, note, count),
                    TINCT_NEW(arena, tinct_ref, count),
                    count,
                    tinct_ir_parallel(function)};
    for (tinct_ref at = 0; at < count; at = next_live(known, at))
        simplify(arena, &self, at);
    return self;
}

void need_value(version *self, tinct_ref value)
{
    note *n = &self->notes[self->names[value]];
    n->needed = n->used = true;
}

void spread_needs(version *self)
{
    for (tinct_ref at = self->count; at--;)
        for (uint32_t k = 0; self->notes[at].needed && k < self->body[at].arg_count; k++)
            need_value(self, self->body[at].args[k]);
}

/* Only a signed type is sure to be computed in one at least as wide as the range. */
static bool is_exact(const version *self, tinct_ref at)
{
    const tinct_inst *inst = &self->body[at];
    const fact *of = self->known->of;
    if (!tinct_type_is_signed(inst->type) || of[at].one_period)
        return false;
    if (inst->op == TINCT_OP_DIV || inst->op == TINCT_OP_MOD)
        return of[inst->args[0]].range.low >= 0 && of[inst->args[1]].range.low > 0;
    return of[at].exact &&
           (inst->op == TINCT_OP_ADD || inst->op == TINCT_OP_SUB || inst->op == TINCT_OP_MUL);
}

static void fuse(tinct_arena *arena, version *self, tinct_ref at)
{
    tinct_inst *inst = &self->body[at];
    if (inst->type < TINCT_F32 || (inst->op != TINCT_OP_ADD && inst->op != TINCT_OP_SUB))
        return;
    int product = self->body[inst->args[1]].op == TINCT_OP_MUL;
    const tinct_inst *factors = &self->body[inst->args[product]];
    if (factors->op != TINCT_OP_MUL)
        return;
    tinct_ref args[] = {factors->args[0], factors->args[1], inst->args[!product]};
    inst->args = tinct_clone(arena, args, inst->arg_count = 3, sizeof *args);
    self->notes[at].fused = (int8_t)(1 + product);
}

static void defer(version *self, const updates *plan, tinct_ref at)
{
    tinct_inst *inst = &self->body[at];
    const update_plan *update = &plan->of[at];
    if (update->accumulator != NO_ACCUMULATOR && keeps_total(inst)) {
        self->notes[at].total = 1 + update->accumulator;
        inst->args += 2;
        inst->arg_count = 1;
    } else if (update->copy != NO_COPY && keeps_copy(&plan->copies.items[update->copy])) {
        self->notes[at].copy = 1 + update->copy;
    }
}

/* A check that must pass goes, and so does an `if` with one way through it, with its `end`. */
static void drop_if_decided(version *self, tinct_ref at)
{
    const tinct_inst *inst = &self->body[at];
    if (inst->op != TINCT_OP_IF && inst->op != TINCT_OP_CHECK)
        return;
    const fact *condition = &self->known->of[self->known->function->body.items[at].args[0]];
    if (inst->op == TINCT_OP_CHECK)
        self->notes[at].needed = !condition->range.low;
    else if (is_constant(condition))
        self->notes[at].needed = self->notes[inst->end].needed =
            self->notes[tinct_ir_region_end(self->body, at)].needed = false;
}

static uint64_t trips_of(const version *self, const tinct_inst *loop)
{
    wide trips = loop->op == TINCT_OP_LOOP ? MANY_TRIPS : most_trips(self->known, loop);
    return trips < MANY_TRIPS ? (uint64_t)trips : MANY_TRIPS;
}

/* Of the instructions from `at` up to `end`. It also fills in that of each loop among them. */
static uint64_t find_cost(version *self, tinct_ref at, tinct_ref end)
{
    uint64_t cost = 2;
    for (; at < end; at++) {
        const tinct_inst *inst = &self->body[at];
        note *n = &self->notes[at];
        if (!n->needed)
            continue;
        if (inst->op == TINCT_OP_LOOP || inst->op == TINCT_OP_FOR || at == self->parallel) {
            n->cost = find_cost(self, at + 1, inst->end);
            uint64_t run = at == self->parallel ? 0 : trips_of(self, inst) * n->cost;
            n->polls = run > LONG_RUN;
            cost += run;
            at = inst->end;
        } else {
            cost += inst->op == TINCT_OP_CALL    ? LONG_RUN
                    : is_library_maths(inst->op) ? LIBRARY_COST
                                                 : 1;
        }
    }
    return cost < COSTLY ? cost : COSTLY;
}

version make_version(tinct_arena *arena, const tinct_ir *ir, const facts *known,
                     const updates *plan)
{
    version self = make_bare_version(arena, known);
    for (tinct_ref at = 0; at < self.count; at = next_live(known, at)) {
        const tinct_inst *inst = &self.body[at];
        self.notes[at].needed = inst->order || tinct_ops[inst->op].effect >= TINCT_EFFECT_WRITES;
        self.notes[at].exact = is_exact(&self, at);
        if (ir->math != TINCT_MATH_STRICT)
            fuse(arena, &self, at);
        if (plan && inst->op == TINCT_OP_ATOMIC)
            defer(&self, plan, at);
    }
    for (tinct_ref at = 0; at < self.count; at = next_live(known, at))
        drop_if_decided(&self, at);
    spread_needs(&self);
    find_cost(&self, 0, self.count);
    return self;
}
