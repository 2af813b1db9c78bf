/* The parts of `tinct run`. A function that returns false has said why. */
#ifndef TINCT_CLI_RUN_H
#define TINCT_CLI_RUN_H

#include "cli.h"
#include "tinct/gradients.h"

/* transfers.c */

/* A --load or a --save. */
typedef struct transfer {
    const char *name, *path;
    bool save, picture;
    tinct_array *field;
} transfer;

/* Splits FIELD=FILE in place. False, with nothing said, if it is malformed. */
bool transfer_parse(transfer *self, char *text, bool save);

/* Loads; or checks that saving can work, so that a long run does not end in a mistake. */
bool transfer_before(transfer *self, tinct_module *module);
bool transfer_after(const transfer *self);

/* tapes.c */

/* A CALL that starts with `@`. */
typedef struct tape_mark {
    bool ends;
    tinct_tape_options options;
} tape_mark;

/* `open` says whether a tape is open before the call, and then after it. */
bool tape_parse(tape_mark *self, const char *text, tinct_module *module, bool *open);
bool tape_find_checked(tinct_module *module, const char *name, tinct_array **field);
tinct_status tape_run(const tape_mark *self, tinct_runtime *runtime, tinct_array *const *checked,
                      size_t count);

/* progress.c */

/* A bar on standard error, if that is a terminal and the run is long. */
typedef struct progress {
    double total, done, start, next_drawing;
    bool wanted, visible;
} progress;

progress progress_start(double total);
void progress_advance(progress *self);

/* Call it before writing anything else. */
void progress_hide(progress *self);

#endif
