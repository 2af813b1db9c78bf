/* What a module's top level may do while it loads: make trees, touch fields and launch kernels.
 * A runtime that only compiles skips whatever gives the module nothing back. */
#include <stdlib.h>
#include <string.h>

#include "core.h"

enum { MAX_SOURCE_BYTES = 64 << 20, MAX_SPECIALISATIONS = 2000 };

typedef struct source_reading {
    tinct_arena arena;
    const char *path, *text;
    size_t size;
} source_reading;

static void read_text(void *data)
{
    source_reading *job = data;
    job->text = read_file(&job->arena, job->path, MAX_SOURCE_BYTES, &job->size);
}

tinct_status read_source(const char *path, char **text, size_t *size)
{
    source_reading job = {.path = path};
    tinct_status status = attempt(&job.arena, read_text, &job);
    *text = status ? NULL : malloc(job.size + 1);
    *size = job.size;
    if (*text)
        memcpy(*text, job.text, job.size + 1);
    tinct_arena_free(&job.arena);
    return status || *text ? status : report_no_memory();
}

static tinct_status on_read_source(void *user, const char *path, char **text, size_t *size,
                                   tinct_error *error)
{
    (void)user;
    *text = NULL;
    return os_exists(path) && read_source(path, text, size) ? recall_error(error) : TINCT_OK;
}

typedef struct tree_addition {
    tinct_module *module;
    uint32_t number;
} tree_addition;

static void add_tree(void *data)
{
    const tree_addition *job = data;
    tinct_module *self = job->module;
    while (self->trees.count <= job->number)
        TINCT_PUSH(&self->arena, self->trees, (tree){0});
    self->trees.items[job->number] = (tree){.range = TINCT_NEW(&self->arena, address_range, 1)};
}

static tinct_status on_create_tree(void *user, const tree_info *info, tinct_error *error)
{
    tinct_module *self = user;
    if (attempt(&self->arena, add_tree, &(tree_addition){self, info->number}))
        return recall_error(error);
    tree *made = &self->trees.items[info->number];
    made->info = info;
    return self->runtime->options.compile_only || !tree_allocate(self, made) ? TINCT_OK
                                                                             : recall_error(error);
}

static void on_destroy_tree(void *user, const tree_info *info)
{
    tinct_module *self = user;
    if (info->number >= self->trees.count)
        return;
    tape_lose(self->runtime, false);
    tree_free(self, &self->trees.items[info->number]);
}

static tinct_status on_read(void *user, const tree_info *info, uint64_t offset, void *to,
                            uint64_t size, tinct_error *error)
{
    const tinct_module *self = user;
    uint64_t address = self->trees.items[info->number].buffer.address + offset;
    if (runtime_need_device(self->runtime) || runtime_read(self->runtime, to, address, size))
        return recall_error(error);
    return TINCT_OK;
}

static tinct_status on_write(void *user, const tree_info *info, uint64_t offset, const void *from,
                             uint64_t size, tinct_error *error)
{
    const tinct_module *self = user;
    uint64_t address = self->trees.items[info->number].buffer.address + offset;
    if (!self->runtime->options.compile_only && runtime_write(self->runtime, address, from, size))
        return recall_error(error);
    return TINCT_OK;
}

typedef struct kernel_search {
    tinct_module *module;
    const kernel_info *source;
    tinct_kernel *kernel;
} kernel_search;

static void find_kernel(void *data)
{
    kernel_search *job = data;
    job->kernel = kernel_for(job->module, job->source);
}

static tinct_status on_launch(void *user, const kernel_variant *variant, const void *const *values,
                              void *result, tinct_error *error)
{
    kernel_search job = {user, variant->kernel, NULL};
    tinct_runtime *runtime = job.module->runtime;
    if (runtime->options.compile_only && !result)
        return TINCT_OK;
    if (job.module->is_loading && job.module->specialisations > MAX_SPECIALISATIONS)
        return tinct_fail(error, TINCT_ERROR_LIMIT,
                          "the top level compiles more than the limit of %d kernels",
                          MAX_SPECIALISATIONS);
    if (attempt(&job.module->arena, find_kernel, &job))
        return recall_error(error);
    tinct_kernel *kernel = job.kernel;
    for (uint32_t k = 0; k < job.source->parameter_count; k++) {
        kernel->forms[k] = variant->arguments[k];
        if (!kernel->forms[k].constant)
            memcpy(kernel->bindings[k].bytes, values[k], job.source->parameters[k].type->size);
    }
    tinct_status status = kernel_run(kernel, result);
    memset(kernel->forms, 0, job.source->parameter_count * sizeof *kernel->forms);
    kernel->settled = NULL;
    return status || runtime_wait(runtime) ? recall_error(error) : TINCT_OK;
}

static void on_print(void *user, const char *text, size_t size)
{
    runtime_print(((tinct_module *)user)->runtime, text, size);
}

compiler_services top_level_services(tinct_module *module)
{
    return (compiler_services){.user = module,
                               .create_tree = on_create_tree,
                               .destroy_tree = on_destroy_tree,
                               .read = on_read,
                               .write = on_write,
                               .launch = on_launch,
                               .print = on_print,
                               .read_source = on_read_source};
}
