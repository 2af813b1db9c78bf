/* Modules: the user's, the prelude's, and the built-in namespaces. */
#include <math.h>
#include <stdlib.h>

#include "compiler/eval/builtin.h"
#include "compiler/eval/prelude.h"

void run_module(evaluator *ev, scope *names, const char *path, const char *text, size_t size)
{
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    names->name = tinct_clone(ev->arena, file, strcspn(file, "."), 1);
    table_set(ev, &names->names, make_string("__name__"), make_string(names->name));
    table_set(ev, &names->names, make_string("__file__"), make_string(path));
    const node *module = parse_text(ev, path, text, size, 1);
    push_frame(ev, NULL, names);
    execute_all(ev, &module->body);
    pop_frame(ev);
}

const node *parse_argument(evaluator *ev, const char *expression)
{
    reserve_stack(ev, FOREIGN_STACK_BYTES);
    const node *module = parse_text(ev, "<argument>", expression, strlen(expression), 1);
    if (module->body.count != 1 || module->body.items[0]->kind != NODE_EXPRESSION)
        fail_with(ev, ERROR_SYNTAX, "'%s' is not an expression", expression);
    if (ev->compiler->has_declared_paths)
        join_declared_paths(ev, module->body.items[0]->value);
    return module->body.items[0]->value;
}

static void load_prelude(evaluator *ev, void *data)
{
    const prelude_file *file = data;
    scope *names = make_scope(ev, SCOPE_MODULE, NULL);
    names->is_prelude = true;
    ev->at = (position){0};
    run_module(ev, names, file->path, file->text, strlen(file->text));
    table_set(ev, &ev->compiler->modules, make_string(file->path),
              (value){.kind = VALUE_MODULE, .scope = names});
}

/* The files that add to each namespace. */
static const struct {
    const char *prefix, *path;
} prelude_namespaces[] = {
    {"ti.", "<prelude>/lang.py"},
    {"ti.", "<prelude>/linalg.py"},
    {"ti.math.", "<prelude>/math.py"},
    {"ti.Matrix.", "<prelude>/construct.py"},
    {"tensor.", "<prelude>/matrix.py"},
    {"field.", "<prelude>/field.py"},
    {"node.", "<prelude>/node.py"},
    {"ti.sparse.", "<prelude>/sparse.py"},
    {"allocator.", "<prelude>/allocator.py"},
    {"accessors.", "<prelude>/accessors.py"},
    {"quant.", "<prelude>/quant.py"},
    {"ti.", "<prelude>/texture.py"},
    {"ti.", "<prelude>/mesh.py"},
    {"ti.", "<prelude>/simt.py"},
    {"ti.types.", "<prelude>/texture_types.py"},
};

static const table *prelude_names(evaluator *ev, const char *path)
{
    const prelude_file *file = prelude_files;
    while (!same_text(file->path, path))
        file++;
    if (!table_get(ev, &ev->compiler->modules, path).kind)
        run_lasting(ev, load_prelude, (void *)file);
    return &table_get(ev, &ev->compiler->modules, path).scope->names;
}

static value find_in_prelude(evaluator *ev, const char *prefix, const char *name)
{
    for (size_t k = 0; k < TINCT_COUNT(prelude_namespaces) && *name != '_'; k++) {
        if (!same_text(prelude_namespaces[k].prefix, prefix))
            continue;
        value found = table_get(ev, prelude_names(ev, prelude_namespaces[k].path), name);
        if (found.kind && found.kind != VALUE_NAMESPACE)
            return found;
    }
    return ABSENT;
}

static value find_scalar_type(const char *name)
{
    static const char *const long_names[] = {"void",    "uint1",   "int8",   "int16",  "int32",
                                             "int64",   "uint8",   "uint16", "uint32", "uint64",
                                             "float16", "float32", "float64"};
    for (tinct_type type = TINCT_U1; type <= TINCT_F64; type++)
        if (same_text(name, tinct_type_name(type)) || same_text(name, long_names[type]))
            return make_type(data_scalar(type));
    return ABSENT;
}

