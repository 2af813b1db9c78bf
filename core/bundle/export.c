/* Chooses what goes into a bundle, and compiles it for each target. */
#include <string.h>

#include "bundle.h"
#include "tinct/targets.h"

/* Targets. */

/* Its place in the backend's usual set. One that is not there was wanted specially, so leads. */
static int rank_of(const char *const *usual, const char *target)
{
    for (int k = 0; usual[k]; k++)
        if (!strcmp(usual[k], target))
            return k;
    return -1;
}

static void add_target(bundle_writer *w, tinct_bundle_target added, const char *const *usual)
{
    uint32_t at = w->targets.count;
    for (uint32_t k = at; k--;) {
        tinct_bundle_target other = w->targets.items[k];
        if (other.runtime->plugin != added.runtime->plugin)
            continue;
        if (!strcmp(other.target, added.target))
            return;
        if (rank_of(usual, other.target) > rank_of(usual, added.target))
            at = k;
    }
    TINCT_PUSH(&w->arena, w->targets, added);
    tinct_bundle_target *place = w->targets.items + at;
    memmove(place + 1, place, (w->targets.count - 1 - at) * sizeof *place);
    *place = added;
}

static void add_targets(bundle_writer *w, tinct_bundle_target wanted)
{
    tinct_runtime *runtime = wanted.runtime ? wanted.runtime : w->module->runtime;
    const tinct_targets_extension *offer =
        runtime_extension(runtime, TINCT_TARGETS_EXTENSION, TINCT_TARGETS_EXTENSION_VERSION);
    const char *const own[] = {runtime->info.target, NULL}, *const named[] = {wanted.target, NULL};
    const char *const *usual = offer ? offer->targets : own;
    for (const char *const *target = wanted.target ? named : usual; *target; target++)
        add_target(w, (tinct_bundle_target){runtime, *target}, usual);
}

/* Fields. */

static uint32_t use_tree(bundle_writer *w, uint32_t number, const char *user)
{
    if (!w->module->trees.items[number].allocated)
        tinct_raise(&w->arena, TINCT_ERROR_ARGUMENT, "%s uses a tree that has been destroyed",
                    user);
    while (w->tree_numbers.count <= number)
        TINCT_PUSH(&w->arena, w->tree_numbers, NO_TREE);
    if (w->tree_numbers.items[number] == NO_TREE) {
        w->tree_numbers.items[number] = w->trees.count;
        TINCT_PUSH(&w->arena, w->trees, number);
    }
    return w->tree_numbers.items[number];
}

static void name_field(bundle_writer *w, field_info whole)
{
    TINCT_PUSH(&w->arena, w->speller.fields, whole);
    for (uint32_t k = 0; whole.type->kind == DATA_STRUCT && k < whole.type->member_count; k++)
        name_field(w, field_member(&w->arena, &whole, k));
}

static void add_field(bundle_writer *w, tinct_bundle_field chosen)
{
    if (!chosen.field || chosen.field->module != w->module)
        tinct_raise(&w->arena, TINCT_ERROR_ARGUMENT, "a bundle takes only fields of %s",
                    w->module->info.path);
    field_info field = chosen.field->field;
    field.name = chosen.name ? chosen.name : field.name;
    if (!field.name)
        tinct_raise(&w->arena, TINCT_ERROR_ARGUMENT, "a field in a bundle needs a name");
    void **named = map_place(&w->arena, &w->field_names, field.name, strlen(field.name));
    if (*named)
        tinct_raise(&w->arena, TINCT_ERROR_ARGUMENT, "two fields are called %s", field.name);
    *named = chosen.field;
    for (uint32_t leaf = 0; leaf < field.type->leaf_count; leaf++)
        use_tree(w, field.planes[leaf].tree->number, field.name);
    TINCT_PUSH(&w->arena, w->fields, field);
    name_field(w, field);
}

/* Kernels. */

