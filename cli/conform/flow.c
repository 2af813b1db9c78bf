/* Cases: control flow, variables, locals and calls, where neighbouring iterations part ways. */
#include "trial.h"

enum { UNTOUCHED = -77 };

/* The body has %i, the iteration; %x, its own input below 256; and %u, an input that all share. It
 * leaves its result in the variable %r, which starts at 0. The model says the same in C. */
typedef struct flow {
    const char *body;
    int32_t (*model)(int32_t i, int32_t x, int32_t u);
    const char *functions;
    const char *before; /* `parallel` */
} flow;

/* Lanes that all differ, all agree, agree in runs, and agree but for a few. */
static int32_t input(trial *t, int pattern, int32_t i)
{
    int32_t random = (int32_t)(trial_random(t) % 256);
    int32_t inputs[] = {random, 0, 255, i / 24 * 37 % 256, i % 29 == 2 ? random : 6};
    return inputs[pattern];
}

static void run_flow(trial *t)
{
    const flow *f = t->data;
    const char *source = tinct_format(
        &t->arena,
        "params memory memory i32 i32; %s; task; %%out = buffer 0; %%in = buffer 1;"
        "%%n = param i32 2; %%u = param i32 3; %s; parallel 0:i32 %%n; %%i = index i32 0;"
        "%%wide = cast i64 %%i; %%own = mul i64 %%wide 4; %%x = load i32 %%in %%own tag 1;"
        "%%r = var i32 0; %s; %%result = get i32 %%r; store %%out %%own %%result; end",
        f->functions ? f->functions : "", f->before ? f->before : "", f->body);
    tinct_program *program = trial_build(t, source);
    for (size_t round = 0; round < 5 * TINCT_COUNT(trial_sizes); round++) {
        int32_t n = trial_sizes[round / 5], u = (int32_t)(round % 7);
        int32_t *in = TINCT_NEW(&t->arena, int32_t, n), *blank = TINCT_NEW(&t->arena, int32_t, n);
        for (int32_t i = 0; i < n; i++) {
            in[i] = input(t, (int)(round % 5), i);
            blank[i] = UNTOUCHED;
        }
        tinct_word out = trial_buffer(t, blank, n * sizeof *blank);
        tinct_word inputs = trial_fenced_buffer(t, in, n * sizeof *in, false);
        trial_run(t, program, WORDS(out, inputs, trial_i32(n), trial_i32(u)));
        const uint32_t *results = trial_fetch(t, out);
        for (int32_t i = 0; i < n; i++)
            trial_expect(t, TINCT_I32, (uint32_t)f->model(i, in[i], u), results[i],
                         "iteration %d of %d, which loads %d, when the last parameter is %d", i, n,
                         in[i], u);
        trial_free_buffers(t);
    }
}

#define ADD(value) "%sum = get i32 %r; %sum = add i32 %sum " value "; set %r %sum;"
#define IF_BIT(value, bit) "%c = and i32 " value " " bit "; %c = ne %c 0; if %c;"

static int32_t branches_model(int32_t i, int32_t x, int32_t u)
{
    int32_t r = x & 1 ? (u & 1 ? 1 : x & 2 ? 2 : 0) : i & 4 ? x : 0;
    return r + (u & 2 ? (x & 8 ? 100 : 200) : 0);
}

/* clang-format off */
static const flow branches = {
    .model = branches_model,
    .body = IF_BIT("%x", "1")
                IF_BIT("%u", "1") "set %r 1; else;" IF_BIT("%x", "2") "set %r 2; end; end;"
            "else;"
                IF_BIT("%i", "4") "set %r %x; else; end;"
            "end;"
            IF_BIT("%u", "2") IF_BIT("%x", "8") ADD("100") "else;" ADD("200") "end; end",
};

static int32_t collatz_model(int32_t i, int32_t x, int32_t u)
{
    int32_t steps = 0;
    for (x += i % 2 + u; x > 1; steps++)
        x = x & 1 ? 3 * x + 1 : x / 2;
    return steps;
}

static const flow collatz = {
    .model = collatz_model,
    .body = "%s = mod i32 %i 2; %s = add i32 %s %u; %s = add i32 %s %x; %v = var i32 %s;"
            "loop; %y = get i32 %v; %c = le %y 1; if %c; break; end;"
                ADD("1")
                IF_BIT("%y", "1") "%z = mul i32 %y 3; %z = add i32 %z 1; set %v %z; continue; end;"
                "%z = shr i32 %y 1; set %v %z;"
            "end",
};

