/*
 * differential FIRST LAST [--all | --show]
 *
 * Runs the kernels with seeds from FIRST to LAST on the interpreter and on the CPU backend, and
 * compares every field. A seed has one lane width and thread count, or each of them with --all. A
 * mismatch is cut down and printed as a module for `tinct run`. --show only prints the modules.
 * DIFFERENTIAL_BACKEND names a backend to take the CPU's place.
 */
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "generator.h"
#include "tinct/ir.h"
#include "tinct/tinct.h"

static const int lane_widths[] = {8, 16, 4, 32, 1, 64, 0}; /* 0 lets the backend choose */

enum {
    THREAD_COUNTS = 3,
    SETUPS = THREAD_COUNTS * TINCT_COUNT(lane_widths),
    SECONDS_PER_LAUNCH = 3,
    SECONDS_PER_STEP = 120
};

typedef struct tester {
    tinct_arena arena; /* for one seed */
    tinct_runtime *oracle, *subjects[SETUPS];
    uint64_t seed, mismatches, faulted;
    const char *backend; /* of the subjects */
    bool all, show;
} tester;

/* One module on one backend. */
typedef struct side {
    tinct_module *module;
    tinct_status status;
    const char *message;
} side;

typedef enum finding { AGREE, BOTH_FAULT, DIFFER, INVALID } finding;

/* For the signal handler. */
static char last_words[128];
static tinct_runtime *volatile running;

