/* Fields as arrays: their shapes, and their places in their trees. */
#include <string.h>

#include "core.h"

/* The levels of one axis make a single stride if each is the next one's times its divisor. */
static bool find_outer_strides(tinct_array *self)
{
    const plane_info *plane = self->field.planes;
    bool known[TINCT_IR_MAX_AXES] = {0};
    for (uint32_t k = 0; k < plane->digit_count; k++) {
        const layout_digit *digit = &plane->digits[k];
        if (digit->extent <= 1)
            continue;
        int64_t stride = digit->stride / digit->divisor;
        if (digit->stride % digit->divisor ||
            (known[digit->axis] && self->strides[digit->axis] != stride))
            return false;
        self->strides[digit->axis] = stride;
        known[digit->axis] = true;
    }
    return true;
}

static bool find_strides(tinct_array *self)
{
    const data_type *type = self->field.type;
    const plane_info *planes = self->field.planes;
    if (!type->leaf_count || !find_outer_strides(self))
        return false;
    uint32_t columns = type->rank == 2 ? type->shape[1] : 1;
    int64_t *inner = self->strides + self->ndim, steps[2] = {0};
    if (type->rank && type->shape[0] > 1)
        steps[0] = inner[0] = (int64_t)(planes[columns].offset - planes->offset);
    if (columns > 1)
        steps[1] = inner[1] = (int64_t)(planes[1].offset - planes->offset);
    for (uint32_t k = 1; k < type->leaf_count; k++) {
        int64_t expected = type->kind == DATA_TENSOR
                               ? k / columns * steps[0] + k % columns * steps[1]
                               : type->leaves[k].offset;
        if (planes->tree != planes[k].tree || !same_levels(planes, &planes[k]) ||
            (int64_t)(planes[k].offset - planes->offset) != expected)
            return false;
    }
    return true;
}

/* Another field may live in a struct's padding. */
static bool has_padding(const data_type *type)
{
    uint32_t used = 0;
    for (uint32_t k = 0; k < type->leaf_count; k++)
        used += tinct_type_size(type->leaves[k].type);
    return used != type->size;
}

static void describe(tinct_array *self)
{
    const field_info *info = &self->field;
    const data_type *type = info->type;
    bool record = type->kind >= DATA_STRUCT;
    memcpy(self->shape, info->shape, info->ndim * sizeof *info->shape);
    for (uint32_t k = 0; k < type->rank; k++)
        self->shape[info->ndim + k] = type->shape[k];
    self->info = (tinct_array_info){.name = info->name,
                                    .element = type_publish(&self->module->arena, type),
                                    .origin = info->origin,
                                    .form = {.type = record ? TINCT_VOID : type->scalar,
                                             .rank = info->ndim + type->rank,
                                             .shape = self->shape,
                                             .element_rank = type->rank,
                                             .record_size = record ? type->size : 0}};
    if (view_measure(&self->info.form, self->strides, &self->info.size))
        self->info.size = SIZE_MAX; /* a sparse field that no array could hold */
    self->indirect = field_is_indirect(info);
    self->strided = !self->indirect && find_strides(self);
    tinct_view view = self->info.form;
    view.strides = self->strides;
    self->packed = self->strided && view_is_packed(&view) && !has_padding(type);
}

field_info field_member(tinct_arena *arena, const field_info *whole, uint32_t k)
{
    const data_member *member = &whole->type->members[k];
    field_info part = *whole;
    part.name = tinct_format(arena, "%s.%s", whole->name, member->name);
    part.type = member->type;
    part.planes += member->first_leaf;
    return part;
}

/* A struct and its first member start at the same plane, so one plane may have several places. */
static void **place_of(tinct_module *module, const field_info *info)
{
    for (uintptr_t key[] = {(uintptr_t)info->planes, 0};; key[1]++) {
        void **place = map_place(&module->arena, &module->fields_by_planes, key, sizeof key);
        const tinct_array *known = *place;
        if (!known || data_equal(known->field.type, info->type))
            return place;
    }
}