/* ti.i to ti.ijkl: letters in order. */
static value find_axes(evaluator *ev, const char *name)
{
    size_t count = strlen(name);
    if (strspn(name, "ijkl") != count)
        return ABSENT;
    value axes = make_group(ev, VALUE_AXES, NULL, count);
    for (size_t k = 0; k < count; k++) {
        if (k && name[k] <= name[k - 1])
            return ABSENT;
        axes.group->items[k] = make_integer(name[k] - 'i');
    }
    return axes;
}

/* A name that ends with a dot is a namespace. */
static value find_symbol(const char *prefix, const char *name)
{
    static const char *const symbols[] = {
        "ti.math.",      "ti.types.",      "ti.ad.",    "ti.Layout.", "ti.Layout.AOS",
        "ti.Layout.SOA", "ti.cpu",         "ti.gpu",    "ti.cuda",    "ti.amdgpu",
        "ti.vulkan",     "ti.metal",       "ti.opengl", "ti.gles",    "ti.dx11",
        "ti.dx12",       "ti.x64",         "ti.x86_64", "ti.arm64",   "ti.TRACE",
        "ti.DEBUG",      "ti.INFO",        "ti.WARN",   "ti.ERROR",   "ti.CRITICAL",
        "ti.sparse.",    "ti.types.quant."};
    size_t skipped = strlen(prefix);
    size_t length = strlen(name);
    for (size_t k = 0; k < TINCT_COUNT(symbols) && skipped; k++) {
        const char *symbol = symbols[k];
        if (strncmp(symbol, prefix, skipped) != 0 || strncmp(symbol + skipped, name, length) != 0)
            continue;
        const char *rest = symbol + skipped + length;
        if (!*rest || same_text(rest, "."))
            return make_text(*rest ? VALUE_NAMESPACE : VALUE_SYMBOL, symbol);
    }
    return ABSENT;
}

static const struct {
    const char *name;
    double real;
} math_constants[] = {{"pi", M_PI}, {"e", M_E}, {"tau", 2 * M_PI}, {"inf", INFINITY}, {"nan", NAN}};

static value find_constant(evaluator *ev, const char *prefix, const char *name)
{
    for (size_t k = 0; same_text(prefix, "math.") && k < TINCT_COUNT(math_constants); k++)
        if (same_text(math_constants[k].name, name))
            return make_float(math_constants[k].real);
    bool is_top = same_text(prefix, "ti.");
    value found = is_top || same_text(prefix, "ti.types.") ? find_scalar_type(name) : ABSENT;
    if (!found.kind && is_top)
        found = same_text(name, "root") ? (value){.kind = VALUE_NODE} : find_axes(ev, name);
    return found.kind ? found : find_symbol(prefix, name);
}

value find_in_namespace(evaluator *ev, const char *prefix, const char *name)
{
    const builtin *native = find_builtin(prefix, name);
    if (native)
        return (value){.kind = VALUE_BUILTIN, .builtin = native};
    value found = find_constant(ev, prefix, name);
    return found.kind ? found : find_in_prelude(ev, prefix, name);
}

void refuse_missing(evaluator *ev, value missing)
{
    fail_with(ev, ERROR_UNSUPPORTED,
              "'%s' cannot be imported: a kernel module can use taichi, math and the modules "
              "beside it",
              missing.text);
}

typedef struct loaded_source {
    char *text;
    size_t size;
    const char *copy;
} loaded_source;

static void copy_source(evaluator *ev, void *data)
{
    loaded_source *file = data;
    file->copy = tinct_clone(ev->arena, file->text, file->size, 1);
}

