/*
 * Unrolls loops of a few rounds, and the short last axes of parallel loops. Indices into vectors
 * then become constants, and the cells of one element come side by side, where a backend can access
 * them together. LLVM could unroll only after the choice between scalars and vectors has been made.
 */
#include "rewrite.h"

enum { MAX_ROUNDS = 9, MAX_AXIS = 4 };

/* In instructions: of one loop once unrolled, and of a kernel that is unrolled at all. */
enum { MAX_UNROLLED = 600, MAX_KERNEL = 10000 };

typedef struct unroller {
    rewriter r;
    uint8_t *rounds; /* of each `for` that is unrolled; of a `parallel`, how many axes are */
    tinct_ref fixed[TINCT_IR_MAX_AXES]; /* the constant that stands for an axis, or TINCT_NO_REF */
} unroller;

/* How often a loop runs between two bounds, or 0 if that is unknown or more than `most`. */
static uint32_t few_rounds(const tinct_inst *code, const tinct_ref *bounds, uint32_t most)
{
    const tinct_inst *low = &code[bounds[0]];
    const tinct_inst *high = &code[bounds[1]];
    int64_t rounds;
    if (low->op != TINCT_OP_CONST || high->op != TINCT_OP_CONST ||
        __builtin_sub_overflow(tinct_bits_to_integer(high->type, high->bits),
                               tinct_bits_to_integer(low->type, low->bits), &rounds))
        return 0;
    return rounds > 0 && rounds <= most ? (uint32_t)rounds : 0;
}

/* Whether a jump leaves the loop or ends one of its rounds. */
static bool has_jump(const tinct_inst *code, tinct_ref loop)
{
    bool is_parallel = code[loop].op == TINCT_OP_PARALLEL;
    for (tinct_ref at = loop + 1; at < code[loop].end; at++) {
        if (is_parallel ? code[at].op == TINCT_OP_RETURN
                        : effect_of(&code[at]) == TINCT_EFFECT_JUMPS)
            return true;
        at = !is_parallel && is_loop(&code[at]) ? code[at].end : at;
    }
    return false;
}

/* Threads that meet rely on there being one for each point of the box. */
static bool threads_meet(const tinct_inst *code, tinct_ref parallel)
{
    for (const tinct_inst *inst = code + parallel; inst < code + code[parallel].end; inst++)
        if (inst->op == TINCT_OP_BARRIER || inst->op == TINCT_OP_SHUFFLE ||
            inst->op == TINCT_OP_BALLOT)
            return true;
    return false;
}

/* Decides for a loop whose body is of this size, and gives the size that results. */
static uint32_t decide(uint8_t *rounds, const tinct_inst *code, tinct_ref at, uint32_t size)
{
    const tinct_inst *loop = &code[at];
    bool is_for = loop->op == TINCT_OP_FOR;
    if (loop->op == TINCT_OP_LOOP || size > MAX_UNROLLED || has_jump(code, at) ||
        (!is_for && threads_meet(code, at)))
        return size;
    for (uint32_t axis = loop->arg_count / 2; axis-- > !is_for;) {
        uint32_t count =
            few_rounds(code, loop->args + 2 * (size_t)axis, is_for ? MAX_ROUNDS : MAX_AXIS);
        if (!count || count * (size + 1) > MAX_UNROLLED)
            break;
        size = count * (size + 1);
        rounds[at] = is_for ? count : rounds[at] + 1U;
    }
    return size;
}

static uint32_t plan(uint8_t *rounds, const tinct_inst *code, tinct_ref begin, tinct_ref end)
{
    uint32_t size = 0;
    for (tinct_ref at = begin; at < end; at++) {
        size += code[at].op != TINCT_OP_CONST;
        /* Each copy of these would be memory of its own, and count against a limit. */
        if (code[at].op == TINCT_OP_LOCAL || code[at].op == TINCT_OP_SHARED)
            size += MAX_UNROLLED;
        if (is_loop(&code[at])) {
            size += decide(rounds, code, at, plan(rounds, code, at + 1, code[at].end));
            at = code[at].end;
        }
        size = size > MAX_UNROLLED ? MAX_UNROLLED + 1 : size;
    }
    return size;
}

static void copy_region(unroller *u, tinct_ref begin, tinct_ref end);

static tinct_inst renamed_copy(unroller *u, tinct_ref at)
{
    tinct_inst inst = u->r.old[at];
    inst.args = TINCT_NEW(u->r.p->arena, tinct_ref, inst.arg_count);
    for (uint32_t k = 0; k < inst.arg_count; k++)
        inst.args[k] = u->r.renamed[u->r.old[at].args[k]];
    return inst;
}

static tinct_ref round_number(unroller *u, tinct_ref first, uint32_t round)
{
    const tinct_inst *low = &u->r.old[first];
    return rewrite_constant(&u->r, low->type,
                            tinct_bits_from_integer(low->type, (int64_t)(low->bits + round)));
}

static void copy_rounds(unroller *u, tinct_ref loop)
{
    for (uint32_t round = 0; round < u->rounds[loop]; round++) {
        u->r.renamed[loop] = round_number(u, u->r.old[loop].args[0], round);
        copy_region(u, loop + 1, u->r.old[loop].end);
    }
}

static void copy_axes(unroller *u, tinct_ref loop, uint32_t axis)
{
    const tinct_inst *parallel = &u->r.old[loop];
    if (axis == parallel->arg_count / 2) {
        copy_region(u, loop + 1, parallel->end);
        return;
    }
    const tinct_ref *bounds = parallel->args + 2 * (size_t)axis;
    for (uint32_t round = 0; round < few_rounds(u->r.old, bounds, MAX_AXIS); round++) {
        u->fixed[axis] = round_number(u, bounds[0], round);
        copy_axes(u, loop, axis + 1);
    }
    u->fixed[axis] = TINCT_NO_REF;
}

static void copy_region(unroller *u, tinct_ref begin, tinct_ref end)
{
    for (tinct_ref at = begin; at < end; at++) {
        const tinct_inst *old = &u->r.old[at];
        if (old->op == TINCT_OP_INDEX && u->fixed[old->index] != TINCT_NO_REF) {
            u->r.renamed[at] = u->fixed[old->index];
        } else if (!u->rounds[at]) {
            u->r.renamed[at] = rewrite_inst(&u->r, renamed_copy(u, at));
        } else if (old->op == TINCT_OP_FOR) {
            copy_rounds(u, at);
            at = old->end;
        } else {
            tinct_inst narrower = renamed_copy(u, at);
            narrower.arg_count -= 2 * u->rounds[at];
            rewrite_inst(&u->r, narrower);
            copy_axes(u, at, narrower.arg_count / 2);
            at = old->end - 1;
        }
    }
}

void unroll_short_loops(pipeline *p)
{
    uint32_t count = p->code->body.count;
    unroller u = {.rounds = TINCT_NEW(p->arena, uint8_t, count)};
    plan(u.rounds, p->code->body.items, 0, count);
    bool any = false;
    for (tinct_ref at = 0; at < count; at++)
        any |= u.rounds[at] != 0;
    if (!any || count > MAX_KERNEL)
        return;
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        u.fixed[axis] = TINCT_NO_REF;
    u.r = begin_rewrite(p);
    copy_region(&u, 0, count);
    finish_rewrite(&u.r);
}
