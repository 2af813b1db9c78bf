/* Describes a module to a backend that can write it out as source code. */
#include <stdlib.h>
#include <string.h>

#include "core.h"
#include "tinct/source.h"

typedef struct exporter {
    tinct_arena arena;
    tinct_module *module;
    tinct_source_module description;
    TINCT_LIST(tinct_source_kernel) kernels;

    /* The kernel in hand. It has no IR if it is left out. */
    const tinct_kernel *kernel;
    tinct_ir *ir;
    kernel_plan plan;
} exporter;

static tinct_source_type describe_type(tinct_arena *arena, const data_type *type)
{
    if (type->kind == DATA_SCALAR || type->kind == DATA_TENSOR)
        return (tinct_source_type){
            .scalar = type->scalar, .rank = type->rank, .shape = {type->shape[0], type->shape[1]}};
    tinct_source_type *members = TINCT_NEW(arena, tinct_source_type, type->member_count);
    for (uint32_t k = 0; k < type->member_count; k++) {
        members[k] = describe_type(arena, type->members[k].type);
        members[k].member = type->members[k].name;
    }
    return (tinct_source_type){.member_count = type->member_count, .members = members};
}

static void append_literally(tinct_text *format, const char *text)
{
    for (; *text; text++)
        tinct_append(format, *text == '{' ? "{{" : text, *text == '{' ? 2 : 1);
}

/* A format for what site_describe would write. */
static const char *describe_site(tinct_arena *arena, const kernel_site *site)
{
    if (site->kind == SITE_PRINT)
        return site->format;
    tinct_text format = {.arena = arena};
    append_literally(&format, site->file);
    tinct_appendf(&format, ":%u: %s%s", site->line, site->format, *site->trace ? "\n" : "");
    append_literally(&format, site->trace);
    if (format.chars[format.size - 1] == '\n')
        format.chars[format.size - 1] = '\0';
    return format.chars;
}

/* Templates are not passed, so `places` says where each of the other parameters has moved. */
static void describe_parameters(exporter *x, tinct_source_kernel *to, uint32_t *places)
{
    const kernel_info *source = x->kernel->source;
    tinct_source_parameter *parameters =
        TINCT_NEW(&x->arena, tinct_source_parameter, source->parameter_count);
    for (uint32_t k = 0; k < source->parameter_count; k++) {
        const parameter_info *from = &source->parameters[k];
        const argument_form *form = &x->kernel->forms[k];
        bool array = from->kind == ARGUMENT_ARRAY;
        if (from->kind == ARGUMENT_TEMPLATE)
            continue;
        places[k] = to->parameter_count++;
        parameters[places[k]] = (tinct_source_parameter){
            from->name, describe_type(&x->arena, array ? form->element : from->type), array,
            array ? form->ndim : 0};
    }
    to->parameters = parameters;
}

static void describe_slots(exporter *x, tinct_source_kernel *to, const uint32_t *places)
{
    static const tinct_source_slot_kind kinds[] = {[SLOT_TREE] = TINCT_SOURCE_TREE,
                                                   [SLOT_SCALAR] = TINCT_SOURCE_SCALAR,
                                                   [SLOT_ARRAY] = TINCT_SOURCE_ARRAY,
                                                   [SLOT_EXTENT] = TINCT_SOURCE_EXTENT};
    tinct_source_slot *slots = TINCT_NEW(&x->arena, tinct_source_slot, x->plan.slot_count);
    for (uint32_t k = 0; k < x->plan.slot_count; k++) {
        const kernel_slot *from = &x->plan.slots[k];
        bool is_tree = from->kind == SLOT_TREE;
        if (is_tree && !x->module->trees.items[from->source].allocated)
            tinct_raise(&x->arena, TINCT_ERROR_ARGUMENT,
                        "%s uses a field whose tree has been destroyed", to->name);
        if (from->kind == SLOT_FUNCTION)
            tinct_raise(&x->arena, TINCT_ERROR_UNSUPPORTED,
                        "%s calls an external function, which exported C cannot", to->name);
        if (from->kind == SLOT_SUMS)
            tinct_raise(&x->arena, TINCT_ERROR_UNSUPPORTED,
                        "only a tape can launch %s, and exported C has none", to->name);
        if (from->kind == SLOT_ARRAY && from->at)
            tinct_raise(&x->arena, TINCT_ERROR_UNSUPPORTED,
                        "%s uses the derivative of an array, which exported C cannot pass",
                        to->name);
        slots[k] = (tinct_source_slot){kinds[from->kind], from->type,
                                       is_tree ? from->source : places[from->source], from->at,
                                       from->written};
    }
    to->slots = slots;
    to->slot_count = x->plan.slot_count;
}

