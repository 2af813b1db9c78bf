/* What the parts of the MPI library share. */
#ifndef TINCT_MPI_INTERNAL_H
#define TINCT_MPI_INTERNAL_H

#include "tinct/mpi.h"

struct tinct_mpi_split {
    MPI_Comm communicator; /* a duplicate, so that no message meets one of the host's */
    int ranks;
    int before, after; /* the neighbours, or MPI_PROC_NULL */
    tinct_mpi_strip strip;
};

/* split.c. The first three set the thread's error if they return a failure. */

__attribute__((format(printf, 2, 3))) tinct_status fail(tinct_status status, const char *format,
                                                        ...);
tinct_status from_tinct(tinct_status status);
tinct_status from_mpi(int code);

/* Gives every rank the status and message of the first that has failed. It also fails unless all
 * give the same `number`, which `what` names. */
tinct_status agree(const tinct_mpi_split *split, tinct_status status, int64_t number,
                   const char *what);

/* The first row of a rank, or for the one after the last, the total. */
int64_t first_row(const tinct_mpi_split *split, int rank);

/* rows.c */

/* Checks that the view is a strip with its halos, and waits for its runtime. */
tinct_status measure_rows(const tinct_mpi_split *split, const tinct_view *view, size_t *row_size);

/* Between `count` rows of a measured view and bytes with no gaps. */
tinct_status read_rows(const tinct_view *view, int64_t first, int64_t count, char *to);
tinct_status write_rows(const tinct_view *view, int64_t first, int64_t count, char *from);

#endif
