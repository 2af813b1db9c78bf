/* Fields as .npy and PNG files. A function that returns false has said why. */
#ifndef TINCT_CLI_FORMATS_H
#define TINCT_CLI_FORMATS_H

#include "cli.h"

/* scalars.c */

/* A type as NumPy names it: 'b', 'i', 'u' or 'f', and a size in bytes. */
typedef struct scalar_format {
    char kind;
    size_t size;
} scalar_format;

scalar_format format_of(tinct_type type);

/* TINCT_VOID if there is none. */
tinct_type type_of(scalar_format format);

/* A long double holds every scalar exactly. */
long double scalar_load(tinct_type type, const void *items, size_t at);

/* Gives how many it did: it stops at a value that an integer type cannot hold. Says nothing. */
size_t scalars_convert(tinct_type to_type, char *to, tinct_type from_type, const char *from,
                       size_t count);

/* npy.c. The field must hold numbers, and not structs. */

bool npy_load(tinct_array *field, const char *path);
bool npy_write(FILE *stream, const tinct_array_info *field, const void *items);

/* picture.c */

bool picture_fits(const tinct_array_info *field);
bool picture_write(FILE *stream, const tinct_array_info *field, const void *items);

#endif
