/* The threads that run parallel loops. */
#ifndef TINCT_CC_TEAM_H
#define TINCT_CC_TEAM_H

#include "tinct/os.h"

/* Start from zeros but for `helpers`, which start when first needed. One thread uses it at a time.
 */
typedef struct team {
    uint32_t helpers;
    int64_t process; /* in which the leader runs */
    os_thread leader;
    os_semaphore begun, ended;
    _Atomic uint32_t next;                /* job */
    void (*work)(void *data, uint32_t k); /* NULL tells the helpers to end */
    void *data;
} team;

/* How many threads are worth having by default: 1 without OpenMP. */
uint32_t team_default_size(void);

/* Calls work(data, k) for each k below count, on the calling thread and on any helpers. */
void team_run(team *self, uint32_t count, void (*work)(void *data, uint32_t k), void *data);

void team_stop(team *self);

/* The bytes of stack that the calling thread has left. */
size_t stack_room(void);

#endif
