/* Library maths: libm for scalars, and glibc's libmvec for vectors, a register at a time. */
#include "codegen.h"

enum { SMALLEST_VECTOR = 16 };

static LLVMValueRef call_named(lowering *l, const char *prefix, tinct_op op, tinct_type type,
                               LLVMValueRef *args)
{
    const char *name =
        tinct_format(l->arena, "%s%s%s", prefix, tinct_ops[op].name, type == TINCT_F32 ? "f" : "");
    return call_external(l, name, LLVMTypeOf(args[0]), args, args[1] ? 2 : 1, true);
}

/* The lanes from `first` on, starting over if the vector is too short. */
static LLVMValueRef part_of(lowering *l, LLVMValueRef vector, uint32_t count, uint32_t first)
{
    return vector ? pick_lanes(l, vector, vector, count, (int)first, 1) : NULL;
}

/* Names follow the x86-64 vector function ABI: _ZGV, the instruction set, N, the lanes, the
 * operands. */
static LLVMValueRef call_vector(lowering *l, tinct_op op, tinct_type type, LLVMValueRef *args,
                                uint32_t lanes)
{
    uint32_t bytes = lanes * tinct_type_size(type);
    if (bytes < SMALLEST_VECTOR) {
        LLVMValueRef doubled[] = {part_of(l, args[0], 2 * lanes, 0),
                                  part_of(l, args[1], 2 * lanes, 0)};
        return part_of(l, call_vector(l, op, type, doubled, 2 * lanes), lanes, 0);
    }
    if (bytes > generator_of(l)->cpu->vector_bytes) {
        uint32_t half = lanes / 2;
        LLVMValueRef low[] = {part_of(l, args[0], half, 0), part_of(l, args[1], half, 0)};
        LLVMValueRef high[] = {part_of(l, args[0], half, half), part_of(l, args[1], half, half)};
        LLVMValueRef first = call_vector(l, op, type, low, half);
        return pick_lanes(l, first, call_vector(l, op, type, high, half), lanes, 0, 1);
    }
    int set = bytes == 64 ? 'e' : bytes == 32 ? 'd' : 'b';
    return call_named(l, tinct_format(l->arena, "_ZGV%cN%u%s_", set, lanes, args[1] ? "vv" : "v"),
                      op, type, args);
}

LLVMValueRef call_maths(lowering *l, tinct_op op, tinct_type type, LLVMValueRef *args)
{
    bool is_vector = LLVMGetTypeKind(LLVMTypeOf(args[0])) == LLVMVectorTypeKind;
    return is_vector ? call_vector(l, op, type, args, l->lanes) : call_named(l, "", op, type, args);
}
