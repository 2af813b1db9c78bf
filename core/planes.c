/* Copies and fills of a dense field in any layout. Each scalar of an element has a plane. */
#include <stdlib.h>
#include <string.h>

#include "core.h"

/* Levels of one cell are left out, so a field that fits in memory has fewer than this. */
enum { MAX_LEVELS = 64 };

bool same_levels(const plane_info *a, const plane_info *b)
{
    if (a->digit_count != b->digit_count)
        return false;
    for (uint32_t k = 0; k < a->digit_count; k++) {
        const layout_digit *x = &a->digits[k], *y = &b->digits[k];
        if (x->axis != y->axis || x->divisor != y->divisor || x->extent != y->extent ||
            x->stride != y->stride)
            return false;
    }
    return true;
}

/* Planes that one nest of loops can copy: alike, and evenly spaced on both sides. */
typedef struct sheaf {
    const plane_info *first;
    uint32_t count;
    size_t item, in_element; /* of the first: its size, and its offset on the host */
    uint64_t apart;
    uint64_t address, span;
    bool solid; /* the span holds nothing else */
} sheaf;

static bool extends(const tinct_array *self, const sheaf *found, uint32_t leaf)
{
    const plane_info *next = &self->field.planes[leaf];
    const data_leaf *part = &self->field.type->leaves[leaf];
    return next->tree == found->first->tree && same_levels(next, found->first) &&
           tinct_type_size(part->type) == found->item &&
           part->offset == found->in_element + found->count * found->item &&
           next->offset > next[-1].offset &&
           (found->count == 1 || next->offset - next[-1].offset == found->apart);
}

/* Of at most `most` planes. */
static sheaf sheaf_at(const tinct_array *self, uint32_t leaf, uint32_t most)
{
    const data_type *type = self->field.type;
    const plane_info *first = &self->field.planes[leaf];
    sheaf found = {first, 1, tinct_type_size(type->leaves[leaf].type), type->leaves[leaf].offset,
                   .address = field_tree_address(self, leaf) + first->offset};
    for (; found.count < most && leaf + found.count < type->leaf_count &&
           extends(self, &found, leaf + found.count);
         found.count++)
        found.apart = first[1].offset - first->offset;
    found.span = found.item + (found.count - 1) * found.apart;
    for (uint32_t k = 0; k < first->digit_count; k++)
        found.span += (uint64_t)((first->digits[k].extent - 1) * first->digits[k].stride);
    found.solid = found.span == self->info.size / self->element_size * found.count * found.item;
    return found;
}

/* The most planes that are solid together: all that are alike, or else just one. */
static sheaf solid_sheaf_at(const tinct_array *self, uint32_t leaf)
{
    sheaf one = sheaf_at(self, leaf, 1);
    if (one.solid && !sheaf_at(self, leaf, 2).solid) /* so no more can be, however many follow */
        return one;
    sheaf all = sheaf_at(self, leaf, UINT32_MAX);
    return all.solid ? all : one;
}

/* Counts the loops of a copy from the host, whose elements are `host_step` bytes apart. */
static uint32_t find_loops(const tinct_array *self, const sheaf *planes, int64_t host_step,
                           copy_axis *axes)
{
    uint32_t count = 0;
    for (uint32_t k = 0; k < planes->first->digit_count; k++) {
        const layout_digit *digit = &planes->first->digits[k];
        int64_t step = host_step * digit->divisor;
        for (uint32_t axis = digit->axis + 1; axis < self->ndim; axis++)
            step *= self->shape[axis];
        if (digit->extent > 1)
            axes[count++] = (copy_axis){digit->extent, digit->stride, step};
    }
    if (planes->count > 1)
        axes[count++] = (copy_axis){planes->count, (int64_t)planes->apart, (int64_t)planes->item};
    return count;
}

static tinct_status transfer_sheaf(tinct_array *self, const sheaf *planes, char *host,
                                   int64_t host_step, bool to_host)
{
    tinct_runtime *runtime = self->runtime;
    uint64_t address = planes->address, span = planes->span;
    copy_axis axes[MAX_LEVELS];
    uint32_t count = find_loops(self, planes, host_step, axes);
    for (uint32_t k = 0; to_host && k < count; k++)
        axes[k] = (copy_axis){axes[k].extent, axes[k].from, axes[k].to};

    bool direct = runtime->info.host_memory;
    char *copy = direct ? NULL : malloc(span), *cells = direct ? (char *)address : copy;
    if (!cells)
        return report_no_memory();
    tinct_status status = direct || (planes->solid && !to_host)
                              ? runtime_wait(runtime)
                              : runtime_read(runtime, copy, address, span);
    host += planes->in_element;
    if (!status)
        copy_strided(to_host ? host : cells, to_host ? cells : host, axes, count, planes->item);
    if (!status && !to_host)
        record_change(runtime, address, span);
    if (!status && !direct && !to_host)
        status = runtime_write(runtime, address, copy, span);
    free(copy);
    return status;
}

tinct_status planes_transfer(tinct_array *self, void *host, bool to_host)
{
    tinct_status status = TINCT_OK;
    for (uint32_t leaf = 0; leaf < self->field.type->leaf_count && !status;) {
        sheaf planes = sheaf_at(self, leaf, UINT32_MAX);
        status = transfer_sheaf(self, &planes, host, (int64_t)self->element_size, to_host);
        leaf += planes.count;
    }
    return status;
}

/* Where planes are solid their order does not matter, and the device can do the work. */
tinct_status planes_fill(tinct_array *self, const char *element)
{
    tinct_status status = TINCT_OK;
    for (uint32_t leaf = 0; leaf < self->field.type->leaf_count && !status;) {
        sheaf planes = sheaf_at(self, leaf, 1);
        if (!planes.solid)
            planes = sheaf_at(self, leaf, UINT32_MAX);
        bool is_run = planes.solid && (planes.count == 1 || planes.apart == planes.item);
        status = is_run ? runtime_fill(self->runtime, planes.address, planes.span,
                                       element + planes.in_element, planes.count * planes.item)
                        : transfer_sheaf(self, &planes, (char *)element, 0, false);
        leaf += planes.count;
    }
    return status;
}

static bool is_image_of(const sheaf *a, const sheaf *b)
{
    return a->solid && b->solid && a->count == b->count && a->apart == b->apart &&
           same_levels(a->first, b->first);
}

bool planes_match(const tinct_array *a, const tinct_array *b)
{
    if (!a->module || !b->module || a->indirect || b->indirect || a->ndim != b->ndim)
        return false;
    for (uint32_t leaf = 0; leaf < a->field.type->leaf_count;) {
        sheaf x = solid_sheaf_at(a, leaf), y = solid_sheaf_at(b, leaf);
        if (!is_image_of(&x, &y))
            return false;
        leaf += x.count;
    }
    return true;
}

tinct_status planes_copy(const tinct_array *to, const tinct_array *from)
{
    tinct_status status = TINCT_OK;
    for (uint32_t leaf = 0; leaf < to->field.type->leaf_count && !status;) {
        sheaf target = solid_sheaf_at(to, leaf);
        status = runtimes_copy(to->runtime, target.address, from->runtime,
                               solid_sheaf_at(from, leaf).address, target.span);
        leaf += target.count;
    }
    return status;
}
