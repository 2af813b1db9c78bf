/* Numbers as text. */
#ifndef TINCT_DESCRIBE_H
#define TINCT_DESCRIBE_H

#include "compiler/compiler.h"

/* Python's format specification, which also takes printf's `i`, `u` and length letters. */
typedef struct format_spec {
    char fill, align, sign, separator, conversion; /* 0 where absent */
    bool alternate;
    int width, precision; /* the precision is -1 where absent */
} format_spec;

/* False if it is malformed. */
bool parse_format_spec(const char *chars, size_t size, format_spec *spec);

/* Whether a number of this type can be shown that way. */
bool format_spec_suits(const format_spec *spec, tinct_type type);

/* With no conversion or precision, a float has the fewest digits that identify it. These raise. */
void append_number(tinct_text *text, tinct_type type, uint64_t bits, const format_spec *spec);
void append_padded(tinct_text *text, const char *chars, size_t size, const format_spec *spec);

#define PLAIN_FORMAT (&(const format_spec){.precision = -1})

#endif
