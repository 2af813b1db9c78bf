/* Cases: failed checks, runaway recursion, errors that come late, and cancellation. */
#include <stdatomic.h>

#include "trial.h"

static void expect_fault(trial *t, tinct_status status, const void *origin, uint32_t site)
{
    trial_expect_status(t, TINCT_ERROR_FAULT, status, "a launch that faults");
    trial_expect(t, TINCT_U32, site, t->error.fault.site, "the fault's site");
    REQUIRE(t, t->error.fault.origin == origin, "the fault has the wrong origin");
    trial_expect_status(t, TINCT_OK, t->executor->synchronise(t->device, &t->error),
                        "synchronise, after the fault was reported");
}

/* One iteration finds a wild index, which it checks in a call if the case says so. */
static void one_bad_iteration(trial *t)
{
    tinct_program *program = trial_build(
        t, tinct_format(&t->arena,
                        "params memory memory i32;"
                        "function 0 u1 i32 i64; %%c = arg u1 0; %%i = arg i32 1; %%j = arg i64 2;"
                        "check %%c %%i %%j site 7;"
                        "task; %%out = buffer 0; %%in = buffer 1; %%n = param i32 2;"
                        "%%size = size %%out; parallel 0:i32 %%n; %%i = index i32 0;"
                        "%%own = cast i64 %%i; %%at = mul i64 %%own 8;"
                        "%%j = load i64 %%in %%at tag 1; %%c = inside %%j %%size; %s;"
                        "store %%out %%j 1:u8; store %%in %%at 0:i64 tag 1; end;"
                        "task; %%out = buffer 0; store %%out 0 2:u8",
                        (const char *)t->data));
    for (size_t round = 2; round < 2 * TINCT_COUNT(trial_sizes); round++) {
        int32_t n = trial_sizes[round / 2], bad = round % 2 ? n - 1 : n / 3;
        int64_t *indices = TINCT_NEW(&t->arena, int64_t, n);
        for (int32_t i = 0; i < n; i++)
            indices[i] = i != bad ? i : round % 4 < 2 ? n : -((int64_t)1 << 44);
        tinct_word params[] = {trial_buffer(t, NULL, n), trial_buffer(t, indices, 8 * (size_t)n),
                               trial_i32(n)};
        tinct_launch_request request = TRIAL_REQUEST(params);
        request.origin = indices;
        tinct_status status = trial_try(t, program, &request);
        tinct_fault fault = t->error.fault;
        expect_fault(t, status, indices, 7);
        trial_expect(t, TINCT_U32, 2, fault.count, "the number of values in the fault");
        trial_expect(t, TINCT_U64, bad, fault.values[0], "the iteration that faulted, of %d", n);
        trial_expect(t, TINCT_I64, indices[bad], fault.values[1], "the index that it checked");
        REQUIRE(t, *(uint8_t *)trial_fetch(t, params[0]) != 2, "a task ran after a fault");
        REQUIRE(t, ((int64_t *)trial_fetch(t, params[1]))[bad], "an iteration outlived its fault");
    }
    trial_check_sample(t, trial_build(t, trial_sample), 100);
}

/* A check on the index itself, which a backend may try to settle once for the whole loop. */
static void last_iteration(trial *t)
{
    tinct_program *program = trial_build(
        t, "params memory i32 i32; task; %out = buffer 0; %n = param i32 1; %shift = param i32 2;"
           "parallel 0:i32 %n; %i = index i32 0; %j = add i32 %i %shift; %c = inside %j %n;"
           "check %c %j site 3; %at = cast i64 %j; store %out %at 1:u8; end");
    for (size_t round = 2; round < 2 * TINCT_COUNT(trial_sizes); round++) {
        int32_t n = trial_sizes[round / 2], shift = round % 2 ? 1 : -1;
        tinct_word params[] = {trial_buffer(t, NULL, n), trial_i32(n), trial_i32(shift)};
        tinct_status status = trial_try(t, program, &(tinct_launch_request)TRIAL_REQUEST(params));
        uint64_t index = t->error.fault.values[0];
        expect_fault(t, status, NULL, 3);
        trial_expect(t, TINCT_I32, (uint32_t)(shift > 0 ? n : -1), index, "the index in the fault");
        trial_fetch(t, params[0]);
    }
}

