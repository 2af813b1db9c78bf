/* Loading kernel modules, and looking things up in them. */
#include <stdlib.h>
#include <string.h>

#include "core.h"

tinct_status compiler_result(const tinct_module *self, tinct_status status,
                             const tinct_error *error)
{
    static const char *const exceptions[ERROR_HOST + 1] = {[ERROR_SYNTAX] = "SyntaxError",
                                                           [ERROR_NAME] = "NameError",
                                                           [ERROR_TYPE] = "TypeError",
                                                           [ERROR_INDEX] = "IndexError",
                                                           [ERROR_KEY] = "KeyError",
                                                           [ERROR_VALUE] = "ValueError",
                                                           [ERROR_DIVISION] = "ZeroDivisionError",
                                                           [ERROR_ATTRIBUTE] = "AttributeError",
                                                           [ERROR_ASSERTION] = "AssertionError",
                                                           [ERROR_RUNTIME] = "RuntimeError",
                                                           [ERROR_UNSUPPORTED] =
                                                               "NotImplementedError"};
    if (!status)
        return TINCT_OK;
    const compiler_diagnostic *place = compiler_last_error(self->compiler);
    report_error(error);
    report_place(place->file, place->line, place->column, exceptions[place->kind]);
    return status;
}

tinct_status module_constant(tinct_module *self, const char *expression, uint32_t *constant)
{
    tinct_error error;
    tinct_status status = compiler_constant(self->compiler, expression, constant, &error);
    return compiler_result(self, status, &error);
}

typedef struct loading {
    tinct_module *module;
    const char *path;
    const char *const *defines;
    TINCT_LIST(constant_override) overrides;
    const module_info *contents;
} loading;

static void read_defines(void *data)
{
    loading *job = data;
    tinct_arena *arena = &job->module->arena;
    job->module->info.path = tinct_format(arena, "%s", job->path);
    for (const char *const *define = job->defines; define && *define; define++) {
        const char *equals = strchr(*define, '=');
        size_t length = strcspn(*define, " =");
        if (!length || equals != *define + length + strspn(*define + length, " "))
            tinct_raise(arena, TINCT_ERROR_ARGUMENT, "\"%s\" is not NAME=VALUE", *define);
        constant_override override = {tinct_clone(arena, *define, length, 1), equals + 1};
        TINCT_PUSH(arena, job->overrides, override);
    }
}

void module_publish(tinct_module *self, tinct_kernel *const *kernels, size_t kernel_count,
                    tinct_array *const *fields, size_t field_count)
{
    self->info = (tinct_module_info){self->info.path, kernel_count, field_count, kernels, fields};
    for (size_t k = kernel_count; k--;) { /* so that the first of a name is the one found */
        const char *name = kernels[k]->info.name;
        *map_place(&self->arena, &self->kernels_by_name, name, strlen(name)) = kernels[k];
    }
    link_derivatives(self);
}

static void list_contents(void *data)
{
    const loading *job = data;
    tinct_module *self = job->module;
    const module_info *contents = job->contents;
    tinct_kernel **kernels = TINCT_NEW(&self->arena, tinct_kernel *, contents->kernel_count);
    tinct_array **fields = TINCT_NEW(&self->arena, tinct_array *, contents->field_count);
    for (uint32_t k = 0; k < contents->kernel_count; k++)
        kernels[k] = kernel_for(self, contents->kernels[k]);
    for (uint32_t k = 0; k < contents->field_count; k++)
        fields[k] = field_create(self, contents->fields[k]);
    module_publish(self, kernels, contents->kernel_count, fields, contents->field_count);
}

static tinct_status run_top_level(loading *job, const char *source, size_t size)
{
    tinct_module *self = job->module;
    compiler_services services = top_level_services(self);
    self->compiler = compiler_create(&services, &self->runtime->survey.settings.language);
    if (!self->compiler)
        return report_no_memory();
    tinct_error error;
    self->is_loading = true;
    tinct_status status =
        compiler_load(self->compiler, job->path, source, size, job->overrides.items,
                      job->overrides.count, &job->contents, &error);
    self->is_loading = false;
    return compiler_result(self, status, &error);
}

tinct_status module_create(tinct_runtime *runtime, const char *path, const char *source,
                           size_t size, const char *const *defines, tinct_module **module)
{
    *module = NULL;
    tinct_module *self = calloc(1, sizeof *self);
    if (!self)
        return report_no_memory();
    self->runtime = runtime;
    LIST_INSERT_HEAD(&runtime->modules, self, link);
    loading job = {.module = self, .path = path, .defines = defines};
    tinct_status status = attempt(&self->arena, read_defines, &job);
    if (!status)
        status = run_top_level(&job, source, size);
    if (!status)
        status = attempt(&self->arena, list_contents, &job);
    if (status)
        module_free(self);
    else
        *module = self;
    return status;
}

/* Queued launches name the module's sites, so they must end first. */
void module_free(tinct_module *self)
{
    tinct_runtime *runtime = self->runtime;
    tape_lose(runtime, true);
    if (self->kernels.count && runtime_wait(runtime))
        runtime_log(runtime, TINCT_LOG_WARNING, tinct_last_error()->message);
    for (uint32_t k = 0; k < self->kernels.count; k++)
        kernel_free(self->kernels.items[k]);
    for (uint32_t k = 0; k < self->trees.count; k++)
        tree_free(self, &self->trees.items[k]);
    if (self->recorded_fields < self->fields.count)
        LIST_REMOVE(self, unrecorded_link);
    if (self->compiler)
        compiler_destroy(self->compiler);
    LIST_REMOVE(self, link);
    tinct_arena_free(&self->arena);
    free(self);
}

