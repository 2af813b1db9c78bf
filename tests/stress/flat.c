/*
 * flat MODULE [ROUNDS]: memory, threads and descriptors stay level over that many runtimes, that
 * many modules in one runtime, a thousand times as many launches, and a twentieth as many
 * compilations. A launch asks for no memory at all.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "resources.h"
#include "story.h"

/* How far the heap may wander, however many rounds there are. */
enum { HEAP_SLACK = 2048, COMPILER_SLACK = 16 << 10, WARMING_ROUNDS = 5 };

static void cycle_runtime(story *s)
{
    story own = {.options = s->options, .path = s->path};
    tell(&own, steps);
    tinct_runtime_destroy(own.runtime);
}

static void cycle_module(story *s)
{
    tell(&(story){.path = s->path, .runtime = s->runtime}, steps + 1);
}

static void launch_many(story *s)
{
    tinct_kernel *total;
    must(tinct_module_kernel(s->module, "total", &total));
    for (int32_t k = 0, result = 0; k < 1000; k++) {
        must(tinct_launch(total, (tinct_value[]){tinct_int(k)}, 1, &result, sizeof result));
        EXPECT(result == k * CELLS * (CELLS - 1));
    }
}

/* A serial kernel of numbers, a parallel one, and one with an array and a template. */
static void launch_each_kind(story *s)
{
    tinct_kernel *twice, *add;
    tinct_array *x;
    must(tinct_module_kernel(s->module, "twice", &twice));
    must(tinct_module_kernel(s->module, "add", &add));
    must(tinct_module_field(s->module, "x", &x));
    float cells[CELLS] = {0}, result;
    tinct_view view = {.data = cells, .type = TINCT_F32, .rank = 1, .shape = (int64_t[]){CELLS}};
    must(tinct_launch(twice, (tinct_value[]){tinct_float(2)}, 1, &result, sizeof result));
    must(tinct_launch(add, (tinct_value[]){tinct_of_view(&view), tinct_of_array(x)}, 2, NULL, 0));
    launch_many(s);
}

static bool launches_allocate(story *s)
{
    launch_each_kind(s);
    refuse_memory(0, LONG_MAX);
    launch_each_kind(s);
    bool asked = stop_refusing();
    printf("launches %s for memory\n", asked ? "asked" : "did not ask");
    return asked;
}

static void compile_afresh(story *s)
{
    story own = {.options.config = "{\"cache\": {\"enabled\": false}}", .path = s->path};
    for (int k = 0; k < 3; k++)
        must(steps[k].take(&own));
    tinct_runtime_destroy(own.runtime);
}

static bool is_flat(const char *name, void (*round)(story *s), story *s, long rounds, long slack)
{
    for (int k = 0; k < WARMING_ROUNDS; k++)
        round(s);
    resources before = resources_held();
    for (long k = 0; k < rounds; k++)
        round(s);
    resources after = resources_held();
    printf("%ld rounds of %s: %+ld bytes of heap, %+ld mapped, %+ld threads, %+ld descriptors\n",
           rounds, name, after.heap - before.heap, after.mapped - before.mapped,
           after.threads - before.threads, after.descriptors - before.descriptors);
    /* A thread that has compiled ahead may not have quite ended. */
    return after.heap <= before.heap + slack && after.mapped <= before.mapped &&
           after.threads <= before.threads + 1 && after.descriptors == before.descriptors;
}

int main(int argc, char **argv)
{
    EXPECT(argc >= 2);
    setvbuf(stdout, NULL, _IONBF, 0);
    long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 200;
    story s = {.path = argv[1]};
    s.options.config = "{\"cpu\": {\"threads\": 2, \"always_use_threads\": true}}";
    bool flat = is_flat("runtimes", cycle_runtime, &s, rounds, HEAP_SLACK);
    for (int k = 0; k < 3; k++)
        must(steps[k].take(&s));
    flat &= is_flat("modules", cycle_module, &s, rounds, HEAP_SLACK);
    flat &= is_flat("1000 launches", launch_many, &s, rounds, HEAP_SLACK);
    flat &= !launches_allocate(&s);
    flat &= is_flat("compiling", compile_afresh, &s, rounds / 20, COMPILER_SLACK);
    tinct_runtime_destroy(s.runtime);
    return !flat;
}
