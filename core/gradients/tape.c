/* Beginning and ending a tape. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tape.h"

/* The ndarrays that were destroyed meanwhile go with it. */
static void free_tape(tape *self)
{
    tinct_runtime *runtime = self->runtime;
    runtime_lock(runtime);
    for (uint32_t k = 0; k < self->sums.count; k++)
        runtime_deallocate(runtime, &self->sums.items[k]);
    for (tinct_array *array = LIST_FIRST(&runtime->arrays); array;) {
        bool doomed = array->doomed;
        if (doomed)
            array_free(array);
        array = doomed ? LIST_FIRST(&runtime->arrays) : LIST_NEXT(array, link);
    }
    runtime->held_tape = NULL;
    runtime_unlock(runtime, TINCT_OK);
    tinct_arena_free(&self->arena);
    free(self);
}

void tape_lose(tinct_runtime *runtime, bool module)
{
    if (runtime->held_tape && (module || runtime->held_tape->regions.count))
        runtime->held_tape->lost = true;
}

static tinct_status check_options(tinct_runtime *runtime, const tinct_tape_options *options)
{
    bool forward = options->mode == TINCT_DUAL;
    tinct_array *subject = forward ? options->parameter : options->loss, *shadow;
    if (forward ? options->loss || options->checked_count : options->parameter != NULL)
        return report(
            TINCT_ERROR_ARGUMENT,
            "a loss and checks are for reverse mode, and a parameter is for forward mode");
    if (options->checked_count && !options->loss)
        return report(TINCT_ERROR_ARGUMENT, "a tape needs a loss to check gradients");
    if (!subject)
        return TINCT_OK;
    const char *name = subject->info.name ? subject->info.name : "the array";
    tinct_type type = subject->info.form.type;
    if (subject->runtime != runtime)
        return report(TINCT_ERROR_ARGUMENT, "%s belongs to another runtime", name);
    if (!forward && (!tinct_type_is_float(type) || subject->info.size != tinct_type_size(type)))
        return report(TINCT_ERROR_ARGUMENT, "a loss is a single float, and %s is not", name);
    if (forward && options->seed && options->seed_size != subject->info.size)
        return report(TINCT_ERROR_ARGUMENT, "the seed of %s takes %zu bytes, not %zu", name,
                      subject->info.size, options->seed_size);
    return tinct_array_derivative(subject, options->mode, &shadow);
}

static tinct_status set_shadow(tinct_array *array, tinct_derivative which, double number)
{
    tinct_array *shadow;
    tinct_status status = tinct_array_derivative(array, which, &shadow);
    return status ? status : set_floats(shadow, NULL, number);
}

static tinct_status plant_seed(const tinct_tape_options *options)
{
    tinct_array *shadow;
    if (!options->seed)
        return set_shadow(options->parameter, TINCT_DUAL, 1);
    tinct_status status = tinct_array_derivative(options->parameter, TINCT_DUAL, &shadow);
    return status ? status : tinct_array_write(shadow, options->seed, options->seed_size);
}

static tinct_status set_up(tape *self)
{
    const tinct_tape_options *options = &self->options;
    tinct_status status = options->keep_derivatives
                              ? TINCT_OK
                              : tinct_runtime_clear_derivatives(self->runtime, options->mode);
    if (!status && options->loss)
        status = set_floats(options->loss, NULL, 0);
    if (!status && options->parameter)
        status = plant_seed(options);
    return status || !options->checked_count ? status : check_prepare(self);
}

tinct_status tinct_tape_begin(tinct_runtime *runtime, const tinct_tape_options *options)
{
    if (CHECK_RESERVED(options))
        return TINCT_ERROR_ARGUMENT;
    tape made = {runtime, .options = options ? *options : (tinct_tape_options){0}};
    tinct_status status = check_options(runtime, &made.options);
    if (status)
        return status;
    tape *self = malloc(sizeof *self);
    if (!self)
        return report_no_memory();
    *self = made;
    runtime_lock(runtime);
    if (runtime->held_tape) {
        free(self);
        return runtime_unlock(runtime,
                              report(TINCT_ERROR_ARGUMENT, "the runtime has a tape already"));
    }
    runtime->held_tape = self;
    runtime_unlock(runtime, TINCT_OK);
    if ((status = set_up(self)))
        free_tape(self);
    else
        runtime->tape = self;
    return status;
}

/* Rewinding. */

