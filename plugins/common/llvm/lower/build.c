/* Short forms of what the LLVM builder says at length. */
#include "lowering.h"

#include <stdio.h>
#include <string.h>

LLVMTypeRef scalar_type(const lowering *l, tinct_type type)
{
    LLVMContextRef context = l->unit->context;
    switch (type) {
    case TINCT_VOID: return LLVMVoidTypeInContext(context);
    case TINCT_U1: return l->i1;
    case TINCT_F16: return LLVMHalfTypeInContext(context);
    case TINCT_F32: return LLVMFloatTypeInContext(context);
    case TINCT_F64: return LLVMDoubleTypeInContext(context);
    default: return LLVMIntTypeInContext(context, 8 * tinct_type_size(type));
    }
}

LLVMTypeRef element_type(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

LLVMTypeRef shaped_like(LLVMTypeRef element, LLVMValueRef sample)
{
    return is_vector(sample) ? LLVMVectorType(element, LLVMGetVectorSize(LLVMTypeOf(sample)))
                             : element;
}

static LLVMValueRef repeated(LLVMTypeRef type, LLVMValueRef scalar)
{
    if (type == LLVMTypeOf(scalar))
        return scalar;
    LLVMValueRef lanes[MAX_LANES];
    for (uint32_t k = 0; k < LLVMGetVectorSize(type); k++)
        lanes[k] = scalar;
    return LLVMConstVector(lanes, LLVMGetVectorSize(type));
}

LLVMValueRef integer(LLVMTypeRef type, int64_t value)
{
    LLVMTypeRef element = element_type(type);
    uint64_t bits = (uint64_t)value & UINT64_MAX >> (64 - LLVMGetIntTypeWidth(element));
    return repeated(type, LLVMConstInt(element, bits, false));
}

LLVMValueRef real(LLVMTypeRef type, double value)
{
    return repeated(type, LLVMConstReal(element_type(type), value));
}

LLVMValueRef constant(const lowering *l, tinct_type type, uint64_t bits)
{
    if (!tinct_type_is_float(type))
        return integer(scalar_type(l, type), (int64_t)bits);
    LLVMTypeRef same_width = LLVMIntTypeInContext(l->unit->context, 8 * tinct_type_size(type));
    return LLVMConstBitCast(integer(same_width, (int64_t)bits), scalar_type(l, type));
}

LLVMBasicBlockRef new_block(const lowering *l, const char *name)
{
    return LLVMAppendBasicBlockInContext(l->unit->context, l->function, name);
}

void enter_block(const lowering *l, LLVMBasicBlockRef block)
{
    LLVMBuildBr(l->b, block);
    LLVMPositionBuilderAtEnd(l->b, block);
}

static LLVMMetadataRef word_node(const lowering *l, const char *word)
{
    return LLVMMDStringInContext2(l->unit->context, word, strlen(word));
}

static void attach(const lowering *l, LLVMValueRef inst, const char *kind, LLVMMetadataRef parts[3])
{
    LLVMContextRef context = l->unit->context;
    LLVMSetMetadata(inst, LLVMGetMDKindIDInContext(context, kind, (unsigned)strlen(kind)),
                    LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, parts, 3)));
}

void leave_if(const lowering *l, LLVMValueRef condition, LLVMBasicBlockRef target, bool is_rare)
{
    LLVMBasicBlockRef next = new_block(l, "next");
    LLVMValueRef branch = LLVMBuildCondBr(l->b, condition, target, next);
    LLVMPositionBuilderAtEnd(l->b, next);
    if (is_rare)
        attach(l, branch, "prof",
               (LLVMMetadataRef[]){word_node(l, "branch_weights"),
                                   LLVMValueAsMetadata(integer(l->i32, 1)),
                                   LLVMValueAsMetadata(integer(l->i32, 1 << 20))});
}

choice choose_if(lowering *l, LLVMValueRef condition, LLVMTypeRef result)
{
    choice c = {new_block(l, "other_way"), new_block(l, "either_way"),
                result ? new_slot(l, result) : NULL};
    leave_if(l, LLVMBuildNot(l->b, condition, ""), c.other, false);
    return c;
}

