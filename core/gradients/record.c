/* What launches and the host's writes do while a tape is open. */
#include <string.h>

#include "tape.h"

enum { SUMS_BYTES = 16 << 10 }; /* the least that a tape allocates for checksums */

static tinct_value keep_argument(tinct_arena *arena, const tinct_kernel *kernel, uint32_t k)
{
    const parameter_info *parameter = &kernel->source->parameters[k];
    const binding *bound = &kernel->bindings[k];
    if (parameter->kind == ARGUMENT_TEMPLATE)
        return tinct_pointer_value(TINCT_VALUE_CONSTANT, kernel->module, kernel->forms[k].constant);
    if (parameter->kind == ARGUMENT_VALUE)
        return tinct_bytes(tinct_clone(arena, bound->bytes, parameter->type->size, 1),
                           parameter->type->size);
    tinct_view *view = tinct_clone(arena, &bound->view, 1, sizeof *view);
    view->shape = tinct_clone(arena, view->shape, view->rank, sizeof *view->shape);
    view->strides = tinct_clone(arena, view->strides, view->rank, sizeof *view->strides);
    return tinct_of_view(view);
}

typedef struct appending {
    tape *self;
    tape_entry entry;
    const tinct_kernel *bound; /* has the arguments of a launch */
} appending;

static void append_entry(void *data)
{
    appending *job = data;
    tinct_arena *arena = &job->self->arena;
    tape_entry *entry = &job->entry;
    if (job->bound) {
        uint32_t count = job->bound->source->parameter_count;
        tinct_value *arguments = TINCT_NEW(arena, tinct_value, count);
        for (uint32_t k = 0; k < count; k++)
            arguments[k] = keep_argument(arena, job->bound, k);
        entry->arguments = arguments;
    }
    if (entry->index) {
        entry->index = tinct_clone(arena, entry->index, entry->target->ndim, sizeof *entry->index);
        entry->adjoint = tinct_alloc(arena, entry->target->element_size, 1);
    }
    if (entry->target && !entry->source && job->self->options.checked_count)
        entry->written = tinct_alloc(
            arena, entry->index ? entry->target->element_size : entry->target->info.size, 1);
    bool is_input =
        entry->target && !entry->source && job->self->inputs == job->self->entries.count;
    TINCT_PUSH(arena, job->self->entries, *entry);
    job->self->inputs += is_input;
}

static void add_sums(void *data)
{
    tape *self = data;
    TINCT_PUSH(&self->arena, self->sums, (tinct_buffer){0});
}

static tinct_status reserve_sums(tape *self, const kernel_plan *plan, tinct_word *sums)
{
    for (uint32_t k = 0; k < plan->slot_count; k++)
        if (plan->slots[k].kind == SLOT_SUMS)
            sums->size = plan->slots[k].at * sizeof(uint32_t);
    if (!sums->size)
        return TINCT_OK;
    if (!self->sums.count ||
        self->sums_used + sums->size > self->sums.items[self->sums.count - 1].size) {
        tinct_status status = attempt(&self->arena, add_sums, self);
        if (status)
            return status;
        status = runtime_allocate(self->runtime, sums->size + SUMS_BYTES,
                                  &self->sums.items[self->sums.count - 1]);
        if (status) {
            self->sums.count--;
            return status;
        }
        self->sums_used = 0;
    }
    sums->bits = self->sums.items[self->sums.count - 1].address + self->sums_used;
    self->sums_used += sums->size;
    return TINCT_OK;
}

/* The gradient is generated now, so that a refusal comes at the launch, and compiles meanwhile. */
static tinct_status plan_gradient(tape *self, tape_entry *entry, const tinct_value *arguments,
                                  size_t count)
{
    tinct_kernel *rewind;
    specialisation *made;
    tinct_status status = derive(entry->kernel, MODE_REWIND, &rewind);
    if (status || (status = bind_arguments(rewind, arguments, count, false)) ||
        (status = find_specialisation(rewind, &made)))
        return status;
    program_start(self->runtime, made->program);
    entry->plan = &made->plan;
    return reserve_sums(self, entry->plan, &entry->extras.sums);
}

