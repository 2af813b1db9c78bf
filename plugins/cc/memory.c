/* Loads, stores and atomics. Atomics work on the bits of a value, as an unsigned integer. */
#include <math.h>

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
static tinct_type sum_type(const tinct_inst *inst)
{
    return inst->type == TINCT_I32 ? TINCT_U32 : inst->type == TINCT_I64 ? TINCT_U64 : inst->type;
}

static uint64_t identity_of(tinct_op update, tinct_type type)
{
    if (tinct_type_is_float(type))
        return tinct_bits_from_float(type, update == TINCT_OP_ADD   ? -0.0
                                           : update == TINCT_OP_MUL ? 1
                                                                    : NAN);
    uint64_t ones = tinct_bits_from_integer(type, -1);
    uint64_t most = ones >> tinct_type_is_signed(type);
    switch (update) {
    case TINCT_OP_MUL: return 1;
    case TINCT_OP_AND: return ones;
    case TINCT_OP_MIN: return most;
    case TINCT_OP_MAX: return ones - most;
    default: return 0;
    }
}

/* The address is noted only when the atomic is reached, since a check may be guarding it. */
void declare_reductions(emitter *e)
{
    for (tinct_ref at = 0; at < e->function->body.count; at++) {
        const tinct_inst *inst = &e->function->body.items[at];
        if (e->facts[at].sites)
            emit_line(e, "tk_copy copy%u = tk_open_copy(worker, %u, %u);", at,
                      e->function->body.items[inst->args[0]].index, e->facts[at].sites);
        if (!e->facts[at].reduces)
            continue;
        tinct_type type = total_type(inst);
        emit_line(e, "%s total%u = %s;", c_type(type), at,
                  c_literal(e->arena, type, identity_of(inst->update, type)));
        emit_line(e, "unsigned char *target%u = NULL;", at);
    }
}

void apply_reductions(emitter *e)
{
    for (tinct_ref at = 0; at < e->function->body.count; at++) {
        const tinct_inst *inst = &e->function->body.items[at];
        if (e->facts[at].sites)
            emit_line(e, "tk_close_copy_%s(copy%u);", tinct_type_name(sum_type(inst)), at);
        if (!e->facts[at].reduces)
            continue;
        access a = access_for(e, inst, tinct_format(e->arena, "target%u", at));
        emit_line(e, "if (%s) {", a.at);
        e->depth++;
        emit_update(e, &a, inst->update, tinct_format(e->arena, "(%s)total%u", c_type(a.type), at),
                    "old");
        e->depth--;
        emit_line(e, "}");
    }
}

static void emit_atomic(emitter *e, tinct_ref ref, const access *a, const char *value)
{
    const tinct_inst *inst = &e->function->body.items[ref];
    const char *old = tinct_format(e->arena, "old%u", ref);
    if (inst->op == TINCT_OP_CAS) {
        emit_line(e, "%s %s = (%s)%s;", a->bits, old, a->bits, value);
        emit_line(e, "tk_replace_%s(alone, %s, &%s, (%s)%s, %s);", a->u, a->at, old, a->bits,
                  c_value(e, inst->args[3]), a->order);
        emit_result(e, a, old);
    } else if (e->facts[ref].reduces) {
        const char *total = tinct_format(e->arena, "total%u", ref);
        emit_line(e, "%s = %s;", total,
                  c_operation(e->arena, inst->update, total_type(inst), total, value));
        emit_line(e, "target%u = %s;", ref, a->at);
    } else if (e->facts[ref].copy) {
        emit_line(e, "tk_scatter_%s(&copy%u, %s, (%s)%s);", tinct_type_name(sum_type(inst)),
                  e->facts[ref].copy, c_value(e, inst->args[1]), c_type(sum_type(inst)), value);
    } else {
        emit_update(e, a, inst->update, value, old);
    }
}

void emit_access(emitter *e, tinct_ref ref)
{
    tinct_inst inst = e->function->body.items[ref];
    if (inst.op == TINCT_OP_FENCE) {
        emit_line(e, "atomic_thread_fence(%s);", access_for(e, &inst, NULL).order);
        return;
    }
    const char *value = inst.arg_count > 2 ? c_value(e, inst.args[2]) : "";
    if (inst.op == TINCT_OP_STORE)
        inst.type = e->function->body.items[inst.args[2]].type;
    access a = access_for(
        e, &inst,
        tinct_format(e->arena, "%s + %s", c_value(e, inst.args[0]), c_value(e, inst.args[1])));
    a.result = e->facts[ref].used ? c_value(e, ref) : NULL;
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
