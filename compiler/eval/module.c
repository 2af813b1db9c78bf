/* Running modules, and importing those in and below the main one's folder. */
#include <stdlib.h>

#include "compiler/eval/eval.h"

void run_module(evaluator *ev, scope *names, const char *path, const char *text, size_t size)
{
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    if (!names->name)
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

void refuse_missing(evaluator *ev, value missing)
{
    fail_with(ev, ERROR_UNSUPPORTED,
              "'%s' cannot be imported: a kernel module can use taichi, math, and the modules and "
              "packages beside it",
              missing.text);
}

const char *path_beside(evaluator *ev, const char *neighbour, const char *name)
{
    const char *slash = strrchr(neighbour, '/');
    int folder = slash && *name != '/' ? (int)(slash + 1 - neighbour) : 0;
    return tinct_format(ev->arena, "%.*s%s", folder, neighbour, name);
}

static void keep_contents(evaluator *ev, void *data)
{
    value *contents = data;
    contents->text = tinct_clone(ev->arena, contents->text, contents->size, 1);
}

value read_beside(evaluator *ev, const char *neighbour, const char *name)
{
    const compiler_services *core = &ev->compiler->services;
    if (!core->read_source)
        return ABSENT;
    reserve_stack(ev, FOREIGN_STACK_BYTES);
    tinct_error *error = TINCT_NEW(ev->arena, tinct_error, 1);
    const char *path = path_beside(ev, neighbour, name);
    char *bytes = NULL;
    size_t size = 0;
    check_service(ev, core->read_source(core->user, path, &bytes, &size, error), error);
    if (!bytes)
        return ABSENT;
    value contents = {.kind = VALUE_STRING, .text = bytes, .size = (uint32_t)size};
    tinct_status status = run_protected(ev, keep_contents, &contents, error);
    free(bytes);
    check_service(ev, status, error);
    return contents;
}

/* Modules are named in full, as in "a.b.c". The main one's folder is the package "". */

static const char *join_names(evaluator *ev, const char *package, const char *name)
{
    return tinct_format(ev->arena, "%s%s%s", package, *package && *name ? "." : "", name);
}

static const char *package_of(evaluator *ev, const char *name)
{
    const char *dot = strrchr(name, '.');
    return tinct_clone(ev->arena, name, dot ? dot - name : 0, 1);
}

static value add_module(evaluator *ev, const char *name, const char *package)
{
    value module = {.kind = VALUE_MODULE, .scope = make_scope(ev, SCOPE_MODULE, NULL)};
    module.scope->name = name;
    module.scope->package = package;
    table_set(ev, &ev->compiler->modules, make_string(name), module);
    return module;
}

/* Makes a module an attribute of its package. A folder with no __init__.py becomes one only now. */
static void add_to_package(evaluator *ev, value module)
{
    const char *package_name = package_of(ev, module.scope->name);
    if (!*package_name)
        return;
    value package = table_get(ev, &ev->compiler->modules, package_name);
    if (!package.kind) {
        package = add_module(ev, package_name, package_name);
        add_to_package(ev, package);
    }
    table_set(ev, &package.scope->names, make_string(strrchr(module.scope->name, '.') + 1), module);
}

typedef struct module_file {
    const char *path;
    value text, module;
} module_file;

static void run_file(evaluator *ev, void *data)
{
    const module_file *file = data;
    run_module(ev, file->module.scope, file->path, file->text.text, file->text.size);
}

/* Runs the module's folder's __init__.py, or else its own file; absent if it has no such file. */
static value load_file(evaluator *ev, const char *name, bool is_package)
{
    compiler *self = ev->compiler;
    char *relative = tinct_format(ev->arena, "%s%s", name, is_package ? "/__init__.py" : ".py");
    for (size_t k = 0; name[k]; k++)
        relative[k] = name[k] == '.' ? '/' : name[k];
    value text = read_beside(ev, self->path, relative);
    if (!text.kind)
        return ABSENT;
    module_file file = {path_beside(ev, self->path, relative), text,
                        add_module(ev, name, is_package ? name : package_of(ev, name))};
    tinct_error *error = TINCT_NEW(ev->arena, tinct_error, 1);
    if (run_protected(ev, run_file, &file, error) != TINCT_OK) {
        table_remove(ev, &self->modules, make_string(name)); /* in case the error is caught */
        tinct_raise(ev->arena, error->status, "%s", error->message);
    }
    add_to_package(ev, file.module);
    return file.module;
}

/* Loads the packages that hold it, and then the module; absent if there is none. */
static value load_module(evaluator *ev, const char *name)
{
    const table *loaded = &ev->compiler->modules;
    if (!*name || ev->draft || table_get(ev, loaded, name).kind)
        return table_get(ev, loaded, name);
    spend(ev, strlen(name));
    load_module(ev, package_of(ev, name));
    value module = table_get(ev, loaded, name); /* which its package may have imported */
    module = module.kind ? module : load_file(ev, name, true);
    return module.kind ? module : load_file(ev, name, false);
}

/* The full name of one that may start with dots; NULL if they lead out of the main folder. */
static const char *resolve_dots(evaluator *ev, const char *name)
{
    if (*name != '.')
        return name;
    const scope *module = ev->frame->scope;
    while (module->parent)
        module = module->parent;
    const char *package = module->package ? module->package : "";
    while (*++name == '.') {
        if (!*package)
            return NULL;
        package = package_of(ev, package);
    }
    return join_names(ev, package, name);
}

static value import_module(evaluator *ev, const char *written)
{
    value module = find_namespace(written);
    const char *name = module.kind ? NULL : resolve_dots(ev, written);
    module = name ? load_module(ev, name) : module;
    return module.kind ? module : make_text(VALUE_MISSING, written);
}

/* What `from` has by that name, or else its submodule. */
static value import_member(evaluator *ev, const char *from, value module, const char *name)
{
    value found = module.kind == VALUE_MISSING ? ABSENT : find_attribute(ev, module, name);
    if (found.kind)
        return found;
    const char *dot = from[strspn(from, ".")] ? "." : "";
    found = import_module(ev, tinct_format(ev->arena, "%s%s%s", from, dot, name));
    bool may_lack = module.kind == VALUE_MISSING || same_text(from, "typing");
    return found.kind != VALUE_MISSING || may_lack ? found : get_attribute(ev, module, name);
}

static void import_all(evaluator *ev, const char *from, value module)
{
    if (module.kind == VALUE_NAMESPACE)
        bind_namespace(ev, module);
    if (module.kind != VALUE_MODULE)
        return;
    value listed = find_attribute(ev, module, "__all__");
    value defined = {.kind = VALUE_DICT, .table = &module.scope->names};
    const group *names = as_list(ev, listed.kind ? listed : defined).group;
    for (uint32_t k = 0; k < names->count; k++) {
        const char *name = need_string(ev, names->items[k], "each item of __all__");
        if (strpbrk(name, "./") || !*name)
            fail_with(ev, ERROR_VALUE, "'%s' in __all__ is not a name", name);
        if (listed.kind || *name != '_')
            bind_name(ev, name, import_member(ev, from, module, name));
    }
}

/* `import a.b` binds `a`, and `import a.b as c` binds the module itself. */
static void import_alias(evaluator *ev, const node *alias)
{
    value module = import_module(ev, alias->text);
    if (alias->target) {
        bind_name(ev, alias->target->text, module);
        return;
    }
    const char *first = tinct_clone(ev->arena, alias->text, strcspn(alias->text, "."), 1);
    bind_name(ev, first, import_module(ev, first));
}

void execute_import(evaluator *ev, const node *statement)
{
    const char *from = statement->kind == NODE_IMPORT_FROM ? statement->text : NULL;
    value module = from ? import_module(ev, from) : ABSENT;
    for (uint32_t k = 0; k < statement->items.count; k++) {
        const node *alias = statement->items.items[k];
        ev->at = alias->at;
        if (!from)
            import_alias(ev, alias);
        else if (same_text(alias->text, "*"))
            import_all(ev, from, module);
        else
            bind_name(ev, alias->target ? alias->target->text : alias->text,
                      import_member(ev, from, module, alias->text));
    }
}
