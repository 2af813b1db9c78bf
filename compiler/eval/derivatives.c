/* The derivatives of kernels: naming them, and marking a draft for the transform. */
#include "compiler/autodiff/autodiff.h"
#include "compiler/eval/gradients.h"

typedef struct deriving {
    derivation job;
    shadow_kind which;
    table numbers; /* of planes and of storages, by their addresses */
} deriving;

const char *mode_suffix(kernel_mode mode)
{
    static const char *const suffixes[MODE_COUNT] = {"", ".grad", ".dual", ".record", ".rewind"};
    return suffixes[mode];
}

kernel_info *derive_kernel(tinct_arena *arena, const kernel_info *primal, kernel_mode mode)
{
    kernel_info *derived = tinct_clone(arena, primal, 1, sizeof *derived);
    derived->name = tinct_format(arena, "%s%s", primal->name, mode_suffix(mode));
    derived->primal = primal;
    derived->mode = mode;
    if (mode == MODE_REVERSE || mode == MODE_REWIND)
        derived->result = NULL;
    return derived;
}

static void define_derivative(evaluator *ev, function *of, kernel_mode mode)
{
    function *derived = tinct_clone(ev->arena, of, 1, sizeof *derived);
    derived->kernel = derive_kernel(ev->arena, describe_kernel(ev, of), mode);
    of->derivatives[mode == MODE_FORWARD] = derived;
}

value derivative_attribute(evaluator *ev, value callee, const char *name)
{
    bool forward = same_text(name, "dual");
    if (!forward && !same_text(name, "grad"))
        return ABSENT;
    if (callee.kind == VALUE_METHOD) {
        value inner = callee.group->items[0];
        inner = inner.kind == VALUE_FUNCTION ? derivative_attribute(ev, inner, name) : ABSENT;
        return inner.kind ? GROUP(ev, VALUE_METHOD, inner, callee.group->items[1]) : ABSENT;
    }
    function *of = callee.function;
    if (of->kind != FUNCTION_KERNEL && (forward || !of->replacement))
        return ABSENT;
    if (of->kind != FUNCTION_KERNEL)
        return of->replacement->gradient.kind ? of->replacement->gradient : NONE;
    if (ev->arena != &ev->compiler->arena || (of->kernel && of->kernel->mode))
        return ABSENT;
    if (!of->derivatives[forward])
        define_derivative(ev, of, forward ? MODE_FORWARD : MODE_REVERSE);
    return (value){.kind = VALUE_FUNCTION, .function = of->derivatives[forward]};
}

/* Drafts. */

static const function *replaced_gradient(evaluator *ev, const function *kernel)
{
    value gradient = kernel->replacement->gradient;
    if (kernel->replacement->is_constant)
        return NULL;
    if (gradient.kind != VALUE_FUNCTION || gradient.function->kind != FUNCTION_KERNEL ||
        gradient.function->definition->items.count != kernel->definition->items.count)
        fail_with(ev, ERROR_RUNTIME,
                  "%s is marked grad_replaced, so it needs a kernel with the same parameters that "
                  "is marked grad_for(%s)",
                  kernel->definition->text, kernel->definition->text);
    return gradient.function;
}

const function *begin_derivation(evaluator *ev, const kernel_variant *variant)
{
    kernel_mode mode = variant->kernel->mode;
    const function *kernel = variant->kernel->function;
    require_shadows(ev);
    if (kernel->replacement && (mode == MODE_REVERSE || mode == MODE_REWIND))
        return replaced_gradient(ev, kernel);
    if (mode == MODE_PRIMAL ||
        (kernel->replacement && (mode == MODE_RECORD || kernel->replacement->is_constant)))
        return kernel;
    deriving *state = ev->draft->deriving = TINCT_NEW(ev->arena, deriving, 1);
    state->which = mode == MODE_FORWARD ? SHADOW_DUAL : SHADOW_GRAD;
    state->job = (derivation){
        .mode = mode, .may_alias = variant->may_alias, .diagnostic = &ev->compiler->diagnostic};
    if (mode == MODE_RECORD || mode == MODE_REWIND) {
        kernel_slot sums = {.kind = SLOT_SUMS, .written = mode == MODE_RECORD};
        state->job.sums_param = inst_at(ev, emit_slot(ev, sums, 0).ref)->index;
    }
    return kernel;
}

