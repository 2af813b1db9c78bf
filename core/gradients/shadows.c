/* The derivatives of arrays: finding them, making them, and the host's arithmetic on them. */
#include <stdlib.h>
#include <string.h>

#include "tape.h"

typedef struct part_search {
    tinct_module *module;
    field_info info;
    tinct_array *part;
} part_search;

static void find_part(void *data)
{
    part_search *job = data;
    job->part = field_for(job->module, &job->info);
}

/* A member or a component of a field has that of the field's shadow. */
tinct_status find_shadow(tinct_array *array, shadow_kind which, tinct_array **shadow)
{
    tinct_module *module = array->module;
    *shadow = array->shadows[which];
    void **found = module && !*shadow
                       ? map_find(&module->shadowed[which], &array->field.planes, sizeof(void *))
                       : NULL;
    const tinct_array *whole = found ? *found : NULL;
    if (!whole || !whole->shadows[which])
        return TINCT_OK;
    part_search job = {module, whole->shadows[which]->field, NULL};
    job.info.type = array->field.type;
    job.info.planes += array->field.planes - whole->field.planes;
    tinct_status status = attempt(&module->arena, find_part, &job);
    *shadow = job.part;
    return status;
}

static tinct_status add_shadow(tinct_array *array, shadow_kind which, tinct_array **shadow)
{
    if (array->module)
        return report(TINCT_ERROR_ARGUMENT, "%s has no %s; make it with needs_%s=True",
                      array->info.name, shadow_name(which), shadow_name(which));
    if (!tinct_type_is_float(array->info.form.type) || array->owner)
        return report(TINCT_ERROR_ARGUMENT, "only an ndarray of floats can have a %s",
                      shadow_name(which));
    tinct_array *made;
    tinct_status status = tinct_array_create(array->runtime, &array->info.form, &made);
    if (status)
        return status;
    runtime_lock(array->runtime);
    if (array->shadows[which]) { /* another thread was first */
        array_free(made);
    } else {
        array->shadows[which] = made;
        made->owner = array;
    }
    *shadow = array->shadows[which];
    return runtime_unlock(array->runtime, TINCT_OK);
}

tinct_status tinct_array_derivative(tinct_array *array, tinct_derivative which,
                                    tinct_array **derivative)
{
    shadow_kind kind = shadow_for(which);
    runtime_lock(array->runtime);
    tinct_status status = runtime_unlock(array->runtime, find_shadow(array, kind, derivative));
    return status || *derivative ? status : add_shadow(array, kind, derivative);
}

/* Scalar number `k` of an array's contents. */
static data_leaf leaf_at(const tinct_array *array, size_t k, size_t *offset)
{
    tinct_type type = array->info.form.type;
    if (type) {
        *offset = k * tinct_type_size(type);
        return (data_leaf){.type = type};
    }
    const data_type *record = array->field.type;
    data_leaf leaf = record->leaves[k % record->leaf_count];
    *offset = k / record->leaf_count * record->size + leaf.offset;
    return leaf;
}

static size_t count_leaves(const tinct_array *array, size_t bytes)
{
    tinct_type type = array->info.form.type;
    return type ? bytes / tinct_type_size(type)
                : bytes / array->field.type->size * array->field.type->leaf_count;
}

/* Adds to each float of `bytes` that of `other`, if there is one, and `number`. */
static void add_to_floats(const tinct_array *array, char *bytes, size_t size, const char *other,
                          double number)
{
    for (size_t k = 0, offset; k < count_leaves(array, size); k++) {
        tinct_type type = leaf_at(array, k, &offset).type;
        uint64_t own = 0, added = 0;
        if (!tinct_type_is_float(type))
            continue;
        memcpy(&own, bytes + offset, tinct_type_size(type));
        if (other)
            memcpy(&added, other + offset, tinct_type_size(type));
        own = tinct_bits_from_float(type, tinct_bits_to_float(type, own) +
                                              tinct_bits_to_float(type, added) + number);
        memcpy(bytes + offset, &own, tinct_type_size(type));
    }
}

tinct_status set_floats(tinct_array *array, const int64_t *index, double number)
{
    size_t size = array->element_size;
    char *element = calloc(1, size + 1);
    if (!element)
        return report_no_memory();
    add_to_floats(array, element, size, NULL, number);
    tinct_status status = index ? tinct_array_set(array, index, element, size)
                                : tinct_array_fill(array, element, size);
    free(element);
    return status;
}

tinct_status add_floats(tinct_array *to, tinct_array *from)
{
    size_t size = to->info.size;
    char *both = malloc(2 * size + 1);
    if (!both)
        return report_no_memory();
    tinct_status status = tinct_array_read(to, both, size);
    if (!status && !(status = tinct_array_read(from, both + size, size))) {
        add_to_floats(to, both, size, both + size, 0);
        status = tinct_array_write(to, both, size);
    }
    free(both);
    return status;
}

tinct_status add_to_element(tinct_array *to, const int64_t *index, const void *element)
{
    size_t size = to->element_size;
    char *sum = malloc(size + 1);
    if (!sum)
        return report_no_memory();
    tinct_status status = tinct_array_get(to, index, sum, size);
    if (!status) {
        add_to_floats(to, sum, size, element, 0);
        status = tinct_array_set(to, index, sum, size);
    }
    free(sum);
    return status;
}

static tinct_status clear_shadow(const tinct_array *array, shadow_kind which)
{
    tinct_array *shadow = array->shadows[which];
    if (!shadow || (shadow->module && shadow->field.planes->tree->destroyed))
        return TINCT_OK;
    void *zeros = calloc(1, shadow->element_size + 1);
    tinct_status status =
        zeros ? array_fill(shadow, zeros, shadow->element_size) : report_no_memory();
    free(zeros);
    return status;
}

tinct_status tinct_runtime_clear_derivatives(tinct_runtime *runtime, tinct_derivative which)
{
    shadow_kind kind = shadow_for(which);
    tinct_status status = TINCT_OK;
    const tinct_module *module;
    const tinct_array *array;
    runtime_lock(runtime);
    LIST_FOREACH (module, &runtime->modules, link)
        for (uint32_t k = 0; k < module->fields.count && !status; k++)
            status = clear_shadow(module->fields.items[k], kind);
    LIST_FOREACH (array, &runtime->arrays, link)
        status = status ? status : clear_shadow(array, kind);
    return runtime_unlock(runtime, status);
}
