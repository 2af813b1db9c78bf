/*
 * Tasks as kernels. The points of a box are numbered so that neighbouring threads touch
 * neighbouring memory, and each thread strides over them by the size of the grid. It keeps its
 * point and that stride as a digit for each axis, and adds them with a carry: so it divides only
 * before its loop, at 32 bits, and no box is too large to number.
 */
#include "gpu.h"

enum {
    BLOCK = 256,
    MOST_BLOCK = 1024,
    MOST_THREADS = 1 << 30,
    NEAR = 64,       /* bytes between neighbouring threads' cells that still share cache lines */
    SHORT_BODY = 48, /* instructions */
    BATCH = 4        /* iterations of a short body at once, to have more loads in flight */
};

/* Unsigned, of the indices' type. The first axis is the one that varies fastest. */
typedef struct walk {
    uint32_t count;
    tinct_type type;
    struct axis {
        uint32_t index;
        LLVMValueRef low, extent, step;
        LLVMValueRef slot; /* with the thread's position */
    } axes[TINCT_IR_MAX_AXES];
} walk;

typedef struct point {
    LLVMValueRef at[TINCT_IR_MAX_AXES];
    LLVMValueRef is_past;
} point;

static uint32_t count_near_accesses(const facts *known)
{
    uint32_t count = 0;
    for (tinct_ref at = 0; at < known->function->body.count; at = next_live(known, at)) {
        const tinct_inst *inst = &known->function->body.items[at];
        if (tinct_op_is_access(inst->op)) {
            int64_t stride = known->of[inst->args[1]].stride;
            count += stride && stride >= -NEAR && stride <= NEAR;
        }
    }
    return count;
}

/* The last axis, unless the layouts favour another. */
static uint32_t choose_fastest_axis(lowering *l)
{
    uint32_t best = l->known->loop->arg_count / 2 - 1;
    uint32_t most = 0;
    for (uint32_t axis = best + 1; l->known->loop->arg_count > 2 && axis-- > 0;) {
        if (most_extent(l->known, axis) < generator_of(l)->target->warp / 4)
            continue;
        uint32_t near = count_near_accesses(find_facts(l->arena, l->known->function, 2, axis));
        if (near > most) {
            best = axis;
            most = near;
        }
    }
    return best;
}

/* Leaves for `abandon` if the box is empty. */
static walk measure_box(lowering *l)
{
    const tinct_inst *loop = l->known->loop;
    tinct_type type = l->body[loop->args[0]].type;
    walk w = {.count = 1, .type = type == TINCT_I32 ? TINCT_U32 : TINCT_U64};
    w.axes[0].index = choose_fastest_axis(l);
    for (uint32_t axis = loop->arg_count / 2; axis-- > 0;)
        if (axis != w.axes[0].index)
            w.axes[w.count++].index = axis;
    for (struct axis *a = w.axes; a < w.axes + w.count; a++) {
        a->low = scalar_of(l, loop->args[2 * a->index]);
        LLVMValueRef high = scalar_of(l, loop->args[2 * a->index + 1]);
        a->extent = LLVMBuildSub(l->b, combine(l, TINCT_OP_MAX, type, a->low, high), a->low, "");
        leave_if(l, LLVMBuildIsNull(l->b, a->extent, ""), l->abandon, false);
    }
    return w;
}

/* The digits of an i32 below MOST_THREADS. The last is at most its axis's extent. */
static point split_number(lowering *l, const walk *w, LLVMValueRef rest)
{
    point p = {0};
    for (uint32_t k = 0; k < w->count; k++) {
        LLVMValueRef extent = w->axes[k].extent;
        LLVMValueRef cap = integer(LLVMTypeOf(extent), INT32_MAX);
        LLVMValueRef base =
            convert(l, TINCT_U32, w->type, combine(l, TINCT_OP_MIN, w->type, extent, cap));
        LLVMValueRef digit = NULL;
        if (k + 1 < w->count) {
            digit = LLVMBuildURem(l->b, rest, base, "");
            rest = LLVMBuildUDiv(l->b, rest, base, "");
        } else {
            digit = combine(l, TINCT_OP_MIN, TINCT_U32, rest, base);
            p.is_past = LLVMBuildICmp(l->b, LLVMIntUGE, rest, base, "");
        }
        p.at[k] = convert(l, w->type, TINCT_U32, digit);
    }
    return p;
}

