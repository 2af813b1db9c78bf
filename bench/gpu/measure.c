/*
 * tinct-gpu-measure BACKEND WORKLOADS PEER_CODE TAICHI_TIMES, or --list for names and sizes.
 *
 * Times the workloads and a launch, beside the device's copy bandwidth and a peer: Taichi for the
 * workloads that have a line "NAME SECONDS" in TAICHI_TIMES, and else the hand-written kernels.
 * The exit status is 1 for a wrong answer, and 3 for a missed target.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "measure.h"

enum { ROUNDS = SIZE(5, 1), STEPS = SIZE(10, 1), LAUNCHES = SIZE(20000, 10), MISSED = 3 };

static const double LEAST_BANDWIDTH = 0.85, MOST_LAUNCH_COST = 1.5, TOLERANCE = 1e-3;

/* clang-format off */
static const workload workloads[] = {
    {"saxpy", SAXPY, 12.0 * SAXPY, {"axpy"}, {"x", "y"}, {{"axpy", SAXPY}}},
    {"stencil", STENCIL, 24.0 * STENCIL * STENCIL, {"relax"}, {"u", "v", "rhs"},
     {{"sweep_there", STENCIL * STENCIL}, {"sweep_back", STENCIL * STENCIL}}},
    {"reduce", REDUCE, 8.0 * REDUCE, {"summarise"}, {"x", "y", "dot", "peak", "above"},
     {{"clear_totals", 1}, {"summarise", STRIDING_THREADS}}},
    {"histogram", HISTOGRAM, 0, {"count"}, {"samples", "bins"},
     {{"clear_bins", BINS}, {"count", STRIDING_THREADS}}},
    {"life", LIFE, 0, {"evolve"}, {"even", "odd"},
     {{"life_there", LIFE * LIFE}, {"life_back", LIFE * LIFE}}},
    {"advect", ADVECT, 0, {"transport"}, {"flow", "dye", "moved"},
     {{"advect", ADVECT * ADVECT}, {"keep_dye", 3 * ADVECT * ADVECT}}},
    {"mandelbrot", MANDELBROT, 0, {"render"}, {"counts"}, {{"mandelbrot", MANDELBROT * MANDELBROT}}},
    {"nbody", NBODY, 0, {"advance"}, {"pos", "vel", "mass"}, {{"pull", NBODY}, {"drift", 3 * NBODY}}},
    {"options", OPTIONS, 0, {"price"}, {"spot", "strike", "years", "sigma", "call"},
     {{"price", OPTIONS}}},
    {"raymarch", RAYMARCH, 0, {"render"}, {"image"}, {{"raymarch", RAYMARCH * RAYMARCH}}},
    {"mpm", MPM, 0, {"scatter", "solve", "gather"}, {"particles", "momentum", "weight"},
     {{"clear_grid", CELLS * CELLS}, {"scatter", MPM}, {"solve", CELLS * CELLS}, {"gather", MPM}}},
    {0}};
/* clang-format on */

typedef struct bench {
    tinct_runtime *runtime;
    const char *folder, *taichi_times;
    peer *peer;
    double bandwidth;
    bool missed;

    tinct_kernel *step[MOST_LAUNCHES];
    tinct_array *to, *from;
} bench;

void must(tinct_status status)
{
    if (status) {
        fprintf(stderr, "%s\n", tinct_last_error()->message);
        exit(1);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

double time_of(void (*work)(void *data), void (*wait)(void *data), void *data, int count)
{
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        wait(data);
        double start = now();
        for (int k = 0; k < count; k++)
            work(data);
        wait(data);
        best = fmin(best, (now() - start) / count);
    }
    return best;
}

static void wait(void *data)
{
    must(tinct_runtime_synchronise(((bench *)data)->runtime));
}

static void copy(void *data)
{
    must(tinct_array_copy(((bench *)data)->to, ((bench *)data)->from));
}

static void step(void *data)
{
    const bench *b = data;
    for (int k = 0; k < MOST_LAUNCHES && b->step[k]; k++)
        must(tinct_launch(b->step[k], NULL, 0, NULL, 0));
}

static void choose_step(bench *b, const workload *w, tinct_module *module)
{
    memset(b->step, 0, sizeof b->step);
    for (int k = 0; k < MOST_LAUNCHES && w->step[k]; k++)
        must(tinct_module_kernel(module, w->step[k], &b->step[k]));
}

static double call(tinct_module *module, const char *name)
{
    tinct_kernel *kernel = NULL;
    double result = 0;
    must(tinct_module_kernel(module, name, &kernel));
    must(tinct_launch(kernel, NULL, 0, tinct_kernel_describe(kernel)->result ? &result : NULL, 8));
    return result;
}

static tinct_module *set_up(const bench *b, const workload *w)
{
    char path[4096], size[32];
    tinct_module *module = NULL;
    snprintf(path, sizeof path, "%s/%s.py", b->folder, w->name);
    snprintf(size, sizeof size, "N=%d", w->size);
    must(tinct_module_load(b->runtime, path, (const char *[]){size, NULL}, &module));
    call(module, "setup");
    return module;
}

static const char *judge(bench *b, bool is_met)
{
    b->missed |= !is_met;
    return is_met ? "" : " MISSED";
}

static void measure_copy(bench *b)
{
    const int64_t count = SAXPY;
    tinct_view form = {.type = TINCT_F64, .rank = 1, .shape = &count};
    must(tinct_array_create(b->runtime, &form, &b->to));
    must(tinct_array_create(b->runtime, &form, &b->from));
    b->bandwidth = 16.0 * SAXPY / time_of(copy, wait, b, STEPS);
    printf("A copy within the device reads and writes %.0f GB/s.\n\n", b->bandwidth / 1e9);
    tinct_array_destroy(b->to);
    tinct_array_destroy(b->from);
}

static double taichi_time(const bench *b, const char *name)
{
    char line[256];
    double seconds = 0;
    FILE *file = fopen(b->taichi_times, "re");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, name, strlen(name)) == 0 && line[strlen(name)] == ' ')
            seconds = strtod(line + strlen(name), NULL);
    if (file)
        fclose(file);
    return seconds;
}