tinct_status launch_entry(const tape_entry *entry, kernel_mode mode)
{
    tinct_kernel *kernel = mode ? entry->kernel->derived[mode] : entry->kernel;
    const tinct_runtime *runtime = kernel->module->runtime;
    runtime_lock(runtime);
    kernel->extras = entry->extras;
    tinct_status status =
        bind_arguments(kernel, entry->arguments, kernel->source->parameter_count, false);
    if (!status)
        status = kernel_run(kernel, NULL);
    kernel->extras = (launch_extras){0};
    return runtime_unlock(runtime, status);
}

/* What the host wrote hides the old value from earlier launches. An element is an input too, so it
 * gets its adjoint back once they have run. */
static tinct_status undo_write(const tape_entry *entry, bool gives_back)
{
    tinct_array *to, *from = NULL;
    runtime_lock(entry->target->runtime);
    tinct_status status = find_shadow(entry->target, SHADOW_GRAD, &to);
    if (!status && entry->source)
        status = find_shadow(entry->source, SHADOW_GRAD, &from);
    if (runtime_unlock(entry->target->runtime, status) || !to)
        return status;
    if (gives_back)
        return add_to_element(to, entry->index, entry->adjoint);
    status = from           ? add_floats(from, to)
             : entry->index ? tinct_array_get(to, entry->index, entry->adjoint, to->element_size)
                            : TINCT_OK;
    return status ? status : set_floats(to, entry->index, 0);
}

/* Adds to the fault of a checksum the first launch from `first` on that writes its field. */
static void blame_writer(const tape *self, uint32_t first)
{
    tinct_diagnostic fault = *tinct_last_error();
    for (uint32_t at = first; at < self->entries.count; at++) {
        const kernel_plan *plan = self->entries.items[at].plan;
        for (uint32_t k = 0; plan && k < plan->site_count; k++) {
            const kernel_site *site = &plan->sites[k];
            char start[TINCT_MESSAGE_SIZE], file[TINCT_MESSAGE_SIZE];
            snprintf(start, sizeof start, ": %s" OVERWRITTEN, site->format);
            if (site->kind != SITE_WRITE || !strstr(fault.message, start))
                continue;
            snprintf(file, sizeof file, "%s", fault.file);
            report(fault.status, "%s\n  %s is written at %s:%u", fault.message, site->format,
                   site->file, site->line);
            report_place(file, fault.line, 0, fault.exception);
            return;
        }
    }
}

static tinct_status refuse_lost(void)
{
    return report(TINCT_ERROR_ARGUMENT,
                  "a module, a field or a wrapped array was destroyed while the tape was open");
}

static tinct_status rewind_tape(tape *self)
{
    tinct_status status = self->lost ? refuse_lost() : TINCT_OK;
    if (!status && self->options.loss)
        status = set_shadow(self->options.loss, TINCT_GRAD, 1);
    uint32_t at = self->entries.count;
    while (!status && at > self->inputs) {
        const tape_entry *entry = &self->entries.items[--at];
        if (self->lost)
            return refuse_lost();
        if (!entry->paused)
            status = entry->kind == ENTRY_LAUNCH  ? launch_entry(entry, MODE_REWIND)
                     : entry->kind == ENTRY_WRITE ? undo_write(entry, false)
                                                  : entry->callback(entry->user);
    }
    for (uint32_t k = self->inputs; !status && k < self->entries.count; k++)
        if (self->entries.items[k].adjoint && !self->entries.items[k].paused)
            status = undo_write(&self->entries.items[k], true);
    status = status ? status : tinct_runtime_synchronise(self->runtime);
    if (status == TINCT_ERROR_FAULT && !self->lost)
        blame_writer(self, at);
    return status || !self->options.checked_count ? status : check_gradients(self);
}

static tinct_status end_tape(tinct_runtime *runtime, bool rewinds)
{
    runtime_lock(runtime);
    tape *self = runtime->tape;
    runtime->tape = NULL;
    runtime_unlock(runtime, TINCT_OK);
    if (!self)
        return rewinds ? report(TINCT_ERROR_ARGUMENT, "the runtime has no tape") : TINCT_OK;
    tinct_status status = TINCT_OK;
    if (self->options.parameter && !self->lost)
        status = set_shadow(self->options.parameter, TINCT_DUAL, 0);
    else if (self->options.mode == TINCT_GRAD && rewinds)
        status = rewind_tape(self);
    free_tape(self);
    return status;
}

tinct_status tinct_tape_end(tinct_runtime *runtime)
{
    return end_tape(runtime, true);
}

void tinct_tape_discard(tinct_runtime *runtime)
{
    end_tape(runtime, false);
}
