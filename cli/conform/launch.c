/* Cases: what goes into a launch and what comes out: parameters, the frame, results and prints. */
#include <fenv.h>
#include <string.h>

#include "trial.h"

/* A value as a parameter, through a variable, a local, a call and the frame, and as a result. */
static void values(trial *t)
{
    tinct_program *program = trial_build(
        t, "params u8 $T; frame 16 results 8;"
           "function 0 $T -> $T; %x = arg $T 0; %l = local $T 2; store %l $S %x tag 1;"
           "%x = load $T %l $S tag 1; return %x;"
           "task; %x = param $T 1; %v = var $T %x; %x = get $T %v; %x = call $T 0 %x; %f = frame;"
           "store %f 8 %x tag 2;"
           "task; %f = frame; %x = load $T %f 8 tag 2; parallel 0:i32 9; %i = index i32 0;"
           "%c = eq %i 6; if %c; %x = call $T 0 %x; store %f 0 %x; print %x site 1; end; end");
    t->prints = TINCT_NEW(&t->arena, trial_print, TRIAL_PRINTS);
    trial_values edges = trial_edges(t, t->type);
    for (uint32_t k = 0; k < edges.count; k++) {
        uint64_t results[] = {UINT64_MAX, UINT64_MAX};
        tinct_launch_request request = TRIAL_REQUEST(WORDS({1, 0}, {edges.items[k], 0}));
        request.results = results;
        EXECUTE(t, launch, program, &request);
        trial_expect(t, t->type, edges.items[k], results[0], "the result");
        REQUIRE(t, results[1] == UINT64_MAX, "the launch wrote past the room for its results");
        trial_expect(t, TINCT_U32, k + 1, t->print_count, "the number of prints");
        trial_expect(t, t->type, edges.items[k], t->prints[k].values[0], "the printed value");
    }
}

static void many_parameters(trial *t)
{
    enum { COUNT = 200 };
    tinct_word params[COUNT];
    tinct_text ir = {.arena = &t->arena};
    tinct_appendf(&ir, "params");
    for (int k = 0; k < COUNT; k++)
        tinct_appendf(&ir, k % 2 ? " memory" : " i64");
    tinct_appendf(&ir, "; frame 24 results 24; task; %%f = frame; %%sum = const i64 0;");
    uint64_t sum = 0, results[3];
    tinct_word buffer = trial_buffer(t, NULL, COUNT);
    for (int k = 0; k < COUNT; k++) {
        params[k] = k % 2 ? (tinct_word){buffer.bits, k} : (tinct_word){trial_random(t), 0};
        sum = 3 * sum + (k % 2 ? params[k].size : params[k].bits);
        tinct_appendf(&ir, k % 2 ? "%%m = buffer %d; %%x = size %%m;" : "%%x = param i64 %d;", k);
        tinct_appendf(&ir, "%%sum = mul i64 %%sum 3; %%sum = add i64 %%sum %%x;");
    }
    tinct_appendf(&ir, "store %%f 0 %%sum; %%x = seed; store %%f 8 %%x; %%x = counter;"
                       "store %%f 16 %%x");
    tinct_launch_request request = TRIAL_REQUEST(params);
    request.results = results;
    request.seed = trial_random(t);
    request.counter = trial_random(t);
    EXECUTE(t, launch, trial_build(t, ir.chars), &request);
    trial_expect(t, TINCT_U64, sum, results[0], "the hash of the parameters and sizes");
    trial_expect(t, TINCT_U64, request.seed, results[1], "the seed");
    trial_expect(t, TINCT_U64, request.counter, results[2], "the counter");
}

/* The largest frame starts as zeros every time, and one task's result bounds the next. */
static void frame(trial *t)
{
    tinct_program *program = trial_build(
        t, "frame 1048576 results 4;"
           "task; %f = frame; %n = load i32 %f 1048572 tag 1; %n = add i32 %n 1000;"
           "store %f 1048572 %n tag 1; return;"
           "task; %f = frame; %n = load i32 %f 1048572 tag 1; parallel 0:i32 %n; %i = index i32 0;"
           "%at = cast i64 %i; %at = mul i64 %at 1024; %old = load i32 %f %at tag 2;"
           "%new = add i32 %old %i; store %f %at %new tag 2; end;"
           "task; task; %f = frame; %k = for i64 1 1000; %at = mul i64 %k 1024;"
           "%v = load i32 %f %at; %sum = load i32 %f 0; %sum = add i32 %sum %v; store %f 0 %sum;"
           "end");
    tinct_launch_request request = TRIAL_REQUEST(NULL);
    for (int round = 0; round < 3; round++) {
        uint32_t sum = 0;
        request.results = round == 1 ? NULL : &sum;
        EXECUTE(t, launch, program, &request);
        trial_expect(t, TINCT_U32, request.results ? 499500 : 0, sum, "the sum of launch %d",
                     round);
    }
}

static void empty_kernels(trial *t)
{
    trial_run(t, trial_build(t, ""), NULL);
    trial_run(t, trial_build(t, "params memory; function 0; task; task; parallel 0:i32 9; end"),
              WORDS({0, 0}));
}

