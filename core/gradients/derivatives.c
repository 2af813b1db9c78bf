/* The derivatives of kernels, and linking those that a module lists to their owners. */
#include <string.h>

#include "tape.h"

void link_kernel(tinct_kernel *primal, kernel_mode mode, tinct_kernel *derived)
{
    primal->derived[mode] = derived;
    derived->primal = primal;
    derived->mode = mode;
}

void link_field(tinct_array *whole, shadow_kind which, tinct_array *shadow)
{
    tinct_module *module = whole->module;
    uint32_t count = whole->shadows[which] == shadow ? 0 : whole->field.type->leaf_count;
    for (uint32_t leaf = 0; leaf < count; leaf++) {
        const plane_info *plane = &whole->field.planes[leaf];
        void **place = map_place(&module->arena, &module->shadowed[which], &plane, sizeof(void *));
        const tinct_array *other = *place;
        if (!other || other->field.type->leaf_count < count)
            *place = whole;
    }
    whole->shadows[which] = shadow;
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
        tinct_array *shadow = map_get_text(&stems, fields[k]->info.name);
        if (shadow && data_equal(shadow->field.type, fields[k]->field.type))
            link_field(fields[k], which, shadow);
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
        tinct_kernel *found = map_get_text(&stems, kernels[k]->info.name);
        if (found)
            link_kernel(kernels[k], mode, found);
    }
}

void link_derivatives(tinct_module *module)
{
    for (shadow_kind which = 0; which < SHADOW_COUNT; which++)
        link_shadows(module, which);
    for (kernel_mode mode = MODE_REVERSE; module->bundle && mode < MODE_COUNT; mode++)
        link_kernels(module, mode);
}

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
