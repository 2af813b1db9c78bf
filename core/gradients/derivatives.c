/* Finding the derivatives of kernels and arrays, and the random numbers that a gradient replays. */
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tape.h"

void link_kernel(tinct_kernel *primal, kernel_mode mode, tinct_kernel *derived)
{
    primal->derived[mode] = derived;
    derived->primal = primal;
    derived->mode = mode;
}

/* If `name` is some stem, a dot and `suffix`, files `item` under the stem. */
static void file_by_stem(tinct_arena *arena, map *stems, const char *name, const char *suffix,
                         void *item)
{
    const char *dot = strrchr(name, '.');
    if (dot && !strcmp(dot + 1, suffix))
        *map_place(arena, stems, name, dot - name) = item;
}

static void link_shadows(tinct_module *module, shadow_kind which)
{
    tinct_array *const *fields = module->info.fields;
    map stems = {0};
    for (size_t k = 0; k < module->info.field_count; k++)
        file_by_stem(&module->arena, &stems, fields[k]->info.name, shadow_name(which), fields[k]);
    for (size_t k = 0; k < module->info.field_count; k++) {
        void **found = map_find(&stems, fields[k]->info.name, strlen(fields[k]->info.name));
        tinct_array *shadow = found ? *found : NULL;
        if (shadow && data_equal(shadow->field.type, fields[k]->field.type))
            fields[k]->shadows[which] = shadow;
    }
}

static void link_kernels(tinct_module *module, kernel_mode mode)
{
    tinct_kernel *const *kernels = module->info.kernels;
    map stems = {0};
    for (size_t k = 0; k < module->info.kernel_count; k++)
        file_by_stem(&module->arena, &stems, kernels[k]->info.name, mode_suffix(mode) + 1,
                     kernels[k]);
    for (size_t k = 0; k < module->info.kernel_count; k++) {
        void **found = map_find(&stems, kernels[k]->info.name, strlen(kernels[k]->info.name));
        if (found)
            link_kernel(kernels[k], mode, *found);
    }
}

void link_derivatives(tinct_module *module)
{
    for (shadow_kind which = 0; which < SHADOW_COUNT; which++)
        link_shadows(module, which);
    for (kernel_mode mode = MODE_REVERSE; module->bundle && mode < MODE_COUNT; mode++)
        link_kernels(module, mode);
}

/* Kernels. */

typedef struct deriving {
    tinct_kernel *primal;
    kernel_mode mode;
} deriving;

static void add_derived(void *data)
{
    const deriving *job = data;
    tinct_module *module = job->primal->module;
    kernel_for(module, derive_kernel(&module->arena, job->primal->source, job->mode));
}

tinct_status derive(tinct_kernel *primal, kernel_mode mode, tinct_kernel **derived)
{
    tinct_module *module = primal->module;
    tinct_status status = TINCT_OK;
    if (primal->mode)
        status = report(TINCT_ERROR_UNSUPPORTED, "%s is a derivative, and has none of its own",
                        primal->info.name);
    else if (!primal->derived[mode] && (module->bundle || module->ir))
        status = report(TINCT_ERROR_UNSUPPORTED, "%s does not hold the %s of %s", module->info.path,
                        mode == MODE_FORWARD ? "tangents" : "gradient", primal->info.name);
    else if (!primal->derived[mode])
        status = attempt(&module->arena, add_derived, &(deriving){primal, mode});
    *derived = status ? NULL : primal->derived[mode];
    return status;
}

tinct_status tinct_kernel_derivative(tinct_kernel *kernel, tinct_derivative which,
                                     tinct_kernel **derivative)
{
    kernel_mode mode = which == TINCT_DUAL ? MODE_FORWARD : MODE_REVERSE;
    runtime_lock(kernel->module->runtime);
    return runtime_unlock(kernel->module->runtime, derive(kernel, mode, derivative));
}

/* Random numbers. A gradient with no tape takes those of the latest launch with its arguments that
 * no gradient has taken yet, or else of the latest of all. */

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
    for (const specialisation *each = self->specialisations; each; each = each->next)
        if (each->draws)
            return false;
    return self->specialisations != NULL;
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

/* Arrays. */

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
    for (uint32_t k = 0; module && !*shadow && k < module->fields.count; k++) {
        const tinct_array *whole = module->fields.items[k];
        uintptr_t leaf =
            ((uintptr_t)array->field.planes - (uintptr_t)whole->field.planes) / sizeof(plane_info);
        if (!whole->shadows[which] || leaf >= whole->field.type->leaf_count)
            continue;
        part_search job = {module, whole->shadows[which]->field, NULL};
        job.info.type = array->field.type;
        job.info.planes += leaf;
        tinct_status status = attempt(&module->arena, find_part, &job);
        *shadow = job.part;
        return status;
    }
    return TINCT_OK;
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
    shadow_kind kind = which == TINCT_DUAL ? SHADOW_DUAL : SHADOW_GRAD;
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
    shadow_kind kind = which == TINCT_DUAL ? SHADOW_DUAL : SHADOW_GRAD;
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
