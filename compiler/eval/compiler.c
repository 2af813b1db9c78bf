/* The entry points of compiler.h. */
#include <stdlib.h>

#include "compiler/eval/gradients.h"
#include "compiler/sparse/hooks.h"

/* How deep in lists, dicts, objects and modules a field may be and still get a name. */
enum { MAX_NAMING_DEPTH = 4, ITEMS_PER_STEP = 16 };

compiler *compiler_create(const compiler_services *services, const language_options *options)
{
    compiler *self = malloc(sizeof *self);
    if (self)
        *self = (compiler){.services = *services, .options = *options};
    return self;
}

void compiler_destroy(compiler *self)
{
    if (self)
        tinct_arena_free(&self->arena);
    free(self);
}

const language_options *compiler_options(const compiler *self)
{
    return &self->options;
}

const compiler_diagnostic *compiler_last_error(const compiler *self)
{
    return &self->diagnostic;
}

tinct_status enter_compiler(compiler *self, tinct_arena *arena,
                            void (*work)(evaluator *ev, void *data), void *data, tinct_error *error)
{
    frame top = {.scope = self->main};
    evaluator ev = {.compiler = self, .arena = arena, .frame = &top};
    uintptr_t outer_base = self->stack_base;
    self->stack_base = outer_base ? outer_base : (uintptr_t)__builtin_frame_address(0);
    self->diagnostic = (compiler_diagnostic){0};
    tinct_status status = run_protected(&ev, work, data, error);
    self->stack_base = outer_base;
    if (status == TINCT_ERROR_LIMIT && !self->diagnostic.file)
        locate_late(&ev, error);
    if (self->host)
        self->host->release(&ev);
    return status;
}

typedef struct loading {
    const char *path, *source;
    size_t size;
    const constant_override *overrides;
    uint32_t override_count;
    TINCT_LIST(const kernel_info *) kernels;
    TINCT_LIST(const field_info *) fields;
    module_info *module;
} loading;

static void list_field(evaluator *ev, loading *job, const char *name, field *found)
{
    if (!field_measure(found))
        return;
    for (uint32_t leaf = 0; leaf < found->info.type->leaf_count; leaf++)
        if (!found->planes[leaf].tree || found->planes[leaf].tree->destroyed)
            return;
    found->info.name = found->info.name ? found->info.name : name;
    field_info *listed = tinct_clone(ev->arena, &found->info, 1, sizeof *listed);
    listed->name = name;
    TINCT_PUSH(ev->arena, job->fields, listed);
    for (shadow_kind which = 0; which < SHADOW_COUNT && found->shadows[which]; which++)
        list_field(ev, job, tinct_format(ev->arena, "%s.%s", name, shadow_name(which)),
                   found->shadows[which]);
}

static bool may_hold_fields(value v)
{
    return v.kind == VALUE_FIELD || is_sequence(v) || v.kind == VALUE_DICT ||
           v.kind == VALUE_MODULE || v.kind == VALUE_OBJECT;
}

static void list_fields(evaluator *ev, loading *job, const char *name, value v, uint32_t depth)
{
    if (v.kind == VALUE_FIELD)
        list_field(ev, job, name, v.field);
    if (depth == MAX_NAMING_DEPTH)
        return;
    uint64_t steps = is_sequence(v) ? 1 + v.group->count / ITEMS_PER_STEP : 0;
    if (steps > MAX_STEPS - ev->steps) /* one list may be in another many times over */
        fail_with(ev, ERROR_LIMIT, "%s: seeking fields in %s is past the limit of %d steps",
                  job->path, name, MAX_STEPS);
    spend(ev, steps);
    for (uint32_t k = 0; is_sequence(v) && k < v.group->count; k++)
        if (may_hold_fields(v.group->items[k]))
            list_fields(ev, job, tinct_format(ev->arena, "%s[%u]", name, k), v.group->items[k],
                        depth + 1);
    const table *names = v.kind == VALUE_DICT                               ? v.table
                         : v.kind == VALUE_MODULE || v.kind == VALUE_OBJECT ? &v.scope->names
                                                                            : NULL;
    for (uint32_t k = 0; names && k < names->entries.count; k++) {
        entry named = names->entries.items[k];
        spend(ev, 1);
        if (named.key.kind == VALUE_STRING && may_hold_fields(named.item))
            list_fields(ev, job, tinct_format(ev->arena, "%s.%s", name, named.key.text), named.item,
                        depth + 1);
    }
}

static void list_kernel(evaluator *ev, loading *job, const char *name, function *kernel)
{
    const kernel_info *info = describe_kernel(ev, kernel);
    if (!same_text(info->name, name)) {
        kernel_info *renamed = tinct_clone(ev->arena, info, 1, sizeof *info);
        renamed->name = name;
        info = renamed;
    }
    TINCT_PUSH(ev->arena, job->kernels, info);
}

