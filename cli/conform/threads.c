/* Cases: the ABI's rules on threads. */
#include "trial.h"

enum { THREADS = 4 };

/* A thread's own trial, which starts out sharing the device. */
typedef struct worker {
    trial t;
    void (*work)(struct worker *w);
    os_thread thread;
    tinct_program *program;
    tinct_text code;
} worker;

static void work_protected(void *data)
{
    worker *w = data;
    w->work(w);
}

static void *work_on_thread(void *data)
{
    worker *w = data;
    tinct_error error;
    if (tinct_protect(&w->t.arena, work_protected, w, &error))
        trial_fail(&w->t, "the suite itself failed: %s", error.message);
    return NULL;
}

static worker *start(trial *t, void (*work)(worker *w), tinct_program *program)
{
    worker *w = TINCT_NEW(&t->arena, worker, 1);
    w->t = (trial){.subject = t->subject,
                   .report = t->report,
                   .host = t->host,
                   .plugin = t->plugin,
                   .executor = t->executor,
                   .device = t->device,
                   .info = t->info};
    w->work = work;
    w->program = program;
    REQUIRE(t, os_start_thread(&w->thread, work_on_thread, w, NULL, 0), "cannot start a thread");
    return w;
}

/* Returns a copy of whatever it compiled. */
static tinct_text finish(trial *t, worker *w)
{
    os_join(w->thread);
    tinct_text code = {.arena = &t->arena};
    tinct_append(&code, w->code.chars, w->code.size);
    tinct_arena_free(&w->t.arena);
    return code;
}

static void compile_sample(worker *w)
{
    tinct_compile_request request = trial_compile_request(&w->t, trial_sample);
    w->code = trial_compile(&w->t, &request);
}

/* Compiling may overlap other compiles, and launches. */
static void concurrent_compiles(trial *t)
{
    worker *workers[THREADS];
    for (int k = 0; k < THREADS; k++)
        workers[k] = start(t, compile_sample, NULL);
    tinct_program *program = trial_build(t, trial_sample);
    for (int k = 0; k < THREADS; k++) {
        trial_check_sample(t, program, 5000);
        trial_check_sample(t, trial_load(t, finish(t, workers[k])), 100);
    }
}

static void run_sample(worker *w)
{
    trial_check_sample(&w->t, w->program, 5000);
}

/* Nothing may be tied to the thread that opened the device or loaded the program. */
static void taking_turns(trial *t)
{
    tinct_program *program = trial_build(t, trial_sample);
    for (int k = 0; k < THREADS; k++) {
        finish(t, start(t, run_sample, program));
        trial_check_sample(t, program, 5000);
    }
}

static void use_own_device(worker *w)
{
    trial *t = &w->t;
    trial_open(t);
    tinct_program *good = trial_build(t, trial_sample);
    tinct_program *bad = trial_build(t, "task; parallel 0:i32 1000; check 0 site 1; end");
    tinct_launch_request request = TRIAL_REQUEST(NULL);
    request.origin = w;
    for (int round = 0; round < 20; round++) {
        trial_check_sample(t, good, 3000 + round);
        trial_expect_status(t, TINCT_ERROR_FAULT, trial_try(t, bad, &request), "launch");
        REQUIRE(t, t->error.fault.origin == w, "one device reported the fault of another");
    }
    trial_close(t);
}

static void independent_devices(trial *t)
{
    worker *workers[THREADS];
    for (int k = 0; k < THREADS; k++)
        workers[k] = start(t, use_own_device, NULL);
    for (int k = 0; k < THREADS; k++)
        finish(t, workers[k]);
    trial_check_sample(t, trial_build(t, trial_sample), 100);
}

const trial_case thread_cases[] = {
    {.name = "threads/concurrent-compiles", .run = concurrent_compiles},
    {.name = "threads/taking-turns", .run = taking_turns},
    {.name = "threads/independent-devices", .run = independent_devices},
    {0},
};
