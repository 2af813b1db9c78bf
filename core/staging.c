/* Carries the host's arrays to a device that cannot reach them, and back. */
#include <stdlib.h>

#include "core.h"

static bool is_hosts(const tinct_kernel *self, uint32_t k)
{
    const binding *array = &self->bindings[k];
    return self->source->parameters[k].kind == ARGUMENT_ARRAY && !array->view.runtime &&
           array->size;
}

/* Widens [low, high) over every array that it touches, so that those still overlap on the device.
 * Returns the first of them. */
static uint32_t gather_neighbours(const tinct_kernel *self, uint32_t first, uint64_t *low,
                                  uint64_t *high)
{
    for (uint64_t before = 0; before != *high - *low;) {
        before = *high - *low;
        for (uint32_t k = 0; k < self->source->parameter_count; k++) {
            const binding *other = &self->bindings[k];
            uint64_t end = other->low + other->size;
            if (!is_hosts(self, k) || other->low >= *high || end <= *low)
                continue;
            *low = other->low < *low ? other->low : *low;
            *high = end > *high ? end : *high;
            first = k < first ? k : first;
        }
    }
    return first;
}

tinct_status staging_send(tinct_kernel *self)
{
    tinct_runtime *runtime = self->module->runtime;
    for (uint32_t k = 0; k < self->source->parameter_count; k++) {
        if (!is_hosts(self, k))
            continue;
        binding *array = &self->bindings[k];
        uint64_t low = array->low, high = low + array->size;
        binding *owner = &self->bindings[gather_neighbours(self, k, &low, &high)];
        low -= low % TINCT_BUFFER_ALIGNMENT;
        tinct_status status =
            owner == array ? runtime_allocate(runtime, high - low, &array->staging) : TINCT_OK;
        if (status)
            return status;
        owner->staged = true;
        array->address = owner->staging.address + (array->low - low);
        if ((status = runtime_write(runtime, array->address, (void *)array->low, array->size)))
            return status;
    }
    return TINCT_OK;
}

/* The gaps of a strided array are someone else's, and are left alone. */
static tinct_status fetch(tinct_runtime *runtime, const binding *array)
{
    const tinct_view *view = &array->view;
    if (view_is_packed(view))
        return runtime_read(runtime, view->data, array->address, array->size);
    char *copy = malloc(array->size);
    if (!copy)
        return report_no_memory();
    copy_axis axes[TINCT_MAX_RANK];
    for (uint32_t k = 0; k < view->rank; k++)
        axes[k] = (copy_axis){view->shape[k], view->strides[k], view->strides[k]};
    tinct_status status = runtime_read(runtime, copy, array->address, array->size);
    if (!status)
        copy_strided(view->data, copy + ((uintptr_t)view->data - array->low), axes, view->rank,
                     view_item_size(view));
    free(copy);
    return status;
}

tinct_status staging_fetch(tinct_kernel *self, const kernel_plan *plan)
{
    tinct_status status = TINCT_OK;
    for (uint32_t k = 0; k < plan->slot_count && !status; k++) {
        const kernel_slot *slot = &plan->slots[k];
        if (slot->kind == SLOT_ARRAY && slot->written && is_hosts(self, slot->source))
            status = fetch(self->module->runtime, &self->bindings[slot->source]);
    }
    return status;
}

void staging_free(tinct_kernel *self)
{
    tinct_runtime *runtime = self->module->runtime;
    for (uint32_t k = 0; k < self->source->parameter_count; k++) {
        if (self->bindings[k].staged)
            runtime_deallocate(runtime, &self->bindings[k].staging);
        self->bindings[k].staged = false;
    }
}
