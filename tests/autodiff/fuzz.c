/*
 * gradient_fuzz FIRST LAST [EVERY | --show]
 *
 * For the kernel of each seed, takes one random direction d in all of its fields and one random
 * weighting c of them, and computes c . J d in four ways: by kernel.grad, by a tape, in forward
 * mode and by finite differences. The interpreter runs every seed, and the CPU backend one in EVERY
 * too.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "generator.h"
#include "tinct/gradients.h"

typedef struct fuzzer {
    tinct_arena arena; /* for one seed */
    tinct_runtime *runtime;
    uint64_t seed, runs, mismatches, refusals, unsettled;
    smooth_sample sample;
    tinct_module *module;
    tinct_kernel *run;
    tinct_value n;
} fuzzer;

typedef enum part { VALUES, GRADS, DUALS } part;
typedef enum pattern { START, DIRECTION, WEIGHTS } pattern;

static void need(fuzzer *f, tinct_status status)
{
    if (status)
        tinct_raise(&f->arena, status, "%s", tinct_last_error()->message);
}

/* From -1 to 1. */
static double noise(const fuzzer *f, pattern which, size_t field, size_t k)
{
    uint64_t bits = ((f->seed * 3 + which) * 64 + field) * 256 + k + 1;
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 29) * UINT64_C(0xBF58476D1CE4E5B9);
    return ldexp((double)(bits >> 11), -52) - 1;
}

static size_t field_count(const fuzzer *f)
{
    return tinct_module_describe(f->module)->field_count / 3;
}

/* A module lists a field's grad and dual after it. */
static tinct_array *field_at(const fuzzer *f, size_t field, part of, size_t *count)
{
    tinct_array *found = tinct_module_describe(f->module)->fields[3 * field + of];
    *count = tinct_array_describe(found)->size / sizeof(double);
    return found;
}

static void set_all(fuzzer *f, part of, pattern which, double step)
{
    for (size_t field = 0, count; field < field_count(f); field++) {
        tinct_array *array = field_at(f, field, of, &count);
        double *values = TINCT_NEW(&f->arena, double, count);
        for (size_t k = 0; k < count; k++)
            values[k] = noise(f, which, field, k) + step * noise(f, DIRECTION, field, k);
        need(f, tinct_array_write(array, values, count * sizeof *values));
    }
}

/* Also adds the sizes of its terms to `scale`. */
static double dot_all(fuzzer *f, part of, pattern which, double *scale)
{
    double sum = 0;
    for (size_t field = 0, count; field < field_count(f); field++) {
        tinct_array *array = field_at(f, field, of, &count);
        double *values = TINCT_NEW(&f->arena, double, count);
        need(f, tinct_array_read(array, values, count * sizeof *values));
        for (size_t k = 0; k < count; k++) {
            sum += values[k] * noise(f, which, field, k);
            *scale += fabs(values[k]);
        }
    }
    return sum;
}

/* Each launch is the first of a new module, so that all draw the same random numbers. */
static void start(fuzzer *f, double step)
{
    if (!f->module || strstr(f->sample.source, "ti.random")) {
        tinct_module_destroy(f->module);
        need(f, tinct_module_load_source(f->runtime, "case.py", f->sample.source,
                                         strlen(f->sample.source), NULL, &f->module));
        need(f, tinct_module_kernel(f->module, "run", &f->run));
    }
    set_all(f, VALUES, START, step);
}

static double by_differences(fuzzer *f, double step)
{
    double sides[2], scale = 0;
    for (int k = 0; k < 2; k++) {
        start(f, k ? step : -step);
        need(f, tinct_launch(f->run, &f->n, 1, NULL, 0));
        sides[k] = dot_all(f, VALUES, WEIGHTS, &scale);
    }
    return (sides[1] - sides[0]) / (2 * step);
}

static double by_tangents(fuzzer *f, double *scale)
{
    tinct_kernel *dual;
    start(f, 0);
    set_all(f, DUALS, DIRECTION, 0);
    need(f, tinct_kernel_derivative(f->run, TINCT_DUAL, &dual));
    need(f, tinct_launch(dual, &f->n, 1, NULL, 0));
    return dot_all(f, DUALS, WEIGHTS, scale);
}

