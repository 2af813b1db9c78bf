/* Loads, stores and atomics. Atomics work on the bits of a value, as an unsigned integer. */
#include "emit.h"

/* One access, with its parts as C. */
typedef struct access {
    tinct_type type;
    const char *t;          /* the type's name */
    const char *bits, *u;   /* the unsigned type of its width, in C and by name */
    const char *at, *order; /* where and how */
    const char *result;     /* the name to declare for the old value, or NULL */
} access;

static access access_for(const emitter *e, const tinct_inst *inst, const char *at)
{
    static const char *const orders[] = {"relaxed", "relaxed", "acquire",
                                         "release", "acq_rel", "seq_cst"};
    tinct_type bits = inst->type ? TINCT_U8 + __builtin_ctz(tinct_type_size(inst->type)) : TINCT_U8;
    return (access){.type = inst->type,
                    .t = tinct_type_name(inst->type),
                    .bits = c_type(bits),
                    .u = tinct_type_name(bits),
                    .at = at,
                    .order = tinct_format(e->arena, "memory_order_%s", orders[inst->order])};
}

/* Declares the access's result, if it has one, from `bits`. */
static void emit_result(emitter *e, const access *a, const char *bits)
{
    if (a->result)
        emit_line(e, "const %s %s = tk_%s_from_bits(%s);", c_type(a->type), a->result, a->t, bits);
    else
        emit_line(e, "(void)%s;", bits);
}

/* `old` names a variable for the bits, in case the update has to be tried again. */
static void emit_update(emitter *e, const access *a, tinct_op update, const char *value,
                        const char *old)
{
    bool native = update == TINCT_OP_ADD || (update >= TINCT_OP_AND && update <= TINCT_OP_XOR);
    if (native && tinct_type_is_integer(a->type)) {
        emit_result(e, a,
                    tinct_format(e->arena, "tk_fetch_%s_%s(alone, %s, (%s)%s, %s)",
                                 tinct_ops[update].name, a->u, a->at, a->bits, value, a->order));
        return;
    }
    if (update != TINCT_OP_STORE)
        value = c_operation(e->arena, update, a->type,
                            tinct_format(e->arena, "tk_%s_from_bits(%s)", a->t, old), value);
    emit_line(e, "%s %s = tk_observe_%s(%s, memory_order_relaxed);", a->bits, old, a->u, a->at);
    emit_line(e, "while (!tk_replace_%s(alone, %s, &%s, tk_bits_%s(%s), %s)) {}", a->u, a->at, old,
              a->t, value, a->order);
    if (a->result)
        emit_result(e, a, old);
}

/* A long sum of f32 would lose its small terms. */
static tinct_type total_type(const tinct_inst *inst)
{
    return inst->type == TINCT_F32 && inst->update == TINCT_OP_ADD ? TINCT_F64 : inst->type;
}

/* Signed integers are summed as unsigned ones, which wrap. */
static tinct_type sum_type(tinct_type type)
{
    return type == TINCT_I32 ? TINCT_U32 : type == TINCT_I64 ? TINCT_U64 : type;
}

static uint32_t count_sites(const emitter *e, uint32_t copy)
{
    uint32_t sites = 0;
    for (tinct_ref at = 0; at < e->code.count; at++)
        sites += e->code.notes[at].copy == 1 + copy;
    return sites;
}

const char *describe_locks(const emitter *e, const updates *plan)
{
    uint32_t locks = 0, sums = 0;
    for (tinct_ref at = 0; at < e->code.count; at++) {
        const note *n = &e->code.notes[at];
        sums += n->copy != 0;
        locks += n->needed && e->code.body[at].op == TINCT_OP_ATOMIC && !n->copy && !n->total;
    }
    tinct_text text = {.arena = e->arena};
    tinct_appendf(&text, ".locks = %u, .sums = %u, .copied = 0", locks, sums);
    for (uint32_t k = 0; k < plan->copies.count; k++)
        if (count_sites(e, k))
            tinct_appendf(&text, " + launch->params[%u].size", plan->copies.items[k].param);
    return text.chars;
}

static const char *identity_for(const emitter *e, const tinct_inst *first)
{
    return c_literal(e->arena, total_type(first),
                     update_identity(first->update, total_type(first)));
}

void declare_reductions(emitter *e, const updates *plan, uint32_t lanes)
{
    for (uint32_t k = 0; k < plan->copies.count; k++)
        if (count_sites(e, k))
            emit_line(e, "tk_copy copy%u = tk_open_copy(worker, %u, %u);", k,
                      plan->copies.items[k].param, count_sites(e, k));
    for (uint32_t k = 0; k < plan->accumulators.count; k++) {
        const tinct_inst *first = &e->code.body[plan->accumulators.items[k]];
        if (!keeps_total(first))
            continue;
        emit_line(e, "%s total%u[%u];", c_type(total_type(first)), k, lanes);
        emit_line(e, "for (int lane = 0; lane < %u; lane++)", lanes);
        emit_line(e, "    total%u[lane] = %s;", k, identity_for(e, first));
    }
}

