/* Emitting code, and reading the marks of the old. The passes that follow fold what is emitted. */
#include <stdlib.h>
#include <string.h>

#include "transform.h"

void begin_copy(transform *t)
{
    t->code = t->p.code->body.items;
    t->count = t->p.code->body.count;
    t->parents = find_parents(&t->p);
    t->map = TINCT_NEW(t->arena, tinct_ref, t->count);
    t->out = (tinct_function){0};
}

void finish_copy(transform *t)
{
    t->p.code->body = t->out.body;
    tinct_ir_link(t->arena, t->p.code);
}

tinct_ref emit(transform *t, tinct_inst inst)
{
    if (t->out.body.count == TINCT_IR_MAX_INSTS)
        tinct_raise(t->arena, TINCT_ERROR_LIMIT,
                    "the kernel's derivative is past the limit of %d instructions",
                    TINCT_IR_MAX_INSTS);
    if (!inst.origin && is_access(&inst))
        inst.origin = t->origin;
    return tinct_ir_append(t->arena, &t->out, inst);
}

tinct_ref emit_op(transform *t, tinct_op op, tinct_type type)
{
    return emit(t, (tinct_inst){.op = op, .type = type});
}

tinct_ref emit_whole(transform *t, tinct_type type, int64_t number)
{
    uint64_t bits = tinct_bits_from_integer(type, number);
    return emit(t, (tinct_inst){.op = TINCT_OP_CONST, .type = type, .bits = bits});
}

tinct_ref emit_real(transform *t, tinct_type type, double number)
{
    uint64_t bits = tinct_bits_from_float(type, number);
    return emit(t, (tinct_inst){.op = TINCT_OP_CONST, .type = type, .bits = bits});
}

tinct_ref emit_update(transform *t, tinct_op update, tinct_ref variable, tinct_ref operand)
{
    tinct_ref offset = emit_whole(t, TINCT_I64, 0);
    return emit(t, (tinct_inst){.op = TINCT_OP_ATOMIC,
                                .type = t->out.body.items[operand].type,
                                REFS(variable, offset, operand),
                                .update = update,
                                .order = TINCT_ORDER_RELAXED});
}

void open_single(transform *t)
{
    tinct_ref from = emit_whole(t, TINCT_I32, 0), to = emit_whole(t, TINCT_I32, 1);
    MAKE(t, PARALLEL, TINCT_VOID, from, to);
}

void open_in_order(transform *t, const tinct_inst *parallel, tinct_ref *axes)
{
    const tinct_ref *bounds = parallel->args;
    for (uint32_t k = 0; k < parallel->arg_count / 2; k++)
        axes[k] =
            MAKE(t, FOR, t->code[*bounds].type, t->map[bounds[2 * k]], t->map[bounds[2 * k + 1]]);
}

void close_in_order(transform *t, const tinct_inst *parallel)
{
    for (uint32_t k = 0; k < parallel->arg_count / 2; k++)
        emit_op(t, TINCT_OP_END, TINCT_VOID);
}

static tinct_ref copy_operands(transform *t, tinct_ref at, uint32_t count)
{
    tinct_inst inst = t->code[at];
    inst.arg_count = count;
    tinct_ref copy = emit(t, inst);
    tinct_ref *args = t->out.body.items[copy].args;
    for (uint32_t k = 0; k < count; k++)
        args[k] = t->map[args[k]];
    return t->map[at] = copy;
}

tinct_ref copy_marked(transform *t, tinct_ref at)
{
    return copy_operands(t, at, t->code[at].arg_count);
}

tinct_ref copy_plain(transform *t, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    if (is_surrogate(inst))
        return t->map[at] = t->map[inst->args[0]];
    if (is_plane(inst))
        return TINCT_NO_REF;
    return copy_operands(t, at, inst->arg_count - (plane_at(t, at) ? MARK_OPERANDS : 0));
}

const plane_role *plane_at(const transform *t, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    const tinct_inst *last = is_access(inst) ? &t->code[inst->args[inst->arg_count - 1]] : NULL;
    return last && is_plane(last) ? &t->job->planes.items[last->index] : NULL;
}

uint32_t index_count(const transform *t, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    return inst->arg_count - operand_count(inst) - (plane_at(t, at) ? MARK_OPERANDS : 0);
}

tinct_ref access_shadow(transform *t, tinct_ref at, tinct_inst access, tinct_ref operand)
{
    const tinct_inst *old = &t->code[at];
    const tinct_ref *marks = old->args + old->arg_count - MARK_OPERANDS;
    tinct_ref args[3 + TINCT_IR_MAX_AXES] = {t->map[marks[0]], t->map[marks[1]], operand};
    access.args = args;
    access.arg_count = operand_count(&access);
    for (uint32_t k = 0; k < index_count(t, at) && k < TINCT_IR_MAX_AXES; k++)
        args[access.arg_count++] = t->map[old->args[operand_count(old) + k]];
    access.type = access.op == TINCT_OP_STORE ? TINCT_VOID : cell_type(t, at);
    access.order = access.op == TINCT_OP_ATOMIC ? TINCT_ORDER_RELAXED : TINCT_ORDER_PLAIN;
    access.tag = t->facts[at].shadow_tag;
    access.origin = old->origin;
    return emit(t, access);
}

tinct_ref load_cell(transform *t, tinct_ref at)
{
    const tinct_inst *old = &t->code[at];
    return emit(t, (tinct_inst){.op = TINCT_OP_LOAD,
                                .type = cell_type(t, at),
                                REFS(t->map[old->args[0]], t->map[old->args[1]]),
                                .tag = old->tag,
                                .origin = old->origin});
}

/* The place of an instruction, or of the next that has one. */
static kernel_site place_of(const transform *t, tinct_ref at)
{
    while (at + 1 < t->count && !t->code[at].origin)
        at++;
    const char *origin = t->code[at].origin ? t->code[at].origin : "kernel:0";
    const char *colon = strrchr(origin, ':');
    return (kernel_site){.file = tinct_clone(t->arena, origin, colon - origin, 1),
                         .line = (uint32_t)strtoul(colon + 1, NULL, 10),
                         .trace = ""};
}

uint32_t add_site_at(transform *t, site_kind kind, tinct_ref at, const char *text)
{
    kernel_site site = place_of(t, at);
    tinct_text format = {.arena = t->arena};
    for (; *text; text++)
        tinct_append(&format, *text == '{' ? "{{" : text, *text == '{' ? 2 : 1);
    site.kind = kind;
    site.format = format.chars;
    TINCT_PUSH(t->arena, t->job->sites, site);
    return t->job->sites.count - 1;
}

void refuse(transform *t, tinct_ref at, const char *format, ...)
{
    tinct_text cause = {.arena = t->arena};
    va_list args;
    va_start(args, format);
    tinct_appendv(&cause, format, args);
    va_end(args);
    kernel_site place = place_of(t, at);
    *t->job->diagnostic = (compiler_diagnostic){ERROR_RUNTIME, place.file, place.line, 0};
    tinct_raise(t->arena, TINCT_ERROR_COMPILE, "%s:%u: %s", place.file, place.line, cause.chars);
}
