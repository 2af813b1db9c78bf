/* The extension by which a backend says what a bundle should hold when no target is named. */
#ifndef TINCT_TARGETS_H
#define TINCT_TARGETS_H

#include "plugin.h"

#define TINCT_TARGETS_EXTENSION "tinct.targets"
#define TINCT_TARGETS_EXTENSION_VERSION 1

/* Without it a bundle holds the device's own target. */
typedef struct tinct_targets_extension {
    tinct_header header;
    const char *const *targets; /* best first, with NULL after the last */
} tinct_targets_extension;

#endif
