/* The values that cases feed to kernels, and comparing what comes back. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "trial.h"

const int32_t trial_sizes[] = {0, 1, 3, 4, 7, 8, 15, 17, 32, 33, 63, 64, 65, 131, 513, 2003};

/* SplitMix64: every run of a case sees the same values. */
uint64_t trial_random(trial *t)
{
    uint64_t z = t->random += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

uint64_t trial_item(tinct_type type, const void *items, size_t k)
{
    uint64_t bits = 0;
    memcpy(&bits, (const char *)items + k * tinct_type_size(type), tinct_type_size(type));
    return bits;
}

void trial_set_item(tinct_type type, void *items, size_t k, uint64_t bits)
{
    memcpy((char *)items + k * tinct_type_size(type), &bits, tinct_type_size(type));
}

void *trial_random_items(trial *t, tinct_type type, size_t count)
{
    void *items = tinct_alloc(&t->arena, count, tinct_type_size(type));
    for (size_t k = 0; k < count; k++)
        trial_set_item(type, items, k, tinct_bits_from_integer(type, (int64_t)trial_random(t)));
    return items;
}

uint64_t trial_number(tinct_type type, int64_t number)
{
    return tinct_type_is_float(type) ? tinct_bits_from_float(type, (double)number)
                                     : tinct_bits_from_integer(type, number);
}

const char *trial_show(trial *t, tinct_type type, uint64_t bits)
{
    tinct_text text = {.arena = &t->arena};
    tinct_bits_print(&text, type, bits);
    return text.chars;
}

bool trial_same(tinct_type type, uint64_t a, uint64_t b)
{
    return a == b || (tinct_type_is_float(type) && isnan(tinct_bits_to_float(type, a)) &&
                      isnan(tinct_bits_to_float(type, b)));
}

void trial_expect(trial *t, tinct_type type, uint64_t expected, uint64_t actual, const char *format,
                  ...)
{
    if (trial_same(type, expected, actual))
        return;
    tinct_text what = {.arena = &t->arena};
    va_list args;
    va_start(args, format);
    tinct_appendv(&what, format, args);
    va_end(args);
    trial_fail(t, "%s\nexpected: %s (0x%" PRIx64 ")\nactual:   %s (0x%" PRIx64 ")", what.chars,
               trial_show(t, type, expected), expected, trial_show(t, type, actual), actual);
}

static void add_edge(trial *t, trial_values *edges, uint64_t bits)
{
    for (uint32_t k = 0; k < edges->count; k++)
        if (edges->items[k] == bits)
            return;
    TINCT_PUSH(&t->arena, *edges, bits);
}

static void add_float_edges(trial *t, trial_values *edges, tinct_type type)
{
    static const double both_signs[] = {0, 0.5, 1, 1.5, 2.5, 3, 128.5, 0x1p31, 0x1p63, INFINITY};
    static const double positive[] = {
        0.1,        2,          M_PI,    M_PI_2,          88.75,  127.5,  255.5,
        709.9,      32767.5,    65535.5, 65520,           0x1p32, 0x1p64, 1e22,
        0x1p23 + 1, 0x1p52 + 1, NAN,     0x1.0020000001p0 /* wrong as an f16 if rounded twice */};
    uint64_t infinity = tinct_bits_from_float(type, INFINITY);
    uint64_t smallest_normal = infinity & (0 - infinity);
    for (size_t k = 0; k < TINCT_COUNT(both_signs); k++) {
        add_edge(t, edges, tinct_bits_from_float(type, both_signs[k]));
        add_edge(t, edges, tinct_bits_from_float(type, -both_signs[k]));
    }
    for (size_t k = 0; k < TINCT_COUNT(positive); k++)
        add_edge(t, edges, tinct_bits_from_float(type, positive[k]));
    add_edge(t, edges, 1);
    add_edge(t, edges, smallest_normal - 1);
    add_edge(t, edges, smallest_normal);
    add_edge(t, edges, infinity - 1);
    add_edge(t, edges, tinct_bits_from_float(type, 0.5) - 1);
    add_edge(t, edges, tinct_bits_from_float(type, 0x1p31) - 1);
}

static void add_integer_edges(trial *t, trial_values *edges, tinct_type type)
{
    static const int64_t numbers[] = {0, 1, 2, 3, 7, -1, -2, -7, 100, 255, 256};
    /* These lie at or just past a tie between two floats. */
    static const int64_t ties[] = {2049, 65520, 0x1000001, 0x20000000000001, 0x1000001000000001};
    uint64_t width = 8 * tinct_type_size(type);
    uint64_t top = (uint64_t)1 << (width - 1);
    uint64_t limits[] = {top - 2, top - 1, top, top + 1, width - 1, width, width + 1};
    for (size_t k = 0; k < TINCT_COUNT(numbers); k++)
        add_edge(t, edges, tinct_bits_from_integer(type, numbers[k]));
    for (size_t k = 0; k < TINCT_COUNT(ties); k++)
        add_edge(t, edges, tinct_bits_from_integer(type, ties[k]));
    for (size_t k = 0; k < TINCT_COUNT(limits); k++)
        add_edge(t, edges, tinct_bits_from_integer(type, (int64_t)limits[k]));
}

trial_values trial_edges(trial *t, tinct_type type)
{
    trial_values edges = {0};
    bool real = tinct_type_is_float(type);
    (real ? add_float_edges : add_integer_edges)(t, &edges, type);
    for (int k = 0; k < 8; k++) {
        int64_t random = (int64_t)trial_random(t);
        add_edge(t, &edges,
                 real ? tinct_bits_from_float(type, ldexp((double)random, k - 64))
                      : tinct_bits_from_integer(type, random));
    }
    return edges;
}

uint64_t trial_evaluate(const tinct_function *function, const uint64_t *args)
{
    uint64_t values[64] = {0};
    const tinct_inst *body = function->body.items;
    const tinct_inst *inst = body;
    for (; inst->op != TINCT_OP_RETURN; inst++) {
        uint64_t operands[3] = {0};
        for (uint32_t k = 0; k < inst->arg_count; k++)
            operands[k] = values[inst->args[k]];
        if (inst->arg_count)
            values[inst - body] = tinct_ir_evaluate(
                inst->op, inst->type, body[inst->args[inst->arg_count - 1]].type, operands);
        else
            values[inst - body] = inst->op == TINCT_OP_ARG ? args[inst->index] : inst->bits;
    }
    return values[inst->args[0]];
}
