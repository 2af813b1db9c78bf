/* Cases: atomics that collide, that reduce, and that give their old values. */
#include <math.h>

#include "trial.h"

static const tinct_op updates[] = {TINCT_OP_ADD, TINCT_OP_MUL, TINCT_OP_MIN, TINCT_OP_MAX,
                                   TINCT_OP_AND, TINCT_OP_OR,  TINCT_OP_XOR, TINCT_OP_STORE};

enum { UPDATE_COUNT = TINCT_COUNT(updates) };

static bool can_update(tinct_op update, tinct_type type)
{
    return tinct_ops[update].types >> type & 1;
}

static const char *name_of(tinct_op update)
{
    return update == TINCT_OP_STORE ? "exchange" : tinct_ops[update].name;
}

static uint64_t updated(tinct_op update, tinct_type type, uint64_t old, uint64_t value)
{
    return update == TINCT_OP_STORE
               ? value
               : tinct_ir_evaluate(update, type, type, (uint64_t[]){old, value});
}

/* Chosen so that the result is the same in any order, yet seldom hides a lost update. */
static uint64_t operand_for(trial *t, tinct_op update)
{
    tinct_type type = t->type;
    uint64_t random = trial_random(t);
    uint64_t rare_bit =
        random % 16 ? 0 : (uint64_t)1 << (random >> 8) % (8 * tinct_type_size(type));
    if (!tinct_type_is_float(type)) {
        uint64_t bits = update == TINCT_OP_MUL   ? random | 1
                        : update == TINCT_OP_AND ? ~rare_bit
                        : update == TINCT_OP_OR  ? rare_bit
                                                 : random;
        return tinct_bits_from_integer(type, (int64_t)bits);
    }
    double sign = random & 1 ? -1 : 1;
    if (update == TINCT_OP_ADD)
        return tinct_bits_from_float(type, sign);
    if (update == TINCT_OP_MUL)
        return tinct_bits_from_float(type, random % 509 < 2 ? 2 * sign : sign);
    return tinct_bits_from_float(type, random % 7 ? sign * (double)(1 + (random >> 50)) : NAN);
}

/* The cells of each update: for all iterations, for some, for none, and bins that they choose. */
enum { ALL, SOME, NONE, BINS };
enum { BIN_COUNT = 5, CELLS = BINS + BIN_COUNT };

static const char *reducing_kernel(trial *t)
{
    uint32_t size = tinct_type_size(t->type);
    tinct_text ir = {.arena = &t->arena};
    tinct_appendf(&ir,
                  "params memory:%u memory memory i64; task; %%cells = buffer 0;"
                  "%%values = buffer 1; %%keys = buffer 2; %%n = param i64 3;"
                  "parallel 0:i64 %%n; %%i = index i64 0; %%key = load u8 %%keys %%i;"
                  "%%some = lt %%key 2; %%none = lt 9:u8 %%key; %%bin = cast i64 %%key;"
                  "%%bin = mul i64 %%bin $S;",
                  UPDATE_COUNT * CELLS * size);
    for (uint32_t k = 0; k < UPDATE_COUNT - 1; k++) {
        if (!can_update(updates[k], t->type))
            continue;
        tinct_appendf(&ir,
                      "%%at = mul i64 %%n %u; %%at = add i64 %%at %%i; %%at = mul i64 %%at $S;"
                      "%%v = load $T %%values %%at;",
                      k);
        static const char *const around[][2] = {
            {"", ""}, {"if %some", "end"}, {"if %none", "end"}, {"%at = add i64 %at %bin", ""}};
        for (uint32_t cell = ALL; cell <= BINS; cell++)
            tinct_appendf(&ir,
                          "%%at = const i64 %u; %s; atomic $T %s %%cells %%at %%v tag %u relaxed;"
                          "%s;",
                          (k * CELLS + cell) * size, around[cell][0], name_of(updates[k]),
                          1 + k * CELLS + cell, around[cell][1]);
    }
    tinct_appendf(&ir, "end");
    return ir.chars;
}

