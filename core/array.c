/* Ndarrays, and the operations that they share with fields. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"

/* An ndarray that has no memory yet. */
static tinct_status new_ndarray(tinct_runtime *runtime, const tinct_view *form, tinct_array **array)
{
    static const int64_t zeros[TINCT_MAX_RANK];
    *array = NULL;
    tinct_array made = {.runtime = runtime, .strided = true, .packed = true};
    const char *problem = view_measure(form, made.strides, &made.info.size);
    if (problem)
        return report(TINCT_ERROR_ARGUMENT, "the array %s", problem);
    made.ndim = form->rank - form->element_rank;
    made.element_size = view_item_size(form);
    for (uint32_t axis = 0; axis < form->rank; axis++) {
        made.shape[axis] = form->shape[axis];
        made.element_size *= axis < made.ndim ? 1 : (size_t)form->shape[axis];
    }
    tinct_array *self = *array = malloc(sizeof *self);
    if (!self)
        return report_no_memory();
    *self = made;
    self->info.origin = zeros;
    self->info.form = (tinct_view){.type = form->type,
                                   .rank = form->rank,
                                   .shape = self->shape,
                                   .element_rank = form->element_rank,
                                   .record_size = form->type ? 0 : form->record_size};
    return TINCT_OK;
}

static tinct_status borrow_memory(tinct_array *self, const tinct_view *view)
{
    tinct_runtime *runtime = self->runtime;
    uint64_t address = (uintptr_t)view->data, size = self->info.size;
    tinct_error error;
    if (view->runtime && view->runtime != runtime)
        return report(TINCT_ERROR_ARGUMENT, "the view belongs to another runtime");
    if (view->read_only || (view->strides && !view_is_packed(view)))
        return report(TINCT_ERROR_ARGUMENT,
                      "an array must be writable, and row-major with no gaps");
    if (size && (!address || (view->type && address % view_item_size(view))))
        return report(TINCT_ERROR_ARGUMENT, "the view's data is missing, or not aligned");
    tinct_status status = runtime_need_device(runtime);
    if (status)
        return status;
    self->wrapped = true;
    self->buffer = (tinct_buffer){address, size, size, NULL};
    return device_result(runtime_check_memory(runtime, address, size, &error), &error);
}

static tinct_status make_ndarray(tinct_runtime *runtime, const tinct_view *view, bool wraps,
                                 tinct_array **array)
{
    tinct_array *self;
    tinct_status status = new_ndarray(runtime, view, &self);
    *array = NULL;
    if (!self)
        return status;
    runtime_lock(runtime);
    status = wraps ? borrow_memory(self, view)
                   : runtime_allocate(runtime, self->info.size, &self->buffer);
    if (status) {
        free(self);
    } else {
        LIST_INSERT_HEAD(&runtime->arrays, self, link);
        *array = self;
    }
    return runtime_unlock(runtime, status);
}

tinct_status tinct_array_create(tinct_runtime *runtime, const tinct_view *form, tinct_array **array)
{
    return make_ndarray(runtime, form, false, array);
}

tinct_status tinct_array_wrap(tinct_runtime *runtime, const tinct_view *view, tinct_array **array)
{
    return make_ndarray(runtime, view, true, array);
}

void array_free(tinct_array *self)
{
    for (shadow_kind which = 0; which < SHADOW_COUNT; which++) {
        if (self->shadows[which])
            array_free(self->shadows[which]);
        if (self->owner && self->owner->shadows[which] == self)
            self->owner->shadows[which] = NULL;
    }
    if (!self->wrapped)
        runtime_deallocate(self->runtime, &self->buffer);
    LIST_REMOVE(self, link);
    free(self);
}

void tinct_array_destroy(tinct_array *array)
{
    if (!array || array->module || array->owner)
        return;
    tinct_runtime *runtime = array->runtime;
    runtime_lock(runtime);
    if (array->wrapped) /* the host may now free its memory */
        tape_lose(runtime, false);
    array->doomed = runtime->held_tape;
    if (!array->doomed)
        array_free(array);
    runtime_unlock(runtime, TINCT_OK);
}

