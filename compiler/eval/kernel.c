/* Kernels: their signatures, their specialisation, and launches from a top level. */
#include "compiler/eval/gradients.h"
#include "compiler/sparse/hooks.h"

uint32_t number_constant(evaluator *ev, value v)
{
    compiler *self = ev->compiler;
    if (!table_find(ev, &self->constant_numbers, v))
        table_set(ev, &self->constant_numbers, declare_value(ev, v),
                  make_group(ev, VALUE_LIST, NULL, 0));
    const value *found = table_find(ev, &self->constant_numbers, v); /* NULL for a NaN */
    value alike = found ? *found : make_group(ev, VALUE_LIST, NULL, 0);
    for (uint32_t k = 0; k < alike.group->count; k++) {
        uint32_t number = (uint32_t)alike.group->items[k].low;
        if (values_equal(ev, self->constants.items[number - 1], v, true))
            return number;
    }
    /* A copy, since the top level may yet change a list. */
    value copy = declare_value(ev, v);
    TINCT_PUSH(ev->arena, self->constants, copy);
    append_item(ev, alike, make_integer(self->constants.count));
    return self->constants.count;
}

static parameter_info describe_parameter(evaluator *ev, const function *kernel, uint32_t k)
{
    const node *parameter = kernel->definition->items.items[k];
    value wanted = kernel->annotations[k];
    parameter_info info = {.name = parameter->text, .ndim = -1};
    ev->at = parameter->at;
    if (is_template(kernel, k)) {
        info.kind = ARGUMENT_TEMPLATE;
    } else if (wanted.kind == VALUE_ANNOTATION) {
        const data_type *type = wanted.annotation->element;
        info.kind = ARGUMENT_ARRAY;
        info.type = type && type->size ? type : NULL;
        info.ndim = wanted.annotation->ndim;
        info.needs_grad = wanted.annotation->needs_grad;
    } else {
        info.type = need_type(ev, wanted);
    }
    info.fallback = kernel->defaults[k].kind ? number_constant(ev, kernel->defaults[k]) : 0;
    return info;
}

const kernel_info *describe_kernel(evaluator *ev, function *kernel)
{
    if (kernel->kernel)
        return kernel->kernel;
    const node *definition = kernel->definition;
    position at = ev->at;
    uint32_t count = definition->items.count;
    parameter_info *parameters = TINCT_NEW(ev->arena, parameter_info, count);
    for (uint32_t k = 0; k < count; k++)
        parameters[k] = describe_parameter(ev, kernel, k);
    ev->at = definition->at;
    value result = kernel->annotations[count];
    kernel_info info = {.name = definition->text,
                        .file = definition->at.source->name,
                        .line = definition->at.line,
                        .parameter_count = count,
                        .parameters = parameters,
                        .result = is_given(result) ? need_type(ev, result) : NULL,
                        .function = kernel};
    ev->at = at;
    return kernel->kernel = tinct_clone(ev->arena, &info, 1, sizeof info);
}

static void describe_for_good(evaluator *ev, void *kernel)
{
    describe_kernel(ev, kernel);
}

value launch_kernel(evaluator *ev, function *kernel, const value *values)
{
    const compiler_services *core = &ev->compiler->services;
    if (!core->launch)
        fail_unsupported(ev, "calling a kernel at the top level of this host's modules");
    reserve_stack(ev, FOREIGN_STACK_BYTES);
    if (!kernel->kernel && kernel->is_prelude) /* which outlasts a host's arena */
        run_lasting(ev, describe_for_good, kernel);
    const kernel_info *info = describe_kernel(ev, kernel);
    argument_form *forms = TINCT_NEW(ev->arena, argument_form, info->parameter_count);
    void **bytes = TINCT_NEW(ev->arena, void *, info->parameter_count);
    for (uint32_t k = 0; k < info->parameter_count; k++) {
        const parameter_info *parameter = &info->parameters[k];
        if (parameter->kind != ARGUMENT_VALUE) {
            forms[k].constant = number_constant(ev, values[k]);
            continue;
        }
        bytes[k] = tinct_alloc(ev->arena, 1, parameter->type->size);
        value_to_bytes(ev, values[k], parameter->type, bytes[k]);
    }
    void *result = info->result ? tinct_alloc(ev->arena, 1, info->result->size) : NULL;
    kernel_variant variant = {.kernel = info, .arguments = forms};
    tinct_error error;
    ev->compiler->launched_at = ev->at;
    ev->compiler->device_reads++;
    tinct_status status =
        core->launch(core->user, &variant, (const void *const *)bytes, result, &error);
    ev->compiler->launched_at = (position){0};
    check_service(ev, status, &error);
    return result ? value_from_bytes(ev, info->result, result) : NONE;
}

