/* `def`, `class`, and the decorators that give them meaning. */
#include "compiler/eval/builtin.h"

value define_function(evaluator *ev, const node *definition)
{
    scope *in = ev->frame->scope;
    bool is_method = in->kind == SCOPE_CLASS;
    scope *closure = in;
    while (closure->kind == SCOPE_CLASS)
        closure = closure->parent;
    function *made = TINCT_NEW(ev->arena, function, 1);
    *made = (function){.definition = definition,
                       .closure = closure,
                       .owner = is_method ? in : NULL,
                       .is_prelude = in->is_prelude,
                       .defaults = TINCT_NEW(ev->arena, value, definition->items.count)};
    for (uint32_t k = 0; k < definition->items.count; k++)
        if (definition->items.items[k]->value)
            made->defaults[k] = evaluate(ev, definition->items.items[k]->value);
    return (value){.kind = VALUE_FUNCTION, .function = made};
}

static value define_class(evaluator *ev, const node *definition)
{
    value base = definition->items.count ? evaluate(ev, definition->items.items[0]) : ABSENT;
    base = is_builtin(base, "object") ? ABSENT : base;
    if (base.kind == VALUE_MISSING)
        return base;
    if (definition->items.count > 1 || (base.kind && base.kind != VALUE_CLASS))
        fail_unsupported(ev, "a class with several bases, or with a built-in one,");
    scope *outer = ev->frame->scope;
    scope *class = ev->frame->scope = make_scope(ev, SCOPE_CLASS, outer);
    class->name = definition->text;
    execute_all(ev, &definition->body);
    ev->frame->scope = outer;
    class->parent = base.kind ? base.scope : NULL;
    return (value){.kind = VALUE_CLASS, .scope = class};
}

void execute_definition(evaluator *ev, const node *statement)
{
    value made =
        statement->kind == NODE_DEF ? define_function(ev, statement) : define_class(ev, statement);
    for (uint32_t k = statement->decorators.count; k-- > 0;) {
        value decorator = evaluate(ev, statement->decorators.items[k]);
        made = decorator.kind == VALUE_MISSING ? decorator : apply_to(ev, decorator, &made, 1);
    }
    bind_name(ev, statement->text, made);
}

function *copy_function(evaluator *ev, value decorated)
{
    if (decorated.kind != VALUE_FUNCTION)
        fail_with(ev, ERROR_TYPE, "this decorates a function, not %s",
                  describe_value(ev, decorated));
    function *copy = tinct_clone(ev->arena, decorated.function, 1, sizeof *copy);
    copy->kernel = NULL;
    memset(copy->derivatives, 0, sizeof copy->derivatives);
    return copy;
}

/* In the function's own scope. A class is not yet defined within its methods' annotations. */
static value evaluate_annotation(evaluator *ev, const function *of, const node *written)
{
    if (!written ||
        (of->owner && written->kind == NODE_NAME && same_text(written->text, of->owner->name)))
        return ABSENT;
    scope *outer = ev->frame->scope;
    ev->frame->scope = outer == of->owner ? outer : of->closure;
    value v = evaluate(ev, written);
    ev->frame->scope = outer;
    if (is_builtin(v, "ti.template") || is_builtin(v, "ti.types.ndarray"))
        return apply_to(ev, v, NULL, 0);
    return v;
}

static void check_parameter(evaluator *ev, const function *of, uint32_t k)
{
    const node *parameter = of->definition->items.items[k];
    value wanted = of->annotations[k];
    ev->at = parameter->at;
    if (parameter->parameter != PARAMETER_PLAIN)
        fail_with(ev, ERROR_SYNTAX, "a kernel or a @ti.func takes only plain parameters");
    if (needs_annotations(of) && !is_template(of, k) && wanted.kind != VALUE_ANNOTATION &&
        !as_type(ev, wanted))
        fail_with(ev, ERROR_SYNTAX,
                  "the parameter '%s' needs a type, ti.template() or ti.types.ndarray() as its "
                  "annotation",
                  parameter->text);
}

static value mark_function(evaluator *ev, const builtin_call *call)
{
    function *marked = copy_function(ev, call->args[0]);
    const node *definition = marked->definition;
    uint32_t count = definition->items.count;
    marked->kind = call->variant;
    marked->annotations = TINCT_NEW(ev->arena, value, count + 1);
    for (uint32_t k = 0; k < count; k++) {
        marked->annotations[k] =
            evaluate_annotation(ev, marked, definition->items.items[k]->annotation);
        check_parameter(ev, marked, k);
    }
    marked->annotations[count] = evaluate_annotation(ev, marked, definition->annotation);
    return (value){.kind = VALUE_FUNCTION, .function = marked};
}

static value mark_binding(evaluator *ev, const builtin_call *call)
{
    function *marked = copy_function(ev, call->args[0]);
    marked->binding = call->variant;
    marked->owner = call->variant == BIND_NOTHING ? NULL : marked->owner;
    return (value){.kind = VALUE_FUNCTION, .function = marked};
}

static value need_class(evaluator *ev, const builtin_call *call)
{
    if (call->args[0].kind != VALUE_CLASS)
        fail_with(ev, ERROR_TYPE, "this decorates a class, not %s",
                  describe_value(ev, call->args[0]));
    return call->args[0];
}

static value make_dataclass(evaluator *ev, const builtin_call *call)
{
    scope *class = need_class(ev, call).scope;
    table members = {0};
    for (uint32_t k = 0; k < class->annotations.entries.count; k++) {
        entry member = class->annotations.entries.items[k];
        table_set(ev, &members, member.key, evaluate(ev, member.item.pointer));
        if (table_find(ev, &class->names, member.key))
            fail_with(ev, ERROR_SYNTAX, "a member of a ti.dataclass cannot have a default");
    }
    data_type *type = struct_type(ev, &members);
    type->methods = class;
    return make_type(type);
}

/* super() is a pair of the class to search and the object to bind. */
static value make_super(evaluator *ev, const builtin_call *call)
{
    const function *method = ev->frame->function;
    if (!method || !method->owner || !method->definition->items.count)
        fail_with(ev, ERROR_RUNTIME, "super() is outside a method");
    (void)call;
    value base = {.kind = VALUE_CLASS, .scope = method->owner->parent};
    return GROUP(ev, VALUE_SUPER, base, look_up(ev, method->definition->items.items[0]->text));
}

const builtin definition_builtins[] = {
    {"ti.kernel", "fn", mark_function, FUNCTION_KERNEL},
    {"ti.func", "fn", mark_function, FUNCTION_FUNC},
    {"ti.real_func", "fn", mark_function, FUNCTION_REAL},
    {"ti.pyfunc", "fn", mark_function, FUNCTION_PYFUNC},
    {"ti.dataclass", "cls", make_dataclass, 0},
    {"ti.data_oriented", "cls", need_class, 0},
    {"staticmethod", "fn", mark_binding, BIND_NOTHING},
    {"classmethod", "fn", mark_binding, BIND_CLASS},
    {"property", "fget", mark_binding, BIND_PROPERTY},
    {"super", "cls? self?", make_super, 0},
    {"object", "", do_nothing, 0},
    {"object.__init__", "", do_nothing, 0},
    /* A top level waits for each launch, and a hint never changes a result. */
    {"ti.sync", "", do_nothing, 0},
    {"ti.block_local", "*", do_nothing, 0},
    {"ti.mesh_local", "*", do_nothing, 0},
    {"ti.cache_read_only", "*", do_nothing, 0},
    {0},
};
