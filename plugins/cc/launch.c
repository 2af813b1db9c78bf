/* The executor: a launch runs to its end before it returns. */
#include <fenv.h>

#include "code.h"
#include "device.h"
#include "support/run.h"

_Static_assert(sizeof(tk_word) == sizeof(tinct_word), "parameters are passed on as they are");

/* One launch, as the kernel's callbacks see it. */
typedef struct running {
    tinct_device *device;
    void *origin;
    os_mutex printing;
    void (*work)(void *data, uint32_t k); /* of the loop that the host's threads are running */
    void *data;
} running;

static void print(void *user, uint32_t site, const uint64_t *values, uint32_t count)
{
    running *run = user;
    const tinct_host *host = run->device->host;
    if (!host || !host->print)
        return;
    os_lock(&run->printing);
    host->print(host->user, run->origin, site, values, count);
    os_unlock(&run->printing);
}

/* A host's thread may flush subnormals, round otherwise or trap. Gives what to put back. */
static fenv_t enter_default_arithmetic(void)
{
    fenv_t hosts;
    (void)fegetenv(&hosts);
    (void)fesetenv(FE_DFL_ENV);
    return hosts;
}

static void leave_default_arithmetic(const fenv_t *hosts)
{
#ifdef __x86_64__
    __asm__ volatile("emms"); /* GCC 12 can spill to an MMX register and leave the x87 unusable */
#endif
    (void)fesetenv(hosts);
}

static void work_for_host(void *user, uint32_t k)
{
    const running *run = user;
    fenv_t hosts = enter_default_arithmetic();
    run->work(run->data, k);
    leave_default_arithmetic(&hosts);
}

static void spread(void *user, uint32_t count, void (*work)(void *data, uint32_t k), void *data)
{
    running *run = user;
    const tinct_host *host = run->device->host;
    if (host && host->parallel_for) {
        run->work = work;
        run->data = data;
        host->parallel_for(host->user, count, work_for_host, run);
    } else {
        team_run(&run->device->team, count, work, data);
    }
}

static tinct_status report(const tk_launch *state, int outcome, void *origin, tinct_error *error)
{
    if (outcome == TK_CANCELLED)
        return tinct_fail(error, TINCT_ERROR_CANCELLED, "the launch was cancelled");
    if (outcome == TK_OUT_OF_MEMORY)
        return tinct_fail(error, TINCT_ERROR_MEMORY, "out of memory for a task's scratch space");
    error->fault = (tinct_fault){.origin = origin, .site = state->site, .count = state->count};
    memcpy(error->fault.values, state->values, state->count * sizeof *state->values);
    return tinct_fail(error, TINCT_ERROR_FAULT, "the kernel faulted at site %u", state->site);
}

static tinct_status launch(tinct_device *device, tinct_program *program,
                           const tinct_launch_request *request, tinct_error *error)
{
    running run = {device, request->origin, .work = NULL};
    tk_launch *state = &device->launch;
    atomic_store(&state->state, TK_RUNNING); /* forgets a `cancel` that found nothing to stop */
    state->params = (const tk_word *)request->params;
    state->frame = program->frame;
    state->seed = request->seed;
    state->counter = request->counter;
    state->user = &run;
    state->print = print;
    state->spread = spread;
    state->stack_room = stack_room;

    fenv_t hosts = enter_default_arithmetic();
    int outcome = tk_run(state, program->kernel);
    leave_default_arithmetic(&hosts);
    state->user = NULL;
    if (outcome != TK_RUNNING)
        return report(state, outcome, request->origin, error);
    if (request->results)
        memcpy(request->results, program->frame, program->kernel->result_size);
    return TINCT_OK;
}

static void cancel(tinct_device *device)
{
    tk_stop(&device->launch, TK_CANCELLED);
}

const tinct_executor_table cc_executor_table = {TINCT_HEADER(tinct_executor_table),
                                                TINCT_HOST_MEMORY_SLOTS, .launch = launch,
                                                .cancel = cancel};
