/* Cases: loads, stores and updates along the patterns that vectorisers know, or think they do. */
#include "trial.h"

enum {
    GUARDED = 1, /* the access happens only if 0 <= %j < %n */
    COLLIDES = 2 /* iterations may share an item */
};

/* Pure ops that give the item %j from the iteration %i, their number %n and a permutation %x. */
static const struct pattern {
    const char *code;
    int flags;
} patterns[] = {
    {"%j = add i32 %i 1", 0},
    {"%j = sub i32 %n %i", 0},
    {"%j = mul i32 %i 2", 0},
    {"%j = mul i32 %i 3; %j = add i32 %j 2", 0},
    {"%j = shl i32 %i 2; %j = or i32 %j 1", 0},
    {"%j = xor i32 %i 5", 0},
    {"%j = add i32 %x 0", 0},
    {"%j = sub i32 %i 3", GUARDED},
    {"%j = mul i32 %i -2; %j = add i32 %j %n", GUARDED},
    {"%j = mul i32 %x 2; %j = sub i32 %j 7", GUARDED},
    {"%j = sub i32 %i 2; %j = mod i32 %j %n", 0},
    {"%j = add i32 %i 2147483640; %j = cast i64 %j; %j = add i64 %j 2147483648", GUARDED},
    {"%a = div i32 %i 5; %b = mod i32 %i 5; %a = mul i32 %a 6; %j = add i32 %a %b", 0},
    {"%j = add i32 %i 250; %j = cast u8 %j", COLLIDES},
    {"%j = add i32 %i 3; %j = and i32 %j 15", COLLIDES},
    {"%j = sub i32 %i 4; %j = max i32 %j 0; %j = min i32 %j %n", COLLIDES},
    {"%j = sub i32 %i 9; %j = abs i32 %j", COLLIDES},
    {"%j = div i32 %i 2", COLLIDES},
    {"%c = lt %i 21; %a = sub i32 %i 2; %j = select i32 %c %i %a", COLLIDES},
    {"%j = div i32 %n 2", COLLIDES},
};

enum { PATTERN_COUNT = TINCT_COUNT(patterns) };

typedef enum direction { GATHER, SCATTER, UPDATE } direction;

static bool is_used(direction way, size_t k)
{
    return way != SCATTER || !(patterns[k].flags & COLLIDES);
}

/* Pattern k has a task, and the parameters 2k + 2, indexed by %i, and 2k + 3, indexed by %j. */
static const char *access_kernel(trial *t, direction way, const char *count)
{
    static const char *const accesses[] = {
        [GATHER] = "%v = load $T %far %there tag 1; store %near %here %v tag 2",
        [SCATTER] = "%v = load $T %near %here tag 2; store %far %there %v tag 1",
        [UPDATE] = "%v = load $T %near %here tag 2; atomic $T add %far %there %v tag 1 relaxed"};
    tinct_text ir = {.arena = &t->arena};
    tinct_appendf(&ir, "params i32 memory");
    for (size_t k = 0; k < PATTERN_COUNT; k++)
        tinct_appendf(&ir, " memory memory");
    for (size_t k = 0; k < PATTERN_COUNT; k++) {
        bool guarded = patterns[k].flags & GUARDED;
        if (is_used(way, k))
            tinct_appendf(&ir,
                          "; task; %%n = %s; %%xs = buffer 1; %%near = buffer %zu;"
                          "%%far = buffer %zu; parallel 0:i32 %%n; %%i = index i32 0;"
                          "%%wide = cast i64 %%i; %%at = mul i64 %%wide 4;"
                          "%%x = load i32 %%xs %%at; %s; %%j = cast i64 %%j; %s;"
                          "%%here = mul i64 %%wide $S; %%there = mul i64 %%j $S; %s; %s; end",
                          count, 2 * k + 2, 2 * k + 3, patterns[k].code,
                          guarded ? "%n = cast i64 %n; %c = inside %j %n; if %c" : "",
                          accesses[way], guarded ? "end" : "");
    }
    return ir.chars;
}