static int32_t nested_model(int32_t i, int32_t x, int32_t u)
{
    int32_t r = 0;
    for (int32_t a = x % 3; a < u + 2; a++) {
        if ((a + i) & 2)
            continue;
        for (int32_t b = -2; b < x % 11; b++) {
            if (b == a + 3)
                break;
            if (!((b ^ x) & 1))
                r += b * a + 1;
        }
        if (r > 20)
            break;
        r += 3;
    }
    return r;
}

static const flow nested = {
    .model = nested_model,
    .body = "%from = mod i32 %x 3; %to = add i32 %u 2; %a = for i32 %from %to;"
                "%s = add i32 %a %i;" IF_BIT("%s", "2") "continue; end;"
                "%to = mod i32 %x 11; %b = for i32 -2 %to;"
                    "%s = add i32 %a 3; %c = eq %b %s; if %c; break; end;"
                    "%s = xor i32 %b %x;" IF_BIT("%s", "1") "continue; else;"
                    "%p = mul i32 %b %a; %p = add i32 %p 1;" ADD("%p") "end;"
                "end;"
                "%now = get i32 %r; %c = lt 20:i32 %now; if %c; break; end;" ADD("3")
            "end",
};

/* What is set is the same in all lanes, but when they stop setting it is not. */
static int32_t last_seen_model(int32_t i, int32_t x, int32_t u)
{
    int32_t seen = x % 16 < u + 8 ? x % 16 : u + 7;
    return seen * 1000 + (x & 16 ? u : 5) + (i & 1 ? i + 9 : i);
}

static const flow last_seen = {
    .model = last_seen_model,
    .body = "%seen = var i32 -1; %stop = mod i32 %x 16; %to = add i32 %u 8;"
            "%k = for i32 0 %to; set %seen %k; %c = eq %k %stop; if %c; break; end; end;"
            "%s = get i32 %seen; %s = mul i32 %s 1000;" ADD("%s")
            "%v = var i32 5;" IF_BIT("%x", "16") "set %v %u; end; %s = get i32 %v;" ADD("%s")
            "%v = var i32 %i;" IF_BIT("%i", "1") "%s = add i32 %i 9; set %v %s; end;"
            "%s = get i32 %v;" ADD("%s"),
};

static int32_t early_return_model(int32_t i, int32_t x, int32_t u)
{
    return i % 5 == u || x % 8 < u ? UNTOUCHED : x & 64 ? 64 : u;
}

static const flow early_return = {
    .model = early_return_model,
    .body = "%s = mod i32 %i 5; %c = eq %s %u; if %c; return; end; %low = mod i32 %x 8;"
            "%k = for i32 0 %u; loop; %c = eq %k %low; if %c; return; end; break; end;" ADD("1")
            "end;"
            IF_BIT("%x", "64") "store %out %own 64:i32; return; end",
};

static int32_t extreme_bounds_model(int32_t i, int32_t x, int32_t u)
{
    return x % 4 + 10 * u + 100 * (i % 3);
}

static const flow extreme_bounds = {
    .model = extreme_bounds_model,
    .body = "%s = mod i32 %x 4; %from = sub i32 2147483647 %s;"
            "for i32 %from 2147483647;" ADD("1") "end;"
            "%to = add i32 -2147483648 %u; for i32 -2147483648 %to;" ADD("10") "end;"
            "for i32 %from %to;" ADD("7777") "end;"
            "%s = mod i64 %wide 3; %from = sub i64 9223372036854775807 %s;"
            "for i64 %from 9223372036854775807;" ADD("100") "end",
};

/* Inside these loops the counter can have only one value, but not in the tests of their bounds. */
static int32_t single_round_model(int32_t i, int32_t x, int32_t u)
{
    return (x & 1 ? 0 : 1) + (x % 4 == 0 ? 10 : 0) + (i == 0 ? 100 : 0) + (u == 0 ? 1000 : 0);
}

static const flow single_round = {
    .model = single_round_model,
    .body = "for i32 0 1;" IF_BIT("%x", "1") "continue; end;" ADD("1") "end;"
            "%from = and i32 %x 3; for i32 %from 1;" ADD("10") "end;"
            "for i32 %i 1;" ADD("100") "end;"
            "%from = and i32 %u 7; for i32 %from 1;" ADD("1000") "end",
};

/* A value keeps what a variable held when it was read, and so does a loop's bound. */
static int32_t variables_model(int32_t i, int32_t x, int32_t u)
{
    int32_t a = i, b = x, r = 0;
    for (int32_t k = 0; k < x % 5 + u; k++) {
        int32_t old = a;
        a = b;
        b = old;
        r += (k + x) & 1 ? 9 : 2;
    }
    return r + 3 * a - b;
}

