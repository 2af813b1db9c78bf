/* The steps of differentiating a kernel. */
#include "transform.h"

/* A gradient does not reach into functions, so they only lose their marks. */
static void unmark_function(transform *t, tinct_function *function)
{
    t->p.code = function;
    tinct_ir_link(t->arena, function);
    begin_copy(t);
    for (tinct_ref at = 0; at < t->count; at++) {
        if (has_shadow(t, at))
            refuse(t, at, "%s has a derivative, which cannot pass through a @ti.real_func",
                   plane_at(t, at)->name);
        if (t->code[at].op != TINCT_OP_FENCE || !t->code[at].arg_count)
            copy_plain(t, at);
    }
    finish_copy(t);
}

/* Whether a recomputed float chooses a branch or a cell. It must then round exactly as it did. */
static bool decides_by_rounding(const transform *t)
{
    for (tinct_ref at = 0; at < t->count; at++) {
        const tinct_inst *inst = &t->code[at];
        if (!in_slice(&t->needed, at) || effect_of(inst) != TINCT_EFFECT_PURE ||
            tinct_type_is_float(inst->type))
            continue;
        for (uint32_t k = 0; k < inst->arg_count; k++) {
            const tinct_inst *operand = &t->code[inst->args[k]];
            if (tinct_type_is_float(operand->type) && operand->arg_count &&
                operand->op != TINCT_OP_LOAD)
                return true;
        }
    }
    return false;
}

static void emit_reverse(transform *t)
{
    kernel_mode mode = t->job->mode;
    find_needs(t);
    find_structure(t);
    refuse_hidden_extremes(t);
    if (mode != MODE_REVERSE && decides_by_rounding(t))
        t->p.ir->math = TINCT_MATH_STRICT;
    if (mode == MODE_RECORD) {
        emit_recording(t);
        return;
    }
    (mode == MODE_REWIND ? emit_verification : emit_audit)(t);
    plan_saves(t);
    emit_adjoints(t);
    t->p.ir->result_size = t->p.ir->functions.count = 0;
}

void differentiate(tinct_arena *arena, tinct_ir *draft, derivation *job)
{
    transform t = {.p = begin_pipeline(arena, draft), .arena = arena, .job = job};
    for (uint32_t k = 0; k < draft->functions.count; k++)
        unmark_function(&t, &draft->functions.items[k]);
    t.p.code = draft->tasks.items;
    tinct_ir_link(arena, t.p.code);
    prepare(&t);
    begin_copy(&t);
    find_activity(&t);
    assign_shadow_tags(&t);
    (job->mode == MODE_FORWARD ? emit_tangents : emit_reverse)(&t);
    finish_copy(&t);
}
