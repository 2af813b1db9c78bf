/* The table of all that compiled code can call. */
#include <math.h>
#include <string.h>

#include "cpu.h"
#include "tinct/os.h"

__extension__ typedef _Float16 half;

/* What LLVM calls where the CPU cannot convert an f16 itself. */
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

typedef struct symbol {
    const char *name;
    void (*address)(void);
} symbol;

#define AS(name, function) {name, (void (*)(void))(function)}
#define MATHS(name) AS(#name, name), AS(#name "f", name##f)

static const symbol symbols[] = {AS(FAULT_SYMBOL, report_fault),
                                 AS(PRINT_SYMBOL, report_print),
                                 AS("memset", memset),
                                 AS("memcpy", memcpy),
                                 AS("memmove", memmove),
                                 AS("__extendhfsf2", half_to_single),
                                 AS("__extendhfdf2", half_to_double),
                                 AS("__truncsfhf2", single_to_half),
                                 AS("__truncdfhf2", double_to_half),
                                 MATHS(exp),
                                 MATHS(log),
                                 MATHS(sin),
                                 MATHS(cos),
                                 MATHS(tan),
                                 MATHS(asin),
                                 MATHS(acos),
                                 MATHS(tanh),
                                 MATHS(atan2),
                                 MATHS(pow),
                                 MATHS(fmin),
                                 MATHS(fmax),
                                 MATHS(round)};

static void *find_vector_maths(tinct_device *device, const char *name)
{
    if (!device->vector_maths)
        device->vector_maths = os_open_library("libmvec.so.1", OS_LAZILY);
    return device->vector_maths ? os_find_symbol(device->vector_maths, name) : NULL;
}

void *find_symbol(void *device, const char *name)
{
    for (size_t k = 0; k < TINCT_COUNT(symbols); k++)
        if (strcmp(symbols[k].name, name) == 0)
            return (void *)symbols[k].address;
    return strncmp(name, "_ZGV", 4) == 0 ? find_vector_maths(device, name) : NULL;
}
