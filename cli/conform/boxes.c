/* Cases: `parallel` visits each point of its box once, and no other. */
#include <inttypes.h>

#include "trial.h"

typedef struct range {
    int64_t from, to;
} range;

/* Counts the visits to each point in row-major order, and those to no point in buffer 1. */
static const char *counting_kernel(trial *t, uint32_t axes, const range *fixed, const char *hints)
{
    tinct_text ir = {.arena = &t->arena};
    tinct_appendf(&ir, "params memory memory");
    for (uint32_t k = 0; k < 2 * axes; k++)
        tinct_appendf(&ir, " $T");
    tinct_appendf(&ir, "; task; %%counts = buffer 0; %%strays = buffer 1;");
    for (uint32_t k = 0; k < axes; k++) {
        if (fixed)
            tinct_appendf(&ir, "%%from%u = const $T %" PRId64 "; %%to%u = const $T %" PRId64 ";", k,
                          fixed[k].from, k, fixed[k].to);
        else
            tinct_appendf(&ir, "%%from%u = param $T %u; %%to%u = param $T %u;", k, 2 + 2 * k, k,
                          3 + 2 * k);
    }
    tinct_appendf(&ir, "parallel");
    for (uint32_t k = 0; k < axes; k++)
        tinct_appendf(&ir, " %%from%u %%to%u", k, k);
    tinct_appendf(&ir, " %s; %%at = const $T 0;", hints);
    for (uint32_t k = 0; k < axes; k++)
        tinct_appendf(&ir,
                      "%%i = index $T %u; %%i = sub $T %%i %%from%u; %%n = sub $T %%to%u %%from%u;"
                      "%%c = inside %%i %%n; if %%c; else; store %%strays 0 1:i32 tag 1 relaxed;"
                      "return; end; %%at = mul $T %%at %%n; %%at = add $T %%at %%i;",
                      k, k, k, k);
    tinct_appendf(&ir, "%%at = cast i64 %%at; %%at = mul i64 %%at 4;"
                       "atomic i32 add %%counts %%at 1 relaxed; end");
    return ir.chars;
}

static void visit(trial *t, tinct_program *program, uint32_t axes, const range *box)
{
    tinct_word params[2 + 2 * TINCT_IR_MAX_AXES];
    tinct_text what = {.arena = &t->arena};
    uint64_t points = 1;
    for (uint32_t k = 0; k < axes; k++) {
        points *= box[k].from < box[k].to ? (uint64_t)box[k].to - (uint64_t)box[k].from : 0;
        params[2 + 2 * k] = (tinct_word){.bits = trial_number(t->type, box[k].from)};
        params[3 + 2 * k] = (tinct_word){.bits = trial_number(t->type, box[k].to)};
        tinct_appendf(&what, "[%" PRId64 ", %" PRId64 ") ", box[k].from, box[k].to);
    }
    params[0] = trial_buffer(t, NULL, points * sizeof(uint32_t));
    params[1] = trial_buffer(t, NULL, sizeof(uint32_t));
    trial_run(t, program, params);
    const uint32_t *strays = trial_fetch(t, params[1]);
    REQUIRE(t, !*strays, "an iteration ran outside the box %s", what.chars);
    const uint32_t *counts = trial_fetch(t, params[0]);
    for (uint64_t k = 0; k < points; k++)
        trial_expect(t, TINCT_I32, 1, counts[k], "visits to point %" PRIu64 " of the box %s", k,
                     what.chars);
    trial_free_buffers(t);
}

static int64_t largest_index(const trial *t)
{
    return t->type == TINCT_I32 ? INT32_MAX : INT64_MAX;
}

static void one_axis(trial *t)
{
    int64_t most = largest_index(t), least = -most - 1;
    tinct_program *program = trial_build(t, counting_kernel(t, 1, NULL, ""));
    for (size_t k = 0; k < TINCT_COUNT(trial_sizes); k++) {
        int64_t n = trial_sizes[k];
        range boxes[] = {{0, n}, {-5, n - 5}, {most - n, most}, {least, least + n}, {n, -n}};
        for (size_t b = 0; b < TINCT_COUNT(boxes); b++)
            visit(t, program, 1, &boxes[b]);
    }
    visit(t, program, 1, &(range){most, least});
    visit(t, program, 1, &(range){most / 3, most / 3 + 100003});
}

static void many_axes(trial *t)
{
    int64_t most = largest_index(t), least = -most - 1;
    range ranges[] = {{0, 1}, {-3, 4}, {most - 17, most}, {least, least + 2}, {4, 1}, {5, 38}};
    uint32_t count = TINCT_COUNT(ranges);
    tinct_program *program = trial_build(t, counting_kernel(t, 2, NULL, ""));
    for (uint32_t k = 0; k < count * count; k++)
        visit(t, program, 2, (range[]){ranges[k / count], ranges[k % count]});
    visit(t, program, 2, (range[]){{0, 3001}, {0, 3}});
    visit(t, program, 2, (range[]){{0, 2}, {0, 20011}});
    visit(t, program, 2, (range[]){{least, most}, {0, 0}});
    program = trial_build(t, counting_kernel(t, 3, NULL, ""));
    for (uint32_t k = 0; k < count * count * count; k += 5)
        visit(t, program, 3,
              (range[]){ranges[k / count / count], ranges[k / count % count], ranges[k % count]});
}

