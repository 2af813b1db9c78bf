/*
 * Recognises an index as the position of a loop over active cells, give or take a constant. The
 * draft still has a variable for each name, so this looks through those that cannot have changed.
 */
#include "compiler/sparse/sparse.h"

enum { MAX_STEPS_BACK = 24, MAX_DISTANCE = 1 << 20 };

/* position * count + constant */
typedef struct linear {
    int64_t count, constant;
} linear;

static void scan(evaluator *ev, active_loop *in)
{
    for (; in->scanned < next_ref(ev); in->scanned++) {
        const tinct_inst *inst = inst_at(ev, in->scanned);
        if (tinct_ops[inst->op].effect == TINCT_EFFECT_OPENS)
            TINCT_PUSH(ev->arena, in->open, in->scanned);
        in->open.count -= inst->op == TINCT_OP_END;
        if (tinct_ops[inst->op].effect != TINCT_EFFECT_WRITES)
            continue;
        for (uint32_t k = 0; k < inst->arg_count; k++) {
            tinct_op operand = inst_at(ev, inst->args[k])->op;
            in->has_locals |= operand == TINCT_OP_LOCAL; /* which may stand for variables */
            if (operand == TINCT_OP_VAR)
                table_set(ev, &in->assigned, make_integer(inst->args[k]), NONE);
        }
    }
}

/* Whether a loop that is still open began between these two. */
static bool has_open_loop(evaluator *ev, const active_loop *in, tinct_ref after, tinct_ref before)
{
    for (uint32_t k = 0; k < in->open.count; k++) {
        tinct_ref opener = in->open.items[k];
        if (after < opener && opener < before && inst_at(ev, opener)->op != TINCT_OP_IF)
            return true;
    }
    return false;
}

/* In a loop that it was declared outside of, a variable may yet be assigned further down. */
static bool has_first_value(evaluator *ev, const active_loop *in, tinct_ref variable)
{
    return variable > in->start && !in->has_locals &&
           !has_open_loop(ev, in, variable, next_ref(ev)) &&
           !table_find(ev, &in->assigned, make_integer(variable));
}

static bool follow(evaluator *ev, const active_loop *in, tinct_ref ordinal, tinct_ref at,
                   int *budget, linear *found)
{
    const tinct_inst *inst = inst_at(ev, at);
    linear other;
    *found = (linear){.count = at == ordinal};
    if (at == ordinal)
        return true;
    if (--*budget < 0 || !tinct_type_is_integer(inst->type) || tinct_type_size(inst->type) < 4)
        return false;
    switch (inst->op) {
    case TINCT_OP_CONST:
        found->constant = tinct_bits_to_integer(inst->type, inst->bits);
        return found->constant > -MAX_DISTANCE && found->constant < MAX_DISTANCE;
    case TINCT_OP_GET:
        return has_first_value(ev, in, inst->args[0]) &&
               follow(ev, in, ordinal, inst_at(ev, inst->args[0])->args[0], budget, found);
    case TINCT_OP_CAST:
        return tinct_type_size(inst->type) >= tinct_type_size(inst_at(ev, inst->args[0])->type) &&
               follow(ev, in, ordinal, inst->args[0], budget, found);
    case TINCT_OP_ADD:
    case TINCT_OP_SUB:
        if (!follow(ev, in, ordinal, inst->args[0], budget, found) ||
            !follow(ev, in, ordinal, inst->args[1], budget, &other))
            return false;
        found->count += inst->op == TINCT_OP_ADD ? other.count : -other.count;
        found->constant += inst->op == TINCT_OP_ADD ? other.constant : -other.constant;
        return true;
    default: return false;
    }
}

bool follow_index(evaluator *ev, active_loop *in, value index, uint32_t axis, int64_t *distance)
{
    linear found;
    scan(ev, in);
    if (!in->position[axis].kind ||
        !follow(ev, in, in->position[axis].ref, index.ref, &(int){MAX_STEPS_BACK}, &found))
        return false;
    *distance = found.constant;
    return found.count == 1;
}

bool may_come_back_to(evaluator *ev, active_loop *in, tinct_ref earlier)
{
    scan(ev, in);
    return has_open_loop(ev, in, in->start, earlier);
}