static double time_by_hand(const bench *b, const workload *w, double checksum)
{
    tinct_module *module = set_up(b, w);
    double seconds = run_peer(b->peer, w, module, STEPS);
    double theirs = call(module, "checksum");
    tinct_module_destroy(module);
    if (!(fabs(checksum - theirs) <= TOLERANCE * fabs(theirs))) {
        fprintf(stderr, "%s has the checksum %.9g, but by hand %.9g\n", w->name, checksum, theirs);
        exit(1);
    }
    return seconds;
}

static void measure_workload(bench *b, const workload *w)
{
    tinct_module *module = set_up(b, w);
    choose_step(b, w, module);
    step(b);
    double checksum = call(module, "checksum");
    double ours = time_of(step, wait, b, STEPS);
    tinct_module_destroy(module);
    double by_hand = b->peer ? time_by_hand(b, w, checksum) : 0;
    double taichi = taichi_time(b, w->name);
    double theirs = taichi ? taichi : by_hand;
    printf("%-11s %9.3f ms", w->name, ours * 1e3);
    if (by_hand)
        printf("   by hand %9.3f ms", by_hand * 1e3);
    if (taichi)
        printf("   Taichi %9.3f ms", taichi * 1e3);
    if (theirs)
        printf("   %5.2fx%s", theirs / ours, judge(b, ours <= theirs));
    double share = w->bytes / ours / b->bandwidth;
    if (share)
        printf("   %3.0f%% of a copy%s", 100 * share, judge(b, share >= LEAST_BANDWIDTH));
    putchar('\n');
}

static void measure_launch(bench *b)
{
    static const char source[] = "import tinct as ti\nx = ti.field(ti.i32, shape=())\n"
                                 "@ti.kernel\ndef touch():\n    x[None] = 1\n";
    static const workload touch = {.step = {"touch"}, .fields = {"x"}, .peer = {{"touch", 1}}};
    tinct_module *module = NULL;
    must(
        tinct_module_load_source(b->runtime, "touch.py", source, sizeof source - 1, NULL, &module));
    choose_step(b, &touch, module);
    step(b);
    double ours = time_of(step, wait, b, LAUNCHES);
    printf("\nA launch takes %.2f us", ours * 1e6);
    if (b->peer) {
        double bare = run_peer(b->peer, &touch, module, LAUNCHES);
        printf(", %.2f times a bare cuLaunchKernel%s", ours / bare,
               judge(b, ours <= MOST_LAUNCH_COST * bare));
    }
    putchar('\n');
    tinct_module_destroy(module);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (const workload *w = workloads; w->name; w++)
            printf("%s %d\n", w->name, w->size);
        return 0;
    }
    if (argc != 5) {
        fprintf(stderr, "Usage: %s BACKEND WORKLOADS PEER_CODE TAICHI_TIMES\n", argv[0]);
        return 2;
    }
    bench b = {.folder = argv[2], .taichi_times = argv[4]};
    must(tinct_runtime_create(&(tinct_options){.backend = argv[1]}, &b.runtime));
    const tinct_runtime_info *info = tinct_runtime_describe(b.runtime);
    b.peer = strstr(info->backend, "cuda") ? open_peer(argv[3], info->device) : NULL;
    printf("%s, %s%s\n", info->name, info->target,
           b.peer ? "" : "; there are no hand-written kernels for it");
    measure_copy(&b);
    for (const workload *w = workloads; w->name; w++)
        measure_workload(&b, w);
    measure_launch(&b);
    if (b.peer)
        close_peer(b.peer);
    tinct_runtime_destroy(b.runtime);
    return b.missed ? MISSED : 0;
}
