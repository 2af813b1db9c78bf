/* The arithmetic of strided memory. */
#include <string.h>

#include "core.h"

size_t view_item_size(const tinct_view *view)
{
    return view->type ? tinct_type_size(view->type) : view->record_size;
}

const char *view_measure(const tinct_view *view, int64_t *strides, size_t *size)
{
    if ((unsigned)view->type > TINCT_F64 || !view_item_size(view))
        return "has neither a known type nor a record size";
    if (view->rank > TINCT_MAX_RANK)
        return "has more axes than TINCT_MAX_RANK";
    if (view->element_rank > (view->type ? 2U : 0U) || view->element_rank > view->rank)
        return "has an element rank that its type and shape cannot have";
    if (view->rank && !view->shape)
        return "has no shape";
    int64_t stride = (int64_t)view_item_size(view);
    bool empty = false;
    for (uint32_t axis = view->rank; axis--;) {
        int64_t extent = view->shape[axis];
        strides[axis] = stride;
        empty |= !extent;
        if (extent < 0)
            return "has a negative extent";
        if (extent && __builtin_mul_overflow(stride, extent, &stride))
            return "is larger than the address space";
    }
    *size = empty ? 0 : (size_t)stride;
    return NULL;
}

bool view_is_packed(const tinct_view *view)
{
    int64_t stride = (int64_t)view_item_size(view);
    bool packed = true;
    for (uint32_t axis = view->rank; axis--;) {
        if (!view->shape[axis])
            return true;
        packed &= view->shape[axis] == 1 || view->strides[axis] == stride;
        stride *= view->shape[axis];
    }
    return packed;
}

bool view_span(const tinct_view *view, uint64_t *low, uint64_t *size)
{
    int64_t below = 0, above = (int64_t)view_item_size(view), reach;
    *low = (uintptr_t)view->data;
    *size = 0;
    for (uint32_t axis = 0; axis < view->rank; axis++) {
        if (!view->shape[axis])
            return true;
        if (__builtin_mul_overflow(view->shape[axis] - 1, view->strides[axis], &reach))
            return false;
        int64_t *side = reach < 0 ? &below : &above;
        if (__builtin_add_overflow(*side, reach, side))
            return false;
    }
    return !__builtin_sub_overflow(above, below, size) && !__builtin_add_overflow(*low, below, low);
}

static uint64_t step_of(const tinct_view *view, uint32_t axis)
{
    uint64_t stride = (uint64_t)view->strides[axis];
    return view->strides[axis] < 0 ? -stride : stride;
}

/* It cannot, if each axis steps over all that the finer ones cover. */
bool view_may_overlap_itself(const tinct_view *view)
{
    for (uint32_t axis = 0; axis < view->rank; axis++) {
        uint64_t covered = view_item_size(view);
        for (uint32_t finer = 0; finer < view->rank; finer++)
            if (finer != axis && step_of(view, finer) <= step_of(view, axis))
                covered += step_of(view, finer) * (uint64_t)(view->shape[finer] - 1);
        if (view->shape[axis] > 1 && step_of(view, axis) < covered)
            return true;
    }
    return false;
}

bool repeats_every(const char *bytes, size_t size, size_t period)
{
    return !memcmp(bytes, bytes + period, size - period);
}
