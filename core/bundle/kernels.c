/* A bundle's kernels: their signatures, their instances, and calls to them. */
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "bundle.h"

static uint64_t hash_templates(const kernel_variant *variant)
{
    uint64_t hash = 0;
    for (uint32_t k = 0; k < variant->kernel->parameter_count; k++)
        hash = XXH3_64bits_withSeed(&variant->arguments[k].constant, sizeof(uint32_t), hash);
    return hash;
}

/* Reading. */

static parameter_info read_parameter(const bundle_reader *r, const cJSON *from)
{
    parameter_info parameter = {.name = json_text(r->arena, from, "name"),
                                .kind = json_choice(r->arena, from, "kind", PARAMETER_KINDS),
                                .type = get_optional_type(r->arena, from, "type"),
                                .ndim =
                                    json_integer(r->arena, from, "ndim", -1, TINCT_IR_MAX_AXES)};
    if (parameter.kind == ARGUMENT_VALUE && !parameter.type)
        json_refuse(r->arena, "type");
    if (!json_find(from, "default"))
        return parameter;
    if (parameter.kind == ARGUMENT_VALUE) /* a mere mark, since the binding gets the bytes */
        raise_reported(r->arena, module_constant(r->module, "None", &parameter.fallback));
    else
        parameter.fallback = read_constant(r, from, "default");
    return parameter;
}

static argument_form read_form(const bundle_reader *r, const cJSON *from, argument_kind kind)
{
    if (kind == ARGUMENT_TEMPLATE)
        return (argument_form){.constant = read_constant(r, from, "value")};
    if (kind == ARGUMENT_VALUE)
        return (argument_form){0};
    return (argument_form){.element = get_type(r->arena, from, "element"),
                           .ndim = json_index(r->arena, from, "ndim", TINCT_IR_MAX_AXES + 1),
                           .strided = json_flag(from, "strided")};
}

static bool slot_fits(const bundle_reader *r, const stored_instance *instance, kernel_slot slot)
{
    const kernel_variant *variant = &instance->variant;
    if (slot.kind == SLOT_FUNCTION)
        return slot.source < instance->plan.site_count;
    if (slot.kind == SLOT_TREE)
        return slot.source < r->trees.count;
    if (slot.kind == SLOT_SUMS)
        return true;
    if (slot.source >= variant->kernel->parameter_count)
        return false;
    const parameter_info *parameter = &variant->kernel->parameters[slot.source];
    const argument_form *form = &variant->arguments[slot.source];
    if (slot.kind == SLOT_SCALAR)
        return parameter->kind == ARGUMENT_VALUE && slot.type && slot.at < parameter->type->size;
    return form->element &&
           (slot.kind == SLOT_ARRAY
                ? slot.at <= SHADOW_COUNT
                : slot.kind == SLOT_START || slot.at < form->ndim + form->element->rank);
}

static void describe_choice(stored_kernel *self, const cJSON *arguments, const argument_form *forms)
{
    tinct_text *text = &self->choices;
    tinct_appendf(text, "\n  %s(", self->info.name);
    for (uint32_t k = 0; k < self->info.parameter_count; k++, arguments = arguments->next) {
        tinct_appendf(text, "%s%s", k ? ", " : "", self->info.parameters[k].name);
        if (forms[k].constant)
            tinct_appendf(text, "=%s", json_text(text->arena, arguments, "value"));
        else if (forms[k].element)
            tinct_appendf(text, "=<%u-D array of %s>", forms[k].ndim,
                          data_name(text->arena, forms[k].element));
    }
    tinct_appendf(text, ")");
}

static void file_instance(tinct_arena *arena, stored_kernel *self, stored_instance instance)
{
    uint64_t key = hash_templates(&instance.variant);
    void **latest = map_place(arena, &self->instances, &key, sizeof key);
    instance.next = *latest;
    *latest = memcpy(TINCT_NEW(arena, stored_instance, 1), &instance, sizeof instance);
}

static void read_instance(const bundle_reader *r, stored_kernel *self, const cJSON *from)
{
    uint32_t count = self->info.parameter_count;
    argument_form *forms = TINCT_NEW(r->arena, argument_form, count);
    const cJSON *arguments = json_items(r->arena, from, "arguments"), *item = arguments;
    if (json_count(from, "arguments") != count)
        json_refuse(r->arena, "arguments");
    for (uint32_t k = 0; k < count; k++, item = item->next)
        forms[k] = read_form(r, item, self->info.parameters[k].kind);
    stored_instance instance = {
        {&self->info, forms, json_flag(from, "may_alias"), json_flag(from, "wide")},
        get_plan(r->arena, from),
        &r->programs[json_index(r->arena, from, "program", r->program_count)],
        NULL};
    for (uint32_t k = 0; k < instance.plan.slot_count; k++)
        if (!slot_fits(r, &instance, instance.plan.slots[k]))
            json_refuse(r->arena, "slots");
    if (!instance.variant.may_alias)
        describe_choice(self, arguments, forms);
    file_instance(r->arena, self, instance);
}