static void apply(trial *t, size_t k, void *cells, size_t cell, uint64_t value)
{
    uint64_t old = trial_item(t->type, cells, k * CELLS + cell);
    trial_set_item(t->type, cells, k * CELLS + cell, updated(updates[k], t->type, old, value));
}

static void reduce(trial *t, tinct_program *program, size_t n)
{
    tinct_type type = t->type;
    uint32_t size = tinct_type_size(type);
    uint8_t *keys = TINCT_NEW(&t->arena, uint8_t, n);
    void *values = tinct_alloc(&t->arena, UPDATE_COUNT * n, size);
    void *cells = tinct_alloc(&t->arena, UPDATE_COUNT * CELLS, size);
    for (size_t k = 0; k < UPDATE_COUNT * CELLS; k++) {
        /* Adding a zero to this one would show. */
        bool negative_zero = k % CELLS == NONE && tinct_type_is_float(type);
        uint64_t first = operand_for(t, updates[k / CELLS]);
        trial_set_item(type, cells, k, negative_zero ? tinct_bits_from_float(type, -0.0) : first);
    }
    tinct_word out = trial_buffer(t, cells, UPDATE_COUNT * CELLS * size);
    for (size_t i = 0; i < n; i++) {
        keys[i] = (uint8_t)(trial_random(t) % BIN_COUNT);
        for (size_t k = 0; k < UPDATE_COUNT - 1; k++) {
            if (!can_update(updates[k], type))
                continue;
            uint64_t value = operand_for(t, updates[k]);
            trial_set_item(type, values, k * n + i, value);
            apply(t, k, cells, ALL, value);
            apply(t, k, cells, BINS + keys[i], value);
            if (keys[i] < 2)
                apply(t, k, cells, SOME, value);
        }
    }
    trial_run(t, program,
              WORDS(out, trial_buffer(t, values, UPDATE_COUNT * n * size), trial_buffer(t, keys, n),
                    {n, 0}));
    const void *results = trial_fetch(t, out);
    for (size_t k = 0; k < UPDATE_COUNT * CELLS; k++)
        trial_expect(t, type, trial_item(type, cells, k), trial_item(type, results, k),
                     "atomic %s at offset %zu, after %zu iterations", name_of(updates[k / CELLS]),
                     k * size, n);
}

static void reductions(trial *t)
{
    tinct_program *program = trial_build(t, reducing_kernel(t));
    for (size_t k = 0; k < TINCT_COUNT(trial_sizes); k++)
        reduce(t, program, trial_sizes[k]);
    reduce(t, program, 20011); /* enough to be worth a private copy of the cells */
}

/* Of two zeros, min and max may give either. */
static bool are_zeros(tinct_type type, uint64_t a, uint64_t b)
{
    return tinct_type_is_float(type) && tinct_bits_to_float(type, a) == 0 &&
           tinct_bits_to_float(type, b) == 0;
}

/* Each iteration has a cell to itself, and swaps its operand for the old value. */
static void old_values(trial *t)
{
    tinct_type type = t->type;
    trial_values edges = trial_edges(t, type);
    uint32_t pairs = edges.count * edges.count, size = tinct_type_size(type);
    void *before = tinct_alloc(&t->arena, UPDATE_COUNT * pairs, size);
    void *operands = tinct_alloc(&t->arena, UPDATE_COUNT * pairs, size);
    tinct_text ir = {.arena = &t->arena};
    tinct_appendf(&ir,
                  "params memory memory; task; %%cells = buffer 0; %%values = buffer 1;"
                  "parallel 0:i64 %u; %%i = index i64 0; %%own = mul i64 %%i $S;",
                  pairs);
    for (uint32_t k = 0; k < UPDATE_COUNT; k++)
        if (can_update(updates[k], type))
            tinct_appendf(
                &ir,
                "%%at = add i64 %%own %u; %%v = load $T %%values %%at tag 1;"
                "%%old = atomic $T %s %%cells %%at %%v %s; store %%values %%at %%old tag 1;",
                k * pairs * size, name_of(updates[k]), k % 2 ? "seq_cst" : "relaxed");
    tinct_appendf(&ir, "end");
    for (uint32_t k = 0; k < UPDATE_COUNT * pairs; k++) {
        trial_set_item(type, before, k, edges.items[k % edges.count]);
        trial_set_item(type, operands, k, edges.items[k % pairs / edges.count]);
    }
    tinct_word words[] = {trial_buffer(t, before, UPDATE_COUNT * pairs * size),
                          trial_buffer(t, operands, UPDATE_COUNT * pairs * size)};
    trial_run(t, trial_build(t, ir.chars), words);
    const void *cells = trial_fetch(t, words[0]), *olds = trial_fetch(t, words[1]);
    for (uint32_t k = 0; k < UPDATE_COUNT * pairs; k++) {
        tinct_op update = updates[k / pairs];
        uint64_t old = trial_item(type, before, k), value = trial_item(type, operands, k);
        if (!can_update(update, type))
            continue;
        uint64_t expected = updated(update, type, old, value), actual = trial_item(type, cells, k);
        trial_expect(t, type, old, trial_item(type, olds, k), "the result of atomic %s",
                     name_of(update));
        if (!trial_same(type, expected, actual) && !are_zeros(type, old, value))
            trial_expect(t, type, expected, actual, "atomic %s of %s on a cell that held %s",
                         name_of(update), trial_show(t, type, value), trial_show(t, type, old));
    }
}

