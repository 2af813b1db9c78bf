/*
 * Derivatives of kernels, in reverse and forward mode. docs/gradients.md has examples. The rules of
 * tinct.h on errors, ownership and threads hold here too.
 */
#ifndef TINCT_GRADIENTS_API_H
#define TINCT_GRADIENTS_API_H

#include "tinct/tinct.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum tinct_derivative {
    TINCT_GRAD, /* reverse mode: adjoints */
    TINCT_DUAL  /* forward mode: tangents */
} tinct_derivative;

/* `kernel.grad` or `kernel.dual`, which takes the kernel's arguments. The first adds to the
 * adjoints of what the kernel read; the second runs the kernel, and gives what it writes tangents.
 */
tinct_status tinct_kernel_derivative(tinct_kernel *kernel, tinct_derivative which,
                                     tinct_kernel **derivative);

/* `array.grad` or `array.dual`. An ndarray of floats gets one, of zeros, when it is first asked
 * for, and owns it. A field has one only if its module says so. */
tinct_status tinct_array_derivative(tinct_array *array, tinct_derivative which,
                                    tinct_array **derivative);

/* Of every field and ndarray of the runtime. */
tinct_status tinct_runtime_clear_derivatives(tinct_runtime *runtime, tinct_derivative which);

/* Tapes. From its beginning to its end, a runtime's one tape takes part in every launch and every
 * write by the host. */

/* Every member may be zero. */
typedef struct tinct_tape_options {
    tinct_derivative mode;
    bool keep_derivatives; /* else they are all cleared first */

    /* In reverse mode, a single float. It is cleared at the beginning, and its adjoint is set to 1
     * at the end. With none, the host sets adjoints before the end. */
    tinct_array *loss;

    /* In reverse mode, arrays of f64 whose gradients the end compares with finite differences. */
    tinct_array *const *checked;
    size_t checked_count;

    /* In forward mode, the array to differentiate by, and the whole of its tangent until the end.
     * With no seed, every tangent of the array is 1. */
    tinct_array *parameter;
    const void *seed;
    size_t seed_size;

    uint64_t reserved[8]; /* must be zero, as in tinct_options */
} tinct_tape_options;

/* In reverse mode a view that is passed to a launch must stay as it is until the end. */
tinct_status tinct_tape_begin(tinct_runtime *runtime, const tinct_tape_options *options);

/* In reverse mode, runs the gradient of each launch, the last first, and waits. It fails, naming
 * the field and the line, if a value that one needs has been overwritten. The tape ends either way.
 */
tinct_status tinct_tape_end(tinct_runtime *runtime);

/* Ends the tape, if there is one, with no gradients. */
void tinct_tape_discard(tinct_runtime *runtime);

/* What is launched or written between these two has no derivative. They nest. Unless `gradient` is
 * NULL, reverse mode calls it in their place, and forward mode fails. It may use the runtime. */
tinct_status tinct_tape_pause(tinct_runtime *runtime, tinct_status (*gradient)(void *user),
                              void *user);
void tinct_tape_resume(tinct_runtime *runtime);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
