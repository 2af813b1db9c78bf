/* The library's calls on three ranks, with uneven strips, gaps, and a rank that goes wrong. */
#include <stdio.h>
#include <string.h>

#include "tinct/mpi.h"

enum { TOTAL = 8, HALO = 2, MOST_ROWS = 3 + 2 * HALO, WIDTH = 3, UNTOUCHED = -1 };

#define CHECK(...) check(__VA_ARGS__, __LINE__)
#define FAILS(call, status, words)                                                                 \
    CHECK((call) == (status) && strstr(tinct_mpi_last_error(), words))

static void check(bool holds, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d fails; the last error is: %s\n", line, tinct_mpi_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* The array is transposed, and only every other item belongs to the view. */
static void exchanges_and_gathers(bool periodic)
{
    tinct_mpi_split *split;
    CHECK(!tinct_mpi_split_create(MPI_COMM_WORLD, TOTAL, HALO, periodic, &split));
    const tinct_mpi_strip *strip = tinct_mpi_split_describe(split);
    CHECK(strip->first == (int[]){0, 2, 5}[strip->rank] && strip->local_rank == strip->rank);
    int16_t items[WIDTH][MOST_ROWS][2], whole[TOTAL][WIDTH];
    int64_t shape[] = {strip->rows + 2 * HALO, WIDTH}, strides[] = {sizeof **items, sizeof *items};
    tinct_view view = {items, TINCT_I16, 2, shape, .strides = strides};
    memset(items, UNTOUCHED, sizeof items);
    for (int i = 0; i < strip->rows; i++)
        for (int j = 0; j < WIDTH; j++)
            items[j][HALO + i][0] = (int16_t)(10 * (strip->first + i) + j);

    CHECK(!tinct_mpi_exchange(split, &view));
    for (int i = 0; i < shape[0]; i++)
        for (int j = 0; j < WIDTH; j++) {
            int64_t row = strip->first + i - HALO, wrapped = (row + TOTAL) % TOTAL;
            CHECK(items[j][i][0] == (periodic || row == wrapped ? 10 * wrapped + j : UNTOUCHED));
            CHECK(items[j][i][1] == UNTOUCHED);
        }
    CHECK(!tinct_mpi_gather(split, &view, strip->rank ? NULL : whole, sizeof whole));
    for (int k = 0; k < TOTAL * WIDTH && !strip->rank; k++)
        CHECK(whole[k / WIDTH][k % WIDTH] == 10 * (k / WIDTH) + k % WIDTH);

    FAILS(tinct_mpi_gather(split, &view, whole, 2), TINCT_ERROR_ARGUMENT,
          "rank 0: the whole holds");
    FAILS(tinct_mpi_gather(split, &view, NULL, sizeof whole), TINCT_ERROR_ARGUMENT, "is NULL");
    shape[1] -= strip->rank == 1;
    FAILS(tinct_mpi_exchange(split, &view), TINCT_ERROR_ARGUMENT, "in a row: from 4 to 6");
    shape[0] -= strip->rank == 2;
    FAILS(tinct_mpi_exchange(split, &view), TINCT_ERROR_ARGUMENT, "rank 2: the array has 6 rows");
    view.read_only = true;
    FAILS(tinct_mpi_exchange(split, &view), TINCT_ERROR_ARGUMENT, "read-only");
    tinct_mpi_split_destroy(split);
}

static void reduces(int rank)
{
    static const char SOURCE[] = "import tinct as ti\n"
                                 "@ti.kernel\n"
                                 "def pair(k: ti.i32) -> ti.types.vector(2, ti.i64):\n"
                                 "    return [k, 6 // k]\n"
                                 "@ti.kernel\n"
                                 "def nothing():\n"
                                 "    pass\n";
    tinct_mpi_split *split;
    tinct_runtime *runtime;
    tinct_module *module;
    tinct_kernel *pair, *nothing;
    CHECK(!tinct_mpi_split_create(MPI_COMM_WORLD, TOTAL, 0, false, &split));
    CHECK(!tinct_runtime_create(&(tinct_options){.backend = "interp"}, &runtime));
    CHECK(!tinct_module_load_source(runtime, "m.py", SOURCE, sizeof SOURCE - 1, NULL, &module));
    CHECK(!tinct_module_kernel(module, "pair", &pair));
    CHECK(!tinct_module_kernel(module, "nothing", &nothing));
    int64_t sums[2];
    tinct_value k = tinct_int(rank - 1);
    FAILS(tinct_mpi_reduce(split, MPI_SUM, pair, &k, 1, sums, sizeof sums), TINCT_ERROR_FAULT,
          "on rank 1: m.py:4");
    FAILS(tinct_mpi_reduce(split, MPI_SUM, nothing, NULL, 0, sums, 0), TINCT_ERROR_ARGUMENT,
          "no result");
    k = tinct_int(rank + 1);
    CHECK(!tinct_mpi_reduce(split, MPI_SUM, pair, &k, 1, sums, sizeof sums));
    CHECK(sums[0] == 1 + 2 + 3 && sums[1] == 6 + 3 + 2);
    tinct_runtime_destroy(runtime);
    tinct_mpi_split_destroy(split);
}

int main(void)
{
    tinct_mpi_split *split;
    int rank;
    FAILS(tinct_mpi_split_create_f(0, 9, 1, false, &split), TINCT_ERROR_UNAVAILABLE, "initialised");
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    FAILS(tinct_mpi_split_create(MPI_COMM_WORLD, 5, 2, false, &split), TINCT_ERROR_ARGUMENT,
          "5 rows cannot be split among 3 ranks");
    FAILS(tinct_mpi_split_create(MPI_COMM_WORLD, 9 + rank, 1, false, &split), TINCT_ERROR_ARGUMENT,
          "number of rows: from 9 to 11");
    exchanges_and_gathers(false);
    exchanges_and_gathers(true);
    reduces(rank);
    return MPI_Finalize();
}