const tinct_array_info *tinct_array_describe(const tinct_array *array)
{
    return &array->info;
}

static const char *name_of(const tinct_array *self)
{
    return self->info.name ? self->info.name : "the array";
}

static uint64_t address_of(const tinct_array *self)
{
    return self->module ? field_tree_address(self, 0) + self->field.planes->offset
                        : self->buffer.address;
}

/* NULL unless it has the array's own strides. */
static void *shadow_address(const tinct_array *self, shadow_kind which)
{
    const tinct_array *shadow = self->shadows[which];
    return shadow && shadow->strided && !field_check(shadow) &&
                   !memcmp(shadow->strides, self->strides, sizeof self->strides)
               ? (void *)address_of(shadow)
               : NULL;
}

/* Follows a write by the host, once the lock is free. */
static tinct_status written(tinct_array *self, const int64_t *index, tinct_array *source,
                            tinct_status status)
{
    return status || !self->runtime->tape ? status : tape_write(self, index, source);
}

tinct_status array_view(const tinct_array *self, tinct_view *view)
{
    tinct_status status = field_check(self);
    if (status)
        return status;
    if (!self->strided)
        return report(TINCT_ERROR_UNSUPPORTED,
                      "strides cannot describe the layout of %s; see tinct_field_placement",
                      name_of(self));
    *view = self->info.form;
    view->data = (void *)address_of(self);
    view->strides = self->strides;
    view->runtime = self->runtime;
    view->grad = shadow_address(self, SHADOW_GRAD);
    view->dual = shadow_address(self, SHADOW_DUAL);
    return TINCT_OK;
}

tinct_status tinct_array_view(tinct_array *array, tinct_view *view)
{
    runtime_lock(array->runtime);
    return runtime_unlock(array->runtime, array_view(array, view));
}

/* Whole contents. */

static tinct_status transfer(tinct_array *self, void *host, size_t size, bool to_host)
{
    if (size != self->info.size)
        return report(TINCT_ERROR_ARGUMENT, "%s holds %zu bytes, not %zu", name_of(self),
                      self->info.size, size);
    tinct_status status = field_check(self);
    if (status || !size)
        return status;
    if (!self->packed)
        return field_transfer(self, host, (int64_t)self->element_size, to_host);
    return to_host ? runtime_read(self->runtime, host, address_of(self), size)
                   : runtime_write(self->runtime, address_of(self), host, size);
}

tinct_status tinct_array_read(tinct_array *array, void *to, size_t size)
{
    runtime_lock(array->runtime);
    return runtime_unlock(array->runtime, transfer(array, to, size, true));
}

tinct_status tinct_array_write(tinct_array *array, const void *from, size_t size)
{
    runtime_lock(array->runtime);
    return written(array, NULL, NULL,
                   runtime_unlock(array->runtime, transfer(array, (void *)from, size, false)));
}

/* Whether the host can use it as a buffer in a copy to or from a field, which it cannot overlap. */
static bool is_buffer(const tinct_array *self)
{
    return self->packed && !self->wrapped && self->runtime->info.host_memory;
}

/* With no buffer between them, if their layouts allow. */
static tinct_status copy_directly(tinct_array *to, tinct_array *from, bool *possible)
{
    size_t size = to->info.size;
    tinct_status status = field_check(to);
    if (status || (status = field_check(from)) || to == from)
        return status;
    if (to->packed && from->packed)
        return runtimes_copy(to->runtime, address_of(to), from->runtime, address_of(from), size);
    if (planes_match(to, from))
        return planes_copy(to, from);
    if (is_buffer(from) && !to->indirect)
        return (status = runtime_wait(from->runtime))
                   ? status
                   : transfer(to, (void *)address_of(from), size, false);
    if (!(*possible = is_buffer(to) && !from->indirect) || (status = runtime_wait(to->runtime)))
        return status;
    record_change(to->runtime, address_of(to), size);
    return transfer(from, (void *)address_of(to), size, true);
}