/* The item of each iteration, or -1. Sets `extent` to just past the last. */
static int64_t *items_of(trial *t, size_t k, int32_t n, const int32_t *shuffle, int64_t *extent)
{
    const char *source = tinct_format(&t->arena,
                                      "function 0 i32 i32 i32 -> i64; %%i = arg i32 0;"
                                      "%%n = arg i32 1; %%x = arg i32 2; %s; %%j = cast i64 %%j;"
                                      "return %%j",
                                      patterns[k].code);
    const tinct_function *function = trial_parse(t, source)->functions.items;
    int64_t *items = TINCT_NEW(&t->arena, int64_t, n);
    *extent = 0;
    for (int32_t i = 0; i < n; i++) {
        uint64_t j = trial_evaluate(function, (uint64_t[]){i, n, shuffle[i]});
        items[i] = patterns[k].flags & GUARDED && j >= (uint64_t)n ? -1 : (int64_t)j;
        *extent = items[i] >= *extent ? items[i] + 1 : *extent;
    }
    return items;
}

/* Makes the pattern's two buffers, and returns what the one that it writes should come to hold. */
static void *prepare(trial *t, size_t k, int32_t n, const int32_t *shuffle, tinct_word *words)
{
    direction way = *(const direction *)t->data;
    tinct_type type = t->type;
    int64_t extent;
    const int64_t *items = items_of(t, k, n, shuffle, &extent);
    void *near = trial_random_items(t, type, n), *far = trial_random_items(t, type, extent);
    words[0] = trial_fenced_buffer(t, near, n * tinct_type_size(type), false);
    words[1] = trial_fenced_buffer(t, far, extent * tinct_type_size(type), n % 4 == 1);
    for (int32_t i = 0; i < n; i++) {
        if (items[i] < 0)
            continue;
        uint64_t here = trial_item(type, near, i), there = trial_item(type, far, items[i]);
        if (way == GATHER)
            trial_set_item(type, near, i, there);
        else
            trial_set_item(type, far, items[i], way == UPDATE ? there + here : here);
    }
    return way == GATHER ? near : far;
}

static int32_t *permutation(trial *t, int32_t n)
{
    int32_t *shuffle = TINCT_NEW(&t->arena, int32_t, n);
    for (int32_t i = 0; i < n; i++) {
        uint64_t other = trial_random(t) % (uint64_t)(i + 1);
        shuffle[i] = shuffle[other];
        shuffle[other] = i;
    }
    return shuffle;
}

static void check_patterns(trial *t, tinct_program *program, int32_t n)
{
    direction way = *(const direction *)t->data;
    const int32_t *shuffle = permutation(t, n);
    tinct_word params[2 + 2 * PATTERN_COUNT] = {trial_i32(n),
                                                trial_buffer(t, shuffle, n * sizeof *shuffle)};
    const void *expected[PATTERN_COUNT];
    for (size_t k = 0; k < PATTERN_COUNT; k++)
        expected[k] = prepare(t, k, n, shuffle, &params[2 * k + 2]);
    trial_run(t, program, params);
    for (size_t k = 0; k < PATTERN_COUNT; k++)
        if (is_used(way, k))
            trial_expect_items(t, t->type, expected[k], params[2 * k + 2 + (way != GATHER)],
                               tinct_format(&t->arena, "`%s`, n = %d", patterns[k].code, n));
    trial_free_buffers(t);
}

static void every_pattern(trial *t)
{
    direction way = *(const direction *)t->data;
    tinct_program *program = trial_build(t, access_kernel(t, way, "param i32 0"));
    for (size_t k = 0; k < TINCT_COUNT(trial_sizes); k++)
        check_patterns(t, program, trial_sizes[k]);
    /* A known count lets a backend reason about ranges. */
    if (tinct_type_size(t->type) == 4)
        check_patterns(t, trial_build(t, access_kernel(t, way, "const i32 299")), 299);
}

/* Each iteration walks along a row of its own and stops at a zero, past which there may be no
 * memory. With `carries`, it also changes the item that it reads next. */
