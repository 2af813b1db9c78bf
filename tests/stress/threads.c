/*
 * threads MODULE [ROUNDS]: eight threads compile, launch and destroy, on runtimes of their own and
 * on a shared one, and children of fork carry on with it. It is meant for ThreadSanitizer.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "story.h"

enum { THREADS = 8 };

/* ThreadSanitizer asks for these. It cannot see the atomics by which LLVM publishes its statics. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#pragma GCC visibility push(default)
const char *__tsan_default_suppressions(void);
const char *__tsan_default_options(void);
#pragma GCC visibility pop

const char *__tsan_default_suppressions(void)
{
    return "race:libLLVM";
}

const char *__tsan_default_options(void)
{
    return "die_after_fork=0";
}
/* NOLINTEND(bugprone-reserved-identifier) */

typedef struct crowd {
    story shared;
    long rounds;
    atomic_int running;
} crowd;

static void start(crowd *c, void *(*work)(void *), pthread_t threads[THREADS])
{
    c->running = THREADS;
    for (int k = 0; k < THREADS; k++)
        EXPECT(!pthread_create(&threads[k], NULL, work, c));
}

static void finish(pthread_t threads[THREADS])
{
    for (int k = 0; k < THREADS; k++)
        pthread_join(threads[k], NULL);
}

static void *use_own_runtime(void *data)
{
    const crowd *c = data;
    for (long k = 0; k < c->rounds; k++) {
        story s = {.options = c->shared.options, .path = c->shared.path};
        tell(&s, steps);
        tinct_runtime_destroy(s.runtime);
    }
    return NULL;
}

static void *use_shared_runtime(void *data)
{
    const crowd *c = data;
    for (long k = 0; k < c->rounds; k++)
        tell(&(story){.path = c->shared.path, .runtime = c->shared.runtime}, steps + 1);
    return NULL;
}

static void expect_total(tinct_kernel *total, int32_t times)
{
    int32_t result = 0;
    must(tinct_launch(total, (tinct_value[]){tinct_int(times)}, 1, &result, sizeof result));
    EXPECT(result == times * CELLS * (CELLS - 1));
}

static tinct_kernel *find_total(const crowd *c)
{
    tinct_kernel *total;
    must(tinct_module_kernel(c->shared.module, "total", &total));
    return total;
}

static void *use_shared_kernel(void *data)
{
    const crowd *c = data;
    must(tinct_module_prepare_ahead(c->shared.module));
    must(call(c->shared.module, "fill", NULL, 0));
    for (int32_t k = 0; k < 50 * c->rounds; k++)
        expect_total(find_total(c), k);
    return NULL;
}

/* Copies lock two runtimes, here in both orders. */
static void *copy_between_runtimes(void *data)
{
    const crowd *c = data;
    story s = {.options = c->shared.options, .path = c->shared.path};
    tinct_array *own, *shared;
    must(steps[0].take(&s));
    must(steps[1].take(&s));
    must(tinct_module_field(s.module, "x", &own));
    must(tinct_module_field(c->shared.module, "x", &shared));
    float value = 0;
    for (long k = 0; k < 20 * c->rounds; k++) {
        must(tinct_array_copy(own, shared));
        must(tinct_array_copy(shared, own));
    }
    must(tinct_array_get(own, (int64_t[]){9}, &value, sizeof value));
    EXPECT(value == 9);
    tinct_runtime_destroy(s.runtime);
    return NULL;
}

static void *spin(void *data)
{
    crowd *c = data;
    tinct_status status = call(c->shared.module, "spin", NULL, 0);
    EXPECT(status == TINCT_ERROR_CANCELLED);
    c->running--;
    return NULL;
}

static void cancel_endless_kernels(crowd *c)
{
    pthread_t threads[THREADS];
    start(c, spin, threads);
    for (; c->running; usleep(1000))
        tinct_runtime_cancel(c->shared.runtime);
    finish(threads);
}

static void *keep_launching(void *data)
{
    crowd *c = data;
    tinct_kernel *total = find_total(c);
    while (c->running)
        expect_total(total, 2);
    return NULL;
}

/* The other threads are somewhere in a launch, and one of them holds the runtime's lock. */
static void fork_among_launches(crowd *c)
{
    pthread_t threads[THREADS];
    tinct_kernel *total = find_total(c);
    start(c, keep_launching, threads);
    for (long k = 0; k < 4 * c->rounds; k++) {
        pid_t child = fork();
        if (!child) {
            alarm(120);
            expect_total(total, 5);
            _exit(0);
        }
        int status = -1;
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
    c->running = 0;
    finish(threads);
}

static void run_together(crowd *c, void *(*work)(void *))
{
    pthread_t threads[THREADS];
    start(c, work, threads);
    finish(threads);
}

int main(int argc, char **argv)
{
    EXPECT(argc >= 2);
    crowd c = {.shared.path = argv[1], .rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 2};
    c.shared.options.config = "{\"cpu\": {\"threads\": 3, \"always_use_threads\": true}}";
    run_together(&c, use_own_runtime);
    must(steps[0].take(&c.shared));
    run_together(&c, use_shared_runtime);
    must(steps[1].take(&c.shared));
    run_together(&c, use_shared_kernel);
    run_together(&c, copy_between_runtimes);
    fork_among_launches(&c);
    cancel_endless_kernels(&c);
    tinct_runtime_destroy(c.shared.runtime);
    return 0;
}