/* Compares before it adds, since the sum may not fit. */
static point advance(lowering *l, const walk *w, const point *from)
{
    point p = {.is_past = integer(l->i1, false)};
    for (uint32_t k = 0; k < w->count; k++) {
        const struct axis *a = &w->axes[k];
        LLVMValueRef at =
            LLVMBuildAdd(l->b, from->at[k], convert(l, w->type, TINCT_U1, p.is_past), "");
        LLVMValueRef room = LLVMBuildSub(l->b, a->extent, a->step, "");
        p.is_past = LLVMBuildICmp(l->b, LLVMIntUGE, at, room, "");
        p.at[k] = LLVMBuildAdd(l->b, at, a->step, "");
        if (k + 1 < w->count)
            p.at[k] =
                LLVMBuildSelect(l->b, p.is_past, LLVMBuildSub(l->b, at, room, ""), p.at[k], "");
    }
    return p;
}

/* Leaves for `abandon` if there is no such point. */
static void move_to(lowering *l, const walk *w, const point *p)
{
    leave_if(l, p->is_past, l->abandon, false);
    for (uint32_t k = 0; k < w->count; k++)
        LLVMBuildStore(l->b, p->at[k], w->axes[k].slot);
}

static void run_at(lowering *l, const walk *w, const point *p)
{
    for (uint32_t k = 0; k < w->count; k++)
        l->indices[w->axes[k].index] = LLVMBuildAdd(l->b, w->axes[k].low, p->at[k], "");
    lower_iteration(l, l->known, l->all_lanes);
}

/* A loop that takes `batch` points at a time, and goes on below when fewer are left. */
static void run_points(lowering *l, const walk *w, uint32_t batch)
{
    LLVMBasicBlockRef head = new_block(l, "stride");
    LLVMBasicBlockRef few = new_block(l, "few_left");
    point points[BATCH + 1] = {0};
    LLVMValueRef rounds = new_slot(l, l->i32);
    LLVMBuildStore(l->b, integer(l->i32, 0), rounds);
    enter_block(l, head);
    LLVMValueRef is_short = integer(l->i1, false);
    for (uint32_t k = 0; k < w->count; k++)
        points[0].at[k] = load_slot(l, w->axes[k].slot);
    for (uint32_t k = 1; k < batch; k++) {
        points[k] = advance(l, w, &points[k - 1]);
        is_short = LLVMBuildOr(l->b, is_short, points[k].is_past, "");
    }
    leave_if(l, is_short, few, false);
    for (uint32_t k = 0; k < batch; k++)
        run_at(l, w, &points[k]);
    points[batch] = advance(l, w, &points[batch - 1]);
    move_to(l, w, &points[batch]);
    LLVMBuildCondBr(l->b, stops_after_round(l, rounds), l->abandon, head);
    LLVMPositionBuilderAtEnd(l->b, few);
}

static bool is_short_and_loads(const facts *known)
{
    const tinct_inst *body = known->function->body.items;
    uint32_t size = 0;
    bool loads = false;
    for (tinct_ref at = known->loop - body + 1; at < known->loop->end; at = next_live(known, at)) {
        tinct_op op = body[at].op;
        if (op == TINCT_OP_LOOP || op == TINCT_OP_FOR || op == TINCT_OP_CALL ||
            op == TINCT_OP_LOCAL || is_library_maths(op))
            return false;
        size += known->of[at].level != LEVEL_TASK && !is_constant(&known->of[at]);
        loads |= op == TINCT_OP_LOAD;
    }
    return loads && size <= SHORT_BODY;
}

