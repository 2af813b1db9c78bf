/*
 * The loops of a parallel task. A worker takes a row at a time. Its interior, where boundary tests
 * and bounds checks come out the usual way, runs in strips. Its edges run an iteration at a time.
 */
#include <inttypes.h>

#include "emit.h"

enum { SHORTEST_ROW = 8, MAX_STRIP_BODY = 3000 };

typedef struct rows {
    version general, inner;
    staging strips; /* of `inner`; it has no lanes if there are to be none */
    uint32_t axis;
    const char *type; /* of its index */
} rows;

/* Of an iteration, where what vectorises counts an eighth. */
static uint64_t usual_cost(const rows *r)
{
    const version *code = r->strips.lanes ? &r->inner : &r->general;
    uint64_t all = 1, eighths = 8;
    for (tinct_ref at = code->parallel + 1; r->strips.lanes && at < code->count; at++) {
        const place *where = &r->strips.of[at];
        all += code->notes[at].needed;
        if (code->notes[at].needed && where->by_lane)
            eighths += r->strips.stages.items[where->stage].kind == STAGE_SERIAL ? 8 : 1;
    }
    return 1 + code->notes[code->parallel].cost * eighths / (8 * all);
}

static void emit_plan(emitter *e, const rows *r, const updates *plan)
{
    const tinct_inst *parallel = &e->code.body[e->code.parallel];
    tinct_text bounds = {.arena = e->arena};
    for (uint32_t k = 0; k < parallel->arg_count; k += 2)
        tinct_appendf(&bounds, "%s{%s, %s}", k ? ", " : "", c_value(e, parallel->args[k]),
                      c_value(e, parallel->args[k + 1]));
    const char *scratch = "0";
    for (tinct_ref at = 0; at < e->code.parallel; at++) {
        const tinct_inst *inst = &e->code.body[at];
        if (inst->op == TINCT_OP_SCRATCH && e->code.notes[at].used)
            scratch = tinct_format(e->arena, "(uint64_t)%s", c_value(e, inst->args[0]));
    }
    open_block(e, "if (worker->planning) {");
    emit_line(e, "worker->job->plan = (tk_plan){.axes = %u, .bounds = {%s},",
              parallel->arg_count / 2, bounds.chars);
    emit_line(e, "    %s,", describe_locks(e, plan));
    emit_line(e, "    .cost = %" PRIu64 ", .scratch = %s, .threads = %u, .block = %u};",
              usual_cost(r), scratch, parallel->threads, parallel->block);
    emit_line(e, "return;");
    close_block(e);
}

/* The highest or lowest that a value gets, over all rounds of inner loops, at the start of the row.
 * It asks the emitter's version for what that takes. */
static const char *extreme(emitter *e, tinct_ref value, bool highest)
{
    if (value == TINCT_NO_REF)
        return "0";
    value = e->code.names[value];
    const tinct_inst *inst = &e->code.body[value];
    if (e->code.known->of[value].level != LEVEL_SPAN || inst->op == TINCT_OP_CONST) {
        need_value(&e->code, value);
        const char *form = tinct_type_size(inst->type) < 8 ? "(int64_t)("
                           : inst->type == TINCT_I64       ? "tk_modest(&inner, true, "
                                                           : "tk_modest(&inner, false, (int64_t)";
        return tinct_format(e->arena, "%s%s)", form, c_value(e, value));
    }
    if (inst->op == TINCT_OP_CAST)
        return extreme(e, inst->args[0], highest);
    if (inst->op == TINCT_OP_NEG)
        return tinct_format(e->arena, "(-%s)", extreme(e, inst->args[0], !highest));
    if (inst->op == TINCT_OP_FOR)
        return tinct_format(e->arena, "(%s - %d)", extreme(e, inst->args[highest], highest),
                            highest);
    return tinct_format(e->arena, "(%s %c %s)", extreme(e, inst->args[0], highest),
                        inst->op == TINCT_OP_ADD   ? '+'
                        : inst->op == TINCT_OP_SUB ? '-'
                                                   : '*',
                        extreme(e, inst->args[1], highest != (inst->op == TINCT_OP_SUB)));
}

