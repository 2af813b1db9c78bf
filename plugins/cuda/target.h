/* NVIDIA's names for its architectures. */
#ifndef TINCT_CUDA_TARGET_H
#define TINCT_CUDA_TARGET_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* 90 for "sm_90", and 0 for anything that is not such a name. */
static inline long capability_of(const char *target)
{
    bool is_name = strncmp(target, "sm_", 3) == 0 && !target[3 + strspn(target + 3, "0123456789")];
    return is_name ? strtol(target + 3, NULL, 10) : 0;
}

#endif