void finish_derivation(evaluator *ev)
{
    draft *out = ev->draft;
    derivation *job = &out->deriving->job;
    job->sites.items = out->sites.items;
    job->sites.count = job->sites.capacity = out->sites.count;
    differentiate(ev->arena, &out->ir, job);
    out->sites.items = job->sites.items;
    out->sites.count = out->sites.capacity = job->sites.count;
    if (job->mode == MODE_RECORD || job->mode == MODE_REWIND)
        out->slots.items[job->sums_param].at = job->sum_count;
}

/* The derivative of one leaf as a field or an array, or absent if it has none. */
static value find_shadow(evaluator *ev, value storage, uint32_t leaf)
{
    shadow_kind which = ev->draft->deriving->which;
    if (storage.kind == VALUE_FIELD) {
        field *shadow = placed_shadow(ev, storage.field, which, leaf);
        return shadow ? (value){.kind = VALUE_FIELD, .field = shadow} : ABSENT;
    }
    const argument_form *form = &storage.array->form;
    return form->differentiated && tinct_type_is_float(form->element->leaves[leaf].type)
               ? shadow_attribute(ev, storage, shadow_name(which))
               : ABSENT;
}

/* A host's field may have no name but that of the parameter which it is passed for. */
static const char *name_of(const evaluator *ev, value storage)
{
    if (storage.kind == VALUE_ARRAY)
        return storage.array->name;
    const kernel_variant *variant = ev->draft->variant;
    for (uint32_t k = 0; !storage.field->info.name && k < variant->kernel->parameter_count; k++) {
        uint32_t constant = variant->arguments[k].constant;
        value given = constant ? ev->compiler->constants.items[constant - 1] : ABSENT;
        if (given.kind == VALUE_FIELD && given.field->planes == storage.field->planes)
            return variant->kernel->parameters[k].name;
    }
    return field_name(storage.field);
}

static uint32_t number_plane(evaluator *ev, value storage, uint32_t leaf)
{
    deriving *state = ev->draft->deriving;
    bool is_field = storage.kind == VALUE_FIELD;
    value key = {.kind = VALUE_HOST};
    key.low = is_field ? (uintptr_t)&storage.field->planes[leaf] : storage.array->argument;
    key.ref = is_field ? 0 : 1 + leaf * (1 + SHADOW_COUNT) + storage.array->part;
    const value *found = table_find(ev, &state->numbers, key);
    if (found)
        return (uint32_t)found->low;
    uint32_t number = state->job.planes.count;
    plane_role role = {.name = name_of(ev, storage),
                       .has_shadow = find_shadow(ev, storage, leaf).kind,
                       .is_derivative = is_field ? storage.field->shadow_of >> state->which & 1
                                                 : storage.array->part == 1 + state->which};
    table_set(ev, &state->numbers, key, make_integer(number));
    TINCT_PUSH(ev->arena, state->job.planes, role);
    uint32_t first = leaf ? number_plane(ev, storage, 0) : number;
    state->job.planes.items[number].storage = first;
    return number;
}

static value emit_plane(evaluator *ev, value storage, uint32_t leaf)
{
    tinct_inst mark = {.op = TINCT_OP_PARAM, .index = number_plane(ev, storage, leaf)};
    return emit_inst(ev, mark, NULL, 0);
}

/* Emits a read of the cell's derivative, for its address. Nothing uses the value. Backwards, the
 * derivative of a read adds to that address, and that of a write at most clears it. */
static const tinct_inst *locate_shadow(evaluator *ev, const cursor *at, value cell, value shadow,
                                       bool writes)
{
    deriving *state = ev->draft->deriving;
    element *twin = tinct_clone(ev->arena, cell.element, 1, sizeof *twin);
    twin->storage = shadow;
    cell.element = twin;
    cell.leaf = shadow.kind == VALUE_FIELD ? 0 : cell.leaf;
    cursor checked = {.element = twin, .may_write = writes == (state->job.mode == MODE_FORWARD)};
    memcpy(checked.relative, at->relative, sizeof checked.relative);
    ev->draft->deriving = NULL;
    tinct_inst load = {.op = TINCT_OP_LOAD, .type = cell.type};
    tinct_inst *emitted = inst_at(ev, access_cell(ev, &checked, load, cell, NULL).ref);
    ev->draft->deriving = state;
    emitted->site = 0;
    ev->draft->slots.items[inst_at(ev, emitted->args[0])->index].written |=
        state->job.mode != MODE_RECORD;
    return emitted;
}