/* A chain of stores that each depend on the one before: a serial loop must stay serial. */
static void serial_loop(trial *t)
{
    enum { COUNT = 100 };
    uint32_t expected[COUNT] = {0};
    for (uint32_t k = 1; k < COUNT; k++)
        expected[k] = 5 * expected[k - 1] + k;
    tinct_word buffer = trial_buffer(t, NULL, sizeof expected);
    trial_run(t,
              trial_build(t, "params memory:400; task; %m = buffer 0; %k = for i64 1 1000;"
                             "%c = eq %k 100; if %c; return; end; %at = mul i64 %k 4;"
                             "%before = sub i64 %at 4; %v = load u32 %m %before; %v = mul u32 %v 5;"
                             "%n = cast u32 %k; %v = add u32 %v %n; store %m %at %v; end"),
              &buffer);
    trial_expect_items(t, TINCT_U32, expected, buffer, "the chain");
}

static void check_prints(trial *t, uint32_t iterations, const void *origin)
{
    uint32_t *seen = TINCT_NEW(&t->arena, uint32_t, iterations);
    for (uint32_t k = 0; k < t->print_count; k++) {
        const trial_print *print = &t->prints[k];
        uint64_t i = print->values[0];
        REQUIRE(t, print->origin == origin, "a print came with the wrong origin");
        REQUIRE(t, print->site == 5 && print->count == 3 && i < iterations,
                "a print came with the wrong site or values");
        trial_expect(t, TINCT_U64, seen[i]++, print->values[1], "an iteration's next print");
        trial_expect(t, TINCT_U64, (uint8_t)-i, print->values[2], "a printed i8, zero-extended");
    }
    for (uint32_t i = 0; i < iterations; i++)
        trial_expect(t, TINCT_U32, i % 4, seen[i], "the number of prints by iteration %u", i);
}

static void divergent_prints(trial *t)
{
    tinct_program *program = trial_build(
        t, "task; parallel 0:i32 301; %i = index i32 0; %n = mod i32 %i 4; %minus = neg i32 %i;"
           "%minus = cast i8 %minus; %k = for i32 0 %n; print %i %k %minus site 5; end; end");
    t->prints = TINCT_NEW(&t->arena, trial_print, TRIAL_PRINTS);
    tinct_launch_request request = TRIAL_REQUEST(NULL);
    request.origin = program;
    trial_expect_status(t, TINCT_OK, trial_try(t, program, &request), "launch");
    trial_expect(t, TINCT_U32, 450, t->print_count, "the number of prints");
    check_prints(t, 301, program);
}

static void print_lengths(trial *t)
{
    tinct_text ir = {.arena = &t->arena};
    tinct_appendf(&ir, "task; print site 4294967295; print");
    for (int k = 0; k < TRIAL_PRINT_VALUES; k++)
        tinct_appendf(&ir, " %d:i16", -k);
    tinct_appendf(&ir, "; task; parallel 0:i32 37; print 1:u1 site 2; end");
    tinct_program *program = trial_build(t, ir.chars);
    trial_print *prints = t->prints = TINCT_NEW(&t->arena, trial_print, TRIAL_PRINTS);
    /* Two launches are queued at once, and each has its own origin. */
    tinct_launch_request request = TRIAL_REQUEST(NULL);
    EXECUTE(t, launch, program, &request);
    request.origin = t;
    trial_expect_status(t, TINCT_OK, trial_try(t, program, &request), "launch");
    trial_expect(t, TINCT_U32, 2 * 39, t->print_count, "the number of prints");
    for (uint32_t k = 0; k < 2 * 39; k++)
        REQUIRE(t, prints[k].origin == (k < 39 ? NULL : t), "print %u has the wrong origin", k);
    trial_expect(t, TINCT_U32, UINT32_MAX, prints[0].site, "the site of the first print");
    trial_expect(t, TINCT_U32, 0, prints[0].count, "the length of the first print");
    trial_expect(t, TINCT_U32, TRIAL_PRINT_VALUES, prints[1].count, "the length of the second");
    for (int k = 0; k < TRIAL_PRINT_VALUES; k++)
        trial_expect(t, TINCT_U64, (uint16_t)-k, prints[1].values[k], "printed value %d", k);
}

/* A kernel rounds to nearest whatever the host does, and leaves the host's mode alone. */
static void rounding_mode(trial *t)
{
    tinct_program *program = trial_build(t, "params f32; frame 4 results 4; task; %f = frame;"
                                            "%x = param f32 0; %x = add f32 %x 1; store %f 0 %x");
    uint32_t sum;
    tinct_launch_request request =
        TRIAL_REQUEST(WORDS({tinct_bits_from_float(TINCT_F32, 0x1p-40), 0}));
    request.results = &sum;
    fesetround(FE_UPWARD);
    EXECUTE(t, launch, program, &request);
    volatile float one = 1, tiny = 0x1p-40F, smallest = 0x1p-126F;
    bool kept = fegetround() == FE_UPWARD && one + tiny > 1 && smallest / 4 > 0;
    fesetround(FE_TONEAREST);
    REQUIRE(t, kept, "the launch changed how the host's thread rounds");
    trial_expect(t, TINCT_F32, tinct_bits_from_float(TINCT_F32, 1), sum,
                 "1 + 2^-40, while the host rounds upwards");
}

const trial_case launch_cases[] = {
    {.name = "launch/values", .run = values, .types = TINCT_TYPES_ANY},
    {.name = "launch/many-parameters", .run = many_parameters},
    {.name = "launch/frame", .run = frame},
    {.name = "launch/empty-kernels", .run = empty_kernels},
    {.name = "launch/serial-loop", .run = serial_loop},
    {.name = "launch/rounding-mode", .run = rounding_mode},
    {.name = "print/divergent", .run = divergent_prints},
    {.name = "print/lengths", .run = print_lengths},
    {0},
};