static void describe_kernel(void *data)
{
    exporter *x = data;
    const kernel_info *source = x->kernel->source;
    tinct_source_kernel kernel = {.name = source->name};
    if (x->ir) {
        uint32_t *places = TINCT_NEW(&x->arena, uint32_t, source->parameter_count);
        describe_parameters(x, &kernel, places);
        describe_slots(x, &kernel, places);
        const char **sites = TINCT_NEW(&x->arena, const char *, x->plan.site_count);
        for (uint32_t k = 0; k < x->plan.site_count; k++)
            sites[k] = describe_site(&x->arena, &x->plan.sites[k]);
        tinct_source_type *result =
            source->result ? TINCT_NEW(&x->arena, tinct_source_type, 1) : NULL;
        if (result)
            *result = describe_type(&x->arena, source->result);
        tinct_text text = {.arena = &x->arena};
        tinct_ir_print(&text, x->ir);
        kernel.ir = text.chars;
        kernel.sites = sites;
        kernel.site_count = x->plan.site_count;
        kernel.result = result;
        kernel.draws = ir_draws(x->ir);
    }
    TINCT_PUSH(&x->arena, x->kernels, kernel);
}

/* One function has to serve any arrays that the host may pass. */
static void generalise(tinct_kernel *kernel)
{
    for (uint32_t k = 0; k < kernel->source->parameter_count; k++) {
        if (kernel->source->parameters[k].kind == ARGUMENT_ARRAY) {
            kernel->forms[k].strided = false;
            kernel->forms[k].last_extent = 0;
            kernel->variant.may_alias = kernel->variant.wide = true;
        }
    }
}

static tinct_status add_kernel(exporter *x, const tinct_call *call, bool optional)
{
    if (call->kernel->module != x->module)
        return report(TINCT_ERROR_ARGUMENT, "%s is not a kernel of %s", call->kernel->info.name,
                      x->module->info.path);
    tinct_arena scratch = {0};
    x->kernel = call->kernel;
    x->ir = NULL;
    tinct_status status = bind_arguments(call->kernel, call->arguments, call->count, true);
    if (!status) {
        generalise(call->kernel);
        status = kernel_generate_ir(call->kernel, &scratch, &x->ir, &x->arena, &x->plan);
    } else if (status == TINCT_ERROR_ARGUMENT && optional) {
        report(status, "%s, so the kernel is left out", tinct_last_error()->message);
        runtime_log(x->module->runtime, TINCT_LOG_WARNING, tinct_last_error()->message);
        status = TINCT_OK;
    }
    if (!status)
        status = attempt(&x->arena, describe_kernel, x);
    tinct_arena_free(&scratch);
    return status;
}

static tinct_source_field describe_field(tinct_arena *arena, const field_info *field)
{
    const data_type *type = field->type;
    tinct_source_plane *planes = TINCT_NEW(arena, tinct_source_plane, type->leaf_count);
    for (uint32_t leaf = 0; leaf < type->leaf_count; leaf++) {
        const plane_info *from = &field->planes[leaf];
        tinct_source_level *levels = TINCT_NEW(arena, tinct_source_level, from->digit_count);
        for (uint32_t k = 0; k < from->digit_count; k++) {
            const layout_digit *digit = &from->digits[k];
            levels[k] =
                (tinct_source_level){digit->axis, digit->divisor, digit->extent, digit->stride};
        }
        planes[leaf] = (tinct_source_plane){type->leaves[leaf].type, type->leaves[leaf].offset,
                                            from->tree->number,      from->offset,
                                            from->digit_count,       levels};
    }
    return (tinct_source_field){field->name,  describe_type(arena, type),
                                field->ndim,  type->leaf_count,
                                field->shape, field->origin,
                                planes};
}

