/* The generator's state. It writes as it chooses, so a seed means the same to any compiler. */
#ifndef WRITER_H
#define WRITER_H

#include "generator.h"
#include "tinct/ir.h"

enum { PALETTE = 3, TABLE_SIZE = 64, ROW_LENGTH = 84, BIN_COUNT = 11, MAX_VARIABLES = 32 };

typedef struct variable {
    const char *name;
    tinct_type type;
    bool is_counter; /* of a loop: small, and not to be assigned */
} variable;

/*
 * The module's data, by who may touch it:
 *   table0..2, grid0..2      anyone may read; there is one for each type of the palette
 *   out0..2, triple, x, y    an iteration may read and write its own cell; x and y may be one array
 *   rows0..2                 an iteration may read and write its own row
 *   spread, shuffled         an iteration may write cells that only it maps to
 *   total, bins, shared      anyone may apply the one update that each has
 */
typedef struct writer {
    tinct_text text;
    uint64_t random;
    tinct_type palette[PALETTE]; /* the first is i32 */
    int rank, shape[3], cells;
    const char *own;   /* the iteration's index, such as "i, j" */
    const char *flat;  /* the same as one number */
    bool may_fault;    /* some indices are left unguarded */
    bool has_features; /* the module has what write_definitions writes */
    variable variables[MAX_VARIABLES];
    int variable_count;
} writer;

/* expressions.c */

extern const char *const axis_names[3];

/* From 0 to just below `count`. */
int below(writer *w, int count);
bool one_in(writer *w, int count);

#define PICK(w, array) ((array)[below(w, TINCT_COUNT(array))])
#define SAY(w, ...) tinct_appendf(&(w)->text, __VA_ARGS__)

/* Each writes one expression. `slot` is a position in the palette. */
void write_value(writer *w, int slot, int depth);
void write_condition(writer *w, int depth);
void write_index(writer *w, int bound, int depth);
void write_linear(writer *w);

/* features.c. A feature is an expression of the second slot's type. */
void write_definitions(writer *w);
void write_feature(writer *w);

#endif
