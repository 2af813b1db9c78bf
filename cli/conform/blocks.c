/* Cases: iterations that cooperate. */
#include "trial.h"

/* Gives out[number of the point] = %r, in a box of 3 rows that start at -1 and 5. */
static void run_box(trial *t, uint32_t block, const char *body,
                    uint32_t (*expect)(int32_t k, int32_t block, int32_t count))
{
    tinct_program *program = trial_build(
        t,
        tinct_format(
            &t->arena,
            "params memory i32; task; %%out = buffer 0; %%n = param i32 1; %%end = add i32 %%n 5;"
            "parallel -1:i32 2 5 %%end block %u; %%i = index i32 0; %%j = index i32 1;"
            "%%row = add i32 %%i 1; %%start = mul i32 %%row %%n; %%column = sub i32 %%j 5;"
            "%%number = add i32 %%start %%column; %%k = cast u32 %%number; %%own = mod u32 %%k %u;"
            "%s;"
            "%%wide = cast i64 %%k; %%at = mul i64 %%wide 4; store %%out %%at %%r tag 1; end",
            block, block, body));
    static const int32_t widths[] = {0, 1, 32, 45, 700};
    for (size_t round = 0; round < TINCT_COUNT(widths); round++) {
        int32_t count = 3 * widths[round];
        uint32_t *expected = TINCT_NEW(&t->arena, uint32_t, count);
        for (int32_t k = 0; k < count; k++)
            expected[k] = expect(k, (int32_t)block, count);
        tinct_word out = trial_buffer(t, NULL, 4 * (size_t)count);
        trial_run(t, program, WORDS(out, trial_i32(widths[round])));
        trial_expect_items(t, TINCT_U32, expected, out, "what each iteration learnt");
    }
}

static uint32_t mirrored(int32_t k, int32_t block, int32_t count)
{
    int32_t first = k - k % block, other = first + block - 1 - k % block;
    return (other < count ? other : 0) + (count - first < block ? count - first : block);
}

/* Each reads its mirror's number, and how many are in its block. */
static void shared_memory(trial *t)
{
    for (uint32_t block = 7; block < 200; block += 89)
        run_box(
            t, block,
            tinct_format(
                &t->arena,
                "%%count = shared u8 1; %%all = shared u32 %u; %%total = shared u32 1;"
                "store %%count 0 9:u8 tag 4; %%place = cast i64 %%own; %%to = mul i64 %%place 4;"
                "store %%all %%to %%k tag 2; atomic u32 add %%total 0 1 tag 3 relaxed;"
                "barrier acq_rel; %%from = sub i64 %u %%to; %%x = load u32 %%all %%from tag 2;"
                "%%y = load u32 %%total 0 tag 3; %%r = add u32 %%x %%y",
                block, 4 * (block - 1)),
            mirrored);
}

static uint32_t voted(int32_t k, int32_t block, int32_t count)
{
    int32_t first = k - k % block % 32;
    uint32_t votes = 0;
    for (int32_t lane = k % 2; lane < 32 && first + lane < count; lane += 2)
        votes |= (uint32_t)((first + lane) % 3 == 0) << lane;
    return votes + (uint32_t)(first + k % 2);
}

/* The odd lanes and the even ones each vote, and each hear from the first of their kind. */
static void warps(trial *t)
{
    run_box(t, 96,
            "%odd = and u32 %k 1; %mask = shl u32 0x55555555 %odd; %third = mod u32 %k 3;"
            "%vote = eq %third 0; %votes = ballot u32 %mask %vote; %lane = add u32 %odd 64;"
            "%x = shuffle u32 %mask %k %lane; %r = add u32 %votes %x",
            voted);
}

/* The others must not wait for ever. */
static void fault_before_a_barrier(trial *t)
{
    tinct_program *program = trial_build(
        t,
        "task; parallel 0:i32 1000 block 64; %i = index i32 0; %ok = ne %i 70; check %ok %i site 5;"
        "%votes = ballot u32 0xFFFFFFFF %ok; barrier acq_rel; end");
    trial_expect_status(t, TINCT_ERROR_FAULT,
                        trial_try(t, program, &(tinct_launch_request)TRIAL_REQUEST(NULL)),
                        "a launch that faults");
    trial_expect(t, TINCT_I32, 70, t->error.fault.values[0], "the iteration that faulted");
    trial_check_sample(t, trial_build(t, trial_sample), 100);
}

const trial_case block_cases[] = {
    {.name = "blocks/shared", .run = shared_memory},
    {.name = "blocks/warps", .run = warps},
    {.name = "blocks/fault", .run = fault_before_a_barrier},
    {0},
};
