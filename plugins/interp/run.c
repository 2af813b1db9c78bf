/* Walks a kernel one instruction at a time: what control flow, memory and calls mean. */
#include <fenv.h>
#include <inttypes.h>
#include <string.h>

#include <tinct/host_memory.h>

#include "interp.h"

/* Regions and calls both recurse, and must leave the host some of its stack. */
enum { DEEPEST = 4 * TINCT_IR_MAX_CALL_DEPTH };

/* A scalar or a variable's contents, in `bits`; or memory, as its address and its size. */
typedef tinct_word value;

/* A running task or call. */
typedef struct activation {
    const tinct_inst *body;
    value *values; /* one for each instruction */
    value *args;
    uint64_t result;
    uint32_t call_depth;
    uint32_t locals_used;
    struct activation *callee; /* kept for the next call */
    /* Padding between locals is less than their size. */
    _Alignas(8) char locals[2 * TINCT_IR_MAX_LOCAL_BYTES];
} activation;

typedef struct machine {
    tinct_arena arena; /* lasts for the launch; raising in it ends the launch */
    const tinct_ir *ir;
    const tinct_launch_request *request;
    const tinct_host *host;
    const atomic_bool *cancelled;
    tinct_error *error;
    bool checks_tags;
    tag_map tags;
    value frame, scratch;
    int64_t index[TINCT_IR_MAX_AXES];
    uint32_t depth; /* of regions and calls */
    TINCT_LIST(uint64_t) recorded;
} machine;

/* How a region was left. */
typedef enum outcome { FINISHED, BROKE, CONTINUED, RETURNED } outcome;

static outcome run_region(machine *m, activation *a, tinct_ref from, tinct_ref to);

static uint64_t operand(const activation *a, const tinct_inst *inst, uint32_t k)
{
    return a->values[inst->args[k]].bits;
}

static tinct_type operand_type(const activation *a, const tinct_inst *inst, uint32_t k)
{
    return a->body[inst->args[k]].type;
}

static int64_t signed_operand(const activation *a, const tinct_inst *inst, uint32_t k)
{
    return tinct_bits_to_integer(operand_type(a, inst, k), operand(a, inst, k));
}

static value scalar(uint64_t bits)
{
    return (value){.bits = bits};
}

/* Talking to the host. */

static void poll_cancellation(machine *m)
{
    if (atomic_load_explicit(m->cancelled, memory_order_relaxed))
        tinct_raise(&m->arena, TINCT_ERROR_CANCELLED, "the kernel was cancelled");
}

/* Records the instruction's last `count` operands. */
static _Noreturn void fault(machine *m, const activation *a, const tinct_inst *inst, uint32_t count)
{
    m->error->fault = (tinct_fault){m->request->origin, inst->site, count, {0}};
    for (uint32_t k = 0; k < count; k++)
        m->error->fault.values[k] = operand(a, inst, inst->arg_count - count + k);
    tinct_raise(&m->arena, TINCT_ERROR_FAULT, "the kernel faulted at site %u", inst->site);
}

static void print(machine *m, const activation *a, const tinct_inst *inst)
{
    m->recorded.count = 0;
    for (uint32_t k = 0; k < inst->arg_count; k++)
        TINCT_PUSH(&m->arena, m->recorded, operand(a, inst, k));
    m->host->print(m->host->user, m->request->origin, inst->site, m->recorded.items,
                   m->recorded.count);
}

/* Memory. With one thread, every access is atomic and in order. */

static value allocate(machine *m, uint64_t size)
{
    return (value){(uintptr_t)tinct_alloc(&m->arena, size, 1), size};
}

static value make_local(activation *a, const tinct_inst *inst)
{
    uint32_t size = tinct_type_size(inst->type);
    uint32_t start = (a->locals_used + size - 1) / size * size;
    a->locals_used = start + inst->count * size;
    memset(a->locals + start, 0, inst->count * size);
    return (value){(uintptr_t)(a->locals + start), inst->count * size};
}

/* A faster backend may trust the program here. This one is the oracle, so it makes sure. */
static void *locate(machine *m, const activation *a, const tinct_inst *inst, uint32_t size)
{
    const tinct_inst *source = &a->body[inst->args[0]];
    value memory = a->values[inst->args[0]];
    uint64_t limit = source->op == TINCT_OP_BUFFER ? m->ir->params.items[source->index].limit : 0;
    uint64_t extent = limit && limit < memory.size ? limit : memory.size;
    uint64_t offset = operand(a, inst, 1);
    bool outside = offset > extent || size > extent - offset;
    if (outside || (memory.bits + offset) % size)
        tinct_raise(&m->arena, TINCT_ERROR_ARGUMENT,
                    "the kernel's `%s` of %u bytes at offset %" PRId64
                    " is %s its memory of %" PRIu64 " bytes",
                    tinct_ops[inst->op].name, size, (int64_t)offset,
                    outside ? "outside" : "misaligned in", extent);
    /* Other memory may be a local, whose bytes are used again by the next. */
    if (m->checks_tags && (source->op == TINCT_OP_BUFFER || source->op == TINCT_OP_FRAME))
        interp_mark_tag(&m->arena, &m->tags, memory.bits + offset, size, inst->tag,
                        inst->op != TINCT_OP_LOAD);
    return tinct_host_pointer(memory.bits + offset);
}

