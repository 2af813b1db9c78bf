/*
 * A field split across the ranks of an MPI communicator. docs/mpi.md has examples.
 *
 * Each rank has a runtime of its own, on any backend, and holds a strip of rows: a row is all that
 * shares an index on the first axis. On each side of the strip lies a halo, for copies of the
 * neighbours' outermost rows.
 *
 * The host initialises MPI. Every rank must make the same calls in the same order, from one thread
 * at a time. If a call fails on one rank it fails on all, so none is left waiting.
 */
#ifndef TINCT_MPI_H
#define TINCT_MPI_H

#include <mpi.h>

#include "tinct/tinct.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct tinct_mpi_split tinct_mpi_split;

typedef struct tinct_mpi_strip {
    int64_t first, rows; /* this rank's own, without the halos */
    int64_t halo, total;
    int32_t rank, local_rank; /* the second counts within one machine, so it can choose a device */
} tinct_mpi_strip;

/* The calling thread's latest failure in this library. */
const char *tinct_mpi_last_error(void);

/* Shares out `total` rows in order of rank, as evenly as may be. If `periodic`, the last row is
 * next to the first; if not, the two outermost halos are never written. */
tinct_status tinct_mpi_split_create(MPI_Comm communicator, int64_t total, int64_t halo,
                                    bool periodic, tinct_mpi_split **split);

/* The same with what MPI_Comm_c2f gives, for languages that do not know MPI's C types. */
tinct_status tinct_mpi_split_create_f(MPI_Fint communicator, int64_t total, int64_t halo,
                                      bool periodic, tinct_mpi_split **split);

/* Before MPI_Finalize. Destroying NULL does nothing. */
void tinct_mpi_split_destroy(tinct_mpi_split *split);
const tinct_mpi_strip *tinct_mpi_split_describe(const tinct_mpi_split *split);

/* Turns one rank's failure into every rank's. If `status` is one, tinct_last_error must say why. */
tinct_status tinct_mpi_agree(tinct_mpi_split *split, tinct_status status);

/* Fills the halos of a view with halo + rows + halo rows: one from tinct_array_view, whose runtime
 * it waits for, or of the host's own memory. Outside host memory it must have no gaps. */
tinct_status tinct_mpi_exchange(tinct_mpi_split *split, const tinct_view *view);

/* Puts the strips of such views together without their halos, row-major with no gaps. Only rank 0
 * needs `whole`, of `size` bytes. */
tinct_status tinct_mpi_gather(tinct_mpi_split *split, const tinct_view *view, void *whole,
                              size_t size);

/* Launches each rank's kernel, and gives every rank the results combined number by number with an
 * operation such as MPI_SUM. They must be scalars, vectors or matrices, and not of u1 or f16. */
tinct_status tinct_mpi_reduce(tinct_mpi_split *split, MPI_Op operation, tinct_kernel *kernel,
                              const tinct_value *arguments, size_t count, void *result,
                              size_t result_size);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