static value parameter_leaf(evaluator *ev, data_leaf at, uint32_t number, const void *argument)
{
    (void)number;
    kernel_slot slot = {SLOT_SCALAR, at.type, *(const uint32_t *)argument, at.offset, false};
    return emit_slot(ev, slot, 0);
}

static value receive_argument(evaluator *ev, const kernel_variant *variant, uint32_t k)
{
    const parameter_info *parameter = &variant->kernel->parameters[k];
    const argument_form *form = &variant->arguments[k];
    value v = form->constant ? ev->compiler->constants.items[form->constant - 1] : ABSENT;
    if (parameter->kind == ARGUMENT_VALUE)
        return v.kind ? convert_value(ev, v, parameter->type)
                      : build_value(ev, parameter->type, parameter_leaf, &k);
    if (!v.kind && (parameter->kind == ARGUMENT_TEMPLATE || !form->element))
        fail_with(ev, ERROR_TYPE, "the argument '%s' is missing", parameter->name);
    if (parameter->kind == ARGUMENT_TEMPLATE)
        return bind_template(ev, variant->kernel->function, k, v);
    if (form->ndim > TINCT_IR_MAX_AXES)
        fail_with(ev, ERROR_LIMIT, "'%s' has more than the limit of %d dimensions", parameter->name,
                  TINCT_IR_MAX_AXES);
    const annotation *wanted = variant->kernel->function->annotations[k].annotation;
    array passed = {parameter->name, k, *form, .clamps = wanted->clamps};
    passed.form.differentiated &= !wanted->is_constant;
    if (v.kind == VALUE_FIELD && wanted->is_constant) {
        v.field = tinct_clone(ev->arena, v.field, 1, sizeof *v.field);
        memset(v.field->shadows, 0, sizeof v.field->shadows);
    }
    if (!v.kind)
        v = (value){.kind = VALUE_ARRAY,
                    .array = tinct_clone(ev->arena, &passed, 1, sizeof passed)};
    else if (wanted->clamps)
        fail_unsupported(ev, "boundary=\"clamp\" on an ndarray that a module made");
    check_array(ev, parameter->name, wanted, v);
    return v;
}

static void store_result(evaluator *ev, value result, const data_type *type)
{
    value leaves = make_group(ev, VALUE_LIST, NULL, 0);
    append_leaves(ev, leaves, result);
    value memory = emit_plain(ev, TINCT_OP_FRAME, TINCT_VOID);
    for (uint32_t k = 0; k < type->leaf_count; k++) {
        value offset = emit_integer(ev, TINCT_I64, type->leaves[k].offset);
        EMIT(ev, TINCT_OP_STORE, TINCT_VOID, memory, offset, leaves.group->items[k]);
    }
    ev->draft->ir.frame_size = ev->draft->ir.result_size = type->size;
}

static void write_draft(evaluator *ev, const kernel_variant *variant, bool is_wary)
{
    const kernel_info *info = variant->kernel;
    ev->at = info->function->definition->at;
    begin_draft(ev, variant);
    if (is_wary)
        expect_deactivation(ev);
    const function *body = begin_derivation(ev, variant);
    value *values = TINCT_NEW(ev->arena, value, info->parameter_count);
    for (uint32_t k = 0; k < info->parameter_count; k++)
        values[k] = receive_argument(ev, variant, k);
    ev->at = info->function->is_prelude ? ev->compiler->launched_at : (position){0};
    value result = body ? run_function(ev, body, values, true) : NONE;
    ev->at = info->function->definition->at;
    if (info->result)
        store_result(ev, result, info->result);
    sweep_blocks(ev);
}

void write_kernel(evaluator *ev, const kernel_variant *variant)
{
    write_draft(ev, variant, false);
    if (missed_deactivation(ev))
        write_draft(ev, variant, true);
}
