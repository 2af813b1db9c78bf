/* Kernels and their specialisations. */
#include <string.h>

#include "core.h"
#include "numbers.h"

enum { KEY_WORDS = 3 }; /* for each parameter; one more is for the whole variant */

static size_t key_size(const tinct_kernel *self)
{
    return (KEY_WORDS * self->info.parameter_count + 1) * sizeof *self->key;
}

tinct_kernel *kernel_for(tinct_module *module, const kernel_info *source)
{
    static const tinct_parameter_kind kinds[] = {[ARGUMENT_VALUE] = TINCT_PARAMETER_VALUE,
                                                 [ARGUMENT_ARRAY] = TINCT_PARAMETER_ARRAY,
                                                 [ARGUMENT_TEMPLATE] = TINCT_PARAMETER_TEMPLATE};
    void **known = map_place(&module->arena, &module->kernels_by_source, &source, sizeof(void *));
    if (*known)
        return *known;
    tinct_kernel *primal = source->primal ? kernel_for(module, source->primal) : NULL;
    if (primal && primal->derived[source->mode])
        return primal->derived[source->mode];
    tinct_arena *arena = &module->arena;
    uint32_t count = source->parameter_count;
    tinct_kernel *self = TINCT_NEW(arena, tinct_kernel, 1);
    tinct_parameter *parameters = TINCT_NEW(arena, tinct_parameter, count);
    *self = (tinct_kernel){.module = module,
                           .source = source,
                           .info = {source->name, source->file, source->line, count, parameters,
                                    type_publish(arena, source->result)},
                           .forms = TINCT_NEW(arena, argument_form, count),
                           .bindings = TINCT_NEW(arena, binding, count),
                           .number = module->kernels.count,
                           .only_values = true};
    self->key = tinct_alloc(arena, key_size(self), 1);
    self->variant = (kernel_variant){.kernel = source, .arguments = self->forms};
    for (uint32_t k = 0; k < count; k++) {
        const parameter_info *from = &source->parameters[k];
        parameters[k] =
            (tinct_parameter){from->name, kinds[from->kind], type_publish(arena, from->type),
                              from->ndim, from->fallback != 0};
        if (from->kind == ARGUMENT_VALUE)
            self->bindings[k].bytes = tinct_alloc(arena, from->type->size + sizeof(uint64_t), 1);
        else
            self->only_values = false;
        if (from->kind == ARGUMENT_VALUE && from->type->kind == DATA_SCALAR)
            self->bindings[k].rule = number_rule_for(from->type->scalar);
    }
    TINCT_PUSH(arena, module->kernels, self);
    *known = self;
    if (primal)
        link_kernel(primal, source->mode, self);
    return self;
}

void kernel_forget(tinct_kernel *self, specialisation *gone)
{
    *map_find(&self->specialisations_by_key, gone->key, key_size(self)) = NULL;
    LIST_REMOVE(gone, link);
    self->last_used = self->settled = NULL;
    profile_forget(self->module->runtime, gone);
    program_release(self->module->runtime, gone->program);
}

void kernel_free(tinct_kernel *self)
{
    while (!LIST_EMPTY(&self->specialisations))
        kernel_forget(self, LIST_FIRST(&self->specialisations));
    closure_free(self);
}

const tinct_kernel_info *tinct_kernel_describe(const tinct_kernel *kernel)
{
    return &kernel->info;
}

tinct_status kernel_generate_ir(tinct_kernel *self, tinct_arena *scratch, tinct_ir **ir,
                                tinct_arena *keep, kernel_plan *plan)
{
    tinct_module *module = self->module;
    if (module->bundle)
        return bundle_ir(self, scratch, ir, plan);
    if (module->ir) {
        *ir = module->ir;
        *plan = module->ir_plan;
        return TINCT_OK;
    }
    tinct_error error;
    tinct_status status =
        compiler_specialise(module->compiler, &self->variant, scratch, ir, keep, plan, &error);
    return compiler_result(module, status, &error);
}

tinct_status kernel_generate(tinct_kernel *self, tinct_arena *scratch, program_source *source,
                             tinct_arena *keep, kernel_plan *plan)
{
    if (self->module->bundle)
        return bundle_instance(self, source, plan);
    tinct_ir *ir;
    tinct_status status = kernel_generate_ir(self, scratch, &ir, keep, plan);
    if (!status && !(status = program_describe(scratch, ir, source)))
        source->parsed = ir;
    return status;
}