static bool same_form(const tinct_array *a, const tinct_array *b)
{
    const tinct_view *x = &a->info.form, *y = &b->info.form;
    return x->type == y->type && x->record_size == y->record_size && x->rank == y->rank &&
           !memcmp(x->shape, y->shape, x->rank * sizeof *x->shape) &&
           (x->type || !a->module || !b->module || data_equal(a->field.type, b->field.type));
}

tinct_status tinct_array_copy(tinct_array *to, tinct_array *from)
{
    size_t size = to->info.size;
    if (!same_form(to, from))
        return report(TINCT_ERROR_ARGUMENT, "cannot copy between arrays of other types or shapes");
    if (!size)
        return TINCT_OK;
    bool possible = true;
    runtimes_lock(to->runtime, from->runtime);
    tinct_status status =
        runtimes_unlock(to->runtime, from->runtime, copy_directly(to, from, &possible));
    if (possible)
        return written(to, NULL, from, status);
    void *between = malloc(size);
    if (!between)
        return report_no_memory();
    status = tinct_array_read(from, between, size);
    if (!status)
        status = tinct_array_write(to, between, size);
    free(between);
    return written(to, NULL, from, status);
}

/* Elements. */

static tinct_status check_element(const tinct_array *self, size_t size)
{
    if (size != self->element_size)
        return report(TINCT_ERROR_ARGUMENT, "an element of %s takes %zu bytes, not %zu",
                      name_of(self), self->element_size, size);
    return field_check(self);
}

tinct_status array_fill(tinct_array *self, const void *element, size_t size)
{
    size_t total = self->info.size;
    tinct_status status = check_element(self, size);
    if (status || !total)
        return status;
    return self->packed ? runtime_fill(self->runtime, address_of(self), total, element, size)
                        : field_transfer(self, (void *)element, 0, false);
}

tinct_status tinct_array_fill(tinct_array *array, const void *element, size_t size)
{
    runtime_lock(array->runtime);
    return written(array, NULL, NULL,
                   runtime_unlock(array->runtime, array_fill(array, element, size)));
}

static tinct_status move(tinct_array *self, uint64_t address, void *host, size_t size, bool to_host)
{
    return to_host ? runtime_read(self->runtime, host, address, size)
                   : runtime_write(self->runtime, address, host, size);
}

static tinct_status touch(tinct_array *self, const int64_t *index, char *element, size_t size,
                          bool to_host)
{
    tinct_status status = check_element(self, size);
    if (status)
        return status;
    uint64_t offset = 0;
    for (uint32_t axis = 0; axis < self->ndim; axis++) {
        int64_t low = self->info.origin[axis], high = low + self->shape[axis];
        if (index[axis] < low || index[axis] >= high) {
            report(TINCT_ERROR_ARGUMENT,
                   "index %" PRId64 " is outside [%" PRId64 ", %" PRId64 ") on axis %u of %s",
                   index[axis], low, high, axis, name_of(self));
            report_place(NULL, 0, 0, "IndexError");
            return TINCT_ERROR_ARGUMENT;
        }
        offset += (uint64_t)(index[axis] - low) * (uint64_t)self->strides[axis];
    }
    if (self->indirect)
        return indirect_touch(self, index, element, to_host);
    if (self->packed)
        return move(self, address_of(self) + offset, element, size, to_host);
    const data_type *type = self->field.type;
    for (uint32_t k = 0; k < type->leaf_count && !status; k++)
        status =
            move(self, field_tree_address(self, k) + field_offset(&self->field, k, index),
                 element + type->leaves[k].offset, tinct_type_size(type->leaves[k].type), to_host);
    return status;
}

tinct_status tinct_array_get(tinct_array *array, const int64_t *index, void *element, size_t size)
{
    runtime_lock(array->runtime);
    return runtime_unlock(array->runtime, touch(array, index, element, size, true));
}

tinct_status tinct_array_set(tinct_array *array, const int64_t *index, const void *element,
                             size_t size)
{
    runtime_lock(array->runtime);
    return written(
        array, index, NULL,
        runtime_unlock(array->runtime, touch(array, index, (char *)element, size, false)));
}
