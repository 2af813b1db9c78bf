/*
 * The values that a reverse kernel saves: of the variables that a loop carries, those that its
 * sweep depends on. They go to scratch memory, whose size comes from a first run that only counts.
 */
#include "transform.h"

/* So that sizes cannot overflow. No machine has the memory for this many. */
#define MOST_ITERATIONS (INT64_C(1) << 36)

static uint32_t place_after(uint32_t *size, tinct_type type)
{
    uint32_t width = tinct_type_size(type), offset = (*size + width - 1) / width * width;
    *size = offset + width;
    return offset;
}

void plan_saves(transform *t)
{
    t->savings = TINCT_NEW(t->arena, saving *, t->count);
    t->scratch_tag = t->p.tag_count++;
    for (tinct_ref loop = 0; loop < t->count; loop++) {
        if (!is_loop(&t->code[loop]) || !t->facts[loop].works || first_variable(t, loop) == loop)
            continue;
        slice body = slice_for_sweep(t, loop + 1, t->code[loop].end);
        saving plan = {0};
        for (tinct_ref at = body.from; at < body.to; at++) {
            const tinct_inst *inst = &t->code[at];
            if (inst->op != TINCT_OP_GET || inst->args[0] > loop || !in_slice(&body, at))
                continue;
            TINCT_PUSH(t->arena, plan.reads, at);
            place_after(&plan.stride, inst->type);
        }
        plan.stride = (plan.stride + 7) / 8 * 8;
        if (plan.reads.count)
            t->savings[loop] = tinct_clone(t->arena, &plan, 1, sizeof plan);
    }
}

/* Sizing. */

static bool is_fixed(const transform *t, tinct_ref value, tinct_ref region, int depth)
{
    const tinct_inst *inst = &t->code[value];
    if (value < region)
        return true;
    bool fixed = depth && effect_of(inst) == TINCT_EFFECT_PURE && inst->op != TINCT_OP_INDEX &&
                 !is_surrogate(inst);
    for (uint32_t k = 0; fixed && k < inst->arg_count; k++)
        fixed = is_fixed(t, inst->args[k], region, depth - 1);
    return fixed;
}

static void copy_fixed(transform *t, tinct_ref value, tinct_ref region)
{
    for (uint32_t k = 0; value >= region && k < t->code[value].arg_count; k++)
        copy_fixed(t, t->code[value].args[k], region);
    if (value >= region)
        copy_plain(t, value);
}

/* Whether the loop's length is known before the region starts. */
static bool has_fixed_length(const transform *t, tinct_ref loop, tinct_ref region)
{
    const tinct_inst *inst = &t->code[loop];
    return inst->op == TINCT_OP_FOR && !t->facts[loop].breaks &&
           is_fixed(t, inst->args[0], region, 4) && is_fixed(t, inst->args[1], region, 4);
}

static tinct_ref length_of_for(transform *t, tinct_ref loop)
{
    tinct_ref from = MAKE(t, CAST, TINCT_I64, t->map[t->code[loop].args[0]]);
    return MAKE(t, SUB, TINCT_I64, MAKE(t, CAST, TINCT_I64, t->map[t->code[loop].args[1]]), from);
}

/* Opens the loop with a counter. Returns the counter, and in `iteration` its value. */
static tinct_ref open_counted(transform *t, tinct_ref loop, tinct_ref *iteration)
{
    tinct_ref counter = MAKE(t, VAR, TINCT_I64, emit_whole(t, TINCT_I64, 0));
    copy_plain(t, loop);
    *iteration = MAKE(t, GET, TINCT_I64, counter);
    MAKE(t, SET, TINCT_VOID, counter,
         MAKE(t, ADD, TINCT_I64, *iteration, emit_whole(t, TINCT_I64, 1)));
    return counter;
}

/* Meanwhile a saving's `most` is a variable, and its `base` the counter. */
static void visit_counting(transform *t, tinct_ref at, void *data)
{
    (void)data;
    tinct_ref loop = t->code[at].op == TINCT_OP_END ? t->parents[at] : at, iteration;
    saving *plan = t->savings[loop];
    if (plan && t->facts[loop].breaks && at == loop)
        plan->base = open_counted(t, loop, &iteration);
    else
        copy_plain(t, at);
    if (plan && at != loop)
        emit_update(t, TINCT_OP_MAX, plan->most,
                    t->facts[loop].breaks ? MAKE(t, GET, TINCT_I64, plan->base)
                                          : length_of_for(t, loop));
}

