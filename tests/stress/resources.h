/* Stands between the process and its memory, to count what is held and to refuse more. */
#ifndef TINCT_TESTS_STRESS_RESOURCES_H
#define TINCT_TESTS_STRESS_RESOURCES_H

#include <stdbool.h>

typedef struct resources {
    long heap, mapped; /* in bytes */
    long threads, descriptors;
} resources;

/* The heap's figure is exact only with the GLIBC_TUNABLES that CMakeLists.txt sets. */
resources resources_held(void);

/* Lets `allowed` more requests succeed, on any thread, and refuses the `count` that follow. A
 * request is a call of malloc or its kin, mmap or mprotect. */
void refuse_memory(long allowed, long count);

/* Refuses no more, and gives whether any request has been refused since refuse_memory. */
bool stop_refusing(void);

#endif
