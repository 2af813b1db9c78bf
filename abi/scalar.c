/* The names of the scalar types, and their values as bits. */
#include "tinct/ir.h"

__extension__ typedef _Float16 half;

const char *tinct_type_name(tinct_type type)
{
    static const char *const names[] = {"void", "u1",  "i8",  "i16", "i32", "i64", "u8",
                                        "u16",  "u32", "u64", "f16", "f32", "f64"};
    return (size_t)type < TINCT_COUNT(names) ? names[type] : "?";
}

static uint32_t unused_bits(tinct_type type)
{
    return type == TINCT_U1 ? 63 : (64 - 8 * tinct_type_size(type)) % 64;
}

uint64_t tinct_bits_from_integer(tinct_type type, int64_t value)
{
    return (uint64_t)value & UINT64_MAX >> unused_bits(type);
}

int64_t tinct_bits_to_integer(tinct_type type, uint64_t bits)
{
    uint32_t shift = unused_bits(type);
    return tinct_type_is_signed(type) ? (int64_t)(bits << shift) >> shift : (int64_t)bits;
}

/* Tinct runs on little-endian hosts only, where every member starts at the low bits. */
typedef union float_bits {
    uint64_t bits;
    half f16;
    float f32;
    double f64;
} float_bits;

uint64_t tinct_bits_from_float(tinct_type type, double value)
{
    float_bits scalar = {0};
    switch (type) {
    case TINCT_F16: scalar.f16 = (half)value; break;
    case TINCT_F32: scalar.f32 = (float)value; break;
    default: scalar.f64 = value; break;
    }
    return scalar.bits & UINT64_MAX >> unused_bits(type);
}

double tinct_bits_to_float(tinct_type type, uint64_t bits)
{
    float_bits scalar = {.bits = bits};
    switch (type) {
    case TINCT_F16: return (double)scalar.f16;
    case TINCT_F32: return scalar.f32;
    default: return scalar.f64;
    }
}
