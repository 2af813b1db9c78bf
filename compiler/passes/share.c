/*
 * Moves to the frame the variables that a parallel loop writes, and the locals that more than one
 * task uses. An atomic on any other variable becomes a plain update.
 */
#include "rewrite.h"

/* For each declaration, its place in the frame; the tag is 0 if it has none. */
static frame_slot *find_shared(pipeline *p)
{
    const tinct_inst *code = p->code->body.items;
    frame_slot *slots = TINCT_NEW(p->arena, frame_slot, p->code->body.count);
    tinct_ref parallel = 0, end = 0; /* of the latest parallel loop */
    for (tinct_ref at = 0; at < p->code->body.count; at++) {
        const tinct_inst *inst = &code[at];
        if (inst->op == TINCT_OP_PARALLEL) {
            parallel = at;
            end = inst->end;
        }
        for (uint32_t i = 0; i < inst->arg_count; i++) {
            tinct_ref arg = inst->args[i];
            if (arg >= parallel || slots[arg].tag)
                continue;
            if (code[arg].op == TINCT_OP_VAR && at < end && inst->op != TINCT_OP_GET)
                slots[arg] = add_frame_slot(p, code[arg].type, 1);
            if (code[arg].op == TINCT_OP_LOCAL)
                slots[arg] = add_frame_slot(p, code[arg].type, code[arg].count);
        }
    }
    return slots;
}

/* The frame starts as zeros, so declaring a shared local or a zero needs no code. */
static tinct_ref declare_shared(rewriter *r, tinct_inst inst, frame_slot slot)
{
    tinct_ref frame = rewrite_inst(r, (tinct_inst){.op = TINCT_OP_FRAME});
    if (inst.op == TINCT_OP_LOCAL ||
        (is_constant(r, inst.args[0]) && !new_inst(r, inst.args[0]).bits))
        return frame;
    tinct_ref offset = rewrite_constant(r, TINCT_I64, slot.offset);
    rewrite_inst(
        r, (tinct_inst){.op = TINCT_OP_STORE, REFS(frame, offset, inst.args[0]), .tag = slot.tag});
    return frame;
}

static tinct_ref access_shared(rewriter *r, tinct_inst inst, frame_slot slot, bool local)
{
    tinct_ref offset = rewrite_constant(r, TINCT_I64, slot.offset);
    tinct_ref args[] = {inst.args[0], offset, inst.args[inst.arg_count - 1]};
    if (is_access(&inst)) {
        inst.args[1] = local ? BUILD(r, ADD, TINCT_I64, inst.args[1], offset) : offset;
    } else {
        inst.op = inst.op == TINCT_OP_GET ? TINCT_OP_LOAD : TINCT_OP_STORE;
        inst.args = args;
        inst.arg_count++;
    }
    inst.tag = local ? inst.tag : slot.tag; /* a function may know the local by its tag */
    return rewrite_inst(r, inst);
}

static tinct_ref update_variable(rewriter *r, const tinct_inst *atomic)
{
    tinct_ref old_value = BUILD(r, GET, atomic->type, atomic->args[0]);
    BUILD(r, SET, TINCT_VOID, atomic->args[0], rewrite_update(r, atomic, old_value));
    return old_value;
}

static tinct_ref pass_shared(rewriter *r, const frame_slot *slots, tinct_ref at)
{
    const tinct_inst *old = &r->old[at];
    const tinct_ref *given = tinct_clone(r->p->arena, old->args, old->arg_count, sizeof *given);
    tinct_inst call = take_inst(r, at);
    for (uint32_t i = 0; i < call.arg_count; i++)
        if (slots[given[i]].tag)
            call.args[i + 1] = BUILD(r, ADD, TINCT_I64, call.args[i + 1],
                                     rewrite_constant(r, TINCT_I64, slots[given[i]].offset));
    return rewrite_inst(r, call);
}

static tinct_ref share_inst(rewriter *r, const frame_slot *slots, tinct_ref at)
{
    const tinct_inst *old = &r->old[at];
    if (old->op == TINCT_OP_CALL)
        return pass_shared(r, slots, at);
    bool uses_storage = is_access(old) || old->op == TINCT_OP_GET || old->op == TINCT_OP_SET;
    tinct_ref storage = uses_storage ? old->args[0] : at;
    tinct_inst inst = take_inst(r, at);
    if (slots[at].tag)
        return declare_shared(r, inst, slots[at]);
    if (slots[storage].tag)
        return access_shared(r, inst, slots[storage], r->old[storage].op == TINCT_OP_LOCAL);
    if (inst.op == TINCT_OP_ATOMIC && r->old[storage].op == TINCT_OP_VAR)
        return update_variable(r, &inst);
    return rewrite_inst(r, inst);
}

void share_storage(pipeline *p)
{
    const frame_slot *slots = find_shared(p);
    rewriter r = begin_rewrite(p);
    r.keeps_selects = true;
    for (tinct_ref at = 0; at < r.old_count; at++)
        r.renamed[at] = share_inst(&r, slots, at);
    finish_rewrite(&r);
}
