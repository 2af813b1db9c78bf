/* Runs a program as a filter. Its files are in memory, so there is nothing on disk to clean up. */
#ifndef TINCT_CHILD_H
#define TINCT_CHILD_H

#include "tinct/arena.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tinct_child {
    const char *purpose;          /* for messages, such as "links code" */
    const char *const *programs;  /* the first that exists is run; NULL ends them */
    const char *const *arguments; /* from its own name on; NULL ends them */
    const tinct_text *input;
} tinct_child;

/* Appends what it writes to `output`, which must be empty. Raises on that text's arena, with what
 * the program says, if it fails or writes nothing. */
void tinct_child_run(const tinct_child *child, tinct_text *output);

#ifdef __cplusplus
}
#endif

#endif