/* Each way of taking a ticket from a counter must hand every number out once. */
static void tickets(trial *t)
{
    enum { COUNT = 60000 };
    tinct_program *program = trial_build(
        t, tinct_format(&t->arena,
                        "params memory memory; task; %%counter = buffer 0; %%taken = buffer 1;"
                        "parallel 0:i32 %d; %%i = index i32 0; %s; %%at = cast i64 %%ticket;"
                        "%%c = inside %%at %d; check %%c %%at; %%at = mul i64 %%at 4;"
                        "atomic i32 add %%taken %%at 1 tag 1 relaxed; end",
                        COUNT, (const char *)t->data, COUNT + 1));
    tinct_word words[] = {trial_buffer(t, NULL, tinct_type_size(t->type)),
                          trial_buffer(t, NULL, (COUNT + 1) * sizeof(uint32_t))};
    trial_run(t, program, words);
    uint64_t counter = trial_item(t->type, trial_fetch(t, words[0]), 0);
    uint64_t left = tinct_ir_evaluate(TINCT_OP_CAST, TINCT_I64, t->type, &counter);
    const uint32_t *taken = trial_fetch(t, words[1]);
    for (uint32_t k = 0; k <= COUNT; k++)
        trial_expect(t, TINCT_I32, k != left, taken[k], "the iterations that saw the value %u", k);
}

static const char by_adding[] = "%ticket = atomic $T add %counter 0 1 relaxed";
static const char by_exchange[] = "%next = add i32 %i 1; %next = cast $T %next;"
                                  "%ticket = atomic $T exchange %counter 0 %next acq_rel";
static const char by_cas[] =
    "%first = load $T %counter 0 relaxed; %seen = var $T %first; loop; %old = get $T %seen;"
    "%next = add $T %old 1; %found = cas $T %counter 0 %old %next acq_rel; %won = eq %found %old;"
    "if %won; break; end; set %seen %found; end; %ticket = get $T %seen";

/* Neighbouring cells share a word, which a narrow atomic must not disturb. */
static void compare_and_swap(trial *t)
{
    enum { COUNT = 1001 };
    tinct_program *program = trial_build(
        t, "params memory memory; task; %cells = buffer 0; %seen = buffer 1; parallel 0:i64 1001;"
           "%i = index i64 0; %at = mul i64 %i $S; %guess = load $T %seen %at acquire;"
           "%new = not $T %guess; fence seq_cst; %old = cas $T %cells %at %guess %new seq_cst;"
           "fence release; store %seen %at %old release; fence acquire; end");
    tinct_type type = t->type;
    uint32_t size = tinct_type_size(type);
    void *before = trial_random_items(t, type, COUNT);
    void *after = tinct_clone(&t->arena, before, COUNT, size);
    void *guesses = tinct_clone(&t->arena, before, COUNT, size);
    for (uint32_t k = 0; k < COUNT; k++) {
        uint64_t old = trial_item(type, before, k);
        if (k % 3)
            trial_set_item(type, after, k, ~old);
        else
            trial_set_item(type, guesses, k, old ^ (uint64_t)1 << k % (8 * size));
    }
    tinct_word words[] = {trial_buffer(t, before, COUNT * size),
                          trial_buffer(t, guesses, COUNT * size)};
    trial_run(t, program, words);
    trial_expect_items(t, type, after, words[0], "the cells");
    trial_expect_items(t, type, before, words[1], "the results of cas");
}

