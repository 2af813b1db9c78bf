/* Checks array arguments, and works out which variant of the kernel they need. */
#include <inttypes.h>

#include "core.h"

enum { LONGEST_FIXED_AXIS = 4 };

typedef struct tensor_search {
    tinct_module *module;
    tinct_type scalar;
    uint32_t rank, rows, columns;
} tensor_search;

static void add_tensor(void *data)
{
    const tensor_search *job = data;
    tinct_arena *arena = &job->module->arena;
    const data_type *made = data_tensor(arena, job->scalar, job->rank, job->rows, job->columns);
    TINCT_PUSH(arena, job->module->tensors, made);
}

/* For a parameter that leaves the type open. */
static tinct_status element_of(tinct_kernel *self, uint32_t k, const tinct_view *view,
                               const data_type **element)
{
    if (!view->type)
        return refuse_argument(self, k, "holds structs, so its parameter must name their type");
    *element = data_scalar(view->type);
    if (!view->element_rank)
        return TINCT_OK;
    const int64_t *axes = view->shape + view->rank - view->element_rank;
    int64_t rows = axes[0], columns = view->element_rank == 2 ? axes[1] : 1;
    if (!rows || !columns || rows * columns > UINT16_MAX)
        return refuse_argument(self, k, "has elements of %" PRId64 " numbers", rows * columns);
    tensor_search job = {self->module, view->type, view->element_rank, rows, columns};
    for (uint32_t at = 0;; at++) {
        if (at == job.module->tensors.count && attempt(&job.module->arena, add_tensor, &job))
            return tinct_last_error()->status;
        const data_type *known = *element = job.module->tensors.items[at];
        if (known->scalar == job.scalar && known->rank == job.rank && known->shape[0] == rows &&
            known->shape[1] == columns)
            return TINCT_OK;
    }
}

static tinct_status check_element(const tinct_kernel *self, uint32_t k, const tinct_view *view)
{
    const data_type *type = self->source->parameters[k].type;
    const char *name = self->info.parameters[k].type->name;
    if (type->kind >= DATA_STRUCT) {
        if (view->type || view->record_size != type->size)
            return refuse_argument(self, k, "must hold %s, as records of %u bytes", name,
                                   type->size);
        return TINCT_OK;
    }
    if (view->type != type->scalar)
        return refuse_argument(self, k, "must hold %s, not %s", name,
                               view->type ? tinct_type_name(view->type) : "structs");
    for (uint32_t axis = 0; axis < type->rank; axis++)
        if (view->rank < type->rank ||
            view->shape[view->rank - type->rank + axis] != type->shape[axis])
            return refuse_argument(self, k, "must hold %s, so its last axes must be an element's",
                                   name);
    return TINCT_OK;
}

/* A short last axis usually holds channels or coordinates, and its length lets their accesses be
 * vectorised across the axis before it. */
static uint32_t fixed_extent(const tinct_view *view, uint32_t ndim)
{
    return ndim > 1 && view->shape[ndim - 1] <= LONGEST_FIXED_AXIS ? (uint32_t)view->shape[ndim - 1]
                                                                   : 0;
}

static tinct_status choose_form(tinct_kernel *self, uint32_t k, const tinct_view *view)
{
    const parameter_info *parameter = &self->source->parameters[k];
    const data_type *element = parameter->type;
    tinct_status status =
        element ? check_element(self, k, view) : element_of(self, k, view, &element);
    if (status || !element)
        return status;
    uint32_t ndim = view->rank - element->rank;
    if (parameter->ndim >= 0 && ndim != (uint32_t)parameter->ndim)
        return refuse_argument(self, k, "must have ndim=%d, not %u", parameter->ndim, ndim);
    if (ndim > TINCT_IR_MAX_AXES)
        return refuse_argument(self, k, "has more than %d axes", TINCT_IR_MAX_AXES);
    uint64_t misfit = (uintptr_t)view->data;
    for (uint32_t axis = 0; axis < view->rank; axis++)
        misfit |= view->shape[axis] > 1 ? (uint64_t)view->strides[axis] : 0;
    if (misfit & (element->alignment - 1))
        return refuse_argument(self, k, "is not aligned to %u bytes", element->alignment);
    self->forms[k] =
        (argument_form){0,
                        element,
                        ndim,
                        !view_is_packed(view),
                        self->mode && (self->mode == MODE_FORWARD ? view->dual : view->grad),
                        fixed_extent(view, ndim)};
    if (self->forms[k].strided && self->module->ir)
        return refuse_argument(self, k, "must be row-major with no gaps");
    return TINCT_OK;
}