typedef struct specialising {
    tinct_kernel *kernel;
    program_source source;
    kernel_plan plan;
    specialisation *made;
    void **place; /* for it in the kernel's map */
} specialising;

/* A number that the kernel does not use is still checked, and then dropped. */
static number_route *find_routes(const tinct_kernel *kernel, const specialisation *self)
{
    size_t count = kernel->info.parameter_count;
    for (size_t k = 0; k < count; k++)
        if (!kernel->bindings[k].rule.type)
            return NULL;
    number_route *routes = TINCT_NEW(&kernel->module->arena, number_route, count);
    uint64_t *dropped = TINCT_NEW(&kernel->module->arena, uint64_t, 1);
    for (uint32_t k = 0; k < self->plan.slot_count; k++) {
        const kernel_slot *slot = &self->plan.slots[k];
        if (slot->kind == SLOT_SCALAR && !routes[slot->source].bits)
            routes[slot->source].bits = &self->words[k].bits;
        else if (slot->kind != SLOT_TREE && slot->kind != SLOT_FUNCTION)
            return NULL;
    }
    for (size_t k = 0; k < count; k++) {
        routes[k].rule = kernel->bindings[k].rule;
        routes[k].bits = routes[k].bits ? routes[k].bits : dropped;
    }
    return routes;
}

/* Trees never move, so their words are filled in once. */
static void make_specialisation(void *data)
{
    specialising *job = data;
    tinct_kernel *kernel = job->kernel;
    tinct_module *module = kernel->module;
    tinct_arena *arena = &module->arena;
    size_t result_size = kernel->info.result ? kernel->info.result->size : 0;
    specialisation *self = TINCT_NEW(arena, specialisation, 1);
    *self = (specialisation){.key = tinct_clone(arena, kernel->key, key_size(kernel), 1),
                             .plan = job->plan,
                             .words = TINCT_NEW(arena, tinct_word, job->plan.slot_count),
                             .result = tinct_alloc(arena, result_size + job->source.result_size, 1),
                             .draws = job->source.draws};
    self->request = (tinct_launch_request){.header = TINCT_HEADER(tinct_launch_request),
                                           .params = self->words,
                                           .origin = self,
                                           .seed = compiler_options(module->compiler)->random_seed};
    if (self->draws && !module->draws)
        module->draws = TINCT_NEW(arena, draw, REMEMBERED_DRAWS);
    for (uint32_t k = 0; k < self->plan.slot_count; k++) {
        if (self->plan.slots[k].kind != SLOT_TREE)
            continue;
        tree *used = &module->trees.items[self->plan.slots[k].source];
        TINCT_PUSH(arena, used->users, self);
        self->words[k] = (tinct_word){used->buffer.address, used->buffer.size};
        self->stale |= !used->allocated;
        self->grows |= used->allocated && used->info->capacity;
    }
    if (!self->grows && !self->draws && job->source.result_size == result_size)
        self->routes = find_routes(kernel, self);
    job->place = map_place(arena, &kernel->specialisations_by_key, self->key, key_size(kernel));
    job->made = self;
}

__attribute__((cold)) static tinct_status generate(tinct_kernel *self, specialisation **result)
{
    tinct_module *module = self->module;
    tinct_arena scratch = {0};
    specialising job = {.kernel = self};
    tinct_status status = runtime_need_device(module->runtime);
    if (!status)
        status = kernel_generate(self, &scratch, &job.source, &module->arena, &job.plan);
    if (!status)
        status = attempt(&module->arena, make_specialisation, &job);
    if (!status) /* first, or the host would be asked for functions that cannot be called */
        status = program_check_features(module->runtime, &job.source, self->info.name);
    if (!status)
        status = externals_bind(module, &job.plan, job.made->words);
    if (!status)
        status = program_acquire(module->runtime, &job.source, self->info.name, &job.made->program);
    if (!status) {
        module->specialisations++;
        *job.place = job.made;
        LIST_INSERT_HEAD(&self->specialisations, job.made, link);
        self->draws |= job.made->draws;
        record_kernel(self, job.made);
        profile_kernel(self, job.made, &scratch, &job.source);
    }
    tinct_arena_free(&scratch);
    *result = job.made;
    return status;
}

