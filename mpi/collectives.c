/* Exchanging halos, gathering and reducing. Each first has the ranks agree that all are ready. */
#include <stdlib.h>

#include "internal.h"

static const char ROW_SIZE[] = "the bytes in a row";

static tinct_status allocate(size_t size, char **memory)
{
    *memory = malloc(size + 1);
    return *memory ? TINCT_OK : fail(TINCT_ERROR_MEMORY, "out of memory");
}

/* MPI counts in an int, so it is given rows and not bytes. */
static int make_row_type(size_t row_size, MPI_Datatype *row)
{
    int code = MPI_Type_contiguous((int)row_size, MPI_BYTE, row);
    return code ? code : MPI_Type_commit(row);
}

/* Halos. */

/* Sends an edge to one neighbour, and gets in its place the other neighbour's. */
static tinct_status shift(const tinct_mpi_split *split, char *edge, size_t row_size, int to,
                          int from)
{
    MPI_Datatype row;
    int code = make_row_type(row_size, &row);
    if (!code) {
        code = MPI_Sendrecv_replace(edge, (int)split->strip.halo, row, to, 0, from, 0,
                                    split->communicator, MPI_STATUS_IGNORE);
        MPI_Type_free(&row);
    }
    return from_mpi(code);
}

static tinct_status swap_edges(const tinct_mpi_split *split, const tinct_view *view, char *edges,
                               size_t row_size)
{
    int64_t halo = split->strip.halo;
    char *second = edges + halo * row_size;
    tinct_status status = shift(split, edges, row_size, split->before, split->after);
    if (!status)
        status = shift(split, second, row_size, split->after, split->before);
    if (!status && split->after != MPI_PROC_NULL)
        status = write_rows(view, halo + split->strip.rows, halo, edges);
    if (!status && split->before != MPI_PROC_NULL)
        status = write_rows(view, 0, halo, second);
    return agree(split, status, 0, "");
}

tinct_status tinct_mpi_exchange(tinct_mpi_split *split, const tinct_view *view)
{
    int64_t halo = split->strip.halo;
    size_t row_size = 0;
    char *edges = NULL;
    tinct_status status = view->read_only ? fail(TINCT_ERROR_ARGUMENT, "the array is read-only")
                                          : measure_rows(split, view, &row_size);
    if (!status && !(status = allocate(2 * halo * row_size, &edges)) &&
        !(status = read_rows(view, halo, halo, edges)))
        status = read_rows(view, split->strip.rows, halo, edges + halo * row_size);
    if (!(status = agree(split, status, (int64_t)row_size, ROW_SIZE)))
        status = swap_edges(split, view, edges, row_size);
    free(edges);
    return status;
}

/* Gathering. */

/* `places` has room for two ints for each rank. */
static tinct_status collect(const tinct_mpi_split *split, const char *own, size_t row_size,
                            int *places, void *whole)
{
    int *counts = places + split->ranks;
    for (int rank = 0; rank < split->ranks; rank++) {
        places[rank] = (int)first_row(split, rank);
        counts[rank] = (int)first_row(split, rank + 1) - places[rank];
    }
    MPI_Datatype row;
    int code = make_row_type(row_size, &row);
    if (!code) {
        code = MPI_Gatherv(own, (int)split->strip.rows, row, whole, counts, places, row, 0,
                           split->communicator);
        MPI_Type_free(&row);
    }
    return from_mpi(code);
}

tinct_status tinct_mpi_gather(tinct_mpi_split *split, const tinct_view *view, void *whole,
                              size_t size)
{
    const tinct_mpi_strip *strip = &split->strip;
    size_t row_size = 0;
    char *own = NULL, *places = NULL;
    tinct_status status = measure_rows(split, view, &row_size);
    if (!status && strip->rank == 0 && size != strip->total * row_size)
        status = fail(TINCT_ERROR_ARGUMENT, "the whole holds %zu bytes, not %zu",
                      strip->total * row_size, size);
    if (!status && strip->rank == 0 && size && !whole)
        status = fail(TINCT_ERROR_ARGUMENT, "the whole is NULL");
    if (!status && !(status = allocate(strip->rows * row_size, &own)) &&
        !(status = allocate(2 * split->ranks * sizeof(int), &places)))
        status = read_rows(view, strip->halo, strip->rows, own);
    if (!(status = agree(split, status, (int64_t)row_size, ROW_SIZE)) && places)
        status = collect(split, own, row_size, (int *)places, whole);
    free(places);
    free(own);
    return status;
}

/* Reducing. */

static MPI_Datatype numbers_in(const tinct_data_type *type)
{
    if (!type || (type->kind != TINCT_DATA_SCALAR && type->kind != TINCT_DATA_TENSOR))
        return MPI_DATATYPE_NULL;
    switch (type->scalar) {
    case TINCT_I8: return MPI_INT8_T;
    case TINCT_I16: return MPI_INT16_T;
    case TINCT_I32: return MPI_INT32_T;
    case TINCT_I64: return MPI_INT64_T;
    case TINCT_U8: return MPI_UINT8_T;
    case TINCT_U16: return MPI_UINT16_T;
    case TINCT_U32: return MPI_UINT32_T;
    case TINCT_U64: return MPI_UINT64_T;
    case TINCT_F32: return MPI_FLOAT;
    case TINCT_F64: return MPI_DOUBLE;
    default: return MPI_DATATYPE_NULL;
    }
}

tinct_status tinct_mpi_reduce(tinct_mpi_split *split, MPI_Op operation, tinct_kernel *kernel,
                              const tinct_value *arguments, size_t count, void *result,
                              size_t result_size)
{
    const tinct_kernel_info *info = tinct_kernel_describe(kernel);
    MPI_Datatype number = numbers_in(info->result);
    int size = 1;
    tinct_status status =
        number == MPI_DATATYPE_NULL || !result
            ? fail(TINCT_ERROR_ARGUMENT, "%s gives no result that MPI can combine", info->name)
            : from_tinct(tinct_launch(kernel, arguments, count, result, result_size));
    if (!status)
        status = from_mpi(MPI_Type_size(number, &size));
    if ((status = agree(split, status, (int64_t)result_size, "the bytes in the result")) ||
        (status = agree(split, TINCT_OK, info->result->scalar, "the result's tinct_type")))
        return status;
    return from_mpi(MPI_Allreduce(MPI_IN_PLACE, result, (int)result_size / size, number, operation,
                                  split->communicator));
}
