/*
 * The random numbers that a gradient replays. One with no tape takes those of the latest launch
 * with its arguments that no gradient has taken yet, or else of the latest of all.
 */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core.h"

static uint64_t key_of_launch(const tinct_kernel *self)
{
    uint64_t key = (uintptr_t)(self->primal ? self->primal : self);
    for (uint32_t k = 0; k < self->source->parameter_count; k++) {
        const parameter_info *parameter = &self->source->parameters[k];
        const binding *bound = &self->bindings[k];
        uint64_t word = parameter->kind == ARGUMENT_ARRAY ? bound->low : self->forms[k].constant;
        key = XXH3_64bits_withSeed(&word, sizeof word, key);
        if (parameter->kind == ARGUMENT_VALUE)
            key = XXH3_64bits_withSeed(bound->bytes, parameter->type->size, key);
    }
    return key;
}

static tinct_status recall_counter(const tinct_kernel *self, uint64_t *counter)
{
    const tinct_module *module = self->module;
    uint64_t key = key_of_launch(self);
    draw *found = NULL;
    for (uint64_t age = 1; age <= REMEMBERED_DRAWS && age <= module->counter; age++) {
        draw *each = &module->draws[(module->counter - age) % REMEMBERED_DRAWS];
        if (each->key != key || (found && each->taken))
            continue;
        found = each;
        *counter = module->counter - age;
        if (!each->taken)
            break;
    }
    if (!found)
        return report(TINCT_ERROR_ARGUMENT,
                      "%s needs the random numbers of a launch with these arguments, and none of "
                      "the last %d is; a tape remembers any number",
                      self->info.name, REMEMBERED_DRAWS);
    found->taken = true;
    return TINCT_OK;
}

/* The passes may prove a kernel's draws dead, and not those of its gradient. */
static bool never_draws(const tinct_kernel *self)
{
    return !self->draws && !LIST_EMPTY(&self->specialisations);
}

tinct_status choose_counter(const tinct_kernel *self, uint64_t *counter)
{
    tinct_module *module = self->module;
    if (self->extras.replays) {
        *counter = self->extras.counter;
        return TINCT_OK;
    }
    if (self->mode == MODE_REVERSE)
        return never_draws(self->primal) ? TINCT_OK : recall_counter(self, counter);
    *counter = module->counter++;
    module->draws[*counter % REMEMBERED_DRAWS] = (draw){key_of_launch(self), false};
    return TINCT_OK;
}
