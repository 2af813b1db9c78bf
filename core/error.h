/* The calling thread's last error. */
#ifndef TINCT_CORE_ERROR_H
#define TINCT_CORE_ERROR_H

#include "tinct/arena.h"
#include "tinct/tinct.h"

/* Each of these replaces the last error and returns its status. The text may quote the old one. */
TINCT_PRINTF(2, 3)
__attribute__((cold)) tinct_status report(tinct_status status, const char *format, ...);
__attribute__((cold)) tinct_status report_error(const tinct_error *error);
__attribute__((cold)) tinct_status report_no_memory(void);

/* Fails if a struct of options, which may be NULL, uses room that this release only reserves. */
#define CHECK_RESERVED(options)                                                                    \
    ((options) ? check_reserved((options)->reserved, TINCT_COUNT((options)->reserved)) : TINCT_OK)
tinct_status check_reserved(const uint64_t *reserved, size_t count);

/* Adds to the last error. `file` may be NULL; `exception` is NULL or a constant. */
void report_place(const char *file, uint32_t line, uint32_t column, const char *exception);

void report_success(void);

/* The last error, for a caller inside the compiler. */
tinct_status recall_error(tinct_error *error);

/* Gives the host a copy of `text`, for free(). */
tinct_status hand_over(const char *text, char **copy);

/* tinct_protect, with what it raises reported. */
tinct_status attempt(tinct_arena *arena, void (*work)(void *data), void *data);

/* Raises the last error, unless `status` is TINCT_OK. It comes out of `attempt` with its place. */
void raise_reported(tinct_arena *arena, tinct_status status);

#endif