static const flow variables = {
    .model = variables_model,
    .body = "%a = var i32 %i; %b = var i32 %x; %s = mod i32 %x 5; %s = add i32 %s %u;"
            "%bound = var i32 %s; %to = get i32 %bound; %k = for i32 0 %to; set %bound 0;"
                "%p = get i32 %a; %q = get i32 %b; set %a %q; set %b %p;"
                "%fresh = var u1 0; %s = add i32 %k %x;" IF_BIT("%s", "1") "set %fresh 1; end;"
                "%f = get u1 %fresh; %s = select i32 %f 9 2;" ADD("%s")
            "end;"
            "%p = get i32 %a; %p = mul i32 %p 3; %q = get i32 %b; %s = sub i32 %p %q;" ADD("%s"),
};

static int32_t locals_model(int32_t i, int32_t x, int32_t u)
{
    int32_t r = 0;
    for (int32_t k = 0; k < 3; k++) {
        int32_t cells[7] = {0};
        cells[(x + k) % 7] = i;
        if (x & 8)
            cells[u] += 5;
        r += cells[x % 7] + cells[2] + cells[u] + ((x + k) % 3 == 1 ? 200 : 0);
    }
    return r;
}

static const flow locals = {
    .model = locals_model,
    .body = "%y = cast i64 %x; %shared = cast i64 %u; %shared = mul i64 %shared 4;"
            "%k = for i64 0 3; %bytes = local u8 3; %cells = local i32 7; %s = add i64 %y %k;"
                "%at = mod i64 %s 3; store %bytes %at 200:u8 tag 3;"
                "%at = mod i64 %s 7; %at = mul i64 %at 4; store %cells %at %i tag 2;"
                IF_BIT("%x", "8")
                    "%v = load i32 %cells %shared tag 2; %v = add i32 %v 5;"
                    "store %cells %shared %v tag 2;"
                "end;"
                "%at = mod i64 %y 7; %at = mul i64 %at 4; %v = load i32 %cells %at tag 2;" ADD("%v")
                "%v = load i32 %cells 8 tag 2;" ADD("%v")
                "%v = load i32 %cells %shared tag 2;" ADD("%v")
                "%v = load u8 %bytes 1 tag 3; %v = cast i32 %v;" ADD("%v")
            "end",
};

static int32_t largest_local_model(int32_t i, int32_t x, int32_t u)
{
    return (x == 255 ? i : 0) + (x == u ? i : 0);
}

static const flow largest_local = {
    .model = largest_local_model,
    .body = "%cells = local i32 4096; %at = cast i64 %x; %at = mul i64 %at 64;"
            "%at = add i64 %at 60; store %cells %at %i tag 2;"
            "%v = load i32 %cells 16380 tag 2;" ADD("%v")
            "%at = cast i64 %u; %at = mul i64 %at 64; %at = add i64 %at 60;"
            "%v = load i32 %cells %at tag 2;" ADD("%v"),
};

static int32_t scratch_model(int32_t i, int32_t x, int32_t u)
{
    return i + 3 * (x % (u + 5));
}

static const flow scratch = {
    .model = scratch_model,
    .before = "%count = add i32 %u 5; %cells = cast i64 %count; %size = mul i64 %cells 8;"
              "%room = scratch %size",
    .body = "%k = for i64 0 %cells; %v = mul i64 %k 3; %v = add i64 %v %wide; %at = mul i64 %k 8;"
                "store %room %at %v tag 2;"
            "end;"
            "%at = mod i32 %x %count; %at = cast i64 %at; %at = mul i64 %at 8;"
            "%v = load i64 %room %at tag 2; %v = cast i32 %v; set %r %v",
};

static int32_t calls_model(int32_t i, int32_t x, int32_t u)
{
    return (x & 1 ? (x & 2 ? i : x & 4 ? u : 0) : 1) + x + 1;
}

static const flow calls = {
    .model = calls_model,
    .functions = "function 0 i32 i64 -> i32; %x = arg i32 0;"
                     IF_BIT("%x", "2") "%i = arg i64 1; %i = cast i32 %i; return %i; end;"
                     IF_BIT("%x", "4") "%u = param i32 3; return %u; end;"
                 "function 1 u1 f32 i8 -> f32; %c = arg u1 0; %a = arg f32 1; %b = arg i8 2;"
                     "%b = cast f32 %b; %s = sub f32 %a %b; %s = select f32 %c %s -1; return %s",
    .body = IF_BIT("%x", "1") "%v = call i32 0 %x %wide; set %r %v; else; set %r 1; end;"
            "%v = cast f32 %x; %v = call f32 1 1:u1 %v -1:i8; %v = cast i32 %v;" ADD("%v"),
};

