/* Running code on 64-bit Arm. */
#include <math.h>
#include <string.h>

#include "processor.h"
#include "tinct/os.h"

const char *const usual_targets[] = {"aarch64-lse", "aarch64", NULL};

int newest_target(void)
{
    enum { HAS_LSE = 1 << 8 };
    return os_processor_features() & HAS_LSE ? AARCH64_LSE : AARCH64;
}

stub stub_to(void *address)
{
    return (stub){{0x58000050, 0xd61f0200}, address}; /* ldr x16, .+8; br x16 */
}

/* Puts the low `width` bits of a value into the instruction, from its bit `at` up. */
static void set_field(char *place, int at, int width, uint64_t value)
{
    uint32_t word, mask = (uint32_t)(((uint64_t)1 << width) - 1) << at;
    memcpy(&word, place, sizeof word);
    word = (word & ~mask) | ((uint32_t)value << at & mask);
    memcpy(place, &word, sizeof word);
}

/* A branch counts in instructions. A call reaches 128 MiB, and its stub is in the same image. */
static bool set_branch(char *place, int at, int width, uintptr_t target)
{
    uint64_t distance = target - (uintptr_t)place, reach = (uint64_t)2 << width;
    set_field(place, at, width, distance / 4);
    return distance % 4 == 0 && distance + reach < 2 * reach;
}

/* For `adrp`, which counts in 4 KiB whatever the size of pages, and reaches across any image. */
static bool set_page(char *place, uintptr_t target)
{
    uint64_t pages = (target >> 12) - ((uintptr_t)place >> 12);
    set_field(place, 29, 2, pages);
    set_field(place, 5, 19, pages >> 2);
    return true;
}

/* The rest of that address, which a load counts in units of its own size. */
static bool set_offset(char *place, uintptr_t target, uint32_t unit)
{
    set_field(place, 10, 12, target % 4096 / unit);
    return target % unit == 0;
}

bool apply_relocation(relocation fix)
{
    switch (fix.type) {
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: return set_branch(fix.place, 0, 26, fix.symbol);
    case R_AARCH64_ADR_PREL_PG_HI21: return set_page(fix.place, fix.symbol);
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return set_offset(fix.place, fix.symbol, 1);
    case R_AARCH64_LDST16_ABS_LO12_NC: return set_offset(fix.place, fix.symbol, 2);
    case R_AARCH64_LDST32_ABS_LO12_NC: return set_offset(fix.place, fix.symbol, 4);
    case R_AARCH64_LDST64_ABS_LO12_NC: return set_offset(fix.place, fix.symbol, 8);
    case R_AARCH64_LDST128_ABS_LO12_NC: return set_offset(fix.place, fix.symbol, 16);
    case R_AARCH64_ADR_GOT_PAGE: return set_page(fix.place, fix.slot);
    case R_AARCH64_LD64_GOT_LO12_NC: return set_offset(fix.place, fix.slot, 8);
    case R_AARCH64_PREL32:
        set_field(fix.place, 0, 32, fix.symbol - (uintptr_t)fix.place);
        return true;
    default: return false;
    }
}

/* glibc came late to vector maths on Arm. With an older one, libm takes the lanes in turn. */

typedef float singles __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(16)));

#define DEFINE_UNARY(name)                                                                         \
    static singles name##_singles(singles x)                                                       \
    {                                                                                              \
        return (singles){name##f(x[0]), name##f(x[1]), name##f(x[2]), name##f(x[3])};              \
    }                                                                                              \
    static doubles name##_doubles(doubles x)                                                       \
    {                                                                                              \
        return (doubles){name(x[0]), name(x[1])};                                                  \
    }

#define DEFINE_BINARY(name)                                                                        \
    static singles name##_singles(singles x, singles y)                                            \
    {                                                                                              \
        return (singles){name##f(x[0], y[0]), name##f(x[1], y[1]), name##f(x[2], y[2]),            \
                         name##f(x[3], y[3])};                                                     \
    }                                                                                              \
    static doubles name##_doubles(doubles x, doubles y)                                            \
    {                                                                                              \
        return (doubles){name(x[0], y[0]), name(x[1], y[1])};                                      \
    }

DEFINE_UNARY(exp)
DEFINE_UNARY(log)
DEFINE_UNARY(sin)
DEFINE_UNARY(cos)
DEFINE_UNARY(tan)
DEFINE_UNARY(asin)
DEFINE_UNARY(acos)
DEFINE_UNARY(tanh)
DEFINE_BINARY(atan2)
DEFINE_BINARY(pow)

#define VECTOR(name, operands)                                                                     \
    HELPER("_ZGVnN4" #operands "_" #name "f", name##_singles),                                     \
        HELPER("_ZGVnN2" #operands "_" #name, name##_doubles)

const helper processor_helpers[] = {VECTOR(exp, v),
                                    VECTOR(log, v),
                                    VECTOR(sin, v),
                                    VECTOR(cos, v),
                                    VECTOR(tan, v),
                                    VECTOR(asin, v),
                                    VECTOR(acos, v),
                                    VECTOR(tanh, v),
                                    VECTOR(atan2, vv),
                                    VECTOR(pow, vv),
                                    {0}};
