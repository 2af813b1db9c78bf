/* Cases: functions whose bodies are C or LLVM. */
#include "trial.h"

static int8_t mingle(int8_t a, uint16_t b, float c, int64_t *cell, bool d)
{
    *cell += (int64_t)a * b + (int64_t)c;
    return (int8_t)(d ? a : -a / 2);
}

/* The same function; \20 is a space. */
#define MINGLE                                                                                     \
    "define\\20i8\\20@mingle(i8\\20%a,i16\\20%b,float\\20%c,ptr\\20%cell,i1\\20%d){"               \
    "%x=sext\\20i8\\20%a\\20to\\20i64\\0A%y=zext\\20i16\\20%b\\20to\\20i64\\0A"                    \
    "%z=fptosi\\20float\\20%c\\20to\\20i64\\0A%old=load\\20i64,ptr\\20%cell\\0A"                   \
    "%p=mul\\20i64\\20%x,%y\\0A%s=add\\20i64\\20%p,%z\\0A%new=add\\20i64\\20%old,%s\\0A"           \
    "store\\20i64\\20%new,ptr\\20%cell\\0A%h=sdiv\\20i8\\20%a,-2\\0A"                              \
    "%r=select\\20i1\\20%d,i8\\20%a,i8\\20%h\\0Aret\\20i8\\20%r}"

/* From some lanes only, with narrow arguments and each lane's own memory. */
static void called_in_a_branch(trial *t)
{
    bool is_c = !t->data;
    tinct_program *program = trial_build(
        t, tinct_format(
               &t->arena,
               "params memory i32 u64; function 0 %s i8 u16 f32 memory u1 -> i8; foreign %s;"
               "task; %%out = buffer 0; %%n = param i32 1; %%f = param u64 2;"
               "parallel 0:i32 %%n; %%i = index i32 0; %%m = mod i32 %%i 3; %%go = ne %%m 0;"
               "if %%go; %%cell = local i64 1; store %%cell 0 7:i64 tag 1;"
               "%%a = cast i8 %%i; %%neg = neg i32 %%i; %%b = cast u16 %%neg;"
               "%%c = cast f32 %%i; %%d = eq %%m 1; %%r = call i8 0 %s %%a %%b %%c %%cell %%d;"
               "%%wide = cast i64 %%r; %%v = load i64 %%cell 0 tag 1; %%sum = add i64 %%v %%wide;"
               "%%own = cast i64 %%i; %%at = mul i64 %%own 8; store %%out %%at %%sum; end; end",
               is_c ? "u64" : "", is_c ? "c" : (const char *)t->data, is_c ? "%f" : ""));
    for (size_t round = 0; round < TINCT_COUNT(trial_sizes); round++) {
        int32_t n = trial_sizes[round];
        int64_t *expected = TINCT_NEW(&t->arena, int64_t, n);
        for (int32_t i = 0; i < n; i++) {
            int64_t cell = 7;
            int64_t result = (int64_t)mingle((int8_t)i, (uint16_t)-i, (float)i, &cell, i % 3 == 1);
            expected[i] = i % 3 ? cell + result : 0;
        }
        tinct_word out = trial_buffer(t, NULL, 8 * (size_t)n);
        trial_run(t, program, WORDS(out, trial_i32(n), {.bits = (uintptr_t)mingle}));
        trial_expect_items(t, TINCT_I64, expected, out, "what the function gave");
    }
}

static tinct_status discard(void *user, const void *bytes, size_t size)
{
    (void)user;
    (void)bytes;
    (void)size;
    return TINCT_OK;
}

/* LLVM aborts on some of these, which must not end the process. */
static void refused(trial *t)
{
    tinct_compile_request request = trial_compile_request(
        t,
        tinct_format(&t->arena,
                     "function 0 i32 -> i32; foreign %s; task; %%x = call i32 0 1:i32; print %%x",
                     (const char *)t->data));
    REQUIRE(
        t,
        t->plugin->program->compile(t->device, &request, &(tinct_sink){NULL, discard}, &t->error),
        "nonsense was compiled");
    trial_check_sample(t, trial_build(t, trial_sample), 100);
}

const trial_case foreign_cases[] = {
    {.name = "foreign/c", .run = called_in_a_branch},
    {.name = "foreign/llvm", .run = called_in_a_branch, .data = "llvm \"mingle\" \"" MINGLE "\""},
    {.name = "foreign/bad-bitcode",
     .run = refused,
     .data = "llvm \"f\" \"BC\\C0\\DE\\35\\14\\00\\00\""},
    {.name = "foreign/bad-constraints",
     .run = refused,
     .data = "asm \"x86_64\" \"\" \"=?,?\" \"nvptx64\" \"\" \"=?,?\" \"amdgcn\" \"\" \"=?,?\""},
    {0},
};
