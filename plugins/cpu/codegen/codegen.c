/* The CPU plugin's other half: from IR to an object file. */
#include "codegen.h"

/* The lowering has vectorised already, and most of `default<O2>` would find nothing to do. */
#define TO_REGISTERS "sroa,early-cse<memssa>,simplifycfg"
#define SIMPLIFY "instcombine<no-verify-fixpoint>,early-cse<memssa>,loop-mssa(licm),simplifycfg"
static const char PASSES[] = TO_REGISTERS "," SIMPLIFY;

/* Serial loops are left to LLVM, which vectorises the rounds whose checks must pass if that cannot
 * change the result. It must widen the counters before `instcombine` narrows the offsets. */
static const char SERIAL_PASSES[] =
    TO_REGISTERS ",loop(indvars)," SIMPLIFY ",loop-vectorize," SIMPLIFY;

/* In a task with more accesses and branches than this, other ops counting a sixteenth, LLVM's
 * optimising passes take more than linear time. */
enum { HUGE_TASK = 3000 };
static const char HUGE_PASSES[] = "sroa,early-cse,dce";

_Static_assert(TASK_COPIES == MAX_COPIES, "a task's header holds each of its copies");

static void begin_named(lowering *l, const char *kind, uint32_t index, LLVMTypeRef *params,
                        uint32_t count, const facts *known)
{
    begin_function(l, tinct_format(l->arena, "%s%u", kind, index),
                   LLVMFunctionType(scalar_type(l, TINCT_VOID), params, count, false), known);
}

static void begin_task(lowering *l, uint32_t index, const facts *known)
{
    begin_named(l, "task", index, (LLVMTypeRef[]){l->pointer, l->i64, l->i64}, 3, known);
}

static task_header describe(const tinct_ir *ir, const facts *known, const updates *plan,
                            uint32_t wholes)
{
    task_header header = {.axes = known->loop->arg_count / 2,
                          .lane_axis = known->axis,
                          .lanes = known->lanes,
                          .threads = known->loop->threads,
                          .step_cost = estimate_cost(known),
                          .fewest_seats = fewest_seats(known, plan),
                          .copy_count = plan->copies.count};
    for (uint32_t k = 0; k < plan->copies.count; k++) {
        private_copy copy = plan->copies.items[k];
        uint64_t limit = ir->params.items[copy.param].limit;
        header.copies[k] = (copy_header){
            limit,     update_identity(copy.update, copy.type), copy.param,     copy.update,
            copy.type, limit && limit <= SMALL_BUFFER,          wholes >> k & 1};
    }
    return header;
}

static void generate_task(lowering *l, generator *g, uint32_t index, task_header *header)
{
    const tinct_ir *ir = l->unit->ir;
    const tinct_function *task = &ir->tasks.items[index];
    g->task = header;
    if (tinct_ir_parallel(task) == TINCT_NO_REF) {
        begin_task(l, index, find_facts(l->arena, task, 1, 0));
        lower_serial_task(l);
        end_function(l, NULL);
        return;
    }
    const facts *known = choose_lanes(l->arena, g, hand_over_at_exits(l->arena, task));
    updates *plan = plan_updates(l->arena, ir, known, true);
    windows found = plan_windows(l->arena, ir, known, plan);
    *header = describe(ir, known, plan, found.wholes);
    g->blocks = plan_blocks(l->arena, known);
    header->step_cost *= g->blocks.rows;
    begin_named(l, "measure", index, (LLVMTypeRef[]){l->pointer, l->pointer}, 2, known);
    lower_measure(l, &found);
    end_function(l, NULL);
    begin_task(l, index, known);
    lower_steps(l, plan, g->blocks.rows > 1 ? NULL : choose_interior(l->arena, known));
    end_function(l, NULL);
}

static void mark_functions(LLVMModuleRef module)
{
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
        if (LLVMIsDeclaration(f))
            continue;
        /* A large frame must not step over a guard page; and the loader has only libm's own names.
         */
        llvm_add_attribute(f, LLVMAttributeFunctionIndex, "probe-stack", "inline-asm");
        llvm_add_attribute(f, LLVMAttributeFunctionIndex, "no-builtins", "");
    }
}

static bool is_huge(const tinct_ir *ir)
{
    for (const tinct_function *task = ir->tasks.items; task < ir->tasks.items + ir->tasks.count;
         task++) {
        uint32_t own = task->body.count / 16;
        for (tinct_ref at = 0; at < task->body.count; at++) {
            tinct_op op = task->body.items[at].op;
            own += tinct_op_is_access(op) || op == TINCT_OP_CHECK ||
                   tinct_ops[op].effect == TINCT_EFFECT_OPENS;
        }
        if (own > HUGE_TASK)
            return true;
    }
    return false;
}

static bool has_scalar_loop(const tinct_ir *ir, const task_header *headers)
{
    for (uint32_t k = 0; k < ir->tasks.count; k++)
        for (tinct_ref at = 0; headers[k].lanes <= 1 && at < ir->tasks.items[k].body.count; at++)
            if (ir->tasks.items[k].body.items[at].op == TINCT_OP_FOR)
                return true;
    return false;
}

static const char *choose_passes(tinct_arena *arena, const tinct_ir *ir, const task_header *headers)
{
    const char *passes = is_huge(ir)                    ? HUGE_PASSES
                         : has_scalar_loop(ir, headers) ? SERIAL_PASSES
                                                        : PASSES;
    return tinct_format(arena, "%sfunction(%s)", ir->functions.count ? "always-inline," : "",
                        passes);
}

static bool has_only_integers(const tinct_ir *ir)
{
    for (uint32_t k = 0; k < ir->tasks.count; k++)
        for (tinct_ref at = 0; at < ir->tasks.items[k].body.count; at++)
            if (tinct_type_is_float(ir->tasks.items[k].body.items[at].type))
                return false;
    return true;
}

static void generate(llvm_unit *unit, tinct_text *out)
{
    const codegen_settings *settings = unit->job->settings;
    const tinct_ir *ir = unit->ir;
    generator g = {&processors[settings->level], .fixed_lanes = settings->lanes};
    lower_target target = cpu_target(g.cpu);
    llvm_set_target(unit, g.cpu->triple, g.cpu->name, g.cpu->features,
                    is_huge(ir) ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault);
    /* Unoptimised Arm code would otherwise take a selector that is new to vectors. */
    LLVMSetTargetMachineGlobalISel(unit->machine, false);

    lowering *l = begin_lowering(unit, &target, &g);
    task_header *tasks = TINCT_NEW(unit->arena, task_header, ir->tasks.count);
    for (uint32_t k = 0; k < ir->tasks.count; k++)
        generate_task(l, &g, k, &tasks[k]);
    mark_functions(unit->module);
    llvm_optimise(unit, choose_passes(unit->arena, ir, tasks));
    if (is_huge(ir))
        move_constants_out(unit);

    if (!unit->job->format) {
        code_header header = {CODE_MAGIC,           settings->level, ir->frame_size,
                              ir->result_size,      ir->tasks.count, ir->functions.count > 0,
                              has_only_integers(ir)};
        tinct_append(out, (const char *)&header, sizeof header);
        tinct_append(out, (const char *)tasks, ir->tasks.count * sizeof *tasks);
    }
    llvm_emit(unit, out);
}

tinct_status tinct_codegen_entry(const tinct_codegen_job *job, const tinct_sink *sink,
                                 tinct_error *error)
{
    return llvm_generate(job, generate, sink, error);
}
