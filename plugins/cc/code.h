/* Compiled code: a shared library behind a header that says where it can run. */
#ifndef TINCT_CC_CODE_H
#define TINCT_CC_CODE_H

#include "support/launch.h"
#include "tinct/arena.h"

struct tinct_program {
    void *library;
    const tk_kernel *kernel;
    unsigned char *frame;
};

/* The most that this machine can run. */
const char *native_target(void);

/* For a bundle: best first, with NULL after the last. */
extern const char *const usual_targets[];

/* These two raise. */
void check_target(tinct_arena *arena, const char *target);
tinct_text pack_code(const tinct_text *library, const char *target);

/* The slots of the program table. */
tinct_status load_code(tinct_device *device, const void *code, size_t size, tinct_program **program,
                       tinct_error *error);
void release_code(tinct_device *device, tinct_program *program);

#endif
