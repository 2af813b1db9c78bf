/* Sharing out the rows, and failing together. */
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

static _Thread_local char last_error[2048];

const char *tinct_mpi_last_error(void)
{
    return last_error;
}

tinct_status fail(tinct_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(last_error, sizeof last_error, format, args);
    va_end(args);
    return status;
}

tinct_status from_tinct(tinct_status status)
{
    return status ? fail(status, "%s", tinct_last_error()->message) : TINCT_OK;
}

tinct_status from_mpi(int code)
{
    if (code == MPI_SUCCESS)
        return TINCT_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(code, text, &(int){0});
    return fail(TINCT_ERROR_IO, "MPI failed: %s", text);
}

static tinct_status learn_failure(const tinct_mpi_split *split, int rank, tinct_status own)
{
    struct {
        tinct_status status;
        char message[sizeof last_error];
    } failure = {own, ""};
    memcpy(failure.message, last_error, sizeof last_error);
    int code = MPI_Bcast(&failure, sizeof failure, MPI_BYTE, rank, split->communicator);
    return code ? from_mpi(code) : fail(failure.status, "on rank %d: %s", rank, failure.message);
}

tinct_status agree(const tinct_mpi_split *split, tinct_status status, int64_t number,
                   const char *what)
{
    int64_t least[] = {status ? split->strip.rank : split->ranks, number, ~number};
    int code = MPI_Allreduce(MPI_IN_PLACE, least, 3, MPI_INT64_T, MPI_MIN, split->communicator);
    if (code)
        return from_mpi(code);
    if (least[0] < split->ranks)
        return learn_failure(split, (int)least[0], status);
    if (least[1] != ~least[2])
        return fail(TINCT_ERROR_ARGUMENT, "the ranks differ in %s: from %" PRId64 " to %" PRId64,
                    what, least[1], ~least[2]);
    return TINCT_OK;
}

tinct_status tinct_mpi_agree(tinct_mpi_split *split, tinct_status status)
{
    return agree(split, from_tinct(status), 0, "");
}

int64_t first_row(const tinct_mpi_split *split, int rank)
{
    return split->strip.total * rank / split->ranks;
}

static tinct_status find_place(tinct_mpi_split *self)
{
    MPI_Comm machine;
    int code = MPI_Comm_set_errhandler(self->communicator, MPI_ERRORS_RETURN);
    if (code || (code = MPI_Comm_size(self->communicator, &self->ranks)) ||
        (code = MPI_Comm_rank(self->communicator, &self->strip.rank)) ||
        (code = MPI_Comm_split_type(self->communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                                    &machine)))
        return from_mpi(code);
    code = MPI_Comm_rank(machine, &self->strip.local_rank);
    MPI_Comm_free(&machine);
    return from_mpi(code);
}

static tinct_status share_out(tinct_mpi_split *self, bool periodic)
{
    tinct_mpi_strip *strip = &self->strip;
    tinct_status status = agree(self, TINCT_OK, strip->total, "the number of rows");
    if (status || (status = agree(self, TINCT_OK, strip->halo, "the width of the halo")) ||
        (status = agree(self, TINCT_OK, periodic, "whether the rows are periodic")))
        return status;
    if (strip->total > INT_MAX)
        return fail(TINCT_ERROR_LIMIT, "MPI can count at most %d rows", INT_MAX);
    if (strip->halo < 0 || strip->total < self->ranks || strip->total / self->ranks < strip->halo)
        return fail(TINCT_ERROR_ARGUMENT,
                    "%" PRId64 " rows cannot be split among %d ranks with a halo of %" PRId64,
                    strip->total, self->ranks, strip->halo);
    int rank = strip->rank, last = self->ranks - 1;
    strip->first = first_row(self, rank);
    strip->rows = first_row(self, rank + 1) - strip->first;
    self->before = rank > 0 ? rank - 1 : periodic ? last : MPI_PROC_NULL;
    self->after = rank < last ? rank + 1 : periodic ? 0 : MPI_PROC_NULL;
    return TINCT_OK;
}

static tinct_status need_mpi(void)
{
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended ? TINCT_OK : fail(TINCT_ERROR_UNAVAILABLE, "MPI is not initialised");
}

tinct_status tinct_mpi_split_create(MPI_Comm communicator, int64_t total, int64_t halo,
                                    bool periodic, tinct_mpi_split **split)
{
    *split = NULL;
    tinct_mpi_split made = {.strip = {.halo = halo, .total = total}};
    tinct_status status = need_mpi();
    if (!status && communicator == MPI_COMM_NULL)
        status = fail(TINCT_ERROR_ARGUMENT, "the communicator is MPI_COMM_NULL");
    if (status || (status = from_mpi(MPI_Comm_dup(communicator, &made.communicator))))
        return status;
    tinct_mpi_split *self = malloc(sizeof *self);
    if (!(status = find_place(&made)) && !(status = share_out(&made, periodic)))
        status = agree(&made, self ? TINCT_OK : fail(TINCT_ERROR_MEMORY, "out of memory"), 0, "");
    if (status || !self) {
        MPI_Comm_free(&made.communicator);
        free(self);
        return status;
    }
    *self = made;
    *split = self;
    return TINCT_OK;
}

tinct_status tinct_mpi_split_create_f(MPI_Fint communicator, int64_t total, int64_t halo,
                                      bool periodic, tinct_mpi_split **split)
{
    return tinct_mpi_split_create(need_mpi() ? MPI_COMM_NULL : MPI_Comm_f2c(communicator), total,
                                  halo, periodic, split);
}

void tinct_mpi_split_destroy(tinct_mpi_split *split)
{
    if (split && !need_mpi())
        MPI_Comm_free(&split->communicator);
    free(split);
}

const tinct_mpi_strip *tinct_mpi_split_describe(const tinct_mpi_split *split)
{
    return &split->strip;
}
