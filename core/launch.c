/* The launch path. Once a kernel is compiled it allocates nothing and looks at no text. */
#include <inttypes.h>
#include <string.h>

#include "core.h"
#include "numbers.h"

static inline uint64_t scalar_at(const unsigned char *bytes, tinct_type type)
{
    uint64_t bits;
    memcpy(&bits, bytes, sizeof bits);
    bits &= UINT64_MAX >> (64 - 8 * tinct_type_size(type));
    return type == TINCT_U1 ? bits != 0 : bits;
}

static tinct_status shadow_word(const tinct_kernel *self, const kernel_slot *slot, tinct_word *word)
{
    const binding *array = &self->bindings[slot->source];
    shadow_kind which = slot->at - 1;
    uintptr_t first = (uintptr_t)(which == SHADOW_GRAD ? array->view.grad : array->view.dual);
    if (!first && array->size)
        return refuse_argument(self, slot->source, "has no %s", shadow_name(which));
    if (array->address != array->low)
        return refuse_argument(self, slot->source, "must be on the device for its %s to be used",
                               shadow_name(which));
    *word = (tinct_word){first - ((uintptr_t)array->view.data - array->low), array->size};
    return TINCT_OK;
}

static tinct_status array_word(const tinct_kernel *self, const kernel_slot *slot, tinct_word *word)
{
    const binding *array = &self->bindings[slot->source];
    switch (slot->kind) {
    case SLOT_SUMS:
        *word = self->extras.sums;
        if (word->size < slot->at * sizeof(uint32_t))
            return report(TINCT_ERROR_ARGUMENT, "only a tape can launch %s", self->info.name);
        break;
    case SLOT_ARRAY:
        if (slot->at)
            return shadow_word(self, slot, word);
        if (slot->written && array->view.read_only)
            return refuse_argument(self, slot->source, "is read-only, but the kernel writes it");
        *word = (tinct_word){array->address, array->size};
        break;
    case SLOT_EXTENT:
        word->bits = (uint64_t)array->view.shape[slot->at];
        if (slot->type == TINCT_I32 && word->bits > INT32_MAX)
            return refuse_argument(self, slot->source,
                                   "has an axis of %" PRIu64 ", which needs default_ip=ti.i64",
                                   word->bits);
        break;
    case SLOT_STRIDE: word->bits = (uint64_t)array->view.strides[slot->at]; break;
    default: word->bits = (uintptr_t)array->view.data - array->low; break;
    }
    return TINCT_OK;
}

__attribute__((always_inline)) static inline tinct_status send(const tinct_runtime *runtime,
                                                               const specialisation *chosen)
{
    tinct_error error;
    tinct_status status = runtime->executor->launch(runtime->device, chosen->program->loaded,
                                                    &chosen->request, &error);
    return status ? device_result(status, &error) : TINCT_OK;
}

static inline tinct_status submit(tinct_kernel *self, specialisation *chosen, void *result)
{
    for (uint32_t k = 0; k < chosen->plan.slot_count; k++) {
        const kernel_slot *slot = &chosen->plan.slots[k];
        if (slot->kind == SLOT_SCALAR)
            chosen->words[k].bits =
                scalar_at(self->bindings[slot->source].bytes + slot->at, slot->type);
        else if (slot->kind != SLOT_TREE && slot->kind != SLOT_FUNCTION &&
                 array_word(self, slot, &chosen->words[k]))
            return TINCT_ERROR_ARGUMENT;
    }
    tinct_module *module = self->module;
    const tinct_runtime *runtime = module->runtime;
    if (chosen->grows && trees_lend(module, chosen))
        return tinct_last_error()->status;
    tinct_launch_request *request = &chosen->request;
    request->results = result ? chosen->result : NULL;
    request->counter = module->counter;
    if (chosen->draws && choose_counter(self, &request->counter))
        return TINCT_ERROR_ARGUMENT;
    tinct_status status = runtime->profiling  ? profile_launch(self, chosen, request)
                          : runtime->recorder ? record_launch(self, chosen, request)
                                              : send(runtime, chosen);
    if (status)
        return status;
    if (result)
        memcpy(result, chosen->result, self->info.result->size);
    return TINCT_OK;
}

/* The host may use its memory as soon as the launch returns. */
static tinct_status submit_and_wait(tinct_kernel *self, specialisation *chosen, void *result)
{
    tinct_runtime *runtime = self->module->runtime;
    bool staged = !runtime->info.host_memory;
    tinct_status status = staged ? staging_send(self) : TINCT_OK;
    if (!status)
        status = submit(self, chosen, result);
    if (!status)
        status = runtime_wait(runtime);
    if (staged) {
        status = status ? status : staging_fetch(self, &chosen->plan);
        staging_free(self);
    }
    return status;
}

tinct_status kernel_run(tinct_kernel *self, void *result)
{
    specialisation *chosen = self->settled;
    if (!chosen) {
        tinct_status status = kernel_specialise(self, &chosen);
        if (status)
            return status;
    }
    if (chosen->stale)
        return report(TINCT_ERROR_ARGUMENT, "%s uses a field whose tree has been destroyed",
                      self->info.name);
    return self->borrows ? submit_and_wait(self, chosen, result) : submit(self, chosen, result);
}

/* The commonest launch is of a compiled kernel that takes only numbers, with nothing watching. Its
 * numbers can go straight to their words. If not, the long way says what is wrong with them. */
static inline bool route_numbers(const tinct_runtime *runtime, const tinct_kernel *self,
                                 const tinct_value *arguments, size_t count)
{
    const specialisation *chosen = self->settled;
    if (!chosen || !chosen->routes || chosen->stale || count != self->info.parameter_count ||
        runtime->tape || runtime->profiling || runtime->recorder)
        return false;
    const number_route *routes = chosen->routes;
    for (size_t k = 0; k < count; k++)
        if (!number_to_bits(&arguments[k], &routes[k].rule, routes[k].bits))
            return false;
    return true;
}

__attribute__((noinline)) static tinct_status
bind_and_run(tinct_kernel *self, const tinct_value *arguments, size_t count, void *result)
{
    if (self->module->runtime->tape)
        return tape_launch(self, arguments, count, result);
    tinct_status status = bind_arguments(self, arguments, count, false);
    return status ? status : kernel_run(self, result);
}

tinct_status tinct_launch(tinct_kernel *kernel, const tinct_value *arguments, size_t count,
                          void *result, size_t result_size)
{
    if (!kernel || (count && !arguments))
        return report(TINCT_ERROR_ARGUMENT, "a launch needs a kernel and its arguments, not NULL");
    const tinct_data_type *type = kernel->info.result;
    if (result && !type)
        return report(TINCT_ERROR_ARGUMENT, "%s returns nothing", kernel->info.name);
    if (result && result_size != type->size)
        return report(TINCT_ERROR_ARGUMENT, "%s returns %s, which takes %zu bytes and not %zu",
                      kernel->info.name, type->name, type->size, result_size);
    const tinct_runtime *runtime = kernel->module->runtime;
    runtime_lock(runtime);
    if (!route_numbers(runtime, kernel, arguments, count))
        return runtime_unlock(runtime, bind_and_run(kernel, arguments, count, result));
    kernel->settled->request.results = result;
    return runtime_unlock(runtime, send(runtime, kernel->settled));
}
