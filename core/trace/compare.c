/* Finds where two copies of memory differ by more than rounding explains. */
#include "compare.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static uint64_t bits_at(const char *bytes, tinct_type type)
{
    uint64_t bits = 0;
    memcpy(&bits, bytes, tinct_type_size(type));
    return type == TINCT_U1 ? bits != 0 : bits;
}

static double real_at(const char *bytes, tinct_type type)
{
    return tinct_bits_to_float(type, bits_at(bytes, type));
}

static double finite_size(const comparison *c, uint64_t at, tinct_type type)
{
    double real = real_at(c->first + at, type);
    return isfinite(real) ? fabs(real) : 0;
}

static bool is_close(const comparison *c, uint64_t at, tinct_type type, double scale)
{
    const double F16_ROUNDING = 0x1p-9; /* two units in its last place */
    double a = real_at(c->first + at, type), b = real_at(c->second + at, type);
    double tolerance = c->tolerance + (type == TINCT_F16 && c->tolerance ? F16_ROUNDING : 0);
    if (!isfinite(a) || !isfinite(b))
        return isnan(a) && isnan(b);
    return fabs(a - b) <= tolerance * (fabs(a) > scale ? fabs(a) : scale);
}

static bool reconcile(const comparison *c, uint64_t at, tinct_type type, double scale)
{
    if (bits_at(c->first + at, type) != bits_at(c->second + at, type) &&
        !(tinct_type_is_float(type) && is_close(c, at, type, scale)))
        return false;
    memcpy(c->second + at, c->first + at, tinct_type_size(type));
    return true;
}

static const char *describe(const comparison *c, tinct_text *subject, const data_type *type,
                            const char *first, const char *second)
{
    tinct_appendf(subject, " is ");
    data_describe(subject, type, first);
    tinct_appendf(subject, " on %s, but ", c->names[0]);
    data_describe(subject, type, second);
    tinct_appendf(subject, " on %s", c->names[1]);
    return subject->chars;
}

const char *compare_value(const comparison *c, const data_type *type)
{
    const char *second = tinct_clone(c->arena, c->second, type->size, 1);
    tinct_text text = {.arena = c->arena};
    tinct_appendf(&text, "the result");
    for (uint32_t k = 0; k < type->leaf_count; k++)
        if (!reconcile(c, type->leaves[k].offset, type->leaves[k].type, 0))
            return describe(c, &text, type, c->first, second);
    return NULL;
}

/* Fields. */

/* In row-major order. After the last index it gives the first, and false. */
static bool next_index(const field_info *field, int64_t *index)
{
    for (uint32_t axis = field->ndim; axis--;) {
        if (++index[axis] < field->origin[axis] + field->shape[axis])
            return true;
        index[axis] = field->origin[axis];
    }
    return false;
}

static const char *describe_element(const comparison *c, const field_info *field, uint32_t leaf,
                                    const int64_t *index)
{
    const data_type *type = field->type;
    uint64_t at = field_offset(field, leaf, index);
    tinct_text text = {.arena = c->arena};
    tinct_appendf(&text, "%s[%s", field->name, field->ndim ? "" : "None");
    for (uint32_t axis = 0; axis < field->ndim; axis++)
        tinct_appendf(&text, "%s%" PRId64, axis ? ", " : "", index[axis]);
    if (type->rank == 2)
        tinct_appendf(&text, "][%u, %u", leaf / type->shape[1], leaf % type->shape[1]);
    else if (type->kind != DATA_SCALAR)
        tinct_appendf(&text, "][%u", leaf);
    tinct_appendf(&text, "]");
    return describe(c, &text, data_scalar(type->leaves[leaf].type), c->first + at, c->second + at);
}

const char *compare_plane(const comparison *c, const field_info *field, uint32_t leaf)
{
    tinct_type type = field->type->leaves[leaf].type;
    int64_t index[TINCT_IR_MAX_AXES];
    memcpy(index, field->origin, sizeof index);
    double sum = 0, count = 0;
    do {
        sum +=
            tinct_type_is_float(type) ? finite_size(c, field_offset(field, leaf, index), type) : 0;
        count++;
    } while (next_index(field, index));
    do {
        if (!reconcile(c, field_offset(field, leaf, index), type, sum / count))
            return describe_element(c, field, leaf, index);
    } while (next_index(field, index));
    return NULL;
}

/* Other memory. */

/* As a set of types. Memory that is not named outright could be any buffer. */
static uint32_t types_stored(const tinct_function *functions, uint32_t count, uint32_t param)
{
    uint32_t types = 0;
    for (uint32_t k = 0; k < count; k++) {
        const tinct_inst *body = functions[k].body.items;
        for (const tinct_inst *inst = body; inst < body + functions[k].body.count; inst++) {
            if (inst->op != TINCT_OP_STORE && inst->op != TINCT_OP_ATOMIC &&
                inst->op != TINCT_OP_CAS)
                continue;
            const tinct_inst *memory = &body[inst->args[0]];
            if (memory->op == TINCT_OP_BUFFER
                    ? memory->index == param
                    : memory->op != TINCT_OP_FRAME && memory->op != TINCT_OP_LOCAL)
                types |= 1U << body[inst->args[2]].type;
        }
    }
    return types;
}

/* Among other types, what looks like a tiny float is more likely a small integer. */
static bool is_plausible(const char *bytes, tinct_type type)
{
    double size = fabs(real_at(bytes, type));
    return type != TINCT_F16 && (size == 0 || !(size < (type == TINCT_F32 ? FLT_MIN : DBL_MIN)));
}

static void reconcile_floats(const comparison *c, tinct_type type, bool alone)
{
    uint64_t step = tinct_type_size(type), count = c->size / step;
    double sum = 0;
    for (uint64_t k = 0; alone && k < count; k++)
        sum += finite_size(c, k * step, type);
    for (uint64_t at = 0; at < count * step; at += step)
        if (alone || (is_plausible(c->first + at, type) && is_plausible(c->second + at, type)))
            reconcile(c, at, type, sum / (double)count);
}

const char *compare_buffer(const comparison *c, const tinct_ir *ir, uint32_t param,
                           const char *name)
{
    if (!memcmp(c->first, c->second, c->size))
        return NULL;
    uint32_t types = types_stored(ir->tasks.items, ir->tasks.count, param) |
                     types_stored(ir->functions.items, ir->functions.count, param);
    bool alone = __builtin_popcount(types) == 1;
    for (tinct_type type = TINCT_F16; type <= TINCT_F64; type++)
        if (types >> type & 1)
            reconcile_floats(c, type, alone);
    uint64_t at = 0;
    while (at < c->size && c->first[at] == c->second[at])
        at++;
    if (at == c->size)
        return NULL;
    const data_type *type = data_scalar(alone ? __builtin_ctz(types) : TINCT_U8);
    if (at / type->size >= c->size / type->size)
        type = data_scalar(TINCT_U8);
    at -= at % type->size;
    tinct_text text = {.arena = c->arena};
    tinct_appendf(&text, "the %s at byte %" PRIu64 " of %s", tinct_type_name(type->scalar), at,
                  name);
    return describe(c, &text, type, c->first + at, c->second + at);
}
