/* Numbers of any of a field's types. */
#include <math.h>

#include "formats.h"

__extension__ typedef _Float16 half;

#define NUMBER_TYPES(X)                                                                            \
    X(TINCT_I8, int8_t, 'i', INT8_MIN, INT8_MAX)                                                   \
    X(TINCT_I16, int16_t, 'i', INT16_MIN, INT16_MAX)                                               \
    X(TINCT_I32, int32_t, 'i', INT32_MIN, INT32_MAX)                                               \
    X(TINCT_I64, int64_t, 'i', INT64_MIN, INT64_MAX)                                               \
    X(TINCT_U1, uint8_t, 'b', 0, 1)                                                                \
    X(TINCT_U8, uint8_t, 'u', 0, UINT8_MAX)                                                        \
    X(TINCT_U16, uint16_t, 'u', 0, UINT16_MAX)                                                     \
    X(TINCT_U32, uint32_t, 'u', 0, UINT32_MAX)                                                     \
    X(TINCT_U64, uint64_t, 'u', 0, UINT64_MAX)                                                     \
    X(TINCT_F16, half, 'f', 0, 0)                                                                  \
    X(TINCT_F32, float, 'f', 0, 0)                                                                 \
    X(TINCT_F64, double, 'f', 0, 0)

static const struct {
    scalar_format format;
    long double least, most;
} types[] = {
#define X(type, c_type, kind, least, most) [type] = {{kind, sizeof(c_type)}, least, most},
    NUMBER_TYPES(X)
#undef X
};

scalar_format format_of(tinct_type type)
{
    return types[type].format;
}

tinct_type type_of(scalar_format format)
{
    for (tinct_type type = TINCT_U1; type <= TINCT_F64; type++)
        if (types[type].format.kind == format.kind && types[type].format.size == format.size)
            return type;
    return TINCT_VOID;
}

/* NOLINTBEGIN(bugprone-branch-clone,bugprone-macro-parentheses): a case for each type */
long double scalar_load(tinct_type type, const void *items, size_t at)
{
    switch (type) {
#define X(type, c_type, ...)                                                                       \
    case type: return ((const c_type *)items)[at];
        NUMBER_TYPES(X)
#undef X
    default: return 0;
    }
}

/* False if the type is an integer that cannot hold the value. */
static bool scalar_store(tinct_type type, void *items, size_t at, long double value)
{
    bool real = types[type].format.kind == 'f';
    if (!real && !(value >= types[type].least && value <= types[type].most))
        return false;
    switch (type) {
#define X(type, c_type, ...)                                                                       \
    case type: ((c_type *)items)[at] = (c_type)value; break;
        NUMBER_TYPES(X)
#undef X
    default: break;
    }
    return real || scalar_load(type, items, at) == value;
}

static void widen(tinct_type type, const void *items, size_t count, double *values)
{
    switch (type) {
#define X(type, c_type, ...)                                                                       \
    case type:                                                                                     \
        for (size_t k = 0; k < count; k++)                                                         \
            values[k] = (double)((const c_type *)items)[k];                                        \
        break;
        NUMBER_TYPES(X)
#undef X
    default: break;
    }
}

static void narrow(tinct_type type, void *items, size_t count, const double *values)
{
    switch (type) {
#define X(type, c_type, ...)                                                                       \
    case type:                                                                                     \
        for (size_t k = 0; k < count; k++)                                                         \
            ((c_type *)items)[k] = (c_type)values[k];                                              \
        break;
        NUMBER_TYPES(X)
#undef X
    default: break;
    }
}
/* NOLINTEND(bugprone-branch-clone,bugprone-macro-parentheses) */

/* Whether they are whole numbers in the type's range, and so small that no digit has been lost. */
static bool are_exact(tinct_type type, const double *values, size_t count)
{
    double least = fmax((double)types[type].least, 1 - 0x1p53),
           most = fmin((double)types[type].most, 0x1p53 - 1);
    for (size_t k = 0; k < count; k++)
        if (!(values[k] >= least && values[k] <= most) || (double)(int64_t)values[k] != values[k])
            return false;
    return true;
}

/* A batch goes through doubles if that changes nothing, which is several times as fast. */
size_t scalars_convert(tinct_type to_type, char *to, tinct_type from_type, const char *from,
                       size_t count)
{
    enum { BATCH = 512 };
    bool to_real = format_of(to_type).kind == 'f', from_real = format_of(from_type).kind == 'f';
    for (size_t first = 0; first < count; first += BATCH) {
        double values[BATCH] = {0};
        size_t batch = count - first < BATCH ? count - first : BATCH;
        widen(from_type, from + first * format_of(from_type).size, batch, values);
        if ((to_real && from_real) || are_exact(to_real ? from_type : to_type, values, batch)) {
            narrow(to_type, to + first * format_of(to_type).size, batch, values);
            continue;
        }
        for (size_t at = first; at < first + batch; at++)
            if (!scalar_store(to_type, to, at, scalar_load(from_type, from, at)))
                return at;
    }
    return count;
}
