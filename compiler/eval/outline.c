/* Finishing the real functions of a draft: see real.h. */
#include "compiler/eval/real.h"

/* A mark is a constant with no type. It holds 1 + the number of the instance, or 0. */
tinct_ref emit_mark(evaluator *ev, const instance *entered)
{
    return emit_bits(ev, TINCT_VOID, entered ? entered->number + 1 : 0).ref;
}

static bool is_mark(const tinct_inst *inst)
{
    return inst->op == TINCT_OP_CONST && inst->type == TINCT_VOID;
}

static void store_variable(evaluator *ev, const lent_variable *lent)
{
    tinct_inst variable = *inst_at(ev, lent->variable);
    tinct_inst storage = {.op = TINCT_OP_LOCAL, .type = variable.type, .count = 1};
    tinct_ref local = emit_inst(ev, storage, NULL, 0).ref;
    tinct_ref args[] = {local, emit_integer(ev, TINCT_I64, 0).ref, variable.args[0]};
    hoist_before(ev, local, lent->home + 1);
    *inst_at(ev, lent->variable) =
        (tinct_inst){.op = TINCT_OP_STORE,
                     .args = tinct_clone(ev->arena, args, 3, sizeof *args),
                     .arg_count = 3,
                     .tag = tag_for(ev, 0, local)};
}

void store_lent_variables(evaluator *ev)
{
    const real_functions *all = ev->draft->real;
    for (uint32_t k = 0; all && k < all->lent.count; k++) {
        const lent_variable *lent = &all->lent.items[k];
        if (inst_at(ev, lent->variable)->op == TINCT_OP_VAR)
            store_variable(ev, lent);
        const tinct_inst *store = inst_at(ev, lent->variable);
        memcpy(inst_at(ev, lent->call)->args + lent->operand, store->args, 2 * sizeof(tinct_ref));
        share_tags(ev, store->tag, lent->tag);
    }
}

typedef struct cutter {
    evaluator *ev;
    const tinct_inst *old;
    instance **owners; /* of each old instruction; NULL for the task */
    tinct_ref *renamed;
    tinct_function task;
} cutter;

static tinct_ref append(cutter *c, instance *to, tinct_inst inst)
{
    return tinct_ir_append(c->ev->arena, to ? &to->code : &c->task, inst);
}

/* A closure or a list can smuggle a value from one body to another. Only the launch's can follow.
 */
static tinct_ref rename_operand(cutter *c, instance *user, tinct_ref operand)
{
    if (c->owners[operand] == user)
        return c->renamed[operand];
    tinct_op op = c->old[operand].op;
    if (op == TINCT_OP_CONST || op == TINCT_OP_PARAM || op == TINCT_OP_BUFFER)
        return append(c, user, c->old[operand]);
    const node *definition = (user ? user : c->owners[operand])->callee->definition;
    c->ev->at = definition->at;
    fail_with(c->ev, ERROR_TYPE,
              "run-time values can enter the real function %s only as arguments, and leave it only "
              "as its result; a list or an object cannot carry them",
              definition->text);
}

static void move_inst(cutter *c, instance *to, tinct_ref at)
{
    tinct_inst inst = c->old[at];
    if (!c->ev->draft->real->draws) { /* so no seed is passed */
        inst.arg_count -= inst.op == TINCT_OP_CALL &&
                          !c->ev->draft->real->instances.items[inst.index]->code.foreign;
        if (inst.op == TINCT_OP_ARG && to && inst.index == to->code.params.count)
            inst = (tinct_inst){.op = TINCT_OP_CONST, .type = inst.type};
    }
    for (uint32_t k = 0; k < inst.arg_count; k++)
        inst.args[k] = rename_operand(c, to, inst.args[k]);
    c->owners[at] = to;
    c->renamed[at] = append(c, to, inst);
}

void cut_out_functions(evaluator *ev)
{
    draft *out = ev->draft;
    if (!out->real)
        return;
    if (out->real->open)
        fail_unsupported(ev, "catching an error in a real function");
    instance **all = out->real->instances.items;
    uint32_t count = out->real->instances.count;
    for (uint32_t k = 0; k < count; k++)
        all[k]->code.params.count -= !out->real->draws && !all[k]->code.foreign;

    cutter c = {ev, out->task.body.items, TINCT_NEW(ev->arena, instance *, next_ref(ev)),
                .renamed = TINCT_NEW(ev->arena, tinct_ref, next_ref(ev))};
    instance **open = TINCT_NEW(ev->arena, instance *, count + 1);
    for (tinct_ref at = 0; at < next_ref(ev); at++) {
        if (!is_mark(&c.old[at]))
            move_inst(&c, *open, at);
        else if (c.old[at].bits)
            *++open = all[c.old[at].bits - 1];
        else
            open--;
    }
    out->task = c.task;
    for (uint32_t k = 0; k < count; k++)
        TINCT_PUSH(ev->arena, out->ir.functions, all[k]->code);
}