choice choose_usually(lowering *l, LLVMValueRef condition)
{
    choice c = {new_block(l, "rare_way"), new_block(l, "either_way"), NULL};
    leave_if(l, LLVMBuildNot(l->b, condition, ""), c.other, true);
    return c;
}

void end_way(lowering *l, const choice *c, LLVMValueRef result, LLVMBasicBlockRef next)
{
    if (c->slot)
        LLVMBuildStore(l->b, result, c->slot);
    LLVMBuildBr(l->b, c->join);
    LLVMPositionBuilderAtEnd(l->b, next);
}

LLVMValueRef end_choice(lowering *l, const choice *c, LLVMValueRef result)
{
    end_way(l, c, result, c->join);
    return c->slot ? load_slot(l, c->slot) : NULL;
}

/* Each tag is a type of its own to LLVM's type-based alias analysis. */
LLVMValueRef with_tag(const lowering *l, LLVMValueRef access, uint64_t tag)
{
    LLVMContextRef context = l->unit->context;
    if (tag == TAG_ANY)
        return access;
    char name[24];
    (void)snprintf(name, sizeof name, "%llu", (unsigned long long)tag);
    LLVMMetadataRef zero = LLVMValueAsMetadata(integer(l->i64, 0));
    LLVMMetadataRef root =
        LLVMMDNodeInContext2(context, (LLVMMetadataRef[]){word_node(l, "tags")}, 1);
    LLVMMetadataRef type =
        LLVMMDNodeInContext2(context, (LLVMMetadataRef[]){word_node(l, name), root, zero}, 3);
    attach(l, access, "tbaa", (LLVMMetadataRef[]){type, type, zero});
    return access;
}

LLVMValueRef pointer_add(const lowering *l, LLVMValueRef pointer, LLVMValueRef offset)
{
    return LLVMBuildGEP2(l->b, l->i8, pointer, &offset, 1, "");
}

LLVMValueRef call_intrinsic(const lowering *l, const char *name, LLVMTypeRef *types,
                            uint32_t type_count, LLVMValueRef *args, uint32_t count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    if (!id)
        tinct_raise(l->arena, TINCT_ERROR_INTERNAL, "this LLVM has no intrinsic %s", name);
    LLVMValueRef callee = LLVMGetIntrinsicDeclaration(l->unit->module, id, types, type_count);
    return LLVMBuildCall2(l->b, LLVMGlobalGetValueType(callee), callee, args, count, "");
}

LLVMValueRef call_simple(const lowering *l, const char *name, LLVMValueRef x, LLVMValueRef y)
{
    return call_intrinsic(l, name, (LLVMTypeRef[]){LLVMTypeOf(x)}, 1, (LLVMValueRef[]){x, y},
                          y ? 2 : 1);
}

LLVMValueRef call_external(const lowering *l, const char *name, LLVMTypeRef result,
                           LLVMValueRef *args, uint32_t count, bool pure)
{
    LLVMValueRef callee = LLVMGetNamedFunction(l->unit->module, name);
    if (!callee) {
        LLVMTypeRef *types = TINCT_NEW(l->arena, LLVMTypeRef, count);
        for (uint32_t k = 0; k < count; k++)
            types[k] = LLVMTypeOf(args[k]);
        callee =
            LLVMAddFunction(l->unit->module, name, LLVMFunctionType(result, types, count, false));
        llvm_add_attribute(callee, LLVMAttributeFunctionIndex, "nounwind", NULL);
        if (pure) {
            llvm_add_attribute(callee, LLVMAttributeFunctionIndex, "willreturn", NULL);
            llvm_add_attribute(callee, LLVMAttributeFunctionIndex, "memory", NULL); /* 0 is none */
        }
    }
    return LLVMBuildCall2(l->b, LLVMGlobalGetValueType(callee), callee, args, count, "");
}
