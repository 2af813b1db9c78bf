/*
 * The framing that bundles and traces share: a signature, then checksummed records of JSON and
 * data, then an empty record. It is the same in every version; docs/bundles.md lays it out.
 */
#ifndef TINCT_CORE_ARCHIVE_H
#define TINCT_CORE_ARCHIVE_H

#include <stdio.h>

#include "files.h"
#include "json.h"

/* The newest version of both formats. It rises only if an older reader would misread every file. */
#define ARCHIVE_VERSION 1

typedef enum archive_kind { ARCHIVE_BUNDLE = 'B', ARCHIVE_TRACE = 'T' } archive_kind;

/* Whether it starts as an archive does, and as no text can. */
bool looks_like_archive(byte_span contents);

/* Writing. A failure is left in the stream, for ferror. */

/* What follows a trace's name until it has ended. */
#define UNFINISHED_SUFFIX ".unfinished"

typedef struct archive_writer {
    FILE *file;
    uint64_t chain; /* the latest checksum, which the next one covers */
} archive_writer;

archive_writer archive_start(FILE *file, archive_kind kind);

/* The record's data is the pieces in a row. */
void archive_add(archive_writer *self, byte_span json, const byte_span *pieces, size_t count);
void archive_end(archive_writer *self);

/* Reading. These raise, with messages that call the file "it". */

typedef struct archive_record {
    const cJSON *json;
    byte_span data;
} archive_record;

/* Checks the whole file, and returns its records. `unfinished` allows one that stops short. */
byte_span archive_check(tinct_arena *arena, byte_span contents, archive_kind kind, bool unfinished);

/* Calls `visit` under the arena's protection for each record, whose JSON lasts until it returns.
 * A record that "requires" something unknown here is refused. */
void archive_visit(tinct_arena *arena, byte_span records,
                   void (*visit)(void *user, const archive_record *record), void *user);

#endif
