/*
 * allocations MODULE [DENSITY]: fails each step's allocations in turn: every one of the first
 * DENSITY, and then ever fewer. The step must succeed or say that memory ran out, it must work when
 * it is taken again, and nothing may leak. The cache is filled first, since LLVM aborts when it is
 * refused memory.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "resources.h"
#include "story.h"

typedef struct trial {
    story start;
    const step *failing;
    long allowed, refusals;
} trial;

static int problems;

static void complain(const trial *t, const char *problem)
{
    printf("%s of %s, refusing %s allocation %ld: %s\n", t->failing->name, t->start.path,
           t->refusals == 1 ? "only" : "all from", t->allowed, problem);
    problems++;
}

/* Gives whether the step asked for enough memory to be refused. */
static bool run(const trial *t)
{
    story s = t->start;
    for (const step *before = steps; before < t->failing && before < steps + SETTING_UP; before++)
        must(before->take(&s));
    refuse_memory(t->allowed, t->refusals);
    tinct_status status = t->failing->take(&s);
    bool refused = stop_refusing();
    const char *message = tinct_last_error()->message;
    if (status && status != TINCT_ERROR_MEMORY && !strstr(message, "memory"))
        complain(t, message);
    if (status)
        must(t->failing->take(&s));
    for (const step *after = t->failing + 1; after < steps + SETTING_UP; after++)
        must(after->take(&s));
    tinct_runtime_destroy(s.runtime);
    return refused;
}

/* The C library and LLVM keep a little from their first uses, and the heap wanders with the threads
 * whose stacks are kept. That may grow it several times running, but a leak comes every time. */
static bool run_without_leaks(const trial *t)
{
    enum { TRIES = 16 };
    for (int k = 0; k < TRIES; k++) {
        resources before = resources_held();
        bool refused = run(t);
        resources after = resources_held();
        if (after.heap <= before.heap && after.mapped <= before.mapped &&
            after.descriptors <= before.descriptors)
            return refused;
    }
    complain(t, "it leaks");
    return true;
}

static long fail_each(story start, long density)
{
    story warming = start;
    tell(&warming, steps);
    tinct_runtime_destroy(warming.runtime);

    long count = 0;
    for (trial t = {start, steps, 0, 0}; t.failing->name; t.failing++)
        for (int lasting = 0; lasting < 2; lasting++) {
            t.refusals = lasting ? LONG_MAX : 1;
            for (t.allowed = 0; run_without_leaks(&t); t.allowed += 1 + t.allowed / density)
                count++;
        }
    return count;
}

static void make_bundle(story s, const char *path)
{
    must(steps[0].take(&s));
    must(steps[1].take(&s));
    must(export_bundle(s.module, path));
    tinct_runtime_destroy(s.runtime);
}

int main(int argc, char **argv)
{
    EXPECT(argc >= 2);
    setlinebuf(stdout);
    long density = argc > 2 ? strtol(argv[2], NULL, 10) : 30;
    char bundle[32], scratch[32];
    snprintf(bundle, sizeof bundle, "%d.bundle", getpid());
    snprintf(scratch, sizeof scratch, "%d.scratch", getpid());
    story from_source = {.path = argv[1], .scratch = scratch};
    from_source.options.config = "{\"cpu\": {\"threads\": 2, \"always_use_threads\": true}}";
    story from_bundle = {.options = from_source.options, .path = bundle};
    make_bundle(from_source, bundle);

    long count = fail_each(from_source, density) + fail_each(from_bundle, density);
    printf("%ld failures, of which %d were mishandled\n", count, problems);
    remove(bundle);
    remove(scratch);
    return problems || count < 100;
}
