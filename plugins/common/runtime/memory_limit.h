/* How much memory this process may have. */
#ifndef TINCT_MEMORY_LIMIT_H
#define TINCT_MEMORY_LIMIT_H

#include <stdint.h>

/* The machine's memory and swap in bytes, or the least limit of a control group that holds us. */
uint64_t tinct_memory_limit(void);

#endif
