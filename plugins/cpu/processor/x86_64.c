/* Running code on x86-64. */
#include <string.h>

#include "processor.h"

const char *const usual_targets[] = {"x86-64-v4", "x86-64-v3", "x86-64-v2", NULL};

int newest_target(void)
{
    bool has_vbmi =
        __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vpopcntdq");
    return __builtin_cpu_supports("x86-64-v4")   ? (has_vbmi ? X86_64_VBMI : X86_64_V4)
           : __builtin_cpu_supports("x86-64-v3") ? X86_64_V3
           : __builtin_cpu_supports("x86-64-v2") ? X86_64_V2
                                                 : X86_64_V2 - 1;
}

stub stub_to(void *address)
{
    return (stub){{0x000225ff}, address}; /* jmp *2(%rip) */
}

/* An image is too small for any distance to be too great. */
bool apply_relocation(relocation fix)
{
    bool by_slot = fix.type == R_X86_64_GOTPCREL || fix.type == R_X86_64_GOTPCRELX ||
                   fix.type == R_X86_64_REX_GOTPCRELX;
    uint32_t distance = (uint32_t)((by_slot ? fix.slot : fix.symbol) - (uintptr_t)fix.place);
    memcpy(fix.place, &distance, sizeof distance);
    return by_slot || fix.type == R_X86_64_PC32 || fix.type == R_X86_64_PLT32;
}

__extension__ typedef _Float16 half;

/* What LLVM calls where the processor cannot convert an f16 itself. */
static float half_to_single(half value)
{
    return (float)value;
}

static double half_to_double(half value)
{
    return (double)value;
}

static half single_to_half(float value)
{
    return (half)value;
}

static half double_to_half(double value)
{
    return (half)value;
}

const helper processor_helpers[] = {HELPER("__extendhfsf2", half_to_single),
                                    HELPER("__extendhfdf2", half_to_double),
                                    HELPER("__truncsfhf2", single_to_half),
                                    HELPER("__truncdfhf2", double_to_half),
                                    {0}};