/* With scratch, only as many threads work as there is room for. The others leave. */
static LLVMValueRef count_workers(lowering *l)
{
    LLVMValueRef workers = ARGUMENT(l, threads);
    for (const tinct_inst *inst = l->body; inst != l->known->loop; inst++) {
        if (inst->op != TINCT_OP_SCRATCH)
            continue;
        LLVMValueRef bytes = scalar_of(l, inst->args[0]);
        LLVMValueRef room = LLVMBuildAnd(l->b, read_state(l, offsetof(gpu_state, scratch_size)),
                                         integer(l->i64, -8), "");
        LLVMBasicBlockRef fits = new_block(l, "scratch");
        leave_if(l, LLVMBuildICmp(l->b, LLVMIntULE, bytes, room, ""), fits, false);
        give_up(l, GPU_SCRATCH_SHORT, 0, &bytes, 1);
        LLVMBuildBr(l->b, l->abandon);
        LLVMPositionBuilderAtEnd(l->b, fits);
        LLVMValueRef one = integer(l->i64, 1);
        LLVMValueRef each = combine(l, TINCT_OP_MAX, TINCT_U64, scratch_stride(l, bytes), one);
        LLVMValueRef most =
            combine(l, TINCT_OP_MAX, TINCT_U64, LLVMBuildUDiv(l->b, room, each, ""), one);
        workers = combine(l, TINCT_OP_MIN, TINCT_U64, workers, most);
        LLVMValueRef own = convert(l, TINCT_U64, TINCT_U32, thread_in_grid(l));
        leave_if(l, LLVMBuildICmp(l->b, LLVMIntUGE, own, workers, ""), l->abandon, false);
    }
    return convert(l, TINCT_U32, TINCT_U64, workers);
}

static void run_box(lowering *l, walk w)
{
    point stride = split_number(l, &w, count_workers(l));
    for (uint32_t k = 0; k < w.count; k++) {
        w.axes[k].step = stride.at[k];
        w.axes[k].slot = new_slot(l, LLVMTypeOf(stride.at[k]));
    }
    point first = split_number(l, &w, thread_in_grid(l));
    move_to(l, &w, &first);
    if (is_short_and_loads(l->known))
        run_points(l, &w, BATCH);
    run_points(l, &w, 1);
}

/* Whole warps on any target, unless the program counts on its block. */
static gpu_task_header plan_grid(const facts *known)
{
    if (!known->loop)
        return (gpu_task_header){1, 1};
    wide points = 1;
    for (uint32_t axis = 0; axis < known->loop->arg_count / 2; axis++) {
        points *= most_extent(known, axis);
        points = points < MOST_THREADS ? points : MOST_THREADS;
    }
    uint32_t block = known->loop->block ? known->loop->block : BLOCK;
    block = block < MOST_BLOCK ? block : MOST_BLOCK;
    if (!tinct_ir_cooperates(known->function))
        block = ((points < block ? (uint32_t)points : block) + 63) / 64 * 64;
    return (gpu_task_header){block, (uint32_t)((points + block - 1) / block)};
}

/* Gives whether the block has copies to apply at its end. */
static bool begin_block(lowering *l, generator *g, gpu_task_header grid)
{
    updates *plan = plan_updates(l->arena, l->unit->ir, l->known, true);
    uint32_t totals = totals_size(l, plan);
    uint32_t copies =
        plan_copies(l, plan, &g->copies, totals, (uint64_t)grid.block * grid.most_blocks);
    g->shared = totals + copies ? shared_memory(l, totals + copies) : NULL;
    begin_updates(l, plan);
    if (copies)
        clear_copies(l);
    return copies > 0;
}

/* Either all threads skip the task, or all come to `finish` however they end, since the rest of a
 * block may wait there. */
gpu_task_header lower_task(lowering *l, generator *g, uint32_t index)
{
    const tinct_ir *ir = l->unit->ir;
    const facts *known = find_facts(l->arena, &ir->tasks.items[index], 1, 0);
    gpu_task_header header = plan_grid(known);
    g->block = header.block;
    begin_kernel(l, tinct_format(l->arena, "task%u", index), known);
    g->target->mark_kernel(l->unit, l->function, header.block);

    walk w = {0};
    bool has_copies = false;
    if (known->loop) {
        lower_invariants(l, false);
        w = measure_box(l);
        lower_invariants(l, true);
        has_copies = begin_block(l, g, header);
    }
    LLVMBasicBlockRef skipped = l->abandon;
    l->abandon = new_block(l, "finish");
    check_mailbox(l);
    if (tinct_ir_cooperates(known->function))
        run_blocks(l, g);
    else if (known->loop)
        run_box(l, w);
    else
        lower_serial_task(l);
    enter_block(l, l->abandon);
    post_report(l);
    if (has_copies)
        apply_copies(l);
    if (known->loop && l->updates->accumulators.count)
        reduce_block(l);
    l->abandon = skipped;
    end_function(l, NULL);
    return header;
}
