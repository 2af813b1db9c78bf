/*
 * Cuts the draft into tasks: each parallel loop, and the serial code between. A task recomputes the
 * cheap values that it needs from earlier ones, and gets the others through the frame.
 */
#include "rewrite.h"

enum { RECOMPUTED_COST = 64 }; /* the most for one value, as cost_of counts */

typedef struct origin {
    uint32_t task; /* that made it */
    tinct_ref there;
    uint32_t user; /* 1 + the latest task to have it */
    tinct_ref here;
    frame_slot slot;
} origin;

typedef struct splitter {
    pipeline *p;
    const tinct_inst *code;
    origin *values;
    TINCT_LIST(tinct_function) tasks; /* the last is being made */
    tinct_ref start;                  /* of that one, in the draft */

    /* 1 + the position of the last write, up to the end of this task. */
    tinct_ref *written, any_written;
} splitter;

static tinct_ref append(splitter *s, uint32_t task, tinct_inst inst)
{
    return tinct_ir_append(s->p->arena, &s->tasks.items[task], inst);
}

/* Whether a load would give the same value anywhere in this task. */
static bool is_stable(const splitter *s, tinct_ref at)
{
    tinct_ref since = at < s->start ? at : s->start;
    return is_plain_load(&s->code[at]) && s->written[s->code[at].tag] <= since &&
           s->any_written <= since;
}

static bool can_recompute(const splitter *s, tinct_ref at, int *budget)
{
    const tinct_inst *inst = &s->code[at];
    *budget -= (int)cost_of(inst);
    if (*budget < 0 || (effect_of(inst) != TINCT_EFFECT_PURE && !is_stable(s, at)))
        return false;
    for (uint32_t i = 0; i < inst->arg_count; i++)
        if (!can_recompute(s, inst->args[i], budget))
            return false;
    return true;
}

/* Loads the slot, or stores `value` to it if there is one. */
static tinct_ref access_slot(splitter *s, uint32_t task, frame_slot slot, tinct_type type,
                             tinct_ref value)
{
    tinct_ref frame = append(s, task, (tinct_inst){.op = TINCT_OP_FRAME});
    tinct_ref offset =
        append(s, task, (tinct_inst){.op = TINCT_OP_CONST, .type = TINCT_I64, .bits = slot.offset});
    if (value == TINCT_NO_REF)
        return append(
            s, task,
            (tinct_inst){.op = TINCT_OP_LOAD, .type = type, REFS(frame, offset), .tag = slot.tag});
    return append(s, task,
                  (tinct_inst){.op = TINCT_OP_STORE, REFS(frame, offset, value), .tag = slot.tag});
}

/* Its operands are in this task already. */
static void copy_inst(splitter *s, tinct_ref at)
{
    uint32_t task = s->tasks.count - 1;
    tinct_ref copy = append(s, task, s->code[at]);
    tinct_inst *inst = &s->tasks.items[task].body.items[copy];
    for (uint32_t i = 0; i < inst->arg_count; i++)
        inst->args[i] = s->values[inst->args[i]].here;
    s->values[at].here = copy;
    s->values[at].user = s->tasks.count;
}

static void import(splitter *s, tinct_ref at)
{
    const tinct_inst *inst = &s->code[at];
    origin *value = &s->values[at];
    if (value->user == s->tasks.count)
        return;
    if (inst->op == TINCT_OP_SCRATCH || can_recompute(s, at, &(int){RECOMPUTED_COST})) {
        for (uint32_t i = 0; i < inst->arg_count; i++)
            import(s, inst->args[i]);
        copy_inst(s, at);
        return;
    }
    if (!value->slot.tag) {
        value->slot = add_frame_slot(s->p, inst->type, 1);
        access_slot(s, value->task, value->slot, inst->type, value->there);
    }
    value->here = access_slot(s, s->tasks.count - 1, value->slot, inst->type, TINCT_NO_REF);
    value->user = s->tasks.count;
}

/* Whether it reads a shared variable that this task does not write, and so can go first. */
static bool is_hoistable(const splitter *s, tinct_ref at)
{
    const tinct_inst *load = &s->code[at];
    return is_stable(s, at) && s->code[load->args[0]].op == TINCT_OP_FRAME &&
           s->code[load->args[1]].op == TINCT_OP_CONST &&
           s->code[load->args[1]].bits <= s->p->ir->frame_size - tinct_type_size(load->type);
}

static void add_task(splitter *s, tinct_ref start, tinct_ref end)
{
    TINCT_PUSH(s->p->arena, s->tasks, (tinct_function){0});
    s->start = start;
    for (tinct_ref at = start; at < end; at++) {
        if (disturbs_tag(&s->code[at]))
            s->written[s->code[at].tag] = at + 1;
        if (disturbs_all(&s->code[at]))
            s->any_written = at + 1;
    }
    for (tinct_ref at = start; at < end; at++) {
        for (uint32_t i = 0; i < s->code[at].arg_count; i++)
            if (s->code[at].args[i] < start)
                import(s, s->code[at].args[i]);
        if (s->code[start].op == TINCT_OP_PARALLEL && is_hoistable(s, at))
            import(s, at);
    }
    for (tinct_ref at = start; at < end; at++) {
        if (s->values[at].user != s->tasks.count)
            copy_inst(s, at);
        s->values[at].task = s->tasks.count - 1;
        s->values[at].there = s->values[at].here;
    }
}

static tinct_ref task_end(const tinct_function *draft, tinct_ref start)
{
    if (draft->body.items[start].op == TINCT_OP_PARALLEL)
        return draft->body.items[start].end + 1;
    tinct_ref end = start;
    while (end < draft->body.count && draft->body.items[end].op != TINCT_OP_PARALLEL)
        end++;
    return end;
}

void split_tasks(pipeline *p)
{
    tinct_function draft = *p->code;
    splitter s = {.p = p,
                  .code = draft.body.items,
                  .values = TINCT_NEW(p->arena, origin, draft.body.count),
                  .written = TINCT_NEW(p->arena, tinct_ref, p->tag_count)};
    for (tinct_ref start = 0; start < draft.body.count; start = task_end(&draft, start))
        add_task(&s, start, task_end(&draft, start));
    p->ir->tasks.count = 0;
    for (uint32_t i = 0; i < s.tasks.count; i++) {
        p->code = &s.tasks.items[i];
        tinct_ir_link(p->arena, p->code);
        remove_dead_code(p);
        if (p->code->body.count && p->code->body.items[0].op != TINCT_OP_RETURN)
            TINCT_PUSH(p->arena, p->ir->tasks, *p->code);
    }
}
