/*
 * Times launches. No backend has to help: each task becomes a kernel of its own, with a buffer in
 * place of the frame that they shared.
 */
#include <stdlib.h>
#include <string.h>

#include "profiler.h"

typedef struct timed_task {
    const char *name;
    program *code;
    timer *timer;
} timed_task;

typedef struct timed_kernel {
    TINCT_LIST(timed_task) tasks; /* none, if it is timed only as a whole */
    bool is_split;                /* so each task has its code */
    tinct_word *words;
    tinct_buffer frame;
    uint32_t result_size;
} timed_kernel;

/* Splitting. */

typedef struct timing {
    const tinct_kernel *kernel;
    specialisation *chosen;
    tinct_arena *scratch;
    const program_source *source;
} timing;

static tinct_function without_frame(tinct_arena *arena, tinct_function code, uint32_t param)
{
    code.body.items = tinct_clone(arena, code.body.items, code.body.count, sizeof(tinct_inst));
    for (tinct_inst *inst = code.body.items; inst < code.body.items + code.body.count; inst++)
        if (inst->op == TINCT_OP_FRAME)
            *inst = (tinct_inst){.op = TINCT_OP_BUFFER, .index = param};
    return code;
}

static tinct_ir one_task(tinct_arena *arena, const tinct_ir *whole, uint32_t task)
{
    tinct_ir ir = {.math = whole->math};
    uint32_t frame = whole->params.count;
    for (uint32_t k = 0; k < frame; k++)
        TINCT_PUSH(arena, ir.params, whole->params.items[k]);
    TINCT_PUSH(arena, ir.params, (tinct_param){TINCT_VOID, whole->frame_size});
    for (uint32_t k = 0; k < whole->functions.count; k++)
        TINCT_PUSH(arena, ir.functions, without_frame(arena, whole->functions.items[k], frame));
    TINCT_PUSH(arena, ir.tasks, without_frame(arena, whole->tasks.items[task], frame));
    return ir;
}

static const char *name_task(tinct_arena *arena, const tinct_ir *ir, uint32_t number)
{
    const tinct_function *task = &ir->tasks.items[number];
    tinct_ref loop = tinct_ir_parallel(task);
    const char *origin = loop == TINCT_NO_REF ? NULL : task->body.items[loop].origin;
    for (tinct_ref at = 0; !origin && at < task->body.count; at++)
        if (tinct_ops[task->body.items[at].op].effect == TINCT_EFFECT_WRITES)
            origin = task->body.items[at].origin;
    return tinct_format(arena, "%u %s%s%s", number, loop == TINCT_NO_REF ? "serial" : "parallel",
                        origin ? " " : "", origin ? origin : "");
}

static void split_kernel(void *data)
{
    const timing *job = data;
    tinct_runtime *runtime = job->kernel->module->runtime;
    tinct_arena *keep = &job->kernel->module->arena, *scratch = job->scratch;
    const program_source *whole = job->source;
    const tinct_ir *ir =
        whole->parsed ? whole->parsed : tinct_ir_read(scratch, whole->ir, whole->ir_size);
    timed_kernel *self = job->chosen->timed = TINCT_NEW(keep, timed_kernel, 1);
    for (uint32_t k = 0; k < ir->tasks.count; k++)
        TINCT_PUSH(keep, self->tasks, (timed_task){.name = name_task(keep, ir, k)});
    if (ir->tasks.count < 2)
        return;
    self->words = TINCT_NEW(keep, tinct_word, ir->params.count + 1);
    self->result_size = ir->result_size;
    for (uint32_t k = 0; k < ir->tasks.count; k++) {
        tinct_ir part = one_task(scratch, ir, k);
        program_source source;
        raise_reported(scratch, program_describe(scratch, &part, &source));
        raise_reported(scratch, program_acquire(runtime, &source, job->kernel->info.name,
                                                &self->tasks.items[k].code));
    }
    raise_reported(scratch, runtime_allocate(runtime, ir->frame_size + 1, &self->frame));
    self->is_split = true;
}

/* Either arena may raise. */
static void split_under_both(void *data)
{
    const timing *job = data;
    raise_reported(&job->kernel->module->arena, attempt(job->scratch, split_kernel, data));
}

void profile_kernel(const tinct_kernel *kernel, specialisation *made, tinct_arena *scratch,
                    const program_source *source)
{
    tinct_runtime *runtime = kernel->module->runtime;
    if (!runtime->profiling || !source->ir ||
        !attempt(&kernel->module->arena, split_under_both,
                 &(timing){kernel, made, scratch, source}))
        return;
    runtime_log(runtime, TINCT_LOG_WARNING, tinct_last_error()->message);
    profile_forget(runtime, made);
}

void profile_forget(tinct_runtime *runtime, specialisation *gone)
{
    const timed_kernel *self = gone->timed;
    for (uint32_t k = 0; self && k < self->tasks.count; k++)
        if (self->tasks.items[k].code)
            program_release(runtime, self->tasks.items[k].code);
    if (self && self->is_split)
        runtime_deallocate(runtime, &self->frame);
    gone->timed = NULL;
}

/* Launching. */

static timer *new_timer(tinct_arena *arena, const char *kernel, const char *task)
{
    timer *made = TINCT_NEW(arena, timer, 1);
    made->use.kernel = tinct_format(arena, "%s", kernel);
    made->use.task = task ? tinct_format(arena, "%s", task) : NULL;
    return made;
}

static timer *task_timer(tinct_arena *arena, timer *whole, const char *name)
{
    for (uint32_t k = 0; k < whole->tasks.count; k++)
        if (!strcmp(whole->tasks.items[k]->use.task, name))
            return whole->tasks.items[k];
    TINCT_PUSH(arena, whole->tasks, new_timer(arena, whole->use.kernel, name));
    return whole->tasks.items[whole->tasks.count - 1];
}