uint32_t append_marks(evaluator *ev, const cursor *state, value cell, bool writes, value *args)
{
    value storage = cell.element->storage;
    if (!ev->draft->deriving)
        return 0;
    args[0] = args[1] = args[2] = emit_plane(ev, storage, cell.leaf);
    value shadow = find_shadow(ev, storage, cell.leaf);
    if (shadow.kind) {
        const tinct_inst *read = locate_shadow(ev, state, cell, shadow, writes);
        args[0].ref = read->args[0];
        args[1].ref = read->args[1];
    }
    return MARK_OPERANDS;
}

bool shadows_are_spaced_alike(evaluator *ev, const group *cells, int64_t spacing)
{
    value storage = cells->items[0].element->storage;
    if (!ev->draft->deriving || storage.kind != VALUE_FIELD)
        return true;
    value first = find_shadow(ev, storage, cells->items[0].leaf);
    for (uint32_t k = 1; k < cells->count; k++) {
        value next = find_shadow(ev, storage, cells->items[k].leaf);
        int64_t bytes;
        if (next.kind != first.kind ||
            (next.kind && (!plane_distance(first.field->planes, next.field->planes, &bytes) ||
                           bytes != k * spacing)))
            return false;
    }
    return true;
}

/* Built-ins. */

static value stop_grad(evaluator *ev, const builtin_call *call)
{
    value storage = call->args[0];
    if (!ev->draft || (storage.kind != VALUE_FIELD && storage.kind != VALUE_ARRAY))
        fail_with(ev, ERROR_TYPE, "ti.stop_grad takes a field or an ndarray, within a kernel");
    const data_type *type = storage.kind == VALUE_FIELD ? need_field(ev, storage.field, true)->type
                                                        : storage.array->form.element;
    for (uint32_t leaf = 0; ev->draft->deriving && leaf < type->leaf_count; leaf++)
        EMIT(ev, TINCT_OP_FENCE, TINCT_VOID, emit_plane(ev, storage, leaf));
    return NONE;
}

static value each_surrogate(evaluator *ev, int variant, const value *operands)
{
    (void)variant;
    tinct_type type = operands[0].type;
    if (operands[0].kind != VALUE_SCALAR || !tinct_type_is_float(type))
        return operands[0];
    value pair[] = {operands[0], cast_number(ev, operands[1], type)};
    return emit_inst(ev, (tinct_inst){.op = TINCT_OP_ADD, type, .bits = SURROGATE}, pair, 2);
}

static value with_derivative(evaluator *ev, const builtin_call *call)
{
    return ev->draft && ev->draft->deriving ? map_elements(ev, each_surrogate, 0, call->args, 2)
                                            : call->args[0];
}

/* The variant asks whether it goes beyond marking, to computing derivatives. */
static value is_deriving(evaluator *ev, const builtin_call *call)
{
    const deriving *state = ev->draft ? ev->draft->deriving : NULL;
    return make_bool(state && (!call->variant || state->job.mode != MODE_RECORD));
}

static const builtin no_gradient = {"grad", "* **", do_nothing, 0};

static value replace_gradient(evaluator *ev, const builtin_call *call)
{
    function *marked = copy_function(ev, call->args[0]);
    marked->replacement = TINCT_NEW(ev->arena, replacement, 1);
    marked->replacement->is_constant = call->variant;
    if (call->variant)
        marked->replacement->gradient = (value){.kind = VALUE_BUILTIN, .builtin = &no_gradient};
    return (value){.kind = VALUE_FUNCTION, .function = marked};
}

static value set_gradient(evaluator *ev, const builtin_call *call)
{
    (void)ev;
    return call->args[0].function->replacement->gradient = call->args[1];
}

static value grad_for(evaluator *ev, const builtin_call *call)
{
    static const builtin decorator = {"grad_for", "primal gradient", set_gradient, 0};
    value primal = call->args[0];
    if (ev->draft || primal.kind != VALUE_FUNCTION || !primal.function->replacement ||
        primal.function->replacement->gradient.kind)
        fail_with(ev, ERROR_RUNTIME,
                  "grad_for takes a function that is marked grad_replaced and has no gradient yet");
    return GROUP(ev, VALUE_METHOD, (value){.kind = VALUE_BUILTIN, .builtin = &decorator}, primal);
}

const builtin derivative_builtins[] = {
    {"ti.stop_grad", "x", stop_grad, 0},
    {"ti.ad.grad_replaced", "func", replace_gradient, false},
    {"ti.ad.no_grad", "func", replace_gradient, true},
    {"ti.ad.grad_for", "primal", grad_for, 0},
    {"ti._with_derivative", "value carrier", with_derivative, 0},
    {"ti._is_deriving", "", is_deriving, false},
    {"ti._computes_derivatives", "", is_deriving, true},
    {0},
};
