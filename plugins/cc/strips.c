/*
 * A strip as C. Within a loop over the lanes, values have the names and the statements that they
 * would have in a plain iteration. Those from other stages are read in first, and written out last.
 */
#include <stdlib.h>

#include "emit.h"

typedef struct lane_loop {
    emitter *e;
    const place *of;
    uint32_t stage;
    tinct_ref begin, end;
    uint32_t *seen; /* by value: the last pass that met it */
    uint32_t pass;
} lane_loop;

static bool is_in(const lane_loop *l, tinct_ref at)
{
    return l->e->code.notes[at].needed && l->of[at].by_lane && l->of[at].stage == l->stage;
}

static bool is_new(lane_loop *l, tinct_ref value)
{
    bool unseen = l->seen[value] != l->pass;
    l->seen[value] = l->pass;
    return unseen;
}

static void import(lane_loop *l, tinct_ref value)
{
    emitter *e = l->e;
    const tinct_inst *inst = &e->code.body[value];
    const fact *known = &e->code.known->of[value];
    const char *type = c_type(inst->type);
    bool is_foreign = l->of[value].by_lane && l->of[value].stage != l->stage;
    if (is_foreign && inst->op == TINCT_OP_VAR) {
        emit_line(e, "TK_UNUSED %s v%u = kept%u[lane];", c_holder(inst->type), value, value);
    } else if (is_foreign) {
        emit_line(e, "const %s v%u = kept%u[lane];", type, value, value);
    } else if (!l->of[value].by_lane && known->shape == SHAPE_LINEAR) {
        const char *stride =
            c_literal(e->arena, inst->type, tinct_bits_from_integer(inst->type, known->stride));
        const char *step = c_operation(e->arena, TINCT_OP_MUL, inst->type, stride,
                                       tinct_format(e->arena, "(%s)lane", type));
        emit_line(e, "const %s own%u = %s;", type, value,
                  c_operation(e->arena, TINCT_OP_ADD, inst->type, c_value(e, value), step));
    }
}

static void import_operands(lane_loop *l)
{
    l->pass++;
    for (tinct_ref at = l->begin; at < l->end; at++)
        for (uint32_t k = 0; is_in(l, at) && k < l->e->code.body[at].arg_count; k++)
            if (is_new(l, l->e->code.body[at].args[k]))
                import(l, l->e->code.body[at].args[k]);
}

static void export_results(lane_loop *l)
{
    l->pass++;
    for (tinct_ref at = l->begin; at < l->end; at++) {
        const tinct_inst *inst = &l->e->code.body[at];
        tinct_ref value = inst->op == TINCT_OP_SET ? inst->args[0] : at;
        if (is_in(l, at) && l->of[value].kept && is_new(l, value))
            emit_line(l->e, "kept%u[lane] = v%u;", value, value);
    }
}

static bool is_plain_access(const lane_loop *l, tinct_ref at)
{
    tinct_op op = l->e->code.body[at].op;
    return is_in(l, at) && (op == TINCT_OP_LOAD || op == TINCT_OP_STORE);
}

static bool has_gaps(const version *code, const tinct_inst *access)
{
    return llabs(code->known->of[access->args[1]].stride) !=
           tinct_type_size(access_type(code->body, access));
}

/* Told that iterations are independent, a compiler may also move accesses that have gaps past
 * others of the same iteration, in order to combine them. So then it must look for itself. */
static bool may_be_reordered(const lane_loop *l)
{
    const version *code = &l->e->code;
    for (tinct_ref first = l->begin; first < l->end; first++) {
        const tinct_inst *store = &code->body[first];
        if (store->op != TINCT_OP_STORE || !is_in(l, first))
            continue;
        for (tinct_ref at = first + 1; at < l->end; at++)
            if (is_plain_access(l, at) && code->body[at].tag == store->tag &&
                (has_gaps(code, store) || has_gaps(code, &code->body[at])))
                return false;
    }
    return true;
}

static void open_lanes(lane_loop *l, stage_kind kind)
{
    if (kind != STAGE_SERIAL && may_be_reordered(l))
        emit_line(l->e, "TK_INDEPENDENT");
    open_block(l->e, "for (int lane = 0; lane < lanes; lane++) {");
    import_operands(l);
    l->e->places = l->of;
}

static void emit_own_work(const lane_loop *l)
{
    for (tinct_ref at = l->begin; at < l->end; at++)
        if (is_in(l, at))
            emit_inst(l->e, at);
}

static void close_lanes(lane_loop *l)
{
    export_results(l);
    l->e->places = NULL;
    close_block(l->e);
}

/* The program's loop goes outside. Its `break` and `continue` act on a loop of one round. */
static void emit_lockstep(lane_loop *l, uint32_t lanes)
{
    emitter *e = l->e;
    tinct_ref loop = l->begin++;
    l->end--;
    emit_line(e, "int32_t going%u[%u];", loop, lanes);
    emit_line(e, "for (int lane = 0; lane < lanes; lane++)");
    emit_line(e, "    going%u[lane] = 1;", loop);
    emit_inst(e, loop);
    emit_line(e, "int32_t any = 0;");
    open_lanes(l, STAGE_LOCKSTEP);
    emit_line(e, "int32_t goes = going%u[lane];", loop);
    emit_line(e, "if (goes)");
    open_block(e, "for (goes = 0; !goes; goes = 1) {");
    emit_own_work(l);
    close_block(e);
    emit_line(e, "any |= going%u[lane] = goes;", loop);
    close_lanes(l);
    emit_line(e, "if (!any)");
    emit_line(e, "    break;");
    close_block(e);
}

static void emit_stage(lane_loop *l, stage_kind kind, uint32_t lanes)
{
    emitter *e = l->e;
    bool has_own_work = false;
    for (tinct_ref at = l->begin; at < l->end; at++) {
        has_own_work |= is_in(l, at);
        if (e->code.notes[at].needed && !l->of[at].by_lane && l->of[at].stage == l->stage)
            emit_inst(e, at);
    }
    if (kind == STAGE_LOCKSTEP) {
        emit_lockstep(l, lanes);
    } else if (has_own_work) {
        open_lanes(l, kind);
        emit_own_work(l);
        if (l->of[e->code.parallel].by_lane)
            emit_skip_label(e);
        close_lanes(l);
    }
}

void emit_strip(emitter *e, const staging *plan)
{
    for (tinct_ref at = 0; at < e->code.count; at++)
        if (plan->of[at].kept)
            emit_line(e, "%s kept%u[%u];", c_holder(e->code.body[at].type), at, plan->lanes);
    lane_loop l = {e, plan->of, .seen = TINCT_NEW(e->arena, uint32_t, e->code.count)};
    for (; l.stage < plan->stages.count; l.stage++) {
        l.begin = plan->stages.items[l.stage].begin;
        l.end = plan->stages.items[l.stage].end;
        emit_stage(&l, plan->stages.items[l.stage].kind, plan->lanes);
    }
    emit_skip_label(e);
}
