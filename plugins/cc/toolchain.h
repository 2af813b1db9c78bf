/* Running the system's C compiler. */
#ifndef TINCT_CC_TOOLCHAIN_H
#define TINCT_CC_TOOLCHAIN_H

#include "tinct/arena.h"

/* Each command is a program and its arguments, and ends with NULL. In an argument {compiler},
 * {input}, {output} and {target} are replaced. */
typedef struct toolchain {
    const char *compiler;
    const char *const *compile, *const *link;
} toolchain;

toolchain default_toolchain(void);

/* All these raise. */

void check_toolchain(tinct_arena *arena, const toolchain *tools);

/* Text that changes if a command does, or if the program that it runs is replaced. */
const char *identify_toolchain(tinct_arena *arena, const toolchain *tools);

/* Turns `source` into a shared library, or else into assembly. Any number may run at once. */
tinct_text run_toolchain(const toolchain *tools, const tinct_text *source, const char *target,
                         bool assembly);

#endif
