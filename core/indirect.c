/* The host's access to sparse and quantised fields, through kernels that the compiler writes. */
#include <string.h>

#include "core.h"

const char *accessor_name(tinct_arena *arena, const char *field, accessor_kind kind)
{
    static const char *const names[] = {[ACCESSOR_GET] = "get",
                                        [ACCESSOR_SET] = "set",
                                        [ACCESSOR_READ] = "read",
                                        [ACCESSOR_WRITE] = "write",
                                        [ACCESSOR_FILL] = "fill"};
    return tinct_format(arena, "%s:%s", field, names[kind]);
}

bool field_is_indirect(const field_info *field)
{
    for (uint32_t leaf = 0; leaf < field->type->leaf_count; leaf++)
        if (field->planes[leaf].indirect)
            return true;
    return false;
}

typedef struct search {
    tinct_module *module;
    const field_info *field;
    accessor_kind kind;
    tinct_kernel *found;
} search;

static void find_kernel(void *data)
{
    search *job = data;
    tinct_module *module = job->module;
    if (module->bundle) {
        const char *name = accessor_name(&module->arena, job->field->name, job->kind);
        raise_reported(&module->arena, tinct_module_kernel(module, name, &job->found));
        return;
    }
    const kernel_info *source;
    tinct_error error;
    tinct_status status =
        compiler_accessor(module->compiler, job->field, job->kind, &source, &error);
    raise_reported(&module->arena, compiler_result(module, status, &error));
    job->found = kernel_for(module, source);
}

tinct_status field_accessor(tinct_module *module, const field_info *field, accessor_kind kind,
                            tinct_kernel **kernel)
{
    search job = {module, field, kind, NULL};
    tinct_status status = attempt(&module->arena, find_kernel, &job);
    *kernel = job.found;
    return status;
}

/* It waits, so that running out of memory is the failure of this call. */
static tinct_status run(tinct_array *self, accessor_kind kind, const tinct_value *arguments,
                        size_t count, void *result)
{
    tinct_kernel **kernel = &self->accessors[kind];
    tinct_status status =
        *kernel ? TINCT_OK : field_accessor(self->module, &self->field, kind, kernel);
    if (status || !*kernel)
        return status;
    const tinct_data_type *type = (*kernel)->info.result;
    if ((type ? type->size : 0) != (result ? self->element_size : 0))
        return report(TINCT_ERROR_IO, "%s does not fit its field", (*kernel)->info.name);
    if (!(status = bind_arguments(*kernel, arguments, count, false)))
        status = kernel_run(*kernel, result);
    return status ? status : runtime_wait(self->runtime);
}

tinct_status indirect_touch(tinct_array *self, const int64_t *index, void *element, bool to_host)
{
    int64_t padded[TINCT_IR_MAX_AXES + 1] = {0};
    if (self->ndim)
        memcpy(padded, index, self->ndim * sizeof *index);
    tinct_value arguments[] = {tinct_bytes(padded, (self->ndim + 1) * sizeof *padded),
                               tinct_bytes(element, (uint32_t)self->element_size)};
    return to_host ? run(self, ACCESSOR_GET, arguments, 1, element)
                   : run(self, ACCESSOR_SET, arguments, 2, NULL);
}

tinct_status indirect_transfer(tinct_array *self, void *host, int64_t host_step, bool to_host)
{
    tinct_view view = self->info.form;
    view.data = host;
    tinct_value argument =
        host_step ? tinct_of_view(&view) : tinct_bytes(host, (uint32_t)self->element_size);
    accessor_kind kind = to_host ? ACCESSOR_READ : host_step ? ACCESSOR_WRITE : ACCESSOR_FILL;
    return run(self, kind, &argument, 1, NULL);
}
