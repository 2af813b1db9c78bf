/* The kernel under test, whose data generator.c has chosen. */
#ifndef STATEMENTS_H
#define STATEMENTS_H

#include "writer.h"

typedef enum place { TOTAL, BINS, SHARED, PLACE_COUNT } place;

typedef struct author {
    writer w;
    int budget; /* statements still to write */
    int names;
    bool is_serial;
    bool in_sweep;          /* which is too long to hold another */
    int slots[PLACE_COUNT]; /* the type of each place that takes atomics */
    const char *updates[PLACE_COUNT];
} author;

void write_kernel(author *a);

#endif
