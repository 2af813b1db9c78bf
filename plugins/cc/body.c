/* The statements of a task or a function. A fault or a cancellation jumps to `finish`. */
#include "emit.h"

static void write_line(emitter *e, const char *format, va_list args)
{
    for (int k = 0; k < e->depth; k++)
        tinct_append(e->out, "    ", 4);
    tinct_appendv(e->out, format, args);
    tinct_append(e->out, "\n", 1);
}

void emit_line(emitter *e, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(e, format, args);
    va_end(args);
}

void open_block(emitter *e, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(e, format, args);
    va_end(args);
    e->depth++;
}

void close_block(emitter *e)
{
    e->depth--;
    emit_line(e, "}");
}

static void emit_finish_if(emitter *e, const char *condition)
{
    emit_line(e, "if (%s)", condition);
    emit_line(e, "    goto finish;");
    e->finishes = true;
}

/* The arguments `values, count` for the operands from `first` on. */
static const char *bits_of_operands(const emitter *e, const tinct_inst *inst, uint32_t first)
{
    if (inst->arg_count == first)
        return "NULL, 0";
    tinct_text text = {.arena = e->arena};
    for (uint32_t k = first; k < inst->arg_count; k++)
        tinct_appendf(&text, "%stk_bits_%s(%s)", k == first ? "(const uint64_t[]){" : ", ",
                      tinct_type_name(e->code.body[inst->args[k]].type), c_value(e, inst->args[k]));
    tinct_appendf(&text, "}, %u", inst->arg_count - first);
    return text.chars;
}

static void emit_check(emitter *e, const tinct_inst *inst)
{
    emit_line(e, "if (!%s) {", c_value(e, inst->args[0]));
    emit_line(e, "    tk_fault(launch, %u, %s);", inst->site, bits_of_operands(e, inst, 1));
    emit_line(e, "    goto finish;");
    emit_line(e, "}");
    e->finishes = true;
}

static void emit_foreign_call(emitter *e, tinct_ref ref, const tinct_inst *inst)
{
    const tinct_function *callee = &e->ir->functions.items[inst->index];
    if (callee->foreign != TINCT_FOREIGN_C)
        tinct_raise(e->arena, TINCT_ERROR_UNSUPPORTED,
                    "C cannot hold a function in LLVM or assembly");
    tinct_text types = {.arena = e->arena}, values = {.arena = e->arena};
    for (uint32_t k = 1; k < inst->arg_count; k++) {
        tinct_type type = callee->params.items[k].type;
        tinct_appendf(&types, "%s%s", k > 1 ? ", " : "", type ? c_type(type) : "void *");
        tinct_appendf(&values, "%s%s", k > 1 ? ", " : "", c_value(e, inst->args[k]));
    }
    emit_line(e, "%s((%s (*)(%s))(uintptr_t)%s)(%s);",
              e->code.notes[ref].used
                  ? tinct_format(e->arena, "const %s v%u = ", c_type(inst->type), ref)
                  : "",
              c_type(inst->type), types.size ? types.chars : "void", c_value(e, inst->args[0]),
              values.size ? values.chars : "");
}

static void emit_call(emitter *e, tinct_ref ref, const tinct_inst *inst)
{
    if (e->ir->functions.items[inst->index].foreign) {
        emit_foreign_call(e, ref, inst);
        return;
    }
    emit_finish_if(e, tinct_format(e->arena, "!tk_enter(worker, %u, %zu)", inst->site,
                                   e->frames[inst->index]));
    tinct_text call = {.arena = e->arena};
    if (e->code.notes[ref].used)
        tinct_appendf(&call, "const %s v%u = ", c_type(inst->type), ref);
    tinct_appendf(&call, "%s_function%u(worker", e->name, inst->index);
    for (uint32_t k = 0; k < inst->arg_count; k++)
        tinct_appendf(&call, ", %s", c_value(e, inst->args[k]));
    emit_line(e, "%s);", call.chars);
    emit_line(e, "worker->depth--;");
    emit_finish_if(e, "tk_stopped(launch)");
}

static void open_region(emitter *e, tinct_ref ref, const tinct_inst *inst)
{
    if (inst->op == TINCT_OP_IF)
        open_block(e, "if (%s) {", c_value(e, inst->args[0]));
    else if (inst->op == TINCT_OP_LOOP)
        open_block(e, "for (;;) {");
    else
        open_block(e, "for (%s v%u = %s; v%u < %s; v%u++) {", c_type(inst->type), ref,
                   c_value(e, inst->args[0]), ref, c_value(e, inst->args[1]), ref);
    if (e->code.notes[ref].polls)
        emit_finish_if(e, "tk_stopped(launch)");
}

void emit_skip_label(emitter *e)
{
    if (e->skips)
        emit_line(e, "next%u:;", e->label++);
    e->skips = false;
}

static void emit_return(emitter *e, const tinct_inst *inst)
{
    if (e->code.parallel != TINCT_NO_REF) {
        emit_line(e, "goto next%u;", e->label);
        e->skips = true;
    } else if (inst->arg_count) {
        emit_line(e, "return %s;", c_value(e, inst->args[0]));
    } else {
        emit_line(e, "return;");
    }
}

