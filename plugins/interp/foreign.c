/* Calls of C functions, through libffi. */
#include <ffi.h>

#include "interp.h"

static ffi_type *ffi_type_of(tinct_type type, ffi_type *otherwise)
{
    ffi_type *const types[] = {otherwise,
                               &ffi_type_uint8,
                               &ffi_type_sint8,
                               &ffi_type_sint16,
                               &ffi_type_sint32,
                               &ffi_type_sint64,
                               &ffi_type_uint8,
                               &ffi_type_uint16,
                               &ffi_type_uint32,
                               &ffi_type_uint64,
                               NULL,
                               &ffi_type_float,
                               &ffi_type_double};
    return types[type];
}

uint64_t interp_call_c(tinct_arena *arena, const tinct_function *function, tinct_word *args)
{
    ffi_type *types[TINCT_IR_MAX_FOREIGN_PARAMS];
    void *values[TINCT_IR_MAX_FOREIGN_PARAMS];
    uint32_t count = function->params.count - 1;
    for (uint32_t k = 0; k < count; k++) {
        types[k] = ffi_type_of(function->params.items[k + 1].type, &ffi_type_pointer);
        values[k] = &args[k + 1].bits;
    }
    ffi_cif interface;
    if (function->foreign != TINCT_FOREIGN_C ||
        ffi_prep_cif(&interface, FFI_DEFAULT_ABI, count,
                     ffi_type_of(function->result, &ffi_type_void), types) != FFI_OK)
        tinct_raise(arena, TINCT_ERROR_UNSUPPORTED, "the kernel calls a function that is not C's");
    uint64_t result = 0;
    ffi_call(&interface, (void (*)(void))(uintptr_t)args[0].bits, &result, values);
    return tinct_type_is_integer(function->result)
               ? tinct_bits_from_integer(function->result, (int64_t)result)
               : result;
}