tinct_array *field_create(tinct_module *module, const field_info *info)
{
    tinct_arena *arena = &module->arena;
    void **place = place_of(module, info);
    tinct_array *self = TINCT_NEW(arena, tinct_array, 1);
    *self = (tinct_array){.runtime = module->runtime,
                          .ndim = info->ndim,
                          .element_size = info->type->size,
                          .module = module,
                          .field = *info};
    describe(self);
    const char *name = info->name ? info->name : "";
    void **named = map_place(arena, &module->fields_by_name, name, strlen(name));
    TINCT_PUSH(arena, module->fields, self);
    record_field(module);
    *place = self;
    *named = *named ? *named : self;
    for (uint32_t k = 0; info->type->kind == DATA_STRUCT && k < info->type->member_count; k++) {
        field_info part = field_member(arena, info, k);
        field_create(module, &part);
    }
    return self;
}

tinct_array *field_for(tinct_module *module, const field_info *info)
{
    tinct_array *known = *place_of(module, info);
    return known ? known : field_create(module, info);
}

static const tree *tree_of(const tinct_array *self, uint32_t leaf)
{
    return &self->module->trees.items[self->field.planes[leaf].tree->number];
}

tinct_status field_check(const tinct_array *self)
{
    for (uint32_t k = 0; self->module && k < self->field.type->leaf_count; k++)
        if (self->field.planes[k].tree->destroyed)
            return report(TINCT_ERROR_ARGUMENT, "the tree of the field %s has been destroyed",
                          self->info.name);
    return runtime_need_device(self->runtime);
}

uint64_t field_tree_address(const tinct_array *self, uint32_t leaf)
{
    return tree_of(self, leaf)->buffer.address;
}

tinct_status field_constant(tinct_array *self, uint32_t *constant)
{
    tinct_status status =
        self->constant ? TINCT_OK : module_constant(self->module, self->info.name, &self->constant);
    *constant = self->constant;
    return status;
}

tinct_status field_transfer(tinct_array *self, void *host, int64_t host_step, bool to_host)
{
    if (to_host && has_padding(self->field.type))
        memset(host, 0, self->info.size);
    if (self->indirect)
        return indirect_transfer(self, host, host_step, to_host);
    return host_step ? planes_transfer(self, host, to_host) : planes_fill(self, host);
}

/* The public functions. */

static tinct_status need_field(const tinct_array *self)
{
    return self->module ? field_check(self)
                        : report(TINCT_ERROR_ARGUMENT, "this needs a field, not an ndarray");
}

static void publish_levels(void *data)
{
    tinct_array *self = data;
    tinct_arena *arena = &self->module->arena;
    tinct_level **levels = TINCT_NEW(arena, tinct_level *, self->field.type->leaf_count);
    for (uint32_t leaf = 0; leaf < self->field.type->leaf_count; leaf++) {
        const plane_info *plane = &self->field.planes[leaf];
        levels[leaf] = TINCT_NEW(arena, tinct_level, plane->digit_count);
        for (uint32_t k = 0; k < plane->digit_count; k++) {
            const layout_digit *from = &plane->digits[k];
            levels[leaf][k] = (tinct_level){from->axis, from->divisor, from->extent, from->stride};
        }
    }
    self->levels = levels;
}

static tinct_status place(tinct_array *self, uint32_t leaf, tinct_placement *placement)
{
    tinct_status status = need_field(self);
    if (status)
        return status;
    if (leaf >= self->field.type->leaf_count)
        return report(TINCT_ERROR_ARGUMENT, "the field %s has no component %u", self->info.name,
                      leaf);
    if (self->field.planes[leaf].indirect)
        return report(TINCT_ERROR_UNSUPPORTED,
                      "the field %s is sparse or quantised, so its elements have no fixed places",
                      self->info.name);
    if (!self->levels && (status = attempt(&self->module->arena, publish_levels, self)))
        return status;
    const plane_info *plane = &self->field.planes[leaf];
    *placement = (tinct_placement){(void *)field_tree_address(self, leaf), plane->offset,
                                   plane->digit_count, self->levels[leaf]};
    return TINCT_OK;
}

tinct_status tinct_field_placement(tinct_array *field, uint32_t component,
                                   tinct_placement *placement)
{
    runtime_lock(field->runtime);
    return runtime_unlock(field->runtime, place(field, component, placement));
}

tinct_status tinct_field_destroy_tree(tinct_array *field)
{
    runtime_lock(field->runtime);
    tinct_status status = need_field(field);
    for (uint32_t k = 0; !status && k < field->field.type->leaf_count; k++)
        if (!field->field.planes[k].tree->destroyed)
            compiler_destroy_tree(field->module->compiler, field->field.planes[k].tree->number);
    return runtime_unlock(field->runtime, status);
}
