/* Diagnostics, and the limits on compile-time work. */
#include "compiler/eval/eval.h"

enum { TRACE_MAX_CALLS = 8 };

static const char *trace_of(evaluator *ev, frame *innermost)
{
    if (innermost->trace)
        return innermost->trace;
    tinct_text text = {.arena = ev->arena};
    uint32_t shown = 0;
    for (const frame *in = innermost; in && shown < TRACE_MAX_CALLS; in = in->caller) {
        position at = in->called_at;
        if (in->is_prelude || !at.source)
            continue;
        tinct_appendf(&text, "%s  in %s, %s at %s:%u", shown++ ? "\n" : "",
                      in->function ? in->function->definition->text : "a module",
                      in->function ? "called" : "imported", at.source->name, at.line);
    }
    return innermost->trace = shown ? text.chars : "";
}

const char *locate(evaluator *ev, frame *in, position *at)
{
    for (; in && in->is_prelude && in->called_at.source; in = in->caller)
        *at = in->called_at;
    if (in && in->is_prelude && in->function && !ev->draft) /* a host made the call itself */
        *at = (position){0};
    return in ? trace_of(ev, in) : "";
}

static uint32_t column_of(position at)
{
    uint32_t column = 1;
    for (uint32_t k = at.offset; k > 0 && at.source->text[k - 1] != '\n'; k--)
        column += starts_character(at.source->text[k - 1]);
    return column;
}

static void set_diagnostic(evaluator *ev, error_kind kind, position at)
{
    ev->compiler->diagnostic =
        at.source ? (compiler_diagnostic){kind, at.source->name, at.line, column_of(at)}
                  : (compiler_diagnostic){.kind = kind};
}

static _Noreturn void raise_located(evaluator *ev, tinct_status status, error_kind kind,
                                    const char *cause)
{
    position at = ev->at;
    const char *trace = locate(ev, ev->frame, &at);
    set_diagnostic(ev, kind, at);
    if (!at.source)
        tinct_raise(ev->arena, status, "%s", cause);
    tinct_text text = {.arena = ev->arena};
    append_located(&text, at, cause);
    if (text.chars[text.size - 1] == '\n')
        text.chars[--text.size] = '\0';
    tinct_raise(ev->arena, status, "%s%s%s", text.chars, *trace ? "\n" : "", trace);
}

void fail_with(evaluator *ev, error_kind kind, const char *format, ...)
{
    tinct_text cause = {.arena = ev->arena};
    va_list args;
    va_start(args, format);
    tinct_appendv(&cause, format, args);
    va_end(args);
    tinct_status status = kind == ERROR_LIMIT         ? TINCT_ERROR_LIMIT
                          : kind == ERROR_UNSUPPORTED ? TINCT_ERROR_UNSUPPORTED
                                                      : TINCT_ERROR_COMPILE;
    raise_located(ev, status, kind, cause.chars);
}

void locate_late(evaluator *ev, tinct_error *error)
{
    if (!ev->at.source)
        return;
    tinct_error cause = *error;
    set_diagnostic(ev, ERROR_LIMIT, ev->at);
    tinct_fail(error, cause.status, "%s:%u: %s", ev->at.source->name, ev->at.line, cause.message);
}

void fail_unsupported(evaluator *ev, const char *what)
{
    fail_with(ev, ERROR_UNSUPPORTED, "%s is not supported", what);
}

void check_service(evaluator *ev, tinct_status status, const tinct_error *error)
{
    if (status == TINCT_ERROR_COMPILE || status == TINCT_ERROR_FAULT) /* these have their place */
        tinct_raise(ev->arena, status, "%s", error->message);
    if (status != TINCT_OK)
        raise_located(ev, status, ERROR_RUNTIME, error->message);
}

void spend(evaluator *ev, uint64_t steps)
{
    if (steps > MAX_STEPS - ev->steps)
        fail_with(ev, ERROR_LIMIT, "compile-time work is past the limit of %d steps", MAX_STEPS);
    ev->steps += steps;
    if (ev->arena->size > MAX_ARENA_BYTES)
        fail_with(ev, ERROR_LIMIT, "compile-time work is past the limit of %d MiB",
                  MAX_ARENA_BYTES >> 20);
    reserve_stack(ev, 0);
}

void reserve_stack(evaluator *ev, size_t bytes)
{
    if (ev->compiler->stack_base - (uintptr_t)__builtin_frame_address(0) + bytes > MAX_STACK_BYTES)
        fail_with(ev, ERROR_LIMIT, "calls, expressions or values nest past the limit");
}

typedef struct attempted {
    evaluator *ev;
    void (*work)(evaluator *ev, void *data);
    void *data;
} attempted;

static void run_attempted(void *data)
{
    const attempted *job = data;
    job->work(job->ev, job->data);
}

tinct_status run_protected(evaluator *ev, void (*work)(evaluator *ev, void *data), void *data,
                           tinct_error *error)
{
    frame *in = ev->frame;
    frame before = in ? *in : (frame){0};
    tinct_status status =
        tinct_protect(ev->arena, run_attempted, &(attempted){ev, work, data}, error);
    if (status != TINCT_OK) {
        ev->frame = in;
        if (in)
            *in = before;
    }
    return status;
}

void run_lasting(evaluator *ev, void (*work)(evaluator *ev, void *data), void *data)
{
    evaluator top = {.compiler = ev->compiler, .arena = &ev->compiler->arena, .at = ev->at};
    tinct_error error;
    if (run_protected(&top, work, data, &error) != TINCT_OK)
        tinct_raise(ev->arena, error.status, "%s", error.message);
}

typedef struct parsing {
    const char *path, *text;
    size_t size;
    uint32_t first_line;
    position refused;
    const node *module;
} parsing;

static void run_parser(evaluator *ev, void *data)
{
    parsing *job = data;
    job->module =
        parse_source(ev->arena, job->path, job->text, job->size, job->first_line, &job->refused);
}

const node *parse_text(evaluator *ev, const char *path, const char *text, size_t size,
                       uint32_t first_line)
{
    parsing *job = TINCT_NEW(ev->arena, parsing, 1); /* the source keeps a pointer into it */
    *job = (parsing){path, text, size, first_line, .module = NULL};
    tinct_error error;
    if (run_protected(ev, run_parser, job, &error) == TINCT_OK)
        return job->module;
    set_diagnostic(ev, ERROR_SYNTAX, job->refused);
    tinct_raise(ev->arena, error.status, "%s", error.message);
}