static value import_sibling(evaluator *ev, const char *name)
{
    compiler *self = ev->compiler;
    const char *slash = strrchr(self->path, '/');
    int folder = slash ? (int)(slash + 1 - self->path) : 0;
    char *path = tinct_format(ev->arena, "%.*s%s.py", folder, self->path, name);
    for (char *at = path + folder; at[strlen(".py")]; at++)
        *at = *at == '.' ? '/' : *at;
    value module = table_get(ev, &self->modules, path);
    if (module.kind || ev->draft || !self->services.read_source)
        return module;
    reserve_stack(ev, FOREIGN_STACK_BYTES);
    tinct_error *error = TINCT_NEW(ev->arena, tinct_error, 1);
    loaded_source file = {0};
    check_service(
        ev, self->services.read_source(self->services.user, path, &file.text, &file.size, error),
        error);
    if (!file.text)
        return ABSENT;
    tinct_status status = run_protected(ev, copy_source, &file, error);
    free(file.text);
    check_service(ev, status, error);
    module = (value){.kind = VALUE_MODULE, .scope = make_scope(ev, SCOPE_MODULE, NULL)};
    table_set(ev, &self->modules, make_string(path), module);
    run_module(ev, module.scope, path, file.copy, file.size);
    return module;
}

static value import_module(evaluator *ev, const char *name)
{
    name += strspn(name, ".");
    if (same_text(name, "math") || same_text(name, "typing"))
        return make_text(VALUE_NAMESPACE, *name == 'm' ? "math." : "typing.");
    const char *rest = name + strcspn(name, ".");
    const char *package = tinct_clone(ev->arena, name, rest - name, 1);
    value module = make_text(VALUE_NAMESPACE, "ti.");
    if (!same_text(package, "taichi") && !same_text(package, "tinct"))
        module = *name ? import_sibling(ev, name) : ABSENT;
    else if (*rest)
        module = find_symbol("ti.", rest + 1);
    return module.kind ? module : make_text(VALUE_MISSING, name);
}

static void import_table(evaluator *ev, const table *names, bool skips_namespaces)
{
    for (uint32_t k = 0; k < names->entries.count; k++) {
        entry named = names->entries.items[k];
        if (*named.key.text != '_' && !(skips_namespaces && named.item.kind == VALUE_NAMESPACE))
            bind_name(ev, named.key.text, named.item);
    }
}

static void import_all(evaluator *ev, value module)
{
    if (module.kind == VALUE_MODULE) {
        import_table(ev, &module.scope->names, false);
    } else if (module.kind == VALUE_NAMESPACE && same_text(module.text, "ti.math.")) {
        import_table(ev, prelude_names(ev, "<prelude>/math.py"), true);
    } else if (module.kind == VALUE_NAMESPACE && same_text(module.text, "math.")) {
        for (const builtin *each = math_builtins; each->name; each++)
            bind_name(ev, each->name + module.size,
                      (value){.kind = VALUE_BUILTIN, .builtin = each});
        for (size_t k = 0; k < TINCT_COUNT(math_constants); k++)
            bind_name(ev, math_constants[k].name, make_float(math_constants[k].real));
    } else if (module.kind == VALUE_NAMESPACE && !same_text(module.text, "typing.")) {
        fail_unsupported(
            ev, tinct_format(ev->arena, "importing * from %s", describe_value(ev, module)));
    }
}

static value import_member(evaluator *ev, const char *from, value module, const char *name)
{
    if (module.kind == VALUE_MISSING)
        return import_module(ev, tinct_format(ev->arena, "%s.%s", from, name));
    if (same_text(from, "typing") && !find_attribute(ev, module, name).kind)
        return make_text(VALUE_MISSING, tinct_format(ev->arena, "typing.%s", name));
    return get_attribute(ev, module, name);
}

void execute_import(evaluator *ev, const node *statement)
{
    value from = statement->kind == NODE_IMPORT_FROM ? import_module(ev, statement->text) : ABSENT;
    for (uint32_t k = 0; k < statement->items.count; k++) {
        const node *alias = statement->items.items[k];
        const char *name = alias->text;
        ev->at = alias->at;
        if (same_text(name, "*")) {
            import_all(ev, from);
            continue;
        }
        if (!from.kind && !alias->target)
            name = tinct_clone(ev->arena, name, strcspn(name, "."), 1);
        bind_name(ev, alias->target ? alias->target->text : name,
                  from.kind ? import_member(ev, statement->text, from, name)
                            : import_module(ev, name));
    }
}
