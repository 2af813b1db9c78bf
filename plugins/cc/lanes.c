/*
 * What each lane of a strip has to compute for itself. The rest is computed once: what is the same
 * in all lanes, or has a stride. A region that lanes do not go through together is by lane with all
 * its effects, as plain C within the loop over the lanes.
 */
#include "emit.h"

typedef struct finder {
    const version *code;
    place *of;
    tinct_ref open[TINCT_IR_MAX_NESTING + 1]; /* the first is the `parallel` */
    uint32_t depth;
    bool changed;
} finder;

static void make_by_lane(finder *f, tinct_ref at)
{
    f->changed |= !f->of[at].by_lane;
    f->of[at].by_lane = true;
}

static tinct_ref target_of(const finder *f, tinct_op jump)
{
    uint32_t depth = jump == TINCT_OP_RETURN ? 0 : f->depth;
    while (f->code->body[f->open[depth]].op == TINCT_OP_IF)
        depth--;
    return f->open[depth];
}

/* `parted` says that it lies in a region that is by lane. */
static bool is_by_lane(finder *f, tinct_ref at, bool parted)
{
    const tinct_inst *inst = &f->code->body[at];
    const fact *known = &f->code->known->of[at];
    bool varies = known->shape == SHAPE_VARYING;
    for (uint32_t k = 0; k < inst->arg_count; k++)
        varies |= f->of[inst->args[k]].by_lane;
    switch (inst->op) {
    case TINCT_OP_GET: return varies;
    case TINCT_OP_VAR:
    case TINCT_OP_CHECK: return varies || parted;
    case TINCT_OP_LOAD: return varies || parted || inst->order;
    case TINCT_OP_IF:
    case TINCT_OP_LOOP:
    case TINCT_OP_FOR: return varies || parted || known->masked;
    case TINCT_OP_ELSE:
    case TINCT_OP_END: return parted;
    case TINCT_OP_SET:
        if (varies || parted)
            make_by_lane(f, inst->args[0]);
        return varies || parted;
    case TINCT_OP_BREAK:
    case TINCT_OP_CONTINUE:
    case TINCT_OP_RETURN:
        if (parted)
            make_by_lane(f, target_of(f, inst->op));
        return parted;
    case TINCT_OP_LOCAL: make_by_lane(f, f->open[f->depth]); return true;
    case TINCT_OP_PRINT: make_by_lane(f, f->open[0]); return true; /* lines stay in order */
    default: return varies || tinct_ops[inst->op].effect != TINCT_EFFECT_PURE;
    }
}

void find_lanes(const version *code, place *of, bool whole)
{
    finder f = {code, of, {code->parallel}, .changed = true};
    for (tinct_ref at = 0; at < code->parallel; at++)
        whole |= code->body[at].op == TINCT_OP_SCRATCH; /* a worker has one iteration's */
    of[code->parallel].by_lane = whole;
    while (f.changed) {
        f.changed = false;
        for (tinct_ref at = code->parallel + 1; at < code->body[code->parallel].end; at++) {
            if (!code->notes[at].needed)
                continue;
            tinct_op op = code->body[at].op;
            of[at].by_lane |= is_by_lane(&f, at, of[f.open[f.depth]].by_lane);
            if (tinct_ops[op].effect == TINCT_EFFECT_OPENS)
                f.open[++f.depth] = at;
            f.depth -= op == TINCT_OP_END;
        }
    }
}