static timer *kernel_timer(profiler *self, const char *name)
{
    void **place = map_place(&self->arena, &self->kernels_by_name, name, strlen(name));
    if (!*place) {
        TINCT_PUSH(&self->arena, self->kernels, new_timer(&self->arena, name, NULL));
        *place = self->kernels.items[self->kernels.count - 1];
    }
    return *place;
}

/* Does all that needs memory, so that none of it is timed and nothing fails after the launch. */
static void prepare_timers(void *data)
{
    const timing *job = data;
    profiler *self = job->kernel->module->runtime->profiler;
    const timed_kernel *timed = job->chosen->timed;
    timer **found = &job->chosen->timer;
    if (!*found)
        *found = kernel_timer(self, job->kernel->info.name);
    uint32_t tasks = timed ? timed->tasks.count : 0;
    for (uint32_t k = 0; k < tasks; k++)
        if (!timed->tasks.items[k].timer)
            timed->tasks.items[k].timer =
                task_timer(&self->arena, *found, timed->tasks.items[k].name);
    while (self->events.capacity < MOST_EVENTS &&
           self->events.capacity <= self->events.count + tasks)
        self->events.items = tinct_grow(&self->arena, self->events.items, &self->events.capacity,
                                        sizeof *self->events.items);
}

static void note_time(profiler *self, timer *of, double start, double end)
{
    tinct_time_use *use = &of->use;
    double seconds = end - start;
    use->least = !use->count++ || seconds < use->least ? seconds : use->least;
    use->most = seconds > use->most ? seconds : use->most;
    use->total += seconds;
    if (self->events.count < self->events.capacity)
        self->events.items[self->events.count++] =
            (timed_event){of, start - self->start, end - self->start};
    else
        self->dropped++;
}

static tinct_status prepare_tasks(const tinct_kernel *kernel, const specialisation *chosen)
{
    tinct_runtime *runtime = kernel->module->runtime;
    timed_kernel *timed = chosen->timed;
    tinct_status status = TINCT_OK;
    for (uint32_t k = 0; k < timed->tasks.count && !status; k++)
        status = program_finish(runtime, timed->tasks.items[k].code, kernel->info.name);
    memcpy(timed->words, chosen->words, chosen->plan.slot_count * sizeof *timed->words);
    timed->words[chosen->plan.slot_count] = (tinct_word){timed->frame.address, timed->frame.size};
    tinct_error error;
    return status ? status
                  : device_result(runtime->executor->fill(runtime->device, timed->frame.address, 0,
                                                          1, timed->frame.size, &error),
                                  &error);
}

static tinct_status run_tasks(tinct_runtime *runtime, const timed_kernel *timed,
                              tinct_launch_request request, double start)
{
    void *results = request.results;
    request.params = timed->words;
    request.results = NULL;
    for (uint32_t k = 0; k < timed->tasks.count; k++) {
        tinct_status status = runtime_run(runtime, timed->tasks.items[k].code, &request);
        if (status)
            return status;
        double end = os_seconds();
        note_time(runtime->profiler, timed->tasks.items[k].timer, start, end);
        start = end;
    }
    return results ? runtime_read(runtime, results, timed->frame.address, timed->result_size)
                   : TINCT_OK;
}

tinct_status profile_launch(const tinct_kernel *kernel, specialisation *chosen,
                            const tinct_launch_request *request)
{
    tinct_runtime *runtime = kernel->module->runtime;
    profiler *self = runtime->profiler;
    const timed_kernel *timed = chosen->timed;
    bool by_task = timed && timed->is_split && !runtime->recorder;
    tinct_status status =
        attempt(&self->arena, prepare_timers, &(timing){.kernel = kernel, .chosen = chosen});
    if (status || (by_task && (status = prepare_tasks(kernel, chosen))) ||
        (status = runtime_wait(runtime)))
        return status;
    double start = os_seconds();
    status = by_task             ? run_tasks(runtime, timed, *request, start)
             : runtime->recorder ? record_launch(kernel, chosen, request)
                                 : runtime_run(runtime, chosen->program, request);
    double end = os_seconds();
    note_time(self, chosen->timer, start, end);
    if (timed && timed->tasks.count == 1)
        note_time(self, timed->tasks.items->timer, start, end);
    return status;
}

/* Starting and stopping. */

tinct_status tinct_profile_start(tinct_runtime *runtime)
{
    runtime_lock(runtime);
    if (!runtime->profiler && (runtime->profiler = malloc(sizeof(profiler))))
        *runtime->profiler = (profiler){.start = os_seconds()};
    runtime->profiling = runtime->profiler;
    return runtime_unlock(runtime, runtime->profiling ? TINCT_OK : report_no_memory());
}

void tinct_profile_stop(tinct_runtime *runtime)
{
    runtime_lock(runtime);
    runtime->profiling = false;
    runtime_unlock(runtime, TINCT_OK);
}

static void clear_timer(timer *self)
{
    self->use = (tinct_time_use){.kernel = self->use.kernel, .task = self->use.task};
    for (uint32_t k = 0; k < self->tasks.count; k++)
        clear_timer(self->tasks.items[k]);
}

void tinct_profile_clear(tinct_runtime *runtime)
{
    runtime_lock(runtime);
    profiler *self = runtime->profiler;
    for (uint32_t k = 0; self && k < self->kernels.count; k++)
        clear_timer(self->kernels.items[k]);
    if (self)
        self->dropped = self->events.count = 0;
    runtime_unlock(runtime, TINCT_OK);
}

void profile_end(tinct_runtime *runtime)
{
    if (runtime->profiler)
        tinct_arena_free(&runtime->profiler->arena);
    free(runtime->profiler);
}