static void constant_boxes(trial *t)
{
    static const struct {
        uint32_t axes;
        const char *hints;
        range box[TINCT_IR_MAX_AXES];
    } boxes[] = {
        {1, "block 7", {{-9, 1000}}},
        {2, "threads 1", {{0, 33}, {0, 64}}},
        {2, "threads 3 block 4096", {{1, 700}, {-1, 2}}},
        {2, "", {{3, 1}, {3, 1}}},
        {12,
         "",
         {{0, 2},
          {1, 2},
          {-1, 2},
          {0, 1},
          {0, 2},
          {7, 8},
          {0, 2},
          {0, 1},
          {0, 3},
          {0, 1},
          {0, 2},
          {0, 5}}},
    };
    for (size_t k = 0; k < TINCT_COUNT(boxes); k++) {
        const char *source = counting_kernel(t, boxes[k].axes, boxes[k].box, boxes[k].hints);
        visit(t, trial_build(t, source), boxes[k].axes, boxes[k].box);
    }
}

/* A count of points that wraps to zero would skip the loop. The fault ends it at once. */
static void huge_boxes(trial *t)
{
    tinct_program *program = trial_build(t, "params i32 i32; task; %from = param i32 0;"
                                            "%to = param i32 1; parallel %from %to %from %to;"
                                            "check 0 site 1; end");
    range boxes[] = {{0, 65536}, {INT32_MIN, 0}};
    for (size_t k = 0; k < TINCT_COUNT(boxes); k++) {
        tinct_word params[] = {trial_i32(boxes[k].from), trial_i32(boxes[k].to)};
        tinct_launch_request request = TRIAL_REQUEST(params);
        trial_expect_status(t, TINCT_ERROR_FAULT, trial_try(t, program, &request),
                            "a launch of 2^32 or more iterations that all fault");
    }
}

/* clang-format off */
#define AT(row, column) "%k = add i32 " row " " column "; %k = cast i64 %k; %k = mul i64 %k 4;"
#define TAKE(row, column) AT(row, column) "%v = load i32 %in %k tag 1; %s = get i32 %sum;"         \
                                          "%s = mul i32 %s 31; %s = add i32 %s %v; set %sum %s;"

/* Edges and interior: a wrapped, a clamped and a guarded neighbour on each axis. */
static const char stencil[] =
    "params memory memory i32 i32;"
    "task; %out = buffer 0; %in = buffer 1; %h = param i32 2; %w = param i32 3;"
    "%bottom = sub i32 %h 1; %right = sub i32 %w 1;"
    "parallel 0:i32 %h 0 %w; %y = index i32 0; %x = index i32 1; %row = mul i32 %y %w;"
    "%sum = var i32 0; %west = sub i32 %x 1; %east = add i32 %x 2; %south = add i32 %y 1;"
    "%a = mod i32 %west %w; %b = mod i32 %south %h; %b = mul i32 %b %w;" TAKE("%b", "%a")
    "%a = min i32 %east %right; %b = min i32 %south %bottom; %b = mul i32 %b %w;" TAKE("%b", "%a")
    "%a = max i32 %west 0;" TAKE("%row", "%a")
    "%c = lt %east %w; %d = lt 0:i32 %y; %c = and u1 %c %d; if %c; %b = sub i32 %row %w;"
    TAKE("%b", "%east") "end;"
    AT("%row", "%x") "%s = get i32 %sum; store %out %k %s; end";
/* clang-format on */

static uint32_t stencil_model(const uint32_t *in, int h, int w, int y, int x)
{
    uint32_t sum = in[(y + 1) % h * w + (x + w - 1) % w];
    sum = sum * 31 + in[(y + 1 < h ? y + 1 : y) * w + (x + 2 < w ? x + 2 : w - 1)];
    sum = sum * 31 + in[y * w + (x ? x - 1 : 0)];
    return x + 2 < w && y > 0 ? sum * 31 + in[(y - 1) * w + x + 2] : sum;
}

static void neighbours(trial *t)
{
    tinct_program *program = trial_build(t, stencil);
    for (size_t k = 0; k < 2 * TINCT_COUNT(trial_sizes); k++) {
        int w = trial_sizes[k / 2], h = k % 2 ? 9 : 1;
        const uint32_t *in = trial_random_items(t, TINCT_U32, (size_t)h * w);
        uint32_t *expected = TINCT_NEW(&t->arena, uint32_t, (size_t)h *w);
        for (int at = 0; at < h * w; at++)
            expected[at] = stencil_model(in, h, w, at / w, at % w);
        tinct_word out = trial_buffer(t, NULL, sizeof *in * h * w);
        tinct_word source = trial_fenced_buffer(t, in, out.size, k % 4 == 1);
        trial_run(t, program, WORDS(out, source, trial_i32(h), trial_i32(w)));
        trial_expect_items(t, TINCT_U32, expected, out,
                           tinct_format(&t->arena, "a grid of %d by %d", h, w));
    }
}

const trial_case box_cases[] = {
    {.name = "boxes/one-axis", .run = one_axis, .types = TINCT_TYPES_INDEX},
    {.name = "boxes/many-axes", .run = many_axes, .types = TINCT_TYPES_INDEX},
    {.name = "boxes/constant", .run = constant_boxes, .types = 1 << TINCT_I32},
    {.name = "boxes/huge", .run = huge_boxes},
    {.name = "boxes/neighbours", .run = neighbours},
    {0},
};