static value keep_string(evaluator *ev, const char *text)
{
    return make_string(tinct_clone(ev->arena, text, strlen(text), 1));
}

static void load(evaluator *ev, void *data)
{
    loading *job = data;
    compiler *self = ev->compiler;
    self->path = keep_string(ev, job->path).text;
    self->main = make_scope(ev, SCOPE_MODULE, NULL);
    for (uint32_t k = 0; k < job->override_count; k++)
        table_set(ev, &self->overrides, keep_string(ev, job->overrides[k].name),
                  keep_string(ev, job->overrides[k].expression));
    run_module(ev, self->main, self->path, job->source, job->size);
    for (uint32_t k = 0; k < job->override_count; k++)
        if (!table_get(ev, &self->assigned_overrides, job->overrides[k].name).kind)
            tinct_raise(ev->arena, TINCT_ERROR_ARGUMENT, "%s has no constant '%s' to override",
                        self->path, job->overrides[k].name);
    if (self->open_tree)
        complete_tree(ev, self->open_tree);
    for (uint32_t k = 0; k < self->main->names.entries.count; k++) {
        entry named = self->main->names.entries.items[k];
        if (named.item.kind == VALUE_FUNCTION && named.item.function->kind == FUNCTION_KERNEL)
            list_kernel(ev, job, named.key.text, named.item.function);
        list_fields(ev, job, named.key.text, named.item, 0);
    }
    require_shadows(ev);
    for (uint32_t k = 0; k < self->real_fields.count; k++) { /* a tape must find them to clear */
        field *hidden = self->real_fields.items[k];
        if (!hidden->info.name && (field_measure(hidden->shadows[SHADOW_GRAD]) ||
                                   field_measure(hidden->shadows[SHADOW_DUAL])))
            list_field(ev, job, tinct_format(ev->arena, "unnamed_%u", k), hidden);
    }
    job->module = TINCT_NEW(ev->arena, module_info, 1);
    *job->module = (module_info){self->options, job->kernels.count, job->fields.count,
                                 job->kernels.items, job->fields.items};
    self->module = job->module;
}

tinct_status compiler_load(compiler *self, const char *path, const char *text, size_t size,
                           const constant_override *overrides, uint32_t override_count,
                           const module_info **module, tinct_error *error)
{
    loading job = {path, text, size, overrides, .override_count = override_count};
    tinct_status status = enter_compiler(self, &self->arena, load, &job, error);
    *module = job.module;
    return status;
}

typedef struct constant_job {
    const char *text;
    uint32_t constant;
    const data_type *type;
    void *bytes;
} constant_job;

static void find_constant(evaluator *ev, void *data)
{
    constant_job *job = data;
    /* A host may name the same template at every launch, so that must take no memory. */
    table *known = &ev->compiler->constant_texts;
    value number = table_get(ev, known, job->text);
    if (!number.kind) {
        const node *expression = parse_argument(ev, job->text);
        uint32_t reads = ev->compiler->device_reads;
        number = make_integer(number_constant(ev, evaluate(ev, expression)));
        if (reads == ev->compiler->device_reads)
            table_set(ev, known, keep_string(ev, job->text), number);
    }
    job->constant = (uint32_t)number.low;
}

tinct_status compiler_constant(compiler *self, const char *expression, uint32_t *constant,
                               tinct_error *error)
{
    constant_job job = {.text = expression};
    tinct_status status = enter_compiler(self, &self->arena, find_constant, &job, error);
    *constant = job.constant;
    return status;
}

static void convert_constant(evaluator *ev, void *data)
{
    const constant_job *job = data;
    value_to_bytes(ev, ev->compiler->constants.items[job->constant - 1], job->type, job->bytes);
}

tinct_status compiler_convert(compiler *self, uint32_t constant, const data_type *type, void *bytes,
                              tinct_error *error)
{
    tinct_arena scratch = {0};
    constant_job job = {.constant = constant, .type = type, .bytes = bytes};
    tinct_status status = enter_compiler(self, &scratch, convert_constant, &job, error);
    tinct_arena_free(&scratch);
    return status;
}

typedef struct call_job {
    const char *text;
    const kernel_info *kernel;
    uint32_t *constants;
    tinct_arena *arena;
} call_job;

static _Noreturn void refuse_callee(evaluator *ev, const char *text)
{
    const module_info *module = ev->compiler->module;
    tinct_text names = {.arena = ev->arena};
    for (uint32_t k = 0; k < module->kernel_count; k++)
        tinct_appendf(&names, "%s%s", k ? ", " : "", module->kernels[k]->name);
    tinct_raise(ev->arena, TINCT_ERROR_ARGUMENT, "%s has no kernel '%.*s'; it has %s",
                ev->compiler->path, (int)strcspn(text, "("), text,
                names.size ? names.chars : "none");
}

