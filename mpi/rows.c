/* Moving some rows of a view, wherever it is, to and from plain bytes. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "internal.h"

static size_t item_size(const tinct_view *view)
{
    switch (view->type) {
    case TINCT_VOID: return view->record_size;
    case TINCT_U1:
    case TINCT_I8:
    case TINCT_U8: return 1;
    case TINCT_I16:
    case TINCT_U16:
    case TINCT_F16: return 2;
    case TINCT_I32:
    case TINCT_U32:
    case TINCT_F32: return 4;
    default: return 8;
    }
}

/* Of all that shares an index on each axis before `axis`, with no gaps. */
static size_t size_from(const tinct_view *view, uint32_t axis)
{
    size_t size = item_size(view);
    for (; axis < view->rank; axis++)
        size *= (size_t)view->shape[axis];
    return size;
}

static int64_t stride_of(const tinct_view *view, uint32_t axis)
{
    return view->strides ? view->strides[axis] : (int64_t)size_from(view, axis + 1);
}

static bool is_packed_from(const tinct_view *view, uint32_t axis)
{
    for (; axis < view->rank; axis++)
        if (view->shape[axis] > 1 && stride_of(view, axis) != (int64_t)size_from(view, axis + 1))
            return false;
    return true;
}

static bool is_on_host(const tinct_view *view)
{
    return !view->runtime || tinct_runtime_describe(view->runtime)->host_memory;
}

tinct_status measure_rows(const tinct_mpi_split *split, const tinct_view *view, size_t *row_size)
{
    const tinct_mpi_strip *strip = &split->strip;
    int64_t rows = view->rank ? view->shape[0] : 0;
    if (rows != strip->rows + 2 * strip->halo)
        return fail(TINCT_ERROR_ARGUMENT,
                    "the array has %" PRId64 " rows, but the strip and its halos have %" PRId64,
                    rows, strip->rows + 2 * strip->halo);
    if (size_from(view, 1) > INT_MAX)
        return fail(TINCT_ERROR_LIMIT, "MPI can count at most %d bytes in a row", INT_MAX);
    if (!is_on_host(view) && !is_packed_from(view, 0))
        return fail(TINCT_ERROR_UNSUPPORTED,
                    "on the backend %s the array must be row-major with no gaps",
                    tinct_runtime_describe(view->runtime)->backend);
    *row_size = size_from(view, 1);
    return view->runtime ? from_tinct(tinct_runtime_synchronise(view->runtime)) : TINCT_OK;
}

/* Copies `count` indices of `axis`, and gives what follows them in `bytes`. */
static char *copy_on_host(const tinct_view *view, uint32_t axis, int64_t count, char *items,
                          char *bytes, bool writing)
{
    bool whole = is_packed_from(view, axis + 1);
    size_t size = size_from(view, axis + 1);
    int64_t stride = stride_of(view, axis);
    for (int64_t k = 0; k < count; k++) {
        char *item = items + k * stride;
        if (whole) {
            memcpy(writing ? item : bytes, writing ? bytes : item, size);
            bytes += size;
        } else {
            bytes = copy_on_host(view, axis + 1, view->shape[axis + 1], item, bytes, writing);
        }
    }
    return bytes;
}

static tinct_status copy_rows(const tinct_view *view, int64_t first, int64_t count, char *bytes,
                              bool writing)
{
    char *items = (char *)view->data + first * stride_of(view, 0);
    int64_t size = count * (int64_t)size_from(view, 1);
    if (!size)
        return TINCT_OK;
    if (is_on_host(view)) {
        copy_on_host(view, 0, count, items, bytes, writing);
        return TINCT_OK;
    }
    tinct_view part = {items, TINCT_U8, 1, &size, .runtime = view->runtime};
    tinct_array *array;
    tinct_status status = tinct_array_wrap(view->runtime, &part, &array);
    if (!status)
        status = writing ? tinct_array_write(array, bytes, (size_t)size)
                         : tinct_array_read(array, bytes, (size_t)size);
    tinct_array_destroy(array);
    return from_tinct(status);
}

tinct_status read_rows(const tinct_view *view, int64_t first, int64_t count, char *to)
{
    return copy_rows(view, first, count, to, false);
}

tinct_status write_rows(const tinct_view *view, int64_t first, int64_t count, char *from)
{
    return copy_rows(view, first, count, from, true);
}
