/* The C functions that a runtime's kernels may call. */
#ifndef TINCT_CORE_EXTERNAL_H
#define TINCT_CORE_EXTERNAL_H

#include "config.h"
#include "map.h"

typedef struct host_function {
    const char *declaration; /* without spaces */
    tinct_function_pointer address;
} host_function;

typedef struct externals {
    map functions;                /* by name */
    TINCT_LIST(void *) libraries; /* that have been opened */
} externals;

/* Fills in the words of the plan that are functions. Needs the runtime's lock, and reports. */
tinct_status externals_bind(const tinct_module *module, const kernel_plan *plan, tinct_word *words);

void externals_close(const externals *self);

#endif
