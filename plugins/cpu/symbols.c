/* The table of all that compiled code can call. */
#include <math.h>
#include <string.h>

#include "cpu.h"

#define MATHS(name) HELPER(#name, name), HELPER(#name "f", name##f)

static const helper helpers[] = {HELPER(FAULT_SYMBOL, report_fault),
                                 HELPER(PRINT_SYMBOL, report_print),
                                 HELPER("memset", memset),
                                 HELPER("memcpy", memcpy),
                                 HELPER("memmove", memmove),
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
                                 MATHS(round),
                                 {0}};

static void *find_among(const helper *list, const char *name)
{
    while (list->name && strcmp(list->name, name) != 0)
        list++;
    return (void *)list->address;
}

static void *find_vector_maths(tinct_device *device, const char *name)
{
    if (!device->vector_maths)
        device->vector_maths = os_open_library("libmvec.so.1", OS_LAZILY);
    return device->vector_maths ? os_find_symbol(device->vector_maths, name) : NULL;
}

void *find_symbol(void *device, const char *name)
{
    void *found =
        strncmp(name, "_ZGV", 4) == 0 ? find_vector_maths(device, name) : find_among(helpers, name);
    return found ? found : find_among(processor_helpers, name);
}
