/* Small arithmetic, and the way from a number that the host passes to the bits of a scalar. */
#ifndef TINCT_CORE_NUMBERS_H
#define TINCT_CORE_NUMBERS_H

#include <string.h>

#include "core.h"

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t greatest(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline number_rule number_rule_for(tinct_type type)
{
    uint64_t mask = type == TINCT_U1 ? 1 : UINT64_MAX >> (64 - 8 * tinct_type_size(type));
    uint64_t most = mask >> tinct_type_is_signed(type);
    return (number_rule){type, tinct_type_is_signed(type) ? -(int64_t)most - 1 : 0, most, mask};
}

static inline bool is_number(const tinct_value *value)
{
    return value->kind >= TINCT_VALUE_INT && value->kind <= TINCT_VALUE_FLOAT;
}

static inline uint64_t real_to_bits(tinct_type type, double real)
{
    if (type != TINCT_F32)
        return tinct_bits_from_float(type, real);
    float single = (float)real;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return bits;
}

/* False if it is no number, or one that the type cannot hold. */
static inline bool number_to_bits(const tinct_value *value, const number_rule *rule, uint64_t *bits)
{
    bool is_real = tinct_type_is_float(rule->type), is_signed = value->kind == TINCT_VALUE_INT;
    if (value->kind == TINCT_VALUE_FLOAT && is_real) {
        *bits = real_to_bits(rule->type, value->as.real);
        return true;
    }
    if (!is_signed && value->kind != TINCT_VALUE_UINT)
        return false;
    int64_t integer = value->as.integer;
    if (is_real) {
        *bits = real_to_bits(rule->type, is_signed ? (double)integer : (double)(uint64_t)integer);
        return true;
    }
    *bits = (uint64_t)integer & rule->mask;
    return is_signed && integer < 0 ? integer >= rule->least : (uint64_t)integer <= rule->most;
}

#endif
