/* How much of the machine this process may use. Link Tinct::runtime. */
#ifndef TINCT_MACHINE_H
#define TINCT_MACHINE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The machine's memory and swap in bytes, or the least limit of a control group that holds us. */
uint64_t tinct_memory_limit(void);

/* How many cores it can keep busy, by its affinity and its control groups' quotas. At least 1. */
uint32_t tinct_core_limit(void);

#ifdef __cplusplus
}
#endif

#endif
