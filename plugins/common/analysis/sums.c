/*
 * Offsets as sums. The cells around a point have offsets that the IR computes one by one, through
 * casts that may wrap. Modulo 2^32 none of that matters, and they differ only in a constant.
 */
#include "analysis.h"

#include <string.h>

enum { MAX_VISITS = 64 };

typedef struct summing {
    const facts *known;
    offset_sum total;
    uint32_t visits;
    bool overflows;
} summing;

static void add_term(summing *s, tinct_ref value, uint32_t factor)
{
    offset_sum *to = &s->total;
    uint32_t k = 0;
    while (k < to->count && to->terms[k].value < value)
        k++;
    if (k < to->count && to->terms[k].value == value) {
        to->terms[k].factor += factor;
    } else if (to->count == MAX_SUM_TERMS) {
        s->overflows = true;
    } else {
        memmove(to->terms + k + 1, to->terms + k, (to->count++ - k) * sizeof *to->terms);
        to->terms[k] = (sum_term){value, factor};
    }
}

static bool keeps_low_half(const tinct_inst *inst)
{
    return tinct_type_is_integer(inst->type) && tinct_type_size(inst->type) >= 4;
}

static void expand(summing *s, tinct_ref value, uint32_t factor)
{
    const tinct_inst *body = s->known->function->body.items;
    const tinct_inst *inst = &body[value];
    const fact *own = &s->known->of[value];
    const fact *second = inst->arg_count == 2 ? &s->known->of[inst->args[1]] : NULL;
    tinct_op op = s->visits++ < MAX_VISITS ? inst->op : TINCT_OP_COUNT;
    if (is_constant(own)) {
        s->total.constant += factor * (uint32_t)own->range.low;
    } else if (second && (op == TINCT_OP_ADD || op == TINCT_OP_SUB)) {
        expand(s, inst->args[0], factor);
        expand(s, inst->args[1], op == TINCT_OP_ADD ? factor : -factor);
    } else if (second && op == TINCT_OP_MUL && is_constant(second)) {
        expand(s, inst->args[0], factor * (uint32_t)second->range.low);
    } else if (op == TINCT_OP_CAST && keeps_low_half(&body[inst->args[0]])) {
        expand(s, inst->args[0], factor);
    } else {
        add_term(s, value, factor);
    }
}

offset_sum sum_of(const facts *known, tinct_ref offset)
{
    summing s = {.known = known};
    expand(&s, offset, 1);
    return s.overflows ? (offset_sum){.count = 1, .terms = {{offset, 1}}} : s.total;
}

bool have_same_terms(const offset_sum *x, const offset_sum *y)
{
    return x->count == y->count && memcmp(x->terms, y->terms, x->count * sizeof *x->terms) == 0;
}