void tinct_module_destroy(tinct_module *module)
{
    if (!module)
        return;
    tinct_runtime *runtime = module->runtime;
    runtime_lock(runtime);
    module_free(module);
    runtime_unlock(runtime, TINCT_OK);
}

tinct_status tinct_module_load_source(tinct_runtime *runtime, const char *path, const char *source,
                                      size_t size, const char *const *defines,
                                      tinct_module **module)
{
    if (is_bundle(path, (byte_span){source, size}))
        return bundle_load(runtime, path, (byte_span){source, size}, defines, module);
    runtime_lock(runtime);
    return runtime_unlock(runtime, module_create(runtime, path, source, size, defines, module));
}

static tinct_status load_text(tinct_runtime *runtime, const char *path, const char *const *defines,
                              tinct_module **module)
{
    const char *extension = strrchr(path, '.');
    bool ir = extension && !strcmp(extension, ".ir");
    if (ir && defines && *defines)
        return report(TINCT_ERROR_ARGUMENT, "%s is IR, which has no constants to define", path);
    char *text;
    size_t size;
    tinct_status status = read_source(path, &text, &size);
    if (status)
        return status;
    status = ir ? tinct_module_load_ir(runtime, path, text, size, module)
                : tinct_module_load_source(runtime, path, text, size, defines, module);
    free(text);
    return status;
}

/* A bundle is read in place, since it may be far larger than any source. */
tinct_status tinct_module_load(tinct_runtime *runtime, const char *path, const char *const *defines,
                               tinct_module **module)
{
    *module = NULL;
    byte_span contents;
    tinct_status status = !map_file(path, &contents) && is_bundle(path, contents)
                              ? bundle_load(runtime, path, contents, defines, module)
                              : load_text(runtime, path, defines, module);
    unmap_file(contents);
    return status;
}

const tinct_module_info *tinct_module_describe(const tinct_module *module)
{
    return &module->info;
}

static const char *kernel_name(const tinct_module *self, size_t k)
{
    return self->info.kernels[k]->info.name;
}

static const char *field_name(const tinct_module *self, size_t k)
{
    return self->fields.items[k]->info.name;
}

static tinct_status refuse_name(const tinct_module *self, const char *kind, const char *name,
                                const char *(*name_at)(const tinct_module *, size_t), size_t count)
{
    enum { MOST_LISTED = 30 };
    report(TINCT_ERROR_ARGUMENT, "%s has no %s %s", self->info.path, kind, name);
    for (size_t k = 0; k < count && k <= MOST_LISTED; k++)
        report(TINCT_ERROR_ARGUMENT, "%s%s%s", tinct_last_error()->message, k ? ", " : "; it has ",
               k < MOST_LISTED ? name_at(self, k) : "...");
    return TINCT_ERROR_ARGUMENT;
}

/* This list does not change once the module has loaded, so it needs no lock. */
tinct_status tinct_module_kernel(tinct_module *module, const char *name, tinct_kernel **kernel)
{
    *kernel = map_get_text(&module->kernels_by_name, name);
    return *kernel ? TINCT_OK
                   : refuse_name(module, "kernel", name, kernel_name, module->info.kernel_count);
}

tinct_status tinct_module_field(tinct_module *module, const char *name, tinct_array **field)
{
    runtime_lock(module->runtime); /* asking for a derivative may add a field */
    *field = map_get_text(&module->fields_by_name, name);
    tinct_status status =
        *field ? TINCT_OK : refuse_name(module, "field", name, field_name, module->fields.count);
    return runtime_unlock(module->runtime, status);
}

tinct_status tinct_module_evaluate(tinct_module *module, const char *expression, tinct_value *value)
{
    *value = tinct_pointer_value(TINCT_VALUE_CONSTANT, module, 0);
    runtime_lock(module->runtime);
    return runtime_unlock(module->runtime, module_constant(module, expression, &value->count));
}

typedef struct call_reading {
    tinct_module *module;
    const kernel_info *source;
    tinct_kernel *kernel;
    tinct_value *arguments;
} call_reading;

static void make_room_for_call(void *data)
{
    call_reading *job = data;
    job->kernel = kernel_for(job->module, job->source);
    job->arguments = TINCT_NEW(&job->module->arena, tinct_value, job->source->parameter_count);
}

static tinct_status parse_call(tinct_module *self, const char *text, tinct_call *call)
{
    if (self->bundle)
        return bundle_parse_call(self, text, call);
    call_reading job = {.module = self};
    const uint32_t *constants;
    tinct_error error;
    tinct_status status =
        compiler_parse_call(self->compiler, text, &self->arena, &job.source, &constants, &error);
    if (compiler_result(self, status, &error) ||
        (status = attempt(&self->arena, make_room_for_call, &job)))
        return status;
    for (uint32_t k = 0; k < job.source->parameter_count; k++)
        if ((status = argument_from_constant(job.kernel, k, constants[k], &job.arguments[k])))
            return status;
    *call = (tinct_call){job.kernel, job.arguments, job.source->parameter_count};
    return TINCT_OK;
}

tinct_status tinct_module_parse_call(tinct_module *module, const char *text, tinct_call *call)
{
    *call = (tinct_call){0};
    runtime_lock(module->runtime);
    return runtime_unlock(module->runtime, parse_call(module, text, call));
}