/* Enough work for threads to meet: in an inner loop, in a call, on the frame, and in small bins. */
static void contention(trial *t)
{
    enum { ROWS = 40000, BIN_TOTAL = 3 * ROWS / 16 };
    tinct_program *program = trial_build(
        t, "params memory:68; frame 8 results 8;"
           "function 0 memory; %m = ref 0; atomic i32 add %m 64 2 tag 2 relaxed;"
           "task; %bins = buffer 0; %frame = frame; parallel 0:i32 40000; %i = index i32 0;"
           "%k = for i32 0 3; %b = add i32 %i %k; %b = and i32 %b 15; %b = cast i64 %b;"
           "%b = mul i64 %b 4; atomic i32 add %bins %b 1 tag 1 relaxed;"
           "atomic i32 add %frame 0 1 tag 3 relaxed; end; call 0 %bins;"
           "atomic i32 max %frame 4 %i tag 4 relaxed; end");
    uint32_t expected[17] = {[16] = 2 * ROWS}, results[2];
    for (int k = 0; k < 16; k++)
        expected[k] = BIN_TOTAL;
    for (int round = 0; round < 3; round++) {
        tinct_word bins = trial_buffer(t, NULL, sizeof expected);
        tinct_launch_request request = TRIAL_REQUEST(&bins);
        request.results = results;
        EXECUTE(t, launch, program, &request);
        trial_expect(t, TINCT_I32, 3 * ROWS, results[0], "the sum in the frame");
        trial_expect(t, TINCT_I32, ROWS - 1, results[1], "the maximum in the frame");
        trial_expect_items(t, TINCT_I32, expected, bins, "the bins");
    }
}

/* A task that also reads the tag may not put its updates off. */
static void own_updates_are_seen(trial *t)
{
    enum { COUNT = 300 };
    tinct_program *program = trial_build(
        t, "params memory memory; task; %sum = buffer 0; %out = buffer 1; parallel 0:i64 300;"
           "%i = index i64 0; atomic i32 add %sum 0 1 tag 1 relaxed;"
           "%now = load i32 %sum 0 tag 1 relaxed; %c = lt 0:i32 %now; store %out %i %c tag 2; end");
    tinct_word words[] = {trial_buffer(t, NULL, 4), trial_buffer(t, NULL, COUNT)};
    trial_run(t, program, words);
    trial_expect_items(t, TINCT_I32, &(int32_t){COUNT}, words[0], "the sum");
    const uint8_t *saw = trial_fetch(t, words[1]);
    for (int k = 0; k < COUNT; k++)
        trial_expect(t, TINCT_U1, 1, saw[k], "whether iteration %d saw its own update", k);
}

enum { COUNTERS = 1 << TINCT_U16 | 1 << TINCT_I32 | 1 << TINCT_U64 };

const trial_case atomic_cases[] = {
    {.name = "atomics/reduce", .run = reductions, .types = TINCT_TYPES_ANY},
    {.name = "atomics/old-values", .run = old_values, .types = TINCT_TYPES_ANY},
    {.name = "atomics/cas", .run = compare_and_swap, .types = TINCT_TYPES_INTEGER},
    {.name = "atomics/tickets-by-add",
     .run = tickets,
     .types = COUNTERS | 1 << TINCT_F32,
     .data = by_adding},
    {.name = "atomics/tickets-by-exchange", .run = tickets, .types = COUNTERS, .data = by_exchange},
    {.name = "atomics/tickets-by-cas", .run = tickets, .types = COUNTERS, .data = by_cas},
    {.name = "atomics/contention", .run = contention},
    {.name = "atomics/own-updates", .run = own_updates_are_seen},
    {0},
};
