/* Statements, but for assignments, definitions, branches and loops. */
#include "compiler/eval/builtin.h"
#include "compiler/eval/real.h"

/* These let an object stand for storage, so that a kernel can assign to its parts. */
static bool gives_places(const frame *in)
{
    const char *name = in->function->definition->text;
    return !in->emits && (same_text(name, "__getitem__") || same_text(name, "__getattr__"));
}

static flow execute_return(evaluator *ev, const node *statement)
{
    frame *in = ev->frame;
    if (!in->function || in->scope->kind == SCOPE_CLASS)
        fail_with(ev, ERROR_SYNTAX, "'return' is outside a function");
    bool is_real = in->function->kind == FUNCTION_REAL;
    if (in->emits && ev->draft->regions > in->regions && !is_real)
        fail_with(ev, ERROR_SYNTAX,
                  "'return' cannot be inside an `if` or a loop that is not ti.static; assign to a "
                  "variable, and return that at the end");
    in->result = statement->value ? evaluate_place(ev, statement->value) : NONE;
    in->result = gives_places(in) ? in->result : read_value(ev, in->result);
    ev->at = statement->at;
    if (in->emits)
        in->result = convert_result(ev, in->function, in->result);
    if (is_real)
        emit_real_return(ev, in->result);
    return FLOW_RETURN;
}

static value assertion_text(evaluator *ev, const node *statement)
{
    value parts[] = {make_string("assertion failed"), make_string(": "), ABSENT};
    if (statement->value)
        parts[2] = format_value(ev, evaluate(ev, statement->value), "", false);
    ev->at = statement->at;
    return join_text(ev, parts, statement->value ? 3 : 1);
}

static void execute_assert(evaluator *ev, const node *statement)
{
    value test = evaluate(ev, statement->test);
    if (!ev->frame->emits && test.kind == VALUE_TENSOR)
        test = apply_to(ev, get_attribute(ev, test, "all"), NULL, 0);
    if (!ev->frame->emits && test.kind != VALUE_SCALAR) {
        if (!need_truth(ev, test))
            fail_with(ev, ERROR_ASSERTION, "%s", static_text(assertion_text(ev, statement)));
        return;
    }
    value holds = as_condition(ev, test);
    if (!statement->value || statement->value->kind == NODE_STRING) {
        emit_site(ev, SITE_ASSERT, holds, assertion_text(ev, statement));
        return;
    }
    /* The message may itself fault, as x[i] does when the test is about i. */
    emit_if(ev, apply_unary(ev, OPERATOR_NOT, holds));
    emit_site(ev, SITE_ASSERT, holds, assertion_text(ev, statement));
    emit_end_if(ev);
}

static _Noreturn void execute_raise(evaluator *ev, const node *statement)
{
    if (!statement->value)
        fail_unsupported(ev, "'raise' with no exception");
    const node *raised = statement->value;
    bool is_call = raised->kind == NODE_CALL;
    value class = evaluate(ev, is_call ? raised->value : raised);
    error_kind kind;
    if (!is_exception_class(class, &kind))
        fail_unsupported(ev, "raising anything but a built-in exception class");
    value cause = make_string(class.builtin->name);
    if (is_call && raised->items.count)
        cause = format_value(ev, evaluate(ev, raised->items.items[0]), "", false);
    ev->at = statement->at;
    fail_with(ev, kind, "%s", static_text(cause));
}

static void execute_delete(evaluator *ev, const node *statement)
{
    for (uint32_t k = 0; k < statement->items.count; k++) {
        const node *target = statement->items.items[k];
        if (target->kind == NODE_NAME) {
            table_remove(ev, &ev->frame->scope->names, make_string(target->text));
        } else if (target->kind == NODE_SUBSCRIPT) {
            value base = evaluate(ev, target->value);
            delete_item(ev, base, evaluate(ev, target->right));
        } else {
            fail_unsupported(ev, "deleting anything but a name or an item");
        }
    }
}

static void declare_outer(evaluator *ev, const node *statement)
{
    for (uint32_t k = 0; k < statement->items.count; k++) {
        const char *name = statement->items.items[k]->text;
        scope *holder = ev->frame->scope;
        while (holder->parent && (statement->kind == NODE_GLOBAL || holder == ev->frame->scope ||
                                  !table_get(ev, &holder->names, name).kind))
            holder = holder->parent;
        table_set(ev, &ev->frame->scope->outer, make_string(name),
                  (value){.kind = VALUE_MODULE, .scope = holder});
    }
}

typedef struct tried {
    const node *statement;
    flow outcome;
} tried;

static void run_body(evaluator *ev, void *data)
{
    tried *job = data;
    job->outcome = execute_all(ev, &job->statement->body);
}

/* What Tinct lacks is no exception of Python's: catching it would hide a wrong result. */
static bool is_catchable(const evaluator *ev, const tinct_error *error)
{
    error_kind raised = ev->compiler->diagnostic.kind;
    return error->status == TINCT_ERROR_COMPILE && raised != ERROR_NAME &&
           raised != ERROR_ATTRIBUTE && !ev->draft;
}