static void walk_rows(trial *t, tinct_program *program, bool carries, int32_t rows, int32_t width)
{
    int32_t last = width - 1 - (int32_t)(trial_random(t) % width),
            count = (rows - 1) * width + last + 1;
    uint32_t *items = trial_random_items(t, TINCT_U32, count);
    uint32_t *hashes = TINCT_NEW(&t->arena, uint32_t, rows);
    for (int32_t k = 0; k < count; k++)
        items[k] = k == count - 1 || items[k] % 32 == 0 ? 0 : items[k];
    tinct_word in = trial_fenced_buffer(t, items, count * sizeof *items, false);
    tinct_word out = trial_buffer(t, NULL, rows * sizeof *hashes);
    for (int32_t i = 0; i < rows; i++) {
        uint32_t *row = items + i * width;
        for (int32_t k = 0; k < width && row[k]; k++) {
            hashes[i] = 31 * hashes[i] + row[k];
            if (carries && k + 1 < width)
                row[k + 1] &= ~row[k] | 0xFFFF;
        }
    }
    trial_run(t, program, WORDS(out, in, trial_i32(rows), trial_i32(width)));
    trial_expect_items(t, TINCT_U32, hashes, out,
                       tinct_format(&t->arena, "the hashes of rows of %d", width));
    trial_expect_items(t, TINCT_U32, items, in, "the rows");
    trial_free_buffers(t);
}

static void own_rows(trial *t)
{
    static const char carry[] =
        "%next = add i32 %k 1; %c = lt %next %w; if %c; %at = add i64 %at 4; %mask = not u32 %v;"
        "%mask = or u32 %mask 0xffff; %n = load u32 %in %at tag 1; %n = and u32 %n %mask;"
        "store %in %at %n tag 1; end";
    for (int carries = 0; carries < 2; carries++) {
        const char *source = tinct_format(
            &t->arena,
            "params memory memory i32 i32; task; %%out = buffer 0; %%in = buffer 1;"
            "%%rows = param i32 2; %%w = param i32 3; parallel 0:i32 %%rows; %%i = index i32 0;"
            "%%hash = var u32 0; %%row = mul i32 %%i %%w; %%k = for i32 0 %%w;"
            "%%at = add i32 %%row %%k; %%at = cast i64 %%at; %%at = mul i64 %%at 4;"
            "%%v = load u32 %%in %%at tag 1; %%c = eq %%v 0; if %%c; break; end;"
            "%%h = get u32 %%hash; %%h = mul u32 %%h 31; %%h = add u32 %%h %%v; set %%hash %%h; %s;"
            "end; %%at = cast i64 %%i; %%at = mul i64 %%at 4; %%h = get u32 %%hash;"
            "store %%out %%at %%h; end",
            carries ? carry : "");
        tinct_program *program = trial_build(t, source);
        for (size_t k = 1; k < TINCT_COUNT(trial_sizes); k++)
            for (int32_t width = 1; width < 80; width = 2 * width + 1)
                walk_rows(t, program, carries, trial_sizes[k], width + (int32_t)k % 2);
    }
}

/* An array of structs: members move in place, and the last one must be left alone. */
static void interleaved(trial *t)
{
    tinct_program *program = trial_build(
        t, "params memory i64; task; %m = buffer 0; %n = param i64 1; parallel 0:i64 %n;"
           "%i = index i64 0; %i = mul i64 %i 4; %a = mul i64 %i $S; %b = add i64 %a $S;"
           "%c = add i64 %b $S; %x = load $T %m %a; %y = load $T %m %b; store %m %a %y;"
           "%z = load $T %m %c; store %m %b %z; store %m %c %x; end");
    for (size_t size = 0; size < TINCT_COUNT(trial_sizes); size++) {
        size_t n = trial_sizes[size], count = n ? 4 * n - 1 : 0;
        const void *before = trial_random_items(t, t->type, count);
        void *after = tinct_clone(&t->arena, before, count, tinct_type_size(t->type));
        for (size_t k = 0; k < count; k++)
            if (k % 4 < 3)
                trial_set_item(t->type, after, k,
                               trial_item(t->type, before, k / 4 * 4 + (k % 4 + 1) % 3));
        tinct_word buffer = trial_fenced_buffer(t, before, count * tinct_type_size(t->type), false);
        trial_run(t, program, WORDS(buffer, {n, 0}));
        trial_expect_items(t, t->type, after, buffer, "the structs");
    }
}

