/* The pipeline, and the facts that several passes need. */
#include "pipeline.h"

frame_slot add_frame_slot(pipeline *p, tinct_type type, uint32_t count)
{
    uint64_t size = tinct_type_size(type);
    uint64_t offset = (p->ir->frame_size + size - 1) / size * size;
    if (offset + size * count > TINCT_IR_MAX_FRAME_BYTES)
        tinct_raise(p->arena, TINCT_ERROR_LIMIT,
                    "the variables that the kernel's parallel loops share take more than %d bytes",
                    TINCT_IR_MAX_FRAME_BYTES);
    p->ir->frame_size = (uint32_t)(offset + size * count);
    return (frame_slot){(uint32_t)offset, p->tag_count++};
}

tinct_ref *find_parents(const pipeline *p)
{
    tinct_ref *parents = TINCT_NEW(p->arena, tinct_ref, p->code->body.count);
    tinct_ref open = TINCT_NO_REF;
    for (tinct_ref at = 0; at < p->code->body.count; at++) {
        const tinct_inst *inst = &p->code->body.items[at];
        parents[at] = open;
        if (effect_of(inst) == TINCT_EFFECT_OPENS)
            open = at;
        else if (inst->op == TINCT_OP_END)
            open = parents[open];
    }
    return parents;
}

uint32_t cost_of(const tinct_inst *inst)
{
    switch (inst->op) {
    case TINCT_OP_DIV:
    case TINCT_OP_MOD:
    case TINCT_OP_SQRT: return 6;
    case TINCT_OP_EXP:
    case TINCT_OP_LOG:
    case TINCT_OP_SIN:
    case TINCT_OP_COS:
    case TINCT_OP_TAN:
    case TINCT_OP_ASIN:
    case TINCT_OP_ACOS:
    case TINCT_OP_TANH:
    case TINCT_OP_ATAN2:
    case TINCT_OP_POW: return 30;
    default: return inst->arg_count ? 1 : 0;
    }
}

static uint32_t count_tags(const tinct_function *code, uint32_t count)
{
    for (tinct_ref at = 0; at < code->body.count; at++)
        if (is_access(&code->body.items[at]) && code->body.items[at].tag >= count)
            count = code->body.items[at].tag + 1;
    return count;
}

/* A draft is not yet valid IR, but each of its operands must be visible where it is used. */
static void verify_draft(const pipeline *p, const char *stage)
{
    const tinct_inst *code = p->code->body.items;
    const tinct_ref *parents = find_parents(p);
    for (tinct_ref at = 0; at < p->code->body.count; at++)
        for (uint32_t i = 0; i < code[at].arg_count; i++) {
            tinct_ref arg = code[at].args[i];
            tinct_ref region = arg >= at || code[arg].op == TINCT_OP_FOR ? arg : parents[arg];
            if (arg < at && region != TINCT_NO_REF && code[region].end < arg)
                region = code[region].end;
            if (arg >= at || (region != TINCT_NO_REF && code[region].end < at))
                tinct_raise(p->arena, TINCT_ERROR_INTERNAL,
                            "%s, operand %u of `%s` at %u is out of scope", stage, i,
                            tinct_ops[code[at].op].name, at);
        }
}

#ifdef NDEBUG
enum { VERIFY_DRAFTS = false };
#else
enum { VERIFY_DRAFTS = true };
#endif

#define RUN(pass)                                                                                  \
    do {                                                                                           \
        if (VERIFY_DRAFTS)                                                                         \
            verify_draft(p, "before " #pass);                                                      \
        pass(p);                                                                                   \
    } while (0)

static void simplify(pipeline *p, tinct_function *code)
{
    p->code = code;
    tinct_ir_link(p->arena, code);
    RUN(share_storage);
    RUN(forward_variables);
    RUN(skip_unchosen_sides);
    RUN(defer_checks);
    RUN(reuse_loads);
    RUN(remove_dead_code);
    RUN(unroll_short_loops);
    RUN(flatten_branches);
    RUN(absorb_inner_loops);
    RUN(demote_atomics);
    RUN(reuse_loads);
    RUN(remove_dead_code);
}

pipeline begin_pipeline(tinct_arena *arena, tinct_ir *draft)
{
    pipeline p = {.arena = arena, .ir = draft, .tag_count = count_tags(draft->tasks.items, 1)};
    for (uint32_t i = 0; i < draft->functions.count; i++)
        p.tag_count = count_tags(&draft->functions.items[i], p.tag_count);
    return p;
}

void run_passes(tinct_arena *arena, tinct_ir *draft)
{
    pipeline p = begin_pipeline(arena, draft);
    for (uint32_t i = 0; i < draft->functions.count; i++)
        if (!draft->functions.items[i].foreign)
            simplify(&p, &draft->functions.items[i]);
    simplify(&p, draft->tasks.items);
    split_tasks(&p);
    tinct_ir_verify(arena, draft);
}
