/*
 * Stack slots. LLVM walks the whole function for each one that it turns into registers, so in a
 * long function those that are no longer needed are used again.
 */
#include "lowering.h"

enum { LONG_FUNCTION = 4096, MAX_SPARES = 64 };

struct spares {
    const tinct_ref *last_uses;
    struct spare {
        LLVMValueRef slot;
        tinct_ref needed_until; /* a position in the function */
    } items[MAX_SPARES];
    uint32_t next;
};

/* The rows of a block go back over variables that seem dead, but no long task has those. */
struct spares *new_spares(tinct_arena *arena, const tinct_function *function)
{
    if (function->body.count <= LONG_FUNCTION)
        return NULL;
    struct spares *spares = TINCT_NEW(arena, struct spares, 1);
    spares->last_uses = find_lifetimes(arena, function);
    return spares;
}

LLVMValueRef new_slot(const lowering *l, LLVMTypeRef type)
{
    return LLVMBuildAlloca(l->unit->entry_builder, type, "");
}

LLVMValueRef new_variable(const lowering *l, LLVMValueRef first)
{
    LLVMValueRef slot = new_slot(l, LLVMTypeOf(first));
    LLVMBuildStore(l->b, first, slot);
    return slot;
}

LLVMValueRef load_slot(const lowering *l, LLVMValueRef slot)
{
    return LLVMBuildLoad2(l->b, LLVMGetAllocatedType(slot), slot, "");
}

static LLVMValueRef take_spare(const lowering *l, LLVMTypeRef type, tinct_ref at, tinct_ref until)
{
    struct spares *spares = l->spares;
    for (struct spare *each = spares->items; each < spares->items + MAX_SPARES; each++)
        if (each->slot && each->needed_until < at && LLVMGetAllocatedType(each->slot) == type) {
            each->needed_until = until;
            return each->slot;
        }
    LLVMValueRef slot = new_slot(l, type);
    spares->items[spares->next++ % MAX_SPARES] = (struct spare){slot, until};
    return slot;
}

LLVMValueRef variable_for(const lowering *l, tinct_ref at, LLVMValueRef first)
{
    if (!l->spares)
        return new_variable(l, first);
    tinct_ref until = l->body[at].op == TINCT_OP_VAR ? l->spares->last_uses[at] : l->body[at].end;
    LLVMValueRef slot = take_spare(l, LLVMTypeOf(first), at, until);
    LLVMBuildStore(l->b, first, slot);
    return slot;
}