/* Under one tag, two parameters may be the same memory, and a byte may be seen as any type. */
static void aliases(trial *t)
{
    enum { COUNT = 131 };
    tinct_program *program = trial_build(
        t, "params memory memory; task; %a = buffer 0; %b = buffer 1; parallel 0:i64 131;"
           "%i = index i64 0; %at = mul i64 %i 4; %before = load u32 %b %at;"
           "store %a %at 1:f32; store %a %at 7:u8; %after = load u32 %b %at;"
           "%sum = add u32 %before %after; store %a %at %sum; end");
    uint32_t *values = trial_random_items(t, TINCT_U32, COUNT);
    tinct_word buffer = trial_buffer(t, values, COUNT * sizeof *values);
    trial_run(t, program, WORDS(buffer, buffer));
    for (size_t k = 0; k < COUNT; k++)
        values[k] += 0x3F800007;
    trial_expect_items(t, TINCT_U32, values, buffer, "the buffer that is passed twice");
}

static void any_byte_is_true(trial *t)
{
    uint8_t bytes[256], expected[256];
    for (int k = 0; k < 256; k++) {
        bytes[k] = (uint8_t)k;
        expected[k] = k != 0;
    }
    tinct_program *program =
        trial_build(t, "params memory; task; %m = buffer 0; parallel 0:i64 256; %i = index i64 0;"
                       "%v = load u1 %m %i; %v = cast u8 %v; store %m %i %v; end");
    tinct_word buffer = trial_buffer(t, bytes, sizeof bytes);
    trial_run(t, program, &buffer);
    trial_expect_items(t, TINCT_U8, expected, buffer, "bytes loaded as u1");
}

/* Offsets that do not fit in 32 bits. Most of the buffer is never touched. */
static void far_offsets(trial *t)
{
    enum { COUNT = 33 };
    const uint64_t stride = 0x8000004, size = COUNT * stride;
    tinct_program *program =
        trial_build(t, "params memory; task; %m = buffer 0; parallel 0:i32 33; %i = index i32 0;"
                       "%at = cast i64 %i; %at = mul i64 %at 0x8000004; %v = load i32 %m %at;"
                       "%v = add i32 %v %i; store %m %at %v; end");
    tinct_buffer buffer;
    if (t->executor->allocate(t->device, size, size, &buffer, &t->error) == TINCT_ERROR_MEMORY)
        trial_skip(t, "needs a buffer of more than 4 GiB");
    for (uint32_t k = 0; k < COUNT; k++)
        EXECUTE(t, fill, buffer.address + k * stride, 1000 * k, sizeof k, 1);
    trial_run(t, program, WORDS({buffer.address, size}));
    for (uint32_t k = 0, value; k < COUNT; k++) {
        EXECUTE(t, read, &value, buffer.address + k * stride, sizeof value);
        trial_expect(t, TINCT_I32, 1001 * k, value, "the item of iteration %u", k);
    }
    t->executor->deallocate(t->device, &buffer);
}

enum { WIDTHS = 1 << TINCT_U8 | 1 << TINCT_I16 | 1 << TINCT_F32 | 1 << TINCT_I64 };

static const direction directions[] = {GATHER, SCATTER, UPDATE};

const trial_case access_cases[] = {
    {.name = "access/load", .run = every_pattern, .types = WIDTHS, .data = &directions[GATHER]},
    {.name = "access/store", .run = every_pattern, .types = WIDTHS, .data = &directions[SCATTER]},
    {.name = "access/update",
     .run = every_pattern,
     .types = 1 << TINCT_I32,
     .data = &directions[UPDATE]},
    {.name = "access/interleaved", .run = interleaved, .types = WIDTHS},
    {.name = "access/rows", .run = own_rows},
    {.name = "access/aliases", .run = aliases},
    {.name = "access/booleans", .run = any_byte_is_true},
    {.name = "access/far-offsets", .run = far_offsets},
    {0},
};
