/* Tidies what the evaluator has emitted into a draft that the passes take, and runs them. */
#include <stdlib.h>

#include "compiler/eval/gradients.h"
#include "compiler/eval/real.h"
#include "compiler/passes/passes.h"

/* Turns the variables of a tensor that has been given a `local` into stores to it. Each follows
 * the constant that is its offset: see declare_tensor. */
static void store_tensors(evaluator *ev)
{
    for (tinct_ref at = 0; at < next_ref(ev); at++) {
        tinct_inst *inst = inst_at(ev, at);
        for (uint32_t k = 0; inst->op == TINCT_OP_LOCAL && k < inst->count; k++) {
            tinct_ref variable = at + 2 + 2 * k;
            tinct_ref args[] = {at, variable - 1, inst_at(ev, variable)->args[0]};
            *inst_at(ev, variable) =
                (tinct_inst){.op = TINCT_OP_STORE,
                             .args = tinct_clone(ev->arena, args, 3, sizeof *args),
                             .arg_count = 3,
                             .tag = tag_for(ev, 0, at)};
        }
    }
}

/* Turns the uses of a variable that has become a store into accesses to the same place. */
static void follow_stored_variables(evaluator *ev)
{
    for (tinct_ref at = 0; at < next_ref(ev); at++) {
        tinct_inst *inst = inst_at(ev, at);
        bool is_update = inst->op == TINCT_OP_ATOMIC || inst->op == TINCT_OP_CAS;
        if (inst->op != TINCT_OP_GET && inst->op != TINCT_OP_SET && !is_update)
            continue;
        const tinct_inst *first_store = inst_at(ev, inst->args[0]);
        if (first_store->op != TINCT_OP_STORE)
            continue;
        if (!is_update) {
            tinct_ref operand = inst->args[inst->arg_count - 1];
            inst->args = TINCT_NEW(ev->arena, tinct_ref, 3);
            inst->args[2] = operand;
            inst->arg_count++;
            inst->op = inst->op == TINCT_OP_GET ? TINCT_OP_LOAD : TINCT_OP_STORE;
        }
        memcpy(inst->args, first_store->args, 2 * sizeof *inst->args);
        inst->tag = first_store->tag;
    }
}

static void apply_hoists(evaluator *ev)
{
    draft *out = ev->draft;
    uint32_t count = next_ref(ev);
    uint32_t *inserted = TINCT_NEW(ev->arena, uint32_t, count); /* how many come before each */
    tinct_ref *moved = TINCT_NEW(ev->arena, tinct_ref, count);
    for (uint32_t k = 0; k < out->hoists.count; k++) {
        hoist range = out->hoists.items[k];
        inserted[range.before] += range.end - range.first;
        for (tinct_ref at = range.first; at < range.end; at++)
            moved[at] = TINCT_NO_REF;
    }
    for (tinct_ref at = 0, next = 0; at < count; at++) {
        next += inserted[at];
        inserted[at] = next - inserted[at]; /* now where the first of them goes */
        if (moved[at] != TINCT_NO_REF)
            moved[at] = next++;
    }
    for (uint32_t k = 0; k < out->hoists.count; k++) {
        hoist range = out->hoists.items[k];
        for (tinct_ref at = range.first; at < range.end; at++)
            moved[at] = inserted[range.before]++;
    }
    tinct_inst *body = TINCT_NEW(ev->arena, tinct_inst, count);
    for (tinct_ref at = 0; at < count; at++) {
        tinct_inst inst = body[moved[at]] = *inst_at(ev, at);
        for (uint32_t k = 0; k < inst.arg_count; k++)
            inst.args[k] = moved[inst.args[k]];
    }
    out->task.body.items = body;
    out->task.body.capacity = count;
}

static _Noreturn void refuse_escape(evaluator *ev, const tinct_inst *region)
{
    const char *colon = strrchr(region->origin, ':');
    ev->compiler->diagnostic = (compiler_diagnostic){
        ERROR_SYNTAX, tinct_clone(ev->arena, region->origin, colon - region->origin, 1),
        (uint32_t)strtoul(colon + 1, NULL, 10), 0};
    tinct_raise(ev->arena, TINCT_ERROR_COMPILE,
                "%s: a value from this branch or loop is used outside it. A list, a dict or an "
                "object cannot carry one out; assign it to a variable that is declared before",
                region->origin);
}

/* Names end with their block, but what compile-time code puts in a container does not. */
static void check_escapes(evaluator *ev, const tinct_function *code)
{
    const tinct_inst *body = code->body.items;
    tinct_ref *homes = TINCT_NEW(ev->arena, tinct_ref, code->body.count); /* 1 + its region, or 0 */
    tinct_ref *ends = TINCT_NEW(ev->arena, tinct_ref, code->body.count + 1); /* of each home */
    tinct_ref open = 0;
    for (tinct_ref at = 0; at < code->body.count; at++) {
        for (uint32_t k = 0; k < body[at].arg_count; k++) {
            tinct_ref operand = body[at].args[k];
            tinct_ref home = body[operand].op == TINCT_OP_FOR ? operand + 1 : homes[operand];
            if (ends[home])
                refuse_escape(ev, &body[home - 1]);
        }
        if (tinct_ops[body[at].op].effect == TINCT_EFFECT_CLOSES) {
            ends[open] = at;
            open = homes[open - 1];
        }
        homes[at] = open;
        if (tinct_ops[body[at].op].effect == TINCT_EFFECT_OPENS || body[at].op == TINCT_OP_ELSE)
            open = at + 1;
    }
}

tinct_ir *finish_draft(evaluator *ev)
{
    draft *out = ev->draft;
    store_tensors(ev);
    store_lent_variables(ev);
    follow_stored_variables(ev);
    if (out->hoists.count)
        apply_hoists(ev);
    for (tinct_ref at = 0; at < next_ref(ev); at++) {
        tinct_inst *inst = inst_at(ev, at);
        tinct_attributes attributes = tinct_ops[inst->op].attributes;
        if (attributes == TINCT_ATTRIBUTES_ACCESS || attributes == TINCT_ATTRIBUTES_UPDATE)
            inst->tag = shared_tag(out, inst->tag);
    }
    cut_out_functions(ev);
    check_escapes(ev, &out->task);
    for (uint32_t k = 0; k < out->ir.functions.count; k++)
        check_escapes(ev, &out->ir.functions.items[k]);
    TINCT_PUSH(ev->arena, out->ir.tasks, out->task);
    if (out->deriving)
        finish_derivation(ev);
    run_passes(ev->arena, &out->ir);
    return &out->ir;
}