static tinct_status record_launch_on(tape *self, tinct_kernel *kernel, const tinct_value *arguments,
                                     size_t count, void *result)
{
    appending job = {self, {ENTRY_LAUNCH, self->pauses > 0, .kernel = kernel}, NULL};
    tinct_status status =
        self->pauses ? TINCT_OK : plan_gradient(self, &job.entry, arguments, count);
    if (!status && job.entry.extras.sums.size)
        status = derive(kernel, MODE_RECORD, &kernel);
    if (status || (status = bind_arguments(kernel, arguments, count, false)))
        return status;
    job.bound = kernel;
    kernel->extras = job.entry.extras;
    job.entry.extras.counter = kernel->module->counter;
    job.entry.extras.replays = true;
    if (!(status = attempt(&self->arena, append_entry, &job)) &&
        (status = kernel_run(kernel, result)))
        self->entries.count--;
    kernel->extras = (launch_extras){0};
    return status;
}

tinct_status tape_launch(tinct_kernel *kernel, const tinct_value *arguments, size_t count,
                         void *result)
{
    tape *self = kernel->module->runtime->tape;
    tinct_status status = TINCT_OK;
    bool forward = self->options.mode == TINCT_DUAL;
    if (!kernel->mode && !forward && (!self->pauses || self->options.checked_count))
        return record_launch_on(self, kernel, arguments, count, result);
    if (!kernel->mode && !self->pauses)
        status = derive(kernel, MODE_FORWARD, &kernel);
    if (!status)
        status = bind_arguments(kernel, arguments, count, false);
    return status ? status : kernel_run(kernel, result);
}

/* What the host writes is a constant, and what it copies takes its tangent along. */
static tinct_status pass_tangent(tinct_array *target, const int64_t *index, tinct_array *source)
{
    tinct_array *to, *from = NULL;
    runtime_lock(target->runtime);
    tinct_status status = find_shadow(target, SHADOW_DUAL, &to);
    if (!status && source)
        status = find_shadow(source, SHADOW_DUAL, &from);
    if (runtime_unlock(target->runtime, status) || !to)
        return status;
    return from ? tinct_array_copy(to, from) : set_floats(to, index, 0);
}

tinct_status tape_write(tinct_array *target, const int64_t *index, tinct_array *source)
{
    tinct_runtime *runtime = target->runtime;
    source = source && source->runtime == runtime ? source : NULL;
    runtime_lock(runtime);
    tape *self = runtime->tape;
    bool forward = self && self->options.mode == TINCT_DUAL, paused = self && self->pauses;
    if (!self || forward || source == target) {
        runtime_unlock(runtime, TINCT_OK);
        return forward && !paused ? pass_tangent(target, index, source) : TINCT_OK;
    }
    appending job = {
        self, {ENTRY_WRITE, paused, .target = target, .source = source, .index = index}, NULL};
    tinct_status status = runtime_unlock(runtime, attempt(&self->arena, append_entry, &job));
    if (status || !job.entry.written)
        return status;
    return index ? tinct_array_get(target, index, job.entry.written, target->element_size)
                 : tinct_array_read(target, job.entry.written, target->info.size);
}

tinct_status tinct_tape_pause(tinct_runtime *runtime, tinct_status (*gradient)(void *user),
                              void *user)
{
    runtime_lock(runtime);
    tape *self = runtime->tape;
    tinct_status status = TINCT_OK;
    if (self && gradient && !self->pauses && self->options.mode == TINCT_DUAL)
        status = report(TINCT_ERROR_UNSUPPORTED,
                        "a function whose gradient is replaced has no forward mode");
    else if (self && gradient && !self->pauses)
        status =
            attempt(&self->arena, append_entry,
                    &(appending){self, {ENTRY_CALLBACK, .callback = gradient, .user = user}, NULL});
    if (self && !status)
        self->pauses++;
    return runtime_unlock(runtime, status);
}

void tinct_tape_resume(tinct_runtime *runtime)
{
    runtime_lock(runtime);
    tape *self = runtime->tape;
    if (self && self->pauses)
        self->pauses--;
    runtime_unlock(runtime, TINCT_OK);
}