static void emit_interior_bounds(emitter *e, const rows *r)
{
    const facts *known = r->inner.known;
    const char **lines = TINCT_NEW(e->arena, const char *, known->constraints.count);
    e->code = make_bare_version(e->arena, known);
    for (uint32_t k = 0; k < known->constraints.count; k++) {
        const constraint *c = &known->constraints.items[k];
        lines[k] = tinct_format(
            e->arena, "tk_require(&inner, %s * %" PRId64 " - %s - (%" PRId64 "), %" PRId64 ");",
            extreme(e, c->large, false), c->times, extreme(e, c->small, true), c->gap,
            slope_of(known, c));
    }
    spread_needs(&e->code);
    open_block(e, "{");
    emit_line(e, "TK_UNUSED const %s i%u = (%s)first;", r->type, r->axis, r->type);
    emit_insts(e, 0, e->code.count);
    for (uint32_t k = 0; k < known->constraints.count; k++)
        emit_line(e, "%s", lines[k]);
    close_block(e);
}

/* What comes before the loop may run any number of times, so each version has its own. */
static void use_version(emitter *e, const version *code)
{
    e->code = *code;
    for (tinct_ref at = 0; at < code->parallel; at++)
        if (code->notes[at].needed)
            emit_inst(e, at);
}

static void emit_iteration(emitter *e, const rows *r)
{
    emit_line(e, "at++;");
    use_version(e, &r->general);
    emit_insts(e, e->code.parallel + 1, e->code.count - 1);
    emit_skip_label(e);
}

static void emit_strips(emitter *e, const rows *r)
{
    if (r->strips.is_narrow)
        emit_line(e, "const int lanes = %u;", r->strips.lanes);
    else
        emit_line(e, "const int lanes = tk_lanes(at, first + inner.end, %u);", r->strips.lanes);
    emit_line(e, "at += lanes;");
    use_version(e, &r->inner);
    emit_strip(e, &r->strips);
}

static void emit_row(emitter *e, const rows *r)
{
    const staging *strips = &r->strips;
    bool has_edges = strips->lanes && r->inner.known->constraints.count;
    emit_line(e, "const int64_t first = worker->at[%u], end = worker->row_end;", r->axis);
    if (strips->lanes)
        emit_line(e, "tk_span inner = {0, end - first};");
    if (has_edges)
        emit_interior_bounds(e, r);
    open_block(e, "for (int64_t at = first; at < end;) {");
    emit_line(e, "TK_UNUSED const %s i%u = (%s)at;", r->type, r->axis, r->type);
    if (has_edges || strips->is_narrow) {
        open_block(e, "if (!tk_starts_strip(inner, at, first, %u)) {",
                   strips->is_narrow ? strips->lanes : 1);
        emit_iteration(e, r);
        emit_line(e, "continue;");
        close_block(e);
    }
    if (strips->lanes)
        emit_strips(e, r);
    else
        emit_iteration(e, r);
    close_block(e);
}

void emit_parallel_task(emitter *e, const tinct_function *task)
{
    const tinct_inst *parallel = &task->body.items[tinct_ir_parallel(task)];
    rows r = {.axis = parallel->arg_count / 2 - 1};
    r.type = c_type(task->body.items[parallel->args[2 * (size_t)r.axis]].type);
    const facts *everywhere = find_facts(e->arena, task, MAX_LANES, r.axis);
    const updates *plan = plan_updates(e->arena, e->ir, everywhere, true);
    r.general = make_version(e->arena, e->ir, everywhere, plan);
    if (most_extent(everywhere, r.axis) >= SHORTEST_ROW && task->body.count <= MAX_STRIP_BODY) {
        r.inner = make_version(e->arena, e->ir, find_interior_facts(e->arena, everywhere), plan);
        r.strips = plan_stages(e->arena, &r.inner);
    }
    uint32_t lanes = r.strips.lanes ? r.strips.lanes : 1;

    open_block(e, "{");
    use_version(e, &r.general);
    emit_plan(e, &r, plan);
    close_block(e);
    declare_reductions(e, plan, lanes);
    open_block(e, "while (tk_next_row(worker)) {");
    for (uint32_t axis = 0; axis < r.axis; axis++) {
        const char *type = c_type(task->body.items[parallel->args[2 * (size_t)axis]].type);
        emit_line(e, "TK_UNUSED const %s i%u = (%s)worker->at[%u];", type, axis, type, axis);
    }
    emit_row(e, &r);
    close_block(e);
    if (e->finishes)
        emit_line(e, "finish:;");
    e->code = r.general;
    apply_reductions(e, plan, lanes);
}