static void count_iterations(transform *t, tinct_ref region, tinct_ref end)
{
    slice counted = begin_slice(t, first_variable(t, region), end + 1);
    for (tinct_ref loop = region; loop < end; loop++) {
        if (!t->savings[loop])
            continue;
        tinct_ref first = emit_whole(t, TINCT_I64, 0);
        if (has_fixed_length(t, loop, region)) {
            copy_fixed(t, t->code[loop].args[0], region);
            copy_fixed(t, t->code[loop].args[1], region);
            first = MAKE(t, MAX, TINCT_I64, length_of_for(t, loop), first);
        } else {
            add_to_slice(t, &counted, loop);
        }
        t->savings[loop]->most = MAKE(t, VAR, TINCT_I64, first);
    }
    replay(t, &counted, visit_counting, NULL);
}

bool reserve_saves(transform *t, tinct_ref region)
{
    tinct_ref end = tinct_ir_region_end(t->code, region), size = TINCT_NO_REF;
    count_iterations(t, region, end);
    for (tinct_ref loop = region; loop < end; loop++) {
        saving *plan = t->savings[loop];
        if (!plan)
            continue;
        tinct_ref most = MAKE(t, GET, TINCT_I64, plan->most);
        plan->most = MAKE(t, MIN, TINCT_I64, most, emit_whole(t, TINCT_I64, MOST_ITERATIONS));
        plan->base = size == TINCT_NO_REF ? emit_whole(t, TINCT_I64, 0) : size;
        size = MAKE(t, ADD, TINCT_I64, plan->base,
                    MAKE(t, MUL, TINCT_I64, plan->most, emit_whole(t, TINCT_I64, plan->stride)));
    }
    if (size != TINCT_NO_REF)
        t->scratch = MAKE(t, SCRATCH, TINCT_VOID, size);
    return size != TINCT_NO_REF;
}

/* Saving and restoring. */

static void transfer(transform *t, const saving *plan, tinct_ref iteration, tinct_op op)
{
    tinct_ref start =
        MAKE(t, ADD, TINCT_I64, plan->base,
             MAKE(t, MUL, TINCT_I64, iteration, emit_whole(t, TINCT_I64, plan->stride)));
    for (uint32_t k = 0, size = 0; k < plan->reads.count; k++) {
        tinct_ref read = plan->reads.items[k];
        tinct_type type = t->code[read].type;
        tinct_ref offset =
            MAKE(t, ADD, TINCT_I64, start, emit_whole(t, TINCT_I64, place_after(&size, type)));
        if (op == TINCT_OP_LOAD) {
            t->map[read] =
                emit(t, (tinct_inst){op, type, REFS(t->scratch, offset), .tag = t->scratch_tag});
            continue;
        }
        tinct_ref value = MAKE(t, GET, type, t->map[t->code[read].args[0]]);
        emit(t, (tinct_inst){.op = op, REFS(t->scratch, offset, value), .tag = t->scratch_tag});
    }
}

typedef struct recording {
    tinct_ref loop, counter;
} recording;

static void visit_recording(transform *t, tinct_ref at, void *data)
{
    recording *job = data;
    const saving *plan = t->savings[at];
    tinct_ref iteration;
    if (at != job->loop) {
        copy_plain(t, at);
        return;
    }
    job->counter = open_counted(t, at, &iteration);
    if (!plan)
        return;
    tinct_ref fits = MAKE(t, INSIDE, TINCT_U1, iteration, plan->most);
    uint32_t site = add_site_at(
        t, SITE_ASSERT, at, "the gradient ran this loop twice, and it was longer the second time");
    emit(t, (tinct_inst){.op = TINCT_OP_CHECK, REFS(fits), .site = site});
    transfer(t, plan, iteration, TINCT_OP_STORE);
}

tinct_ref record_loop(transform *t, tinct_ref loop)
{
    const saving *plan = t->savings[loop];
    slice run = begin_slice(t, first_variable(t, loop), t->code[loop].end + 1);
    add_to_slice(t, &run, loop);
    for (uint32_t k = 0; plan && k < plan->reads.count; k++)
        add_to_slice(t, &run, plan->reads.items[k]);
    recording job = {.loop = loop};
    replay(t, &run, visit_recording, &job);
    return MAKE(t, GET, TINCT_I64, job.counter);
}

void restore_iteration(transform *t, tinct_ref loop, tinct_ref iteration)
{
    if (t->savings[loop])
        transfer(t, t->savings[loop], iteration, TINCT_OP_LOAD);
}