static uint32_t add_program(bundle_writer *w, program_source source, const char *name)
{
    if (!source.ir)
        tinct_raise(&w->arena, TINCT_ERROR_UNSUPPORTED, "the IR of %s has been stripped", name);
    void **number = map_place(&w->arena, &w->program_numbers, source.hash, sizeof source.hash);
    if (*number)
        return (uintptr_t)*number - 1;
    source.ir = tinct_clone(&w->arena, source.ir, source.ir_size, 1);
    source.features = tinct_format(&w->arena, "%s", source.features);
    compile_job *jobs = TINCT_NEW(&w->arena, compile_job, w->targets.count);
    TINCT_PUSH(&w->arena, w->programs, (written_program){source, name, jobs});
    *number = (void *)(uintptr_t)w->programs.count;
    for (uint32_t k = 0; k < w->targets.count; k++) {
        tinct_bundle_target target = w->targets.items[k];
        raise_reported(&w->arena, program_check_features(target.runtime, &source, name));
        jobs[k] = program_job(target.runtime, &source, name, target.target);
        job_start(w->module->runtime->workers, &jobs[k]);
    }
    return w->programs.count - 1;
}

static void renumber_slots(bundle_writer *w, written_instance *instance)
{
    kernel_plan *plan = &instance->plan;
    kernel_slot *slots = tinct_clone(&w->arena, plan->slots, plan->slot_count, sizeof *slots);
    for (uint32_t k = 0; k < plan->slot_count; k++) {
        uint32_t source = slots[k].source;
        if (slots[k].kind == SLOT_TREE)
            slots[k].source = use_tree(w, source, instance->name);
        else if (slots[k].kind != SLOT_SUMS)
            for (uint32_t before = 0; before < source; before++)
                slots[k].source -= !is_passed(instance, before);
    }
    plan->slots = slots;
}

static void add_variant(bundle_writer *w, written_instance instance, bool general, bool strided)
{
    tinct_kernel *kernel = instance.kernel;
    uint32_t count = kernel->source->parameter_count;
    for (uint32_t k = 0; k < count; k++) {
        bool is_array = kernel->source->parameters[k].kind == ARGUMENT_ARRAY;
        kernel->forms[k].strided = strided && is_array;
        kernel->forms[k].last_extent = 0;
        kernel->forms[k].differentiated = kernel->mode && is_array;
    }
    instance.may_alias = instance.wide = kernel->variant.may_alias = kernel->variant.wide = general;
    instance.forms = tinct_clone(&w->arena, kernel->forms, count, sizeof *kernel->forms);
    program_source source;
    tinct_arena_free(&w->scratch);
    raise_reported(&w->arena,
                   kernel_generate(kernel, &w->scratch, &source, &w->arena, &instance.plan));
    renumber_slots(w, &instance);
    instance.program = add_program(w, source, instance.name);
    TINCT_PUSH(&w->arena, w->instances, instance);
}

void add_instances(bundle_writer *w, tinct_bundle_kernel chosen)
{
    tinct_kernel *kernel = chosen.call.kernel;
    if (!kernel || kernel->module != w->module)
        tinct_raise(&w->arena, TINCT_ERROR_ARGUMENT, "a bundle takes only kernels of %s",
                    w->module->info.path);
    raise_reported(&w->arena,
                   bind_arguments(kernel, chosen.call.arguments, chosen.call.count, true));
    uint32_t count = kernel->source->parameter_count;
    written_instance instance = {.name = chosen.name ? chosen.name : kernel->info.name,
                                 .kernel = kernel,
                                 .values = TINCT_NEW(&w->arena, const char *, count)};
    bool has_arrays = false;
    for (uint32_t k = 0; k < count; k++) {
        argument_kind kind = kernel->source->parameters[k].kind;
        has_arrays |= kind == ARGUMENT_ARRAY;
        if (kind == ARGUMENT_TEMPLATE)
            instance.values[k] = spell_constant(&w->speller, kernel->forms[k].constant);
    }
    add_variant(w, instance, false, false);
    if (kernel_needs_arguments(kernel) || !strcmp(instance.name, kernel->info.name))
        map_place(&w->arena, &w->covered, &kernel, sizeof(void *));
    if (has_arrays) { /* nothing can be compiled later, so any arrays need one that serves them */
        add_variant(w, instance, true, false);
        add_variant(w, instance, true, true);
    }
}

static void add_kernel(bundle_writer *w, tinct_bundle_kernel chosen)
{
    add_instances(w, chosen);
    add_derivatives(w, chosen);
}

