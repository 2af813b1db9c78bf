/* The CPU plugin's other half: from IR to an object file. */
#include "codegen.h"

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

static void generate_parallel(lowering *l, generator *g, uint32_t index, const facts *known,
                              task_header *header)
{
    const tinct_ir *ir = l->unit->ir;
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

static const facts *generate_task(lowering *l, generator *g, uint32_t index, task_header *header)
{
    const tinct_function *task = &l->unit->ir->tasks.items[index];
    const facts *known = tinct_ir_parallel(task) == TINCT_NO_REF
                             ? find_facts(l->arena, task, 1, 0)
                             : choose_lanes(l->arena, g, hand_over_at_exits(l->arena, task));
    known = turn_regions(l->arena, l->unit->ir, g, known);
    g->task = header;
    if (known->loop) {
        generate_parallel(l, g, index, known, header);
    } else {
        begin_task(l, index, known);
        lower_serial_task(l);
        end_function(l, NULL);
    }
    return known;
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
    bool huge = is_huge(ir);
    llvm_set_target(unit, g.cpu->triple, g.cpu->name, g.cpu->features,
                    huge ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault);
    /* Unoptimised Arm code would otherwise take a selector that is new to vectors. */
    LLVMSetTargetMachineGlobalISel(unit->machine, false);

    lowering *l = begin_lowering(unit, &target, &g);
    task_header *tasks = TINCT_NEW(unit->arena, task_header, ir->tasks.count);
    bool has_scalar_loops = false;
    for (uint32_t k = 0; k < ir->tasks.count; k++)
        has_scalar_loops |= has_scalar_loop(generate_task(l, &g, k, &tasks[k]));
    optimise(unit, huge, has_scalar_loops);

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