/* Gives the bits that have changed. */
static inline uint64_t update_word(uint64_t *word, uint64_t bits)
{
    uint64_t changed = *word ^ bits;
    *word = bits;
    return changed;
}

/* Gives whether it has changed. */
static inline bool update_key(const tinct_kernel *self)
{
    uint64_t *word = self->key;
    uint64_t changed = update_word(word++, self->variant.may_alias << 1 | self->variant.wide);
    const argument_form *end = self->forms + self->info.parameter_count;
    for (const argument_form *form = self->forms; form < end; form++) {
        changed |= update_word(word++, form->constant | (uint64_t)form->last_extent << 32);
        changed |= update_word(word++, (uintptr_t)form->element);
        changed |= update_word(word++, (uint64_t)form->ndim << 2 | form->strided << 1 |
                                           form->differentiated);
    }
    return changed;
}

tinct_status find_specialisation(tinct_kernel *self, specialisation **result)
{
    specialisation *found = self->last_used;
    if (update_key(self) || !found) {
        void **place = map_find(&self->specialisations_by_key, self->key, key_size(self));
        found = place ? *place : NULL;
    }
    tinct_status status = found ? TINCT_OK : generate(self, &found);
    self->last_used = *result = status ? NULL : found;
    return status;
}

tinct_status kernel_specialise(tinct_kernel *self, specialisation **result)
{
    tinct_status status = find_specialisation(self, result);
    if (!status && self->mode == MODE_REVERSE && meets_trees_of(self, &(*result)->plan)) {
        self->variant.may_alias = true;
        status = find_specialisation(self, result);
    }
    if (!status)
        status = program_finish(self->module->runtime, (*result)->program, self->info.name);
    self->settled = !status && self->only_values ? *result : NULL;
    return status;
}

tinct_status tinct_kernel_prepare_ahead(tinct_kernel *kernel, const tinct_value *arguments,
                                        size_t count)
{
    tinct_runtime *runtime = kernel->module->runtime;
    specialisation *made;
    runtime_lock(runtime);
    tinct_status status = bind_arguments(kernel, arguments, count, true);
    if (!status && !(status = find_specialisation(kernel, &made)))
        program_start(runtime, made->program);
    return runtime_unlock(runtime, status);
}

bool kernel_needs_arguments(const tinct_kernel *self)
{
    for (uint32_t k = 0; k < self->source->parameter_count; k++) {
        const parameter_info *parameter = &self->source->parameters[k];
        bool open = parameter->kind == ARGUMENT_ARRAY
                        ? !self->module->ir && (!parameter->type || parameter->ndim < 0)
                        : parameter->kind == ARGUMENT_TEMPLATE;
        if (open && !parameter->fallback)
            return true;
    }
    return false;
}

tinct_status tinct_module_prepare_ahead(tinct_module *module)
{
    tinct_status status = TINCT_OK;
    for (size_t k = 0; k < module->info.kernel_count && !status; k++)
        if (!kernel_needs_arguments(module->info.kernels[k]))
            status = tinct_kernel_prepare_ahead(module->info.kernels[k], NULL, 0);
    return status;
}

tinct_status tinct_kernel_prepare(tinct_kernel *kernel, const tinct_value *arguments, size_t count)
{
    specialisation *made;
    runtime_lock(kernel->module->runtime);
    tinct_status status = bind_arguments(kernel, arguments, count, true);
    if (!status)
        status = kernel_specialise(kernel, &made);
    return runtime_unlock(kernel->module->runtime, status);
}

tinct_status tinct_kernel_emit(tinct_kernel *kernel, const tinct_value *arguments, size_t count,
                               const char *format, const char *target, char **text)
{
    *text = NULL;
    tinct_runtime *runtime = kernel->module->runtime;
    tinct_arena scratch = {0}, keep = {0};
    tinct_ir *ir;
    kernel_plan plan;
    runtime_lock(runtime);
    tinct_status status = bind_arguments(kernel, arguments, count, true);
    if (!status)
        status = kernel_generate_ir(kernel, &scratch, &ir, &keep, &plan);
    if (!status)
        status = program_emit(runtime, &scratch, ir, kernel->info.name, format, target, text);
    if (!status && !strcmp(format, "report"))
        status = notes_by_line(&scratch, ir, text);
    tinct_arena_free(&scratch);
    tinct_arena_free(&keep);
    return runtime_unlock(runtime, status);
}