static tinct_status run_backwards(fuzzer *f, bool taped)
{
    tinct_kernel *grad;
    need(f, taped ? tinct_tape_begin(f->runtime, &(tinct_tape_options){.keep_derivatives = true})
                  : tinct_kernel_derivative(f->run, TINCT_GRAD, &grad));
    tinct_status status = tinct_launch(f->run, &f->n, 1, NULL, 0);
    if (!status)
        status = taped ? tinct_tape_end(f->runtime) : tinct_launch(grad, &f->n, 1, NULL, 0);
    tinct_tape_discard(f->runtime);
    return status ? status : tinct_runtime_synchronise(f->runtime);
}

static void compare_reverse(fuzzer *f, bool taped, double forward, double scale)
{
    start(f, 0);
    set_all(f, GRADS, WEIGHTS, 0);
    tinct_status status = run_backwards(f, taped);
    if (status && f->sample.overwrites && strstr(tinct_last_error()->message, "overwr")) {
        f->refusals++;
        return;
    }
    need(f, status);
    double reverse = dot_all(f, GRADS, DIRECTION, &scale);
    if (!(fabs(reverse - forward) <= 1e-11 * scale))
        tinct_raise(&f->arena, TINCT_ERROR_FAULT, "%s gives %.15g, and forward mode %.15g",
                    taped ? "a tape" : "run.grad", reverse, forward);
}

/* A large step may cross a branch's threshold, and a small one loses digits. */
static void compare(void *data)
{
    fuzzer *f = data;
    f->sample = generate_smooth(&f->arena, f->seed);
    f->n = tinct_int((int64_t)(f->seed % 4));
    double scale = 0, forward = by_tangents(f, &scale), estimate = NAN, coarser = NAN;
    compare_reverse(f, false, forward, scale);
    compare_reverse(f, true, forward, scale);
    for (int exponent = -20; exponent >= -29; exponent -= 3) {
        coarser = estimate;
        estimate = by_differences(f, ldexp(1, exponent));
        if (fabs(estimate - forward) <= 1e-7 * scale)
            return;
    }
    /* Differences that disagree with each other, as on a chaotic map, are no reference. */
    if (fabs(estimate - coarser) > 0.1 * fabs(estimate) + 1e-3 * scale) {
        f->unsettled++;
        return;
    }
    tinct_raise(&f->arena, TINCT_ERROR_FAULT, "forward mode gives %.12g, and differences %.12g",
                forward, estimate);
}

static void show(void *data)
{
    fuzzer *f = data;
    printf("%s\n", generate_smooth(&f->arena, f->seed).source);
}

static void test_seed(fuzzer *f, tinct_runtime *runtime, void (*work)(void *data))
{
    tinct_error error;
    f->runtime = runtime;
    f->runs++;
    if (tinct_protect(&f->arena, work, f, &error)) {
        f->mismatches++;
        printf("seed %" PRIu64 " on %s: %s\n", f->seed, tinct_runtime_describe(runtime)->backend,
               error.message);
        fflush(stdout);
    }
    tinct_module_destroy(f->module);
    f->module = NULL;
    tinct_arena_free(&f->arena);
}

int main(int argc, char **argv)
{
    static const char config[] =
        "{\"cache\": {\"enabled\": false}, \"cpu\": {\"always_use_threads\": true}}";
    if (argc < 3 || argc > 4) {
        fputs("Usage: gradient_fuzz FIRST LAST [EVERY | --show]\n", stderr);
        return 2;
    }
    bool shows = argc == 4 && !strcmp(argv[3], "--show");
    uint64_t first = strtoull(argv[1], NULL, 10), last = strtoull(argv[2], NULL, 10);
    uint64_t every = argc == 4 ? strtoull(argv[3], NULL, 10) : 0;
    tinct_runtime *interp = NULL, *cpu = NULL;
    fuzzer f = {0};
    if (tinct_runtime_create(&(tinct_options){"interp", .config = config}, &interp) ||
        (every && tinct_runtime_create(&(tinct_options){"cpu", .config = config}, &cpu))) {
        fprintf(stderr, "%s\n", tinct_last_error()->message);
        f.mismatches++;
    }
    for (f.seed = first; f.seed <= last && interp && (cpu || !every); f.seed++) {
        test_seed(&f, interp, shows ? show : compare);
        if (every && f.seed % every == 0)
            test_seed(&f, cpu, compare);
    }
    printf("# %" PRIu64 " runs: %" PRIu64 " mismatches; %" PRIu64
           " reverse launches refused for overwriting; %" PRIu64 " with unsettled differences\n",
           f.runs, f.mismatches, f.refusals, f.unsettled);
    tinct_runtime_destroy(interp);
    tinct_runtime_destroy(cpu);
    return f.mismatches != 0;
}