static void describe_memory(void *data)
{
    exporter *x = data;
    const tinct_module *module = x->module;
    tinct_source_tree *trees = TINCT_NEW(&x->arena, tinct_source_tree, module->trees.count);
    for (uint32_t k = 0; k < module->trees.count; k++) {
        const tree *from = &module->trees.items[k];
        if (!from->allocated)
            continue;
        uint64_t used;
        raise_reported(&x->arena, tree_used(module->runtime, from, &used));
        uint64_t size = tree_with_headroom(module->runtime, from, used); /* it cannot grow later */
        unsigned char *contents = tinct_alloc(&x->arena, size, 1);
        raise_reported(&x->arena,
                       runtime_read(module->runtime, contents, from->buffer.address, used));
        trees[k] = (tinct_source_tree){size, contents};
    }
    tinct_source_field *fields = TINCT_NEW(&x->arena, tinct_source_field, module->info.field_count);
    for (size_t k = 0; k < module->info.field_count; k++)
        if (!field_check(module->info.fields[k]) && !module->info.fields[k]->indirect)
            fields[x->description.field_count++] =
                describe_field(&x->arena, &module->info.fields[k]->field);
    x->description.trees = trees;
    x->description.tree_count = module->trees.count;
    x->description.fields = fields;
}

/* A bundle also lists its kernels' derivatives, and the accessors of its sparse fields. */
static bool is_derived_or_internal(const tinct_kernel *kernel)
{
    return kernel->module->bundle && (kernel->mode || strchr(kernel->info.name, ':'));
}

static tinct_status describe_module(exporter *x, const tinct_call *calls, size_t count)
{
    const tinct_module *module = x->module;
    tinct_status status = runtime_need_device(module->runtime);
    for (size_t k = 0; !status && k < count; k++)
        status = add_kernel(x, &calls[k], false);
    for (size_t k = 0; !status && !count && k < module->info.kernel_count; k++)
        if (!is_derived_or_internal(module->info.kernels[k]))
            status = add_kernel(x, &(tinct_call){.kernel = module->info.kernels[k]}, true);
    x->description.kernels = x->kernels.items;
    x->description.kernel_count = x->kernels.count;
    x->description.seed = compiler_options(module->compiler)->random_seed;
    x->description.counter = module->counter;
    return status ? status : attempt(&x->arena, describe_memory, x);
}

tinct_status tinct_module_export_source(tinct_module *module, const char *name,
                                        const tinct_call *calls, size_t count, char **header,
                                        char **source)
{
    *header = *source = NULL;
    tinct_runtime *runtime = module->runtime;
    const tinct_source_extension *writer =
        runtime_extension(runtime, TINCT_SOURCE_EXTENSION, TINCT_SOURCE_EXTENSION_VERSION);
    if (!writer)
        return report(TINCT_ERROR_UNSUPPORTED, "the backend %s cannot write a module as source",
                      runtime->info.backend);
    if (module->ir)
        return report(TINCT_ERROR_UNSUPPORTED, "%s is IR, which has no signature for a C function",
                      module->info.path);
    exporter x = {.module = module,
                  .description = {TINCT_HEADER(tinct_source_module), .name = name}};
    runtime_lock(runtime);
    tinct_status status = runtime_unlock(runtime, describe_module(&x, calls, count));
    plugin_output files[2] = {0};
    tinct_error error = {0};
    if (!status &&
        writer->write(runtime->device, &x.description, &(tinct_sink){&files[0], collect_output},
                      &(tinct_sink){&files[1], collect_output}, &error))
        status = report_error(&error);
    tinct_arena_free(&x.arena);
    if (status) {
        free(files[0].bytes);
        free(files[1].bytes);
        return status;
    }
    *header = files[0].bytes;
    *source = files[1].bytes;
    return TINCT_OK;
}
