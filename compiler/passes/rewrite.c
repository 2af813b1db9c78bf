/* Emitting code, with a scoped table of the values and conditions that are already known. */
#include "rewrite.h"

#include <string.h>

rewriter begin_rewrite(pipeline *p)
{
    uint32_t count = p->code->body.count;
    uint32_t buckets = 64;
    while (buckets < count)
        buckets *= 2;
    rewriter r = {.p = p,
                  .old = p->code->body.items,
                  .old_count = count,
                  .renamed = TINCT_NEW(p->arena, tinct_ref, count),
                  .out = {.params = p->code->params, .result = p->code->result},
                  .buckets = TINCT_NEW(p->arena, uint32_t, buckets),
                  .bucket_mask = buckets - 1};
    if (p->spent) {
        r.out.body = p->spent->out.body;
        r.known = p->spent->known;
        r.out.body.count = r.known.count = 0;
    }
    if (r.out.body.capacity < count) {
        r.out.body.capacity = count + count / 4;
        r.out.body.items = TINCT_NEW(p->arena, tinct_inst, r.out.body.capacity);
    }
    return r;
}

void finish_rewrite(rewriter *r)
{
    r->p->spent = tinct_clone(r->p->arena, r, 1, sizeof *r);
    r->p->spent->out = *r->p->code;
    *r->p->code = r->out;
    tinct_ir_link(r->p->arena, r->p->code);
}

static uint32_t *bucket_of(const rewriter *r, const value_key *key)
{
    uint64_t words[sizeof *key / sizeof(uint64_t)], hash = 0;
    memcpy(words, key, sizeof words);
    for (size_t i = 0; i < TINCT_COUNT(words); i++) {
        hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return &r->buckets[hash & r->bucket_mask];
}

void remember_value(rewriter *r, value_key key, tinct_ref value)
{
    uint32_t *bucket = bucket_of(r, &key);
    TINCT_PUSH(r->p->arena, r->known, (known_value){key, value, *bucket});
    *bucket = r->known.count;
}

tinct_ref recall_value(const rewriter *r, value_key key)
{
    for (uint32_t at = *bucket_of(r, &key); at; at = r->known.items[at - 1].older)
        if (memcmp(&r->known.items[at - 1].key, &key, sizeof key) == 0)
            return r->known.items[at - 1].value;
    return TINCT_NO_REF;
}

static void close_scope(rewriter *r)
{
    uint32_t kept = r->scopes.items[--r->scopes.count];
    while (r->known.count > kept) {
        const known_value *forgotten = &r->known.items[--r->known.count];
        *bucket_of(r, &forgotten->key) = forgotten->older;
    }
}

static value_key truth_key(tinct_ref condition)
{
    return (value_key){.op = TINCT_OP_CHECK, .args = {condition}};
}

static void assume_parts(rewriter *r, tinct_ref condition, bool holds, int depth)
{
    tinct_inst inst = new_inst(r, condition);
    if (inst.op == TINCT_OP_CONST || depth == 0)
        return;
    remember_value(r, truth_key(condition), rewrite_constant(r, TINCT_U1, holds));
    if (inst.op == TINCT_OP_NOT)
        assume_parts(r, inst.args[0], !holds, depth - 1);
    if (inst.op == (holds ? TINCT_OP_AND : TINCT_OP_OR))
        for (int i = 0; i < 2; i++)
            assume_parts(r, inst.args[i], holds, depth - 1);
}

void assume(rewriter *r, tinct_ref condition, bool holds)
{
    enum { DEPTH = 5 }; /* of `and`, `or` and `not` that are taken apart */
    assume_parts(r, condition, holds, DEPTH);
}

/* The constant that a condition is known to equal here, or else the value itself. */
static tinct_ref settle(const rewriter *r, tinct_ref value)
{
    const tinct_inst *inst = &r->out.body.items[value];
    tinct_ref truth = inst->type == TINCT_U1 ? recall_value(r, truth_key(value)) : TINCT_NO_REF;
    return truth == TINCT_NO_REF ? value : truth;
}

tinct_inst take_inst(rewriter *r, tinct_ref at)
{
    tinct_inst inst = r->old[at];
    for (uint32_t i = 0; i < inst.arg_count; i++)
        inst.args[i] = settle(r, r->renamed[inst.args[i]]);
    return inst;
}

static tinct_ref rewrite_pure(rewriter *r, tinct_inst inst)
{
    tinct_ref value = fold_inst(r, &inst);
    if (value != TINCT_NO_REF)
        return value;
    value_key key = {.bits = inst.bits, .op = inst.op, .type = inst.type};
    for (uint32_t i = 0; i < inst.arg_count; i++)
        key.args[i] = inst.args[i];
    value = recall_value(r, key);
    if (value == TINCT_NO_REF) {
        value = tinct_ir_append(r->p->arena, &r->out, inst);
        remember_value(r, key, value);
    }
    return value;
}

/* A relaxed check may yet be deferred, so nothing can rely on it. */
static tinct_ref rewrite_check(rewriter *r, tinct_inst check)
{
    tinct_inst condition = new_inst(r, settle(r, check.args[0]));
    if (check.order == TINCT_ORDER_RELAXED)
        return tinct_ir_append(r->p->arena, &r->out, check);
    if (condition.op != TINCT_OP_CONST || !condition.bits) {
        tinct_ir_append(r->p->arena, &r->out, check);
        assume(r, check.args[0], true);
    }
    return TINCT_NO_REF;
}

tinct_ref rewrite_inst(rewriter *r, tinct_inst inst)
{
    tinct_effect effect = effect_of(&inst);
    if (effect == TINCT_EFFECT_PURE)
        return rewrite_pure(r, inst);
    if (inst.op == TINCT_OP_CHECK)
        return rewrite_check(r, inst);
    if (effect == TINCT_EFFECT_CLOSES)
        close_scope(r);
    if (effect == TINCT_EFFECT_OPENS || inst.op == TINCT_OP_ELSE)
        TINCT_PUSH(r->p->arena, r->scopes, r->known.count);
    if (inst.op == TINCT_OP_PARALLEL)
        r->parallel = r->out.body.count;
    return tinct_ir_append(r->p->arena, &r->out, inst);
}

tinct_ref rewrite_constant(rewriter *r, tinct_type type, uint64_t bits)
{
    return rewrite_pure(r, (tinct_inst){.op = TINCT_OP_CONST, .type = type, .bits = bits});
}

tinct_ref rewrite_update(rewriter *r, const tinct_inst *atomic, tinct_ref old_value)
{
    if (atomic->update == TINCT_OP_STORE)
        return atomic->args[2];
    return rewrite_pure(
        r,
        (tinct_inst){.op = atomic->update, .type = atomic->type, REFS(old_value, atomic->args[2])});
}
