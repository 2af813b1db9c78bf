/* A module of IR. The compiler loads a stub with the same signature, so that arguments are parsed
 * and checked as for any kernel; the IR then stands in for the stub's body. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"

typedef struct ir_loading {
    tinct_arena arena; /* for the stub */
    const char *path, *text;
    size_t size;
    tinct_ir *ir;
    tinct_text stub;
    TINCT_LIST(kernel_site) sites;
    tinct_module *module;
} ir_loading;

static bool has_default_buffer(const tinct_param *param)
{
    return !param->type && param->limit && param->limit < NARROW_ARRAY_BYTES;
}

/* A buffer of known size defaults to a field of that many bytes. */
static void write_stub(void *data)
{
    ir_loading *job = data;
    job->ir = tinct_ir_read(&job->arena, job->text, job->size);
    const tinct_params *params = &job->ir->params;
    bool defaults = true;
    tinct_appendf(&job->stub, "import tinct as ti\n");
    for (uint32_t k = 0; k < params->count; k++)
        if (has_default_buffer(&params->items[k]))
            tinct_appendf(&job->stub, "p%u = ti.field(ti.u8, %" PRIu64 ")\n", k,
                          params->items[k].limit);
        else
            defaults = false;
    tinct_appendf(&job->stub, "@ti.kernel\ndef main(");
    for (uint32_t k = 0; k < params->count; k++) {
        tinct_type type = params->items[k].type;
        tinct_appendf(&job->stub, "%sp%u: ti.%s", k ? ", " : "", k,
                      type ? tinct_type_name(type) : "types.ndarray()");
        if (defaults)
            tinct_appendf(&job->stub, " = p%u", k);
    }
    tinct_appendf(&job->stub, "):\n    pass\n");
}

/* The number in the reader's "line N", or 0 if the text does not start so. */
static uint32_t line_in(const char *text)
{
    static const char word[] = "line ";
    return strncmp(text, word, strlen(word)) ? 0 : (uint32_t)strtoul(text + strlen(word), NULL, 10);
}

/* IR has no messages, so each site gets one that shows its number and operands. */
static void describe_sites(ir_loading *job, tinct_function *function)
{
    tinct_arena *arena = &job->module->arena;
    for (tinct_ref at = 0; at < function->body.count; at++) {
        tinct_inst *inst = &function->body.items[at];
        bool print = inst->op == TINCT_OP_PRINT, check = inst->op == TINCT_OP_CHECK;
        if (!print && !check && inst->op != TINCT_OP_CALL)
            continue;
        tinct_text format = {.arena = arena};
        tinct_append(&format, "", 0);
        if (!print)
            tinct_appendf(&format, "the %s at site %u failed", tinct_ops[inst->op].name,
                          inst->site);
        for (uint32_t k = check; (print || check) && k < inst->arg_count; k++)
            tinct_appendf(&format, "%s{%s}",
                          !k                ? ""
                          : check && k == 1 ? ": "
                                            : " ",
                          tinct_type_name(function->body.items[inst->args[k]].type));
        inst->site = job->sites.count;
        kernel_site site = {print ? SITE_PRINT : SITE_ASSERT, job->module->info.path,
                            print ? 0 : line_in(inst->origin), format.chars, ""};
        TINCT_PUSH(arena, job->sites, site);
    }
}

/* The type of what a task stores at that offset of the frame, or TINCT_VOID. */
static tinct_type stored_at(const tinct_ir *ir, uint64_t offset)
{
    for (uint32_t k = 0; k < ir->tasks.count; k++) {
        const tinct_inst *body = ir->tasks.items[k].body.items;
        for (tinct_ref at = 0; at < ir->tasks.items[k].body.count; at++) {
            const tinct_ref *args = body[at].args;
            if ((body[at].op == TINCT_OP_STORE || body[at].op == TINCT_OP_ATOMIC) &&
                body[args[0]].op == TINCT_OP_FRAME && body[args[1]].op == TINCT_OP_CONST &&
                body[args[1]].bits == offset)
                return body[args[2]].type;
        }
    }
    return TINCT_VOID;
}

/* The scalars that the kernel stores, if they make up a C struct; otherwise plain bytes. */
static const data_type *result_type(tinct_arena *arena, const tinct_ir *ir)
{
    enum { MOST_SOUGHT = 1024 };
    TINCT_LIST(data_member) members = {0};
    uint32_t end = 0;
    bool regular = ir->result_size <= MOST_SOUGHT;
    for (uint32_t offset = 0; regular && offset < ir->result_size; offset++) {
        tinct_type type = stored_at(ir, offset);
        if (!type)
            continue;
        regular = offset >= end && offset - end < tinct_type_size(type);
        end = offset + tinct_type_size(type);
        TINCT_PUSH(arena, members, (data_member){.type = data_scalar(type)});
    }
    if (regular && members.count) {
        const data_type *type = members.count == 1
                                    ? members.items[0].type
                                    : data_record(arena, DATA_TUPLE, members.items, members.count);
        if (type->size == ir->result_size)
            return type;
    }
    return ir->result_size ? data_tensor(arena, TINCT_U8, 1, ir->result_size, 1) : NULL;
}

static void replace_body(void *data)
{
    ir_loading *job = data;
    tinct_module *self = job->module;
    tinct_ir *ir = self->ir = tinct_ir_read(&self->arena, job->text, job->size);
    kernel_slot *slots = TINCT_NEW(&self->arena, kernel_slot, ir->params.count);
    for (uint32_t k = 0; k < ir->params.count; k++) {
        tinct_type type = ir->params.items[k].type;
        slots[k] = (kernel_slot){type ? SLOT_SCALAR : SLOT_ARRAY, type, k, 0, !type};
    }
    for (uint32_t k = 0; k < ir->functions.count; k++)
        describe_sites(job, &ir->functions.items[k]);
    for (uint32_t k = 0; k < ir->tasks.count; k++)
        describe_sites(job, &ir->tasks.items[k]);
    self->ir_plan = (kernel_plan){ir->params.count, job->sites.count, slots, job->sites.items};
    tinct_kernel_info *info = &self->info.kernels[0]->info;
    info->result = type_publish(&self->arena, result_type(&self->arena, ir));
    info->line = 1;
}

static tinct_status report_unread(tinct_status status, const char *path)
{
    const char *message = tinct_last_error()->message;
    uint32_t line = line_in(message);
    if (!line)
        return report(status, "%s: %s", path, message);
    report(status, "%s:%u%s", path, line, strchr(message, ':'));
    report_place(path, line, 0, NULL);
    return status;
}

static tinct_status load_ir(tinct_runtime *runtime, ir_loading *job)
{
    tinct_status status = attempt(&job->arena, write_stub, job);
    if (status)
        return report_unread(status, job->path);
    status = module_create(runtime, job->path, job->stub.chars, job->stub.size, NULL, &job->module);
    if (!status && (status = attempt(&job->module->arena, replace_body, job)))
        module_free(job->module);
    return status;
}

tinct_status tinct_module_load_ir(tinct_runtime *runtime, const char *path, const char *text,
                                  size_t size, tinct_module **module)
{
    ir_loading job = {.path = path, .text = text, .size = size, .stub.arena = &job.arena};
    runtime_lock(runtime);
    tinct_status status = runtime_unlock(runtime, load_ir(runtime, &job));
    tinct_arena_free(&job.arena);
    *module = status ? NULL : job.module;
    return status;
}
