/* A tape, as the files of this folder share it. */
#ifndef TINCT_TAPE_H
#define TINCT_TAPE_H

#include "core.h"
#include "tinct/gradients.h"

typedef enum entry_kind { ENTRY_LAUNCH, ENTRY_WRITE, ENTRY_CALLBACK } entry_kind;

typedef struct tape_entry {
    entry_kind kind;
    bool paused; /* it has no derivative, and is kept for a check */

    tinct_kernel *kernel;
    const tinct_value *arguments;
    const kernel_plan *plan; /* of its gradient */
    launch_extras extras;

    tinct_array *target, *source; /* the second is NULL unless it was a copy */
    const int64_t *index;         /* NULL for all of the target */
    void *written;                /* only for a check */
    void *adjoint;                /* of one element, while it is set aside */

    tinct_status (*callback)(void *user);
    void *user;
} tape_entry;

/* Some device memory, with a copy on the host. */
typedef struct saved_region {
    uint64_t address, size;
    void *before, *after;
} saved_region;

typedef struct tape {
    tinct_runtime *runtime;
    tinct_arena arena;
    tinct_tape_options options;
    uint32_t pauses;
    bool lost; /* a module, or memory that it would restore, has been destroyed */
    TINCT_LIST(tape_entry) entries;
    uint32_t inputs; /* how many of them are writes of constants that come before all else */
    TINCT_LIST(tinct_buffer) sums;
    uint64_t sums_used; /* bytes of the last */
    TINCT_LIST(saved_region) regions;
} tape;

static inline shadow_kind shadow_for(tinct_derivative which)
{
    return which == TINCT_DUAL ? SHADOW_DUAL : SHADOW_GRAD;
}

/* Those below expect the runtime's lock to be free, unless they say otherwise. */

/* shadows.c */

/* This needs the lock, and gives NULL if the array has none. */
tinct_status find_shadow(tinct_array *array, shadow_kind which, tinct_array **shadow);

/* Sets each float of an element to `number`: the one at `index`, or all if that is NULL. */
tinct_status set_floats(tinct_array *array, const int64_t *index, double number);
tinct_status add_floats(tinct_array *to, tinct_array *from);
tinct_status add_to_element(tinct_array *to, const int64_t *index, const void *element);

/* tape.c */

/* Launches the entry's kernel in that mode, with its arguments and random numbers. */
tinct_status launch_entry(const tape_entry *entry, kernel_mode mode);

/* check.c */

tinct_status check_prepare(tape *self);
tinct_status check_gradients(tape *self);

/* Whether the tape has a copy of all memory, to check gradients with. It needs the lock. */
bool tape_has_copies(const tinct_runtime *runtime);

#endif
