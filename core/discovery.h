/* Finding and checking plugins. */
#ifndef TINCT_CORE_DISCOVERY_H
#define TINCT_CORE_DISCOVERY_H

#include "config.h"

/* A file with a plugin's name. */
typedef struct candidate {
    const char *name, *path;
    const tinct_plugin *plugin; /* once it has loaded */
    const char *problem;        /* once it has been rejected */
    bool probed;
    uint32_t devices;
    int32_t rank;
} candidate;

typedef struct survey {
    tinct_arena *arena;
    settings settings;
    TINCT_LIST(candidate) candidates; /* in the order of the search */
} survey;

/* Reads the settings and lists the files, but loads none. It keeps everything in `arena`. */
tinct_status survey_start(survey *self, tinct_arena *arena, const tinct_options *options);

/* The rest may raise. */

/* These return false after giving the candidate a problem. Probing also loads. */
bool candidate_probe(survey *self, candidate *found);
TINCT_PRINTF(3, 4) bool candidate_reject(survey *self, candidate *found, const char *format, ...);

/* The first file of that name which loads, or NULL. */
candidate *survey_find(survey *self, const char *name);

/* Whether there is a file of that name, good or bad. */
bool survey_has(const survey *self, const char *name);

/* Reports that `wanted` cannot be had, with each rejection and where plugins were sought. */
tinct_status survey_report(survey *self, const char *wanted);

#endif