static bool catches(evaluator *ev, value classes, error_kind raised)
{
    error_kind kind;
    spend(ev, 1);
    if (!is_sequence(classes))
        return is_exception_class(classes, &kind) && (kind == raised || kind == ERROR_OTHER);
    for (uint32_t k = 0; k < classes.group->count; k++)
        if (catches(ev, classes.group->items[k], raised))
            return true;
    return false;
}

static flow handle(evaluator *ev, const node *statement, const tinct_error *error)
{
    error_kind raised = ev->compiler->diagnostic.kind;
    bool catchable = is_catchable(ev, error);
    for (uint32_t k = 0; catchable && k < statement->items.count; k++) {
        const node *handler = statement->items.items[k];
        if (handler->test && !catches(ev, evaluate(ev, handler->test), raised))
            continue;
        if (handler->target)
            bind_name(ev, handler->target->text, make_string(error->message));
        return execute_all(ev, &handler->body);
    }
    tinct_raise(ev->arena, error->status, "%s", error->message);
}

/* All of a `try` but its `finally`. */
static void run_handled(evaluator *ev, void *data)
{
    tried *job = data;
    tinct_error *error = TINCT_NEW(ev->arena, tinct_error, 1);
    if (run_protected(ev, run_body, job, error) != TINCT_OK)
        job->outcome = handle(ev, job->statement, error);
    else if (job->outcome == FLOW_NEXT)
        job->outcome = execute_all(ev, &job->statement->orelse);
}

static flow execute_try(evaluator *ev, const node *statement)
{
    tinct_error *error = TINCT_NEW(ev->arena, tinct_error, 1);
    tried job = {.statement = statement};
    bool failed = run_protected(ev, run_handled, &job, error) != TINCT_OK;
    compiler_diagnostic raised = ev->compiler->diagnostic;
    flow last =
        !failed || is_catchable(ev, error) ? execute_all(ev, &statement->finally) : FLOW_NEXT;
    if (!failed || last != FLOW_NEXT)
        return last != FLOW_NEXT ? last : job.outcome;
    ev->compiler->diagnostic = raised;
    tinct_raise(ev->arena, error->status, "%s", error->message);
}

/* The statements that a kernel cannot hold. */
static flow execute_python(evaluator *ev, const node *statement)
{
    if (ev->frame->emits)
        fail_with(ev, ERROR_SYNTAX, "this statement is not allowed in a kernel or a @ti.func");
    switch (statement->kind) {
    case NODE_TRY: return execute_try(ev, statement);
    case NODE_RAISE: execute_raise(ev, statement);
    case NODE_DELETE: execute_delete(ev, statement); break;
    case NODE_GLOBAL:
    case NODE_NONLOCAL: declare_outer(ev, statement); break;
    case NODE_IMPORT:
    case NODE_IMPORT_FROM: execute_import(ev, statement); break;
    case NODE_DEF:
    case NODE_CLASS: execute_definition(ev, statement); break;
    default: fail_unsupported(ev, statement->kind == NODE_WITH ? "'with'" : statement->text);
    }
    return FLOW_NEXT;
}

static flow execute(evaluator *ev, const node *statement)
{
    ev->at = statement->at;
    spend(ev, 1);
    switch (statement->kind) {
    case NODE_IF: return execute_if(ev, statement);
    case NODE_FOR: return execute_for(ev, statement);
    case NODE_WHILE: return execute_while(ev, statement);
    case NODE_BREAK:
    case NODE_CONTINUE: return execute_jump(ev, statement);
    case NODE_RETURN: return execute_return(ev, statement);
    case NODE_EXPRESSION:
        if (statement->value->kind != NODE_STRING) /* a docstring may hold anything */
            evaluate(ev, statement->value);
        break;
    case NODE_ASSIGN: execute_assignment(ev, statement); break;
    case NODE_AUGMENTED: execute_augmented(ev, statement); break;
    case NODE_ANNOTATED: execute_annotated(ev, statement); break;
    case NODE_ASSERT: execute_assert(ev, statement); break;
    case NODE_PASS: break;
    default: return execute_python(ev, statement);
    }
    return FLOW_NEXT;
}

flow execute_all(evaluator *ev, const node_list *statements)
{
    flow outcome = FLOW_NEXT;
    for (uint32_t k = 0; k < statements->count && outcome == FLOW_NEXT; k++)
        outcome = execute(ev, statements->items[k]);
    return outcome;
}

flow execute_block(evaluator *ev, const node_list *statements)
{
    scope *outer = ev->frame->scope;
    if (ev->frame->emits)
        ev->frame->scope = make_scope(ev, SCOPE_BLOCK, outer);
    flow outcome = execute_all(ev, statements);
    ev->frame->scope = outer;
    return outcome;
}