/* When every iteration faults, the record is all of one of them. */
static void whole_record(trial *t)
{
    tinct_text ir = {.arena = &t->arena};
    tinct_appendf(&ir, "task; parallel 0:i32 50000; %%v0 = index i32 0;");
    for (int k = 1; k < TINCT_FAULT_VALUES; k++)
        tinct_appendf(&ir, "%%v%d = sub i32 %%v0 %d;", k, 100000 * k);
    tinct_appendf(&ir, "%%c = lt %%v0 0; check %%c");
    for (int k = 0; k < TINCT_FAULT_VALUES; k++)
        tinct_appendf(&ir, " %%v%d", k);
    tinct_appendf(&ir, " site 4000000000; end");
    tinct_program *program = trial_build(t, ir.chars);
    for (int round = 0; round < 20; round++) {
        tinct_status status = trial_try(t, program, &(tinct_launch_request)TRIAL_REQUEST(NULL));
        tinct_fault fault = t->error.fault;
        expect_fault(t, status, NULL, 4000000000);
        trial_expect(t, TINCT_U32, TINCT_FAULT_VALUES, fault.count, "the number of values");
        for (uint32_t k = 0; k < TINCT_FAULT_VALUES; k++)
            trial_expect(t, TINCT_U64, (uint32_t)(fault.values[0] - 100000 * k), fault.values[k],
                         "value %u of the fault, zero-extended", k);
    }
}

static void runaway_recursion(trial *t)
{
    tinct_program *program = trial_build(
        t, tinct_format(&t->arena,
                        "params i32; function 0 i32 -> i32; %%n = arg i32 0; %%c = eq %%n 0;"
                        "if %%c; return 0; end; %%l = local i32 %s; %%at = and i32 %%n 1;"
                        "%%at = cast i64 %%at; %%at = mul i64 %%at 4; store %%l %%at %%n;"
                        "%%n = sub i32 %%n 1; %%r = call i32 0 %%n site 9; %%v = load i32 %%l 4;"
                        "%%r = add i32 %%r %%v; return %%r;"
                        "task; %%n = param i32 0; parallel 0:i32 70; %%i = index i32 0;"
                        "%%depth = add i32 %%n %%i; %%r = call i32 0 %%depth site 9;"
                        "%%c = le 0:i32 %%r; check %%c site 1; end",
                        (const char *)t->data));
    tinct_launch_request request = TRIAL_REQUEST(WORDS(trial_i32(TINCT_IR_MAX_CALL_DEPTH)));
    expect_fault(t, trial_try(t, program, &request), NULL, 9);
    trial_check_sample(t, trial_build(t, trial_sample), 100);
}

/* Counts its launches in byte `first parameter`, slowly, and faults if the second one says so. */
static const char sometimes_faults[] =
    "params memory i64 u1; frame 4; task; %f = frame; parallel 0:i32 20000;"
    "atomic i32 add %f 0 1 seq_cst; end;"
    "task; %ok = param u1 2; check %ok site 2; %m = buffer 0; %at = param i64 1; store %m %at 1:u8";

/* Good, bad, good; then `synchronise` or `read`. Whichever returns the fault, it comes once. */
static void late_error(trial *t, tinct_program *program, bool ends_with_read)
{
    tinct_word marks = trial_buffer(t, NULL, 3);
    char origins[3];
    tinct_status status = TINCT_OK;
    for (uint64_t k = 0; k < 3 && !status; k++) {
        tinct_launch_request request = TRIAL_REQUEST(WORDS(marks, {k, 0}, {k != 1, 0}));
        request.origin = &origins[k];
        status = t->executor->launch(t->device, program, &request, &t->error);
    }
    uint8_t untouched = 9;
    if (!status && ends_with_read)
        status = t->executor->read(t->device, &untouched, marks.bits, 1, &t->error);
    else if (!status)
        status = t->executor->synchronise(t->device, &t->error);
    expect_fault(t, status, &origins[1], 2);
    REQUIRE(t, untouched == 9, "a read that returned a late error also read");
    trial_expect_items(t, TINCT_U8, (uint8_t[]){1, 0, 0}, marks,
                       "whether the launches before, at and behind a fault ran");
    trial_run(t, program, WORDS(marks, {2, 0}, {1, 0}));
    trial_expect_items(t, TINCT_U8, (uint8_t[]){1, 0, 1}, marks, "the marks of a later launch");
}

