/* Modules that a host fills through the evaluator. */
#include "hosted.h"

#include <stdlib.h>

#include "compiler/eval/gradients.h"
#include "gradients/tape.h"

static tinct_status refuse_tree(void *user, const tree_info *info, tinct_error *error)
{
    (void)user;
    (void)info;
    return tinct_fail(error, TINCT_ERROR_UNAVAILABLE,
                      "a field needs a runtime: call ti.init first");
}

static tinct_status create_without_runtime(tinct_module **module)
{
    tinct_module *self = calloc(1, sizeof *self);
    if (self)
        self->compiler = compiler_create(&(compiler_services){.create_tree = refuse_tree},
                                         &DEFAULT_LANGUAGE_OPTIONS);
    if (!self || !self->compiler) {
        free(self);
        return report_no_memory();
    }
    *module = self;
    return TINCT_OK;
}

tinct_status hosted_create(tinct_runtime *runtime, const host_callbacks *host,
                           tinct_module **module)
{
    *module = NULL;
    tinct_status status =
        runtime ? tinct_module_load_source(runtime, "this runtime", "", 0, NULL, module)
                : create_without_runtime(module);
    if (*module) {
        (*module)->compiler->host = host;
        (*module)->hosted = true;
    }
    return status;
}

void hosted_destroy(tinct_module *module)
{
    if (!module || module->runtime) {
        tinct_module_destroy(module);
        return;
    }
    compiler_destroy(module->compiler);
    free(module);
}

compiler *hosted_compiler(const tinct_module *module)
{
    return module->compiler;
}

void hosted_unlock(const tinct_module *module)
{
    if (module->runtime)
        runtime_unlock(module->runtime, TINCT_OK);
}

void hosted_lock(const tinct_module *module)
{
    if (module->runtime)
        runtime_lock(module->runtime);
}

tinct_status hosted_report(const tinct_module *module, tinct_status status,
                           const tinct_error *error)
{
    return compiler_result(module, status, error);
}

tinct_status hosted_run(tinct_module *module, tinct_arena *arena,
                        void (*work)(evaluator *ev, void *data), void *data)
{
    tinct_error error;
    hosted_lock(module);
    tinct_status status = enter_compiler(module->compiler, arena, work, data, &error);
    hosted_unlock(module);
    return compiler_result(module, status, &error);
}

typedef struct publishing {
    tinct_module *module;
    const kernel_info *kernel;
    const field_info *field;
    void *handle;
} publishing;

static void make_handle(void *data)
{
    publishing *job = data;
    if (job->kernel)
        job->handle = kernel_for(job->module, job->kernel);
    else
        job->handle = field_for(job->module, job->field);
}

static void *publish(evaluator *ev, publishing job)
{
    tinct_error error;
    check_service(ev, tinct_protect(&job.module->arena, make_handle, &job, &error), &error);
    return job.handle;
}

tinct_kernel *hosted_kernel(evaluator *ev, tinct_module *module, value kernel)
{
    if (kernel.kind != VALUE_FUNCTION || kernel.function->kind != FUNCTION_KERNEL)
        fail_with(ev, ERROR_TYPE, "expected a kernel, not %s", describe_value(ev, kernel));
    return publish(ev, (publishing){module, .kernel = describe_kernel(ev, kernel.function)});
}

tinct_array *hosted_field(evaluator *ev, tinct_module *module, field *stored)
{
    field_info info = *need_field(ev, stored, true);
    info.name = info.name ? info.name : "the field";
    return publish(ev, (publishing){module, .field = &info});
}

typedef struct linking {
    tinct_array *whole;
    shadow_kind which;
    tinct_array *shadow;
} linking;

static void link_shadow(void *data)
{
    const linking *job = data;
    link_field(job->whole, job->which, job->shadow);
}

void hosted_link_shadows(evaluator *ev, tinct_module *module)
{
    for (shadow_kind which = 0; which < SHADOW_COUNT; which++) {
        const group *fields = list_shadowed(ev, which).group;
        for (uint32_t k = 0; k < fields->count; k++) {
            field *of = fields->items[k].field;
            linking job = {hosted_field(ev, module, of), which, NULL};
            job.shadow = hosted_field(ev, module, of->shadows[which]);
            tinct_error error;
            check_service(ev, tinct_protect(&module->arena, link_shadow, &job, &error), &error);
        }
    }
}

tinct_status hosted_is_differentiated(tinct_array *storage, bool *is_differentiated)
{
    tinct_array *shadow = NULL;
    runtime_lock(storage->runtime);
    const tape *open = storage->runtime->tape;
    tinct_status status = open && !open->pauses
                              ? find_shadow(storage, shadow_for(open->options.mode), &shadow)
                              : TINCT_OK;
    *is_differentiated = shadow != NULL;
    return runtime_unlock(storage->runtime, status);
}

void hosted_destroy_tree(tinct_module *module, uint32_t number)
{
    hosted_lock(module);
    compiler_destroy_tree(module->compiler, number);
    hosted_unlock(module);
}

const kernel_info *hosted_kernel_info(const tinct_kernel *kernel)
{
    return kernel->source;
}

bool hosted_forget_stale(tinct_kernel *kernel)
{
    tinct_runtime *runtime = kernel->module->runtime;
    runtime_lock(runtime);
    specialisation *last = kernel->last_used;
    bool forgets = last && last->stale && runtime_wait(runtime) == TINCT_OK;
    if (forgets)
        kernel_forget(kernel, last);
    runtime_unlock(runtime, TINCT_OK);
    for (kernel_mode mode = MODE_REVERSE; mode < MODE_COUNT; mode++) /* a tape launches these */
        forgets |= kernel->derived[mode] && hosted_forget_stale(kernel->derived[mode]);
    return forgets;
}

void hosted_destroy_kernel(tinct_kernel *kernel)
{
    for (kernel_mode mode = MODE_REVERSE; mode < MODE_COUNT; mode++)
        if (kernel->derived[mode])
            hosted_destroy_kernel(kernel->derived[mode]);
    tinct_module *module = kernel->module;
    runtime_lock(module->runtime);
    if (runtime_wait(module->runtime))
        runtime_log(module->runtime, TINCT_LOG_WARNING, tinct_last_error()->message);
    if (kernel->number < module->kernels.count && module->kernels.items[kernel->number] == kernel) {
        tinct_kernel *moved = module->kernels.items[--module->kernels.count];
        moved->number = kernel->number;
        module->kernels.items[moved->number] = moved;
        *map_find(&module->kernels_by_source, &kernel->source, sizeof(void *)) = NULL;
        kernel_free(kernel);
    }
    runtime_unlock(module->runtime, TINCT_OK);
}