static void parse_call(evaluator *ev, void *data)
{
    call_job *job = data;
    const node *call = parse_argument(ev, job->text);
    const node *name = call->kind == NODE_CALL ? call->value : call;
    value callee = name->kind == NODE_NAME ? look_up(ev, name->text) : evaluate(ev, name);
    arguments given = {0};
    if (callee.kind == VALUE_METHOD) {
        TINCT_PUSH(ev->arena, given.positional, callee.group->items[1]);
        callee = callee.group->items[0];
    }
    if (callee.kind != VALUE_FUNCTION || callee.function->kind != FUNCTION_KERNEL)
        refuse_callee(ev, job->text);
    if (call->kind == NODE_CALL)
        collect_arguments(ev, &call->items, &given);
    ev->at = call->at;
    const value *values = match_arguments(ev, callee.function, &given);
    job->kernel = describe_kernel(ev, callee.function);
    job->constants = TINCT_NEW(ev->arena, uint32_t, job->kernel->parameter_count);
    for (uint32_t k = 0; k < job->kernel->parameter_count; k++)
        job->constants[k] = number_constant(ev, read_value(ev, values[k]));
}

static void copy_constants(void *data)
{
    call_job *job = data;
    job->constants = tinct_clone(job->arena, job->constants, job->kernel->parameter_count,
                                 sizeof *job->constants);
}

tinct_status compiler_parse_call(compiler *self, const char *call, tinct_arena *arena,
                                 const kernel_info **kernel, const uint32_t **constants,
                                 tinct_error *error)
{
    call_job job = {.text = call, .arena = arena};
    tinct_status status = enter_compiler(self, &self->arena, parse_call, &job, error);
    status = status == TINCT_OK ? tinct_protect(arena, copy_constants, &job, error) : status;
    *kernel = job.kernel;
    *constants = job.constants;
    return status;
}

typedef struct accessor_job {
    const field_info *stored;
    accessor_kind kind;
    const kernel_info *kernel;
} accessor_job;

static void describe_accessor(evaluator *ev, void *data)
{
    accessor_job *job = data;
    job->kernel = describe_kernel(ev, find_accessor(ev, job->stored, job->kind));
}

tinct_status compiler_accessor(compiler *self, const field_info *stored, accessor_kind kind,
                               const kernel_info **kernel, tinct_error *error)
{
    accessor_job job = {stored, kind, NULL};
    tinct_status status = enter_compiler(self, &self->arena, describe_accessor, &job, error);
    *kernel = job.kernel;
    return status;
}

void compiler_destroy_tree(compiler *self, uint32_t tree)
{
    tree_info *info = &self->trees.items[tree]->info;
    if (info->destroyed)
        return;
    info->destroyed = true;
    if (self->services.destroy_tree)
        self->services.destroy_tree(self->services.user, info);
    for (const layout_tree *next = self->trees.items[tree]->mirrors; next; next = next->next_mirror)
        compiler_destroy_tree(self, next->info.number);
}

typedef struct specialising {
    const kernel_variant *variant;
    const draft *draft;
    tinct_ir *ir;
    tinct_arena *keep;
    kernel_plan *plan;
} specialising;

static void specialise(evaluator *ev, void *data)
{
    specialising *job = data;
    write_kernel(ev, job->variant);
    job->ir = finish_draft(ev);
    job->draft = ev->draft;
}

/* Neighbouring sites mostly have the same strings. */
static const char *keep_unless_same(tinct_arena *arena, const char *text, const char *previous)
{
    return previous && same_text(text, previous) ? previous
                                                 : tinct_clone(arena, text, strlen(text), 1);
}

static void keep_plan(void *data)
{
    const specialising *job = data;
    const draft *from = job->draft;
    kernel_site *sites =
        tinct_clone(job->keep, from->sites.items, from->sites.count, sizeof *sites);
    kernel_site last = {0};
    for (uint32_t k = 0; k < from->sites.count; last = sites[k++]) {
        sites[k].file = keep_unless_same(job->keep, sites[k].file, last.file);
        sites[k].format = keep_unless_same(job->keep, sites[k].format, last.format);
        sites[k].trace = keep_unless_same(job->keep, sites[k].trace, last.trace);
    }
    *job->plan = (kernel_plan){
        from->slots.count, from->sites.count,
        tinct_clone(job->keep, from->slots.items, from->slots.count, sizeof(kernel_slot)), sites};
}

tinct_status compiler_specialise(compiler *self, const kernel_variant *variant,
                                 tinct_arena *scratch, tinct_ir **ir, tinct_arena *keep,
                                 kernel_plan *plan, tinct_error *error)
{
    specialising job = {.variant = variant, .keep = keep, .plan = plan};
    tinct_status status = enter_compiler(self, scratch, specialise, &job, error);
    *ir = job.ir;
    return status == TINCT_OK ? tinct_protect(keep, keep_plan, &job, error) : status;
}