/* `load`, `store`, `atomic` and `cas`. It gives what the memory held before. */
static uint64_t access_memory(machine *m, const activation *a, const tinct_inst *inst)
{
    tinct_type type = inst->op == TINCT_OP_STORE ? operand_type(a, inst, 2) : inst->type;
    uint32_t size = tinct_type_size(type);
    void *place = locate(m, a, inst, size);
    uint64_t old = 0;
    if (inst->op != TINCT_OP_STORE)
        memcpy(&old, place, size);
    old = type == TINCT_U1 ? old != 0 : old;
    if (inst->op == TINCT_OP_LOAD || (inst->op == TINCT_OP_CAS && old != operand(a, inst, 2)))
        return old;
    uint64_t stored = operand(a, inst, inst->arg_count - 1);
    if (inst->op == TINCT_OP_ATOMIC && inst->update != TINCT_OP_STORE)
        stored = interp_apply(inst->update, type, old, stored);
    memcpy(place, &stored, size);
    return old;
}

/* Calls. */

/* With room for any one of `functions`. */
static activation *new_activation(machine *m, const tinct_function *functions, uint32_t count)
{
    uint32_t values = 0, args = 0;
    for (uint32_t k = 0; k < count; k++) {
        values = functions[k].body.count > values ? functions[k].body.count : values;
        args = functions[k].params.count > args ? functions[k].params.count : args;
    }
    activation *a = TINCT_NEW(&m->arena, activation, 1);
    a->values = TINCT_NEW(&m->arena, value, values);
    a->args = TINCT_NEW(&m->arena, value, args);
    return a;
}

static uint64_t run_function(machine *m, activation *a, const tinct_function *function)
{
    poll_cancellation(m);
    if (function->foreign)
        return interp_call_c(&m->arena, function, a->args);
    a->body = function->body.items;
    a->result = 0;
    run_region(m, a, 0, function->body.count);
    return a->result;
}

static uint64_t call(machine *m, activation *a, const tinct_inst *inst)
{
    if (a->call_depth == TINCT_IR_MAX_CALL_DEPTH || m->depth > DEEPEST)
        fault(m, a, inst, 0);
    if (!a->callee)
        a->callee = new_activation(m, m->ir->functions.items, m->ir->functions.count);
    a->callee->call_depth = a->call_depth + 1;
    for (uint32_t k = 0; k < inst->arg_count; k++)
        a->callee->args[k] = a->values[inst->args[k]];
    return run_function(m, a->callee, &m->ir->functions.items[inst->index]);
}

/* Instructions that lead to the next one. */

static value execute(machine *m, activation *a, const tinct_inst *inst)
{
    switch (inst->op) {
    case TINCT_OP_CONST: return scalar(inst->bits);
    case TINCT_OP_PARAM:
    case TINCT_OP_BUFFER: return m->request->params[inst->index];
    case TINCT_OP_ARG:
    case TINCT_OP_REF: return a->args[inst->index];
    case TINCT_OP_INDEX: return scalar(tinct_bits_from_integer(inst->type, m->index[inst->index]));
    case TINCT_OP_SEED: return scalar(m->request->seed);
    case TINCT_OP_COUNTER: return scalar(m->request->counter);
    case TINCT_OP_SELECT: return scalar(operand(a, inst, operand(a, inst, 0) ? 1 : 2));
    case TINCT_OP_CAST:
        return scalar(interp_cast(inst->type, operand_type(a, inst, 0), operand(a, inst, 0)));
    case TINCT_OP_BITCAST:
    case TINCT_OP_VAR:
    case TINCT_OP_GET: return scalar(operand(a, inst, 0));
    case TINCT_OP_SET: return a->values[inst->args[0]] = scalar(operand(a, inst, 1));
    case TINCT_OP_FRAME: return m->frame;
    case TINCT_OP_LOCAL: return make_local(a, inst);
    case TINCT_OP_SCRATCH: return m->scratch = allocate(m, operand(a, inst, 0));
    case TINCT_OP_SIZE: return scalar(a->values[inst->args[0]].size);
    case TINCT_OP_LOAD:
    case TINCT_OP_STORE:
    case TINCT_OP_ATOMIC:
    case TINCT_OP_CAS: return scalar(access_memory(m, a, inst));
    case TINCT_OP_FENCE: return scalar(0);
    case TINCT_OP_CALL: return scalar(call(m, a, inst));
    case TINCT_OP_CHECK:
        if (!operand(a, inst, 0))
            fault(m, a, inst, inst->arg_count - 1);
        return scalar(0);
    case TINCT_OP_PRINT: print(m, a, inst); return scalar(0);
    default:
        return scalar(interp_apply(inst->op, operand_type(a, inst, 0), operand(a, inst, 0),
                                   operand(a, inst, inst->arg_count - 1)));
    }
}