static void late_errors(trial *t)
{
    tinct_program *program = trial_build(t, sometimes_faults);
    for (int round = 0; round < 6; round++)
        late_error(t, program, round % 2);
}

typedef struct canceller {
    trial *t;
    atomic_bool done;
} canceller;

static void *keep_cancelling(void *data)
{
    canceller *c = data;
    for (os_sleep(20000); !atomic_load(&c->done); os_sleep(2000))
        c->t->executor->cancel(c->t->device);
    return NULL;
}

static void require_cancel(trial *t)
{
    if (!t->executor->cancel)
        trial_skip(t, "needs the slot `cancel`");
}

static void cancel_endless(trial *t)
{
    require_cancel(t);
    tinct_program *program = trial_build(t, t->data);
    tinct_word cell = trial_buffer(t, NULL, 8);
    canceller c = {.t = t};
    os_thread thread;
    REQUIRE(t, os_start_thread(&thread, keep_cancelling, &c, NULL, 0), "cannot start a thread");
    tinct_status status = trial_try(t, program, &(tinct_launch_request)TRIAL_REQUEST(&cell));
    atomic_store(&c.done, true);
    os_join(thread);
    trial_expect_status(t, TINCT_ERROR_CANCELLED, status, "a launch that was cancelled");
    trial_check_sample(t, trial_build(t, trial_sample), 1000);
}

static void cancel_when_idle(trial *t)
{
    require_cancel(t);
    tinct_program *program = trial_build(t, trial_sample);
    for (int round = 0; round < 2; round++) {
        t->executor->cancel(t->device);
        trial_check_sample(t, program, 50000);
    }
}

#define ENDLESS(code) "params memory; task; %m = buffer 0;" code

static const char endless_loop[] = ENDLESS("loop; end");
static const char endless_for[] =
    ENDLESS("%v = var i64 1; %k = for i64 0 0x7fffffffffffffff; %x = get i64 %v;"
            "%x = mul i64 %x %x; %x = add i64 %x %k; set %v %x; end; %x = get i64 %v;"
            "store %m 0 %x");
static const char endless_lane[] =
    ENDLESS("parallel 0:i32 1000; %i = index i32 0; loop; %c = ne %i 77; if %c; break; end; end;"
            "end");
static const char endless_box[] =
    ENDLESS("parallel 0:i64 0x4000000000000000; %i = index i64 0; %x = cast u32 %i;"
            "%x = mul u32 %x %x; atomic u32 xor %m 0 %x relaxed; end");

const trial_case fault_cases[] = {
    {.name = "faults/check", .run = one_bad_iteration, .data = "check %c %i %j site 7"},
    {.name = "faults/check-in-call", .run = one_bad_iteration, .data = "call 0 %c %i %j site 1"},
    {.name = "faults/last-iteration", .run = last_iteration},
    {.name = "faults/whole-record", .run = whole_record},
    {.name = "faults/recursion", .run = runaway_recursion, .data = "2"},
    {.name = "faults/recursion-with-locals", .run = runaway_recursion, .data = "4096"},
    {.name = "faults/late", .run = late_errors},
    {.name = "cancel/idle", .run = cancel_when_idle},
    {.name = "cancel/loop", .run = cancel_endless, .data = endless_loop},
    {.name = "cancel/for", .run = cancel_endless, .data = endless_for},
    {.name = "cancel/one-lane", .run = cancel_endless, .data = endless_lane},
    {.name = "cancel/box", .run = cancel_endless, .data = endless_box},
    {0},
};
