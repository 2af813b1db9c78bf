/* A shallow look at the values that an index can take, to drop the checks that plainly pass. */
#include "rewrite.h"

enum { DEPTH = 5 };

typedef struct range {
    int64_t least, most;
} range;

static int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The start and the end of the loop that a value counts, or NULL. */
static const tinct_ref *loop_bounds(const rewriter *r, tinct_ref value)
{
    tinct_inst inst = new_inst(r, value);
    if (inst.op == TINCT_OP_INDEX)
        return new_inst(r, r->parallel).args + 2 * inst.index;
    return inst.op == TINCT_OP_FOR ? inst.args : NULL;
}

/* False if it cannot tell. The caller sees to it that the result has not wrapped. */
static bool combine(tinct_op op, range a, range b, range *result)
{
    switch (op) {
    case TINCT_OP_ADD:
        return !__builtin_add_overflow(a.least, b.least, &result->least) &&
               !__builtin_add_overflow(a.most, b.most, &result->most);
    case TINCT_OP_SUB:
        return !__builtin_sub_overflow(a.least, b.most, &result->least) &&
               !__builtin_sub_overflow(a.most, b.least, &result->most);
    case TINCT_OP_MUL:
        return a.least >= 0 && b.least >= 0 &&
               !__builtin_mul_overflow(a.least, b.least, &result->least) &&
               !__builtin_mul_overflow(a.most, b.most, &result->most);
    case TINCT_OP_DIV:
        if (a.least < 0 || b.least <= 0)
            return false;
        *result = (range){a.least / b.most, a.most / b.least};
        return true;
    case TINCT_OP_MOD: *result = (range){0, greater(b.most, 1) - 1}; return b.least >= 0;
    case TINCT_OP_AND: *result = (range){0, b.most}; return b.least >= 0;
    case TINCT_OP_MIN:
        *result = (range){lesser(a.least, b.least), lesser(a.most, b.most)};
        return true;
    case TINCT_OP_MAX:
        *result = (range){greater(a.least, b.least), greater(a.most, b.most)};
        return true;
    default: return false;
    }
}

static bool is_index_type(tinct_type type)
{
    return type == TINCT_I32 || type == TINCT_I64;
}

static range range_of(const rewriter *r, tinct_ref value, int depth)
{
    tinct_inst inst = new_inst(r, value);
    range all =
        inst.type == TINCT_I32 ? (range){INT32_MIN, INT32_MAX} : (range){INT64_MIN, INT64_MAX};
    if (inst.op == TINCT_OP_CONST) {
        int64_t constant = tinct_bits_to_integer(inst.type, inst.bits);
        return (range){constant, constant};
    }
    if (depth == 0)
        return all;
    range found = all;
    const tinct_ref *bounds = loop_bounds(r, value);
    if (bounds) {
        int64_t start = range_of(r, bounds[0], depth - 1).least;
        int64_t end = range_of(r, bounds[1], depth - 1).most;
        found = start < end ? (range){start, end - 1} : all;
    } else if (inst.op == TINCT_OP_CAST && is_index_type(new_inst(r, inst.args[0]).type)) {
        found = range_of(r, inst.args[0], depth - 1);
    } else if (effect_of(&inst) == TINCT_EFFECT_PURE && inst.arg_count == 2 &&
               !combine(inst.op, range_of(r, inst.args[0], depth - 1),
                        range_of(r, inst.args[1], depth - 1), &found)) {
        return all;
    }
    return found.least >= all.least && found.most <= all.most ? found : all;
}

bool proves_inside(const rewriter *r, tinct_ref index, tinct_ref extent)
{
    if (!is_index_type(new_inst(r, index).type))
        return false;
    range found = range_of(r, index, DEPTH);
    const tinct_ref *bounds = loop_bounds(r, index);
    return found.least >= 0 &&
           ((bounds && bounds[1] == extent) || found.most < range_of(r, extent, DEPTH).least);
}
