/* Which of LLVM's passes a kernel gets. */
#include "codegen.h"

/* The lowering has vectorised already, and most of `default<O2>` would find nothing to do. */
#define TO_REGISTERS "sroa,early-cse<memssa>,simplifycfg"
#define SIMPLIFY "instcombine<no-verify-fixpoint>,early-cse<memssa>,loop-mssa(licm),simplifycfg"
static const char PASSES[] = TO_REGISTERS "," SIMPLIFY;

/* Serial loops that are not turned are left to LLVM, which vectorises the rounds whose checks must
 * pass if that cannot change the result. It must widen the counters before `instcombine` narrows
 * the offsets. */
static const char SERIAL_PASSES[] =
    TO_REGISTERS ",loop(indvars)," SIMPLIFY ",loop-vectorize," SIMPLIFY;

/* In a task with more accesses and branches than this, a loop counting as several and other ops as
 * a sixteenth, LLVM's optimising passes take more than linear time. */
enum { HUGE_TASK = 3000, LOOP_WEIGHT = 16 };
static const char HUGE_PASSES[] = "sroa,early-cse,dce";

/* A large frame must not step over a guard page. And LLVM must not trade libm's functions for
 * others that the loader lacks, such as sincos; its vectoriser heeds only the callee's mark. */
static void mark_functions(LLVMModuleRef module)
{
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
        if (!LLVMIsDeclaration(f)) {
            llvm_add_attribute(f, LLVMAttributeFunctionIndex, "probe-stack", "inline-asm");
            llvm_add_attribute(f, LLVMAttributeFunctionIndex, "no-builtins", "");
        } else if (!LLVMGetIntrinsicID(f)) {
            llvm_add_attribute(f, LLVMAttributeFunctionIndex, "nobuiltin", NULL);
        }
    }
}

bool is_huge(const tinct_ir *ir)
{
    for (const tinct_function *task = ir->tasks.items; task < ir->tasks.items + ir->tasks.count;
         task++) {
        uint32_t own = task->body.count / 16;
        for (tinct_ref at = 0; at < task->body.count; at++) {
            tinct_op op = task->body.items[at].op;
            own += tinct_op_is_access(op) || op == TINCT_OP_CHECK || op == TINCT_OP_IF;
            own += op == TINCT_OP_FOR || op == TINCT_OP_LOOP ? LOOP_WEIGHT : 0;
        }
        if (own > HUGE_TASK)
            return true;
    }
    return false;
}

bool has_scalar_loop(const facts *known)
{
    const tinct_inst *body = known->function->body.items;
    tinct_ref innermost = TINCT_NO_REF;
    for (tinct_ref at = 0; known->lanes == 1 && at < known->function->body.count; at++) {
        if (innermost != TINCT_NO_REF && body[innermost].end == at)
            return true;
        if (body[at].op != TINCT_OP_FOR)
            continue;
        innermost = known->of[at].turn ? TINCT_NO_REF : at;
        at = known->of[at].turn ? body[at].end : at;
    }
    return false;
}

void optimise(llvm_unit *unit, bool huge, bool has_scalar_loops)
{
    const tinct_ir *ir = unit->ir;
    const char *passes = huge ? HUGE_PASSES : has_scalar_loops ? SERIAL_PASSES : PASSES;
    mark_functions(unit->module);
    llvm_optimise(unit, tinct_format(unit->arena, "%sfunction(%s)",
                                     ir->functions.count ? "always-inline," : "", passes));
    if (huge)
        move_constants_out(unit);
}