static int32_t references_model(int32_t i, int32_t x, int32_t u)
{
    return (x & 1 ? i + u : 0) + (x & 2 ? UNTOUCHED + x : UNTOUCHED);
}

static const flow references = {
    .model = references_model,
    .functions = "function 0 memory i64 i32; %m = ref 0; %at = arg i64 1; %v = arg i32 2;"
                     "%old = load i32 %m %at; %v = add i32 %old %v; store %m %at %v;"
                 "function 1 memory i32; %m = ref 0; %v = arg i32 1; call 0 %m 4:i64 %v",
    .body = "%cells = local i32 2;"
            IF_BIT("%x", "1") "call 0 %cells 4:i64 %i; call 1 %cells %u; end;"
            IF_BIT("%x", "2") "call 0 %out %own %x; end;"
            "%v = load i32 %cells 4;" ADD("%v") "%v = load i32 %out %own;" ADD("%v"),
};

static int32_t fibonacci(int32_t n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static int32_t recursion_model(int32_t i, int32_t x, int32_t u)
{
    return fibonacci(x % 7) + (i % 64 == u ? x * (x + 1) / 2 : 0);
}

/* Functions 1 and 2 call each other, and each call has a local of its own. */
static const flow recursion = {
    .model = recursion_model,
    .functions = "function 0 i32 -> i32; %n = arg i32 0; %c = lt %n 2; if %c; return %n; end;"
                     "%a = sub i32 %n 1; %a = call i32 0 %a; %b = sub i32 %n 2;"
                     "%b = call i32 0 %b; %s = add i32 %a %b; return %s;"
                 "function 1 i32 -> i32; %n = arg i32 0; %c = lt 0:i32 %n; if %c;"
                     "%keep = local i32 1; store %keep 0 %n tag 2; %s = call i32 2 %n;"
                     "%v = load i32 %keep 0 tag 2; %s = add i32 %s %v; return %s; end;"
                 "function 2 i32 -> i32; %n = arg i32 0; %n = sub i32 %n 1; %s = call i32 1 %n;"
                     "return %s",
    .body = "%s = mod i32 %x 7; %v = call i32 0 %s; set %r %v;"
            "%s = mod i32 %i 64; %c = eq %s %u; if %c; %v = call i32 1 %x;" ADD("%v") "end",
};

/* Lanes that are switched off hold values that would trap, fault or never end. */
static int32_t idle_lanes_model(int32_t i, int32_t x, int32_t u)
{
    return x % 4 ? 1000 / (x % 4) + x % 4 + (u > 100 ? i : 0) : 0;
}

static const flow idle_lanes = {
    .model = idle_lanes_model,
    .body = "%d = mod i32 %x 4; %live = ne %d 0; if %live;"
                "check %live site 1; %q = div i32 1000 %d; set %r %q; %v = var i32 %d;"
                "loop;" ADD("1")
                    "%s = get i32 %v; %c = eq %s 1; if %c; break; end;"
                    "%s = sub i32 %s 1; %s = max i32 %s 0; set %v %s;"
                "end;"
            "end;"
            "%never = lt 255:i32 %x; if %never;"
                "%far = load i32 %in 1099511627776 tag 1; store %out -1099511627776 %far;"
                "check 0 site 2; loop; end;"
            "end",
};
/* clang-format on */

const trial_case flow_cases[] = {
    {.name = "flow/branches", .run = run_flow, .data = &branches},
    {.name = "flow/loop", .run = run_flow, .data = &collatz},
    {.name = "flow/nested-loops", .run = run_flow, .data = &nested},
    {.name = "flow/divergent-exits", .run = run_flow, .data = &last_seen},
    {.name = "flow/return", .run = run_flow, .data = &early_return},
    {.name = "flow/extreme-bounds", .run = run_flow, .data = &extreme_bounds},
    {.name = "flow/single-round", .run = run_flow, .data = &single_round},
    {.name = "flow/variables", .run = run_flow, .data = &variables},
    {.name = "flow/idle-lanes", .run = run_flow, .data = &idle_lanes},
    {.name = "flow/locals", .run = run_flow, .data = &locals},
    {.name = "flow/largest-local", .run = run_flow, .data = &largest_local},
    {.name = "flow/scratch", .run = run_flow, .data = &scratch},
    {.name = "calls/results", .run = run_flow, .data = &calls},
    {.name = "calls/references", .run = run_flow, .data = &references},
    {.name = "calls/recursion", .run = run_flow, .data = &recursion},
    {0},
};