/* A kernel that hangs is cancelled, and so is cut down like any other mismatch. */
static void on_signal(int number)
{
    if (number == SIGALRM && running) {
        tinct_runtime_cancel(running);
        running = NULL;
        alarm(SECONDS_PER_LAUNCH);
    } else if (write(STDERR_FILENO, last_words, strlen(last_words)) >= 0) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

/* Each lane width meets three of the instruction sets that this processor has. */
static const char *config_of(tester *t, int setup)
{
#ifdef __aarch64__
    const char *targets[] = {"native", "native", "aarch64"};
#else
    const char *targets[] = {"native", __builtin_cpu_supports("x86-64-v3") ? "x86-64-v3" : "native",
                             "x86-64-v2",
                             __builtin_cpu_supports("x86-64-v4") ? "x86-64-v4" : "native"};
#endif
    return tinct_format(
        &t->arena,
        "{\"cache\": {\"enabled\": false}, \"cpu\": {\"lanes\": %d, \"threads\": %d, "
        "\"target\": \"%s\", \"always_use_threads\": true}, \"interp\": {\"check_tags\": true}, "
        "\"cc\": {\"threads\": %d, \"always_use_threads\": true}}",
        lane_widths[setup / THREAD_COUNTS], 1 + setup % THREAD_COUNTS,
        targets[(setup + setup / THREAD_COUNTS * 2) % TINCT_COUNT(targets)],
        1 + setup % THREAD_COUNTS);
}

static tinct_runtime *opened(tester *t, tinct_runtime **runtime, const char *backend, int setup)
{
    tinct_options options = {.backend = backend, .config = config_of(t, setup)};
    if (!*runtime && tinct_runtime_create(&options, runtime))
        tinct_raise(&t->arena, TINCT_ERROR_UNAVAILABLE, "%s", tinct_last_error()->message);
    return *runtime;
}

static bool note(tester *t, side *s, tinct_status status)
{
    if (status && !s->status) {
        s->status = status;
        s->message = tinct_format(&t->arena, "%s", tinct_last_error()->message);
    }
    return !s->status;
}

static side load(tester *t, tinct_runtime *runtime, const char *source)
{
    side s = {.message = "no error"};
    note(t, &s,
         tinct_module_load_source(runtime, "case.py", source, strlen(source), NULL, &s.module));
    return s;
}

static void call(tester *t, side *s, tinct_runtime *runtime, const char *text)
{
    tinct_call parsed;
    if (s->status || !note(t, s, tinct_module_parse_call(s->module, text, &parsed)) ||
        !note(t, s, tinct_kernel_prepare(parsed.kernel, parsed.arguments, parsed.count)))
        return;
    running = runtime;
    alarm(runtime == t->oracle ? SECONDS_PER_STEP : SECONDS_PER_LAUNCH);
    if (note(t, s, tinct_launch(parsed.kernel, parsed.arguments, parsed.count, NULL, 0)))
        note(t, s, tinct_runtime_synchronise(runtime));
    alarm(SECONDS_PER_STEP);
    running = NULL;
}

static tinct_array *field_of(const side *s, size_t k)
{
    return tinct_module_describe(s->module)->fields[k];
}

static char *contents(tester *t, side *s, size_t k)
{
    size_t size = tinct_array_describe(field_of(s, k))->size;
    char *bytes = tinct_alloc(&t->arena, size, 1);
    note(t, s, tinct_array_read(field_of(s, k), bytes, size));
    return bytes;
}

static bool is_nan(tinct_type type, uint64_t bits)
{
    return tinct_type_is_float(type) && isnan(tinct_bits_to_float(type, bits));
}

/* Describes the first item that differs, if one does. */
static bool differs(tester *t, side *oracle, side *subject, size_t k, tinct_text *why)
{
    const tinct_array_info *info = tinct_array_describe(field_of(oracle, k));
    const char *expected = contents(t, oracle, k), *actual = contents(t, subject, k);
    tinct_type type = info->form.type;
    size_t size = tinct_type_size(type);
    for (size_t at = 0; at < info->size; at += size) {
        uint64_t a = 0, b = 0;
        memcpy(&a, expected + at, size);
        memcpy(&b, actual + at, size);
        if (a == b || (is_nan(type, a) && is_nan(type, b)))
            continue;
        tinct_appendf(why, "item %zu of `%s` is ", at / size, info->name);
        tinct_bits_print(why, type, a);
        tinct_appendf(why, " on interp and ");
        tinct_bits_print(why, type, b);
        tinct_appendf(why, " on %s", t->backend);
        return true;
    }
    return false;
}

static bool any_differs(tester *t, side *oracle, side *subject, tinct_text *why)
{
    for (size_t k = 0; k < tinct_module_describe(oracle->module)->field_count; k++)
        if (differs(t, oracle, subject, k, why))
            return true;
    return false;
}

static finding compare_faults(tester *t, const sample *s, side *oracle, side *subject,
                              tinct_text *why)
{
    if (oracle->status && oracle->status != TINCT_ERROR_FAULT)
        return INVALID;
    if (oracle->status != subject->status)
        return DIFFER;
    bool part = s->is_serial && (strcmp(oracle->message, subject->message) != 0 ||
                                 any_differs(t, oracle, subject, why));
    return part ? DIFFER : BOTH_FAULT;
}

static finding compare_calls(tester *t, const sample *s, side *oracle, side *subject,
                             tinct_runtime *runtime, tinct_text *why)
{
    /* Only the oracle runs `setup`, which spares the CPU backend half of its compiling. */
    call(t, oracle, t->oracle, "setup");
    size_t fields = oracle->status ? 0 : tinct_module_describe(oracle->module)->field_count;
    for (size_t k = 0; k < fields && !subject->status; k++)
        note(t, subject, tinct_array_copy(field_of(subject, k), field_of(oracle, k)));
    for (int round = 0; round < CALLS; round++) {
        call(t, oracle, t->oracle, s->calls[round]);
        call(t, subject, runtime, s->calls[round]);
        if (oracle->status || subject->status) {
            tinct_appendf(why, "in call %d, interp gave: %s\nand %s gave: %s\n", round + 1,
                          oracle->message, t->backend, subject->message);
            return compare_faults(t, s, oracle, subject, why);
        }
        if (any_differs(t, oracle, subject, why)) {
            tinct_appendf(why, ", after call %d", round + 1);
            return DIFFER;
        }
    }
    return AGREE;
}

/* Lanes and threads mean nothing to another backend, so it has one runtime. */
static tinct_runtime *subject_runtime(tester *t, int setup)
{
    return opened(t, &t->subjects[strcmp(t->backend, "cpu") != 0 ? 0 : setup], t->backend, setup);
}

static finding compare(tester *t, const sample *s, int setup, tinct_text *why)
{
    tinct_runtime *runtime = subject_runtime(t, setup);
    side oracle = load(t, opened(t, &t->oracle, "interp", 0), s->source);
    side subject = load(t, runtime, s->source);
    *why = (tinct_text){.arena = &t->arena};
    finding found = compare_calls(t, s, &oracle, &subject, runtime, why);
    tinct_module_destroy(oracle.module);
    tinct_module_destroy(subject.module);
    return found;
}

static const char *next_line(const char *line)
{
    return strchr(line, '\n') + 1;
}

/* Drops each statement, with its block, if the backends still differ without it. */
static void cut_down(tester *t, sample *s, int setup)
{
    size_t at = next_line(strstr(s->source, KERNEL_MARK)) - s->source;
    while (s->source[at]) {
        const char *line = s->source + at, *end = next_line(line);
        bool needed = memmem(line, end - line, KEEP_MARK, strlen(KEEP_MARK));
        while (strspn(end, " ") > strspn(line, " "))
            end = next_line(end);
        sample smaller = *s;
        smaller.source = tinct_format(&t->arena, "%.*s%s", (int)at, s->source, end);
        tinct_text why;
        if (!needed && compare(t, &smaller, setup, &why) == DIFFER)
            *s = smaller;
        else
            at = next_line(line) - s->source;
    }
}

static void print_module(tester *t, const sample *s, int setup, const char *why)
{
    printf("# Seed %" PRIu64 ": ", t->seed);
    for (const char *c = why; *c; c++)
        printf(*c == '\n' ? "%c# " : "%c", *c);
    printf("\n# config.json: %s\n", config_of(t, setup));
    printf("# tinct run --backend %s --config config.json case.py setup", t->backend);
    for (int k = 0; k < CALLS; k++)
        printf(" '%s'", s->calls[k]);
    printf("\n%s\n", s->source);
    fflush(stdout);
}

static void test_seed(void *data)
{
    tester *t = data;
    sample s = generate(&t->arena, t->seed);
    for (int k = 0; k < (t->all ? SETUPS : 1); k++) {
        int setup = (int)((t->seed + k) % SETUPS);
        if (t->show) {
            print_module(t, &s, setup, "not run");
            return;
        }
        tinct_text why;
        finding found = compare(t, &s, setup, &why);
        t->faulted += found == BOTH_FAULT && k == 0;
        if (found == AGREE || found == BOTH_FAULT)
            continue;
        t->mismatches++;
        sample smaller = s;
        tinct_text still;
        if (found == DIFFER)
            cut_down(t, &smaller, setup);
        if (found == DIFFER && compare(t, &smaller, setup, &still) == DIFFER)
            print_module(t, &smaller, setup, still.chars);
        else
            print_module(t, &s, setup, why.chars);
        return;
    }
}

static bool test_seeds(tester *t, uint64_t first, uint64_t last)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGALRM, SIGINT, SIGTERM};
    for (size_t k = 0; k < TINCT_COUNT(fatal); k++)
        sigaction(fatal[k], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                  NULL);
    for (t->seed = first; t->seed <= last; t->seed++) {
        snprintf(last_words, sizeof last_words,
                 "stopped by a signal at seed %" PRIu64 "; try --show\n", t->seed);
        alarm(SECONDS_PER_STEP);
        tinct_error error;
        tinct_status status = tinct_protect(&t->arena, test_seed, t, &error);
        tinct_arena_free(&t->arena);
        if (status) {
            fprintf(stderr, "%s\n", error.message);
            return false;
        }
    }
    if (!t->show)
        printf("# %" PRIu64 " kernels: %" PRIu64 " mismatches; %" PRIu64 " faulted on both sides\n",
               last - first + 1, t->mismatches, t->faulted);
    return t->mismatches == 0;
}

int main(int argc, char **argv)
{
    const char *backend = getenv("DIFFERENTIAL_BACKEND");
    tester t = {.backend = backend ? backend : "cpu",
                .all = argc == 4 && strcmp(argv[3], "--all") == 0,
                .show = argc == 4 && strcmp(argv[3], "--show") == 0};
    uint64_t first = argc > 2 ? strtoull(argv[1], NULL, 10) : 0;
    uint64_t last = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    if (argc != 3 + (t.all || t.show) || last < first) {
        fputs("Usage: differential FIRST LAST [--all | --show]\n", stderr);
        return 2;
    }
    bool passed = test_seeds(&t, first, last);
    tinct_runtime_destroy(t.oracle);
    for (int k = 0; k < SETUPS; k++)
        tinct_runtime_destroy(t.subjects[k]);
    return !passed;
}