void emit_inst(emitter *e, tinct_ref ref)
{
    const tinct_inst *inst = &e->code.body[ref];
    const char *type = c_type(inst->type);
    switch (inst->op) {
    case TINCT_OP_CONST:
    case TINCT_OP_PARAM:
    case TINCT_OP_ARG:
    case TINCT_OP_INDEX:
    case TINCT_OP_BUFFER:
    case TINCT_OP_FRAME:
    case TINCT_OP_REF: break; /* c_value names these where they are used */
    case TINCT_OP_VAR:
        emit_line(e, "TK_UNUSED %s v%u = %s;", c_holder(inst->type), ref,
                  c_value(e, inst->args[0]));
        break;
    case TINCT_OP_GET: emit_line(e, "const %s v%u = v%u;", type, ref, inst->args[0]); break;
    case TINCT_OP_SET: emit_line(e, "v%u = %s;", inst->args[0], c_value(e, inst->args[1])); break;
    case TINCT_OP_LOCAL:
        emit_line(e, "%s v%u[%u] = {0};", type, ref, inst->count ? inst->count : 1);
        break;
    case TINCT_OP_SCRATCH: emit_line(e, "unsigned char *const v%u = worker->scratch;", ref); break;
    case TINCT_OP_LOAD:
    case TINCT_OP_STORE:
    case TINCT_OP_ATOMIC:
    case TINCT_OP_CAS:
    case TINCT_OP_FENCE: emit_access(e, ref); break;
    case TINCT_OP_IF:
    case TINCT_OP_LOOP:
    case TINCT_OP_FOR: open_region(e, ref, inst); break;
    case TINCT_OP_ELSE:
        e->depth--;
        emit_line(e, "} else {");
        e->depth++;
        break;
    case TINCT_OP_END: close_block(e); break;
    case TINCT_OP_BREAK:
    case TINCT_OP_CONTINUE: emit_line(e, "%s;", tinct_ops[inst->op].name); break;
    case TINCT_OP_RETURN: emit_return(e, inst); break;
    case TINCT_OP_SHARED:
    case TINCT_OP_BARRIER:
    case TINCT_OP_SHUFFLE:
    case TINCT_OP_BALLOT:
        tinct_raise(e->arena, TINCT_ERROR_UNSUPPORTED, "this backend lacks the feature blocks");
    case TINCT_OP_CALL: emit_call(e, ref, inst); break;
    case TINCT_OP_CHECK: emit_check(e, inst); break;
    case TINCT_OP_PRINT:
        emit_line(e, "launch->print(launch->user, %u, %s);", inst->site,
                  bits_of_operands(e, inst, 0));
        break;
    default: emit_line(e, "const %s v%u = %s;", type, ref, c_expression(e, ref)); break;
    }
}

void emit_insts(emitter *e, tinct_ref begin, tinct_ref end)
{
    for (tinct_ref at = begin; at < end; at++)
        if (e->code.notes[at].needed)
            emit_inst(e, at);
}

/* These are copied first, or the C compiler would read them again after every store. */
static void declare_inputs(emitter *e, const tinct_function *function, bool is_alone)
{
    bool *declared = TINCT_NEW(e->arena, bool, e->ir->params.count);
    emit_line(e, "TK_UNUSED tk_launch *const launch = worker->launch;");
    emit_line(e, "TK_UNUSED unsigned char *const frame = launch->frame;");
    emit_line(e, "TK_UNUSED const bool alone = %s;", is_alone ? "true" : "worker->alone");
    for (tinct_ref at = 0; at < function->body.count; at++) {
        const tinct_inst *inst = &function->body.items[at];
        if ((inst->op != TINCT_OP_PARAM && inst->op != TINCT_OP_BUFFER) || declared[inst->index])
            continue;
        uint32_t k = inst->index;
        declared[k] = true;
        if (inst->op == TINCT_OP_PARAM)
            emit_line(e, "TK_UNUSED const %s param%u = tk_%s_from_bits(launch->params[%u].bits);",
                      c_type(inst->type), k, tinct_type_name(inst->type), k);
        else
            emit_line(e, "TK_UNUSED unsigned char *const param%u = tk_buffer(launch, %u);", k, k);
    }
}

static void emit_serial(emitter *e, const tinct_function *function)
{
    e->code = make_version(e->arena, e->ir, find_facts(e->arena, function, 1, 0), NULL);
    emit_insts(e, 0, e->code.count);
    if (e->finishes)
        emit_line(e, "finish:;");
    if (function->result)
        emit_line(e, "return 0;");
}

void emit_body(emitter *e, const tinct_function *function, bool is_task)
{
    bool is_parallel = tinct_ir_parallel(function) != TINCT_NO_REF;
    open_block(e, "{");
    declare_inputs(e, function, is_task && !is_parallel);
    if (is_parallel)
        emit_parallel_task(e, function);
    else
        emit_serial(e, function);
    close_block(e);
}