/* The host reaches a sparse or quantised field through these, which a bundle has by name. */
static void add_accessors(bundle_writer *w, const field_info *field)
{
    for (accessor_kind kind = 0; field_is_indirect(field) && kind < ACCESSOR_COUNT; kind++) {
        tinct_bundle_kernel chosen = {.name = accessor_name(&w->arena, field->name, kind)};
        raise_reported(&w->arena, field_accessor(w->module, field, kind, &chosen.call.kernel));
        add_instances(w, chosen);
    }
}

static void add_every_kernel(bundle_writer *w)
{
    const tinct_module_info *all = &w->module->info;
    for (size_t k = 0; k < all->kernel_count; k++) {
        if (map_find(&w->covered, &all->kernels[k], sizeof(void *)))
            continue;
        if (!kernel_needs_arguments(all->kernels[k]))
            add_kernel(w, (tinct_bundle_kernel){.call.kernel = all->kernels[k]});
        else
            runtime_log(w->module->runtime, TINCT_LOG_WARNING,
                        tinct_format(&w->arena, "left out %s, whose code depends on its arguments",
                                     all->kernels[k]->info.name));
    }
}

static void choose_contents(void *data)
{
    bundle_writer *w = data;
    const tinct_bundle_options *options = &w->options;
    const tinct_module_info *all = &w->module->info;
    for (size_t k = 0; k < options->target_count; k++)
        add_targets(w, options->targets[k]);
    if (!options->target_count)
        add_targets(w, (tinct_bundle_target){0});
    for (size_t k = 0; options->fields && k < options->field_count; k++)
        add_field(w, options->fields[k]);
    for (size_t k = 0; !options->fields && k < all->field_count; k++)
        if (!field_check(all->fields[k]))
            add_field(w, (tinct_bundle_field){.field = all->fields[k]});
    for (size_t k = 0; options->kernels && k < options->kernel_count; k++)
        add_kernel(w, options->kernels[k]);
    if (!options->kernels || options->every_kernel)
        add_every_kernel(w);
    for (uint32_t k = 0; k < w->speller.fields.count; k++)
        add_accessors(w, &w->speller.fields.items[k]);
    write_module(w);
}

/* The file. */

static void write_archive(FILE *file, const void *data)
{
    const bundle_writer *w = data;
    archive_writer archive = archive_start(file, ARCHIVE_BUNDLE);
    archive_add(&archive, (byte_span){w->manifest.chars, w->manifest.size}, w->data.items,
                w->data.count);
    archive_end(&archive);
}

static void finish_file(void *data)
{
    bundle_writer *w = data;
    for (uint32_t at = 0; at < w->programs.count; at++) {
        for (uint32_t k = 0; k < w->targets.count; k++) {
            compile_job *job = &w->programs.items[at].jobs[k];
            if (job_finish(w->module->runtime->workers, job))
                tinct_raise(&w->arena, job->status, "the backend %s cannot compile %s for %s: %s",
                            w->targets.items[k].runtime->info.backend, job->request.name,
                            job->request.target, job->error.message);
        }
    }
    write_programs(w);
    replace_file(&w->arena, w->path, write_archive, w);
}

tinct_status tinct_module_export(tinct_module *module, const tinct_bundle_options *options,
                                 const char *path)
{
    tinct_runtime *runtime = module->runtime;
    if (CHECK_RESERVED(options))
        return TINCT_ERROR_ARGUMENT;
    if (module->ir)
        return report(TINCT_ERROR_UNSUPPORTED, "%s is IR, which has no signature for a bundle",
                      module->info.path);
    bundle_writer w = {.module = module,
                       .options = options ? *options : (tinct_bundle_options){0},
                       .path = path,
                       .speller = {.arena = &w.arena, .compiler = module->compiler},
                       .manifest.arena = &w.arena};
    runtime_lock(runtime);
    tinct_status status = runtime_need_device(runtime);
    status = runtime_unlock(runtime, status ? status : attempt(&w.arena, choose_contents, &w));
    if (!status)
        status = attempt(&w.arena, finish_file, &w);
    for (uint32_t at = w.programs.count; at--;) /* the last first, as those have not begun */
        for (uint32_t k = w.targets.count; k--;)
            job_end(runtime->workers, &w.programs.items[at].jobs[k]);
    tinct_arena_free(&w.scratch);
    tinct_arena_free(&w.arena);
    return status;
}