static bool overlaps(const binding *array, uint64_t low, uint64_t size)
{
    return array->size && size && array->low < low + size && low < array->low + array->size;
}

static bool meets_shadow(const binding *array, const binding *owner)
{
    uint64_t lead = (uintptr_t)owner->view.data - owner->low;
    return (owner->view.grad && overlaps(array, (uintptr_t)owner->view.grad - lead, owner->size)) ||
           (owner->view.dual && overlaps(array, (uintptr_t)owner->view.dual - lead, owner->size));
}

bool meets_trees_of(const tinct_kernel *self, const kernel_plan *plan)
{
    for (const kernel_slot *slot = plan->slots; slot < plan->slots + plan->slot_count; slot++) {
        if (slot->kind != SLOT_TREE)
            continue;
        const tinct_buffer *buffer = &self->module->trees.items[slot->source].buffer;
        binding whole = {.low = buffer->address, .size = buffer->capacity};
        for (uint32_t k = 0; k < self->source->parameter_count; k++)
            if (overlaps(&self->bindings[k], whole.low, whole.size) ||
                meets_shadow(&whole, &self->bindings[k]))
                return true;
    }
    return false;
}

/* With itself, an earlier argument or a field. A gradient refuses much that may alias, so for one
 * only the fields that it uses count: see kernel_specialise. */
static bool may_alias(const tinct_kernel *self, uint32_t k)
{
    const binding *array = &self->bindings[k];
    if (self->forms[k].strided && view_may_overlap_itself(&array->view))
        return true;
    for (uint32_t other = 0; other < k; other++)
        if (overlaps(array, self->bindings[other].low, self->bindings[other].size) ||
            meets_shadow(array, &self->bindings[other]) ||
            meets_shadow(&self->bindings[other], array))
            return true;
    return self->mode != MODE_REVERSE &&
           ranges_find(&self->module->tree_ranges, (address_range){array->low, array->size});
}

static tinct_status take_view(tinct_kernel *self, uint32_t k, const tinct_value *value)
{
    binding *array = &self->bindings[k];
    if ((value->kind != TINCT_VALUE_VIEW && value->kind != TINCT_VALUE_ARRAY) || !value->as.pointer)
        return refuse_argument(self, k, "must be an array");
    const tinct_runtime *owner = value->kind == TINCT_VALUE_ARRAY
                                     ? ((const tinct_array *)value->as.pointer)->runtime
                                     : ((const tinct_view *)value->as.pointer)->runtime;
    if (owner && owner != self->module->runtime)
        return refuse_argument(self, k, "belongs to another runtime; use tinct_array_copy");
    if (value->kind == TINCT_VALUE_ARRAY)
        return array_view(value->as.pointer, &array->view);
    array->view = *(const tinct_view *)value->as.pointer;
    size_t size;
    const char *problem = view_measure(&array->view, array->strides, &size);
    if (problem)
        return refuse_argument(self, k, "%s", problem);
    if (size && !array->view.data)
        return refuse_argument(self, k, "has no data");
    if (!array->view.strides)
        array->view.strides = array->strides;
    self->borrows |= !owner;
    return TINCT_OK;
}

static tinct_status assume_array(tinct_kernel *self, uint32_t k)
{
    const parameter_info *parameter = &self->source->parameters[k];
    if (!self->module->ir && (!parameter->type || parameter->ndim < 0))
        return refuse_argument(self, k, "is missing, and its parameter lacks a dtype or an ndim");
    self->forms[k] =
        (argument_form){0, parameter->type, (uint32_t)parameter->ndim, false, self->mode, 0};
    self->bindings[k].size = 0;
    return TINCT_OK;
}

tinct_status bind_array(tinct_kernel *self, uint32_t k, const tinct_value *value)
{
    if (value->kind == TINCT_VALUE_DEFAULT)
        return assume_array(self, k);
    binding *array = &self->bindings[k];
    tinct_status status = take_view(self, k, value);
    if (status || (status = choose_form(self, k, &array->view)))
        return status;
    if (!view_span(&array->view, &array->low, &array->size))
        return refuse_argument(self, k, "has strides that reach past the address space");
    tinct_error error;
    if (value->kind == TINCT_VALUE_VIEW && array->view.runtime &&
        runtime_check_memory(array->view.runtime, array->low, array->size, &error))
        return error.status == TINCT_ERROR_ARGUMENT
                   ? refuse_argument(self, k, "cannot be used: %s", error.message)
                   : report_error(&error);
    array->address = array->low;
    self->variant.wide |= array->size > NARROW_ARRAY_BYTES;
    self->variant.may_alias |= may_alias(self, k);
    return TINCT_OK;
}
