/*
 * Compares a tape's gradients with finite differences. For each array it runs the tape again from
 * the memory that it began with, a little to either side along one random direction.
 */
#include <math.h>

#include "tape.h"

#define TOLERANCE 1e-4

static void save_region(tape *self, uint64_t address, uint64_t size)
{
    saved_region region = {address, size, tinct_alloc(&self->arena, size, 1),
                           tinct_alloc(&self->arena, size, 1)};
    raise_reported(&self->arena,
                   runtime_read(self->runtime, region.before, region.address, region.size));
    TINCT_PUSH(&self->arena, self->regions, region);
}

/* With room for the blocks that the tape will activate. The same limit then holds for its launches,
 * so that none of them writes what has not been saved. */
static void save_tree(tape *self, tree *saved)
{
    uint64_t size;
    raise_reported(&self->arena, tree_used(self->runtime, saved, &size));
    size = tree_with_headroom(self->runtime, saved, size);
    raise_reported(&self->arena, tree_grow(self->runtime, saved, size));
    save_region(self, saved->buffer.address, saved->lent);
}

static void save_memory(void *data)
{
    tape *self = data;
    const tinct_module *module;
    const tinct_array *array;
    self->options.checked = tinct_clone(&self->arena, self->options.checked,
                                        self->options.checked_count, sizeof(tinct_array *));
    LIST_FOREACH (module, &self->runtime->modules, link)
        for (uint32_t k = 0; k < module->trees.count; k++)
            if (module->trees.items[k].allocated)
                save_tree(self, &module->trees.items[k]);
    LIST_FOREACH (array, &self->runtime->arrays, link)
        save_region(self, array->buffer.address, array->buffer.size);
}

bool tape_has_copies(const tinct_runtime *runtime)
{
    return runtime->held_tape && runtime->held_tape->regions.count;
}

tinct_status check_prepare(tape *self)
{
    for (size_t k = 0; k <= self->options.checked_count; k++) {
        tinct_array *array = k ? self->options.checked[k - 1] : self->options.loss, *shadow;
        if (array->info.form.type != TINCT_F64 || array->runtime != self->runtime)
            return report(TINCT_ERROR_ARGUMENT,
                          "checking gradients needs f64, of one runtime, and %s is not",
                          array->info.name ? array->info.name : "an array");
        tinct_status status = tinct_array_derivative(array, TINCT_GRAD, &shadow);
        if (status)
            return status;
    }
    runtime_lock(self->runtime);
    return runtime_unlock(self->runtime, attempt(&self->arena, save_memory, self));
}

typedef enum movement { SAVE_AFTER, RESTORE_BEFORE, RESTORE_AFTER } movement;

static tinct_status move_memory(const tape *self, movement how)
{
    tinct_runtime *runtime = self->runtime;
    tinct_status status = TINCT_OK;
    runtime_lock(runtime);
    for (uint32_t k = 0; k < self->regions.count && !status; k++) {
        const saved_region *r = &self->regions.items[k];
        status = how == SAVE_AFTER
                     ? runtime_read(runtime, r->after, r->address, r->size)
                     : runtime_write(runtime, r->address,
                                     how == RESTORE_AFTER ? r->after : r->before, r->size);
    }
    return runtime_unlock(runtime, status);
}

static tinct_status repeat(const tape_entry *entry)
{
    tinct_array *target = entry->target;
    if (entry->kind != ENTRY_WRITE)
        return entry->kind == ENTRY_LAUNCH ? launch_entry(entry, MODE_PRIMAL) : TINCT_OK;
    if (entry->source)
        return tinct_array_copy(target, entry->source);
    return entry->index
               ? tinct_array_set(target, entry->index, entry->written, target->element_size)
               : tinct_array_write(target, entry->written, target->info.size);
}

typedef struct checking {
    tape *self;
    tinct_array *array;
    size_t count;
    double *values;
} checking;

/* From 0.5 to 1.5, with no pattern that a kernel's mistakes could cancel in. */
static double direction(size_t k)
{
    uint64_t bits = (k + 1) * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 29) * UINT64_C(0xBF58476D1CE4E5B9);
    return 0.5 + ldexp((double)(bits >> 11), -53);
}

static double loss_at(const checking *job, double step)
{
    tape *self = job->self;
    tinct_arena *arena = &self->arena;
    size_t size = job->array->info.size;
    double loss;
    raise_reported(arena, move_memory(self, RESTORE_BEFORE));
    raise_reported(arena, tinct_array_read(job->array, job->values, size));
    for (size_t k = 0; k < job->count; k++)
        job->values[k] += step * direction(k);
    raise_reported(arena, tinct_array_write(job->array, job->values, size));
    for (uint32_t k = 0; k < self->entries.count; k++)
        raise_reported(arena, repeat(&self->entries.items[k]));
    raise_reported(arena, tinct_array_read(self->options.loss, &loss, sizeof loss));
    return loss;
}

/* No one step suits every loss, so any of several may agree. */
static void check_array(void *data)
{
    checking *job = data;
    tinct_arena *arena = &job->self->arena;
    job->values = TINCT_NEW(arena, double, job->count);
    tinct_array *shadow;
    raise_reported(arena, tinct_array_derivative(job->array, TINCT_GRAD, &shadow));
    raise_reported(arena, tinct_array_read(shadow, job->values, shadow->info.size));
    double slope = 0, scale = 0, nearest = NAN;
    for (size_t k = 0; k < job->count; k++) {
        slope += job->values[k] * direction(k);
        scale += fabs(job->values[k]);
    }
    for (int exponent = -8; exponent >= -32; exponent -= 4) {
        double step = ldexp(1, exponent), above = loss_at(job, step);
        double estimate = (above - loss_at(job, -step)) / (2 * step);
        if (fabs(estimate - slope) <= TOLERANCE * fmax(fabs(slope), TOLERANCE * scale) ||
            (!scale && fabs(estimate) <= TOLERANCE * TOLERANCE))
            return;
        nearest = fabs(estimate - slope) >= fabs(nearest - slope) ? nearest : estimate;
    }
    tinct_raise(arena, TINCT_ERROR_FAULT,
                "the gradient of %s gives the slope %.9g, but finite differences give %.9g",
                job->array->info.name ? job->array->info.name : "an array", slope, nearest);
}

tinct_status check_gradients(tape *self)
{
    tinct_status status = move_memory(self, SAVE_AFTER);
    for (size_t k = 0; k < self->options.checked_count && !status; k++) {
        tinct_array *array = self->options.checked[k];
        checking job = {self, array, array->info.size / sizeof(double), NULL};
        if (array != self->options.loss)
            status = attempt(&self->arena, check_array, &job);
        if (status == TINCT_ERROR_FAULT && !tinct_last_error()->file)
            report_place(NULL, 0, 0, "AssertionError");
        tinct_status restored = move_memory(self, RESTORE_AFTER);
        status = status ? status : restored;
    }
    return status;
}