/* Control flow. */

static outcome run_if(machine *m, activation *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    const tinct_inst *other = &a->body[inst->end];
    if (operand(a, inst, 0))
        return run_region(m, a, at + 1, inst->end);
    return other->op == TINCT_OP_ELSE ? run_region(m, a, inst->end + 1, other->end) : FINISHED;
}

/* `for`; and `loop`, which is one that never runs out. */
static outcome run_loop(machine *m, activation *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    bool counts = inst->op == TINCT_OP_FOR;
    int64_t end = counts ? signed_operand(a, inst, 1) : 1;
    for (int64_t k = counts ? signed_operand(a, inst, 0) : 0; k < end; k += counts) {
        poll_cancellation(m);
        if (counts)
            a->values[at] = scalar(tinct_bits_from_integer(inst->type, k));
        outcome left = run_region(m, a, at + 1, inst->end);
        if (left == BROKE || left == RETURNED)
            return left == BROKE ? FINISHED : RETURNED;
    }
    return FINISHED;
}

/* Visits the points of the box whose indices before `axis` are already chosen. */
static void run_points(machine *m, activation *a, tinct_ref at, uint32_t axis)
{
    const tinct_inst *inst = &a->body[at];
    if (2 * axis == inst->arg_count) {
        poll_cancellation(m);
        /* Scratch holds arbitrary values, so a program that counts on them should go wrong. */
        if (m->scratch.size)
            memset(tinct_host_pointer(m->scratch.bits), 0xA5, m->scratch.size);
        run_region(m, a, at + 1, inst->end);
        return;
    }
    int64_t end = signed_operand(a, inst, 2 * axis + 1);
    for (m->index[axis] = signed_operand(a, inst, 2 * axis); m->index[axis] < end; m->index[axis]++)
        run_points(m, a, at, axis + 1);
}

static void run_parallel(machine *m, activation *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    for (uint32_t k = 0; k < inst->arg_count; k += 2)
        if (signed_operand(a, inst, k) >= signed_operand(a, inst, k + 1))
            return;
    run_points(m, a, at, 0);
}

static outcome step(machine *m, activation *a, tinct_ref at)
{
    const tinct_inst *inst = &a->body[at];
    switch (inst->op) {
    case TINCT_OP_IF: return run_if(m, a, at);
    case TINCT_OP_LOOP:
    case TINCT_OP_FOR: return run_loop(m, a, at);
    case TINCT_OP_PARALLEL: run_parallel(m, a, at); return FINISHED;
    case TINCT_OP_BREAK: return BROKE;
    case TINCT_OP_CONTINUE: return CONTINUED;
    case TINCT_OP_RETURN: a->result = inst->arg_count ? operand(a, inst, 0) : 0; return RETURNED;
    default: a->values[at] = execute(m, a, inst); return FINISHED;
    }
}

/* The instruction that follows this one and any regions that it opens. */
static tinct_ref after(const activation *a, tinct_ref at)
{
    while (tinct_ops[a->body[at].op].effect == TINCT_EFFECT_OPENS ||
           a->body[at].op == TINCT_OP_ELSE)
        at = a->body[at].end;
    return at + 1;
}

static outcome run_region(machine *m, activation *a, tinct_ref from, tinct_ref to)
{
    uint32_t locals_used = a->locals_used;
    outcome left = FINISHED;
    m->depth++;
    for (tinct_ref at = from; at < to && left == FINISHED; at = after(a, at))
        left = step(m, a, at);
    m->depth--;
    a->locals_used = locals_used;
    return left;
}

/* Kernels. */

static void run_tasks(void *data)
{
    machine *m = data;
    const tinct_ir *ir = m->ir;
    activation *a = new_activation(m, ir->tasks.items, ir->tasks.count);
    m->frame = allocate(m, ir->frame_size);
    for (uint32_t k = 0; k < ir->tasks.count; k++) {
        m->scratch = (value){0};
        m->tags.task = k;
        run_function(m, a, &ir->tasks.items[k]);
    }
    if (m->request->results)
        memcpy(m->request->results, tinct_host_pointer(m->frame.bits), ir->result_size);
}

tinct_status interp_run(const tinct_ir *ir, const tinct_launch_request *request,
                        const tinct_host *host, bool checks_tags, const atomic_bool *cancelled,
                        tinct_error *error)
{
    machine m = {
        .ir = ir, .request = request, .host = host, .cancelled = cancelled, .error = error};
    m.checks_tags = checks_tags;
    /* The host's thread may round another way, or flush subnormals. */
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    tinct_status status = tinct_protect(&m.arena, run_tasks, &m, error);
    fesetenv(&hosts);
    tinct_arena_free(&m.arena);
    return status;
}
