/* A whole kernel: what it needs of the device, its tasks, and its code. */
#include <stdio.h>
#include <string.h>

#include "gpu.h"

/* Beyond its values, a frame holds a return address and what the maths library spills. */
enum { FRAME_OVERHEAD = 512 };

static void survey(const tinct_function *functions, uint32_t count, generator *g,
                   gpu_code_header *header)
{
    for (uint32_t k = 0; k < count; k++) {
        for (tinct_ref at = 0; at < functions[k].body.count; at++) {
            const tinct_inst *inst = &functions[k].body.items[at];
            header->prints |= inst->op == TINCT_OP_PRINT;
            header->uses_scratch |= inst->op == TINCT_OP_SCRATCH;
            if (inst->op == TINCT_OP_CHECK && inst->arg_count - 1 > g->fault_values)
                g->fault_values = inst->arg_count - 1;
        }
    }
}

static bool calls_any(const tinct_function *function, const bool *among)
{
    for (tinct_ref at = 0; at < function->body.count; at++)
        if (function->body.items[at].op == TINCT_OP_CALL && among[function->body.items[at].index])
            return true;
    return false;
}

/* Strikes out the functions whose calls all end, until only cycles and their callers are left. */
static bool recurses(tinct_arena *arena, const tinct_ir *ir)
{
    uint32_t left = ir->functions.count;
    bool *may_recurse = memset(TINCT_NEW(arena, bool, left), true, left);
    for (uint32_t before = 0; before != left;) {
        before = left;
        for (uint32_t k = 0; k < ir->functions.count; k++) {
            if (may_recurse[k] && !calls_any(&ir->functions.items[k], may_recurse)) {
                may_recurse[k] = false;
                left--;
            }
        }
    }
    return left > 0;
}

/* Only the vendor's compiler knows a frame's size. This is a bound: every value spilled. */
static int64_t largest_frame(const tinct_ir *ir)
{
    int64_t largest = 0;
    for (uint32_t k = 0; k < ir->functions.count; k++) {
        const tinct_function *function = &ir->functions.items[k];
        int64_t size = FRAME_OVERHEAD;
        for (tinct_ref at = 0; at < function->body.count; at++) {
            const tinct_inst *inst = &function->body.items[at];
            if (inst->op == TINCT_OP_LOCAL)
                size += (int64_t)inst->count * tinct_type_size(inst->type) + 8;
            else if (inst->type && inst->op != TINCT_OP_CONST)
                size += tinct_type_size(inst->type) > 4 ? 8 : 4;
        }
        largest = size > largest ? size : largest;
    }
    return largest;
}

/* Past the place that a caller measures lie the rest of its frame, and all of the callee's. */
static uint32_t plan_stack(const llvm_unit *unit, generator *g)
{
    const gpu_codegen_settings *settings = unit->job->settings;
    g->stack_allowance = settings->stack;
    return (uint32_t)(settings->stack + 2 * largest_frame(unit->ir));
}

static void lower_kernel(llvm_unit *unit, const gpu_target *target, gpu_code_header *header,
                         gpu_task_header *tasks)
{
    const tinct_ir *ir = unit->ir;
    generator g = {.target = target, .recurses = recurses(unit->arena, ir), .fault_values = 1};
    const char *missing = tinct_ir_missing_feature(unit->arena, ir, GPU_FEATURES);
    if (missing)
        tinct_raise(unit->arena, TINCT_ERROR_UNSUPPORTED,
                    "the kernel needs the feature %s, which a GPU lacks", missing);
    survey(ir->functions.items, ir->functions.count, &g, header);
    survey(ir->tasks.items, ir->tasks.count, &g, header);
    header->stack = g.recurses ? plan_stack(unit, &g) : 0;

    lower_target hooks = gpu_hooks();
    lowering *l = begin_lowering(unit, &hooks, &g);
    for (uint32_t k = 0; g.recurses && k < ir->functions.count; k++) /* to keep frames in bounds */
        if (!ir->functions.items[k].foreign)
            llvm_add_attribute(l->functions[k], LLVMAttributeFunctionIndex, "noinline", NULL);
    for (uint32_t k = 0; k < ir->tasks.count; k++)
        tasks[k] = lower_task(l, &g, k);

    tinct_text support = {.arena = unit->arena};
    tinct_appendf(&support, "%s", target->support);
    if (g.recurses && target->reserve_stack)
        tinct_appendf(&support, "%s", target->reserve_stack(unit, header->stack));
    outline_atomics(l, &support);
    link_support(unit, target, support.chars);
}

void gpu_generate(llvm_unit *unit, const gpu_target *target, tinct_text *out)
{
    const tinct_ir *ir = unit->ir;
    gpu_code_header header = {GPU_CODE_MAGIC, .param_count = ir->params.count,
                              .task_count = ir->tasks.count, .frame_size = ir->frame_size,
                              .result_size = ir->result_size};
    gpu_task_header *tasks = TINCT_NEW(unit->arena, gpu_task_header, ir->tasks.count);
    (void)snprintf(header.target, sizeof header.target, "%s", target->name);
    llvm_set_target(unit, target->triple, target->processor, target->features,
                    LLVMCodeGenLevelDefault);
    lower_kernel(unit, target, &header, tasks);
    if (target->prepare)
        target->prepare(unit);
    llvm_optimise(unit, "default<O2>");
    if (unit->job->format) {
        llvm_emit(unit, out);
        return;
    }
    tinct_text image = {.arena = unit->arena};
    target->emit_image(unit, &image);
    header.image_size = image.size;
    tinct_append(out, (const char *)&header, sizeof header);
    tinct_append(out, (const char *)tasks, ir->tasks.count * sizeof *tasks);
    tinct_append(out, image.chars, image.size);
}