/* A total that is still the identity may never have been reached, and its address may be wild. */
static void apply_total(emitter *e, uint32_t k, tinct_ref at, uint32_t lanes)
{
    e->code = make_bare_version(e->arena, e->code.known);
    const tinct_inst *first = &e->code.body[at];
    tinct_type type = total_type(first);
    const char *total = tinct_format(e->arena, "total%u[0]", k), *t = tinct_type_name(type);
    emit_line(e, "for (int lane = 1; lane < %u; lane++)", lanes);
    emit_line(e, "    %s = %s;", total,
              c_operation(e->arena, first->update, type, total,
                          tinct_format(e->arena, "total%u[lane]", k)));
    open_block(e, "if (tk_bits_%s(%s) != tk_bits_%s(%s)) {", t, total, t, identity_for(e, first));
    need_value(&e->code, first->args[1]);
    spread_needs(&e->code);
    emit_insts(e, 0, at);
    access a = access_for(
        e, first,
        tinct_format(e->arena, "%s + %s", c_value(e, first->args[0]), c_value(e, first->args[1])));
    emit_update(e, &a, first->update, tinct_format(e->arena, "(%s)%s", c_type(a.type), total),
                "old");
    close_block(e);
}

void apply_reductions(emitter *e, const updates *plan, uint32_t lanes)
{
    for (uint32_t k = 0; k < plan->copies.count; k++)
        if (count_sites(e, k))
            emit_line(e, "tk_close_copy_%s(copy%u);",
                      tinct_type_name(sum_type(plan->copies.items[k].type)), k);
    for (uint32_t k = 0; k < plan->accumulators.count; k++)
        if (keeps_total(&e->code.body[plan->accumulators.items[k]]))
            apply_total(e, k, plan->accumulators.items[k], lanes);
}

static void emit_contribution(emitter *e, tinct_ref ref)
{
    const tinct_inst *inst = &e->code.body[ref];
    const char *total = tinct_format(e->arena, "total%u[%s]", e->code.notes[ref].total - 1,
                                     e->places ? "lane" : "0");
    emit_line(
        e, "%s = %s;", total,
        c_operation(e->arena, inst->update, total_type(inst), total, c_value(e, inst->args[0])));
}

static void emit_atomic(emitter *e, tinct_ref ref, const access *a, const char *value)
{
    const tinct_inst *inst = &e->code.body[ref];
    const char *old = tinct_format(e->arena, "old%u", ref);
    if (inst->op == TINCT_OP_CAS) {
        emit_line(e, "%s %s = (%s)%s;", a->bits, old, a->bits, value);
        emit_line(e, "tk_replace_%s(alone, %s, &%s, (%s)%s, %s);", a->u, a->at, old, a->bits,
                  c_value(e, inst->args[3]), a->order);
        emit_result(e, a, old);
    } else if (e->code.notes[ref].copy) {
        emit_line(e, "tk_scatter_%s(&copy%u, %s, (%s)%s);", tinct_type_name(sum_type(inst->type)),
                  e->code.notes[ref].copy - 1, c_value(e, inst->args[1]),
                  c_type(sum_type(inst->type)), value);
    } else {
        emit_update(e, a, inst->update, value, old);
    }
}

void emit_access(emitter *e, tinct_ref ref)
{
    tinct_inst inst = e->code.body[ref];
    if (inst.op == TINCT_OP_FENCE) {
        emit_line(e, "atomic_thread_fence(%s);", access_for(e, &inst, NULL).order);
        return;
    }
    if (e->code.notes[ref].total) {
        emit_contribution(e, ref);
        return;
    }
    const char *value = inst.arg_count > 2 ? c_value(e, inst.args[2]) : "";
    if (inst.op == TINCT_OP_STORE)
        inst.type = e->code.body[inst.args[2]].type;
    access a = access_for(
        e, &inst,
        tinct_format(e->arena, "%s + %s", c_value(e, inst.args[0]), c_value(e, inst.args[1])));
    a.result = e->code.notes[ref].used ? c_value(e, ref) : NULL;
    bool plain = inst.order == TINCT_ORDER_PLAIN;
    if (inst.op == TINCT_OP_LOAD && plain)
        emit_line(e, "const %s v%u = tk_load_%s(%s);", c_type(a.type), ref, a.t, a.at);
    else if (inst.op == TINCT_OP_LOAD)
        emit_result(e, &a, tinct_format(e->arena, "tk_observe_%s(%s, %s)", a.u, a.at, a.order));
    else if (inst.op == TINCT_OP_STORE && plain)
        emit_line(e, "tk_store_%s(%s, %s);", a.t, a.at, value);
    else if (inst.op == TINCT_OP_STORE)
        emit_line(e, "tk_publish_%s(%s, (%s)%s, %s);", a.u, a.at, a.bits, value, a.order);
    else
        emit_atomic(e, ref, &a, value);
}