tinct_kernel *read_kernel(const bundle_reader *r, const cJSON *from)
{
    TINCT_LIST(parameter_info) parameters = {0};
    JSON_EACH (item, r->arena, from, "parameters")
        TINCT_PUSH(r->arena, parameters, read_parameter(r, item));
    stored_kernel *self = TINCT_NEW(r->arena, stored_kernel, 1);
    self->info = (kernel_info){.name = json_text(r->arena, from, "name"),
                               .file = json_text(r->arena, from, "file"),
                               .line = json_index(r->arena, from, "line", UINT32_MAX),
                               .parameter_count = parameters.count,
                               .parameters = parameters.items,
                               .result = get_optional_type(r->arena, from, "result")};
    self->choices.arena = r->arena;
    tinct_append(&self->choices, "", 0);
    JSON_EACH (item, r->arena, from, "instances")
        read_instance(r, self, item);

    tinct_kernel *kernel = kernel_for(r->module, &self->info);
    const cJSON *item = json_items(r->arena, from, "parameters");
    for (uint32_t k = 0; k < parameters.count; k++, item = item->next) {
        const parameter_info *each = &parameters.items[k];
        if (each->kind == ARGUMENT_VALUE && each->fallback)
            kernel->bindings[k].fallback = tinct_bytes(
                json_bytes(r->arena, item, "default", each->type->size), each->type->size);
    }
    return kernel;
}

/* Instances. */

static bool serves(const kernel_variant *stored, const kernel_variant *wanted)
{
    for (uint32_t k = 0; k < wanted->kernel->parameter_count; k++) {
        const argument_form *has = &stored->arguments[k], *needs = &wanted->arguments[k];
        if (has->constant != needs->constant || has->ndim != needs->ndim ||
            has->strided < needs->strided ||
            (has->element && !data_equal(has->element, needs->element)))
            return false;
    }
    return stored->may_alias >= wanted->may_alias && stored->wide >= wanted->wide;
}

/* The faster instances come first in the file. */
tinct_status bundle_instance(const tinct_kernel *kernel, program_source *source, kernel_plan *plan)
{
    const stored_kernel *self = (const stored_kernel *)kernel->source;
    uint64_t key = hash_templates(&kernel->variant);
    void **latest = map_find(&self->instances, &key, sizeof key);
    const stored_instance *best = NULL;
    for (const stored_instance *each = latest ? *latest : NULL; each; each = each->next)
        best = serves(&each->variant, &kernel->variant) ? each : best;
    if (best) {
        *source = *best->source;
        *plan = best->plan;
        return TINCT_OK;
    }
    return report(TINCT_ERROR_ARGUMENT,
                  "the bundle %s has no instance of %s for these arguments; it has:%s",
                  kernel->module->info.path, self->info.name, self->choices.chars);
}

typedef struct ir_reading {
    tinct_arena *arena;
    program_source source;
    tinct_ir **ir;
} ir_reading;

static void read_ir(void *data)
{
    const ir_reading *job = data;
    *job->ir = tinct_ir_read(job->arena, job->source.ir, job->source.ir_size);
}

tinct_status bundle_ir(const tinct_kernel *kernel, tinct_arena *scratch, tinct_ir **ir,
                       kernel_plan *plan)
{
    ir_reading job = {.arena = scratch, .ir = ir};
    tinct_status status = bundle_instance(kernel, &job.source, plan);
    if (!status && !job.source.ir)
        return report(TINCT_ERROR_UNSUPPORTED, "the IR of %s has been stripped", kernel->info.name);
    return status ? status : attempt(scratch, read_ir, &job);
}

/* Calls. */

typedef struct matching {
    tinct_kernel *kernel;
    split_call given;
    tinct_value *arguments;
} matching;

static uint32_t place_of(const matching *job, uint32_t k)
{
    tinct_arena *arena = &job->kernel->module->arena;
    const kernel_info *info = job->kernel->source;
    const char *keyword = job->given.arguments.items[k].keyword;
    if (!keyword && k >= info->parameter_count)
        tinct_raise(arena, TINCT_ERROR_ARGUMENT, "%s takes %u argument%s, not %u", info->name,
                    info->parameter_count, info->parameter_count == 1 ? "" : "s",
                    job->given.arguments.count);
    for (uint32_t at = 0; keyword && at < info->parameter_count; at++)
        if (!strcmp(info->parameters[at].name, keyword))
            return at;
    if (keyword)
        tinct_raise(arena, TINCT_ERROR_ARGUMENT, "%s has no parameter %s", info->name, keyword);
    return k;
}

static void match_call(void *data)
{
    matching *job = data;
    tinct_arena *arena = &job->kernel->module->arena;
    const kernel_info *info = job->kernel->source;
    job->arguments = TINCT_NEW(arena, tinct_value, info->parameter_count);
    for (uint32_t k = 0; k < job->given.arguments.count; k++) {
        uint32_t at = place_of(job, k), constant = job->given.arguments.items[k].constant;
        if (job->arguments[at].kind)
            raise_reported(arena, refuse_argument(job->kernel, at, "is given twice"));
        raise_reported(arena,
                       argument_from_constant(job->kernel, at, constant, &job->arguments[at]));
    }
    for (uint32_t k = 0; k < info->parameter_count; k++)
        if (!job->arguments[k].kind && !info->parameters[k].fallback)
            raise_reported(arena, refuse_argument(job->kernel, k, "is missing"));
}

tinct_status bundle_parse_call(tinct_module *module, const char *text, tinct_call *call)
{
    matching job = {0};
    tinct_error error;
    tinct_status status = compiler_split_call(module->compiler, text, &job.given, &error);
    if (compiler_result(module, status, &error) ||
        (status = tinct_module_kernel(module, job.given.callee, &job.kernel)) ||
        (status = attempt(&module->arena, match_call, &job)))
        return status;
    *call = (tinct_call){job.kernel, job.arguments, job.kernel->info.parameter_count};
    return TINCT_OK;
}
