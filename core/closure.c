/* A kernel as a plain C function, through libffi. */
#include <ffi.h>
#include <string.h>

#include "core.h"

enum { MAX_PARAMETERS = 127 }; /* what C promises that a function can take */

static ffi_type *scalar_for_ffi(tinct_type type)
{
    ffi_type *const types[] = {
        &ffi_type_void,   &ffi_type_uint8, &ffi_type_sint8,  &ffi_type_sint16, &ffi_type_sint32,
        &ffi_type_sint64, &ffi_type_uint8, &ffi_type_uint16, &ffi_type_uint32, &ffi_type_uint64,
        &ffi_type_uint16, &ffi_type_float, &ffi_type_double};
    return types[type];
}

static ffi_type *type_for_ffi(tinct_arena *arena, const tinct_data_type *type)
{
    if (!type || type->kind == TINCT_DATA_SCALAR)
        return scalar_for_ffi(type ? type->scalar : TINCT_VOID);
    bool tensor = type->kind == TINCT_DATA_TENSOR;
    uint32_t count = tensor ? type->shape[0] * type->shape[1] : type->member_count;
    ffi_type *record = TINCT_NEW(arena, ffi_type, 1);
    record->type = FFI_TYPE_STRUCT;
    record->elements = TINCT_NEW(arena, ffi_type *, count + 1);
    for (uint32_t k = 0; k < count; k++)
        record->elements[k] =
            tensor ? scalar_for_ffi(type->scalar) : type_for_ffi(arena, type->members[k].type);
    return record;
}

static tinct_value value_from(const tinct_parameter *parameter, void *argument)
{
    switch (parameter->kind) {
    case TINCT_PARAMETER_VALUE: return tinct_bytes(argument, (uint32_t)parameter->type->size);
    case TINCT_PARAMETER_ARRAY: return tinct_of_view(*(const tinct_view **)argument);
    default: return **(const tinct_value **)argument;
    }
}

static void call(ffi_cif *signature, void *result, void **arguments, void *user)
{
    tinct_kernel *kernel = user;
    const tinct_data_type *type = kernel->info.result;
    size_t size = type ? type->size : 0;
    tinct_value values[MAX_PARAMETERS];
    for (uint32_t k = 0; k < signature->nargs; k++)
        values[k] = value_from(&kernel->info.parameters[k], arguments[k]);

    /* libffi wants a narrow integer widened to a whole register. */
    bool scalar = type && type->kind == TINCT_DATA_SCALAR;
    if (scalar)
        memset(result, 0, sizeof(ffi_arg));
    if (tinct_launch(kernel, values, signature->nargs, type ? result : NULL, size)) {
        if (type)
            memset(result, 0, size);
        return;
    }
    if (scalar && tinct_type_is_signed(type->scalar))
        *(ffi_sarg *)result = tinct_bits_to_integer(type->scalar, *(ffi_arg *)result);
    report_success();
}

/* libffi sets up its lock in the first allocation, which two threads must not both make. */
static void start_libffi(void)
{
    void *code, *closure = ffi_closure_alloc(sizeof(ffi_closure), &code);
    if (closure)
        ffi_closure_free(closure);
}

static void make_closure(void *data)
{
    tinct_kernel *self = data;
    tinct_arena *arena = &self->module->arena;
    const tinct_kernel_info *info = &self->info;
    if (info->parameter_count > MAX_PARAMETERS)
        tinct_raise(arena, TINCT_ERROR_LIMIT, "a C function takes at most %d parameters",
                    MAX_PARAMETERS);
    ffi_type **types = TINCT_NEW(arena, ffi_type *, info->parameter_count);
    for (size_t k = 0; k < info->parameter_count; k++)
        types[k] = info->parameters[k].kind == TINCT_PARAMETER_VALUE
                       ? type_for_ffi(arena, info->parameters[k].type)
                       : &ffi_type_pointer;
    ffi_cif *signature = TINCT_NEW(arena, ffi_cif, 1);
    ffi_status status = ffi_prep_cif(signature, FFI_DEFAULT_ABI, (unsigned)info->parameter_count,
                                     type_for_ffi(arena, info->result), types);
    static os_once started;
    os_run_once(&started, start_libffi);
    void *code = NULL;
    if (!(self->closure = ffi_closure_alloc(sizeof(ffi_closure), &code)))
        tinct_raise(arena, TINCT_ERROR_MEMORY, "there is no executable memory for a function");
    if (status || ffi_prep_closure_loc(self->closure, signature, call, self, code)) {
        closure_free(self);
        tinct_raise(arena, TINCT_ERROR_UNSUPPORTED, "%s cannot be a C function", info->name);
    }
    self->function = (tinct_function_pointer)code;
}

void closure_free(tinct_kernel *self)
{
    if (self->closure)
        ffi_closure_free(self->closure);
    self->closure = NULL;
}

tinct_status tinct_kernel_function(tinct_kernel *kernel, tinct_function_pointer *function)
{
    tinct_module *module = kernel->module;
    runtime_lock(module->runtime);
    tinct_status status =
        kernel->function ? TINCT_OK : attempt(&module->arena, make_closure, kernel);
    *function = kernel->function;
    return runtime_unlock(module->runtime, status);
}
