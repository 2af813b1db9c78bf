/*
 * mpirun -n 4 plate plate.py OUTPUT [CONFIG]...: one stencil across the ranks, which take the
 * configs in turn. Rank 0 prints the hottest temperature, and writes them all to OUTPUT as raw
 * floats.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tinct/mpi.h>

enum { HEIGHT = 90, WIDTH = 64, STEPS = 30 }; /* the plate is that of plate.py */

/* Every rank comes here with the same status, so none is left waiting. */
static void must(tinct_status status)
{
    if (status) {
        fprintf(stderr, "plate: %s\n", tinct_mpi_last_error());
        MPI_Finalize();
        exit(1);
    }
}

static bool save(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(bytes, size, 1, file);
    if (file && !fclose(file) && written)
        return true;
    perror(path);
    return false;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: plate plate.py OUTPUT [CONFIG]...\n", stderr);
        return 2;
    }
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    tinct_mpi_split *split;
    must(tinct_mpi_split_create(MPI_COMM_WORLD, HEIGHT, 1, true, &split));
    const tinct_mpi_strip *strip = tinct_mpi_split_describe(split);

    char first[32], rows[32];
    snprintf(first, sizeof first, "FIRST=%" PRId64, strip->first);
    snprintf(rows, sizeof rows, "ROWS=%" PRId64, strip->rows);
    tinct_options options = {.config_file = argc > 3 ? argv[3 + strip->rank % (argc - 3)] : NULL};
    tinct_runtime *runtime = NULL;
    tinct_module *module = NULL;
    tinct_kernel *start = NULL, *step = NULL, *hottest = NULL;
    tinct_array *field = NULL;
    tinct_view heat;
    bool failed =
        tinct_runtime_create(&options, &runtime) ||
        tinct_module_load(runtime, argv[1], (const char *[]){first, rows, NULL}, &module) ||
        tinct_module_kernel(module, "start", &start) ||
        tinct_module_kernel(module, "step", &step) ||
        tinct_module_kernel(module, "hottest", &hottest) ||
        tinct_module_field(module, "heat", &field) || tinct_array_view(field, &heat) ||
        tinct_launch(start, NULL, 0, NULL, 0);
    must(tinct_mpi_agree(split, failed ? tinct_last_error()->status : TINCT_OK));
    printf("rank %d: %s\n", strip->rank, tinct_runtime_describe(runtime)->backend);

    for (int k = 0; k < STEPS; k++) {
        must(tinct_mpi_exchange(split, &heat));
        must(tinct_mpi_agree(split, tinct_launch(step, NULL, 0, NULL, 0)));
    }

    static float whole[HEIGHT][WIDTH];
    float most;
    must(tinct_mpi_reduce(split, MPI_MAX, hottest, NULL, 0, &most, sizeof most));
    must(tinct_mpi_gather(split, &heat, whole, sizeof whole));
    if (strip->rank == 0) {
        printf("hottest: %.4f\n", most);
        failed = !save(argv[2], whole, sizeof whole);
    }
    tinct_runtime_destroy(runtime);
    tinct_mpi_split_destroy(split);
    MPI_Finalize();
    return failed;
}
