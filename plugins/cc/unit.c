/* A kernel as C: its functions, its tasks, and the table that lists them. */
#include "emit.h"
#include "support/launch.h"

_Static_assert(TK_MAX_AXES == TINCT_IR_MAX_AXES && TK_MAX_CALL_DEPTH == TINCT_IR_MAX_CALL_DEPTH &&
                   TK_FAULT_VALUES == TINCT_FAULT_VALUES,
               "support/launch.h repeats these, since it must stand alone");

/* For what a function calls in libm and in the host, and for signal handlers. */
enum { STACK_MARGIN = 32 << 10 };

void emit_support(tinct_text *out)
{
    tinct_appendf(out, "%s\n%s\n%s\n%s", cc_launch_text, cc_scalar_text, cc_effects_text,
                  cc_scatter_text);
}

/* As if every value had a place of its own, which it has without optimisation. */
static size_t stack_needed(const tinct_function *function)
{
    size_t size = STACK_MARGIN;
    for (tinct_ref at = 0; at < function->body.count; at++) {
        const tinct_inst *inst = &function->body.items[at];
        size += 16 + (inst->op == TINCT_OP_LOCAL ? inst->count * tinct_type_size(inst->type) : 0);
    }
    return size;
}

static void emit_signature(const emitter *e, uint32_t index)
{
    const tinct_function *function = &e->ir->functions.items[index];
    tinct_appendf(e->out, "TK_SHARED %s %s_function%u(tk_worker *worker", c_type(function->result),
                  e->name, index);
    for (uint32_t k = 0; k < function->params.count; k++) {
        tinct_type type = function->params.items[k].type;
        tinct_appendf(e->out, ", TK_UNUSED %s%sarg%u", type ? c_type(type) : "unsigned char",
                      type ? " " : " *", k);
    }
    tinct_appendf(e->out, ")");
}

static void emit_definition(emitter e, const tinct_function *function, bool is_task)
{
    tinct_appendf(e.out, "\n");
    emit_body(&e, function, is_task);
    tinct_appendf(e.out, "\n");
}

void emit_kernel(tinct_text *out, const tinct_ir *ir, const char *name, bool exported)
{
    size_t *frames = TINCT_NEW(out->arena, size_t, ir->functions.count);
    const emitter e = {.arena = out->arena, .out = out, .ir = ir, .name = name, .frames = frames};
    for (uint32_t k = 0; k < ir->functions.count; k++) {
        if (ir->functions.items[k].foreign)
            continue;
        frames[k] = stack_needed(&ir->functions.items[k]);
        emit_signature(&e, k);
        tinct_appendf(out, ";\n\n");
    }
    for (uint32_t k = 0; k < ir->functions.count; k++) {
        if (ir->functions.items[k].foreign)
            continue;
        emit_signature(&e, k);
        emit_definition(e, &ir->functions.items[k], false);
    }
    for (uint32_t k = 0; k < ir->tasks.count; k++) {
        tinct_appendf(out, "static void %s_task%u(tk_worker *worker)", name, k);
        emit_definition(e, &ir->tasks.items[k], true);
    }
    tinct_appendf(out, "static tk_task *const %s_tasks[] = {", name);
    for (uint32_t k = 0; k < ir->tasks.count; k++)
        tinct_appendf(out, "%s_task%u, ", name, k);
    tinct_appendf(out, "NULL};\n%sconst tk_kernel %s = {%u, %u, %s_tasks};\n",
                  exported ? "" : "static ", name, ir->frame_size, ir->result_size, name);
}

void send_text(const tinct_sink *sink, const tinct_text *text)
{
    if (sink->write(sink->user, text->chars, text->size))
        tinct_raise(text->arena, TINCT_ERROR_MEMORY, "out of host memory");
}
